"""Residuals of a matrix A = D − W of whole numbers, computed without rounding (Lemma 4).

A digit is a vector of whole multiples of one power of two, so short that every partial sum of
A·digit is a float. A guess is cut to a digit, so a poor one gains little but falsifies nothing.
"""

import math

import numpy as np

from markovkit.errors import PrecisionError
from markovkit.kernels import kernel
from markovkit.matrix.unstored import Unstored
from markovkit.numbers.bounds_array import DOWN, UP, BoundsArray
from markovkit.numbers.floats import ROUNDOFF, two_sum

Index = np.ndarray | list[int] | slice


def magnitude(vector: np.ndarray) -> float:
    return float(np.maximum(vector.max(), -vector.min()))


def cut_to_digit(guess: np.ndarray, max_diagonal: int, beside: float = 0) -> int:
    """guess ← round(guess·2**shift), and return the shift.

    Then each partial sum of A·guess, plus up to `beside`·2**shift, stays below 2**53.
    """
    largest = 2 * max_diagonal * magnitude(guess) + beside
    if not (2.0**-900 < largest < 2.0**900 and max_diagonal < 2**50):
        raise PrecisionError("the guess is outside the range of a float")
    shift = 51 - math.frexp(largest)[1]
    np.rint(np.multiply(guess, 2.0**shift, out=guess), out=guess)
    return shift


class Expansion:
    """A sum x of digits, known at the states `at`, with |b − A x| ≤ `error` × totals inside."""

    def __init__(self, matrix: Unstored, inside: np.ndarray, b: np.ndarray, at: Index) -> None:
        """`b` is zero outside, and is overwritten by the residual."""
        self._matrix, self._inside, self._at = matrix, inside, at
        self._totals = np.broadcast_to(matrix.totals, matrix.size)
        self.residual, self.error = b, math.inf
        self._lost = 0.0  # what rounding took from the residual, as a share of the totals
        self._x, self._rounding = np.zeros((2, len(inside[at])))

    def add(self, guess: np.ndarray) -> None:
        """Add a digit near `guess`, which is overwritten."""
        digit = guess.astype(np.float64, copy=False)
        digit[~self._inside] = 0
        unit = 2.0 ** -cut_to_digit(digit, self._matrix.max_diagonal)
        self._x += digit[self._at] * unit
        self._rounding += 2 * ROUNDOFF * np.abs(self._x)
        product = np.empty(len(digit))
        self._matrix.apply(digit, product)
        left, lost = _subtract(self.residual, product, unit, self._inside, self._totals)
        self._lost = (self._lost + lost * UP) * UP
        self.error = (self._lost + left * UP + 2.0**-1000) * UP

    def as_times(self) -> BoundsArray:
        """Bounds on A⁻¹b if b is the totals: x/(1 ± error), by Lemma 2."""
        if not self.error < 0.5:
            raise PrecisionError("the residual does not shrink")
        return self._within(0).widened(self.error / (1 - self.error) * UP)

    def bounds(self, times: BoundsArray) -> BoundsArray:
        """Bounds on A⁻¹b for any b ≥ 0, given those on A⁻¹·totals: x ± error·times, by Lemma 2."""
        return self._within(self.error * times.floats()[1] * UP)

    def _within(self, distance: np.ndarray | float) -> BoundsArray:
        distance = (distance + self._rounding) * UP
        return BoundsArray(np.maximum(self._x - distance, 0) * DOWN, (self._x + distance) * UP)


@kernel
def _subtract(
    residual: np.ndarray, product: np.ndarray, unit: float, inside: np.ndarray, totals: np.ndarray
) -> tuple[float, float]:
    """residual −= product·unit. The largest entry and the largest rounding error, over totals."""
    left = lost = 0.0
    for i in range(len(residual)):
        if inside[i]:
            residual[i], error = two_sum(residual[i], -product[i] * unit)
            left = max(left, abs(residual[i]) / totals[i])
            lost = max(lost, abs(error) / totals[i])
    return left, lost
