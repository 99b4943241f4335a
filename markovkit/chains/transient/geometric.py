"""Leaping ahead with a vector that falls geometrically.

If a·x ≤ y ≤ b·x entry by entry, then multiplying both by a matrix ≥ 0 keeps it so (Collatz,
Wielandt). A ratio that is seen at one time therefore holds ever after.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from flint import arb

from markovkit.chains.transient import wide_vectors as wide
from markovkit.chains.transient.balls import ball, enclosure
from markovkit.chains.transient.stepping import Snapshot
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import precision


def ratio(top: Snapshot, bottom: Snapshot, states: np.ndarray) -> Bounds:
    """Bounds on top / bottom over a mask of states, at which `bottom` is not zero."""
    if not states.any():
        return Bounds.of(0)
    least, most = wide.ratio_range(top.numbers[states], bottom.numbers[states])
    error = Fraction(1.01 * (top.error + bottom.error + wide.ERROR))
    return Bounds(least * (1 - error), most * (1 + error))


def survival_factor(hazard: Bounds, steps: int) -> BoundsArray:
    """(1 - h)ᵏ, for a true h ≤ 1."""
    return _falling(lambda h: (steps * (-h).log1p()).exp(), hazard, 1, int(steps == 0))


def survival_sum(hazard: Bounds, steps: int) -> BoundsArray:
    """1 + (1 - h) + ... + (1 - h)ᵏ⁻¹, for a true h ≤ 1."""
    return _falling(lambda h: -(steps * (-h).log1p()).expm1() / h, hazard, steps, min(steps, 1))


def _falling(
    function: Callable[[arb], arb], hazard: Bounds, at_zero: int, at_one: int
) -> BoundsArray:
    def value(h: Fraction) -> Bounds:
        if not 0 < h < 1:
            return Bounds.of(at_one if h else at_zero)
        with precision(192 + int(1 / (1 - h)).bit_length()):  # 1 - h keeps its digits too
            return enclosure(function(ball(h)))

    return BoundsArray.of([Bounds(value(hazard.upper).lower, value(hazard.lower).upper)])
