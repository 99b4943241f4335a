"""The law of the state after t steps, xPᵗ.

To leap ahead: if c·π ≤ xPˢ ≤ C·π on a closed class with stationary law π, then multiplying by P
shows that the same holds ever after. With period d it holds for each phase, every d steps.
Much later there is a quicker proof (Doeblin): if every state is at one same state s steps on with
probability δ or more, then each s steps shrink the distance to π by a factor 1 − δ.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import ctx

from markovkit.bounds import RTOL, Bounds, check_rtol
from markovkit.chains.arithmetic import Proven
from markovkit.chains.distributions.balls import (
    FLOOR_EXPONENT,
    enclosure,
    floored,
    floored_array,
    is_tight,
)
from markovkit.chains.distributions.merging import merged
from markovkit.chains.distributions.powers import Powers, whole_steps
from markovkit.chains.distributions.stepping import Stepper
from markovkit.chains.long_run import stationary
from markovkit.chains.structure import Structure
from markovkit.errors import PrecisionError
from markovkit.rationals import from_flint
from markovkit.solve import BoundsArray, Weights

_WORTH_A_SOLVE = 500  # in steps


class Evolution:
    """The laws from one start. Vectors cover only `rows`, the states that the start can reach."""

    def __init__(self, weights: Weights, law: Mapping[int, Fraction]) -> None:
        reached = Structure(weights, roots=np.array(list(law))).reached
        self.rows, renumber = np.flatnonzero(reached), np.cumsum(reached) - 1
        self.weights = weights if reached.all() else merged(weights, self.rows, renumber)
        self.powers = Powers(self.weights, left=True)
        self.start = np.zeros(len(self.rows), object)
        self.start[renumber[list(law)]] = list(law.values())

    def after(self, steps: Any, exact: bool = False, rtol: float = RTOL) -> Any:
        """A BoundsArray, or a list of Fractions or, past the precision of floats, of Bounds."""
        check_rtol(rtol)
        steps = whole_steps(steps)
        if exact:
            return list(map(from_flint, self.powers.exact(self.start, steps)))
        law = self.bounds(steps, rtol)
        array = law if isinstance(law, BoundsArray) else BoundsArray.of(law)
        if array[array.exponent >= FLOOR_EXPONENT].width() <= rtol:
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

        if (found := self.powers.sparse_bounds(self._stepper, steps, rtol, leap)) is not None:
            return found
        with ctx.workprec(self.powers.bits(steps, rtol / 4)):
            return list(map(enclosure, self.powers.balls(self.start, steps, rtol / 4)))

    @cached_property
    def _stepper(self) -> Stepper:
        return self.powers.stepper(self.start)

    def _leap(self, steps: int, rtol: float, work: int) -> BoundsArray | None:
        matrix, error = self.powers.matrix, rtol / 16
        if work < matrix.work(_WORTH_A_SOLVE, error):
            return None
        structure = Structure(self.weights)
        if structure.periods[~structure.closed].any():
            return None  # the chance of a transient state then keeps falling
        recurrent, phases = structure.recurrent, _phases(self.weights, structure)
        period = math.lcm(*set(structure.periods[structure.closed].tolist()))
        limit = stationary(Proven(self.weights, max(error, 1e-14)), structure.classes(True))
        if structure.count == period == 1 and _has_mixed(self.weights, limit, steps, error, work):
            return law if (law := limit.widened(error)).width() <= rtol else None
        stepper, horizon, limit = self.powers.stepper(self.start), 32, limit[recurrent]
        while (time := horizon + (steps - horizon) % period) < steps:
            if matrix.work(time, error) > work:
                break
            law, horizon = stepper.at(time, error).bounds(), time * 3 // 2
            if not law.upper[~recurrent].any():
                law[recurrent] = limit * _envelope(law[recurrent] / limit, phases[recurrent])
                if law.width() <= rtol:
                    return law
        return None


def _has_mixed(weights: Weights, limit: BoundsArray, steps: int, error: float, work: int) -> bool:
    """Does Doeblin's bound put every entry of the law within a share `error` of π?"""
    powers, likeliest = Powers(weights), np.arange(weights.size) == limit.exponent.argmax()
    # (1 - δ)ᵏ ≤ 2^(-kδ), and each entry of π is above 2^(exponent - 2).
    halvings = 2 - int(limit.exponent.min()) - math.floor(math.log2(error))
    stepper, horizon = powers.stepper(likeliest), 32
    while horizon * halvings <= steps and powers.matrix.work(horizon, 1e-3) <= work // 4:
        chances = stepper.at(horizon, 1e-3).bounds()
        if (
            chances.lower.all()
            and (steps // horizon) >> 2 - int(chances.exponent.min()) >= halvings
        ):
            return True
        horizon *= 2
    return False


def _phases(weights: Weights, structure: Structure) -> np.ndarray:
    """Numbers that two recurrent states share when they have the same class and phase."""
    from scipy.sparse.csgraph import dijkstra

    periods = np.maximum(structure.periods[structure.component], 1)
    phases = np.zeros(weights.size, np.int64)
    if periods.max() > 1:
        roots = structure.classes(closed_only=True).firsts
        depths = dijkstra(weights.pattern(), indices=roots, unweighted=True, min_only=True)
        phases = np.where(structure.recurrent, depths, 0).astype(np.int64) % periods
    return phases * structure.count + structure.component


def _envelope(values: BoundsArray, groups: np.ndarray) -> BoundsArray:
    """For each entry, bounds that hold for every entry of its group."""
    groups = np.unique(groups, return_inverse=True)[1]
    count = groups.max() + 1
    exponent, lower, upper = np.full(count, -(2**62)), np.ones(count), np.zeros(count)
    np.maximum.at(exponent, groups, values.exponent)
    low, high = BoundsArray(values.lower, values.upper, values.exponent - exponent[groups]).floats()
    np.minimum.at(lower, groups, low)
    np.maximum.at(upper, groups, high)
    return BoundsArray(lower, upper, exponent)[groups]
