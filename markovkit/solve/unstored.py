"""Iteration on a matrix that is not stored, corrected on its residual until it is small.

The residual is always in double precision, so guesses may be in single, which halves their memory
and more than doubles their speed. A slow chain needs double precision throughout.
"""

from contextlib import suppress

import numpy as np

from markovkit.certify.unstored import Expansion, Source
from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.matrix.unstored import Unstored
from markovkit.numbers.bounds_array import BoundsArray, Index
from markovkit.solve.iteration import Guess, iterative
from markovkit.solve.plan import log

# For each precision: the best tolerance of one guess, and the least gain that is worth a round.
_REACH: dict[type, tuple[float, float]] = {np.float32: (1e-5, 10), np.float64: (1e-14, 2)}


def solve_unstored(
    matrix: Unstored, inside: np.ndarray, rhs: Source, at: Index, rtol: float
) -> BoundsArray:
    """Bounds on (A⁻¹b)[at], which must be positive inside."""
    times = None if rhs is None else solve_unstored(matrix, inside, None, at, 0.5)
    for precision in matrix.precisions:
        per_state = 12 + 6 * np.dtype(precision).itemsize
        require_memory(per_state * matrix.size, "the solver", "Simulate instead.")
        log.info("iteration in %s on %s unstored states", precision.__name__, f"{matrix.size:,}")
        guess = iterative(lambda x, b: matrix.sweep(x, b, inside), precision=precision)
        with suppress(PrecisionError), np.errstate(all="ignore"):
            return _refine(Expansion(matrix, inside, rhs, at), guess, precision, times, rtol)
    raise PrecisionError("the chain is too slow for iteration on a matrix that is not stored")


def _refine(
    x: Expansion, guess: Guess, precision: type, times: BoundsArray | None, rtol: float
) -> BoundsArray:
    best, gain = _REACH[precision]
    error, goal = 1.0, rtol / (2 + rtol) - 2e-15  # the bounds are then rounded outward
    while error > goal:
        previous = x.imbalance
        x.add(guess(x.residual, min(max(goal / error / 25, best), 1e-3), None))
        if not x.imbalance < previous / gain:
            raise PrecisionError("the residual does not shrink")
        error = min(x.error(times), 1)
    return BoundsArray(x.x).widened(error)
