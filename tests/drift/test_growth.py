import json
import math
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction as F
from functools import cache
from itertools import permutations
from pathlib import Path

import pytest
from drift.ring_oracle import any_rules
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from markovkit import InputError, Process, Rule, TooLargeError
from markovkit.drift import (
    Certificate,
    GrowthCertificate,
    NoCertificateError,
    find_growth_certificate,
    load_certificate,
)
from markovkit.drift.growth import _chances
from markovkit.drift.growth_checker import balance, finish

STORED = Path(__file__).parents[1] / "stored" / "hcr-complete.v2.json"
find = cache(find_growth_certificate)


def mean(n, rule="hcr"):
    return Process(f"complete:{n}", rule).absorption_time("minus", until="plus")


def assert_encloses(theorem, n, rule="hcr"):
    (lower, upper), solved = theorem.mean_bounds(n), mean(n, rule)
    assert lower < solved.lower and solved.upper < upper <= theorem.b * theorem.C**n


def test_the_growth_under_hcr():
    theorem = find().check().theorem
    estimate = 2 * math.exp(-math.atan(math.sqrt(7) / 3) / math.sqrt(7))
    assert F("1.52") < theorem.c < estimate < theorem.G < theorem.C <= F("1.524")
    for n in *range(4, 13), 100, 6_000:  # b Cⁿ is closest to the other bound near the last
        assert_encloses(theorem, n)
    lower, upper = theorem.mean_bounds(10**15)
    assert abs(lower.adjusted() / 10**15 - math.log10(theorem.c)) < 1e-12 and lower < upper


@given(any_rules)
@settings(max_examples=10)
def test_any_rule_against_the_solver(rule):
    try:
        theorem = find_growth_certificate(rule).check().theorem
    except NoCertificateError:
        small, large = mean(101, rule), mean(201, rule)
        assert large.is_infinite or large.upper < 20 * small.lower
        return
    for n in 4, 5, 400:
        assert_encloses(theorem, n, rule)
    ratio = float(mean(402, rule) / mean(400, rule)) ** 0.5
    assert theorem.c - 0.02 < ratio < theorem.C + 0.02


def count_law(rule, n, m):
    """The law of the number of minuses after one step, from the rule's own table."""
    law = Counter()
    for a, b in permutations([-1] * m + [1] * (n - m), 2):
        for outcome, p in rule.table[a, b].items():
            law[m + outcome.count(-1) - (a, b).count(-1)] += p / (n * (n - 1))
    return law


def drifts(rule, ratios):
    """The increments D, and the drift of their sum u at each m. `ratios[j]` is z_j, for j < n."""
    n = len(ratios)
    D = [math.prod(ratios[j:]) for j in range(n + 1)]
    u = [sum(D[1 : m + 1]) for m in range(n + 1)]
    laws = [count_law(rule, n, m) for m in range(n + 1)]
    return D, [sum(p * u[new] for new, p in law.items()) - now for law, now in zip(laws, u)]


