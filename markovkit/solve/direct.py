"""Orders that limit fill-in, and floating-point LU for systems on which iteration is slow.

Costs are rough seconds, good only for choosing a method.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.lapack import dgbtrf, dgbtrs, dgetrf, dgetrs  # Numba loads this anyway

from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.solve.iteration import Guess
from markovkit.solve.sparse import SparseMatrix

NARROW = 4  # up to this bandwidth, elimination costs no more than a few dozen sweeps
BANDED = 100  # and up to this one, so does LAPACK's banded LU
FEW = 140  # states for dense LU; OpenBLAS would thread more, which stalls on a busy machine
MAX_SECONDS = 600

Factors = Callable[[np.ndarray, bool], np.ndarray]
"""(b, left) → x, on the system's own rows. LAPACK gets the transpose, which needs no row swaps."""


def as_guess(solve: Factors, states: np.ndarray, left: bool) -> Guess:
    def guess(b: np.ndarray, tolerance: float, scale: np.ndarray | None) -> np.ndarray:
        x = np.zeros(len(b))
        x[states] = solve(b[states], left)
        return x

    return guess


def iteration_cost(matrix: SparseMatrix) -> float:
    return 2e-5 + 1e-9 * matrix.work


def dense_cost(matrix: SparseMatrix) -> float:
    return 1e-11 * float(len(matrix.states)) ** 3 + 5e-9 * float(len(matrix.states)) ** 2


def dense_lu(matrix: SparseMatrix) -> Factors:
    size = len(matrix.states)
    require_memory(8 * size**2, "a dense factorisation", "")
    dense = np.full((size, size), 0.0)
    matrix.fill(dense, matrix.states)
    lu, swaps, _ = dgetrf(dense.T, overwrite_a=True)
    return lambda b, left: dgetrs(lu, swaps, b, 1 - left)[0]


def banded_lu(matrix: SparseMatrix, width: int, order: Any = slice(None)) -> Factors:
    """No entry may lie more than `width` from the diagonal, once the rows are in that `order`."""
    size = len(matrix.states)
    require_memory(8 * (3 * width + 1) * size, "a banded factorisation", "")
    band = np.full((size, 3 * width + 1), 0.0)
    # Entry (i, j) of this sheared view is band[i, 2 * width + j - i], where LAPACK expects it.
    square = np.lib.stride_tricks.as_strided(band[0, 2 * width :], (size, size), (24 * width, 8))
    matrix.fill(square, matrix.states[order])
    lu, swaps, _ = dgbtrf(band.T, width, width, overwrite_ab=True)

    def solve(b: np.ndarray, left: bool) -> np.ndarray:
        x = np.empty(size)
        x[order] = dgbtrs(lu, width, width, b[order], swaps, 1 - left)[0]
        return x

    return solve


class Layout:
    """An order of the system's states with a small bandwidth, and what LU would cost."""

    def __init__(self, matrix: SparseMatrix) -> None:
        self._matrix = matrix
        self._weights = matrix.inner_weights()
        self._order, self.width, _ = banded_order(self._weights)
        self.order = matrix.states[self._order]
        # The bandwidth is about the size of a separator, which ends up as a dense block.
        sparse_cost = 3e-9 * float(self.width) ** 3 + 5e-7 * self._weights.nnz
        self.cost = min(dense_cost(matrix), sparse_cost)
        self._is_dense = self.cost < sparse_cost

    def minimum_degree_order(self) -> np.ndarray:
        if self.cost > MAX_SECONDS or self._is_dense:
            return self.order
        # SuperLU gives its order only with a factorisation; the doubled diagonal cannot fail.
        pattern = (self._weights > 0).astype(np.float64)
        factors = self._superlu(2 * pattern.sum(axis=1) + 1, pattern)
        return self._matrix.states[np.argsort(factors.perm_c)]

    def factors(self) -> Factors:
        if self.cost > MAX_SECONDS:
            raise PrecisionError("a factorisation would be too large")
        if self._is_dense:
            return dense_lu(self._matrix)
        # Entries between blocks may lie further out than `self.width`.
        if (width := int(_distances(self._weights, self._order)[0].max(initial=0))) <= BANDED:
            return banded_lu(self._matrix, width, self._order)
        factors = self._superlu(self._matrix.diagonal[self._matrix.states], self._weights)
        return lambda b, left: factors.solve(b, "T" if left else "N")

    def _superlu(self, diagonal: np.ndarray, weights: Any) -> Any:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        require_memory(500 * self.width**2 + 100 * weights.nnz, "a sparse factorisation", "")
        matrix = (diags_array(diagonal) - weights).tocsc()
        try:
            return splu(matrix, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise PrecisionError("the system is singular in floating point") from error


def banded_order(weights: Any) -> tuple[np.ndarray, int, np.ndarray]:
    """An order of the states, the bandwidth within its blocks, and each state's block.

    The blocks are the strongly connected components, each in reverse Cuthill-McKee order.
    """
    from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

    _, blocks = connected_components(weights, connection="strong")
    order = reverse_cuthill_mckee(weights)
    order = order[np.argsort(blocks[order], kind="stable")].astype(np.int64)
    distances, rows, columns = _distances(weights, order)
    return order, int(distances.max(initial=0, where=blocks[rows] == blocks[columns])), blocks


def _distances(weights: Any, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How far each entry lies from the diagonal in that order, with its row and column."""
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    rows, columns = weights.tocoo().coords
    return np.abs(position[rows] - position[columns]), rows, columns
