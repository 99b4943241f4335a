"""Iteration on a matrix that is not stored, a digit at a time until the bounds are tight."""

from collections.abc import Callable
from functools import partial

import numpy as np

from markovkit.certify.digits import Expansion, Index
from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.matrix.unstored import Unstored
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.floats import ROUNDOFF
from markovkit.solve.iteration import iterative

BYTES_PER_STATE = 56


class UnstoredSystem:
    def __init__(self, matrix: Unstored, inside: np.ndarray) -> None:
        require_memory(BYTES_PER_STATE * matrix.size, "the solver", "Simulate instead.")
        self._matrix, self._inside = matrix, inside
        self._guess = iterative(self)

    def sweep(self, x: np.ndarray, b: np.ndarray | None) -> None:
        self._matrix.sweep(x, b, self._inside)

    def solve(self, rhs: BoundsArray | None, at: Index, left: bool, rtol: float) -> BoundsArray:
        if left:
            raise PrecisionError("a matrix that is not stored cannot be transposed")
        if rhs is None:
            b = np.multiply(self._inside, self._matrix.totals, dtype=np.float64)
            return self._expand(b, at, rtol, Expansion.as_times)
        b = rhs.floats()[1] * self._inside * self._matrix.totals
        return self._solve(b, at, rtol - 16 * ROUNDOFF).widened(2 * ROUNDOFF)

    def exit_probability(self, into: np.ndarray, at: Index, rtol: float) -> BoundsArray:
        b = np.empty(self._matrix.size)
        self._matrix.apply(-1.0 * into, b)
        b[~self._inside] = 0
        return self._solve(b, at, rtol)

    def _solve(self, b: np.ndarray, at: Index, rtol: float) -> BoundsArray:
        times = self.solve(None, at, False, 0.5)
        return self._expand(b, at, rtol, partial(Expansion.bounds, times=times))

    def _expand(
        self, b: np.ndarray, at: Index, rtol: float, prove: Callable[[Expansion], BoundsArray]
    ) -> BoundsArray:
        x, width = Expansion(self._matrix, self._inside, b, at), 1.0
        while width > rtol:
            tolerance, previous = min(max(rtol / width / 50, 1e-14), 1e-2), x.error
            x.add(self._guess(x.residual, tolerance, None))
            if not x.error < previous / 2:
                raise PrecisionError("the residual does not shrink")
            if x.error < 0.5:
                bounds = prove(x)
                width = min(bounds.width(), 1)
        return bounds
