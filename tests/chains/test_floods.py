import chain_oracle as oracle
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import Chain
from markovkit.matrix import floods
from markovkit.matrix.weights import Weights


@settings(max_examples=100)
@given(oracle.matrices(), st.data())
def test_floods_find_the_chances_of_0_and_1(matrix, data):
    chain = Chain(matrix)
    target, avoid = data.draw(oracle.subsets(matrix)), data.draw(oracle.subsets(matrix))
    halted = oracle.halted(matrix, target | avoid)
    reached, chance = oracle.reach(halted)[0], oracle.hitting_chance(halted, target)
    masks = chain.mask(target | avoid), chain.mask(target)
    possible, sure = floods.reach(chain.graph, *masks, np.array([0]))
    assert set(np.flatnonzero(possible)) == {i for i in reached if chance[i] > 0}
    assert set(np.flatnonzero(sure)) == {i for i in reached if chance[i] == 1}
    _, sure = floods.reach(chain.graph, *masks, None)
    assert sure.tolist() == [chance[i] == 1 for i in range(len(chain))]


def test_a_flood_that_has_not_settled_gives_way_to_the_search():
    size = 20_000
    order = np.random.default_rng(1).permutation(size)
    successors = np.empty(size, np.int32)
    successors[order] = np.append(order[1:], order[-1])
    path, end = (
        Weights(np.arange(size + 1), successors, np.ones(size)),
        np.arange(size) == order[-1],
    )
    assert floods.reach(path, end, end, order[:1]) is None
    assert floods.reach(path, end, end, order) is None
    assert size - 1 in Chain.from_weights(path).hitting_time(end, int(order[0]))


def test_an_unsettled_flood_from_a_trap_gives_up_too():
    # Each state can step to the target, 0, but the way to the trap, 1, zigzags.
    way = [1, *np.random.default_rng(1).permutation(np.arange(2, 200)).tolist()]
    rows = {0: {0: 1}, 1: {1: 1}} | {
        state: {0: 1, onward: 1} for onward, state in zip(way, way[1:])
    }
    graph, target = Weights.from_rows(rows[i] for i in range(200)), np.arange(200) == 0
    assert floods.reach(graph, target, target, np.arange(200)) is None
