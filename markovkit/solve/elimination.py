"""Subtraction-free sparse elimination (Grassmann, Taksar and Heyman), right at any stiffness.

The system is Σ_j w[i, j] (x[i] − x[j]) = b[i], with x = 0 outside. Removing state k reroutes the
weight that enters it, w[i, j] += w[i, k] w[k, j] / d[k], and each pivot d[k] is a sum of weights.

The error is known in advance. By the matrix-tree theorem x is a ratio of sums of products that
take one factor from each row, so changing one row by a relative δ changes x by at most 2δ, to
first order. Removing k changes each row that it touches by (the length of row k + 4) roundings.
With at most 2**40 operations of error 2**-100 each, the total is below 2**-53.
"""

from typing import Any

import numpy as np

from markovkit import progress
from markovkit.errors import PrecisionError
from markovkit.kernels import inlined, kernel
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers import wide
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.floats import ROUNDOFF
from markovkit.numbers.wide import ONE, ZERO, add, divide, from_float, load, multiply, store

MAX_OPERATIONS = 2**36
_SLICE = 2**25  # operations between chances for Ctrl-C


class Elimination:
    """The factors of the system on the states in `order`.

    Row k of the factors holds its multipliers in starts[2k]:starts[2k + 1], and then its
    weights to later states. Column `len(order)` stands for everything outside. `inverses` are
    the reciprocals of the pivots, and `totals` the sums of the given rows.
    """

    def __init__(self, weights: Weights, order: np.ndarray, budget: float = MAX_OPERATIONS) -> None:
        indptr, indices, values, exponents, *_ = weights.rounded
        size = len(order)
        position = np.full(weights.size, size, np.int32)
        position[order] = np.arange(size)
        self.order, self.position = order, position
        self.starts = np.zeros(2 * size + 1, np.int64)
        self.inverses, self.totals = np.empty((size, 3)), np.empty((size, 3))
        self.columns, self.entries = np.empty(0, np.int32), np.empty((0, 3))
        self._grow(len(indices) + 2 * size + 2)
        matrix = indptr, indices, values.astype(np.float64, copy=False), exponents, order, position
        work = np.empty((size + 1, 3)), *np.full((3, size + 1), -1, np.int32)
        done = 0
        with progress.task("eliminating", size) as advance:
            while done < size:
                if self.starts[2 * done] + size + 1 > len(self.columns):
                    self._grow(2 * len(self.columns))
                allowed = int(min(budget, _SLICE))
                reached, operations = _factor(*matrix, work, *self._factors, done, allowed)
                advance(reached - done)
                done, budget = reached, budget - operations
                if budget < 0:
                    raise PrecisionError("elimination fills in too many entries")

    @property
    def _factors(self) -> tuple[Any, Any, Any, Any, Any]:
        return self.starts, self.columns, self.entries, self.inverses, self.totals

    def _grow(self, capacity: int) -> None:
        require_memory(28 * capacity, "elimination", "Simulate instead, or lump the chain.")
        columns, entries = np.empty(capacity, np.int32), np.empty((capacity, 3))
        columns[: len(self.columns)], entries[: len(self.entries)] = self.columns, self.entries
        self.columns, self.entries = columns, entries

    def solve(self, rhs: BoundsArray | None, at: Any, left: bool, rtol: float) -> BoundsArray:
        """The solution for the upper ends of `rhs`, more tightly than any `rtol` can ask."""
        x = np.zeros((len(self.order) + 1, 3))
        if rhs is None:
            x[:, 0] = 1
        else:
            _gather(rhs.upper, rhs.exponent, self.order, x)
        x[-1] = ZERO
        (_solve_left if left else _solve_right)(*self._factors, x)
        x[-1] = ZERO
        places = self.position[at]
        high, exponent = x[:, 0][places], x[:, 2][places] * wide.STEP
        return BoundsArray(high * (1 - 4 * ROUNDOFF), high * (1 + 4 * ROUNDOFF), exponent)


@kernel
def _gather(values: Any, exponents: Any, order: Any, x: Any) -> None:
    for i in range(len(order)):
        store(x, i, from_float(values[order[i]], exponents[order[i]]))


