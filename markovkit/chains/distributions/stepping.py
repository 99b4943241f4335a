"""Pᵗv or vPᵗ for v ≥ 0, one sparse product at a time, with a relative error known in advance.

Nothing is subtracted, so if one step is off by a share ε in every entry, t steps are off by at
most (1 + ε)ᵗ - 1. Steps use floats with a common scale while that is accurate enough and no product
can underflow, and the numbers of `wide_vectors` otherwise.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from markovkit import progress
from markovkit.chains.distributions import wide_vectors as wide
from markovkit.kernels import kernel
from markovkit.machine import in_parallel, require_memory, thread_count
from markovkit.solve.bounds_array import BoundsArray
from markovkit.solve.floats import ROUNDOFF
from markovkit.solve.weights import Weights
from markovkit.solve.wide import STEP

_LARGEST_ERROR = 1e-3  # below this, adding up the steps' errors misses under 1% of the total
_WIDE_COST = 4  # in steps with floats
_BATCH_WORK = 30_000_000  # entries multiplied between two returns to Python
_PARALLEL_ENTRIES = 200_000
_HEADROOM = 3  # times 256 bits: the largest float is below 2**896, so no sum overflows


@dataclass(frozen=True)
class Snapshot:
    """The vector after `time` steps. Each true entry is within a share `error` of `numbers`."""

    time: int
    numbers: np.ndarray
    error: float

    def bounds(self, states: Any = slice(None)) -> BoundsArray:
        high, _, level = self.numbers[states].T
        exponent = np.where(high > 0, level, 0).astype(np.int64) * STEP
        return BoundsArray(high, high, exponent).widened(self.error + 2 * ROUNDOFF)


class StepMatrix:
    """P, or its transpose if `left`, ready for repeated products."""

    def __init__(self, weights: Weights, left: bool = False) -> None:
        require_memory(
            (72 if left else 36) * len(weights.indices) + 200 * weights.size,
            f"Stepping a chain of {weights.size:,} states",
            "Simulate it instead.",
        )
        self.size = weights.size
        self.indptr, self.indices = weights.indptr.view(np.uint64), weights.indices.view(np.uint32)
        self.entries = wide.from_exact(weights.values)
        ones, totals = wide.from_exact(np.ones(self.size)), np.empty((self.size, 3))
        wide.multiply(self.indptr, self.indices, self.entries, ones, totals, 0, self.size, 1)
        wide.divide(self.entries, totals, weights.indptr)
        terms = int(np.diff(weights.indptr).max())
        if left:
            self._transpose(weights)
            terms = max(terms, int(np.diff(self.indptr).max()))
        # Each has room for the errors of the entries, and for the terms of second order.
        self.float_error = (terms + 4) * ROUNDOFF * 1.01
        self.wide_error = (2 * terms + 4) * wide.ERROR * 1.01

    def _transpose(self, weights: Weights) -> None:
        from scipy.sparse import csr_array

        places = np.arange(len(weights.indices))
        flipped = csr_array((places, weights.indices, weights.indptr), (self.size,) * 2).tocsc()
        self.indptr, self.indices = flipped.indptr.astype(np.uint64), flipped.indices.astype("u4")
        self.entries = self.entries[flipped.data]

    def floats_suffice(self, steps: int, error: float) -> bool:
        return steps <= min(error, _LARGEST_ERROR) / self.float_error

    def work(self, steps: int, error: float) -> int:
        """The cost of so many steps, in products of two floats."""
        factor = 1 if self.floats_suffice(steps, error) else _WIDE_COST
        return steps * factor * (len(self.indices) + 2 * self.size)

    def advance(self, start: Snapshot, time: int, use_floats: bool) -> Snapshot:
        batch = max(_BATCH_WORK // (len(self.indices) + self.size), 1)
        with progress.task("Stepping the chain", time - start.time) as report:
            now = start
            while now.time < time:
                later = self._with_floats(now, time, batch, report) if use_floats else now
                if later.time == now.time:
                    steps = min(time - now.time, batch // _WIDE_COST + 1)
                    numbers, _ = self._run(wide.multiply, self.entries, now.numbers.copy(), steps)
                    later = Snapshot(now.time + steps, numbers, now.error + steps * self.wide_error)
                    report(steps)
                now = later
        return now

    @cached_property
    def _floats(self) -> tuple[np.ndarray, float]:
        """The entries, and the least number whose product with each of them cannot underflow."""
        entries = wide.to_floats(self.entries, 0)
        least = float(entries.min())
        return entries, 2.0**-1000 / least if least > 2.0**-1000 else math.inf

    def _with_floats(
        self, start: Snapshot, time: int, batch: int, report: Callable[[float], None]
    ) -> Snapshot:
        """Step toward `time` until an entry of the vector comes close to underflow."""
        entries, floor = self._floats
        level = start.numbers[:, 2].max() - _HEADROOM
        vector, now = wide.to_floats(start.numbers, level), start.time
        if vector.min(where=start.numbers[:, 0] > 0, initial=2.0**999) < floor * 2.0**200:
            return start
        while now < time:
            steps = min(time - now, batch)
            vector, done = self._run(_multiply, entries, vector, steps, floor)
            now += done
            report(done)
            if done < steps or vector.min(where=vector > 0, initial=math.inf) < floor:
                break
        error = start.error + (now - start.time) * self.float_error
        return Snapshot(now, wide.from_floats(vector, level), error)

    def _run(
        self, multiply: Callable[..., int], entries: Any, vector: Any, steps: int, *floor: float
    ) -> tuple[np.ndarray, int]:
        """Call a kernel, which may stop early; returns the last vector and the steps made."""
        matrix, buffers = (self.indptr, self.indices, entries), (vector, np.empty_like(vector))
        if len(self.indices) < _PARALLEL_ENTRIES or thread_count() == 1:
            done = abs(multiply(*matrix, *buffers, 0, self.size, steps, *floor))
            return buffers[done % 2], done
        shares = np.linspace(0, len(self.indices), thread_count() + 1)[1:-1].astype(np.uint64)
        cuts = [0, *np.searchsorted(self.indptr, shares).tolist(), self.size]
        for done in range(1, steps + 1):
            jobs = [(*matrix, *buffers, *rows, 1, *floor) for rows in zip(cuts, cuts[1:])]
            buffers = buffers[::-1]
            if min(in_parallel(lambda job: multiply(*job), jobs)) < 0:
                return buffers[0], done
        return buffers[0], steps


class Stepper:
    """One vector under a matrix. A question resumes from the latest snapshot that can serve it."""

    def __init__(self, matrix: StepMatrix, vector: np.ndarray) -> None:
        self._matrix = matrix
        self._first = Snapshot(0, wide.from_exact(vector), wide.ERROR)
        self._recent: list[Snapshot] = []

    def work(self, time: int, error: float) -> int:
        """What `at` would cost now."""
        whole = self._matrix.work(time, error)
        return whole * (time - self._resume(time, error).time) // max(time, 1)

    def at(self, time: int, error: float) -> Snapshot:
        """The vector after `time` steps, within a share `error` if 100 bits allow it."""
        start = self._resume(time, error)
        end = self._matrix.advance(start, time, self._matrix.floats_suffice(time, error))
        self._recent = [start, end]  # a bisection goes on from one of these two
        return end

    def _resume(self, time: int, error: float) -> Snapshot:
        usable = [each for each in self._recent if each.time <= time and each.error <= error]
        return usable[-1] if usable else self._first


@kernel
def _multiply(
    indptr: Any,
    indices: Any,
    entries: Any,
    old: Any,
    new: Any,
    first: int,
    last: int,
    times: int,
    floor: float,
) -> int:
    """As `wide.multiply`. If an entry falls below `floor`, stop and return minus the steps made."""
    for done in range(1, times + 1):
        too_small = False
        for i in range(np.uint64(first), np.uint64(last)):
            total = 0.0
            for k in range(indptr[i], indptr[i + np.uint64(1)]):
                total += entries[k] * old[indices[k]]
            new[i] = total
            too_small |= (total > 0) & (total < floor)
        if too_small:
            return -done
        old, new = new, old
    return times
