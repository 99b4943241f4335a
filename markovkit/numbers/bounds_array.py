"""Vectors of proven bounds on numbers ≥ 0, of any magnitude.

Entry i lies in [lower[i], upper[i]] × 2**exponent[i]. Each operation rounds outward. `upper` is
kept at zero or in [1/2, 1), and `lower` at zero or above 2**-500, so no step over- or underflows.
An entry is exactly zero when its `upper` is.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from markovkit.kernels import kernel
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.floats import ROUNDOFF, split, two_sum
from markovkit.numbers.rationals import coprime_fraction

# Each factor covers the rounding of one operation and of the multiplication by the factor.
DOWN, UP = 1 - 4 * ROUNDOFF, 1 + 4 * ROUNDOFF

_ZERO_EXPONENT = -(2**60)


class BoundsArray:
    """Indexing by an integer gives `Bounds`; by an array, mask or slice, a BoundsArray."""

    def __init__(self, lower: Any, upper: Any = None, exponent: Any = 0) -> None:
        """Finite floats ≥ 0, taken as exact; `upper` defaults to `lower`."""
        lower = np.ascontiguousarray(lower, np.float64)
        upper = lower if upper is None else np.ascontiguousarray(upper, np.float64)
        self.lower, self.upper = np.empty(len(lower)), np.empty(len(lower))
        self.exponent = np.empty(len(lower), np.int64)
        self.exponent[:] = exponent
        _normalise(lower, upper, self.exponent, self.lower, self.upper)

    @classmethod
    def of(cls, values: Iterable[Bounds | Fraction | int]) -> "BoundsArray":
        """Enclose finite exact numbers or Bounds."""
        ends = [
            (value.lower, value.upper) if isinstance(value, Bounds) else (value, value)
            for value in values
        ]
        lowers, uppers, exponents = [], [], []
        for lower, upper in ends:
            exponent = upper.numerator.bit_length() - upper.denominator.bit_length() - 52
            up, down = max(-exponent, 0), max(exponent, 0)
            lowers.append((lower.numerator << up) // (lower.denominator << down))
            uppers.append(-(-(upper.numerator << up) // (upper.denominator << down)))
            exponents.append(exponent)
        return cls(lowers, uppers, exponents)

    def __len__(self) -> int:
        return len(self.lower)

    def __getitem__(self, index: Any) -> Any:
        lower, upper, exponent = self.lower[index], self.upper[index], self.exponent[index]
        if lower.ndim:
            return BoundsArray(lower, upper, exponent)
        return Bounds(_scaled(float(lower), int(exponent)), _scaled(float(upper), int(exponent)))

    def __setitem__(self, index: Any, other: "BoundsArray") -> None:
        self.lower[index], self.upper[index] = other.lower, other.upper
        self.exponent[index] = other.exponent

    def __mul__(self, other: "BoundsArray") -> "BoundsArray":
        lower, upper = self.lower * other.lower * DOWN, self.upper * other.upper * UP
        return BoundsArray(lower, upper, self.exponent + other.exponent)

    def __truediv__(self, other: "BoundsArray") -> "BoundsArray":
        if not other.lower.all():
            raise ZeroDivisionError("the divisor's bounds contain zero")
        lower, upper = self.lower / other.upper * DOWN, self.upper / other.lower * UP
        return BoundsArray(lower, upper, self.exponent - other.exponent)

    def __add__(self, other: "BoundsArray") -> "BoundsArray":
        stacked = BoundsArray(
            np.append(self.lower, other.lower),
            np.append(self.upper, other.upper),
            np.append(self.exponent, other.exponent),
        )
        return stacked.sums(np.tile(np.arange(len(self)), 2), len(self))

    def sums(self, groups: np.ndarray, count: int) -> "BoundsArray":
        """Entry g of the result is the sum of the entries i with groups[i] == g < count."""
        if len(groups) != len(self):
            raise ValueError("each entry needs one group")
        groups = groups.astype(np.int64, copy=False)
        return BoundsArray(*_sums(self.lower, self.upper, self.exponent, groups, count))

    def sum(self) -> Bounds:
        return self.sums(np.zeros(len(self), np.int64), 1)[0]

    def max(self) -> Bounds:
        """Bounds on the largest entry."""
        with np.errstate(divide="ignore"):
            lower = np.log2(self.lower) + (self.exponent - self.exponent.max())
        leading = np.where(self.exponent == self.exponent.max(), self.upper, 0)
        return Bounds(self[int(lower.argmax())].lower, self[int(leading.argmax())].upper)

    def widened(self, error: Any) -> "BoundsArray":
        """Allow for a further relative error, a number or one for each entry."""
        lower = self.lower * np.maximum((1 - error) * DOWN, 0) * DOWN
        return BoundsArray(lower, self.upper * ((1 + error) * UP) * UP, self.exponent)

    def width(self) -> float:
        """At least the largest (upper - lower) / lower."""
        with np.errstate(divide="ignore", invalid="ignore"):
            widths = (self.upper - self.lower) / self.lower
        return float(np.fmax.reduce(widths, initial=0.0)) * UP

    def floats(self) -> tuple[np.ndarray, np.ndarray]:
        """Plain lower and upper floats. Past the range of a float they are valid but loose."""
        exponent = np.clip(self.exponent, -1000, 1025).astype(np.int32)
        with np.errstate(over="ignore"):
            lower = np.ldexp(self.lower, np.minimum(exponent, 1024))
            return np.where(lower > 2.0**-1000, lower, 0), np.ldexp(self.upper, exponent)


def _scaled(value: float, exponent: int) -> Fraction:
    """value × 2**exponent, by shifts alone: a long list of answers would wait for the gcds."""
    if not value:
        return Fraction(0)
    top, bottom = value.as_integer_ratio()  # top is odd, since value < 1
    power = exponent - bottom.bit_length() + 1
    return coprime_fraction(top << max(power, 0), 1 << max(-power, 0))


@kernel
def _normalise(lower: Any, upper: Any, exponent: Any, low: Any, high: Any) -> None:
    for i in range(len(lower)):
        if not 0 <= lower[i] <= upper[i] < np.inf:
            raise ValueError("bounds must be finite, ordered and not negative")
        if upper[i] == 0:
            low[i], high[i], exponent[i] = 0.0, 0.0, _ZERO_EXPONENT
            continue
        high[i], shift = split(upper[i])
        scaled = lower[i] * (high[i] / upper[i]) if shift > -1000 else math.ldexp(lower[i], -shift)
        low[i] = scaled if scaled > 2.0**-500 else 0.0
        exponent[i] += shift


_HALVINGS = 2.0 ** -np.arange(501)


@kernel
def _sums(lower: Any, upper: Any, exponent: Any, groups: Any, count: int) -> tuple[Any, Any, Any]:
    largest = np.full(count, _ZERO_EXPONENT)
    for i in range(len(groups)):
        largest[groups[i]] = max(largest[groups[i]], exponent[i])
    parts = np.zeros((count, 4))  # the two sums, each with its accumulated rounding errors
    for i in range(len(groups)):
        g = groups[i]
        shift = largest[g] - exponent[i]
        scale = _HALVINGS[min(shift, 500)]
        parts[g, 0], error = two_sum(parts[g, 0], lower[i] * scale if shift <= 500 else 0.0)
        parts[g, 1] += error
        parts[g, 2], error = two_sum(parts[g, 2], upper[i] * scale)
        parts[g, 3] += error
    # A compensated sum of k terms ≥ 0 is off by at most u + (ku/(1 - ku))² (Ogita, Rump, Oishi).
    margin = 6 * ROUNDOFF + (2 * len(groups) * ROUNDOFF) ** 2
    low = (parts[:, 0] + parts[:, 1]) * (1 - margin)
    return low, (parts[:, 2] + parts[:, 3]) * (1 + margin), largest
