from dataclasses import fields, replace
from fractions import Fraction

import pytest
from sympy import Rational

from markovkit import Rule, drift
from verify.dyer import sharper
from verify.dyer.complete import Complete, never_negative
from verify.dyer.cycles import Cycles
from verify.dyer.printed import N, Printed, n

HCR, PRINTED = Rule.hcr(), Printed()
NAMES = [field.name for field in fields(Printed)]
CYCLE_NAMES = NAMES[: NAMES.index("steps")]


@pytest.fixture(scope="module")
def table():
    return {row.claim: row for part in (Cycles, Complete) for row in part(HCR, PRINTED).rows()}


def test_every_claim_stands(table):
    claims = [f"Equation ({k})" for k in range(1, 12)] + [f"Lemma {k}" for k in range(1, 7)]
    claims += ["The N_t transition rule", "Theorem 1", "Theorem 2"]
    assert {table[claim].status for claim in claims} == {"proved"}
    assert "failed" not in {row.status for row in table.values()}


@pytest.mark.parametrize(
    ("claim", "value"),
    [
        ("Lemma 2, equality in M", "-1/7"),
        ("Lemma 3, a run that meets itself", "Y = -13/7, Y' = 2"),
        ("The drift from all minus", "-9/14"),
        ("Lemma 6, the union bound", "55,184"),
    ],
)
def test_corrections(table, claim, value):
    assert table[claim].status == "corrected" and value in table[claim].found


@pytest.mark.parametrize(
    ("claim", "status", "value"),
    [
        ("The optimal choice of η", "proved", "-2/13"),
        ("Lemma 5, an empty interval", "checked", "n = 4, 5, 7,"),
        ("Theorem 2, the last step", "proved", "n ≤ 46"),
    ],
)
def test_what_is_true_as_printed_is_not_called_corrected(table, claim, status, value):
    assert table[claim].status == status and value in table[claim].found


def mutations(value):
    """Each entry changed in turn; of an inner tuple, only its last, which is a probability."""
    if not isinstance(value, tuple):
        return [value + (1 if isinstance(value, int) else Rational(1, 100))]
    changed = [mutations(entry)[-1] for entry in value]
    return [(*value[:i], entry, *value[i + 1 :]) for i, entry in enumerate(changed)]


@pytest.fixture
def no_search(monkeypatch):
    """The best weights depend on nothing that is printed, and take most of the time."""
    monkeypatch.setattr(drift, "maximise_rate", lambda rule: (drift.check_weights(), 0), False)


@pytest.mark.parametrize("name", NAMES)
def test_every_changed_printed_value_fails(name, no_search):
    part = Cycles if name in CYCLE_NAMES else Complete
    for value in mutations(getattr(PRINTED, name)):
        rows = part(HCR, replace(PRINTED, **{name: value})).rows()
        assert any(row.status == "failed" for row in rows), value


@pytest.mark.parametrize(
    ("pair", "row", "claims"),
    [
        ((1, 1), {"++": "0.99", "--": "0.01"}, ["Lemma 1", "Lemma 3", "Theorem 1"]),
        ((1, -1), {"--": "0.99", "+-": "0.01"}, ["Equation (1)", "Equation (8)"]),
        ((-1, -1), {"++": "0.99", "--": "0.01"}, ["Equation (2)", "Lemma 2", "Theorem 1"]),
    ],
)
def test_a_changed_rule_fails_and_takes_the_theorems_with_it(pair, row, claims, no_search):
    rule = Rule(HCR.table | {pair: row})
    rows = [*Cycles(rule, PRINTED).rows(), *Complete(rule, PRINTED).rows()]
    failed = {row.claim for row in rows if row.status == "failed"}
    assert failed >= {*claims, "The N_t transition rule", "Theorem 2"}


def test_lemma_6_needs_a_walk_with_true_probabilities():
    # The same total and mean as the printed walk, and still a root z > 1.
    walk = (-1, Rational(83, 100)), (0, Rational(-23, 100)), (2, Rational(40, 100))
    assert not Complete(HCR, replace(PRINTED, walk=walk)).lemma_6


def test_the_sign_proof_refuses_what_fails_anywhere_in_the_region():
    low, high = PRINTED.interval
    assert never_negative(N / n - low, low, high)
    assert not never_negative(N / n - Rational(62, 100), low, high)
    assert not never_negative(Rational(69, 100) - N / n, low, high)
    assert not never_negative(1 - n / 10**9, low, high)
    assert not never_negative(n - 5, low, high)


def test_the_sharper_theorems_hold():
    assert [row.status for row in sharper.rows(HCR)] == ["proved"] * 5


def test_a_theorem_that_misses_a_solved_mean_is_noticed():
    too_high, too_low = drift.LowerTheorem(Fraction(1, 9), 1, 4), drift.Theorem(Fraction(1), 1, 4)
    assert not sharper.encloses(too_high, HCR, "cycle", [8])
    assert not sharper.encloses(too_low, HCR, "cycle", [8])
