"""Exact solutions of A x = b in whole numbers, each checked or lifted from guesses (Lemma 8).

Lifting (Wan, 2006) rounds each guess to whole multiples of a power of two, a digit, and goes on
with the exact residual. An M-matrix's determinant is at most the product L of its diagonal.
Fractions with denominators up to L lie 1/L² apart, so an error below 1/(2L²) singles out the
answer, even where only one entry is kept.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpz

from markovkit.certify.residual import Candidate, magnitude, relative_error
from markovkit.errors import PrecisionError
from markovkit.matrix.weights import Weights
from markovkit.numbers.rationals import from_flint, to_flint

Rows = list[dict[int, int]]

Solution = tuple[list[fmpz], fmpz]
"""Numerators, and their common denominator."""


class ExactEquations:
    """(I − Q)x = rhs on the mask `inside`, or x(I − Q) = rhs if `left`. No rhs means ones.

    `rows` are those of A, or its columns if `left`, in the smallest whole numbers. `known` holds
    the entries of A's solution that have been proved.
    """

    def __init__(
        self, weights: Weights, inside: np.ndarray, rhs: Sequence[Fraction | int] | None, left: bool
    ) -> None:
        self.rows: dict[int, dict[int, int]] = {i: {} for i in np.flatnonzero(inside).tolist()}
        self.known: dict[int, fmpq] = {}
        self._rhs, self._left, self._totals = rhs, left, {}
        for i in self.rows:
            row = weights.whole_row(i)
            total = sum(row.values())
            row.pop(i, None)
            common = math.gcd(*row.values())
            self._totals[i] = fmpq(total, common)
            self.rows[i][i] = sum(row.values()) // common
            for j, weight in row.items():
                if j in self.rows:
                    self.rows[j if left else i][i if left else j] = -weight // common

    def solve_block(self, block: list[int], wanted: list[int], solver: "BlockSolver") -> None:
        """Find the `wanted` entries of a block. All others that its rows name must be known."""
        place = {state: k for k, state in enumerate(block)}
        rows, b = [], []
        for i in block:
            row = self.rows[i].items()
            rows.append({place[j]: entry for j, entry in row if j in place})
            given = fmpq(1) if self._rhs is None else to_flint(self._rhs[i])
            inflow = sum(entry * self.known[j] for j, entry in row if j not in place)
            b.append((given if self._left else given * self._totals[i]) - inflow)
        self.known.update(zip(wanted, _proved(rows, b, [place[i] for i in wanted], solver)))

    def answer(self, i: int) -> Fraction:
        if i not in self.rows:
            return Fraction(0)
        return from_flint(self.known[i] * self._totals[i] if self._left else self.known[i])


def _proved(rows: Rows, b: list[fmpq], at: list[int], solver: "BlockSolver") -> list[fmpq]:
    if len(rows) == 1:
        return [b[0] / rows[0][0]]
    scale = fmpz(1)
    for value in b:
        if scale % value.q:
            scale = scale.lcm(value.q)
    whole = [value.p * (scale // value.q) for value in b]
    found = solver(rows, whole, at)
    numerators, denominator = x = found.solution() if isinstance(found, Lifting) else found
    if not isinstance(found, Lifting) or len(at) == len(rows):
        check_solution(rows, whole, x)
        numerators = [numerators[k] for k in at]
    return [fmpq(numerator, denominator * scale) for numerator in numerators]


def check_solution(rows: Rows, b: Sequence[fmpz], x: Solution) -> None:
    numerators, denominator = x
    for row, value in zip(rows, b, strict=True):
        total = sum(entry * numerators[j] for j, entry in row.items())
        if not denominator or total != value * denominator:
            raise PrecisionError("an exact solution failed its check; please report this fault")


class Lifting:
    """The digits of (A⁻¹b)[at]. `ones` is a rough solution of A x = 1."""

    def __init__(self, ones: Candidate, b: Sequence[fmpz], at: list[int]) -> None:
        self._matrix = matrix = ones.matrix
        numbers = np.append(matrix.values, matrix.diagonal)
        if (numbers % 1).any() or matrix.diagonal_low.any() or not matrix.inside.all():
            raise ValueError("lifting needs a matrix of whole numbers, with every row inside")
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


BlockSolver = Callable[[Rows, list[fmpz], list[int]], Solution | Lifting]
"""(rows, b, at) → a guess at the whole solution, or a finished lifting of its entries `at`."""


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
