"""Exact solutions of A x = b in whole numbers: a check, and lifting from guesses (Lemma 8).

Lifting (Wan, 2006) rounds each guess to whole multiples of a power of two, a digit, and goes on
with the exact residual. An M-matrix's determinant is at most the product L of its diagonal.
Fractions with denominators up to L lie 1/L² apart, so an error below 1/(2L²) singles out the
answer, even where only one entry is kept.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from flint import fmpz

from markovkit.certify.residual import Candidate, magnitude, relative_error
from markovkit.errors import PrecisionError

Solution = tuple[list[fmpz], fmpz]
"""Numerators, and their common denominator."""


def check_solution(rows: Sequence[Mapping[int, int]], b: Sequence[fmpz], x: Solution) -> None:
    numerators, denominator = x
    for row, value in zip(rows, b, strict=True):
        total = sum(entry * numerators[j] for j, entry in row.items())
        if not denominator or total != value * denominator:
            raise PrecisionError("an exact solution failed its check; please report this fault")


class Lifting:
    """The digits of (A⁻¹b)[at]. `ones` is a rough solution of A x = 1, with every row inside."""

    def __init__(self, ones: Candidate, b: Sequence[fmpz], at: list[int]) -> None:
        self._matrix = matrix = ones.matrix
        if not ((ones.b == 1).all() and relative_error(ones, ones) < 1):
            raise PrecisionError("the system is too ill-conditioned for floating point")
        sums = np.empty(matrix.size)
        matrix.apply(np.ones(matrix.size), sums)
        self._max_diagonal = int(max(matrix.diagonal.max(), (matrix.diagonal - sums).max()))
        repeats = np.unique(matrix.diagonal, return_counts=True)
        determinant = math.prod((fmpz(int(d)) ** int(k) for d, k in zip(*repeats)), start=fmpz(1))
        self._limit_bits = int(determinant.bit_length())
        self._b, self._at = np.array([int(value) for value in b], dtype=object), at
        # A long b is fed in as it is needed: the residual is ⌊b·2**scale⌋ − A·(the digits).
        self._scale = -int(np.abs(self._b).max()).bit_length()
        self._residual = (self._b >> -self._scale).astype(np.float64)
        self._digits: list[tuple[np.ndarray, int]] = []
        # The residual is below 2**53, so the error is below ‖A⁻¹‖ × 2**(53 − scale).
        norm_bits = math.ceil(2 * ones.high.max()).bit_length()
        self.missing_bits = 2 * self._limit_bits + 1 + norm_bits + 53 - self._scale

    def remainder(self) -> np.ndarray:
        """The right-hand side whose solution `add` wants a guess at."""
        self._fraction = np.zeros(1)
        if self._scale < 0:
            bits = (self._b << 52 >> -self._scale) & (2**52 - 1)
            self._fraction = bits.astype(np.float64) * 2.0**-52
        return self._residual + self._fraction

    def add(self, guess: np.ndarray) -> int:
        """Add a digit near `guess`, and return the number of bits gained."""
        # With both terms of the new residual below 2**52, every partial sum is exact.
        largest = 2 * self._max_diagonal * magnitude(guess) + magnitude(self._residual) + 1
        if not largest < 2.0**51:
            raise PrecisionError("the system is too ill-conditioned for floating point")
        shift = 51 - math.frexp(largest)[1]
        guess = np.rint(guess * 2.0**shift)
        product = np.empty(len(guess))
        self._matrix.apply(guess, product)
        self._residual = self._residual * 2.0**shift - product + np.floor(self._fraction * 2**shift)
        self._digits.append((guess[self._at].astype(np.int64), shift))
        self._scale, self.missing_bits = self._scale + shift, self.missing_bits - shift
        del self._fraction  # it is spent
        return shift

    def solution(self) -> Solution:
        if self.missing_bits > 0:
            raise PrecisionError("too few digits are known")
        return nearest_fractions(_join(self._digits)[0], self._scale, self._limit_bits)


def _join(digits: list[tuple[np.ndarray, int]]) -> tuple[np.ndarray, int]:
    """Digits into integers, by halves so that the time is not quadratic."""
    if len(digits) == 1:
        return digits[0][0].astype(object), digits[0][1]
    high, high_shift = _join(digits[: len(digits) // 2])
    low, low_shift = _join(digits[len(digits) // 2 :])
    return (high << low_shift) + low, high_shift + low_shift


def nearest_fractions(values: np.ndarray, scale: int, limit_bits: int) -> Solution:
    """For each value / 2**scale, the nearest fraction with a denominator ≤ 2**limit_bits."""
    fractions, common, unit = [], fmpz(1), fmpz(1) << scale
    for value in map(fmpz, values):
        # Entries share most of their denominator, which divides the determinant. Once it is
        # multiplied in, the continued fraction ends after a step or two.
        top, bottom = _convergent(value * common, unit, (fmpz(1) << limit_bits) // common)
        common *= bottom
        fractions.append((top, common))
    return [top * (common // bottom) for top, bottom in fractions], common


def _convergent(top: fmpz, bottom: fmpz, limit: fmpz) -> tuple[fmpz, fmpz]:
    """The last convergent of top/bottom whose denominator is at most `limit`."""
    value, unit = top, bottom
    previous, current = fmpz(1), fmpz(0)
    while bottom:
        quotient, remainder = divmod(top, bottom)
        if (following := previous + quotient * current) > limit:
            break
        top, bottom, previous, current = bottom, remainder, current, following
    return (2 * value * current + unit) // (2 * unit), current
