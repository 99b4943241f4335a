"""A = D − W in compressed rows: Gauss-Seidel sweeps, and residuals with a proven error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from markovkit.kernels import kernel
from markovkit.machine import in_parallel
from markovkit.numbers.floats import ROUNDOFF, two_product, two_sum
from markovkit.prefetch import CACHED, look_ahead, prefetch

_SLICE = 2**21  # entries per kernel call: the unit of parallel work and of waiting for Ctrl-C
_NOTHING = np.zeros(0)


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """W's entries in column i of row i are ignored. Rows where D is zero are outside the system.

    D is `diagonal` + `diagonal_low`, with a relative error of at most (terms × 2**-52)².
    """

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    diagonal: np.ndarray
    diagonal_low: np.ndarray
    terms: int = 0
    descending: bool = True

    @classmethod
    def balanced(
        cls, indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, inside: np.ndarray
    ) -> tuple["SparseMatrix", np.ndarray]:
        """The matrix whose D sums the rows of W; and those sums with the ignored entries added."""
        high, low, totals = (np.zeros(len(inside)) for _ in range(3))
        matrix = cls(indptr, indices, values, high, low, int((indptr[1:] - indptr[:-1]).max()))
        matrix._over_rows(_row_sums, inside, high, low, totals)
        return matrix, totals

    @property
    def size(self) -> int:
        return len(self.diagonal)

    @property
    def work(self) -> int:
        """The cost of a sweep, in entries. Starting a row costs as much as several."""
        return len(self.indices) + 12 * self.size

    @cached_property
    def states(self) -> np.ndarray:
        """The rows of the system."""
        return self.diagonal.nonzero()[0]

    @cached_property
    def transposed(self) -> "SparseMatrix":
        indptr, indices, values = transpose(self.indptr, self.indices, self.values)
        return replace(
            self, indptr=indptr, indices=indices, values=values, descending=not self.descending
        )

    @cached_property
    def max_diagonal(self) -> int:
        sums = np.empty(self.size)
        self.apply(np.ones(self.size), sums)
        return int(max(self.diagonal.max(), (self.diagonal - sums).max()))

    def restricted(self, inside: np.ndarray) -> "SparseMatrix":
        return replace(self, diagonal=self.diagonal * inside)

    def reached_from(self, seeds: np.ndarray) -> np.ndarray:
        """The rows of the system that the entries of W lead to from `seeds`."""
        return _search(*self.arrays[:2], self.diagonal, seeds)

    def sweep(self, x: np.ndarray, b: np.ndarray | None) -> None:
        """Slices go two at a time, each on its own copy of x, however many threads there are."""
        b = _NOTHING if b is None else b
        if len(self._slices) == 1:
            _sweep(*self.arrays, 0, len(x), self.descending, self.diagonal, x, b)
            return

        def sweep_slice(job: tuple[np.ndarray, tuple[int, int]]) -> None:
            _sweep(*self.arrays, *job[1], self.descending, self.diagonal, job[0], b)

        copies, slices = (x, x.copy()), self._slices[:: -1 if self.descending else 1]
        for first in range(0, len(slices), 2):
            jobs = list(zip(copies, slices[first : first + 2]))
            in_parallel(sweep_slice, jobs)
            for (own, (start, stop)), other in zip(jobs, copies[::-1]):
                other[start:stop] = own[start:stop]

    def apply(self, x: np.ndarray, out: np.ndarray) -> None:
        self._over_rows(_apply, self.diagonal, x, out)

    def residual(
        self, high: np.ndarray, low: np.ndarray, b: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """About b − A(high + low), and a bound on its true magnitude. |low| ≤ 2**-53 |high|."""
        residual, bound = np.zeros(self.size), np.zeros(self.size)
        diagonal = self.diagonal, self.diagonal_low, self.terms
        self._over_rows(_residual, *diagonal, high, low, b, residual, bound)
        return residual, bound

    def fill(self, array: np.ndarray, order: np.ndarray) -> None:
        """Write A on the states in `order` into an array of zeros."""
        position = np.full(self.size, -1, np.int32)
        position[order] = np.arange(len(order))
        _fill(*self.arrays, self.diagonal, order, position, array)

    def inner_weights(self) -> Any:
        """W on the system's own rows and columns, as a scipy.sparse array."""
        from scipy.sparse import csr_array

        inside = self.diagonal > 0
        parts = _inner(*self.arrays, np.where(inside, np.cumsum(inside) - 1, -1))
        weights = csr_array(parts, shape=(np.count_nonzero(inside),) * 2)
        weights.sum_duplicates()
        return weights

    @cached_property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # Unsigned subscripts spare the kernels Python's test for negative ones.
        return self.indptr.view(np.uint64), self.indices.view(np.uint32), self.values

    @cached_property
    def _slices(self) -> list[tuple[int, int]]:
        if self.work < _SLICE // 4:
            return [(0, self.size)]
        count = 2 * (self.work // (2 * _SLICE) + 1)
        shares = np.linspace(0, len(self.indices), count, endpoint=False)
        cuts = np.searchsorted(self.indptr, shares.astype(np.int64)).tolist()
        return list(zip(cuts, [*cuts[1:], self.size]))

    def _over_rows(self, work: Callable[..., None], *arguments: Any) -> None:
        in_parallel(lambda rows: work(*self.arrays, *rows, *arguments), self._slices)


@kernel
def _row_sums(
    indptr: Any,
    indices: Any,
    values: Any,
    start: int,
    stop: int,
    inside: Any,
    high: Any,
    low: Any,
    totals: Any,
) -> None:
    for i in range(start, stop):
        if inside[i]:
            moving = moving_error = staying = staying_error = 0.0
            for entry in range(indptr[i], indptr[i + 1]):
                if indices[entry] != i:
                    moving, error = two_sum(moving, np.float64(values[entry]))
                    moving_error += error
                else:
                    staying, error = two_sum(staying, np.float64(values[entry]))
                    staying_error += error
            high[i], low[i] = two_sum(moving, moving_error)
            total, error = two_sum(moving, staying)
            totals[i] = total + (error + moving_error + staying_error)


@kernel
def _sweep(
    indptr: Any,
    indices: Any,
    values: Any,
    start: int,
    stop: int,
    descending: bool,
    diagonal: Any,
    x: Any,
    b: Any,
) -> None:
    one, stride = np.uint64(1), np.uint64(-1 if descending else 1)
    for step in range(stop - start):
        i = np.uint64(stop - 1 - step if descending else start + step)
        x[i] = 0.0  # which also drops the row's own column from the sum
        if diagonal[i] > 0:
            first, last = indptr[i], indptr[i + one]
            look_ahead(x, indices, first, last, descending)
            if descending and len(x) > CACHED:  # processors foresee backward reading poorly
                row, entry = i - np.uint64(64), first - np.uint64(512)
                prefetch(indices, entry)
                prefetch(values, entry)
                prefetch(indptr, row)
                prefetch(diagonal, row)
                prefetch(x, row)
            entry = last - one if descending else first
            # The next row may wait for this one. Two sums and an early division shorten the wait.
            total, other = b[i] if len(b) else 0.0, 0.0
            for _ in range(last - first):
                total, other = other, total + values[entry] * x[indices[entry]]
                entry += stride
            x[i] = (total + other) * (1 / diagonal[i])


@kernel
def _apply(
    indptr: Any, indices: Any, values: Any, start: int, stop: int, diagonal: Any, x: Any, out: Any
) -> None:
    for i in range(start, stop):
        total = diagonal[i] * x[i]
        for entry in range(indptr[i], indptr[i + 1]):
            if indices[entry] != i:
                total -= values[entry] * x[indices[entry]]
        out[i] = total if diagonal[i] > 0 else 0.0


@kernel
def _residual(
    indptr: Any,
    indices: Any,
    values: Any,
    start: int,
    stop: int,
    diagonal: Any,
    diagonal_low: Any,
    terms: int,
    high: Any,
    low: Any,
    b: Any,
    residual: Any,
    bound: Any,
) -> None:
    """A compensated dot product: `total` plus the exact sum of all that goes into `errors`.

    For k entries, those are 3k + 4 numbers whose magnitudes add up to at most (k + 4)u × `mass`.
    Rounding them, and the error in D, stay below (2(k + terms + 4)u)² × mass.
    """
    for i in range(start, stop):
        if diagonal[i] == 0:
            continue
        product, errors = two_product(-diagonal[i], high[i])
        total, error = two_sum(b[i], product)
        errors += error - diagonal[i] * low[i] - diagonal_low[i] * high[i]
        mass = abs(b[i]) + abs(product)
        look_ahead(high, indices, indptr[i], indptr[i + 1], False)
        look_ahead(low, indices, indptr[i], indptr[i + 1], False)
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[entry]
            weight = np.float64(values[entry]) if j != i else 0.0
            product, product_error = two_product(weight, high[j])
            total, error = two_sum(total, product)
            errors += error + product_error + weight * low[j]
            mass += abs(product)
        residual[i] = total + errors
        count = np.float64(indptr[i + 1] - indptr[i]) + terms + 4
        underflow = count * 2.0**-1020
        allowance = 8 * (count * ROUNDOFF) ** 2 * mass + underflow
        bound[i] = (abs(residual[i]) + allowance) * (1 + 8 * ROUNDOFF)


def transpose(indptr: Any, indices: Any, values: Any) -> tuple[Any, Any, Any]:
    """Compressed columns from compressed rows, by a counting sort."""
    starts = np.zeros(len(indptr) + 1, np.int64)
    rows, moved = np.empty_like(indices), np.empty_like(values)
    _transpose(indptr.view(np.uint64), indices.view(np.uint32), values, starts, rows, moved)
    return starts[:-1], rows, moved


@kernel
def _transpose(indptr: Any, indices: Any, values: Any, starts: Any, rows: Any, moved: Any) -> None:
    counts, places = starts[2:], starts[1:]
    for column in indices:
        counts[column] += 1
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for i in range(len(indptr) - 1):
        for entry in range(indptr[i], indptr[i + 1]):
            place = np.uint64(places[indices[entry]])
            places[indices[entry]] += 1
            rows[place], moved[place] = i, values[entry]


@kernel
def _fill(
    indptr: Any, indices: Any, values: Any, diagonal: Any, order: Any, position: Any, array: Any
) -> None:
    for row, state in enumerate(order):
        for entry in range(indptr[state], indptr[state + 1]):
            column = position[indices[entry]]
            if column >= 0:
                array[row, np.uint32(column)] -= values[entry]
        array[row, row] = diagonal[state]


@kernel
def _inner(indptr: Any, indices: Any, values: Any, position: Any) -> tuple[Any, Any, Any]:
    starts = np.zeros(len(indptr), np.int32)
    columns, weights = np.empty(len(indices), np.int32), np.empty(len(indices))
    rows = used = 0
    for i in range(len(position)):
        if position[i] >= 0:
            for entry in range(indptr[i], indptr[i + 1]):
                if indices[entry] != i and position[indices[entry]] >= 0:
                    columns[used], weights[used] = position[indices[entry]], values[entry]
                    used += 1
            rows += 1
            starts[rows] = used
    return weights[:used], columns[:used], starts[: rows + 1]


@kernel
def _search(indptr: Any, indices: Any, diagonal: Any, seeds: Any) -> Any:
    reached, queue = np.zeros(len(seeds), np.bool_), np.empty(len(seeds), np.int32)
    head = tail = 0
    for i in range(len(seeds)):
        if seeds[i] and diagonal[i] > 0:
            reached[i], queue[tail], tail = True, i, tail + 1
    while head < tail:
        for entry in range(indptr[queue[head]], indptr[queue[head] + 1]):
            j = indices[entry]
            if not reached[j] and diagonal[j] > 0:
                reached[j], queue[tail], tail = True, j, tail + 1
        head += 1
    return reached
