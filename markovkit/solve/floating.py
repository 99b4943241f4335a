"""I − Q as the M-matrix A = diag(totals)·(I − Q) in floats, for iteration and LU.

(I − Q)x = c becomes A x = totals·c, and x(I − Q) = c becomes y A = c with x = y·totals.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.floats import ROUNDOFF
from markovkit.solve.iteration import Guess
from markovkit.solve.refinement import refine
from markovkit.solve.sparse import SparseMatrix

Guesser = Callable[[SparseMatrix, bool], Guess]
"""(the matrix, transposed if left; left) → a source of approximate solutions."""

_SPAN = 600  # bits by which the entries of a right-hand side may differ in one solve


class FloatSystem:
    def __init__(self, weights: Weights, inside: np.ndarray) -> None:
        require_memory(120 * weights.size, "the solver", "Simulate instead.")
        self.weights, self.inside, rounded = weights, inside, weights.rounded
        self.matrix, self._totals = SparseMatrix.balanced(
            rounded.indptr, rounded.indices, rounded.floats, inside
        )

    def solve(
        self, guesser: Guesser, rhs: BoundsArray | None, at: Any, left: bool, rtol: float
    ) -> BoundsArray:
        if not self.weights.rounded.fits_floats:
            raise PrecisionError("some probabilities are below the range of a float")
        forward, totals, exponent, given = self.matrix, self._totals, 0, self.inside
        if rhs is None:
            b = given.astype(np.float64) if left else totals
        else:
            given = given & (rhs.upper > 0)
            exponent = rhs.exponent[given].max()
            if (span := exponent - rhs.exponent[given].min()) > 10 * _SPAN:
                raise PrecisionError("the right-hand side spans too many powers of ten")
            if span > _SPAN:
                large = rhs.exponent >= exponent - _SPAN
                parts = (BoundsArray(rhs.upper * m, None, rhs.exponent) for m in (large, ~large))
                first, second = (self.solve(guesser, p, at, left, 0.9 * rtol) for p in parts)
                return first + second
            shifts = np.clip(rhs.exponent - exponent, -_SPAN, 0).astype(np.int32)
            b = np.ldexp(rhs.upper * given, shifts)
            b = b if left else b * totals
        if not np.min(b, where=given, initial=np.inf) > 1e-280:
            raise PrecisionError("the right-hand side is below the range of a float")
        matrix = forward.transposed if left else forward
        if (given != self.inside).any():  # the solution is zero where the rhs has no influence
            influence = forward if left else forward.transposed
            matrix = matrix.restricted(influence.reached_from(given))
        # The totals and their product with b or x are rounded.
        rounding = 8 * ROUNDOFF + (2 * forward.terms * ROUNDOFF) ** 2
        guess = _within(matrix, guesser(matrix, left))
        x, error = refine(matrix, b, guess, rtol - 2 * rounding - 40 * ROUNDOFF)
        answer = BoundsArray(x[at], exponent=exponent).widened(error + 2 * rounding * (1 + error))
        return answer * BoundsArray(totals[at]) if left else answer


def _within(matrix: SparseMatrix, guess: Guess) -> Guess:
    """The proof reads x outside the system as zero, so do not rely on the guess for that."""

    def cleared(b: np.ndarray, tolerance: float, scale: np.ndarray | None) -> np.ndarray:
        x = guess(b, tolerance, scale)
        x[matrix.diagonal == 0] = 0
        return x

    return cleared
