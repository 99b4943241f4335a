"""Iteration on a matrix that is not stored, corrected on its residual until it is small."""

import numpy as np

from markovkit.certify.unstored import Expansion, Source
from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.matrix.unstored import Unstored
from markovkit.numbers.bounds_array import BoundsArray, Index
from markovkit.solve.iteration import iterative

BYTES_PER_STATE = 56


def solve_unstored(
    matrix: Unstored, inside: np.ndarray, rhs: Source, at: Index, rtol: float
) -> BoundsArray:
    """Bounds on (A⁻¹b)[at], which must be positive inside."""
    require_memory(BYTES_PER_STATE * matrix.size, "the solver", "Simulate instead.")
    times = None if rhs is None else solve_unstored(matrix, inside, None, at, 0.5)
    guess = iterative(lambda x, b: matrix.sweep(x, b, inside))
    x, error, goal = Expansion(matrix, inside, rhs, at), 1.0, rtol / (2 + rtol) - 2e-15
    while error > goal:
        previous = x.imbalance
        x.add(guess(x.residual, min(max(goal / error / 25, 1e-14), 1e-2), None))
        if not x.imbalance < previous / 2:
            raise PrecisionError("the residual does not shrink")
        error = min(x.error(times), 1)
    return BoundsArray(x.x).widened(error)
