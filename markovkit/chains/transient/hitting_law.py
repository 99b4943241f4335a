"""The whole distribution of a hitting time T, the first t ≥ 0 at which the chain is in a target.

Live states are those outside the target that can still reach it. A step into the target goes to an
extra state, "arriving", and the next step on to "arrived". Steps to states that can never reach the
target go to "straying" and "strayed" likewise. P(T = t), P(T ≤ t) and P(T > t) are then each the
chance to be in some set at time t, so none is found by subtracting another from 1.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from functools import cache, cached_property, partial, reduce
from typing import Any

import numpy as np
from flint import arb

from markovkit.chains import hitting
from markovkit.chains.answers import Starts, evaluate
from markovkit.chains.states import is_list
from markovkit.chains.transient.balls import (
    SPARE_BITS,
    enclosure,
    floored,
    floored_array,
    is_tight,
)
from markovkit.chains.transient.exact_powers import ExactPowers
from markovkit.chains.transient.first_time import first_time
from markovkit.chains.transient.hazards import (
    ALIVE,
    ARRIVED,
    ARRIVING,
    CDF,
    LIVE,
    LOST,
    MASS,
    STRAYED,
    STRAYING,
    Hazards,
    Parts,
)
from markovkit.chains.transient.merging import merged
from markovkit.chains.transient.powers import Powers, whole_steps
from markovkit.errors import InputError, PrecisionError
from markovkit.machine import require_memory
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_flint, precision, to_flint, to_fraction


def require_room(states: int, transitions: float) -> None:
    """Refuse a chain that is too large. A caller that builds the chain should ask first."""
    job = f"The distribution of a time on {states:,} states"
    require_memory(50 * transitions + 250 * states, job, "Simulate it instead.")


class HittingDistribution:
    """`law` maps starting states to probabilities; None stands for the worst start at each time.

    Each method takes one argument or a list of them, and gives one answer or a list.
    """

    def __init__(
        self, weights: Weights, target: np.ndarray, law: Mapping[int, Fraction] | None
    ) -> None:
        require_room(weights.size, len(weights.indices))
        roots = np.arange(weights.size) if law is None else np.array(list(law))
        structure = Structure(weights, target, roots)
        hopeful = structure.can_reach(target)
        live = np.flatnonzero(hopeful & ~target)
        extra = len(live) - 1  # plus a part's number is that extra state
        renumber = np.where(target, extra + ARRIVING, extra + STRAYING)
        renumber[live] = np.arange(len(live))
        sinks = [extra + ARRIVED] * 2 + [extra + STRAYED] * 2
        self._powers = Powers(merged(weights, live, renumber, sinks))
        self._part = np.append(np.full(len(live), LIVE), [ARRIVING, ARRIVED, STRAYING, STRAYED])
        self._starts = renumber[roots]
        self._shares = None if law is None else list(law.values())
        self._can_stray = bool((structure.reached & ~hopeful).any())
        self._is_bounded = not structure.periods[structure.component[live]].any()
        self._tail: Parts = ALIVE + LOST if self._can_stray else ALIVE
        exits = (ARRIVING, STRAYING) if self._can_stray else (ARRIVING,)
        self._hazards = Hazards(self._powers, self._part, self._starts, exits)
        self._exact_powers = ExactPowers(self._powers.weights)
        self._stepper = cache(lambda parts: self._powers.stepper(self._indicator(parts)))

    def __repr__(self) -> str:
        return f"HittingDistribution(states on the way to the target: {self._powers.size - 4:,})"

    def tail(self, steps: Any, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """P(T > steps), which includes the chance never to reach the target."""
        return self._answer(self._tail, steps, exact, rtol)

    def cdf(self, steps: Any, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """P(T ≤ steps)."""
        return self._answer(CDF, steps, exact, rtol)

    def mass(self, steps: Any, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """P(T = steps)."""
        if self._shares is None:
            raise InputError("the worst start changes with time, so it has no mass; name a start")
        return self._answer(MASS, steps, exact, rtol)

    def probability(self, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """P(T < ∞)."""
        check_rtol(rtol)
        if not self._can_stray or self._shares is None:
            return (Fraction if exact else Bounds.of)(int(not self._can_stray))
        law: dict[int, Fraction] = defaultdict(Fraction)  # several starts may have been merged
        for start, share in zip(self._starts.tolist(), self._shares):
            law[start] += share
        formula = partial(hitting.probability, target=self._indicator(CDF))
        starts = Starts.of(Weights.from_rows([law]))
        return evaluate(self._powers.weights, formula, starts, exact, rtol)[0]

    def quantile(self, level: Any, *, exact: bool = False, rtol: float = RTOL) -> Any:
        """The least t with P(T ≤ t) ≥ level, or infinity if there is none."""
        check_rtol(rtol)
        if is_list(level):
            return [self.quantile(each, exact=exact, rtol=rtol) for each in level]
        share = to_fraction(level, "the level of a quantile")
        if not 0 <= share <= 1:
            raise InputError(f"the level of a quantile must be from 0 to 1, not {level!r}")
        if share and not self._attains(share):
            return math.inf if exact else Bounds.of(math.inf)

        def excess(time: int, tolerance: Fraction | None) -> Bounds | Fraction:
            parts = CDF if 2 * share <= 1 else self._tail  # the smaller is the more accurate
            value = self._bounds(parts, time, tolerance) if tolerance else self._exact(parts, time)
            return share - value if parts == CDF else value - (1 - share)

        return first_time(excess, self._powers.size, exact, rtol)

    def _answer(self, parts: Parts, steps: Any, exact: bool, rtol: float) -> Any:
        check_rtol(rtol)
        if is_list(steps):
            times = [whole_steps(each) for each in steps]
            answers = {time: self._answer(parts, time, exact, rtol) for time in sorted(set(times))}
            return [answers[time] for time in times]
        time = whole_steps(steps)
        return self._exact(parts, time) if exact else self._bounds(parts, time, rtol)

    def _indicator(self, parts: Parts) -> np.ndarray:
        return np.isin(self._part, parts)

    def _exact(self, parts: Parts, time: int) -> Fraction:
        time = min(time, self._powers.size) if self._is_bounded else time
        values = self._exact_powers.apply(self._indicator(parts), time, self._starts)
        return from_flint(self._combine(values, min if parts == CDF else max))

    def _bounds(self, parts: Parts, time: int, rtol: float | Fraction) -> Bounds:
        def leap(work: int) -> BoundsArray | None:
            leaps = self._hazards.leaps(parts, time, float(rtol), work)
            return next((x for x in leaps if is_tight(self._combine_array(x, parts), rtol)), None)

        found = self._powers.sparse_bounds(self._stepper(parts), time, rtol, leap, self._starts)
        if found is not None:
            bounds = self._combine_array(found, parts)
        else:
            balls = self._powers.balls(self._stepper(parts), time, rtol)
            with precision(self._powers.bits(time, rtol)):
                worst = arb.min if parts == CDF else arb.max
                bounds = enclosure(self._combine([balls[i] for i in self._starts], worst))
        if not is_tight(bounds, rtol):
            raise PrecisionError(f"the probability is {bounds}; no tighter bounds could be proved")
        return floored(Bounds(bounds.lower, min(bounds.upper, 1)))

    def _combine(self, values: list[Any], worst: Any) -> Any:
        """One answer from those of the starts, which are flint's rationals or balls."""
        if self._shares is None:
            return reduce(worst, values)
        return sum(value * to_flint(share) for value, share in zip(values, self._shares))

    def _combine_array(self, values: BoundsArray, parts: Parts) -> Bounds:
        values = floored_array(values, SPARE_BITS)
        if self._shares is not None:
            return values[0] if len(values) == 1 else (values * self._share_bounds).sum()
        if parts != CDF:
            return values.max()
        if not values.lower.all():
            return Bounds(0, values[int(values.exponent.argmin())].upper)
        return 1 / (BoundsArray([1.0]) / values).max()

    @cached_property
    def _share_bounds(self) -> BoundsArray:
        return BoundsArray.of(self._shares or [])

    def _attains(self, level: Fraction) -> bool:
        """Is P(T ≤ t) ≥ level > 0 at some finite time?"""
        chance = self.probability(rtol=1e-12)
        if level not in chance:
            return level < chance.lower
        if level == 1:
            return self._is_bounded and not self._can_stray
        chance = self.probability(exact=True)
        return level < chance or (level == chance and self._is_bounded)
