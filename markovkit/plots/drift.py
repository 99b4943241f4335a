"""Pictures of potentials on the cycle."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from markovkit.numbers.bounds import Bounds
from markovkit.plots.canvas import BLUE, RED, new_figure, plain

if TYPE_CHECKING:
    from markovkit.drift import Certificate, WeightCheck

LENGTHS = range(1, 21)


def run_drift(check: "WeightCheck") -> Figure:
    """σ/(ℓ + 1) against the run's length, under M, for a `drift.WeightCheck`."""
    values = [check.at(check.formulas.per_edge(length)) for length in LENGTHS]
    figure, axes = _by_length(values, "mean change in ψ per edge of the run")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.axhline(float(Bounds.of(check.M)), color=RED, linestyle="--", label="M")
    axes.set_title(plain(f"Drift of a run under {check.formulas.rule.name}"))
    axes.legend()
    return figure


def run_weight(certificate: "Certificate") -> Figure:
    """The potential that a `drift.Certificate` gives to one run among many pluses."""
    padding = "+" * (certificate.window + 1)
    values = [certificate.potential("-" * length + padding) for length in LENGTHS]
    figure, axes = _by_length(values, "ψ of a lone run")
    axes.set_title(plain(f"Windows of {certificate.window} sites under {certificate.rule.name}"))
    return figure


def _by_length(values: Sequence[Fraction | Bounds], label: str) -> tuple[Figure, Axes]:
    figure, axes = new_figure()
    axes.plot(LENGTHS, [float(Bounds.of(value)) for value in values], "o", color=BLUE)
    axes.set(xlabel="length of the run", ylabel=label, xticks=LENGTHS)
    return figure, axes
