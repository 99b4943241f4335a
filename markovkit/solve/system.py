"""The linear system I − Q of a chain, where Q is its matrix on a set of states that it leaves."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from markovkit.certify.intervals import for_whole_range
from markovkit.errors import PrecisionError
from markovkit.matrix.unstored import Unstored
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, check_rtol
from markovkit.numbers.bounds_array import BoundsArray, Index
from markovkit.numbers.float_mode import require_standard_floats
from markovkit.solve.exact import solve_exact
from markovkit.solve.methods import METHODS, only
from markovkit.solve.plan import Plan
from markovkit.solve.unstored import solve_unstored

MIN_RTOL = 1e-14


class System:
    """I − Q on the states in the mask `inside`, each of which must be able to leave it.

    Vectors have the chain's full length, and count as zero outside. `method` names the only one
    to try on a stored matrix; by default a plan chooses. `is_positive` says that no solution will
    have a zero inside, which spares a search.

    >>> walk = Weights.from_rows([{0: 1, 1: 1}, {0: 1, 2: 1}, {2: 1}])
    >>> system = System(walk, np.array([True, True, False]), method="dense LU")
    >>> 6 in system.solve()[0], system.solve_exact(at=[0, 1])
    (True, [Fraction(6, 1), Fraction(4, 1)])
    """

    def __init__(
        self,
        matrix: Weights | Unstored,
        inside: np.ndarray,
        method: str | None = None,
        *,
        is_positive: bool = False,
    ) -> None:
        require_standard_floats()
        self.matrix, self.inside = matrix, np.ascontiguousarray(inside, bool)
        self._is_positive = is_positive
        self._methods = METHODS if method is None else only(method)

    @cached_property
    def plan(self) -> Plan:
        return Plan(self._stored(), self.inside, self._methods, is_positive=self._is_positive)

    def solve(
        self,
        rhs: BoundsArray | None = None,
        *,
        at: Index | None = None,
        left: bool = False,
        rtol: float = RTOL,
    ) -> BoundsArray:
        """(I − Q)⁻¹·rhs, or rhs·(I − Q)⁻¹ if `left`, at the indices `at`. No rhs means ones.

        Each entry's relative width is at most `rtol` plus the relative width of `rhs`.
        """
        at, rtol = slice(None) if at is None else at, _share_of(rtol)
        given = self.inside if rhs is None else self.inside & rhs.nonzero()
        if not given.any():
            return BoundsArray(given[at])
        if isinstance(self.matrix, Weights) or left:
            answer = self.plan.solve(rhs, at, left, rtol)
        else:
            answer = solve_unstored(self.matrix, self.inside, rhs, at, rtol)
        return answer if rhs is None else for_whole_range(answer, rhs[given])

    def exit_probability(
        self, into: np.ndarray, *, at: Index | None = None, rtol: float = RTOL
    ) -> BoundsArray:
        """The chance that the first state outside is in the mask `into`; zero outside."""
        if isinstance(self.matrix, Weights):
            entering = self.matrix.step(BoundsArray(into & ~self.inside), rows=self.inside)
            return self.solve(entering, at=at, rtol=rtol)
        at = slice(None) if at is None else at
        return solve_unstored(self.matrix, self.inside, into, at, _share_of(rtol))

    def solve_exact(
        self,
        rhs: Sequence[Fraction | int] | None = None,
        *,
        at: Index | None = None,
        left: bool = False,
    ) -> list[Fraction]:
        """As `solve`, in Fractions; `rhs` may have any signs."""
        wanted = np.arange(self.matrix.size)[slice(None) if at is None else at].tolist()
        return solve_exact(self._stored(), self.inside, rhs, wanted, left)

    def _stored(self) -> Weights:
        if not isinstance(self.matrix, Weights):
            raise PrecisionError("this needs a stored matrix")
        return self.matrix


def _share_of(rtol: float) -> float:
    """What a method may use of it."""
    check_rtol(rtol)
    if rtol < MIN_RTOL:
        raise PrecisionError(f"rtol is limited to {MIN_RTOL:g}; ask for an exact answer")
    return 0.9 * rtol
