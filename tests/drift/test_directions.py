"""Lower bounds, and paths."""

import csv
import json
import math
from dataclasses import replace
from fractions import Fraction as F
from functools import cache
from pathlib import Path

import pytest
from drift.ring_oracle import any_rules, expected, rings, step_law
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import InputError, Process
from markovkit.drift import Certificate, find_certificate, load_certificate
from markovkit.drift.checker import Claim, jump_and_fall
from markovkit.drift.rings import moves_of

STORED = Path(__file__).parents[1] / "stored"
DATA = Path(__file__).parents[2] / "docs" / "data"
find = cache(find_certificate)


def edges(certificate, state):
    return len(state) - (certificate.graph == "path")


def potential_of(certificate):
    """By the definition in the manual."""
    size = certificate.window

    @cache
    def potential(state):
        ends = "|" * (size - 1)
        text = ends + state + ends if certificate.graph == "path" else state + state[: size - 1]
        return sum(certificate.weights[text[i : i + size]] for i in range(len(text) - size + 1))

    return potential


def breaks(certificate, state):
    potential = potential_of(certificate)
    limit = (1 - certificate.rate / edges(certificate, state)) * potential(state)
    after = expected(state, potential, certificate.rule, certificate.graph)
    return after < limit if certificate.lower else after > limit


def assert_false(certificate):
    broken = certificate.check().counterexample
    if "This is a ring" in broken.reason:
        weights = {word: certificate.weights[word] for word in rings(certificate.window)}
        certificate = replace(certificate, graph="cycle", weights=weights)
    assert breaks(certificate, broken.ring)
    potential = potential_of(certificate)
    assert broken.expected == expected(broken.ring, potential, certificate.rule, certificate.graph)


def assert_the_logarithm_falls_slowly(certificate, sizes):
    """The step of the proof that turns a rate into a lower bound, at every state."""
    theorem, potential = certificate.check().theorem, potential_of(certificate)
    least = min(x for word, x in certificate.weights.items() if x and "+" not in word)
    shift = least / theorem.constant
    for state in (state for n in sizes for state in rings(n) if "-" in state):
        law = step_law(state, certificate.rule, certificate.graph)
        now = shift + potential(state)
        change = sum(p * math.log((shift + potential(new)) / now) for new, p in law.items())
        assert change >= -certificate.rate / edges(certificate, state)


def test_cycles_from_below():
    certificate = find(8, lower=True)
    theorem = certificate.check().theorem
    assert theorem.rate <= F(1, 4) and theorem.shortest == 10
    for rate in F(1, 5), certificate.rate * F(999, 1000):
        assert_false(replace(certificate, rate=rate))
    for n in range(10, 17):
        assert theorem.mean_bounds(n)[0] < Process(f"cycle:{n}").absorption_time().lower


def test_paths_from_above():
    certificate = find(7, graph="path")
    theorem = certificate.check().theorem
    assert theorem.rate >= F(1, 5) and theorem.shortest == 2
    assert_false(replace(certificate, rate=certificate.rate * F(1001, 1000)))
    for n in range(2, 14):
        assert Process(f"path:{n}").absorption_time("worst").upper < theorem.mean_bound(n)
    for n in 2, 3, 9:
        assert Process(f"path:{n}").tail(theorem.steps(n, "1/10"), "worst").upper <= F(1, 10)
        values = [certificate.potential(state) for state in rings(n) if "-" in state]
        assert max(values) <= theorem.constant * n * min(values)


def test_the_stored_means_of_cycles_lie_between_the_bounds():
    below, above = find(8, lower=True).check().theorem, find(8).check().theorem
    means = {}
    for name, size, mean in ("bounds", "vertices", "lower"), ("simulated", "n", "mean"):
        rows = csv.DictReader((DATA / f"cycles-{name}.csv").read_text().splitlines())
        means |= {int(row[size]): float(row[mean]) for row in rows}
    for n in means.keys() - range(below.shortest):
        assert below.mean_bounds(n)[0] < means[n] < above.mean_bounds(n)[1]
    assert 32 in means and below.mean_bounds(100_000)[0] > means[100_000] / 2


def test_paths_beyond_the_solver():
    n = 10_000
    path = Process(f"path:{n}").simulate(runs=64, seed=1).mean
    assert path < find(7, graph="path").check().theorem.mean_bound(n) < 2 * path


