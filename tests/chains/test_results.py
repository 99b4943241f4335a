import math
from fractions import Fraction as F

import numpy as np
import pytest
import sympy

from markovkit import Bounds, Chain, InputError

CHAIN = Chain([["1/4", "3/4", 0], [0, 1, 0], [0, 0, 1]], ["<a>", "b", "c"])


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"rtol": 1e-20}])
def test_arrays(options):
    times = CHAIN.hitting_time("b", **options)
    np.testing.assert_allclose(times, [4 / 3, 0, math.inf], rtol=1e-9)
    assert F(times.lower[0]) < F(4, 3) < F(times.upper[0])
    assert list(times.nonzero()) == ["<a>", "c"] and "d" not in times
    losses = CHAIN.expected_reward([-1, 0, 0], "b", **options)
    assert F(losses.lower[0]) < F(-4, 3) < F(losses.upper[0]) < 0
    assert np.asarray(CHAIN.stationary_distributions(**options)[1]).tolist() == [0, 0, 1]


def test_display():
    times = CHAIN.hitting_time("b", exact=True)
    assert repr(times) == "{'<a>': 4/3, 'b': 0, 'c': inf}"
    assert "&lt;a&gt;" in times._repr_html_()
    assert repr(Chain(np.eye(500)).hitting_probability(499)).endswith(
        "..., 497: 0, 498: 0, 499: 1}"
    )


def test_zeros_among_the_reached_states_are_dropped():
    assert Chain([[0, 1], [1, 0]]).distribution(3, 0, exact=True).nonzero() == {1: 1}


@pytest.mark.parametrize("options", [{}, {"exact": True}, {"rtol": 1e-20}])
@pytest.mark.parametrize(
    "rewards", [[1, 1, 1], [-1, -1, -2], [3, -5, -5], [0, -1, 2], [F(1, 10**400), 1, 10**400]]
)
def test_extremes_allow_ties_and_signs(rewards, options):
    rows = [{i: "2/3", 3: "1/3"} for i in range(3)] + [{3: 1}]
    totals = Chain.from_rows(rows).expected_reward([*rewards, 0], 3, **options).nonzero()
    expected = {state: 3 * reward for state, reward in enumerate(rewards) if reward}
    for pick, value, state in (
        (max, totals.max(), totals.argmax()),
        (min, totals.min(), totals.argmin()),
    ):
        assert expected[state] == pick(expected.values())
        assert expected[state] in Bounds.of(value) and Bounds.of(value).within(1e-9)
        assert isinstance(value, F) == ("exact" in options)


@pytest.mark.parametrize("exact", [False, True])
def test_extremes_count_infinities_and_unlisted_zeros(exact):
    times = CHAIN.hitting_time("b", exact=exact)
    assert (times.max(), times.argmax(), times.min(), times.argmin()) == (math.inf, "c", 0, "b")
    law = Chain([[1, 0], [1, 0]]).stationary_distribution(exact=exact)
    assert (law.max(), law.min(), law.argmin()) == (1, 0, 1)


def test_answers_as_frames():
    frame = CHAIN.hitting_time("b").to_pandas()
    assert list(frame.index) == ["<a>", "b", "c"] and set(frame.dtypes) == {np.dtype(float)}
    assert F(frame.lower["<a>"]) < F(4, 3) < F(frame.upper["<a>"]) and frame.value["c"] == math.inf
    assert list(CHAIN.stationary_distributions(exact=True)[1].to_pandas().exact) == [0, 0, 1]
    rare = Chain([[1 - F(1, 10**400), F(1, 10**400)], [1, 0]], [(0, 0), (0, 1)])
    frame = rare.stationary_distribution().to_pandas()
    assert list(frame.index) == [(0, 0), (0, 1)]
    assert np.isnan(frame.value.iloc[1]) and frame.lower.iloc[1] == 0 < frame.upper.iloc[1]
    p = sympy.Symbol("p")
    times = Chain([[1 - p, p], [0, 1]]).hitting_time(1)
    assert times.to_pandas().to_dict() == {"exact": {0: 1 / p, 1: 0}}
    with pytest.raises(InputError, match="SymPy"):
        times.max()


@pytest.mark.parametrize("exact", [False, True])
def test_a_chain_comes_back_from_its_frame_and_its_graph(exact):
    for export in (CHAIN.to_pandas(exact=exact), CHAIN.to_networkx(exact=exact)):
        copy = Chain(export)
        assert (copy.states, copy.to_fractions()) == (CHAIN.states, CHAIN.to_fractions())


def test_a_chain_shows_as_a_short_escaped_table():
    assert "&lt;a&gt;" in CHAIN._repr_html_() and "<a>" not in CHAIN._repr_html_()
    assert len(Chain(np.ones((300, 300)), normalize=True)._repr_html_()) < 2000
