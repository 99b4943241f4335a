"""Putting a formula to work: in which arithmetic, from which starts, and to what width."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import fmpq

from markovkit.chains.applied import Applied, Operator
from markovkit.chains.arithmetic import Arithmetic, Law, Proven, Rational, Vector
from markovkit.chains.matrices import Matrix
from markovkit.chains.results import Number, Numbers
from markovkit.chains.symbolic import SymbolicMatrix, SymbolicRates
from markovkit.chains.symbolic_arithmetic import Symbolic
from markovkit.errors import InputError, PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.rates import Rates
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_flint
from markovkit.solve import MIN_RTOL

Formula = Callable[..., Numbers]
"""(arithmetic, starts) → answers."""

_COPIES = 16  # numerators and denominators that are held on the way to one exact answer


@dataclass(frozen=True)
class _RowLaw:
    row: Weights

    def bounds(self) -> BoundsArray:
        return self.row.probabilities

    def fractions(self) -> list[Fraction]:
        chances = self.row.row(0)
        return [chances[state] for state in self.row.indices.tolist()]


@dataclass(frozen=True)
class Starts:
    """An answer for each state in `at`, or one answer for a start drawn from `law` on them.

    If they reach nearly all states, `reach_most` spares the search for those that they do not.
    """

    at: np.ndarray
    law: Law | None = None
    reach_most: bool = False

    @property
    def roots(self) -> np.ndarray | None:
        """States that reach all those on which the answers depend; None for every state."""
        return None if self.reach_most else self.at

    @classmethod
    def of(cls, row: Weights) -> "Starts":
        """From a single row of weights that names no state twice."""
        return cls(row.indices.astype(np.int64), _RowLaw(row) if len(row.indices) > 1 else None)

    def average(self, arithmetic: Arithmetic[Vector], values: Vector) -> Vector:
        """`values` runs parallel to `at`."""
        if self.law is None:
            return values
        return arithmetic.total(arithmetic.distribution(self.law) * values)

    def meet(self, mask: np.ndarray) -> np.ndarray:
        """For each answer: can it start in the mask?"""
        if self.law is None:
            return mask[self.at]
        return np.array([mask[self.at].any()])

    def vector(self, arithmetic: Arithmetic[Vector]) -> Vector:
        """The one start, as a distribution over all states."""
        mask = np.zeros(arithmetic.size, bool)
        mask[self.at] = True
        vector = arithmetic.integers(mask)
        if self.law is not None:
            vector[self.at] = arithmetic.distribution(self.law)
        return vector


def evaluate(
    matrix: Matrix | Operator,
    formula: Formula,
    starts: Starts | None,
    exact: bool,
    rtol: float,
    solves: int = 1,
) -> Numbers:
    """formula(arithmetic, starts), exactly or within `rtol`. The widths of `solves` solves add up.

    What comes out too wide, as a difference may, is tried again more tightly and then exactly.
    """
    check_rtol(rtol)
    if isinstance(matrix, SymbolicMatrix | SymbolicRates):
        return _published(Symbolic(matrix), formula, starts)
    if exact:
        _require_room(matrix, formula, starts)
        return _published(Rational(_stored(matrix)), formula, starts)
    if rtol < 2 * MIN_RTOL:
        numbers = _exactly(matrix, formula, starts, rtol)
        numbers.public = lambda value: Bounds.of(
            from_flint(value) if isinstance(value, fmpq) else value
        )
        return numbers
    tolerance = max(min(rtol, 1e-3) / (2 * solves), MIN_RTOL)
    numbers = _proven(matrix, formula, starts, tolerance)
    places, again = _too_wide(numbers, starts, rtol)
    if len(places) and tolerance > MIN_RTOL:
        with suppress(PrecisionError, TooLargeError):
            numbers.replace(places, _proven(matrix, formula, again, MIN_RTOL))
        places, again = _too_wide(numbers, starts, rtol)
    if len(places):
        values = _exactly(matrix, formula, again, rtol).values
        assert isinstance(values, np.ndarray)
        sizes = BoundsArray.of(from_flint(abs(value)) for value in values)
        numbers.replace(places, Numbers(sizes, values < 0))
    return numbers


def largest(
    matrix: Matrix | Operator, formula: Formula, at: np.ndarray, exact: bool, rtol: float
) -> tuple[Number, int]:
    """The largest answer ≥ 0 from the states `at`, and a state whose answer is within its bounds.

    Exact answers are found only for the states that bounds cannot rule out.
    """
    if isinstance(matrix, SymbolicMatrix | SymbolicRates):
        raise InputError("the worst start depends on the symbols; give them values")
    numbers = evaluate(matrix, formula, Starts(at), False, RTOL if exact else rtol)
    if exact:
        lower, upper = numbers.ends()
        at = at[upper >= lower.max()]
        numbers = evaluate(matrix, formula, Starts(at), True, rtol)
    value, place = numbers.extreme(largest=True)
    return value, int(at[place])


def _stored(matrix: Weights | Rates | Operator) -> Weights | Rates:
    return matrix if isinstance(matrix, Weights | Rates) else matrix.stored()


def _published(arithmetic: Rational, formula: Formula, starts: Starts | None) -> Numbers:
    numbers = formula(arithmetic, starts)
    numbers.public = arithmetic.public
    return numbers


def _proven(
    matrix: Weights | Rates | Operator, formula: Formula, starts: Starts | None, tolerance: float
) -> Numbers:
    if not isinstance(matrix, Weights | Rates):
        with suppress(PrecisionError):  # a very slow chain needs the stored solver's methods
            return formula(Applied(matrix, tolerance), starts)
    return formula(Proven(_stored(matrix), tolerance), starts)


def _require_room(
    matrix: Weights | Rates | Operator, formula: Formula, starts: Starts | None
) -> None:
    """Refuse early an exact answer that cannot fit: a number near 2**±k takes at least k bits."""
    if matrix.size > 20_000:
        with suppress(PrecisionError):
            sizes = _proven(matrix, formula, starts, 1e-3).sizes()
            bits = np.abs(sizes.log2()[sizes.nonzero()]).sum()
            require_memory(_COPIES * bits / 8, "The exact answer", "Ask for bounds instead.")


def _too_wide(
    numbers: Numbers, starts: Starts | None, rtol: float
) -> tuple[np.ndarray, Starts | None]:
    """The places to compute again, if any, and the starts that give them."""
    wide = numbers.sizes().widths() > rtol
    if numbers.infinite is not None:
        wide &= ~numbers.infinite
    if starts is not None and starts.law is None and len(starts.at) > 1:
        return np.flatnonzero(wide), Starts(starts.at[wide])  # these may reach few states
    return np.arange(len(numbers) if wide.any() else 0), starts


def _exactly(
    matrix: Weights | Rates | Operator, formula: Formula, starts: Starts | None, rtol: float
) -> Numbers:
    try:
        return formula(Rational(_stored(matrix)), starts)
    except TooLargeError as error:
        raise PrecisionError(
            f"floats cannot prove a relative width of {rtol:g} here, because terms cancel or the "
            f"width is near their precision; a larger rtol may do. The exact route failed: {error}"
        ) from None
