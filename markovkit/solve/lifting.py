"""Bounds for the stencil of whole weights."""

import math
from typing import Any

import numpy as np

from markovkit.errors import PrecisionError
from markovkit.numbers.bounds_array import UP, BoundsArray
from markovkit.numbers.floats import ROUNDOFF
from markovkit.solve.exact import require_exact_size
from markovkit.solve.iteration import Guess, iterative

__all__ = ["enclose", "require_exact_size"]


def enclose(
    matrix: Any, b: np.ndarray, rtol: float, at: Any = None, guess: Guess | None = None
) -> BoundsArray:
    """Bounds on (A⁻¹b)[at], for whole numbers b that are positive inside and zero outside.

    If |b − A x| ≤ εb then, as A⁻¹ ≥ 0, the solution lies between x/(1 + ε) and x/(1 − ε).
    """
    at = slice(None) if at is None else at
    guess = guess or iterative(matrix.sweep)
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


def _lift(
    matrix: Any, residual: np.ndarray, guess: Guess, tolerance: float, fraction: Any = None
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
