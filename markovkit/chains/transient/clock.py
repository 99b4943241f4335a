"""Times, and the number N of steps that a chain has made by a time.

In discrete time N = t. A chain with rates is its uniformised chain stepped at the rate Λ, so N is
a Poisson variable with mean Λt (Lemma 12). The mean of N is called the time in ticks.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from flint import arb

from markovkit.chains.transient.balls import as_array, ball
from markovkit.errors import InputError
from markovkit.kernels import kernel
from markovkit.numbers import wide, wide_arrays
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import (
    decimal_text,
    from_point,
    precision,
    to_fraction,
    whole_number,
)

Time = int | Fraction

_NEVER = -(2**24)  # two to this power is far below the least probability that is reported


def read_time(value: object, rate: Fraction | None = None) -> Time:
    """A number of steps or, if the chain has a `rate`, any time ≥ 0."""
    if rate is None:
        return whole_number(value, 0, "the number of steps")
    time = to_fraction(value, "the time")
    if isinstance(value, bool) or time < 0:
        raise InputError("the time must be a number that is not below zero")
    return time


def read_ticks(value: object, rate: Fraction | None, exact: bool) -> Time:
    time = read_time(value, rate)
    if time:
        require_rational(rate, exact)
    return time * rate if time and rate else int(time)


def require_rational(rate: Fraction | None, exact: bool) -> None:
    if exact and rate is not None:
        raise InputError(
            "in continuous time this answer is in general irrational; ask for bounds, with a "
            "smaller rtol for more digits"
        )


def time_text(time: Time) -> str:
    if time.denominator == 1 and time < 10**15:
        return f"{time.numerator:,}"
    return decimal_text(time, 3) if time >= 10**15 else format(Bounds.of(time), ".12g")


@dataclass(frozen=True)
class Count:
    """The law of N. A chance below 2**-bits counts as negligible."""

    mean: Time
    is_poisson: bool

    @property
    def is_random(self) -> bool:
        return self.is_poisson and self.mean > 0

    def first(self, bits: int) -> int:
        """An n for which N < n is negligible: P(N ≤ μ − x) ≤ exp(−x²/2μ), and 2 ln 2 < 7/5.

        It never falls as μ rises.
        """
        if not self.is_random:
            return int(self.mean)
        whole = math.floor(self.mean)
        return max(whole - math.isqrt((whole + 1) * (bits * 7 // 5 + 1)) - 1, 0)

    def last(self, bits: int) -> int:
        """An n for which N ≥ n is negligible, unless N is always n."""
        least = math.ceil(self.mean)
        if not self.is_random:
            return least
        candidates = range(least, least + 2 * math.isqrt(least * bits) + 2 * bits)
        return least + bisect_left(candidates, True, key=lambda n: self.chernoff(n) <= -bits)

    def chernoff(self, n: int) -> int:
        """At least log₂ P(N ≤ n) for n ≤ μ, and log₂ P(N ≥ n) for n ≥ μ."""
        with precision(64 + max(n, int(self.mean)).bit_length()):
            mean = ball(self.mean)
            exponent = (n * (mean / n).log() if n else 0) + n - mean
            return math.ceil(from_point((exponent / arb.const_log2()).upper()))

    def chances(self, first: int, last: int) -> tuple[np.ndarray, float]:
        """P(N = n) for n from first to last as wide numbers, and the sum of their errors."""
        if not self.is_random:
            return np.array([wide.ONE]), 0.0
        with precision(256):
            mean = ball(self.mean)
            chance = (first * mean.log() - mean - arb(first + 1).lgamma()).exp()
            start = wide_arrays.from_exact([from_point(chance.mid()), Fraction(self.mean)])
        # Each step has a product, a quotient and the error of the mean.
        return _poisson(start, first, last), (3 * (last - first) + 2) * wide.ERROR

    def growth(
        self, ratio: Bounds, start: int, period: int
    ) -> tuple[BoundsArray, BoundsArray] | None:
        """With K = (N − start)/period, the means of ρᴷ and of 1 + ρ + ... + ρᴷ⁻¹ over N ≥ start.

        ρ is any number in `ratio`. None means that N may well be below `start`, or that ρᴷ is vast.
        """
        if self.is_random and start >= self.mean * min(ratio.lower, Fraction(1)):
            return None
        least, most = (self._growth(end, start, period) for end in (ratio.lower, ratio.upper))
        if least is None or most is None:
            return None
        power, series = least[0].up_to(most[0]), least[1].up_to(most[1])
        if not self.is_random:
            return power, series
        # The closed forms run over N < start too. That part is within Chernoff's bound.
        early = max(self.chernoff(start), _NEVER)
        return power.blurred(early), series.blurred(early + start.bit_length())

    def _growth(self, ratio: Fraction, start: int, period: int) -> list[BoundsArray] | None:
        rounds = Fraction(self.mean - start, period)
        if ratio == 1 or (rounds == 0 and not self.is_random):
            return [BoundsArray([1.0]), BoundsArray.of([rounds])]
        if ratio == 0:
            return [BoundsArray([0.0]), BoundsArray([1.0])]
        with precision(256):
            change = ball(ratio - 1)
            logarithm = change.log1p() if 2 * ratio > 1 else ball(ratio).log()
            if self.is_random:
                exponent = ball(self.mean) * change - start * logarithm
            else:
                exponent = ball(rounds) * logarithm
            if exponent < _NEVER:
                vanished = BoundsArray([0.0], [1.0], _NEVER)
                return [vanished, as_array(-1 / change * arb(1, 2.0**-200))]
            if not exponent < 1000:
                return None
            return [as_array(exponent.exp()), as_array(exponent.expm1() / change)]


@kernel
def _poisson(start: np.ndarray, first: int, last: int) -> np.ndarray:
    """`start` holds the first chance and the mean."""
    chances = np.empty((last - first + 1, 3))
    chance, mean = wide.load(start, 0), wide.load(start, 1)
    for n in range(first, last + 1):
        wide.store(chances, n - first, chance)
        chance = wide.divide(wide.multiply(chance, mean), (n + 1.0, 0.0, 0.0))
    return chances
