import json
from dataclasses import replace
from fractions import Fraction as F
from functools import cache
from pathlib import Path

import pytest
from drift.ring_oracle import absorbing_rules, expected, rings
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import InputError, Process, Rule, TooLargeError
from markovkit.drift import Certificate, NoCertificateError, find_certificate

# Users keep such files. This one must never be edited or regenerated.
STORED = Path(__file__).parents[1] / "stored" / "hcr-window-4.v1.json"


def breaks(certificate, ring):
    potential = cache(certificate.potential)
    allowed = (1 - certificate.rate / len(ring)) * potential(ring)
    return expected(ring, potential, certificate.rule) > allowed


def assert_false(certificate):
    verdict = certificate.check()
    assert not verdict and verdict.theorem is None
    assert breaks(certificate, verdict.counterexample.ring)
    return verdict.counterexample.ring


def test_a_version_1_file_still_proves_its_theorem():
    certificate = Certificate.load(STORED)
    theorem = certificate.check().theorem
    assert (theorem.rate, theorem.shortest) == (F(823, 6250), 3)
    for n in range(3, 9):
        assert not any(breaks(certificate, ring) for ring in rings(n))
        values = [certificate.potential(ring) for ring in rings(n) if "-" in ring]
        assert max(values) <= theorem.constant * n * min(values)


def test_a_minimal_file_means_hcr_and_covers_only_long_cycles():
    full = json.loads(STORED.read_text())
    minimal = Certificate.from_json({key: full[key] for key in ("window", "rate", "weights")})
    assert minimal.rule == Rule.hcr() and minimal.check().theorem.shortest == 6


def test_a_gap_among_the_short_cycles_limits_the_theorem():
    stored = Certificate.load(STORED)
    kept = {ring: value for ring, value in stored.short_cycles.items() if len(ring) != 4}
    assert replace(stored, short_cycles=kept).check().theorem.shortest == 5


@pytest.mark.parametrize(
    ("window", "rule", "least"),
    [(4, "hcr", F(131, 1000)), (8, "hcr", F(5, 24)), (7, "rational-pavlov:7/10", F(1, 100))],
)
def test_synthesis_reaches_the_best_rate_on_every_cycle(window, rule, least, tmp_path):
    find_certificate(window, rule).save(tmp_path / "found.json")
    certificate = Certificate.load(tmp_path / "found.json")
    theorem = certificate.check().theorem
    assert theorem.rate >= least and theorem.shortest == 3
    assert_false(replace(certificate, rate=certificate.rate * F(1001, 1000)))
    for n in 3, 7, 11:
        steps = theorem.steps(n, "1/10")
        assert Process(f"cycle:{n}", rule).tail(steps, "worst").upper <= F(1, 10)


@pytest.mark.parametrize(("window", "rule"), [(3, "hcr"), (5, "voter"), (4, "noisy-hcr:1/100")])
def test_a_search_that_finds_nothing_says_so(window, rule):
    with pytest.raises(NoCertificateError):
        find_certificate(window, rule)


def test_limits():
    with pytest.raises(TooLargeError):
        find_certificate(12)
    with pytest.raises(TooLargeError):
        Certificate(10**9, 1, {})
    with pytest.raises(InputError):
        find_certificate(0)


def test_every_changed_weight_is_caught():
    stored = Certificate.load(STORED)
    for word, weight in stored.weights.items():
        if weight:
            changed = replace(stored, weights={**stored.weights, word: 2 * weight})
            assert len(assert_false(changed)) >= 6


def test_a_changed_short_cycle_or_rule_is_caught():
    stored = Certificate.load(STORED)
    changed = replace(stored, short_cycles={**stored.short_cycles, "--+++": 1000})
    assert len(assert_false(changed)) == 5
    assert_false(replace(stored, rule="rational-pavlov:99/100"))
    assert_false(replace(stored, rule="noisy-hcr:1/1000000"))


