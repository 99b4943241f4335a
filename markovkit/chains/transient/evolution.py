"""The law of the state after t steps, xPᵗ."""

from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from markovkit.chains.transient.balls import (
    FLOOR_EXPONENT,
    enclosure,
    floored,
    floored_array,
    is_tight,
)
from markovkit.chains.transient.exact_powers import ExactPowers
from markovkit.chains.transient.merging import merged
from markovkit.chains.transient.powers import Powers, whole_steps
from markovkit.chains.transient.settling import Settling
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_flint, precision

_WORTH_A_TRIAL = 200  # in steps


class Evolution:
    """The laws from one start. Vectors cover only `rows`, the states that the start can reach."""

    def __init__(self, weights: Weights, law: Mapping[int, Fraction]) -> None:
        reached = Structure(weights, roots=np.array(list(law))).reached
        self.rows, renumber = np.flatnonzero(reached), np.cumsum(reached) - 1
        self.weights = weights if reached.all() else merged(weights, self.rows, renumber)
        self.powers = Powers(self.weights, left=True)
        self.exact_powers = ExactPowers(self.weights, left=True)
        self.start = np.zeros(len(self.rows), object)
        self.start[renumber[list(law)]] = list(law.values())
        self.stepper = self.powers.stepper(self.start)

    def after(self, steps: Any, exact: bool = False, rtol: float = RTOL) -> Any:
        """A BoundsArray, or a list of Fractions or, past the precision of floats, of Bounds."""
        check_rtol(rtol)
        steps = whole_steps(steps)
        if exact:
            return list(map(from_flint, self.exact_powers.apply(self.start, steps)))
        law = self.bounds(steps, rtol)
        array = law if isinstance(law, BoundsArray) else BoundsArray.of(law)
        if _width(array) <= rtol:
            array.upper[array.exponent == 1] = 0.5  # no probability is above 1
            return floored_array(array)
        if isinstance(law, BoundsArray) or not all(is_tight(each, rtol) for each in law):
            raise PrecisionError(f"the law could not be bounded within {rtol:g}")
        return list(map(floored, law))

    def bounds(
        self, steps: int, rtol: float | Fraction, may_leap: bool = True
    ) -> BoundsArray | list[Bounds]:
        def leap(work: int) -> BoundsArray | None:
            return self._leap(steps, float(rtol), work) if may_leap else None

        if (found := self.powers.sparse_bounds(self.stepper, steps, rtol, leap)) is not None:
            return found
        finer = Fraction(rtol) / 4  # a float could underflow
        with precision(self.powers.bits(steps, finer)):
            return list(map(enclosure, self.powers.balls(self.stepper, steps, finer)))

    def _leap(self, steps: int, rtol: float, work: int) -> BoundsArray | None:
        if work >= self.powers.matrix.work(_WORTH_A_TRIAL, rtol):
            with suppress(PrecisionError, TooLargeError):  # only a shortcut is lost
                leaps = Settling(self.powers, self.start, rtol).leaps(steps, work)
                return next((law for law in leaps if _width(law) <= rtol), None)
        return None


def _width(law: BoundsArray) -> float:
    return law[law.exponent >= FLOOR_EXPONENT].width()