@inlined
def _gain(work: Any, counts: tuple[int, int], i: int, j: int, weight: Any) -> tuple[int, int]:
    """Add to column j of row i. `counts` sizes its heap `earlier` and list `later` of columns."""
    row, seen_in, earlier, later = work
    if seen_in[j] == i:
        store(row, j, add(load(row, j), weight))
        return counts
    if j == i:  # weight that returns to i only delays it, and the pivot leaves it out
        return counts
    seen_in[j] = i
    store(row, j, weight)
    if j > i:
        later[counts[1]] = j
        return counts[0], counts[1] + 1
    place = counts[0]
    while place and earlier[(place - 1) // 2] > j:
        earlier[place], place = earlier[(place - 1) // 2], (place - 1) // 2
    earlier[place] = j
    return counts[0] + 1, counts[1]


@inlined
def _pop_least(heap: Any, count: int) -> int:
    """As `heapq.heappop`, whose compiled lists would cost more than the arithmetic."""
    least, last, place = heap[0], heap[count - 1], 0
    while 2 * place + 2 < count:
        child = 2 * place + (2 if heap[2 * place + 2] < heap[2 * place + 1] else 1)
        if last <= heap[child]:
            break
        heap[place], place = heap[child], child
    heap[place] = last
    return least


@kernel
def _factor(
    indptr: Any,
    indices: Any,
    values: Any,
    exponents: Any,
    order: Any,
    position: Any,
    work: Any,
    starts: Any,
    columns: Any,
    entries: Any,
    inverses: Any,
    totals: Any,
    first: int,
    allowed: int,
) -> tuple[int, int]:
    """Factor rows from `first` until space or the slice runs out; the next row and the work."""
    size, operations = len(order), 0
    row, _, earlier, later = work
    for i in range(first, size):
        used = starts[2 * i]
        if used + size + 1 > len(columns) or operations > allowed:
            return i, operations
        counts, total = (0, 0), ZERO
        for entry in range(indptr[order[i]], indptr[order[i] + 1]):
            weight = from_float(values[entry], exponents[entry] if len(exponents) else 0)
            total = add(total, weight)
            counts = _gain(work, counts, i, position[indices[entry]], weight)
            operations += 1
        while counts[0]:
            k, counts = _pop_least(earlier, counts[0]), (counts[0] - 1, counts[1])
            share = multiply(load(row, k), load(inverses, k))
            columns[used] = k
            store(entries, used, share)
            used += 1
            for entry in range(starts[2 * k + 1], starts[2 * k + 2]):
                weight = multiply(share, load(entries, entry))
                counts = _gain(work, counts, i, columns[entry], weight)
                operations += 1
        starts[2 * i + 1] = used
        pivot = ZERO
        for place in range(counts[1]):
            columns[used] = j = later[place]
            store(entries, used, load(row, j))
            pivot = add(pivot, load(row, j))
            used += 1
        if pivot[0] == 0:
            raise ValueError("some state of the system cannot leave it")
        starts[2 * i + 2] = used
        store(inverses, i, divide(ONE, pivot))
        store(totals, i, total)
    return size, operations


@kernel
def _solve_right(
    starts: Any, columns: Any, entries: Any, inverses: Any, totals: Any, x: Any
) -> None:
    for i in range(len(inverses)):
        value = multiply(load(x, i), load(totals, i))
        for entry in range(starts[2 * i], starts[2 * i + 1]):
            value = add(value, multiply(load(entries, entry), load(x, columns[entry])))
        store(x, i, value)
    for i in range(len(inverses) - 1, -1, -1):
        value = load(x, i)
        for entry in range(starts[2 * i + 1], starts[2 * i + 2]):
            value = add(value, multiply(load(entries, entry), load(x, columns[entry])))
        store(x, i, multiply(value, load(inverses, i)))


@kernel
def _solve_left(
    starts: Any, columns: Any, entries: Any, inverses: Any, totals: Any, x: Any
) -> None:
    for i in range(len(inverses)):
        value = multiply(load(x, i), load(inverses, i))
        store(x, i, value)
        for entry in range(starts[2 * i + 1], starts[2 * i + 2]):
            j = columns[entry]
            store(x, j, add(load(x, j), multiply(value, load(entries, entry))))
    for i in range(len(inverses) - 1, -1, -1):
        value = load(x, i)
        store(x, i, multiply(value, load(totals, i)))
        for entry in range(starts[2 * i], starts[2 * i + 1]):
            k = columns[entry]
            store(x, k, add(load(x, k), multiply(value, load(entries, entry))))
