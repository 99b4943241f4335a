"""Subtraction-free sparse elimination (Grassmann, Taksar and Heyman), right at any stiffness.

The system is Σ_j w[i, j] (x[i] − x[j]) = b[i], with x = 0 outside. Removing state k reroutes the
weight that enters it, w[i, j] += w[i, k] w[k, j] / d[k], and each pivot d[k] is a sum of weights.

Each rounding is a small relative change to one row, so the error is known from the number of
operations (Lemmas 5 and 6). The order is the only guess: a poor one fills in many entries.
"""

import numpy as np

from markovkit import progress
from markovkit.errors import PrecisionError
from markovkit.inlining import helper
from markovkit.kernels import kernel
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers import wide, wide_arrays
from markovkit.numbers.bounds_array import BoundsArray, Index
from markovkit.numbers.wide import ONE, ZERO, Wide, add, divide, from_float, load, multiply, store

Arrays = tuple[np.ndarray, ...]

_SLICE = 2**25  # operations between chances for Ctrl-C


class Elimination:
    """The factors of the system on the mask `inside`, whose states go in the given `order`.

    Row k of the factors holds its multipliers in starts[2k]:starts[2k + 1], and then its
    weights to later states. Column `len(order)` stands for everything outside. `inverses` are
    the reciprocals of the pivots, and `totals` the sums of the given rows.
    """

    def __init__(
        self, weights: Weights, inside: np.ndarray, order: np.ndarray, budget: float
    ) -> None:
        indptr, indices, values, exponents, *_ = weights.rounded
        size = len(order)
        self.order, self.position = order.astype(np.int64), np.full(weights.size, size, np.int32)
        self.position[order] = np.arange(size)
        if size != np.count_nonzero(inside) or not np.array_equal(self.position < size, inside):
            raise ValueError("the order must list each state of the system once")
        self.starts = np.zeros(2 * size + 1, np.int64)
        self.inverses, self.totals = np.empty((size, 3)), np.empty((size, 3))
        self.columns, self.entries = np.empty(0, np.int32), np.empty((0, 3))
        self._grow(len(indices) + 2 * size + 2)
        values = values.astype(np.float64, copy=False)
        matrix = indptr, indices, values, exponents, self.order, self.position
        work = np.empty((size + 1, 3)), *np.full((3, size + 1), -1, np.int32)
        done = self.operations = 0
        with progress.task("eliminating", size) as advance:
            while done < size:
                if self.starts[2 * done] + size + 1 > len(self.columns):
                    self._grow(2 * len(self.columns))
                allowed = int(min(budget - self.operations, _SLICE))
                reached, operations = _factor(matrix, work, self._factors, done, allowed)
                advance(reached - done)
                done, self.operations = reached, self.operations + operations
                if self.operations > budget:
                    raise PrecisionError("elimination fills in too many entries")

    @property
    def _factors(self) -> Arrays:
        return self.starts, self.columns, self.entries, self.inverses, self.totals

    def _grow(self, capacity: int) -> None:
        require_memory(28 * capacity, "elimination", "Simulate instead, or lump the chain.")
        columns, entries = np.empty(capacity, np.int32), np.empty((capacity, 3))
        columns[: len(self.columns)], entries[: len(self.entries)] = self.columns, self.entries
        self.columns, self.entries = columns, entries

    def solve(self, rhs: BoundsArray | None, at: Index, left: bool) -> BoundsArray:
        """Bounds on the solution for the upper ends of `rhs`."""
        x = np.empty((len(self.order) + 1, 3))
        x[:-1] = ONE if rhs is None else wide_arrays.from_upper_ends(rhs[self.order])
        x[-1] = ZERO
        (_solve_left if left else _solve_right)(self._factors, x)
        x[-1] = ZERO
        error = 64 * self.operations * wide.ERROR
        return wide_arrays.to_bounds(x.take(self.position[at], axis=0), error)


@helper
def _gain(work: Arrays, counts: tuple[int, int], i: int, j: int, weight: Wide) -> tuple[int, int]:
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


@helper
def _pop_least(heap: np.ndarray, count: int) -> int:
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
    matrix: Arrays, work: Arrays, factors: Arrays, first: int, allowed: int
) -> tuple[int, int]:
    """Factor rows from `first` until space or the slice runs out; the next row and the work."""
    indptr, indices, values, exponents, order, position = matrix
    starts, columns, entries, inverses, totals = factors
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
def _solve_right(factors: Arrays, x: np.ndarray) -> None:
    starts, columns, entries, inverses, totals = factors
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
def _solve_left(factors: Arrays, x: np.ndarray) -> None:
    starts, columns, entries, inverses, totals = factors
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