@given(any_rules, st.sampled_from([4, 5, 9, 20]), st.sampled_from([100, 700, 1300]))
@settings(max_examples=15)
def test_each_step_of_the_written_proof(rule, n, stride):
    try:
        rows = find_growth_certificate(rule).ratios[stride // 2 :: stride]
    except NoCertificateError:
        return
    assume(rows and rows[0][1] > 1)
    shares, lows, highs = zip(*rows)
    log_c = sum((x - y) * math.log(z) for x, y, z in zip(shares, (0, *shares), lows))
    c = 1 + F(math.expm1(log_c)) * F("0.999")
    theorem = GrowthCertificate(c, 10**30, rows, rule).check().theorem

    def low(x):
        return (*lows, 1)[bisect_left(shares, x)]

    def high(x):
        if x < shares[0]:
            return highs[0] * (2 * shares[0] / x) ** 2
        return highs[bisect_right(shares, x) - 1]

    D, drift = drifts(rule, [low(F(j + 1, n - 1)) for j in range(n)])
    assert min(drift[1:]) >= -2 and D[1] >= 2 * theorem.a * c**n

    p = finish(_chances(rule))
    D, drift = drifts(rule, [high(F(max(j - 3, 1), n - 2)) for j in range(n)])
    assert max(drift[3:]) <= -3 * p / n**2 and D[2] <= highs[0] ** 2 * theorem.G**n
    wait = n**2 * highs[0] ** 2 / (3 * p)
    assert n * wait + (2 + 5 * wait) * n**3 / (4 * p) <= theorem.B * n**5
    for m in 1, 2:
        law = count_law(rule, n, m)
        ends = sum(q * count_law(rule, n, new)[0] for new, q in law.items() if new)
        assert law[0] + ends >= 4 * p / n**3


def test_the_balance_vanishes_where_the_stationary_law_says():
    # Pure noise has the binomial law, whose neighbouring terms have the ratio (1 - x)/x.
    assert balance(_chances(Rule.noisy_hcr("1/2")), F(1, 4), F(3)) == 0


def test_shares_below_the_first_row_are_paid_for():
    # These rows alone give √2, which is less than the true growth.
    rows = [("1/4", 2, 2), ("1/2", 1, 1)]
    least = math.exp(3) * math.sqrt(2)
    assert not GrowthCertificate("1.1", 0.999 * least, rows).check()
    assert GrowthCertificate("1.1", 1.001 * least, rows).check()


def test_early_absorption_against_the_true_law():
    theorem, n = load_certificate(STORED).check().theorem, 200
    for minuses, steps in (200, 10**25), (78, 10**25), (78, 1000):
        law = Process(f"complete:{n}").absorption_distribution(n - minuses)
        assert law.cdf(steps).upper < theorem.early_bound(n, steps, minuses) < F(1, 100)
    assert theorem.early_bound(n, 0, minuses=0) == theorem.early_bound(n, 10**40) == 1


def test_the_stored_file_still_proves_its_theorem():
    certificate = load_certificate(STORED)
    assert certificate.to_json() == json.loads(STORED.read_text())
    assert certificate.check().theorem.mean_bounds(10)[0] < Decimal("517.7")
    with pytest.raises(InputError, match="load_certificate"):
        Certificate.load(STORED)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lower": "1.522"}, "low ratios prove"),
        ({"upper": "1.522"}, "high ratios prove"),
        ({"rule": "rational-pavlov:99/100"}, "row 1: the high ratio"),
        ({"rule": "voter"}, "cannot be gone"),
        ({"ratios": [("1/4", "2.1", 3)]}, "row 1: the low ratio"),
        ({"ratios": [("1/4", 1, "1.9")]}, "row 1: the high ratio"),
        ({"ratios": [("1/4", 2, 2), ("3/4", 1, "9/10")]}, "row 2: a ratio is below 1"),
        ({"ratios": [("1/4", "1/2", 2)]}, "row 1: a ratio is below 1"),
        ({"ratios": [("1/4", 2, 2), ("1/5", 2, 2)]}, "row 2: the share must rise"),
        ({"ratios": [("1/5", 1, 3), ("1/4", 2, 2)]}, "row 2: the share must rise"),
        ({"ratios": [("1/5", 2, 3), ("1/4", 2, 4)]}, "row 2: the share must rise"),
        ({"ratios": [(0, 2, 2)]}, "first share"),
        ({"ratios": [("3/4", 1, 1)]}, "first share"),
        ({"ratios": [("1/4", 2, 2), (1, 1, 1)]}, "last below 1"),
    ],
)
def test_a_false_claim_fails_and_says_where(changes, message):
    verdict = replace(find(), **changes).check()
    assert not verdict and verdict.theorem is None and message in verdict.counterexample


def test_a_fast_rule_has_no_certificate():
    with pytest.raises(NoCertificateError, match="no exponential growth"):
        find_growth_certificate({"++": "++", "+-": "++", "-+": "++", "--": "++"})


@pytest.mark.parametrize(
    "changes",
    [{"ratios": []}, {"ratios": [[1, 2]]}, {"ratios": ["123"]}, {"ratios": [[1, 2, True]]}]
    + [{"growth": 2}, {"growth": {"lower": 2}}, {"growth": {"lower": 1, "upper": 2}}]
    + [{"Rule": "voter"}, {"version": 1}, {"ratios": [[1, 2, "1e200"]]}],
)
def test_malformed_files(changes):
    with pytest.raises((InputError, TooLargeError)):
        GrowthCertificate.from_json(json.loads(STORED.read_text()) | changes)
