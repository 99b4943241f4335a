"""Large chains of each shape that the solver treats specially, against detailed balance."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from markovkit import Chain
from markovkit.solve import System


def clusters():
    """Twenty expanders in a ring, with links a million times weaker between them."""
    graph = nx.disjoint_union_all(nx.random_regular_graph(4, 1000, seed) for seed in range(20))
    nx.set_edge_attributes(graph, 10**6, "weight")
    graph.add_edges_from((v, (v + 1000) % 20_000) for v in range(0, 20_000, 7))
    return graph


SHAPES = {
    "band": lambda: nx.power(nx.path_graph(3000), 9),
    "tree": lambda: nx.barabasi_albert_graph(5000, 1, seed=1),
    "square": lambda: nx.grid_2d_graph(130, 130),
    "cube": lambda: nx.grid_graph([16, 17, 18]),
    "small world": lambda: nx.connected_watts_strogatz_graph(9000, 4, 0.02, seed=1),
    "nearly full": lambda: nx.power(nx.path_graph(400), 120),
    "clusters": clusters,
}


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_random_walk_stays_and_returns_as_its_degrees_say(shape, shuffle):
    weights = nx.to_scipy_sparse_array(SHAPES[shape]())
    if shuffle:
        order = np.random.default_rng(1).permutation(weights.shape[0])
        weights = weights[order][:, order]
    degrees, chain = weights.sum(axis=1).tolist(), Chain(weights, normalize=True)
    law, times = chain.stationary_distribution(), chain.hitting_time(0)
    for state in range(0, len(chain), 97):
        assert Fraction(degrees[state], sum(degrees)) in law[state]
    return_time = 1 + sum(chance * times[state] for state, chance in chain.row(0).items())
    assert Fraction(sum(degrees), degrees[0]) in return_time
    assert return_time.within(1e-9)


@pytest.mark.parametrize("left", [False, True])
def test_multigrid_crosses_a_lattice_in_a_few_cycles(left):
    """Plain iteration needs hundreds here. The proof would hide a useless cycle behind LU."""
    line = sparse.diags_array([np.ones(149)] * 2, offsets=[-1, 1])
    weights = Chain(sparse.kronsum(line, line), normalize=True).weights
    system, paces = System(weights, np.arange(weights.size) > 0, "multigrid"), []
    system.plan.expect = paces.append
    assert system.solve(left=left).width() < 1e-9
    assert len(paces) < 40


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("edge", "leak"), [(1e200, 1e-200), (1e-315, 1e-300)])
def test_flows_beyond_a_float_only_rule_out_multigrid(edge, leak):
    """A wheel merges into one state, whose flow out underflows in the first case."""
    graph = nx.wheel_graph(1500).to_directed()
    nx.set_edge_attributes(graph, edge, "weight")
    graph.add_weighted_edges_from([(1499, 1500, leak), (1500, 1500, 1)])
    chain = Chain(nx.to_scipy_sparse_array(graph), normalize=True)
    assert 1 / chain.row(1499)[1500] in chain.expected_visits(1499)[1499]


def test_a_stiff_chain_without_cycles_is_not_factored(caplog):
    """Elimination takes one pass over it, and sparse LU would fill it in."""
    caplog.set_level("INFO", "markovkit.solve")
    random, size = np.random.default_rng(1), 2000
    sources = np.arange(size).repeat(3)
    entries = 10 ** (-300 * random.random(3 * size)), (sources, random.integers(sources + 1))
    down = sparse.eye_array(size, k=-1) * 1e-300
    chain = Chain(sparse.csr_array(entries, (size, size)) + down, normalize=True)
    stay = chain.row(size - 1).get(size - 1, 0)
    assert 1 / (1 - Fraction(stay)) in chain.expected_visits(size - 1)[size - 1]
    assert "LU" not in caplog.text
