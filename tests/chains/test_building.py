import math
from decimal import Decimal
from fractions import Fraction as F

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from markovkit import Chain, InputError, PrecisionError, TooLargeError

FLOATS = [[0.1, 0.9], [0.0, 1.0]]
EXACT = [[F(1, 10), F(9, 10)], [0, 1]]
ROWS = {"a": {"a": 0.1, "b": 0.9}, "b": {"b": 1}}


@pytest.mark.parametrize(
    "matrix",
    [
        FLOATS,
        EXACT,
        (("0.1", " 9/10"), ("0", "1e0")),
        [[Decimal("0.1"), F(9, 10)], [False, 1.0]],
        [np.array(row, np.float32) for row in FLOATS],
        np.array(FLOATS),
        np.asfortranarray(FLOATS),
        np.array(FLOATS, np.float16),
        np.array(FLOATS, ">f8"),
        np.array(FLOATS).astype(str),
        np.array(EXACT),
        sparse.csc_array(FLOATS),
        sparse.csr_matrix(FLOATS, dtype=np.float32),
        sparse.csr_array(([0.5, 0.1, 0.4, 0, 1], [1, 0, 1, 0, 1], [0, 3, 5])),
        sympy.Matrix(EXACT),
        sympy.Matrix(FLOATS),
        pd.DataFrame(FLOATS),
    ],
)
def test_matrices(matrix):
    chain = Chain(matrix, ["a", "b"])
    assert chain.to_fractions() == EXACT and chain.absorbing_states == ["b"]


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        {state: list(row.items()) for state, row in ROWS.items()},
        {("a", "a"): "1/10", ("a", "b"): "9/10", ("b", "b"): 1},
        nx.DiGraph([(a, b, {"weight": p}) for a, row in ROWS.items() for b, p in row.items()]),
        nx.MultiDiGraph([("a", "a", {"weight": 0.1}), *[("a", "b", {"weight": 0.45})] * 2, "bb"]),
        pd.DataFrame(FLOATS, ["a", "b"], ["a", "b"])[["b", "a"]],
        pd.DataFrame(FLOATS, columns=["a", "b"]),
        pd.DataFrame(ROWS).T.fillna(0),
    ],
)
def test_sources_with_their_own_labels(source):
    assert list(Chain(source).states) == ["a", "b"] and Chain(source).to_fractions() == EXACT
    assert Chain(source, ["b", "a"]).to_fractions() == [[1, 0], [F(9, 10), F(1, 10)]]


def test_functions():
    assert Chain(ROWS.get, ["a"]).to_fractions() == EXACT
    urn = Chain.explore(lambda k: {k - 1: F(k, 3), k + 1: 1 - F(k, 3)}, 0)
    assert urn.states == (0, 1, 2, 3)
    with pytest.raises(TooLargeError, match="more than 50 states"):
        Chain.explore(lambda k: {k + 1: 1}, 0, max_states=50)


def test_the_input_is_neither_changed_nor_shared():
    dense, compressed = np.array(FLOATS), sparse.csr_array(FLOATS)
    chains, start = [Chain(dense), Chain(compressed)], np.array([0.25, 0.75])
    chains[0].hitting_time(1, start)
    assert dense.tolist() == compressed.toarray().tolist() == FLOATS and start[0] == 0.25
    dense[:], compressed.data[:] = 0, 0
    assert all(chain.to_fractions() == EXACT for chain in chains)


def first_row(row, **options):
    rows = [dict(enumerate(row)), *({0: 1} for _ in row[1:])]
    return list(Chain.from_rows(rows, **options).row(0).values())


def test_which_chain_floats_stand_for():
    assert first_row([1 / 3, 2 / 3]) == [F(1, 3), F(2, 3)]
    assert first_row([0.333333] * 3) == first_row(["0.333333"] * 3) == [F(1, 3)] * 3
    assert first_row([1 - 1e-20, 1e-20])[1] == F(1e-20) / (1 + F(1e-20))
    assert first_row([1, 5e-324])[1] == F(1, 2**1074 + 1)
    assert first_row([12.5, 0.1], normalize=True) == [F(125, 126), F(1, 126)]
    assert first_row([10**30 + 1, 1], normalize=True)[1] == F(1, 10**30 + 2)
    assert first_row([1e308, 1e308], normalize=True) == [F(1, 2)] * 2


