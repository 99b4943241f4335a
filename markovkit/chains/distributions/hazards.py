"""Leaping ahead in a chain whose hazards have settled.

Let Q hold the moves among the live states and r the chance of a step into the target. After s
steps the survival chances are Qˢ1 and the next step's mass is Qˢr. Their ratio at a state is its
hazard. If a·Qˢ1 ≤ Qˢr ≤ b·Qˢ1, then multiplying by Q ≥ 0 shows that the same holds ever after.
So k more steps multiply survival by between (1 - b)ᵏ and (1 - a)ᵏ (Collatz, Wielandt). Nothing is
subtracted, so a hazard of 1e-400 is known as accurately as one of 1/2.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np
from flint import arb, ctx

from markovkit.bounds import Bounds
from markovkit.chains.distributions import wide_vectors as wide
from markovkit.chains.distributions.balls import ball, enclosure
from markovkit.chains.distributions.stepping import Snapshot
from markovkit.solve.bounds_array import BoundsArray


def hazard(mass: Snapshot, survival: Snapshot) -> Bounds:
    """Bounds on mass / survival over all states that may still survive."""
    live = survival.numbers[:, 0] > 0
    if not live.any():
        return Bounds.of(0)
    least, most = wide.ratio_range(mass.numbers[live], survival.numbers[live])
    error = Fraction(1.01 * (mass.error + survival.error + wide.ERROR))
    return Bounds(least * (1 - error), min(most * (1 + error), 1))


def survival_factor(hazard: Bounds, steps: int) -> BoundsArray:
    """(1 - h)ᵏ."""
    return _falling(lambda h: (steps * (-h).log1p()).exp(), hazard, 1, int(steps == 0))


def survival_sum(hazard: Bounds, steps: int) -> BoundsArray:
    """1 + (1 - h) + ... + (1 - h)ᵏ⁻¹."""
    return _falling(lambda h: -(steps * (-h).log1p()).expm1() / h, hazard, steps, min(steps, 1))


def _falling(
    function: Callable[[arb], arb], hazard: Bounds, at_zero: int, at_one: int
) -> BoundsArray:
    def value(h: Fraction) -> Bounds:
        return Bounds.of(at_one if h else at_zero) if h in (0, 1) else enclosure(function(ball(h)))

    with ctx.workprec(192):
        return BoundsArray.of([Bounds(value(hazard.upper).lower, value(hazard.lower).upper)])
