"""Sparse products with a vector, in floats and in wide numbers, on rows taken four at a time.

A loop over rows of uneven length spends most of its time on mispredicted branches. So rows of
like length are grouped, and padded with zeros to the longest of the group, which changes no sum.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from markovkit.kernels import inlined, kernel
from markovkit.machine import in_parallel, thread_count
from markovkit.numbers import wide
from markovkit.numbers.floats import two_product, two_sum
from markovkit.solve.sparse import transpose

WIDE = np.dtype([("high", float), ("low", float), ("step", float)])

_WINDOW = 2**13  # rows are sorted within runs this long, so that neighbours stay near each other
_RUN = uint64(32)
_PARALLEL_ENTRIES = 200_000


class Grouped(NamedTuple):
    """Row rows[g, lane] has the terms entries[k, lane] at columns[k, lane], for k from starts[g]
    up to starts[g + 1].
    """

    starts: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    entries: np.ndarray


def grouped(indptr: np.ndarray, indices: np.ndarray, entries: np.ndarray, left: bool) -> Grouped:
    """A square matrix of floats or WIDE numbers in compressed rows, or its transpose if `left`."""
    if left:
        indptr, indices, entries = transpose(indptr, indices, entries)
    lengths = np.diff(indptr)
    rough = np.minimum(lengths, 2**16 - 1).astype(np.uint16)  # short keys sort in linear time
    order = np.lexsort((rough, np.arange(len(lengths)) // _WINDOW)).astype(np.uint32)
    rows = np.pad(order, (0, -len(order) % 4), "edge").reshape(-1, 4)
    starts = np.append(0, lengths[rows].max(axis=1).cumsum()).view(uint64)
    shape = starts[-1], 4
    matrix = Grouped(starts, rows, np.zeros(shape, np.uint32), np.zeros(shape, entries.dtype))
    _fill(matrix, indptr, indices, entries)
    return matrix


def multiply(
    matrix: Grouped, vector: np.ndarray, steps: int, floor: float = 0.0
) -> tuple[np.ndarray, int]:
    """The vector after so many steps, and the steps made. The given vector is overwritten.

    Floats stop after any step that leaves an entry above zero and below `floor`.
    """
    product: Callable[..., int] = _floats if vector.ndim == 1 else _wide
    old, new, groups = vector, np.empty_like(vector), len(matrix.rows)
    if matrix.columns.size < _PARALLEL_ENTRIES or thread_count() == 1:
        done = min(product(matrix, old, new, floor, 0, groups, steps) + 1, steps)
        return (old, new)[done % 2], done
    shares = np.linspace(0, len(matrix.columns), thread_count() + 1)[1:-1].astype(uint64)
    cuts = [0, *np.searchsorted(matrix.starts, shares).tolist(), groups]
    for done in range(1, steps + 1):
        jobs = [(matrix, old, new, floor, *span, 1) for span in pairwise(cuts)]
        old, new = new, old
        if not all(in_parallel(lambda job: product(*job), jobs)):
            return old, done
    return old, steps


@kernel
def _fill(matrix: Grouped, indptr: Any, indices: Any, values: Any) -> None:
    starts, rows, columns, entries = matrix
    for group in range(len(rows)):
        for lane in range(4):
            k, row = starts[group], rows[group, lane]
            for entry in range(indptr[row], indptr[row + 1]):
                columns[k, lane], entries[k, lane] = indices[entry], values[entry]
                k += uint64(1)


@kernel
def _floats(
    matrix: Grouped, old: Any, new: Any, floor: float, first: int, last: int, steps: int
) -> int:
    """Set groups first to last of new = matrix × old, and swap the two, so many times.

    Returns the number of steps that stayed clear of `floor`.
    """
    starts, rows, columns, entries = matrix
    for step in range(steps):
        too_small = False
        for group in range(uint64(first), uint64(last)):
            a = b = c = d = 0.0
            for k in range(starts[group], starts[group + uint64(1)]):
                a += entries[k, 0] * old[columns[k, 0]]
                b += entries[k, 1] * old[columns[k, 1]]
                c += entries[k, 2] * old[columns[k, 2]]
                d += entries[k, 3] * old[columns[k, 3]]
            for lane, total in ((0, a), (1, b), (2, c), (3, d)):
                new[rows[group, lane]] = total
                too_small |= (total > 0) & (total < floor)
        if too_small:
            return step
        old, new = new, old
    return steps


@kernel
def _wide(
    matrix: Grouped, old: Any, new: Any, floor: float, first: int, last: int, steps: int
) -> int:
    """As `_floats`, but nothing underflows, so there is no floor.

    Each run of terms of one scale is a compensated dot product. With at most 32 terms, `low` stays
    below 35u of the sum, so a term is off by under 64u² = 2**-100 of the sum.
    """
    starts, rows, columns, entries = matrix
    for _ in range(steps):
        for group in range(uint64(first), uint64(last)):
            for lane in range(4):
                total, high, low, scale = wide.ZERO, 0.0, 0.0, 0.0
                for k in range(starts[group], starts[group + uint64(1)]):
                    a = entries[k, lane].high, entries[k, lane].low, entries[k, lane].step
                    b = wide.load(old, columns[k, lane])
                    term, rest = two_product(a[0], b[0])
                    if k % _RUN == 0 or (a[2] + b[2] != scale and term > 0):
                        total = _added(total, (high, low, scale))
                        high, low, scale = 0.0, 0.0, a[2] + b[2]
                    high, carry = two_sum(high, term)
                    low += carry + (rest + (a[0] * b[1] + a[1] * b[0]))
                wide.store(new, rows[group, lane], _added(total, (high, low, scale)))
        old, new = new, old
    return steps


@inlined
def _added(total: wide.Wide, run: wide.Wide) -> wide.Wide:
    return wide.add(total, wide.multiply(run, wide.ONE))  # the product is exact, and normalises
