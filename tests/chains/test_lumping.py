from fractions import Fraction as F

import networkx as nx
import numpy as np
import pytest
from chain_oracle import matrices, subsets
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import Chain, InputError
from markovkit.matrix.coarsest import FIRST_PRIME


def refined(matrix, blocks):
    """One round of splitting, straight from the definition."""
    parts = {}
    for number, block in enumerate(blocks):
        for i in block:
            key = number, *(sum(matrix[i][j] for j in other) for other in blocks)
            parts.setdefault(key, []).append(i)
    return sorted(parts.values())


@settings(max_examples=200)
@given(matrices(10, (1, 1, 1, 2, 10**30)), st.data())
def test_against_the_definition(matrix, data):
    chain, kept = Chain(matrix), data.draw(subsets(matrix))
    blocks = sorted(filter(None, [sorted(kept), sorted(set(chain.states) - kept)]))
    witness = chain.lumping_witness(blocks)
    assert (witness is None) == (refined(matrix, blocks) == blocks) == chain.is_lumpable(blocks)
    if witness:
        assert list(witness.block) in blocks and any({*witness.states} <= {*b} for b in blocks)
        found = tuple(sum(matrix[i][j] for j in witness.block) for i in witness.states)
        assert found == witness.probabilities and found[0] != found[1]
    for _ in matrix:
        blocks = refined(matrix, blocks)
    assert chain.coarsest_lumping(kept) == blocks
    lumped = [[sum(matrix[a[-1]][j] for j in b) for b in blocks] for a in blocks]
    assert chain.lump(blocks).to_fractions() == lumped


def test_the_cube_lumps_to_the_ehrenfest_urn():
    corners = {"origin": [(0,) * 8], "other": [(1,) + (0,) * 7]}
    cube = Chain(nx.hypercube_graph(8), normalize=True, labels=corners)
    assert [len(block) for block in cube.coarsest_lumping("origin")][:3] == [1, 8, 28]
    assert len(cube.coarsest_lumping()) == 16
    urn = cube.lump(sum)
    assert urn.row(3) == {2: F(3, 8), 4: F(5, 8)} and urn.labels == {"origin": {0}}
    assert urn.hitting_time(0, 8, exact=True) == cube.hitting_time("origin", (1,) * 8, exact=True)


def test_a_long_cycle_folds_in_half():
    size = 20_000
    chain = Chain(lambda i: {(i + 1) % size: 0.5, (i - 1) % size: 0.5}, range(size))
    assert chain.coarsest_lumping(0)[1:-1] == [[i, size - i] for i in range(1, size // 2)]


@pytest.mark.parametrize("gap", [F(1, 10**50), F(FIRST_PRIME, 2**40), F(1, FIRST_PRIME)])
def test_differences_that_floats_or_residues_would_miss(gap):
    chain = Chain([[F(1, 2), 0, F(1, 2)], [0, F(1, 2) - gap, F(1, 2) + gap], [0, 0, 1]])
    assert chain.coarsest_lumping(2) == [[0], [1], [2]]


def test_binary_floats_of_different_scales():
    third = 1 / 3
    weights = np.array([[third, 0, 1e-30], [0, 4 * third, 4e-30], [0, 0, 1]])
    assert Chain(weights, normalize=True).coarsest_lumping(2) == [[0, 1], [2]]


def test_named_blocks_and_bad_partitions():
    chain = Chain([[0.1, 0.2, 0.7], [0.3, 0, 0.7], [1, 0, 0]], "abc")
    lumped = chain.lump({"out": ["c"], "in": ["a", "b"]})
    assert lumped.row("in") == {"in": F(3, 10), "out": F(7, 10)}
    for partition, message in [
        ([["a", "c"], ["b"]], "'a' and 'c' share a block.* 4/5 and 1"),
        ([["a", "b"]], "'c' is in no block"),
        ([["a", "b"], ["b", "c"]], "'b' is in two blocks"),
        ([["a", "b", "c"], []], "block 1 is empty"),
        ([["a", "b"], ["d"]], "unknown state in the partition 'd'"),
    ]:
        with pytest.raises(InputError, match=message):
            chain.lump(partition)
    with pytest.raises(InputError, match="name the states"):
        chain.coarsest_lumping()
