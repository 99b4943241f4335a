import random
import re
from fractions import Fraction as F
from functools import cache

import pytest
import sympy
from drift.ring_oracle import (
    absorbing_rules,
    expected,
    paper_potential,
    rings,
    run_lengths,
    step_law,
)
from flint import ctx
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import InputError, PrecisionError, Process, Rule, TooLargeError, drift

HCR = Rule.hcr()
numbers = st.fractions(-4, 4, max_denominator=12)


@cache
def counts(ring):
    runs = run_lengths(ring)
    return ring.count("-"), len(runs), runs.count(1), runs.count(2)


@cache
def hcr_states():
    """Every state of the cycles of 4 to 12 vertices, with n times the drift of its four counts."""
    states = {}
    for ring in (ring for n in range(4, 13) for ring in rings(n)):
        n, totals = len(ring), [-len(ring) * count for count in counts(ring)]
        for after, p in step_law(ring, HCR).items():
            totals = [total + int(n * p) * count for total, count in zip(totals, counts(after))]
        states[ring] = totals
    return states


def drift_by_cases(ring, check):
    """n times the drift, assembled from the symbolic cases alone."""
    formulas, n = check.formulas, len(ring)
    if "+" not in ring:
        return n * check.cached(formulas.all_minus, n)
    start = ring.index("+")
    gaps = re.findall(r"(\++)(-+)", (ring[start:] + ring[:start]) * 3)
    runs = len(run_lengths(ring))
    total = 0
    for (_, before), (gap, run) in zip(gaps[:runs], gaps[1:]):
        total += check.cached(formulas.sigma, len(run))
        if len(gap) == 1 and runs == 1:
            total += check.cached(formulas.self_merge, n)
        elif len(gap) == 1:
            total += check.cached(formulas.merge, len(before), len(run))
    return total


class Evaluated:
    def __init__(self, check):
        self.formulas = check.formulas

        @cache
        def cached(formula, *sizes):
            value = formula(*sizes)
            return check.at(value[0] - value[1] if isinstance(value, tuple) else value)

        self.cached = cached


def random_weights(seed):
    """Good weights for even seeds, mostly; anything for odd ones."""
    draw, spread = random.Random(seed), 300 if seed % 2 else 5
    return [x + F(draw.randint(-spread, spread), 97) for x in (F(24, 13), F(9, 13), F(-6, 13))]


@pytest.mark.parametrize("seed", range(8))
def test_brute_force_agrees_on_every_state_of_cycles_4_to_12(seed):
    weights = random_weights(seed)
    check = drift.check_weights(*weights)
    cases, ratios, positive = Evaluated(check), set(), True

    @cache
    def value(terms):
        return terms[0] + sum(w * term for w, term in zip(weights, terms[1:]))

    for ring, totals in hcr_states().items():
        now, change = value(counts(ring)), value(tuple(totals))
        assert change == drift_by_cases(ring, cases), ring
        assert check.rate is None or change <= -check.rate * now, ring
        positive &= now > 0 or "-" not in ring
        if now > 0:
            ratios.add(-change / now)
    assert check.holds == (positive and min(ratios) > 0) == (seed % 2 == 0)
    if positive:
        assert check.rate == min(ratios)


@given(absorbing_rules(), st.tuples(numbers, numbers, numbers))
@settings(max_examples=15)
def test_any_rule_and_weights(rule, weights):
    check = drift.check_weights(*weights, rule)
    cases = Evaluated(check)

    @cache
    def potential(ring):
        return paper_potential(ring, *weights)

    long = ["-" * k + gap for k in range(7, 12) for gap in ("+", "++", "+-+", "+----+")]
    for ring in [*rings(4), *rings(5), *rings(6), *long, check.state]:
        change = len(ring) * (expected(ring, potential, rule) - potential(ring))
        assert change == drift_by_cases(ring, cases), ring
        assert check.rate is None or change <= -check.rate * potential(ring)
    if check.rate is not None:  # the last ring attains it
        assert change == -check.rate * potential(ring)
    if broken := check.counterexample:
        assert broken.potential == potential(broken.ring) and "-" in broken.ring
        assert broken.expected == expected(broken.ring, potential, rule)
        assert broken.potential <= 0 or broken.expected >= broken.potential


@given(st.tuples(*[st.fractions(-1, 1, max_denominator=30)] * 3))
def test_the_inequalities_decide_hcr(offsets):
    weights = [x + offset / 4 for x, offset in zip(drift.PAPER_WEIGHTS, offsets)]
    check = drift.check_weights(*weights)
    assert check.holds == all(row[2] == "yes" for row in drift.weight_tables(check)[-1].rows)


