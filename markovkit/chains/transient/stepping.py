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
from flint import arb

from markovkit import progress
from markovkit.chains.transient import wide_vectors as wide
from markovkit.chains.transient.products import WIDE, Grouped, grouped, multiply
from markovkit.kernels import kernel
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.floats import ROUNDOFF, two_sum
from markovkit.numbers.wide import STEP

_LARGEST_ERROR = 1e-3  # below this, adding up the steps' errors misses under 1% of the total
_WIDE_COST = 5  # in steps with floats
_BATCH_WORK = 30_000_000  # entries multiplied between two returns to Python
_HEADROOM = 3  # times 256 bits: the largest float is below 2**896, so no sum overflows


@dataclass(frozen=True)
class Snapshot:
    """The vector after `time` steps. Each true entry is within a share `error` of `numbers`."""

    time: int
    numbers: np.ndarray
    error: float

    @property
    def support(self) -> np.ndarray:
        """A mask of the entries above zero, which no rounding changes."""
        return self.numbers[:, 0] > 0

    def bounds(self, states: Any = slice(None)) -> BoundsArray:
        high, _, level = self.numbers[states].T
        exponent = np.where(high > 0, level, 0).astype(np.int64) * STEP
        return BoundsArray(high, high, exponent).widened(self.error + 2 * ROUNDOFF)

    def balls(self) -> list[arb]:
        """At the working precision."""
        margin = arb(1, self.error)
        return [
            (arb(high) + low) * margin * arb(2) ** (STEP * int(level))
            for high, low, level in self.numbers.tolist()
        ]


class StepMatrix:
    """P, or its transpose if `left`, ready for repeated products."""

    def __init__(self, weights: Weights, left: bool = False) -> None:
        self._weights, self._left = weights.rounded, left
        indptr, indices = self._weights.indptr, self._weights.indices
        self._float_work = len(indices) + 2 * weights.size
        row_terms = int(np.diff(indptr).max())
        terms = int(np.bincount(indices).max()) if left else row_terms
        # Each has room for the errors of the entries, and for the terms of second order.
        self.float_error = ((terms + 4) * ROUNDOFF + (2 * row_terms * ROUNDOFF) ** 2) * 1.01
        self.wide_error = (2 * terms + row_terms + 4) * wide.ERROR * 1.01

    def floats_suffice(self, steps: int, error: float) -> bool:
        return steps <= min(error, _LARGEST_ERROR) / self.float_error

    def wide_suffices(self, steps: int, error: float) -> bool:
        return steps + 1 <= min(error, _LARGEST_ERROR) / self.wide_error

    def work(self, steps: int, error: float) -> int:
        """The cost of so many steps, in products of two floats."""
        return steps * self._float_work * (1 if self.floats_suffice(steps, error) else _WIDE_COST)

    def advance(self, now: Snapshot, time: int, use_floats: bool) -> Snapshot:
        with progress.task("Stepping the chain", time - now.time) as report:
            while now.time < time:
                if use_floats:
                    now = self._with_floats(now, time, report)
                if steps := min(time - now.time, self._batch // _WIDE_COST + 1):
                    numbers, _ = multiply(self._wide, now.numbers.copy(), steps)
                    now = Snapshot(now.time + steps, numbers, now.error + steps * self.wide_error)
                    report(steps)
        return now

    def _with_floats(self, start: Snapshot, time: int, report: Callable[[float], None]) -> Snapshot:
        """Step toward `time` until an entry of the vector comes close to underflow."""
        matrix, floor = self._floats
        level = start.numbers[:, 2].max() - _HEADROOM
        vector, now = wide.to_floats(start.numbers, level), start.time
        if vector.min(where=start.support, initial=2.0**999) < floor * 2.0**200:
            return start
        while now < time and not ((vector > 0) & (vector < floor)).any():
            vector, steps = multiply(matrix, vector, min(time - now, self._batch), floor)
            now += steps
            report(steps)
        error = start.error + (now - start.time) * self.float_error
        return Snapshot(now, wide.from_floats(vector, level), error)

    @property
    def _batch(self) -> int:
        return _BATCH_WORK // self._float_work + 1

    @cached_property
    def _floats(self) -> tuple[Grouped, float]:
        """The matrix, and the least number whose product with each entry cannot underflow."""
        weights = self._weights
        self._require(40 if self._left else 24)
        entries = _probabilities(weights.indptr, weights.floats)
        least = float(entries.min()) if weights.fits_floats else 0
        floor = 2.0**-1000 / least if least > 2.0**-1000 else math.inf
        return grouped(weights.indptr, weights.indices, entries, self._left), floor

    @cached_property
    def _wide(self) -> Grouped:
        weights = self._weights
        self._require(88 if self._left else 60)
        entries = wide.probabilities(weights.indptr, weights.mantissas, weights.exponents)
        return grouped(weights.indptr, weights.indices, entries.view(WIDE).ravel(), self._left)

    def _require(self, bytes_per_entry: int) -> None:
        size = len(self._weights.indptr) - 1
        needed = bytes_per_entry * len(self._weights.indices) + 200 * size
        require_memory(needed, f"Stepping a chain of {size:,} states", "Simulate it instead.")


class Stepper:
    """One vector under a matrix. A question resumes from the latest snapshot that can serve it."""

    def __init__(self, matrix: StepMatrix, vector: np.ndarray) -> None:
        self._matrix, self.vector = matrix, vector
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
def _probabilities(indptr: Any, weights: Any) -> Any:
    """Each weight over the compensated sum of its row."""
    shares = np.empty(len(weights))
    for row in range(len(indptr) - 1):
        total = errors = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            total, error = two_sum(total, np.float64(weights[k]))
            errors += error
        for k in range(indptr[row], indptr[row + 1]):
            shares[k] = weights[k] / (total + errors)
    return shares
