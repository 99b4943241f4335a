"""`Bounds`: an interval with exact ends that is proved to contain a number."""

import math
import numbers
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar, Union, cast, overload

from flint import arb

from markovkit.errors import InputError, PrecisionError, TooLargeError
from markovkit.numbers.float_mode import require_standard_floats
from markovkit.numbers.formatting import format_exact
from markovkit.numbers.rationals import (
    coprime_fraction,
    decimal_text,
    fraction_text,
    from_point,
    precision,
    to_flint,
    to_fraction,
)

RTOL = 1e-9

Exact = Fraction | float  # the only float is math.inf
Operand = Union["Bounds", Fraction, float]
Rounded = TypeVar("Rounded")

_MAX_LOGARITHM = 10**7  # a Fraction near e to this power takes two megabytes
_TEXT_SPEC = re.compile(r"(.?[<>^])?([1-9][0-9]*)?s?", re.DOTALL)


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Bounds:
    """The true value lies in [lower, upper]. The ends are Fractions, or both are `math.inf`.

    Arithmetic with other Bounds and exact numbers is interval arithmetic, without rounding.

    >>> Bounds(Fraction(33333, 10**5), Fraction(33334, 10**5))
    Bounds(0.3333)
    """

    lower: Fraction
    upper: Fraction

    def __init__(self, lower: Exact, upper: Exact) -> None:
        object.__setattr__(self, "lower", _exact(lower))
        object.__setattr__(self, "upper", _exact(upper))
        if self.lower is not self.upper and self.lower > self.upper:
            raise InputError("the lower bound is above the upper bound")

    @classmethod
    def of(cls, value: Operand) -> "Bounds":
        """An exact number as an interval of no width; Bounds pass through."""
        return value if isinstance(value, Bounds) else cls(value, value)

    @property
    def is_infinite(self) -> bool:
        return isinstance(self.lower, float)

    @property
    def midpoint(self) -> Fraction:
        return (self.lower + self.upper) / 2

    def within(self, rtol: float | Fraction) -> bool:
        """Is the width at most `rtol` times the smallest magnitude in the interval?"""
        if self.lower == self.upper:
            return True
        smallest = self.lower if self.lower > 0 else -self.upper
        return self.upper - self.lower <= smallest * Fraction(rtol)

    def __contains__(self, value: Operand) -> bool:
        if isinstance(value, Bounds):
            return self.lower <= value.lower and value.upper <= self.upper
        if isinstance(value, numbers.Rational):
            value = _exact(value)
        return bool(self.lower <= value <= self.upper)

    def __eq__(self, other: object) -> bool:
        """Bounds are equal if their ends are. With a number it is the true value that counts."""
        if isinstance(other, Bounds):
            return bool(self.lower == other.lower and self.upper == other.upper)
        if not isinstance(other, numbers.Real):
            return NotImplemented
        is_inside = cast(Exact, other) in self
        if is_inside and self.lower != self.upper:
            raise PrecisionError(f"the bounds leave open if {self} equals {other}; use `in`")
        return is_inside

    def __hash__(self) -> int:
        return hash(self.lower if self.lower == self.upper else (self.lower, self.upper))

    def __lt__(self, other: Operand) -> bool:
        """Like each ordering, this holds or fails for the true values, or else it raises."""
        other = Bounds.of(other)
        if self.upper < other.lower or self.lower >= other.upper:
            return bool(self.upper < other.lower)
        raise PrecisionError(
            f"the bounds on {self} and {other} overlap, so they give no order; to sort them or "
            "pick the largest anyway, use key=float"
        )

    def __gt__(self, other: Operand) -> bool:
        return Bounds.of(other) < self

    def __le__(self, other: Operand) -> bool:
        return not self > other

    def __ge__(self, other: Operand) -> bool:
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

    __trunc__ = __int__

    def __floor__(self) -> int:
        return self._settled(math.floor)

    def __ceil__(self) -> int:
        return self._settled(math.ceil)

    @overload
    def __round__(self, places: None = None) -> int: ...
    @overload
    def __round__(self, places: int) -> Fraction: ...
    def __round__(self, places: int | None = None) -> int | Fraction:
        return self._settled(lambda end: round(end, places))

    def _settled(self, rounding: Callable[[Fraction], Rounded]) -> Rounded:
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

    def _repr_html_(self) -> str:
        """The proven digits, and under them the two ends if they differ."""
        rows = {"value": str(self)}
        if self.lower != self.upper:
            rows["at least"] = decimal_text(self.lower, 15, "down")
            rows["at most"] = decimal_text(self.upper, 15, "up")
        cells = (f"<tr><th>{name}</th><td>{text}</td></tr>" for name, text in rows.items())
        return f"<table>{''.join(cells)}</table>"

    def __format__(self, spec: str) -> str:
        """As for a float, but exact at any length; both ends are shown if they round apart."""
        if _TEXT_SPEC.fullmatch(spec):
            return format(str(self), spec)
        if self.is_infinite:
            return format(math.inf, spec)
        lower, upper = format_exact(self.lower, spec), format_exact(self.upper, spec)
        return lower if lower == upper else f"{lower.rstrip()}..{upper.strip()}"

    def __abs__(self) -> "Bounds":
        return Bounds(max(self.lower, -self.upper, Fraction(0)), max(self.upper, -self.lower))

    def __neg__(self) -> "Bounds":
        return self * -1

    def __add__(self, other: Operand) -> "Bounds":
        other = Bounds.of(other)
        if self.is_infinite or other.is_infinite:
            return Bounds.of(math.inf)
        return Bounds(self.lower + other.lower, self.upper + other.upper)

    def __sub__(self, other: Operand) -> "Bounds":
        return self + -Bounds.of(other)

    def __rsub__(self, other: Operand) -> "Bounds":
        return -self + other

    def __mul__(self, other: Operand) -> "Bounds":
        other = Bounds.of(other)
        if self.is_infinite or other.is_infinite:
            if min(self.lower, other.lower) <= 0:
                raise InputError("infinite bounds can only be added, or scaled by a number > 0")
            return Bounds.of(math.inf)
        products = [a * b for a in (self.lower, self.upper) for b in (other.lower, other.upper)]
        return Bounds(min(products), max(products))

    def __pow__(self, power: Fraction | float) -> "Bounds":
        """Any rational power. A float power means its shortest decimal."""
        if not isinstance(power, numbers.Real):
            return NotImplemented
        exponent = to_fraction(power, "the power")
        if exponent < 0:
            return 1 / self**-exponent
        if exponent.denominator == 1:
            ends = [end**exponent.numerator for end in (self.lower, self.upper)]
            if exponent and 0 in self:
                ends.append(Fraction(0))
            return Bounds(min(ends), max(ends))
        if self.lower < 0:
            raise InputError("a fractional power needs bounds that are not below zero")
        return self._rising(lambda x: x ** arb(to_flint(exponent)))

    def __truediv__(self, other: Operand) -> "Bounds":
        other = Bounds.of(other)
        if 0 in other:
            raise ZeroDivisionError("the divisor's bounds contain zero")
        return self * Bounds(1 / other.upper, 1 / other.lower)  # 1/inf is 0

    def __rtruediv__(self, other: Operand) -> "Bounds":
        return Bounds.of(other) / self

    def sqrt(self) -> "Bounds":
        """The square root, such as the standard deviation from a variance.

        >>> Bounds.of(2).sqrt()
        Bounds(1.41421356237)
        """
        return self ** Fraction(1, 2)

    def exp(self) -> "Bounds":
        """e to this power.

        >>> Bounds.of(1000).exp()
        Bounds(1.97007111402e434)
        """
        return self._rising(arb.exp)

    def log(self) -> "Bounds":
        """The natural logarithm, which a float can hold when the number itself is too large.

        >>> Bounds.of(10**400).log()
        Bounds(921.034037198)
        """
        if self.lower <= 0:
            raise InputError("the logarithm needs bounds above zero")
        return self._rising(arb.log)

    def _rising(self, function: Callable[[arb], arb]) -> "Bounds":
        """The image under a rising function, with more digits than these bounds have."""
        if self.is_infinite:
            return self
        width = self.upper - self.lower
        known = int(abs(self).upper / width).bit_length() if width else 0
        with precision(128 + known):
            lower, upper = (function(arb(to_flint(end))) for end in (self.lower, self.upper))
            ends = lower.lower(), upper.upper()
            if not all(end == 0 or abs(abs(end).log()) < _MAX_LOGARITHM for end in ends):
                raise TooLargeError("the result has millions of digits; work with its logarithm")
            return Bounds(*map(from_point, ends))

    __radd__ = __add__
    __rmul__ = __mul__


def _exact(value: Exact) -> Exact:
    if type(value) is Fraction and type(value.numerator) is type(value.denominator) is int:
        return value
    if isinstance(value, numbers.Rational):  # a NumPy integer inside a Fraction would wrap around
        return coprime_fraction(int(value.numerator), int(value.denominator))
    return math.inf if value == math.inf else Fraction(*value.as_integer_ratio())


def check_rtol(rtol: float) -> None:
    """Every question for bounds passes here, so the mode of the floats is checked too."""
    require_standard_floats()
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
