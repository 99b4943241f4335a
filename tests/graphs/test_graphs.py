import pickle
from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from markovkit import InputError, TooLargeError
from markovkit.formats.graph_files import read_graph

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
    graph, expected = read_graph(spec), nx.convert_node_labels_to_integers(FAMILIES[spec])
    edges = sorted(sorted(edge) for edge in expected.edges)
    assert (graph.order, graph.edge_count) == (len(expected), len(edges))
    for copy in graph, read_graph(graph.name), pickle.loads(pickle.dumps(graph)):
        assert copy.edges.tolist() == edges
    arcs = np.column_stack((graph.arcs.tails, graph.arcs.heads)).tolist()
    assert arcs == sorted(edges + [edge[::-1] for edge in edges])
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
        counts[tuple(read_graph(f"erdos-renyi:8,0.4,seed={seed}").edges.T)] += 1
    assert np.abs(counts[np.triu_indices(8, 1)] - 400).max() < 5 * (1000 * 0.4 * 0.6) ** 0.5


def test_huge_graphs_are_measured_but_not_built():
    assert read_graph("complete:100000").blocks().sizes.tolist() == [100000]
    path = read_graph("path:77777777777")
    assert path.edge_count == 77777777776
    with pytest.raises(TooLargeError, match="77,777,777,777 vertices"):
        _ = path.edges
    for spec in "hypercube:99999999999", "tree:9x99999999999", "cycle:" + "9" * 5000:
        with pytest.raises(TooLargeError):
            read_graph(spec)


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
        (nx.Graph([(0, 1, {"weight": 0})]), "weight 0"),
        (np.array([[0, 1], [1, 2], [2, 3]]), "square"),
        (np.array([[0, -1], [1, 0]]), "weight -1"),
        (np.array([[0, np.nan], [1, 0]]), "finite"),
        (12, "not int"),
    ],
)
def test_bad_graphs(graph, message):
    with pytest.raises(InputError, match=message):
        read_graph(graph)


WEIGHTS = st.sampled_from([1, 2, 0.1, Fraction(1, 3), 2**61, 10**30])


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), WEIGHTS), min_size=1, max_size=8),
    st.sampled_from([nx.MultiGraph, nx.MultiDiGraph]),
)
def test_arcs_hold_the_exact_total_weights(links, kind):
    source, expected = nx.empty_graph(4, kind), np.zeros((4, 4), object)
    source.add_weighted_edges_from(links)
    for u, v, weight in links:
        for arc in {(u, v)} if source.is_directed() else {(u, v), (v, u)}:
            expected[arc] += Fraction(str(weight))
    graph = pickle.loads(pickle.dumps(read_graph(source)))
    for copy in graph, read_graph(graph.to_networkx()), read_graph(expected):
        arcs = copy.arcs
        assert [arcs.tails.tolist(), arcs.heads.tolist()] == np.argwhere(expected).T.tolist()
        assert [w * copy.unit for w in arcs.weights.tolist()] == expected[expected != 0].tolist()
    assert np.gcd.reduce(graph.arcs.weights) == 1
    assert graph.is_directed == (expected != expected.T).any()
    assert graph.is_weighted == (len(set(expected.ravel()) - {0}) > 1)
    assert graph.loops.tolist() == np.flatnonzero(expected.diagonal()).tolist()
    assert graph.edges.tolist() == np.argwhere(np.triu(expected + expected.T, 1)).tolist()


def test_options_and_the_description():
    club = nx.karate_club_graph()
    assert read_graph(club).description == "34 vertices, 78 edges, weighted"
    assert read_graph(club, weight=None).is_simple
    assert read_graph(read_graph(club), weighted=False).is_simple
    with pytest.raises(InputError, match="attribute or column 'wieght'"):
        read_graph(club, weight="wieght")
    arrow = nx.DiGraph([(0, 1, {"Cost": 2.5}), (1, 1, {"Cost": 2.5})])
    assert read_graph(arrow).description == "2 vertices, 2 arcs, directed, 1 loop"
    line = read_graph(arrow, weight="cost", directed=False, drop_loops=True)
    assert line.description == (
        "2 vertices, 1 edge, every weight 5/2, 1 loop dropped, directions ignored"
    )


def test_matrices_of_other_libraries():
    matrix = np.array([[0, 0.1, 0], [0.1, 0, 0.3], [0, 0, 0]], np.float32)
    frame = pd.DataFrame(matrix, list("abc"), list("abc"))[list("cab")]
    for source in matrix, sparse.csr_matrix(matrix).todense(), sparse.csc_array(matrix), frame:
        graph = read_graph(source)
        assert graph.arcs.heads.tolist() == [1, 0, 2]
        assert (graph.arcs.weights.tolist(), graph.unit) == ([1, 1, 3], Fraction(1, 10))
    assert read_graph(frame).labels == list("abc")
    assert read_graph(matrix > 0).description == "3 vertices, 3 arcs, directed"
    repeats = sparse.coo_array((np.full(2, 200, np.uint8), ([0, 0], [1, 1])), (2, 2))
    assert read_graph(repeats).unit == 400


def test_a_square_frame_of_edges_is_not_a_matrix():
    frame = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3], "weight": [1, 2, 2]})
    assert read_graph(frame).description == "4 vertices, 3 edges, weighted"
