"""Leaping ahead to the law of a hitting time, in a chain whose hazards have settled.

Let Q hold the moves among the live states and r the chance of a step into the target. After s
steps the survival chances are Qˢ1 and the next step's mass is Qˢr. Their ratio at a state is its
hazard. If all hazards lie in [a, b], then so do all later ones, and k more steps multiply survival
by between (1 - b)ᵏ and (1 - a)ᵏ. Nothing is subtracted, so a hazard of 1e-400 is known as
accurately as one of 1/2.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache, cached_property

import numpy as np

from markovkit.chains.transient.geometric import ratio, survival_factor, survival_sum
from markovkit.chains.transient.powers import FIRST_HORIZON, Powers
from markovkit.errors import PrecisionError
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.solve import System

Parts = tuple[int, ...]

LIVE, ARRIVING, ARRIVED, STRAYING, STRAYED = range(5)  # defined in `hitting_law`
ALIVE, MASS, CDF, LOST = (LIVE,), (ARRIVING,), (ARRIVING, ARRIVED), (STRAYING, STRAYED)

_WORTH_A_SOLVE = 10**8


class Hazards:
    """`part[i]` is the part that state i is in. `exits` are the parts that live states step to."""

    def __init__(self, powers: Powers, part: np.ndarray, starts: np.ndarray, exits: Parts) -> None:
        self._powers, self._part, self._starts, self._exits = powers, part, starts, exits
        self._stepper = cache(lambda parts: powers.stepper(np.isin(part, parts)))
        self._horizon, self._error = 0, 0.0
        self._hazards: dict[int, Bounds] = {}

    def leaps(self, parts: Parts, time: int, rtol: float, work: int) -> Iterator[BoundsArray]:
        """Bounds on each start's chance to be in `parts` at `time`, from ever later horizons."""
        while True:
            if 0 < self._horizon < time:
                yield self._extrapolated(parts, time)
            horizon, error = max(self._horizon * 3 // 2, FIRST_HORIZON), rtol / 40
            if parts in (MASS, ALIVE) and self._hazards:  # the power magnifies their error
                error /= 1 + float(min(time * self._hazards[ARRIVING].lower, 10**7))
            spent = (1 + len(self._exits)) * self._powers.matrix.work(horizon, error)
            if parts == ALIVE and spent > _WORTH_A_SOLVE:
                yield self._nearly_one(time)
            if horizon >= time or spent > work:
                return
            alive = self._stepper(ALIVE).at(horizon, error)
            self._hazards = {
                part: ratio(self._stepper((part,)).at(horizon + 1, error), alive, alive.support)
                for part in self._exits
            }
            self._horizon, self._error = horizon, error

    def _extrapolated(self, parts: Parts, time: int) -> BoundsArray:
        def settled(parts: Parts) -> BoundsArray:
            return self._stepper(parts).at(self._horizon, self._error).bounds(self._starts)

        def hazard(part: int) -> BoundsArray:
            return BoundsArray.of([self._hazards[part]])

        leaving, steps = sum(self._hazards.values(), Bounds.of(0)), time - self._horizon
        alive = settled(ALIVE)
        if parts == MASS:
            return alive * hazard(ARRIVING) * survival_factor(leaving, steps - 1)
        if parts == CDF:
            return settled(CDF) + alive * hazard(ARRIVING) * survival_sum(leaving, steps)
        surviving = alive * survival_factor(leaving, steps)
        if parts == ALIVE:
            return surviving
        return surviving + settled(LOST) + alive * hazard(STRAYING) * survival_sum(leaving, steps)

    def _nearly_one(self, time: int) -> BoundsArray:
        """E[T] ≤ t + P(T > t) × (the largest mean), which settles the tail while t ≪ E[T]."""
        ratios, largest = self._relative_means
        share = float(min(time / largest, Fraction(1))) * 1.001 + 2.0**-50
        return BoundsArray(np.maximum(ratios - share, 0), np.ones(len(ratios)))

    @cached_property
    def _relative_means(self) -> tuple[np.ndarray, Fraction]:
        """Lower bounds on each start's mean over the largest mean, and on the largest mean."""
        try:
            means = System(self._powers.weights, self._part == LIVE).solve(rtol=1e-13)
        except PrecisionError:  # only a shortcut is lost
            return np.zeros(len(self._starts)), Fraction(1)
        largest = means.max()
        return (means[self._starts] / BoundsArray.of([largest])).floats()[0], largest.lower
