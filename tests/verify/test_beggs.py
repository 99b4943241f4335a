from dataclasses import fields, replace

import numpy as np
import pytest

from markovkit.learning import (
    BestResponse,
    Dynamic,
    ErevRoth,
    Estimate,
    FictitiousPlay,
    Minmax,
    match,
    play,
)
from verify import beggs
from verify.beggs import equations, simulations, stability, theorems, tools, urns
from verify.beggs.printed import PENNIES, Printed

PRINTED = Printed()
SHORT = replace(
    PRINTED,
    figure_3=replace(PRINTED.figure_3, periods=300_000),
    figure_4=replace(PRINTED.figure_4, periods=1_000_000),
)


def fails(rows):
    return any(row.status == "failed" for row in rows)


@pytest.fixture(scope="module")
def table():
    """Every row, with the three longest computations cut short."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(urns, "DECAY_PERIODS", (400, 4000))
        patch.setattr(beggs, "Printed", lambda: SHORT)
        return {row.claim: row for row in beggs.rows()}


def test_every_claim_stands(table):
    assert [claim for claim, row in table.items() if row.status == "failed"] == []
    limits = [f"Theorem {k}" for k in [2, 3, 4, 5, "6(a)", "6(b)", *range(7, 16)]]
    limits += ["Lemma 4", "Lemma 6", "Corollary 1", "Corollary 2"]
    limits += ["Corollary to Theorem 3", "Corollary to Theorem 5"]
    assert {table[claim].status for claim in limits} == {"consistent"}
    assert {"Theorem 1", *(f"Lemma {k}" for k in range(1, 8))} <= table.keys()
    assert sum(row.status == "corrected" for row in table.values()) == 8
    assert "(0.50147598, 0.81238227)" in table["Figure 5"].found


@pytest.mark.parametrize(
    ("opponent", "initial", "expected"),
    [
        (FictitiousPlay(), [1, 1.5], [(1.4866, 0.0004)]),
        (BestResponse(), [1, 1.5], [(1.4906, 0.0002)]),
        (Minmax(), [1, 1.5], [(1.5, 0)]),
        (ErevRoth([6, 4]), [3, 7], [(1.5319, 0.0006), (0.6644, 0.0005), (0.6278, 0.0006)]),
    ],
)
def test_means_from_an_independent_simulation(opponent, initial, expected):
    runs = play(PENNIES, ErevRoth(initial), opponent, periods=10_000, runs=3_000, seed=7)
    found = [runs.average_payoffs[:, 0], *(own[:, 0] for own in runs.strategies)]
    for (value, error), (mean, stderr) in zip(expected, map(Estimate.of, found)):
        assert abs(mean - value) < 4 * np.hypot(error, stderr)


def one(row):
    return lambda printed: [row(printed)]


FORMULAS = {
    urns.urn_function: {"equation_4": "x", "unstable_side": 1},
    one(urns.decay): {"decay": "1/gamma - 1"},
    urns.power_rule: {"power_fixed_points": "{0, 1}"},
    one(urns.unplayed): {"unplayed_share": "x"},
    equations.averages: {
        **{"equation_5": "(gain - a1)/n", "equation_5_prime": "(p1*pi1 - a1)/(n + 1)"},
        **{"equation_5_second": "psi*pi1", "equation_6": "p1*pi1", "equation_8": "pi_sigma - a"},
        **{"equation_11a": "p*(pi_i - Pi)", "equation_11b": "a - Pi"},
    },
    equations.counterexample: {
        **{"equation_a16": "(1 + p1 - a)/(n + 1)", "equation_a17": "p1*(1 - p1)/(n + 1)"},
        **{"equation_a18": "p1 - a", "equation_a19": "p1*(1 - p1)"},
    },
    stability.lyapunov: {"equation_a26": "s1*earned1/a - K/r", "equation_a27": "0"},
    stability.spectra: {"eigenvalues": "[-1, -1, I/3, -I/3]", "nearby_payoffs": "[1, 2, 8/5]"},
    theorems.opponents: {"value": "8/5"},
    one(theorems.periodic): {"periodic_payoff": "7/4"},
}
FIGURES = [field.name for field in fields(Printed) if isinstance(field.default, tuple)]


@pytest.mark.parametrize(
    ("check", "name", "value"),
    [(check, *change) for check, changes in FORMULAS.items() for change in changes.items()],
)
def test_a_changed_printed_formula_fails(check, name, value, monkeypatch):
    monkeypatch.setattr(urns, "DECAY_PERIODS", (400, 4000))
    assert fails(check(replace(PRINTED, **{name: value})))


@pytest.mark.parametrize(("shift", "factor"), [(0.1, 1), (0, 9)])
def test_every_changed_printed_figure_fails(shift, factor, monkeypatch):
    monkeypatch.setattr(simulations, "POOL", 500)
    changes = {
        name: (f"{float(mean) + shift:.2f}", f"{float(variation) * factor:.3f}")
        for name in FIGURES
        for mean, variation in [getattr(PRINTED, name)]
    }
    statuses = [row.status for row in simulations.means(replace(PRINTED, **changes))]
    assert statuses == ["failed"] * len(FIGURES)


def test_a_changed_update_fails_the_algebra(monkeypatch):
    update = ErevRoth.update
    monkeypatch.setattr(ErevRoth, "update", lambda *given: tuple(x + 1 for x in update(*given)))
    rows = [*urns.lemmas(), urns.theorem_1(), equations.invariance(), urns.unplayed(PRINTED)]
    assert {row.status for row in rows} == {"failed"}
    assert fails(equations.averages(PRINTED)) and fails(equations.two_players(PRINTED))


def test_a_changed_simulator_fails_the_theorems_and_figures(monkeypatch):
    describe = match.Encoding._describe

    def reinforce_all(encoding, player, seat, memory):
        describe(encoding, player, seat, memory)
        encoding.rules["unplayed"] = 1

    monkeypatch.setattr(match.Encoding, "_describe", reinforce_all)
    monkeypatch.setattr(tools, "RUNS_PER_LIMIT", 64)
    monkeypatch.setattr(simulations, "POOL", 200)
    assert {row.status for row in theorems.dominance()} == {"failed"}
    assert fails(simulations.means(PRINTED)) and fails(theorems.forgetting())


def test_a_changed_differential_equation_fails_the_proofs(monkeypatch):
    payoffs = Dynamic.payoffs
    monkeypatch.setattr(Dynamic, "payoffs", lambda *given: [2 * x for x in payoffs(*given)])
    rows = [*stability.two_by_two(), *stability.spectra(PRINTED)]
    failed = {row.claim for row in rows if row.status == "failed"}
    assert {"Lemma 7", "Section 5.2, the eigenvalues in general"} <= failed
