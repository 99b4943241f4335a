"""Between flint's balls, whose exponents are unlimited, and bounds with exact ends.

Fractions of over a million digits are too slow to be of use, so a probability below 1e-1000000 is
given the bounds [0, 1e-1000000]. On the way there the floor is 64 bits lower, so that it does not
widen a sum that is above it.
"""

from fractions import Fraction

from flint import arb

from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_point, to_flint

_MANTISSA, FLOOR_EXPONENT = 0.9363453492485769, -3_321_928  # 1e-1000000, rounded down
SPARE_BITS = 64

NEGLIGIBLE = Bounds(0, Fraction(_MANTISSA) / (1 << -FLOOR_EXPONENT))
_LEAST = Bounds(0, Fraction(1, 1 << SPARE_BITS - FLOOR_EXPONENT))


def floored(value: Bounds) -> Bounds:
    """NEGLIGIBLE if the lengths of its terms put the upper end below the floor. Zero stays."""
    exponent = value.upper.numerator.bit_length() - value.upper.denominator.bit_length() + 1
    return NEGLIGIBLE if exponent < FLOOR_EXPONENT else value


def floored_array(values: BoundsArray, spare_bits: int = 0) -> BoundsArray:
    return values.floored(_MANTISSA, FLOOR_EXPONENT - spare_bits)


def ball(value: Fraction | int) -> arb:
    """At the working precision."""
    return arb(to_flint(value))


def enclosure(value: arb) -> Bounds:
    """Bounds on a number ≥ 0. One far too small to write out gets bounds from zero."""
    least = arb(2) ** (FLOOR_EXPONENT - SPARE_BITS)
    lower, upper = value.lower(), value.upper()
    if 0 < upper < least:
        return _LEAST
    return Bounds(from_point(lower) if lower > least else 0, from_point(upper))


def as_array(value: arb) -> BoundsArray:
    """Bounds of one entry on a number ≥ 0, which are cheap at any magnitude."""
    if value == 0:
        return BoundsArray([0.0])
    mantissa, exponent = abs(value).upper().man_exp()
    power = int(exponent) + mantissa.bit_length()
    return BoundsArray.of([enclosure(value * arb(2) ** -power)]).scaled(power)
