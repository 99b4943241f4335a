"""`Bounds`: an interval with exact ends that is proved to contain a number."""

import math
import numbers
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import arb

from markovkit.errors import InputError, PrecisionError
from markovkit.numbers.rationals import (
    coprime_fraction,
    decimal_text,
    fraction_text,
    from_point,
    precision,
    to_flint,
)

RTOL = 1e-9

Exact = Fraction | float  # the only float is math.inf


@dataclass(frozen=True, repr=False, eq=False)
class Bounds:
    """The true value lies in [lower, upper]. The ends are Fractions, or both are `math.inf`.

    Arithmetic with other Bounds and exact numbers is interval arithmetic, without rounding.

    >>> Bounds(Fraction(33333, 10**5), Fraction(33334, 10**5))
    Bounds(0.3333)
    """

    lower: Any
    upper: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "lower", _exact(self.lower))
        object.__setattr__(self, "upper", _exact(self.upper))
        if self.lower is not self.upper and self.lower > self.upper:
            raise InputError("the lower bound is above the upper bound")

    @classmethod
    def of(cls, value: "Bounds | Exact | int") -> "Bounds":
        """An exact number as an interval of no width; Bounds pass through."""
        return value if isinstance(value, Bounds) else cls(value, value)

    @property
    def is_infinite(self) -> bool:
        return isinstance(self.lower, float)

    @property
    def midpoint(self) -> Exact:
        return (self.lower + self.upper) / 2

    def within(self, rtol: float) -> bool:
        """Is the width at most `rtol` times the smallest magnitude in the interval?"""
        if self.lower == self.upper:
            return True
        smallest: Fraction = self.lower if self.lower > 0 else -self.upper
        return self.upper - self.lower <= smallest * Fraction(rtol)

    def __contains__(self, value: Any) -> bool:
        if isinstance(value, Bounds):
            return self.lower <= value.lower and value.upper <= self.upper
        if isinstance(value, numbers.Rational):
            value = _exact(value)
        return bool(self.lower <= value <= self.upper)

    def __eq__(self, other: Any) -> bool:
        """Bounds are equal if their ends are. With a number it is the true value that counts."""
        if isinstance(other, Bounds):
            return bool(self.lower == other.lower and self.upper == other.upper)
        if not isinstance(other, numbers.Real):
            return NotImplemented
        if other in self and self.lower != self.upper:
            raise PrecisionError(f"the bounds leave open if {self} equals {other}; use `in`")
        return other in self

    def __hash__(self) -> int:
        return hash(self.lower if self.lower == self.upper else (self.lower, self.upper))

    def __lt__(self, other: Any) -> bool:
        """Like each ordering, this holds or fails for the true values, or else it raises."""
        other = Bounds.of(other)
        if self.upper < other.lower or self.lower >= other.upper:
            return bool(self.upper < other.lower)
        raise PrecisionError(
            f"the bounds on {self} and {other} overlap, so they give no order; to sort them or "
            "pick the largest anyway, use key=float"
        )

    def __gt__(self, other: Any) -> bool:
        return Bounds.of(other) < self

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __float__(self) -> float:
        if self.is_infinite:
            return math.inf
        # Returning inf or 0.0 here would pass a finite, positive number off as something else.
        with suppress(OverflowError):
            (a, b), (c, d) = self.lower.as_integer_ratio(), self.upper.as_integer_ratio()
            if abs(middle := (a * d + c * b) / (2 * b * d)) >= 2.0**-1022 or a * d == -c * b:
                return middle
        raise PrecisionError(f"{self} is outside the range of a float; use .lower and .upper")

    def __int__(self) -> int:
        return self._settled(int)

    def __round__(self, places: int | None = None) -> Any:
        return self._settled(lambda end: round(end, places))

    def _settled(self, rounding: Callable[[Any], Any]) -> Any:
        if (rounded := rounding(self.lower)) != rounding(self.upper):
            raise PrecisionError(f"the ends of {self!r} round apart; use .lower or .upper")
        return rounded

    def __str__(self) -> str:
        """The digits to which both ends round alike; the two ends if there are none."""
        if self.is_infinite:
            return "inf"
        if self.lower == self.upper and self.lower.denominator == 1 and abs(self.lower) < 10**12:
            return str(self.lower)
        for digits in range(12, 0, -1) if self.lower else ():
            if (text := decimal_text(self.lower, digits)) == decimal_text(self.upper, digits):
                return text
        return f"[{decimal_text(self.lower, 3, 'down')}, {decimal_text(self.upper, 3, 'up')}]"

    def __repr__(self) -> str:
        return f"Bounds({self})"

    def __format__(self, spec: str) -> str:
        """As for a float; but both ends are shown if they differ in the digits asked for."""
        if not spec.endswith(tuple("eEfFgGn%")):
            return format(str(self), spec)
        lower, upper = (format(float(Bounds.of(end)), spec) for end in (self.lower, self.upper))
        return lower if lower == upper else f"{lower}..{upper.strip()}"

    def __neg__(self) -> "Bounds":
        return self * -1

    def __add__(self, other: Any) -> "Bounds":
        other = Bounds.of(other)
        if self.is_infinite or other.is_infinite:
            return Bounds.of(math.inf)
        return Bounds(self.lower + other.lower, self.upper + other.upper)

    def __sub__(self, other: Any) -> "Bounds":
        return self + -Bounds.of(other)

    def __rsub__(self, other: Any) -> "Bounds":
        return -self + other

    def __mul__(self, other: Any) -> "Bounds":
        other = Bounds.of(other)
        if self.is_infinite or other.is_infinite:
            if min(self.lower, other.lower) <= 0:
                raise InputError("infinite bounds can only be added, or scaled by a number > 0")
            return Bounds.of(math.inf)
        products = [a * b for a in (self.lower, self.upper) for b in (other.lower, other.upper)]
        return Bounds(min(products), max(products))

    def __pow__(self, power: int) -> "Bounds":
        if not isinstance(power, int):
            return NotImplemented
        if power < 0:
            return 1 / self**-power
        ends = [self.lower**power, self.upper**power, *[0] * (power > 0 and 0 in self)]
        return Bounds(min(ends), max(ends))

    def __truediv__(self, other: Any) -> "Bounds":
        other = Bounds.of(other)
        if 0 in other:
            raise ZeroDivisionError("the divisor's bounds contain zero")
        return self * Bounds(1 / other.upper, 1 / other.lower)  # 1/inf is 0

    def __rtruediv__(self, other: Any) -> "Bounds":
        return Bounds.of(other) / self

    def log(self) -> "Bounds":
        """The natural logarithm, which a float can hold when the number itself is too large."""
        if self.is_infinite:
            return self
        if self.lower <= 0:
            raise InputError("the logarithm needs bounds above zero")
        with precision(128):
            lower, upper = (arb(to_flint(end)).log() for end in (self.lower, self.upper))
            return Bounds(from_point(lower.lower()), from_point(upper.upper()))

    __radd__ = __add__
    __rmul__ = __mul__


