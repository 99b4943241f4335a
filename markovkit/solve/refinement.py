"""Proven bounds on A⁻¹b from any approximate solver, for an M-matrix A and b ≥ 0.

Since A⁻¹ ≥ 0, a residual |b − A x| ≤ εg gives the error bound |A⁻¹b − x| ≤ ε A⁻¹g.

- With g = b the relative error is at most ε/(1 − ε). This serves when b has no zero.
- With g = D x, each state's own flow, tiny entries keep their relative accuracy. A⁻¹g then takes
  a second, rough solve, which is itself bounded by the first rule.

x is kept as a sum of two floats and corrected on its residual until the bound is tight enough.
"""

from collections.abc import Iterator

import numpy as np

from markovkit.errors import PrecisionError
from markovkit.kernels import kernel
from markovkit.numbers.floats import ROUNDOFF, two_sum
from markovkit.solve.iteration import Guess
from markovkit.solve.sparse import SparseMatrix

_ROUNDS = 40
_SMALL = 200_000  # up to so many entries, digits beyond those asked for cost next to nothing


def refine(
    matrix: SparseMatrix, b: np.ndarray, guess: Guess, rtol: float
) -> tuple[np.ndarray, float]:
    """x and ε ≤ rtol/2 such that the solution, positive in every row, lies within x(1 ± ε)."""
    goal = rtol / 2 - 4 * ROUNDOFF
    tolerance = 1e-14 if len(matrix.indices) <= _SMALL else rtol / 100
    has_zeros = np.count_nonzero(b) < np.count_nonzero(matrix.diagonal)
    approximations = _Approximations(matrix, b, guess, 1e-13 if has_zeros else tolerance)
    flow = spread = None
    with np.errstate(all="ignore"):
        for done, (x, residual) in enumerate(approximations):
            error = _largest_ratio(residual, b)
            error = error / (1 - error) if error < 0.5 else np.inf
            if error > goal and (has_zeros or done) and approximations.imbalance < 1e-6:
                if flow is None or spread is None:
                    flow = matrix.diagonal * x
                    spread = _upper_bound(matrix, flow, guess)
                error = min(error, _largest_ratio(residual, flow) * _largest_ratio(spread, x))
            if (error := error * (1 + 16 * ROUNDOFF)) <= goal:
                return x, error + 2 * ROUNDOFF  # x is the larger of the two floats
            approximations.tolerance = goal / error / 100 if error < np.inf else 1e-10
    raise PrecisionError("the residual does not shrink")


def _upper_bound(matrix: SparseMatrix, g: np.ndarray, guess: Guess) -> np.ndarray:
    """A vector that is at least A⁻¹g, for g > 0."""
    scale = np.where(matrix.diagonal > 0, g / matrix.diagonal, 1)
    for x, residual in _Approximations(matrix, g, guess, 1e-3, scale):
        if _largest_ratio(residual, g) <= 0.49:
            return 2 * x
    raise PrecisionError("the residual does not shrink")


class _Approximations:
    """Better and better solutions, each with a bound on its residual, until they stop improving."""

    def __init__(
        self,
        matrix: SparseMatrix,
        b: np.ndarray,
        guess: Guess,
        tolerance: float,
        scale: np.ndarray | None = None,
    ) -> None:
        self.matrix, self.b, self.guess = matrix, b, guess
        self.tolerance, self.scale = tolerance, scale
        self.imbalance = np.inf  # the largest ratio of a row's residual to its flow

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        matrix, scale = self.matrix, self.scale
        high = self.guess(self.b, max(self.tolerance, 1e-14), scale)
        low = np.zeros(matrix.size)
        floor, previous = high.max() * 1e-8, np.inf
        for _ in range(_ROUNDS):
            residual, bound = matrix.residual(high, low, self.b)
            self.imbalance = _largest_ratio(bound, matrix.diagonal * high)
            yield high, bound
            # Entries below the floor may still be noise. Each round trusts smaller ones.
            scale = np.maximum(np.abs(high), floor)
            error = _largest_ratio(bound, matrix.diagonal * scale)
            if not error < (previous / 4 if self.imbalance < 1e-6 else 1e3):
                return
            del bound
            floor, previous = max(floor * 1e-8, 1e-290), self.imbalance
            _add(high, low, self.guess(residual, min(max(self.tolerance, 1e-12), 1e-2), scale))


@kernel
def _largest_ratio(top: np.ndarray, bottom: np.ndarray) -> float:
    """The largest top/bottom where top is not zero; infinite if any is negative or undefined."""
    largest = 2.0**-500  # keeps a product of two ratios from underflowing
    for i in range(len(top)):
        if top[i] != 0:
            if not (0 < top[i] < np.inf and 0 < bottom[i] < np.inf):
                return np.inf
            largest = max(largest, top[i] / bottom[i])
    return largest


@kernel
def _add(high: np.ndarray, low: np.ndarray, correction: np.ndarray) -> None:
    for i in range(len(high)):
        total, error = two_sum(high[i], correction[i])
        high[i], low[i] = two_sum(total, error + low[i])
