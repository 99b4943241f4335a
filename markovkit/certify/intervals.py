"""Bounds that follow from other bounds by interval arithmetic alone."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Protocol

import numpy as np

from markovkit.matrix.structure import Partition
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray


class Solve(Protocol):
    def __call__(self, rhs: BoundsArray, *, left: bool = False) -> BoundsArray:
        """Bounds on (I − Q)⁻¹·rhs, or on rhs·(I − Q)⁻¹."""


def for_whole_range(solution: BoundsArray, rhs: BoundsArray) -> BoundsArray:
    """Bounds for all of `rhs` from those for its upper ends: a solution grows with it (Lemma 1)."""
    width = rhs.width()
    if width == 0:
        return solution
    least = 1 / (1 + Fraction(width)) if width < math.inf else Fraction(0)
    return solution * Bounds(least, Fraction(1))


def split_at_trap(
    weights: Weights, inside: np.ndarray, trap: int, solve: Solve, rhs: BoundsArray, left: bool
) -> BoundsArray:
    """The solution on `inside`, from `solve` on the same states without `trap` (Lemma 7).

    x[trap] is what one excursion from there gathers, over its chance to leave the system, and
    x = direct + x[trap]·through. Nothing is subtracted, however small that chance is.
    """
    if not inside[trap]:
        raise ValueError("the trap must be a state of the system")
    here, outside = BoundsArray(np.arange(weights.size) == trap), BoundsArray(~inside)
    escape = weights.step(solve(weights.step(outside)) + outside)[[trap]]
    direct = solve(rhs, left=left)
    through = solve(weights.step(here, left), left=left) + here
    gathered = rhs[[trap]] + weights.step(direct, left)[[trap]]
    return direct + through * (gathered / escape)


def visits_between_pins(
    weights: Weights, classes: Partition, pins: np.ndarray, solver: Callable[[np.ndarray], Solve]
) -> BoundsArray:
    """The mean visits to each state between two visits to its closed class's pin (Lemma 21).

    `solver` gives the solve on a mask of states.
    """
    if not np.array_equal(classes.block[pins], np.arange(classes.count)):
        raise ValueError("each class needs one pin of its own")
    is_pin = np.zeros(weights.size, bool)
    is_pin[pins] = True
    solve = solver((classes.block >= 0) & ~is_pin)
    visits = solve(weights.step(BoundsArray(is_pin), left=True), left=True)
    visits[pins] = BoundsArray([1])
    return visits
