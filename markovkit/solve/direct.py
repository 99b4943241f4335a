"""Orders that limit fill-in, and floating-point LU for systems on which iteration is slow."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg.lapack import dgbtrf, dgbtrs, dgetrf, dgetrs  # Numba loads this anyway

from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.solve.iteration import Guess
from markovkit.solve.sparse import SparseMatrix, bandwidth

NARROW = 4  # up to this bandwidth, elimination costs no more than a few dozen sweeps
BANDED = 100  # and up to this one, so does LAPACK's banded LU
FEW = 160  # and up to so many states, so does dense LU
MAX_SECONDS = 600

Factors = Callable[[np.ndarray, bool], np.ndarray]
"""(b, left) → x, on the system's own rows. LAPACK gets the transpose, which needs no row swaps."""


def dense_lu(matrix: SparseMatrix) -> Factors:
    require_memory(8 * len(matrix.states) ** 2, "a dense factorisation", "")
    lu, swaps, _ = dgetrf(matrix.dense().T, overwrite_a=True)
    return lambda b, left: dgetrs(lu, swaps, b, 1 - left)[0]


def as_guess(solve: Factors, states: np.ndarray, left: bool) -> Guess:
    def guess(b: np.ndarray, tolerance: float, scale: np.ndarray | None) -> np.ndarray:
        x = np.zeros(len(b))
        x[states] = solve(b[states], left)
        return x

    return guess


class Layout:
    """The shape of a system. Costs are rough seconds, good only for choosing a method."""

    def __init__(self, matrix: SparseMatrix) -> None:
        self._matrix, self.states = matrix, matrix.states
        self.diagonal = matrix.diagonal[self.states]
        self.weights = matrix.inner_weights()
        order = np.arange(len(self.states))
        self.width = bandwidth(matrix.indptr, matrix.indices, matrix.diagonal > 0, BANDED)
        if self.width > BANDED:
            order, self.width, _ = banded_order(self.weights)
        self._order, self.order = order, self.states[order]
        self.dense_cost = 2e-11 * float(len(order)) ** 3 + 1e-8 * float(len(order)) ** 2
        # The bandwidth is about the size of a separator, which ends up as a dense block.
        self.cost = min(self.dense_cost, 3e-9 * float(self.width) ** 3 + 3e-7 * self.weights.nnz)
        self.iteration_cost = 2e-5 + 3e-9 * self.weights.nnz + 5e-9 * len(order)

    def minimum_degree_order(self) -> np.ndarray:
        if self.cost > MAX_SECONDS or self.cost == self.dense_cost:
            return self.order
        # SuperLU gives its order only with a factorisation; the doubled diagonal cannot fail.
        pattern = (self.weights > 0).astype(np.float64)
        return self.states[np.argsort(self._superlu(2 * pattern.sum(axis=1) + 1, pattern).perm_c)]

    def factors(self) -> Factors:
        if self.cost > MAX_SECONDS:
            raise PrecisionError("a factorisation would be too large")
        if self.cost == self.dense_cost:
            return dense_lu(self._matrix)
        if self.width <= BANDED and (solve := self._banded_lu()):
            return solve
        factors = self._superlu(self.diagonal, self.weights)
        return lambda b, left: factors.solve(b, "T" if left else "N")

    def _banded_lu(self) -> Factors | None:
        """None if the entries between blocks lie outside the band."""
        order, width, entries = self._order, self.width, self.weights.tocoo()
        position = np.argsort(order).astype(np.int32)
        rows, columns = position[entries.row], position[entries.col]
        if np.abs(columns - rows).max(initial=0) > width:
            return None
        require_memory(8 * (3 * width + 1) * len(order), "a banded factorisation", "")
        band = np.zeros((len(order), 3 * width + 1))
        band[:, 2 * width] = self.diagonal[order]
        band[rows, 2 * width + columns - rows] = -entries.data
        lu, swaps, _ = dgbtrf(band.T, width, width, overwrite_ab=True)
        return lambda b, left: dgbtrs(lu, width, width, b[order], swaps, 1 - left)[0][position]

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
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    rows, columns = weights.tocoo().coords
    distances = np.abs(position[rows] - position[columns])[blocks[rows] == blocks[columns]]
    return order, int(distances.max(initial=0)), blocks