def test_the_papers_weights():
    check = drift.check_weights()
    assert (check.M, check.M_length, check.rate, check.state) == (F(-1, 14), 2, F(3, 47), "--++")
    assert check.theorem == drift.Theorem(F(3, 47), F(7, 4) / F(47, 14), 4)
    assert check and check.merges_help


def test_a_supremum_that_no_run_attains():
    check = drift.check_weights(beta="1.99")
    assert (check.M, check.M_length) == (F(-1, 100), None)
    assert check.at(check.formulas.per_edge(10**9)) < check.M
    assert (check.rate, check.state) == (F(1, 100), "-----")


@pytest.mark.parametrize(
    ("change", "ring"),
    [
        ({"beta": 2}, "-----"),
        ({"gamma": "3/7"}, "-+++"),
        ({"delta": -9}, "--++"),
        ({"gamma": "-41/14"}, "-+++"),
        ({"rule": "voter"}, "--++"),
        ({"rule": "noisy-hcr:1/1000000"}, "++++"),
    ],
)
def test_failures_name_a_ring(change, ring):
    check = drift.check_weights(**change)
    assert not check and check.theorem is None
    assert check.counterexample.ring == ring


def test_a_symbolic_rule_gives_formulas_in_its_symbol():
    p = sympy.Symbol("p")
    general = drift.RunFormulas(Rule.rational_pavlov(p))
    assert general.sigma(9).subs(p, 1) == drift.RunFormulas().sigma(9)
    with pytest.raises(InputError, match="symbolic"):
        drift.check_weights(rule=Rule.rational_pavlov(p))


def test_the_weights_that_minimise_M():
    best = drift.minimise_M()
    assert best.weights == (F(24, 13), F(9, 13), F(-6, 13))
    assert (best.M, best.rate) == (F(-2, 13), F(2, 23))


def test_the_weights_that_maximise_the_rate():
    best, bounds = drift.maximise_rate()
    assert [round(float(x), 4) for x in best.weights] == [1.8831, 0.7146, -0.4957]
    assert bounds.within(2e-6) and bounds.lower * (1 - F(1, 10**6)) <= best.rate <= bounds.upper
    draw = random.Random(1)
    for _ in range(30):
        near = [x + F(draw.randint(-9, 9), 10**6) for x in best.weights]
        assert drift.check_weights(*near).rate <= bounds.upper


@pytest.mark.parametrize("rule", ["voter", "noisy-hcr:1/10", "rational-pavlov:7/10"])
def test_no_weights_serve(rule):
    assert drift.maximise_rate(rule) is None


def test_the_rate_can_reach_its_ceiling():
    best, bounds = drift.maximise_rate(dict.fromkeys(["++", "+-", "-+", "--"], "++"))
    assert 2 in bounds and best.rate > F(1999, 1000)


def test_the_theorem_bounds_the_true_values():
    theorem, ring = drift.check_weights().theorem, Process("cycle:8")
    steps = theorem.steps(8, "1/100")
    assert ring.tail(steps, "worst").upper < theorem.tail_bound(8, steps) <= F(1, 100)
    exact = theorem.constant * 8 * (1 - theorem.rate / 8) ** steps
    assert exact <= theorem.tail_bound(8, steps) <= exact * (1 + F(1, 10**9))
    assert ring.absorption_time("worst").upper < theorem.mean_bound(8)
    assert theorem.tail_bound(8, 0) == 1 and 0 < theorem.tail_bound(8, 10**30) < F(1, 10**999)
    with pytest.raises(InputError, match="at least 4"):
        theorem.mean_bound(3)


def test_the_bounds_are_tight_whatever_precision_the_caller_has_set():
    theorem = drift.Theorem(rate=4 - F(4, 10**60), constant=F(1, 2), shortest=4)
    with ctx.workprec(2):
        assert F(2, 10**60) <= theorem.tail_bound(4, steps=1) < F(2_000_001, 10**66)
        assert drift.check_weights().theorem.steps(1000, "1/100") == 170_163


def test_enormous_weights_are_refused():
    with pytest.raises(TooLargeError):
        drift.check_weights("1e5000")


@pytest.mark.parametrize("search", ["maximise_rate", "minimise_M"])
def test_a_simplex_that_stops_short_proves_nothing(search, monkeypatch):
    monkeypatch.setattr("markovkit.drift.tuning._maximise", lambda gains, *_: [F(0)] * len(gains))
    with pytest.raises(PrecisionError, match="simplex"):
        getattr(drift, search)()
