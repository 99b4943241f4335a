"""The whole check of a certificate for complete graphs. It imports nothing of markovkit.

`q[i][j]` is the chance that a drawn pair with i minuses is left with j. Take a function of the
number of minuses whose increments shrink by a factor z with each further minus. Where a share x of
the vertices is minus, its drift has the sign of `balance(q, x, z)`, which falls with x and with z.

A row (x, low, high) brackets the z ≥ 1 at which that sign changes. The growth of E[T] per vertex is
the exponential of the integral of log z, so the rows bracket that too. docs/drift.md has the proof.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from flint import arb, fmpq

Chances = Sequence[Sequence[Fraction]]
Row = tuple[Fraction, Fraction, Fraction]


def balance(q: Chances, x: Fraction, z: Fraction) -> Fraction:
    pluses = (q[0][1] + q[0][2]) / z + q[0][2] / z**2
    mixed = q[1][2] / z - q[1][0]
    minuses = -(q[2][1] + q[2][0]) - q[2][0] * z
    return (1 - x) ** 2 * pluses + 2 * x * (1 - x) * mixed + x**2 * minuses


def finish(q: Chances) -> Fraction:
    """A p such that one or two minuses are gone within two steps with chance at least 4p/n³."""
    return min(q[1][0] + (q[1][2] + q[0][1]) * q[2][0], q[2][0] + q[2][1] * q[1][0])


def log_growth(rows: Sequence[Row]) -> tuple[arb, arb]:
    """The integrals of log low and of log high, with the allowance for shares below the first."""
    shares, lows, highs = ([_ball(x) for x in column] for column in zip(*rows))
    widths = [right - left for left, right in pairwise([arb(0), *shares, arb(1)])]
    below = sum((width * low.log() for width, low in zip(widths, lows)), arb(0))
    above = sum((width * high.log() for width, high in zip(widths[1:], highs)), arb(0))
    return below, above + shares[0] * (highs[0].log() + 12)


def fault(q: Chances, rows: Sequence[Row], lower: Fraction, upper: Fraction) -> str | None:
    """Why the rows do not prove a growth between `lower` > 0 and `upper` > 0; None if they do."""
    if finish(q) == 0:
        return "under this rule one or two minuses cannot be gone within two steps"
    if not (0 < rows[0][0] <= Fraction(1, 2) and rows[-1][0] < 1):
        return "the first share must lie in (0, 1/2], and the last below 1"
    for number, (before, row) in enumerate(pairwise(rows), 2):
        if row[0] <= before[0] or row[1] > before[1] or row[2] > before[2]:
            return f"row {number}: the share must rise from the row before, and no ratio may"
    for number, (x, low, high) in enumerate(rows, 1):
        if low < 1 or high < 1:
            return f"row {number}: a ratio is below 1"
        if low > 1 and balance(q, x, low) < 0:
            return f"row {number}: the low ratio is too high for its share"
        if balance(q, x, high) > 0:
            return f"row {number}: the high ratio is too low for its share"
    below, above = log_growth(rows)
    if not _ball(lower).log() <= below:
        return f"the low ratios prove a growth of at least {below.exp().str(8)}, and no more"
    if not _ball(upper).log() > above:
        return f"the high ratios prove only a growth of at most {above.exp().str(8)}"
    return None


def _ball(value: Fraction) -> arb:
    return arb(fmpq(value.numerator, value.denominator))
