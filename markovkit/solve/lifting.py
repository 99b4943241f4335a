"""Bounds and exact answers for A x = b, where A = D − W is an M-matrix of whole numbers.

Solve in floats, round the answer to whole multiples of 2**-shift, and go on with the residual
(Wan, 2006). The shift is so chosen that each residual is a whole number that float64 computes
without any rounding. A poor guess therefore only slows the digits down; it cannot falsify them.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, Protocol

import numpy as np
from flint import fmpq, fmpz

from markovkit import progress
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.numbers.bounds_array import UP, BoundsArray
from markovkit.numbers.floats import ROUNDOFF
from markovkit.solve.iteration import Guess, Sweepable, iterative

MAX_WORK = 1e12
"""The limit on (bits of the determinant) × (entries): under an hour of lifting."""

BOUNDS_INSTEAD = "Ask for proven bounds instead of an exact answer."


class WholeMatrix(Sweepable, Protocol):
    @property
    def max_diagonal(self) -> int:
        """At least every entry of D and every row sum of W."""

    def apply(self, x: np.ndarray, out: np.ndarray) -> None:
        """out = A x, summed in any order; zero in the rows that are outside the system."""


def require_exact_size(states: float, entries: float, diagonal: float) -> None:
    """Refuse an exact solve that would take hours. `diagonal` is a typical entry of D."""
    bits = Fraction(states) * Fraction(math.log2(max(diagonal, 2)))
    if bits * Fraction(entries) > MAX_WORK:
        raise TooLargeError(
            f"an exact answer on {int(states):,} states could have {int(bits * 3 / 10):,} digits "
            f"and would take hours or more. {BOUNDS_INSTEAD}"
        )


def require_room_to_grow(bits: float, done: int, total: int) -> None:
    """Refuse early when the numbers kept for each step, `bits` long by now, will outgrow memory."""
    if done % 256 == 0:
        final_bytes = bits / 8 * total / done
        require_memory(final_bytes / 2 * (total - done), "the exact answer", BOUNDS_INSTEAD)


def enclose(
    matrix: WholeMatrix, b: np.ndarray, rtol: float, at: Any = None, guess: Guess | None = None
) -> BoundsArray:
    """Bounds on (A⁻¹b)[at], for whole numbers b that are positive inside and zero outside.

    If |b − A x| ≤ εb then, as A⁻¹ ≥ 0, the solution lies between x/(1 + ε) and x/(1 − ε).
    """
    at = slice(None) if at is None else at
    guess = guess or iterative(matrix)
    residual, scale = b.astype(np.float64), 0
    terms: list[np.ndarray] = []
    error = 1.0
    while error > rtol / 3:
        digit, shift = _lift(matrix, residual, guess, min(max(rtol / error / 50, 1e-14), 1e-2))
        scale += shift
        terms.append(digit[at] * 2.0**-scale)
        del digit
        with np.errstate(divide="ignore", invalid="ignore"):
            previous, error = error, np.fmax.reduce(np.abs(residual) / b) * 2.0**-scale * UP
        if len(terms) > 2 and not error < previous / 2:
            raise PrecisionError("the system is too ill-conditioned for iteration")
    x = sum(terms[1:], terms[0])
    rounding = 2 * len(terms) * ROUNDOFF * sum(np.abs(term) for term in terms)
    lower, upper = np.maximum(x - rounding, 0), x + rounding
    bounds = BoundsArray(lower, upper).widened(error / (1 - error) * UP)
    if bounds.width() > rtol:
        raise PrecisionError(f"bounds cannot be as tight as rtol={rtol:g}; ask for an exact answer")
    return bounds


def solve_exactly(
    matrix: WholeMatrix,
    b: Sequence[int] | np.ndarray,
    diagonal: np.ndarray,
    at: Sequence[int] | np.ndarray,
    guess: Guess | None = None,
) -> list[fmpq]:
    """(A⁻¹b)[at] for whole numbers b of any size. `b` and `diagonal` are zero outside.

    An M-matrix's determinant is at most the product L of its diagonal. Fractions with
    denominators up to L lie 1/L² apart, so an error below 1/(2L²) singles out the answer.
    """
    guess = guess or iterative(matrix)
    inside = diagonal > 0
    limit_bits = math.ceil(np.log2(diagonal[inside].astype(np.float64)).sum() * (1 + 1e-6)) + 1
    require_memory(len(at) * limit_bits * 2, "the exact answer", BOUNDS_INSTEAD)
    inverse_norm = enclose(matrix, inside, 0.1, guess=guess).max().upper
    # Every residual is below 2**53, so the error is below inverse_norm × 2**(53 − precision).
    precision = 2 * limit_bits + 1 + math.ceil(inverse_norm).bit_length() + 53
    whole = np.array([int(value) for value in b], dtype=object)
    scale = -int(np.abs(whole).max()).bit_length()
    pieces = []
    with progress.task("lifting to an exact answer", precision - scale) as advance:
        for digit, shift in _digits(matrix, whole, -scale, guess):
            pieces.append((digit[at].astype(np.int64), shift))
            advance(shift)
            if (scale := scale + shift) >= precision:
                break
    return _rationals(_join(pieces)[0], scale, limit_bits)


def _lift(
    matrix: WholeMatrix, residual: np.ndarray, guess: Guess, tolerance: float, fraction: Any = None
) -> tuple[np.ndarray, int]:
    """The next digit and its shift; residual ← ⌊(residual + fraction)·2**shift⌋ − A·digit."""
    digit = guess(residual if fraction is None else residual + fraction, tolerance, None)
    # With both terms of the new residual below 2**52, every partial sum is exact.
    largest = 2 * matrix.max_diagonal * _magnitude(digit) + _magnitude(residual) + 1
    if not largest < 2.0**51:
        raise PrecisionError("the system is too ill-conditioned for floating point")
    shift = 51 - math.frexp(largest)[1]
    np.rint(np.multiply(digit, 2.0**shift, out=digit), out=digit)
    product = np.empty(len(digit))
    matrix.apply(digit, product)
    residual *= 2.0**shift
    residual -= product
    if fraction is not None:
        residual += np.floor(fraction * 2.0**shift)
    return digit, shift


def _magnitude(vector: np.ndarray) -> float:
    return float(np.maximum(vector.max(), -vector.min()))


def _digits(
    matrix: WholeMatrix, b: np.ndarray, unread: int, guess: Guess
) -> Iterator[tuple[np.ndarray, int]]:
    """Digits of A⁻¹b / 2**unread. A long b is fed in as it is needed, 52 bits at a time."""
    residual = (b >> unread).astype(np.float64)
    idle = 0
    while idle < 3:
        fraction = None
        if unread > 0:
            fraction = ((b << 52 >> unread) & (2**52 - 1)).astype(np.float64) * 2.0**-52
        digit, shift = _lift(matrix, residual, guess, 1e-12, fraction)
        yield digit, shift
        unread -= shift
        idle = idle + 1 if shift < 4 else 0
    raise PrecisionError("the system is too ill-conditioned for floating point")


def _join(pieces: list[tuple[np.ndarray, int]]) -> tuple[np.ndarray, int]:
    """Digits into integers, by halves so that the time is not quadratic."""
    if len(pieces) == 1:
        return pieces[0][0].astype(object), pieces[0][1]
    high, high_shift = _join(pieces[: len(pieces) // 2])
    low, low_shift = _join(pieces[len(pieces) // 2 :])
    return (high << low_shift) + low, high_shift + low_shift


def _rationals(numerators: np.ndarray, scale: int, limit_bits: int) -> list[fmpq]:
    """For each numerator / 2**scale, the nearest fraction with a denominator ≤ 2**limit_bits."""
    answers, common, unit = [], fmpz(1), fmpz(1) << scale
    for numerator in map(fmpz, numerators):
        # Entries share most of their denominator, which divides the determinant. Once it is
        # multiplied in, the continued fraction ends after a step or two.
        top, bottom = _convergent(numerator * common, unit, (fmpz(1) << limit_bits) // common)
        common *= bottom
        answers.append(fmpq(top, common))
    return answers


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
