"""Approximate solutions of A x = b by BiCGSTAB around Gauss-Seidel sweeps.

A sweep is x ← Gx + c, so the solution satisfies (I − G)x = c, and one product with I − G costs
one sweep. Nothing here is trusted: whoever calls it proves a bound from the residual.
"""

import math
from collections.abc import Callable
from itertools import count
from typing import Any, Protocol

import numpy as np

from markovkit import progress
from markovkit.errors import PrecisionError
from markovkit.kernels import fast_kernel, inlined
from markovkit.machine import in_parallel

Guess = Callable[[np.ndarray, float, np.ndarray | None], np.ndarray]
"""(b, relative tolerance, each entry's expected size or None) → about A⁻¹b."""

GiveUp = Callable[[int, float], bool]
"""(iterations done, their total at the pace so far) → would another method now be cheaper?"""

STALL = 150  # iterations without halving the residual
_CHUNK = 2**19  # fixed, so that sums do not depend on the number of threads


class Sweepable(Protocol):
    def sweep(self, x: np.ndarray, b: np.ndarray | None) -> None:
        """One Gauss-Seidel sweep on A x = b, in place. None means b = 0."""


def iterative(matrix: Sweepable, give_up: GiveUp = lambda done, expected: False) -> Guess:
    def guess(b: np.ndarray, tolerance: float, scale: np.ndarray | None) -> np.ndarray:
        def sweep(x: np.ndarray, b: np.ndarray | None = None) -> None:
            if scale is not None:
                x *= scale
            matrix.sweep(x, b)
            if scale is not None:
                x /= scale

        constant = np.zeros(len(b))
        sweep(constant, b)
        x = _bicgstab(sweep, constant, tolerance, give_up)
        return x if scale is None else x * scale

    return guess


def _bicgstab(
    sweep: Callable[[np.ndarray], None], r: np.ndarray, tolerance: float, give_up: GiveUp
) -> np.ndarray:
    """Van der Vorst's method, in his letters. `r` starts as c and is overwritten."""
    x, p, v, t = (np.zeros(len(r)) for _ in range(4))
    if (size := max(r.max(), -r.min())) == 0:
        return x
    r /= size  # squares of the entries must stay within the range of a float
    run = _runner(len(r))
    alpha = beta = omega = 0.0
    rho, norm = run(_update, x, r, p, t, alpha, omega)
    goal, best, improved = norm * tolerance**2, norm, 0
    way, covered = -2 * math.log(tolerance), 1e-9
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
            has_stalled = not norm < np.inf or done - improved > max(STALL, improved)
            if has_stalled or give_up(done, done * way / covered):
                raise PrecisionError("iteration does not converge")
            beta = np.float64(rho) / previous * alpha / omega
    x *= size
    return x


def _runner(size: int) -> Callable[..., Any]:
    """Run a vector kernel over all entries, adding up what its pieces return."""
    if size <= _CHUNK:
        return lambda step, *arguments: step(0, *arguments)

    def run(step: Callable[..., Any], *arguments: Any) -> Any:
        def piece(start: int) -> Any:
            span = slice(start, start + _CHUNK)
            return step(start, *(a[span] if isinstance(a, np.ndarray) else a for a in arguments))

        return np.sum(in_parallel(piece, range(0, size, _CHUNK)), axis=0)

    return run


@inlined
def _shadow(index: int) -> float:
    """The shadow residual: scattered values, which avoid breakdowns and take no memory."""
    return np.float64(np.int32((index + 1) * 40503 & 0xFFFF | 1))


@fast_kernel
def _direction(start: int, r: Any, p: Any, v: Any, beta: float, omega: float) -> int:
    for i in range(len(r)):
        p[i] = v[i] = r[i] + beta * (p[i] - omega * v[i])
    return 0


@fast_kernel
def _half_step(start: int, r: Any, v: Any, t: Any, alpha: float) -> int:
    for i in range(len(r)):
        r[i] = t[i] = r[i] - alpha * v[i]
    return 0


@fast_kernel
def _finish_product(start: int, vector: Any, swept: Any) -> tuple[float, float, float]:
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
    start: int, x: Any, r: Any, p: Any, t: Any, alpha: float, omega: float
) -> tuple[float, float]:
    rho = norm = 0.0
    for i in range(len(x)):
        x[i] += alpha * p[i] + omega * r[i]
        r[i] = value = r[i] - omega * t[i]
        rho += value * _shadow(start + i)
        norm += value * value
    return rho, norm