@given(absorbing_rules(), st.lists(st.integers(1, 4), min_size=3, max_size=3), st.integers(1, 20))
@settings(max_examples=60)
def test_the_checker_agrees_with_brute_force(rule, weights, rate):
    certificate = Certificate(2, F(rate, 40), dict(zip(rings(2), [0, *weights])), rule)
    if certificate.check():
        assert not any(breaks(certificate, ring) for n in (4, 5, 6) for ring in rings(n))
    else:
        assert_false(certificate)


def test_a_table_cannot_borrow_another_rules_name():
    document = json.loads(STORED.read_text())
    document["rule"]["table"]["--"] = {"--": "1"}
    assert Certificate.from_json(document).rule.name.startswith("custom")


@pytest.mark.parametrize("name", ["rational-pavlov", "hcr: mine"])
def test_a_saved_file_loads_whatever_its_rule_is_called(name, tmp_path):
    replace(Certificate.load(STORED), rule=Rule(Rule.hcr().table, name)).save(tmp_path / "c.json")
    assert Certificate.load(tmp_path / "c.json").check()


def test_weights_edited_in_place_cannot_prove_a_false_theorem():
    # Pluses die out under this rule, so a count of the pluses falls; yet T is infinite.
    rule = {"++": "--", "+-": "--", "-+": "--", "--": "--"}
    certificate = Certificate(1, 1, {"+": 0, "-": 1}, rule)
    certificate.weights.update({"+": F(1), "-": F(0)})
    with pytest.raises(InputError, match="must be zero"):
        certificate.check()


def test_many_distinct_denominators_are_checked_or_refused():
    def jittered(window):
        stored = Certificate.load(STORED).weights
        words = enumerate(rings(window), 10**12)
        return Certificate(window, "1/8", {w: stored[w[:4]] + F("-" in w, k) for k, w in words})

    assert_false(replace(jittered(4), rate=1))
    assert jittered(4).check()
    with pytest.raises(TooLargeError, match="common denominator"):
        jittered(13).check()


def test_a_theorem_takes_counts_written_as_floats():
    theorem = Certificate.load(STORED).check().theorem
    assert theorem.tail_bound(1e3, 1e5) == theorem.tail_bound(1000, 100_000) < 1


def edited(**changes):
    document = json.loads(STORED.read_text())
    for key, value in changes.items():
        merged = {**document[key], **value} if isinstance(value, dict) else None
        document[key] = {k: v for k, v in merged.items() if v is not None} if merged else value
    return json.dumps(document)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (edited(weights={"+--+": None}), r"missing the word '\+--\+'"),
        (edited(weights={"+--": 1}), "does not belong"),
        (edited(weights={"----": "-1/2"}), "negative"),
        (edited(weights={"----": 0}), "must be positive"),
        (edited(weights={"++++": 1}), "must be zero"),
        (edited(weights={"----": "1/0"}), "divides by zero"),
        (edited(weights={"----": True}), "must be a number"),
        (edited(weights={"----": float("nan")}), "finite"),
        (edited(weights=[]), "JSON object"),
        (edited(short_cycles={"-++": None}), "missing"),
        (edited(short_cycles={"-------": 1}), "does not belong"),
        (edited(rate="0"), "positive"),
        (edited(window=4.5), "whole number"),
        (edited(Rule="voter"), "lower case"),
        (edited(version=3), "version 3"),
        (edited(version=2), "no .graph. and no .bound."),
        (edited(version=2, graph="star", bound="upper"), "cycle and path"),
        (edited(version=2, graph="cycle", bound="both"), "lower. or .upper"),
        (edited(version=2, graph="cycle", bound="lower"), "short_cycles belongs only"),
        (edited(rule="elsewhere.json"), "unknown"),
        (edited(rule=[]), "table"),
        (edited().replace('"rate"', '"rate": 1, "rate"'), "twice"),
        ("{}", "no 'window'"),
        ("[]", "JSON object"),
        (edited()[:-1], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=lambda value: value if len(value) < 30 else "file",
)
def test_malformed_files(text, message, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Certificate.load(tmp_path / "bad.json")
