import pickle
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from markovkit import InputError, TooLargeError
from markovkit.graphs.graph import as_graph
from markovkit.process.starts import parse_start

FAMILIES = {
    "cycle:5": nx.cycle_graph(5),
    "path:2": nx.path_graph(2),
    "complete:6": nx.complete_graph(6),
    "star:5": nx.star_graph(4),
    "grid:3x4": nx.grid_2d_graph(3, 4),
    "Grid: 1 X 4": nx.path_graph(4),
    "torus:3x5": nx.grid_2d_graph(3, 5, periodic=True),
    "complete-bipartite:2,3": nx.complete_bipartite_graph(2, 3),
    "hypercube:4": nx.hypercube_graph(4),
    "tree:3x2": nx.balanced_tree(3, 2),
    "tree:1x3": nx.path_graph(4),
    "caterpillar:2x2": nx.Graph([(0, 1), (0, 2), (0, 3), (1, 4), (1, 5)]),
    "random-regular:10,3,seed=4": nx.random_regular_graph(3, 10, seed=4),
    "random-tree:9": nx.random_labeled_tree(9, seed=0),
    "small-world:12,4,0.3,2": nx.watts_strogatz_graph(12, 4, 0.3, seed=2),
    "Erdős-Rényi:6,1": nx.complete_graph(6),
    "erdos-renyi:7,1": nx.complete_graph(7),
    "graph6:Dhc": nx.cycle_graph(5),
}


@pytest.mark.parametrize("spec", FAMILIES)
def test_families_match_networkx(spec):
    graph, expected = as_graph(spec), nx.convert_node_labels_to_integers(FAMILIES[spec])
    edges = sorted(sorted(edge) for edge in expected.edges)
    assert (graph.order, graph.edge_count) == (len(expected), len(edges))
    for copy in graph, as_graph(graph.name), pickle.loads(pickle.dumps(graph)):
        assert copy.edges.tolist() == edges
    blocks = graph.blocks()
    members = [range(start, start + size) for start, size in zip(blocks.starts, blocks.sizes)]
    inside = [
        e for block, full in zip(members, blocks.cliques) if full for e in combinations(block, 2)
    ]
    between = [(u, v) for i, j in blocks.edges for u in members[i] for v in members[j]]
    assert sorted(map(list, inside + between)) == edges


def test_erdos_renyi_gives_every_pair_its_probability():
    counts = np.zeros((8, 8))
    for seed in range(1000):
        counts[tuple(as_graph(f"erdos-renyi:8,0.4,seed={seed}").edges.T)] += 1
    assert np.abs(counts[np.triu_indices(8, 1)] - 400).max() < 5 * (1000 * 0.4 * 0.6) ** 0.5


def test_huge_graphs_are_measured_but_not_built():
    assert as_graph("complete:100000").blocks().sizes.tolist() == [100000]
    path = as_graph("path:77777777777")
    assert path.edge_count == 77777777776
    with pytest.raises(TooLargeError, match="77,777,777,777 vertices"):
        _ = path.edges
    for spec in "hypercube:99999999999", "tree:9x99999999999", "cycle:" + "9" * 5000:
        with pytest.raises(TooLargeError):
            as_graph(spec)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("cylce:5", "Did you mean cycle"),
        ("cycle", "cycle:N"),
        ("cycle:-3", "whole number"),
        ("cycle:4.5", "whole number"),
        ("cycle:2", "at least 3"),
        ("grid:3", "ROWSxCOLUMNS"),
        ("grid:0x3", "no edges"),
        ("star:1", "no edges"),
        ("hypercube:0", "no edges"),
        ("erdos-renyi:5,1.2", r"outside \[0, 1\]"),
        ("random-regular:5,3", "does not exist"),
        ("graph6:D", "as graph6"),
        ("missing.txt", "cannot read"),
        (nx.empty_graph(3), "no edges"),
        (nx.Graph([(0, 1), (1, 1)]), "loop at 1"),
        (nx.DiGraph([(0, 1), (1, 0), (1, 2)]), "directed"),
        (nx.MultiGraph([(0, 1), (0, 1), (1, 2)]), "parallel"),
        (nx.karate_club_graph(), "unequal weights"),
        (nx.Graph([(0, 1, {"weight": 0})]), "weight 0"),
        (12, "not int"),
    ],
)
def test_bad_graphs(graph, message):
    with pytest.raises(InputError, match=message):
        as_graph(graph)


def test_whatever_leaves_the_draw_uniform_is_accepted():
    path = nx.Graph([("b", (1, 2)), ((1, 2), 0)])
    weighted = nx.Graph((u, v, {"weight": 2.5}) for u, v in path.edges)
    for graph in path, path.to_directed(), weighted, nx.MultiGraph(2 * list(path.edges)):
        assert as_graph(graph).edges.tolist() == [[0, 1], [1, 2]]
        assert nx.utils.edges_equal(as_graph(graph).to_networkx().edges, path.edges)


@pytest.mark.parametrize(
    "start",
    ["CDD", "+--", " c d d", [1, -1, -1], np.array([1, -1, -1]), {"z": -1, "y": "D", "x": 1}],
)
def test_spellings_of_one_start(start):
    parsed = parse_start(start, as_graph(nx.path_graph("xyz")))
    assert (parsed.kind, parsed.pluses, parsed.signs.tolist()) == ("state", 1, [1, -1, -1])
    assert str(parsed) == "CDD"


def test_starts_without_signs():
    graph = as_graph("complete:77777777777")
    starts = [parse_start(start, graph) for start in ("Minus", "worst", "random", "5", 0)]
    assert list(map(str, starts)) == ["minus", "worst", "random", "5", "minus"]


@pytest.mark.parametrize(
    "start", ["CD", "CDX", "", "010", 4, -1, 1.5, True, [1, 0, 1], {0: 1, 1: 1, 5: 1}, {1, -1}]
)
def test_bad_starts(start):
    with pytest.raises(InputError, match="start"):
        parse_start(start, as_graph("path:3"))
