"""The linear system I − Q of a chain on a set of states, and the choice of a method to solve it.

Every method proves its own bounds or raises, so the choice affects only the time taken.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from markovkit.errors import PrecisionError, TooLargeError
from markovkit.matrix.unstored import Unstored
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, check_rtol
from markovkit.numbers.bounds_array import DOWN, BoundsArray
from markovkit.solve.direct import BANDED, FEW, NARROW
from markovkit.solve.elimination import MAX_OPERATIONS, Elimination
from markovkit.solve.floating import FloatSystem, Guesser
from markovkit.solve.guessers import Guessers
from markovkit.solve.shape import bandwidth
from markovkit.solve.traps import Trap
from markovkit.solve.unstored import UnstoredSystem

Method = Callable[[BoundsArray | None, Any, bool, float], BoundsArray]
"""(rhs, at, left, rtol) → bounds on the solution for the upper ends of rhs."""

MIN_RTOL = 1e-14
_MAX_TRAPS = 3


class System:
    """I − Q on the states in the mask `inside`, each of which must be able to leave it.

    Vectors have the chain's full length, and count as zero outside.
    """

    def __init__(
        self, weights: Weights | Unstored, inside: np.ndarray, traps: int = _MAX_TRAPS
    ) -> None:
        self.weights: Any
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

    def exit_probability(
        self, into: np.ndarray, *, at: Any = None, rtol: float = RTOL
    ) -> BoundsArray:
        """The chance that the first state outside is in the mask `into`; zero outside."""
        into = into & ~self.inside
        if isinstance(self.weights, Weights):
            return self.solve(self.weights.step(BoundsArray(into)), at=at, rtol=rtol)
        at = slice(None) if at is None else at
        return UnstoredSystem(self.weights, self.inside).exit_probability(into, at, rtol)

    def solve_exact(
        self, rhs: Sequence[Any] | None = None, *, at: Any = None, left: bool = False
    ) -> list[Fraction]:
        """As `solve`, in Fractions; `rhs` may have any signs."""
        from markovkit.solve.exact import solve_exact

        wanted = np.arange(self.weights.size)[slice(None) if at is None else at].tolist()
        return solve_exact(self.weights, self.inside, rhs, wanted, left)

    def _first_success(self, rhs: BoundsArray | None, at: Any, left: bool, rtol: float) -> Any:
        reason, tried = "", set()
        for prepare in self._methods():
            if prepare in tried:
                continue
            tried.add(prepare)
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
        if not isinstance(weights, Weights):
            yield lambda: UnstoredSystem(weights, inside).solve
            return
        if last := self._method:
            yield lambda: last

        def eliminating(order: np.ndarray, budget: float = MAX_OPERATIONS) -> Callable[[], Method]:
            return lambda: Elimination(weights, order, budget).solve

        @cache  # the same maker each time, so that it is tried only once
        def by(guesser: Guesser) -> Callable[[], Method]:
            return lambda: partial(floats.solve, guesser)

        # A direct method is cheap in the given order.
        band = bandwidth(weights.indptr, weights.indices, inside, BANDED)
        if band <= NARROW:
            yield eliminating(inside.nonzero()[0])
        floats = FloatSystem(weights, inside)
        guessers, states = Guessers(floats.matrix, band), floats.matrix.states
        if band <= BANDED or len(states) <= FEW:
            yield by(guessers.lu)
            yield eliminating(states)

        # The chain mixes fast, or its shape suggests a remedy.
        if guessers.can_copy:
            yield by(guessers.brief_iteration)
        if guessers.is_nearly_full:
            yield by(guessers.lu)
        elif guessers.can_copy:
            if guessers.shape.is_thin:
                if NARROW < guessers.layout.width <= BANDED:
                    yield by(guessers.lu)
                yield eliminating(guessers.layout.order, 30 * len(weights.indices))
            elif self._traps and not guessers.shape.is_deep:  # most often a single well
                yield lambda: Trap(floats, partial(_Fast, weights)).solve
            yield by(guessers.multigrid)
        if not guessers.is_nearly_full:
            yield by(guessers.iteration)

        # It is slow or stiff. Iteration that broke down points to a stiffness that LU shares.
        if guessers.can_copy:
            layout = guessers.layout
            if layout.width <= NARROW:  # without cycles this is one pass, where LU would fill in
                yield eliminating(layout.order, 5 * len(weights.indices))
            if guessers.ran_long or layout.cost < 1:
                yield by(guessers.lu)
            per_entry = 10 + layout.width**2 * (layout.width <= BANDED)  # if it hardly fills in
            if not guessers.is_nearly_full or len(states) ** 3 < 1e8:
                yield eliminating(layout.order, 5e7 + per_entry * len(weights.indices))
        if self._traps:
            yield lambda: Trap(floats, partial(System, weights, traps=self._traps - 1)).solve

        # Last resorts, which are not worth repeating around each trap.
        if guessers.can_copy and self._traps == _MAX_TRAPS:
            if layout.cost < 10:
                yield by(guessers.lu)
            if min(len(states) ** 3 / 20, 5 * layout.width**3) < MAX_OPERATIONS:
                yield lambda: Elimination(weights, layout.minimum_degree_order()).solve


class _Fast(System):
    """Solves only what iteration solves soon."""

    def _methods(self) -> Iterator[Callable[[], Method]]:
        yield lambda: self._method or self._by_iteration()

    def _by_iteration(self) -> Method:
        floats = FloatSystem(self.weights, self.inside)
        return partial(floats.solve, Guessers(floats.matrix, BANDED + 1).brief_iteration)
