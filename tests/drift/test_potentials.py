from fractions import Fraction as F

import networkx as nx
import pytest
from drift.ring_oracle import absorbing_rules, paper_potential
from hypothesis import given, settings

from markovkit import InputError, Process, TooLargeError
from markovkit.drift import PAPER_WEIGHTS, exact_drift


def paper(state):
    return paper_potential("".join("+" if sign > 0 else "-" for sign in state), *PAPER_WEIGHTS)


@given(absorbing_rules())
@settings(max_examples=8)
def test_the_drift_agrees_with_the_transition_matrix(rule):
    process = Process(nx.Graph(["ba", "bc", "cd", "db", "ea"]), rule)

    def potential(state):
        return F(sum(3**v for v, sign in enumerate(state) if sign < 0), 7) ** 2

    found, chain = exact_drift(process, potential), process.chain(lump=False)
    assert set(found) == set(chain.states)
    value = {word: potential([1 if letter == "C" else -1 for letter in word]) for word in found}
    for word, change in found.items():
        assert change == sum(p * value[to] for to, p in chain.row(word).items()) - value[word]


def test_the_papers_potential_on_one_cycle():
    found = exact_drift("cycle:8", paper)
    assert (found.additive, found.multiplicative) == (F(3, 14 * 8), F(3, 47 * 8))
    assert found.worst_state == found.worst_relative_state == "CCCCCCDD"
    assert found["minus"] == F(-1, 14) and "CD" not in found
    for start in "minus", "worst", "random", 7, "DCDCDCDC":
        report = found.compare(start)
        assert report.mean_at_least <= report.mean.lower
        assert report.mean.upper <= min(report.additive_bound, report.multiplicative_bound)
        assert report.tail.upper <= report.tail_bound < 1
    assert found.mean_bound("plus") == found.tail_bound(0, "plus") == 0


def test_the_mean_itself_makes_the_additive_bounds_tight():
    process = Process("star:5")
    found = exact_drift(process, lambda state: process.absorption_time(state, exact=True))
    report = found.compare()
    assert report.mean_at_least == report.additive_bound == process.absorption_time(exact=True)


@pytest.mark.parametrize(
    ("potential", "message"),
    [
        (lambda state: state.count(-1), "not negative at CDCD"),
        (lambda state: paper(state) + 1, "not zero at all plus"),
        (lambda state: -paper(state), "not positive"),
    ],
)
def test_a_bad_potential_gives_no_bound(potential, message):
    found = exact_drift("cycle:4", potential)
    assert not found.holds
    with pytest.raises(InputError, match=message):
        found.mean_bound()


def test_refusals():
    with pytest.raises(TooLargeError):
        exact_drift("cycle:21", paper)
    with pytest.raises(InputError, match=r"the potential at \(1, 1, 1, 1\)"):
        exact_drift("cycle:4", lambda state: None)


def test_what_the_listing_would_ignore_is_refused():
    weighted = nx.Graph([(0, 1, {"weight": 2}), (1, 2)])
    for process in Process(weighted), Process("path:3", fixed={0: "C"}):
        with pytest.raises(InputError, match="no weights"):
            exact_drift(process, lambda state: state.count(-1))
