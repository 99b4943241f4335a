"""The approximate solvers of one system, and when each iterative one yields to the next."""

from functools import cached_property

from markovkit.machine import require_memory
from markovkit.solve import direct
from markovkit.solve.direct import BANDED, FEW, Layout, dense_cost, iteration_cost
from markovkit.solve.iteration import Guess, iterative
from markovkit.solve.multigrid import Multigrid
from markovkit.solve.shape import Neighbourhood
from markovkit.solve.sparse import SparseMatrix

_MAX_COPIED = 5 * 10**7  # entries; past this there is no room for a second copy of the matrix
_MULTIGRID, _CYCLE = 80, 8  # a solve and an iteration of multigrid, in plain iterations


class Guessers:
    """`band` is the bandwidth in the given order, or any number above BANDED."""

    def __init__(self, matrix: SparseMatrix, band: int) -> None:
        self._matrix, self._band = matrix, band
        self.can_copy = len(matrix.indices) <= _MAX_COPIED
        self._dense = dense_cost(matrix) / iteration_cost(matrix)
        self.is_nearly_full = self._dense < _MULTIGRID
        self.ran_long = False  # did iteration yield to LU, rather than break down?

    @cached_property
    def layout(self) -> Layout:
        return Layout(self._matrix)

    @cached_property
    def shape(self) -> Neighbourhood:
        return Neighbourhood.of(self._matrix)

    def brief_iteration(self, matrix: SparseMatrix, left: bool) -> Guess:
        rival = min(max(self._dense, 25), _MULTIGRID)

        def give_up(done: int, expected: float) -> bool:
            if min(expected, 30 * done) <= rival:
                return False
            if self.is_nearly_full:
                return 3 * done > rival
            # Where every state is near every other, iteration starts slowly and then speeds up.
            return self.shape.is_deep or (3 * done > rival and expected + 3 * done > 5 * rival)

        return iterative(matrix, give_up)

    def iteration(self, matrix: SparseMatrix, left: bool) -> Guess:
        def give_up(done: int, expected: float) -> bool:
            self.ran_long = self._loses_to_lu(done, expected, 1)
            return self.ran_long

        return iterative(matrix, give_up)

    def multigrid(self, matrix: SparseMatrix, left: bool) -> Guess:
        def give_up(done: int, expected: float) -> bool:
            is_hopeless = done >= 10 and expected > 100  # as under a strong drift
            return is_hopeless or self._loses_to_lu(done, expected, _CYCLE)

        require_memory(100 * len(matrix.indices), "multigrid", "")
        forward = self._matrix.restricted(matrix.diagonal > 0) if left else matrix
        return iterative(Multigrid(forward, left), give_up)

    def _loses_to_lu(self, done: int, expected: float, weight: int) -> bool:
        """With no progress in sight, spend a tenth of what LU would cost."""
        if done < 8 or expected < 30 or not self.can_copy:
            return False
        return min(expected, 10 * done) * weight * iteration_cost(self._matrix) > self.layout.cost

    def lu(self, matrix: SparseMatrix, left: bool) -> Guess:
        return direct.as_guess(self._factors, self._matrix.states, left)

    @cached_property
    def _factors(self) -> direct.Factors:
        if self._band <= min(BANDED, len(self._matrix.states) / 4):
            return direct.banded_lu(self._matrix, self._band)
        if len(self._matrix.states) <= FEW or self.is_nearly_full:
            return direct.dense_lu(self._matrix)
        return self.layout.factors()
