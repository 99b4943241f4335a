"""Numbers ≥ 0 with 100 good bits and an unlimited exponent, for kernels.

A number is a triple of floats (high, low, step), which stands for (high + low) × 2**(256 step).
`high` is zero or within [2**-128, 2**128], so nothing overflows and an underflow in `low` is
negligible. Sums, products and quotients are the usual double-word ones, whose relative errors
are below 2**-100 (Joldes, Muller and Popescu, 2017).
"""

import math

import numpy as np

from markovkit.kernels import inlined
from markovkit.numbers.floats import split, two_product, two_sum

Wide = tuple[float, float, float]

ERROR = 2.0**-100
"""The relative error of one sum, product, quotient or conversion."""

STEP = 256
ZERO, ONE = (0.0, 0.0, -1e15), (1.0, 0.0, 0.0)


@inlined
def load(array: np.ndarray, index: int | np.integer) -> Wide:
    return array[index, 0], array[index, 1], array[index, 2]


@inlined
def store(array: np.ndarray, index: int | np.integer, value: Wide) -> None:
    array[index, 0], array[index, 1], array[index, 2] = value


@inlined
def _tidy(high: float, low: float, step: float) -> Wide:
    total = high + low
    low -= total - high
    if total > 2.0**128:
        return total * 2.0**-STEP, low * 2.0**-STEP, step + 1
    if total < 2.0**-128:
        return (total * 2.0**STEP, low * 2.0**STEP, step - 1) if total else ZERO
    return total, low, step


@inlined
def add(a: Wide, b: Wide) -> Wide:
    if a[2] != b[2]:
        if a[2] < b[2]:
            a, b = b, a
        if a[2] - b[2] > 1:
            return a  # b is below 2**-256 of a
        b = (b[0] * 2.0**-STEP, b[1] * 2.0**-STEP, a[2])
    high, low = two_sum(a[0], b[0])
    return _tidy(high, low + (a[1] + b[1]), a[2])


@inlined
def multiply(a: Wide, b: Wide) -> Wide:
    high, low = two_product(a[0], b[0])
    return _tidy(high, low + (a[0] * b[1] + a[1] * b[0]), a[2] + b[2])


@inlined
def divide(a: Wide, b: Wide) -> Wide:
    quotient = a[0] / b[0]
    product, error = two_product(quotient, b[0])
    remainder = ((a[0] - product) - error) + (a[1] - quotient * b[1])
    return _tidy(quotient, remainder / b[0], a[2] - b[2])


@inlined
def from_float(value: float, exponent: int) -> Wide:
    """value × 2**exponent, exactly."""
    if exponent == 0 and 2.0**-128 <= value <= 2.0**128:
        return value, 0.0, 0.0
    mantissa, power = split(value)
    step, rest = divmod(power + exponent, STEP)
    return _tidy(math.ldexp(mantissa, rest), 0.0, np.float64(step))
