"""Stationary laws from a guess x that nearly has detailed balance: x[i] w[i, j] ≈ x[j] w[j, i].

Moving both weights of each pair halfway makes the balance exact. That is a small relative change
to each row, so the stationary law hardly moves, however stiff the chain is (Lemma 5).
"""

import math

import numpy as np

from markovkit.certify.residual import FloatSystem
from markovkit.inlining import helper
from markovkit.kernels import kernel
from markovkit.matrix.sparse import Rows
from markovkit.numbers import wide_arrays
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rounding import allowance, compensated_allowance
from markovkit.numbers.wide import ZERO, add, divide, from_float, load, multiply, store


class Balance:
    """Some multiple of each class's law is within a share `error` of x·totals.

    The ratios of the flow from state i to the flow back lie within 1 + [least[i], most[i]].
    The error is infinite unless `x` holds wide numbers > 0, and each step from a state of the
    system stays in it and can be taken back. So those states make up whole closed classes.
    """

    def __init__(self, system: FloatSystem, x: np.ndarray) -> None:
        self._system, self._x, matrix = system, x.copy(), system.matrix
        self._x[~system.inside] = ZERO
        self.least, self.most = np.zeros((2, matrix.size))
        _compare(matrix.rows, matrix.transposed.rows, system.inside, self._x, self.least, self.most)
        defects = np.maximum(self.most, -self.least)
        moved = math.fsum(defects.tolist()) / (2 - 2 * min(defects.max(), 0.5))
        # One rounding covers all those of the wide numbers; the totals are a compensated sum.
        self.error = allowance(1, moved + compensated_allowance(matrix.terms + 2))

    def law(self) -> BoundsArray:
        return wide_arrays.to_bounds(self._x, self.error) * BoundsArray(self._system.totals)


@helper
def _gather(rows: Rows, i: int, sums: np.ndarray) -> None:
    indptr, indices, values = rows
    for entry in range(indptr[i], indptr[i + 1]):
        j = indices[entry]
        store(sums, j, add(load(sums, j), from_float(np.float64(values[entry]), 0)))


@helper
def _clear(rows: Rows, i: int, sums: np.ndarray) -> None:
    for entry in range(rows[0][i], rows[0][i + 1]):
        store(sums, rows[1][entry], ZERO)


@kernel
def _compare(
    rows: Rows,
    columns: Rows,
    inside: np.ndarray,
    x: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
) -> None:
    """Stops at the first pair that is far from balance, with an infinite entry in `most`."""
    there, back = np.empty_like(x), np.empty_like(x)
    for i in range(len(x)):
        store(there, i, ZERO)
        store(back, i, ZERO)
    for i in range(len(x)):
        if not inside[i]:
            continue
        high, low, step = load(x, i)
        is_wide = 2.0**-129 < high < 2.0**129 and abs(low) <= high * 2.0**-52
        is_wide &= abs(step) < 2.0**40 and step == np.floor(step)
        _gather(rows, i, there)
        _gather(columns, i, back)
        for entry in range(rows[0][i], rows[0][i + 1]):
            j = rows[1][entry]
            ratio = divide(
                multiply(load(x, i), load(there, j)), multiply(load(x, j), load(back, j))
            )
            if not (is_wide and ratio[2] == 0 and 0.75 < ratio[0] < 1.25):
                most[i] = np.inf
                return
            defect = (ratio[0] - 1) + ratio[1]
            least[i], most[i] = min(least[i], defect), max(most[i], defect)
        _clear(rows, i, there)
        _clear(columns, i, back)