@pytest.mark.parametrize("graph", ["cycle", "path"])
@pytest.mark.parametrize("rule", ["hcr", "noisy-hcr:1/100", "voter", "rational-pavlov:1/5"])
def test_every_rule_has_a_lower_bound(rule, graph):
    certificate = find_certificate(4, rule, graph=graph, lower=True)
    assert_the_logarithm_falls_slowly(certificate, [6, 7])
    mean = Process(f"{graph}:8", rule).absorption_time("minus", until="plus")
    assert mean.is_infinite or certificate.check().theorem.mean_bounds(8)[0] < mean.lower


@given(any_rules, st.sampled_from(["cycle", "path"]), st.booleans(), st.data())
@settings(max_examples=60)
def test_the_checker_agrees_with_brute_force(rule, graph, lower, data):
    claim = Claim(2, graph, lower)
    weights = {w: w.count("-") * data.draw(st.integers(2, 4)) for w in claim.words(2)}
    rate = F(data.draw(st.integers(1, 20)), 10 if lower else 100)
    certificate = Certificate(2, rate, weights, rule, graph=graph, lower=lower)
    if not certificate.check():
        return assert_false(certificate)
    sizes = range(claim.shortest, 6)
    assert not any(breaks(certificate, state) for n in sizes for state in rings(n))
    if lower:
        assert_the_logarithm_falls_slowly(certificate, sizes)


@given(any_rules, st.sampled_from(["cycle", "path"]), st.integers(1, 3), st.data())
@settings(max_examples=30)
def test_the_premises_of_the_lower_bound_hold_at_every_state(rule, graph, window, data):
    claim = Claim(window, graph, lower=True)
    weights = {w: F(data.draw(st.integers(1, 9)) if "-" in w else 0) for w in claim.words(window)}
    # So fast a rate is true of any weights, as only window + 1 edges touch a window.
    certificate = Certificate(window, window + 1, weights, rule, graph=graph, lower=True)
    jump, fall = jump_and_fall(claim, weights, moves_of(rule))
    potential, n = potential_of(certificate), claim.shortest + 1
    for state in rings(n):
        law = step_law(state, rule, graph)
        losses = {new: potential(state) - potential(new) for new in law}
        assert max(map(abs, losses.values())) <= jump
        mean_loss = sum(p * max(losses[new], 0) for new, p in law.items())
        assert edges(certificate, state) * mean_loss <= fall * potential(state)
    assert certificate.check().theorem.constant * n * 2 * jump <= potential("-" * n)


def test_the_shift_pays_for_losses_that_gains_hide():
    # A lone minus dies or doubles. So F = 1, and J = 2 if each minus weighs 1.
    gamble = {"++": "++", "--": "--"} | dict.fromkeys(["+-", "-+"], {"++": "1/2", "--": "1/2"})
    slow = Certificate(1, "1/100", {"+": 0, "-": 1}, gamble, lower=True)
    assert slow.check().theorem.constant == F(1, 200)
    assert_the_logarithm_falls_slowly(slow, [3, 6])
    frozen = replace(slow, rule={pair: pair for pair in rings(2)})
    assert frozen.check().theorem.constant == 1


def test_the_constant_of_a_path_counts_the_windows_over_its_ends():
    cure = dict.fromkeys(rings(2), "++")
    weights = {word: int("-" in word) for word in Claim(2, "path").words(2)}
    certificate = Certificate(2, "1/4", weights, cure, graph="path")
    spread = certificate.potential("--") / certificate.potential("-+")
    assert spread == F(3, 2) == 2 * certificate.check().theorem.constant


def test_a_weight_that_only_a_short_path_sees_is_checked():
    stored = Certificate.load(STORED / "hcr-path-4.v2.json")
    changed = replace(stored, weights={**stored.weights, "|--|": 1000})
    assert len(changed.check().counterexample.ring) == 2
    assert_false(changed)


@pytest.mark.parametrize(
    ("name", "graph", "lower"), [("hcr-lower-4", "cycle", True), ("hcr-path-4", "path", False)]
)
def test_stored_files_still_prove_their_theorems(name, graph, lower):
    path = STORED / f"{name}.v2.json"
    certificate = load_certificate(path)
    assert (certificate.graph, certificate.lower) == (graph, lower) and certificate.check()
    assert certificate.to_json() == json.loads(path.read_text())
    assert not any(breaks(certificate, state) for state in rings(6))


def test_version_1_is_still_written_and_has_no_other_meaning():
    document = json.loads((STORED / "hcr-window-4.v1.json").read_text())
    certificate = Certificate.from_json(document | {"graph": "a note", "Bound": 7})
    assert certificate.to_json() == document and certificate.check()
    del document["version"]
    for other_claim in {"bound": "lower"}, {"graph": "path"}, {"graph": "complete"}:
        with pytest.raises(InputError, match='"version": 2'):
            Certificate.from_json(document | other_claim)
