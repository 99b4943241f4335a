"""Bounds on all later vectors Mⁿv, once the chain has settled (Lemma 13).

Let a·x ≤ Mᵈx ≤ b·x and c·x ≤ Mˢv ≤ C·x, entry by entry. Since M ≥ 0, it follows that

    c·aᵏ·x ≤ Mˢ⁺ᵏᵈv ≤ C·bᵏ·x    for every k ≥ 0.

Here d is the period. The shape x is the stepped vector Mˢv itself, or a stationary vector, or the
slowest mode from the solver. The factors c and C are read off Mˢv or, where s steps are too many to
make, follow from `contraction`. A running sum or an absorbing state collects a geometric series.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice

import numpy as np

from markovkit.chains.arithmetic import Proven
from markovkit.chains.long_run import stationary
from markovkit.chains.transient.clock import Count, Time
from markovkit.chains.transient.contraction import steps_to_mix
from markovkit.chains.transient.merging import jump_chain
from markovkit.chains.transient.perron import Perron
from markovkit.chains.transient.questions import Question
from markovkit.chains.transient.stepping import Snapshot, StepMatrix, ratios
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rounding import allowance

MIXED_BITS = 48

_MODE_ITERATIONS = 25
_ACCURACIES = 1e-11, 4e-14  # of the slowest mode's rate; the second can be far slower to get

Mode = tuple[BoundsArray, Bounds]
"""A shape x over the moving states, and the range of Mx/x."""


@dataclass(frozen=True)
class Trend:
    """After start + k·period steps from the time `origin`, the question's entries are

        steady + fading·ρᵏ + inflow·(1 + ρ + ... + ρᵏ⁻¹)

    with ρ in `ratio`, but for an absolute error of 2**slack as in a `Snapshot`.
    """

    origin: Time
    start: int
    period: int
    ratio: Bounds
    steady: BoundsArray
    fading: BoundsArray
    inflow: BoundsArray
    slack: float = -math.inf

    def at(self, time: Time, is_continuous: bool) -> tuple[BoundsArray, float] | None:
        """The entries at a time and their slack, if the trend covers it."""
        count = Count(time - self.origin, is_continuous)
        if count.mean < self.start or (count.mean - self.start) % self.period and not is_continuous:
            return None
        if (growth := count.growth(self.ratio, self.start, self.period)) is None:
            return None
        slack = self.slack
        if count.is_random:
            slack = np.logaddexp2(slack, max(count.chernoff(self.start), -(2**40)))
        return self.steady + self.fading * growth[0] + self.inflow * growth[1], slack


class Trends:
    """The `moving` states follow a shape. On the left these are the transient states, and on the
    right all that are not zero for ever. `places` are the question's entries in a `Snapshot`.
    """

    def __init__(self, question: Question, matrix: StepMatrix, places: np.ndarray) -> None:
        self._question, self._matrix, self._places = question, matrix, places
        self._structure = structure = Structure(question.weights)
        if question.left:
            self._moving, periods = ~structure.recurrent, structure.periods
        else:
            self._moving = structure.can_reach(question.vector.bounds.nonzero())
            periods = structure.periods[structure.component[self._moving]]
        self.period = 1 if question.is_continuous else math.lcm(*set(periods.tolist()) - {0})
        self.is_fading = self._moving.any() and not (self._moving & structure.recurrent).any()
        self.may_solve, self._accuracy = False, _ACCURACIES[0]
        self.spread = math.inf  # of the latest ratios
        self._previous: Snapshot | None = None

    def sharpen(self, steps: int, rtol: float) -> None:
        """Find the slowest mode anew if so many steps magnify the error of its rate too much."""
        if self._accuracy != _ACCURACIES[0] or not self.is_fading or not (mode := self._mode):
            return
        if 4 * steps * (mode[1].upper - mode[1].lower) + Fraction(4 * self._accuracy) > rtol:
            self._accuracy = _ACCURACIES[1]
            del self._mode
            vars(self).pop("mixed", None)

    def seen(self, now: Snapshot, tolerance: float) -> Iterator[Trend]:
        """The trends from a stepped vector, unless it is clearly not within `tolerance` of one."""
        moving = np.pad(self._moving, (0, self._matrix.size - len(self._moving)))
        if self._question.left and not self._looks_settled(now, tolerance):
            return
        shape = now.masked(moving)
        later, _ = self._matrix.advance(shape, self.period)
        if (later.support & moving & ~shape.support).any():
            return
        ratio = ratios(later, shape, shape.support)
        self.spread = float(min(ratio.upper - ratio.lower, Fraction(1)))
        if self.spread > tolerance * ratio.upper or (steady := self._steady(now, moving)) is None:
            return

        def trend(shape: Snapshot, later: Snapshot, ratio: Bounds, factor: BoundsArray) -> Trend:
            fading = shape.take(self._places).bounds() * factor
            inflow = later.take(self._places).bounds().masked(self._collects) * factor
            return Trend(
                now.origin, now.steps, self.period, ratio, steady, fading, inflow, now.slack
            )

        yield trend(shape, later, ratio, BoundsArray([1.0]).widened(allowance(0, now.error)))
        if self.period == 1 and (mode := self._mode_if_affordable()):
            x, padded = mode[0], BoundsArray(np.zeros(self._matrix.size))
            padded[moving] = x
            factor = (now.take(moving).bounds() / x).envelope(np.zeros(len(x), int))[:1]
            shape = Snapshot.of(padded)
            yield trend(shape, self._matrix.advance(shape, 1)[0], mode[1], factor)

    def averaged(self, now: Snapshot) -> Trend | None:
        """On the right, P does not raise Σ π·|v − m| for a constant m. So the states that π finds
        likely have settled long before the unlikely ones.
        """
        question, states = self._question, self._question.states
        if question.left or self._structure.count > 1 or self._limit is None:
            return None
        vector = now.take(np.arange(question.weights.size)).bounds()
        mean = (self._limit * vector).total().upper_ends()
        deviation = (
            (self._limit * vector.difference(mean[np.zeros(len(vector), int)])[0])
            .total()
            .upper_ends()
        )
        reach, means = deviation / self._limit[states], mean[np.zeros(len(states), int)]
        least, is_negative = means.difference(reach)
        entries = least.masked(~is_negative).up_to(means + reach)
        so_far = now.take(self._places).bounds()
        return self._trend(now.origin, now.steps, Bounds.of(1), entries, so_far, now.slack)

    @cached_property
    def mixed(self) -> Trend | None:
        """The trend of an irreducible chain from the step by which it has surely mixed."""
        with suppress(PrecisionError, TooLargeError):  # only a shortcut is lost
            if self._structure.count == 1 and self._question.vector.bounds.nonzero().any():
                return self._mixed_chain()
            if self.is_fading and not self._question.left:
                return self._mixed_survivors()
        return None

    def _mixed_chain(self) -> Trend | None:
        question = self._question
        if self._limit is None or self.period > 1:
            return None
        if (steps := steps_to_mix(question.weights, self._limit, MIXED_BITS)) is None:
            return None
        if question.left:
            entries = self._limit
        else:
            mean = (self._limit * question.vector.bounds).total()
            entries = mean[np.zeros(question.weights.size, int)]
        return self._from_step(steps, entries.widened(2.0**-MIXED_BITS), Bounds.of(1), self._limit)

    def _mixed_survivors(self) -> Trend | None:
        """Qˢv/x is nearly constant if the tilted chain has mixed, and a left mode y tells which
        constant, since y·Qˢv is known.
        """
        question, moving = self._question, self._moving
        component = self._structure.component[moving]
        if np.ptp(component) or self._structure.periods[component[0]] != 1 or not self._mode:
            return None
        (x, ratio), perron = self._mode, self._perron
        sources, targets, rates = perron.tilted(x)
        tilted = jump_chain(sources, targets, rates)
        # π is a ratio of sums of products of fewer than n rates (the matrix-tree theorem), and a
        # conductance has two more.
        limit = _limit(tilted, 1e-3).widened(allowance(0, 2 * (len(x) + 1) * rates.width()))
        if (steps := steps_to_mix(tilted, limit, MIXED_BITS)) is None or ratio.lower <= 0:
            return None
        y, left_ratio = _slowest(perron.mirrored(), self._accuracy)
        drift = float(min(steps * (ratio.upper / ratio.lower - 1), Fraction(1)))
        if (growth := Count(steps, False).growth(left_ratio, 0, 1)) is None:
            return None
        constant = growth[0] * (y * question.vector.bounds[moving]).total() / (y * x).total()
        entries = BoundsArray(np.zeros(len(moving)))
        entries[moving] = x * constant.widened(allowance(0, 2 * 2.0**-MIXED_BITS + drift))
        return self._from_step(steps, entries, ratio, y)

    def _from_step(self, steps: int, vector: BoundsArray, ratio: Bounds, y: BoundsArray) -> Trend:
        """y·Mⁿv never rises, which bounds the terms of a running sum before that step."""
        states, terms = self._question.states, BoundsArray(np.zeros(len(vector)))
        if self._question.is_cumulative:
            most = (y * self._question.vector.bounds[self._moving]).total() / y
            terms[self._moving] = terms[self._moving].up_to(most.clip(upper=1))
        return self._trend(0, steps, ratio, vector[states], terms[states] * steps, -math.inf)

    def _trend(
        self,
        origin: Time,
        start: int,
        ratio: Bounds,
        entries: BoundsArray,
        sums: BoundsArray,
        slack: float,
    ) -> Trend:
        """Of entries that fall by `ratio`, or of their running sums."""
        zeros = BoundsArray(np.zeros(len(entries)))
        if self._question.is_cumulative:
            return Trend(origin, start, 1, ratio, sums, zeros, entries, slack)
        return Trend(origin, start, 1, ratio, zeros, entries, zeros, slack)

    def _mode_if_affordable(self) -> Mode | None:
        if self._moving.all():
            return BoundsArray(self._moving), Bounds.of(1)
        return self._mode if self.is_fading and self.may_solve else None

    @cached_property
    def _mode(self) -> Mode | None:
        with suppress(PrecisionError, TooLargeError):
            return _slowest(self._perron, self._accuracy)
        return None

    @cached_property
    def _perron(self) -> Perron:
        return Perron(self._question.weights, self._moving, self._question.left)

    # On the left, the closed classes of several states.

    def _steady(self, now: Snapshot, moving: np.ndarray) -> BoundsArray | None:
        """In each phase of a closed class the law stays between two multiples of π, but for the
        transient mass that is still to come.
        """
        entries, circulating = now.take(self._places).bounds(), self._circulating
        steady = entries.masked(~moving[self._places])
        if circulating.any():
            if self._limit is None:
                return None
            limit, to_come = self._limit[circulating], entries.masked(moving).total()
            multiples = limit * (entries[circulating] / limit).envelope(self._phases[circulating])
            steady[circulating] = multiples.up_to(multiples + to_come[np.zeros(len(limit), int)])
        return steady

    def _looks_settled(self, now: Snapshot, tolerance: float) -> bool:
        """A guess, which spares the solve for π while it cannot help."""
        before, self._previous = self._previous, now
        if not (states := now.support & self._circulating).any():
            return bool(self._moving.any() or not self._circulating.any())
        if before is None or (before.support & self._circulating & ~states).any():
            return False
        return ratios(before, now, states) in Bounds(1 - 100 * tolerance, 1 + 100 * tolerance)

    @cached_property
    def _collects(self) -> np.ndarray:
        """Which of the question's entries are running sums or absorbing states."""
        if self._question.left:
            return self._structure.recurrent & ~self._circulating
        return np.full(len(self._places), self._question.is_cumulative)

    @cached_property
    def _circulating(self) -> np.ndarray:
        component = self._structure.component
        is_shared = np.bincount(component)[component] > 1
        return self._structure.recurrent & is_shared & self._question.left

    @cached_property
    def _limit(self) -> BoundsArray | None:
        with suppress(PrecisionError, TooLargeError):
            return _limit(self._question.weights, 2e-14)
        return None

    @cached_property
    def _phases(self) -> np.ndarray:
        """Numbers that two recurrent states share when they have the same class and phase."""
        structure = self._structure
        if self.period == 1:
            return structure.component
        from scipy.sparse.csgraph import dijkstra

        graph, roots = self._question.weights.pattern(), structure.classes(True).firsts
        distances = dijkstra(graph, indices=roots, unweighted=True, min_only=True)
        depths = np.where(structure.recurrent, distances, 0).astype(np.int64)
        periods = np.maximum(structure.periods[structure.component], 1)
        return depths % periods * structure.count + structure.component


def _slowest(perron: Perron, rtol: float) -> Mode:
    """The shape is scaled to at most 1. The range of Mx/x has no place below 0."""
    for shape, rate in islice(perron.approximations(rtol), _MODE_ITERATIONS):
        x = shape.scaled(-math.ceil(shape.log2().max()))
        if rate.within(rtol):
            break
    return x, Bounds(max(1 - rate.upper, Fraction(0)), 1 - rate.lower)


def _limit(weights: Weights, rtol: float) -> BoundsArray:
    return stationary(Proven(weights, rtol), Structure(weights).classes(closed_only=True))
