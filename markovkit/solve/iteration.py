"""Approximate solutions of A x = b by BiCGSTAB around Gauss-Seidel sweeps.

A sweep is x ← Gx + c, so the solution satisfies (I − G)x = c, and one product with I − G costs
one sweep. Nothing here is trusted: whoever calls it proves a bound from the residual.
"""

import math
from collections.abc import Callable
from itertools import count

import numpy as np

from markovkit import progress
from markovkit.errors import PrecisionError
from markovkit.inlining import helper
from markovkit.kernels import fast_kernel
from markovkit.machine import in_parallel

Guess = Callable[[np.ndarray, float, np.ndarray | None], np.ndarray]
"""(b, relative tolerance, each entry's expected size or None) → about A⁻¹b."""

Sweep = Callable[[np.ndarray, np.ndarray | None], None]
"""(x, b): one Gauss-Seidel sweep on A x = b, in place. None means b = 0."""

Pace = Callable[[int, float], None]
"""(iterations done, those to go at the recent pace); it may raise to stop them."""

SMOOTH = 1.0  # a tolerance that asks for a few sweeps alone, which remove rough errors
STALL = 150  # iterations without halving the residual
_CHUNK = 2**19  # fixed, so that sums do not depend on the number of threads


def iterative(
    sweep: Sweep, pace: Pace = lambda done, to_go: None, precision: type[np.floating] = np.float64
) -> Guess:
    def guess(b: np.ndarray, tolerance: float, scale: np.ndarray | None) -> np.ndarray:
        def scaled_sweep(x: np.ndarray, b: np.ndarray | None = None) -> None:
            if scale is not None:
                x *= scale
            sweep(x, b)
            if scale is not None:
                x /= scale

        x = _zeros(len(b), precision)
        scaled_sweep(x, b.astype(precision, copy=False))
        if tolerance == SMOOTH:
            for _ in range(3):
                scaled_sweep(x, b)
        else:
            x = _bicgstab(scaled_sweep, x, tolerance, pace)
        return x if scale is None else x * scale

    return guess


def _bicgstab(
    sweep: Callable[[np.ndarray], None], r: np.ndarray, tolerance: float, pace: Pace
) -> np.ndarray:
    """Van der Vorst's method, in his letters. `r` starts as c and is overwritten."""
    x, p, v, t = (_zeros(len(r), r.dtype.type) for _ in range(4))
    if (size := max(r.max(), -r.min())) == 0:
        return x
    r /= size  # squares of the entries must stay within the range of a float
    run = _runner(len(r))
    alpha = beta = omega = 0.0
    rho, norm = run(_update, x, r, p, t, alpha, omega)
    goal, best, improved = norm * tolerance**2, norm, 0
    way, covered, history = -2 * math.log(tolerance), 0.0, [0.0]
    with progress.task("solving", way) as advance, np.errstate(all="ignore"):
        for done in count(1):
            run(_direction, r, p, v, beta, omega)
            sweep(v)
            alpha = np.float64(rho) / run(_finish_product, p, v)[0]
            run(_half_step, r, v, t, alpha)
            sweep(t)
            _, overlap, length = run(_finish_product, r, t)
            omega = np.float64(overlap) / length if length else np.float64(0)
            previous, (rho, norm) = rho, run(_update, x, r, p, t, alpha, omega)
            if norm <= goal:
                break
            if norm < best / 4:
                advance(gain := math.log(best / norm))
                best, improved, covered = norm, done, covered + gain
            if not norm < np.inf or done - improved > max(STALL, improved):
                raise PrecisionError("iteration does not converge")
            history.append(covered)
            since = done // 2 if done > 20 else 0  # a few iterations are too erratic to split
            pace(done, (way - covered) * (done - since) / (covered - history[since] + 1e-9))
            beta = np.float64(rho) / previous * alpha / omega
    x *= size
    return x


def _zeros(size: int, precision: type[np.floating]) -> np.ndarray:
    """Starting on a cache line, which vector instructions read fastest."""
    room = np.zeros(size + 16, precision)
    return room[-room.ctypes.data % 64 // room.itemsize :][:size]


def _runner(size: int) -> Callable[..., np.ndarray]:
    """Run a vector kernel over all entries, adding up what its pieces return."""
    if size <= _CHUNK:
        return lambda step, *arguments: step(0, *arguments)

    def run(step: Callable[..., np.ndarray], *arguments: object) -> np.ndarray:
        def piece(start: int) -> np.ndarray:
            span = slice(start, start + _CHUNK)
            return step(start, *(a[span] if isinstance(a, np.ndarray) else a for a in arguments))

        return np.sum(in_parallel(piece, range(0, size, _CHUNK)), axis=0)

    return run


@helper
def _shadow(index: int) -> float:
    """The shadow residual: scattered values, which avoid breakdowns and take no memory."""
    return np.float64(np.int32((index + 1) * 40503 & 0xFFFF | 1))


@fast_kernel
def _direction(
    start: int, r: np.ndarray, p: np.ndarray, v: np.ndarray, beta: float, omega: float
) -> int:
    for i in range(len(r)):
        p[i] = v[i] = r[i] + beta * (p[i] - omega * v[i])
    return 0


@fast_kernel
def _half_step(start: int, r: np.ndarray, v: np.ndarray, t: np.ndarray, alpha: float) -> int:
    for i in range(len(r)):
        r[i] = t[i] = r[i] - alpha * v[i]
    return 0


@fast_kernel
def _finish_product(
    start: int, vector: np.ndarray, swept: np.ndarray
) -> tuple[float, float, float]:
    """Turn G·vector into (I − G)·vector; return its products with the shadow, vector and itself."""
    shadowed = overlap = length = 0.0
    for i in range(len(vector)):
        swept[i] = value = vector[i] - swept[i]
        shadowed += value * _shadow(start + i)
        overlap += value * vector[i]
        length += value * value
    return shadowed, overlap, length


@fast_kernel
def _update(
    start: int,
    x: np.ndarray,
    r: np.ndarray,
    p: np.ndarray,
    t: np.ndarray,
    alpha: float,
    omega: float,
) -> tuple[float, float]:
    rho = norm = 0.0
    for i in range(len(x)):
        x[i] += alpha * p[i] + omega * r[i]
        r[i] = value = r[i] - omega * t[i]
        rho += value * _shadow(start + i)
        norm += value * value
    return rho, norm