def _exact(value: Any) -> Exact:
    if type(value) is Fraction and type(value.numerator) is type(value.denominator) is int:
        return value
    if isinstance(value, numbers.Rational):  # a NumPy integer inside a Fraction would wrap around
        return coprime_fraction(int(value.numerator), int(value.denominator))
    return math.inf if value == math.inf else Fraction(*value.as_integer_ratio())


def check_rtol(rtol: float) -> None:
    if not (isinstance(rtol, float) and 0 < rtol < 1):
        raise InputError(f"rtol must be a float between 0 and 1, not {rtol!r}")


def number_json(value: Bounds | Exact | int) -> dict[str, str | None]:
    """The JSON form of a number: strings, with the two ends rounded outward."""
    bounds = Bounds.of(value)
    if bounds.is_infinite:
        return {"exact": "inf", "lower": "inf", "upper": "inf"}
    digits = 15
    while digits < 1000 and bounds.lower != bounds.upper and bounds.within(10.0 ** (2 - digits)):
        digits += 3  # keep rounding from widening an interval that is tighter than usual
    return {
        "exact": fraction_text(bounds.lower) if bounds.lower == bounds.upper else None,
        "lower": decimal_text(bounds.lower, digits, "down"),
        "upper": decimal_text(bounds.upper, digits, "up"),
    }
