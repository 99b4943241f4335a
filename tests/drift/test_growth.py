import json
import math
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction as F
from functools import cache
from pathlib import Path

import pytest
from drift.ring_oracle import any_rules
from hypothesis import given, settings

from markovkit import InputError, Process, TooLargeError
from markovkit.drift import (
    Certificate,
    GrowthCertificate,
    NoCertificateError,
    find_growth_certificate,
    load_certificate,
)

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
    for n in *range(4, 13), 100, 7_500:  # b Cⁿ is closest to the other bound near the last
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
