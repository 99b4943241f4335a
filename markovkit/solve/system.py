"""The linear system I − Q of a chain on a set of states, and the choice of a method to solve it.

Every method proves its own bounds or raises, so the choice affects only the time taken.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from markovkit.bounds import RTOL, check_rtol
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.solve.bounds_array import DOWN, BoundsArray
from markovkit.solve.direct import BANDED, FEW, NARROW
from markovkit.solve.elimination import MAX_OPERATIONS, Elimination
from markovkit.solve.floating import FloatSystem
from markovkit.solve.sparse import bandwidth
from markovkit.solve.traps import Trap
from markovkit.solve.weights import Weights

Method = Callable[[BoundsArray | None, Any, bool, float], BoundsArray]
"""(rhs, at, left, rtol) → bounds on the solution for the upper ends of rhs."""

MIN_RTOL = 1e-14
_MAX_TRAPS = 3


class System:
    """I − Q on the states in the mask `inside`, each of which must be able to leave it.

    Vectors have the chain's full length, and count as zero outside.
    """

    def __init__(self, weights: Weights, inside: np.ndarray, traps: int = _MAX_TRAPS) -> None:
        self.weights, self.inside, self._traps = weights, np.ascontiguousarray(inside, bool), traps
        self._method: Method | None = None

    def solve(
        self,
        rhs: BoundsArray | None = None,
        *,
        at: Any = None,
        left: bool = False,
        rtol: float = RTOL,
    ) -> BoundsArray:
        """(I − Q)⁻¹·rhs, or rhs·(I − Q)⁻¹ if `left`, at the indices `at`. No rhs means ones.

        Each entry's relative width is at most `rtol` plus the relative width of `rhs`.
        """
        check_rtol(rtol)
        if rtol < MIN_RTOL:
            raise PrecisionError(f"rtol is limited to {MIN_RTOL:g}; ask for an exact answer")
        at = slice(None) if at is None else at
        given = self.inside if rhs is None else self.inside & (rhs.upper > 0)
        if not given.any():
            return BoundsArray(np.zeros(self.weights.size)[at])
        answer = self._first_success(rhs, at, left, 0.9 * rtol)
        if rhs is not None and (width := rhs[given].width()):  # the solution grows with rhs
            answer *= BoundsArray([1 / (1 + width) * DOWN], [1])
        return answer

    def solve_exact(
        self, rhs: Sequence[Any] | None = None, *, at: Any = None, left: bool = False
    ) -> list[Fraction]:
        """As `solve`, in Fractions; `rhs` may have any signs."""
        from markovkit.solve.exact import solve_exact

        wanted = np.arange(self.weights.size)[slice(None) if at is None else at].tolist()
        return solve_exact(self.weights, self.inside, rhs, wanted, left)

    def _first_success(self, rhs: BoundsArray | None, at: Any, left: bool, rtol: float) -> Any:
        reason = ""
        for prepare in self._methods():
            try:
                method = prepare()
                answer = method(rhs, at, left, rtol)
            except (PrecisionError, TooLargeError) as error:
                reason = str(error)
            else:
                self._method = method
                return answer
        raise PrecisionError(
            f"no bound could be proved on {np.count_nonzero(self.inside):,} states: the chain is "
            f"too slow for iteration and too large for elimination ({reason})"
        )

    def _methods(self) -> Iterator[Callable[[], Method]]:
        """Makers of methods in order of their likely cost, after the last method that worked."""
        weights, inside = self.weights, self.inside
        if last := self._method:
            yield lambda: last
        band = bandwidth(weights.indptr, weights.indices, inside, BANDED)
        has_few = np.count_nonzero(inside) <= FEW
        if has_few and band > NARROW:
            yield lambda: FloatSystem(weights, inside).by_lu
        if has_few or band <= NARROW:
            yield lambda: Elimination(weights, inside.nonzero()[0]).solve
        floats = FloatSystem(weights, inside)
        if band > min(BANDED, weights.size / 4):
            yield lambda: floats.by_iteration
        factor_first = False
        if layout := floats.layout:
            # Iteration that broke down, rather than ran long, points to a stiffness that LU shares.
            factor_first = floats.ran_long or layout.cost < 1 or layout.width <= BANDED
            if factor_first and layout.width > NARROW:
                yield lambda: floats.by_lu
            # Beyond a band, this suits only chains that hardly fill in, such as trees.
            per_entry = 10 + layout.width**2 * (layout.width <= BANDED)
            cheap = 5e7 + per_entry * len(weights.indices)
            yield lambda: Elimination(weights, layout.order, cheap).solve
        if self._traps:
            yield lambda: Trap(floats, partial(System, weights, traps=self._traps - 1)).solve
        if layout and self._traps == _MAX_TRAPS:
            if not factor_first:
                yield lambda: floats.by_lu
            if min(len(layout.order) ** 3 / 20, 5 * layout.width**3) < MAX_OPERATIONS:
                yield lambda: Elimination(weights, layout.minimum_degree_order()).solve
