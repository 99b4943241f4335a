"""Iteration on a matrix that is not stored, corrected on its residual until it is small.

The residual is always in double precision, so guesses may be in single, which halves their memory
and more than doubles their speed. A slow chain needs double precision throughout.
"""

import numpy as np

from markovkit.certify.unstored import Expansion, Source
from markovkit.errors import PrecisionError
from markovkit.machine import free_memory, require_memory
from markovkit.matrix.unstored import Unstored
from markovkit.numbers.bounds_array import BoundsArray, Index
from markovkit.solve.iteration import iterative
from markovkit.solve.plan import log


def solve_unstored(
    matrix: Unstored, inside: np.ndarray, rhs: Source, at: Index, rtol: float
) -> BoundsArray:
    """Bounds on (A⁻¹b)[at], which must be positive inside."""
    times = None if rhs is None else solve_unstored(matrix, inside, None, at, 0.5)
    is_single = np.float32 in matrix.precisions
    require_memory((36 if is_single else 60) * matrix.size, "the solver", "Simulate instead.")
    has_room = 60 * matrix.size < free_memory()  # for double precision
    can_restart = is_single and has_room
    x, error = Expansion(matrix, inside, rhs, at), 1.0
    goal = rtol / (2 + rtol) - 2e-15  # the bounds are then rounded outward
    while error > goal:
        tolerance = min(max(goal / error / 25, 1e-5 if is_single else 1e-14), 1e-2)
        gain = _improve(x, matrix, inside, tolerance, is_single, has_room)
        error = min(x.error(times), 1)
        is_stuck = error > goal and (gain < 2 or x.imbalance < x.lost)
        if is_stuck and can_restart:
            x, error = Expansion(matrix, inside, rhs, at), 1.0
            is_single = can_restart = False
        elif is_stuck:
            raise PrecisionError("the chain is too slow for iteration on an unstored matrix")
        elif has_room and gain < 0.002 / tolerance:
            is_single = False
    return x.enclose(times)


def _improve(
    x: Expansion,
    matrix: Unstored,
    inside: np.ndarray,
    tolerance: float,
    is_single: bool,
    has_room: bool,
) -> float:
    """Add one guess to x, and return the factor by which its residual shrank."""

    def yield_to_double(done: int, to_go: float) -> None:
        if is_single and has_room and done >= 15 and to_go > 30:
            raise PrecisionError("single precision is too slow")

    precision = np.float32 if is_single else np.float64
    log.info("iteration in %s on %s unstored states", precision.__name__, f"{matrix.size:,}")
    guess = iterative(lambda y, b: matrix.sweep(y, b, inside), yield_to_double, precision)
    before = x.imbalance
    try:
        with np.errstate(all="ignore"):
            x.add(guess(x.residual, tolerance, None))
    except PrecisionError:
        return 1
    return before / (x.imbalance + 1e-300) if x.imbalance < np.inf else 0
