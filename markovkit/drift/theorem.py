"""What a multiplicative drift proves about the absorption time T.

Let ψ vanish at all plus, be at least ψmin > 0 elsewhere, and satisfy E[ψ'] ≤ (1 - ρ) ψ. With
S = ψ(start)/ψmin, Markov's inequality gives P(T > t) ≤ S (1 - ρ)^t, and the multiplicative drift
theorem gives E[T] ≤ (1 + log S)/ρ. Both are evaluated in ball arithmetic and rounded up.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import arb

from markovkit.errors import InputError
from markovkit.numbers.rationals import (
    decimal_text,
    fraction_text,
    from_point,
    precision,
    to_flint,
    to_fraction,
    whole_number,
)

SMALLEST_TAIL = Fraction(1, 10**1000)
_BITS = 128  # whatever precision the caller has set for python-flint


def _rounded_up(ball: arb) -> Fraction:
    return Fraction(decimal_text(from_point(ball.upper()), 12, "up"))


def _log(value: Fraction) -> arb:
    """To full relative accuracy, however near the value is to 0 or to 1."""
    return arb(to_flint(value - 1)).log1p() if 2 * value > 1 else arb(to_flint(value)).log()


@precision(_BITS)
def geometric_tail(spread: Fraction, contraction: Fraction, steps: int) -> Fraction:
    """An upper bound on min(1, S (1 - ρ)^t)."""
    if steps == 0 or contraction == 1:
        return Fraction(steps == 0)
    exponent = _log(spread) + steps * _log(1 - contraction)
    if not exponent < 0:
        return Fraction(1)
    if exponent < _log(SMALLEST_TAIL):
        return SMALLEST_TAIL
    return min(Fraction(1), _rounded_up(exponent.exp()))


@precision(_BITS)
def geometric_mean(spread: Fraction, contraction: Fraction) -> Fraction:
    """An upper bound on (1 + log S)/ρ."""
    return _rounded_up(1 + _log(spread)) / contraction


@dataclass(frozen=True)
class Theorem:
    """On every cycle with n ≥ `shortest`, from every start, ρ ≥ rate/n and S ≤ constant · n."""

    rate: Fraction
    constant: Fraction
    shortest: int

    def tail_bound(self, n: int, steps: int) -> Fraction:
        """An upper bound on P(T > steps)."""
        return geometric_tail(*self._constants(n), whole_number(steps, 0, "steps"))

    def mean_bound(self, n: int) -> Fraction:
        """An upper bound on E[T]."""
        return geometric_mean(*self._constants(n))

    @precision(_BITS)
    def steps(self, n: int, eps: Any) -> int:
        """A number of steps t with P(T > t) ≤ eps."""
        if not 0 < (chance := to_fraction(eps, "eps")) < 1:
            raise InputError("eps must lie strictly between 0 and 1")
        spread, contraction = self._constants(n)
        return math.ceil(_rounded_up(_log(spread / chance)) / contraction)

    def _constants(self, n: int) -> tuple[Fraction, Fraction]:
        n = whole_number(n, self.shortest, "the length of the cycle")
        return self.constant * n, self.rate / n

    def __str__(self) -> str:
        return (
            f"on every cycle with n ≥ {self.shortest}, from every start, P(T > t) ≤ ε once "
            f"t ≥ {_upper_text(1 / self.rate)} n log({_upper_text(self.constant)} n/ε)"
        )


def _upper_text(value: Fraction) -> str:
    """A short fraction as it is, and any other rounded up, which keeps the theorem true."""
    text = fraction_text(value)
    if len(text) > 7:
        return decimal_text(value, 5, "up")
    return text if value.denominator == 1 else f"({text})"
