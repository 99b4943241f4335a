"""The mixing time: the least t at which the law is within ε of the stationary law π.

The distance is total variation, ½ Σ_j |Pᵗ(i, j) − π(j)|, from a given start or the worst one. It
never rises with t (Levin and Peres, Markov Chains and Mixing Times, chapter 4). See Lemma 17.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat

from markovkit import progress
from markovkit.chains.arithmetic import Proven, Rational
from markovkit.chains.long_run import stationary
from markovkit.chains.transient.balls import ball, enclosure
from markovkit.chains.transient.clock import Count, Time, time_text
from markovkit.chains.transient.evolution import law_question
from markovkit.chains.transient.exact_powers import ExactPowers
from markovkit.chains.transient.first_time import first_time
from markovkit.chains.transient.powers import WORK_LIMIT, Powers
from markovkit.chains.transient.questions import Flint, Goal, Question, Vector, log2
from markovkit.chains.transient.squaring import Squares
from markovkit.errors import InputError, PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers import wide_arrays
from markovkit.numbers.bounds import RTOL, Bounds, Exact, check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_flint, precision, to_fraction
from markovkit.numbers.rounding import allowance, rounded_up

MAX_DENSE_STATES = 6000

_ADVICE = "Name a start: the mixing time from one start needs no dense matrix."
_SPARSE_COST = 50  # of an entry in a sparse product, in entries of a dense one
_SERIES_BITS = 60


def mixing_time(
    weights: Weights,
    epsilon: object = "1/4",
    start: Mapping[int, Fraction] | None = None,
    exact: bool = False,
    rtol: float = RTOL,
    *,
    rate: Fraction | None = None,
) -> Bounds | Exact:
    check_rtol(rtol)
    level = to_fraction(epsilon, "epsilon")
    if not 0 < level < 1:
        raise InputError(f"epsilon must be between 0 and 1, not {epsilon!r}")
    distance: _Worst | _FromStart
    if start is None:
        states = np.arange(weights.size)
        question = Question(weights, Vector.indicator(states == 0), states, rate is not None, True)
        distance = _Worst(question, level)
    else:
        distance = _FromStart(law_question(weights, start, rate)[1])
    structure = distance.structure
    if (count := np.count_nonzero(structure.closed)) > 1:
        raise InputError(f"with {count:,} closed classes there is no one law to mix to")
    if (period := int(structure.periods[structure.closed][0])) > 1 and rate is None:
        # A start inside the class is in one phase at a time, and π gives each phase 1/period.
        one_phase = start is None or (len(start) == 1 and structure.recurrent.all())
        if one_phase and level < 1 - Fraction(1, period):
            return math.inf if exact else Bounds.of(math.inf)
        raise InputError(f"the chain has period {period}, so its law need not converge")
    if start is None and weights.size > MAX_DENSE_STATES:
        raise TooLargeError(
            f"the worst start is searched among at most {MAX_DENSE_STATES:,} states, and this "
            f"chain has {weights.size:,}. {_ADVICE}"
        )

    def excess(time: Time, tolerance: Fraction | None) -> Bounds | Fraction:
        value = distance.bounds(time, tolerance) if tolerance else distance.exact(int(time))
        return value - level

    return first_time(excess, distance.size, exact, rtol, rate)


class _Laws(NamedTuple):
    """Rows of floats ≥ 0. In each, the differences from a true law add up to at most `error`."""

    rows: np.ndarray
    error: float

    @classmethod
    def of(cls, law: BoundsArray) -> "_Laws":
        lower, upper = law.floats()
        return cls(upper[None], rounded_up(float((upper - lower).sum()), len(law)))

    def times(self, other: "_Laws") -> "_Laws":
        """True rows sum to 1, so errors add, with n roundings for n products in any order."""
        product = self.rows @ other.rows
        product[product < 2.0**-500] = 0  # subnormal numbers are slow; one more rounding covers it
        return _Laws(product, allowance(product.shape[1] + 1, self.error + other.error))


class _Distance:
    def __init__(self, question: Question) -> None:
        self.question, self.size = question, question.weights.size
        self.structure = Structure(question.weights)

    @cached_property
    def _exact_limit(self) -> np.ndarray:
        return stationary(Rational(self.question.weights), self.structure.classes(closed_only=True))

    @cached_property
    def _limit(self) -> _Laws:
        arithmetic = Proven(self.question.weights, 1e-13)
        return _Laws.of(stationary(arithmetic, self.structure.classes(closed_only=True)))

    def of(self, law: Sequence[Flint]) -> Flint:
        gaps: list[Flint] = [abs(chance - share) for chance, share in zip(law, self._exact_limit)]
        return sum(gaps[1:], gaps[0]) / 2

    def of_floats(self, laws: _Laws) -> tuple[np.ndarray, Fraction]:
        """The distance of each row, and the most by which it is off."""
        # A few rows at a time, so that the temporaries stay in the cache.
        blocks = np.array_split(laws.rows, min(laws.rows.size // 2**15 + 1, len(laws.rows)))
        sums = np.concatenate([np.abs(block - self._limit.rows).sum(axis=1) for block in blocks])
        error = laws.error + self._limit.error + allowance(self.size) * sums.max()
        return sums / 2, Fraction(rounded_up(error, 3)) / 2


class _FromStart(_Distance):
    @cached_property
    def _powers(self) -> Powers:
        return Powers(self.question)

    def bounds(self, time: Time, tolerance: Fraction) -> Bounds:
        goal = Goal(tolerance, log2(tolerance / self.size), is_search=True)
        if isinstance(law := self._powers.at([time], goal)[0], list) and goal.needs_balls:
            with precision(64 - log2(tolerance)):
                return enclosure(self.of([ball(x.lower).union(ball(x.upper)) for x in law]))
        distances, error = self.of_floats(
            _Laws.of(BoundsArray.of(law) if isinstance(law, list) else law)
        )
        return Bounds(-error, error) + distances[0]

    def exact(self, time: int) -> Fraction:
        return from_flint(self.of(ExactPowers(self.question).at([time])[0]))


class _Worst(_Distance):
    """All starts at once, by dense products: in floats while their error is small enough.

    A search never goes back before a time at which some start is still further than `level`. From
    then on only such starts are followed, so the bounds tell just on which side the distance is.
    """

    def __init__(self, question: Question, level: Fraction) -> None:
        super().__init__(question)
        self._level, self._balls = level, Squares(question)
        self._squares: list[_Laws] = []
        self._latest: tuple[Time, _Laws] | None = None

    def bounds(self, time: Time, tolerance: Fraction) -> Bounds:
        if tolerance > 2.0**-30 and (time + 1) * self.size < 10**11:
            with progress.task(f"Mixing: {time_text(time)} steps"):
                laws = self._laws(time)
            distances, error = self.of_floats(laws)
            if (largest := Bounds(-error, error) + distances.max()).lower > self._level:
                further = distances >= math.nextafter(self._level - error, -1)
                self._latest = (
                    time,
                    laws if further.all() else _Laws(laws.rows[further], laws.error),
                )
            return largest
        bits = self._balls.bits(time, tolerance)
        if self._balls.work(time, bits) * 2 > WORK_LIMIT:
            raise PrecisionError(f"the chain mixes too slowly for {self.size:,} starts. {_ADVICE}")
        with precision(bits):
            power = self._balls.apply(time, bits, arb_mat(np.eye(self.size, dtype=int).tolist()))
            return enclosure(reduce(arb.max, [self.of(law) for law in power.transpose().tolist()]))

    def exact(self, time: int) -> Fraction:
        ExactPowers(self.question).plan(time, vectors=self.size)
        starts = (Vector.indicator(mask) for mask in np.eye(self.size, dtype=bool))
        laws = (ExactPowers(replace(self.question, vector=x)).at([time])[0] for x in starts)
        return from_flint(max(self.of(law) for law in laws))

    def _laws(self, time: Time) -> _Laws:
        """A bisection mostly costs one product."""
        if time.denominator == 1 and time.numerator.bit_count() == 1:
            return self._square(time.numerator.bit_length() - 1)
        since, laws = self._latest or (0, _Laws(np.eye(self.size), 0.0))
        ticks, rest = divmod(time - since, 1)
        for place in range(ticks.bit_length()):
            if ticks >> place & 1:
                laws = laws.times(self._square(place))
        return self._within_a_tick(laws, rest) if rest else laws

    def _square(self, place: int) -> _Laws:
        squares, step = self._squares, self._step
        while len(squares) <= place:
            require_memory(40 * self.size**2, f"The mixing time of {self.size:,} states", _ADVICE)
            if not squares:
                identity = _Laws(np.eye(self.size), 0.0)
                is_continuous = self.question.is_continuous
                squares.append(
                    self._within_a_tick(identity, 1) if is_continuous else identity.times(step)
                )
                continue
            steps = 2 ** (len(squares) - 1)
            if self.question.is_continuous or steps * step.rows.size * _SPARSE_COST > self.size**2:
                squares.append(squares[-1].times(squares[-1]))
            else:
                squares.append(reduce(_Laws.times, [step] * steps, squares[-1]))
        return squares[place]

    def _within_a_tick(self, laws: _Laws, time: Time) -> _Laws:
        count = Count(time, True)
        chances, error = count.chances(0, count.last(_SERIES_BITS))
        first, *others = wide_arrays.to_floats(chances)
        total = first * laws.rows
        for chance in others:
            laws = laws.times(self._step)
            total += chance * laws.rows
        return _Laws(total, allowance(len(chances) + 2, laws.error + error + 2.0**-_SERIES_BITS))

    @cached_property
    def _step(self) -> _Laws:
        """P, which is kept sparse if that is faster."""
        from scipy.sparse import csr_array

        weights = self.question.weights
        (lower, upper), sources = weights.probabilities.floats(), weights.sources()
        matrix = csr_array((upper, (sources, weights.indices)), (self.size, self.size))
        error = allowance(np.diff(weights.indptr).max(), np.bincount(sources, upper - lower).max())
        return _Laws(
            matrix if matrix.nnz * _SPARSE_COST < self.size**2 else matrix.toarray(), error
        )
