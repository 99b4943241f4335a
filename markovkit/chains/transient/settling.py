"""Leaping ahead to the law xPᵗ, in a chain that has settled by an earlier time s.

With period d, each of these holds every d steps.

- On the transient states, the law falls by a factor that lies within the ratios seen at time s.
  So does the flow from them into each absorbing state.
- If c·π ≤ xPˢ ≤ C·π on one phase of a closed class with stationary law π, then it stays so, but
  for what flows in later.

For a very late time there is a quicker proof (Doeblin): if every state is at one same state s steps
on with probability δ or more, then each s steps shrink the distance to π by a factor 1 − δ.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from markovkit.chains.arithmetic import Proven
from markovkit.chains.long_run import stationary
from markovkit.chains.transient.geometric import ratio, survival_factor, survival_sum
from markovkit.chains.transient.powers import FIRST_HORIZON, Powers
from markovkit.chains.transient.stepping import Snapshot, Stepper
from markovkit.machine import require_memory
from markovkit.matrix.structure import Structure
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.solve.system import MIN_RTOL

_WORTH_A_SOLVE = 500  # in steps


class Settling:
    """`powers` multiplies from the left."""

    def __init__(self, powers: Powers, start: np.ndarray, rtol: float) -> None:
        require_memory(600 * powers.size, "Leaping ahead", "Ask about fewer steps.")
        self._powers, self._start, self._rtol = powers, start, rtol
        self._structure = Structure(powers.weights)
        self._period = math.lcm(*set(self._structure.periods.tolist()) - {0})

    def leaps(self, steps: int, work: int) -> Iterator[BoundsArray]:
        """Bounds on the law after so many steps, from ever later horizons."""
        structure, period, error = self._structure, self._period, self._rtol / 4
        if structure.periods[~structure.closed].any():  # a power magnifies the error of a ratio
            error /= 4 * min(steps, 10**12)
        stepper, horizon = self._powers.stepper(self._start), FIRST_HORIZON
        while True:
            rounds = (steps - horizon) // period
            time = steps - rounds * period
            if rounds < 1 or self._powers.matrix.work(time + period, error) > work:
                return
            now, later = stepper.at(time, error), stepper.at(time + period, error)
            if self._looks_settled(now, later):
                yield from self._extrapolated(now, later, rounds)
            may_have_mixed = structure.count == period == 1 and steps >= 1000 * time
            if may_have_mixed and time >= _WORTH_A_SOLVE and self._has_mixed(time, steps):
                yield self._limit.widened(self._rtol / 4)
            horizon = (time + period) * 3 // 2

    def _looks_settled(self, now: Snapshot, later: Snapshot) -> bool:
        """A guess, which spares the solve for π while it cannot help."""
        states = now.support & self._circulating
        near_one = Bounds(1 - 2 * self._rtol, 1 + 2 * self._rtol)
        return not states.any() or ratio(later, now, states) in near_one

    def _extrapolated(self, now: Snapshot, later: Snapshot, rounds: int) -> Iterator[BoundsArray]:
        """The law after so many more periods, if the transient part of it is falling."""
        recurrent = self._structure.recurrent
        hazard = 1 - ratio(later, now, now.support & ~recurrent)
        if hazard.lower < 0 or (later.support & ~now.support & ~recurrent).any():
            return
        law = now.bounds()
        flow = passing = law * BoundsArray(~recurrent)
        for _ in range(self._period if passing.upper.any() else 0):
            flow = self._powers.weights.step(flow, left=True)
        inflow = flow * survival_sum(hazard, rounds)
        if (circulating := self._circulating).any():
            limit, phases = self._limit[circulating], self._phases[circulating]
            law[circulating] = limit * _envelope(law[circulating] / limit, phases)
            total = passing.sums(np.zeros(len(law), np.int64), 1)
            inflow[circulating] = BoundsArray([0.0], total.upper, total.exponent)
        law += inflow
        law[~recurrent] = passing[~recurrent] * survival_factor(hazard, rounds)
        yield law

    def _has_mixed(self, horizon: int, steps: int) -> bool:
        """Does Doeblin's bound put every entry of the law within a share rtol/4 of π?"""
        chances = self._toward_likeliest.at(horizon, 1e-3).bounds()
        # (1 - δ)ᵏ ≤ 2^(-kδ), and bounds this tight have lower ends above 2^(exponent - 2).
        needed = 2 - int(self._limit.exponent.min()) - math.floor(math.log2(self._rtol / 4))
        return bool(chances.lower.all()) and (
            (steps // horizon) >> 2 - int(chances.exponent.min()) >= needed
        )

    @cached_property
    def _toward_likeliest(self) -> Stepper:
        likeliest = np.arange(self._powers.size) == self._limit.exponent.argmax()
        return Powers(self._powers.weights).stepper(likeliest)

    @cached_property
    def _limit(self) -> BoundsArray:
        arithmetic = Proven(self._powers.weights, max(self._rtol / 16, MIN_RTOL))
        return stationary(arithmetic, self._structure.classes(closed_only=True))

    @cached_property
    def _circulating(self) -> np.ndarray:
        """A mask of the states that are recurrent but not absorbing."""
        component = self._structure.component
        return self._structure.recurrent & (np.bincount(component)[component] > 1)

    @cached_property
    def _phases(self) -> np.ndarray:
        """Numbers that two recurrent states share when they have the same class and phase."""
        structure, depths = self._structure, np.zeros(self._powers.size, np.int64)
        if self._period > 1:
            from scipy.sparse.csgraph import dijkstra

            graph, roots = self._powers.weights.pattern(), structure.classes(True).firsts
            distances = dijkstra(graph, indices=roots, unweighted=True, min_only=True)
            depths = np.where(structure.recurrent, distances, 0).astype(np.int64)
        periods = np.maximum(structure.periods[structure.component], 1)
        return depths % periods * structure.count + structure.component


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
