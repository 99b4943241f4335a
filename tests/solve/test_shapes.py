"""Large chains of each shape that the solver treats specially, against detailed balance."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from markovkit import Chain
from markovkit.solve.floating import FloatSystem
from markovkit.solve.guessers import Guessers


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
    floats = FloatSystem(weights, np.arange(weights.size) > 0)
    guessers = Guessers(floats.matrix, band=150)
    guessers._loses_to_lu = lambda done, *_: done > 25
    assert floats.solve(guessers.multigrid, None, slice(None), left, 1e-9).width() < 1e-9
