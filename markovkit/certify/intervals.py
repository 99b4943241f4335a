"""Bounds that follow from other bounds by interval arithmetic alone."""

import math
from fractions import Fraction
from typing import Protocol

import numpy as np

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
    here, outside = BoundsArray(np.arange(weights.size) == trap), BoundsArray(~inside)
    escape = weights.step(solve(weights.step(outside)) + outside)[[trap]]
    direct = solve(rhs, left=left)
    through = solve(weights.step(here, left), left=left) + here
    gathered = rhs[[trap]] + weights.step(direct, left)[[trap]]
    return direct + through * (gathered / escape)