@given(
    st.integers(0, 2**32), st.integers(2, 300), st.sampled_from(["f", "g", "e"]), st.integers(6, 17)
)
def test_printed_rows_are_accepted(seed, size, style, digits):
    law = np.random.default_rng(seed).dirichlet(np.ones(size))
    printed = [f"{value:.{digits}{style}}" for value in law]
    total = sum(map(F, printed))
    assert first_row(printed) == [F(text) / total for text in printed if F(text)]
    for floats in (list(map(float, printed)), law.astype(np.float32)):
        assert sum(first_row(floats)) == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "empty"),
        ({}, "empty"),
        (np.zeros((0, 0)), "empty"),
        ([[]], "row 0 has 0 entries"),
        ([[1, 0], [1]], "row 1 has 1 entries"),
        ([0.5, 0.5], "row 0 must be a list"),
        (np.ones((2, 3)) / 3, r"square.*\(2, 3\)"),
        ("chain.csv", "markovkit.formats"),
        ([[1, 0], [1.5, -0.5]], "row 1, column 1 is negative: -0.5"),
        ([[1, 0], ["3/2", "-1/2"]], "row 1, column 1 is negative: -0.5"),
        (np.array([[1, 0], [math.nan, 1]]), "row 1, column 0 is not finite: NaN"),
        (sparse.csr_array([[1, math.inf], [0, 1]]), "row 0, column 1 is not finite"),
        (np.ma.masked_equal([[0.5, 0.5], [0, 1]], 0.5), "row 0, column 0 must be a number"),
        ([[1, 0], [None, 1]], "row 1, column 0 must be a number"),
        (np.eye(2, dtype=complex), "row 0, column 0 must be a number"),
        ([[1, 0], ["print(1)", 0]], "row 1, column 0 is 'print"),
        ([[0.33333] * 3] * 3, "row 0 sums to 0.99999, not 1"),
        ([["0.33333"] * 3] * 3, "row 0 sums to 0.99999, not 1"),
        ([[1, 0], ["1/3", "1/3"]], "row 1 sums to 2/3, not 1"),
        ([[1, F(1, 10**40)], [1, 0]], r"row 0 sums to 1 \+ 1e-40, not 1"),
        ([[1, 0], [0, 0]], "row 1 sums to 0, not 1"),
        ({"a": {"b": 1}}, "row 'a' leads to unknown state 'b'"),
        ({"a": ["a"]}, "row 'a' must be a mapping"),
        (nx.DiGraph(["ab", "ba", "aa"]), "row 'a' sums to 2, not 1.*normalize"),
        (pd.DataFrame(FLOATS, ["a", "b"], ["c", "d"]), "none of the columns"),
        (pd.DataFrame(FLOATS, ["a", "a"], ["a", "b"]), "duplicate label 'a' in the index"),
    ],
)
def test_refused_matrices(source, message):
    with pytest.raises(InputError, match=message):
        Chain(source)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"states": ["a", "a"]}, "duplicate label 'a' in states, at positions 0 and 1"),
        ({"states": ["a"]}, "1 labels in states, for 2 rows"),
        ({"states": [[0], [1]]}, r"states\[0\].*not hashable"),
        ({"states": {"a", "b"}}, "in the order of the rows"),
        ({"labels": {"goal": [2]}}, "unknown member of label 'goal' 2"),
    ],
)
def test_refused_labels(options, message):
    with pytest.raises(InputError, match=message):
        Chain(FLOATS, **options)


def test_exports():
    chain = Chain(EXACT)
    assert chain.to_numpy().tolist() == chain.to_scipy().toarray().tolist() == FLOATS
    assert chain.to_sympy() == sympy.Matrix(EXACT)
    with pytest.raises(PrecisionError, match="range of a float"):
        Chain([[1, 10**400], [0, 1]], normalize=True).to_scipy()
    with pytest.raises(TooLargeError, match="dense"):
        Chain(sparse.eye_array(10**6)).to_numpy()


def test_lazy_states_are_not_listed():
    class Words:
        def __len__(self):
            return 2

        def __iter__(self):
            raise AssertionError("listed")

        def index(self, word):
            return ["a", "b"].index(word)

    chain = Chain.from_weights(Chain(EXACT).weights, Words())
    assert chain.hitting_time("b", exact=True)["a"] == F(10, 9)


def test_a_dok_matrix_keeps_the_order_of_its_rows():
    matrix = sparse.dok_array((2, 2))
    matrix[1, 1], matrix[0, 1], matrix[0, 0] = 1, 0.9, 0.1
    assert Chain(matrix).to_fractions() == Chain(matrix, ["a", "b"]).to_fractions() == EXACT


@pytest.mark.parametrize("kind", [list, tuple, np.array, lambda flags: pd.Series(flags)[::-1]])
def test_booleans_are_a_mask_and_not_states_0_and_1(kind):
    assert Chain(np.eye(3)).mask(kind([False, False, True])).tolist() == [False, False, True]


def test_booleans_can_be_states():
    assert Chain(np.eye(2), [True, False]).mask([False]).tolist() == [False, True]


def test_a_state_named_twice_in_a_start_gets_both_shares():
    chain, start = Chain(FLOATS), pd.Series([0.25, 0.5, 0.25], [0, 1, 0])
    assert chain.hitting_time(1, start, exact=True) == F(5, 9)
    assert F(5, 9) in chain.expected_visits(start)[0]


def test_labels_that_overlap_cannot_give_a_state_two_rewards():
    chain = Chain(FLOATS, labels={"any": [0, 1]})
    assert chain.average_reward({"any": 2, 1: 2}, 0, exact=True) == 2
    with pytest.raises(InputError, match="state 1 is given two rewards, 2 and 3"):
        chain.average_reward({"any": 2, 1: 3})
