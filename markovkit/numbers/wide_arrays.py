"""Arrays of the numbers of `wide`: one row (high, low, step) for each."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import arb, fmpq

from markovkit.kernels import kernel
from markovkit.numbers import wide
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rounding import allowance
from markovkit.numbers.wide import STEP


def from_floats(values: np.ndarray, power: int = 0) -> np.ndarray:
    """values × 2**power, exactly."""
    return _widen(values, np.full(len(values), power))


def from_upper_ends(values: BoundsArray) -> np.ndarray:
    """The upper ends, exactly."""
    return _widen(values.upper, values.exponent)


def from_exact(values: Sequence[Fraction | fmpq]) -> np.ndarray:
    """Numbers ≥ 0, each within a share `wide.ERROR`."""
    numbers = np.full((len(values), 3), wide.ZERO)
    for i, value in enumerate(values):
        if top := int(value.numerator):
            bottom = int(value.denominator)
            power = top.bit_length() - bottom.bit_length()
            if top << max(-power, 0) < bottom << max(power, 0):
                power -= 1  # now the floor of the logarithm
            step = (power + STEP // 2) // STEP
            top, bottom = top << max(-step * STEP, 0), bottom << max(step * STEP, 0)
            above, below = (high := top / bottom).as_integer_ratio()
            numbers[i] = high, (top * below - above * bottom) / (bottom * below), step
    return numbers


def to_floats(numbers: np.ndarray) -> np.ndarray:
    """The high parts. Those that are too small underflow."""
    return np.ldexp(numbers[:, 0], np.maximum(numbers[:, 2], -8).astype(np.int32) * STEP)


def to_bounds(numbers: np.ndarray, error: float) -> BoundsArray:
    """Bounds on values that differ from these numbers by relative errors that sum to `error`."""
    high, _, step = numbers.T
    exponent = np.where(high > 0, step, 0).astype(np.int64) * STEP
    return BoundsArray(high, None, exponent).widened(allowance(1, error))


def to_balls(numbers: np.ndarray, error: float) -> list[arb]:
    """As `to_bounds`, in balls at the working precision."""
    margin = arb(1, allowance(0, error))
    return [
        (arb(high) + low) * margin * arb(2) ** (STEP * int(step))
        for high, low, step in numbers.tolist()
    ]


@kernel
def quotients(tops: np.ndarray, bottoms: np.ndarray) -> np.ndarray:
    """Entry by entry, each within a share `wide.ERROR`. No bottom may be zero."""
    numbers = np.empty((len(tops), 3))
    for i in range(len(tops)):
        wide.store(numbers, i, wide.divide(wide.load(tops, i), wide.load(bottoms, i)))
    return numbers


def extremes(numbers: np.ndarray) -> tuple[Fraction, Fraction]:
    """The least and the greatest, exactly."""
    candidates = []
    # Neighbouring steps share an end point, so look at two of them from each end.
    steps = np.unique(numbers[:, 2]).tolist()
    for step in {*steps[:2], *steps[-2:]}:
        high, low, _ = numbers[numbers[:, 2] == step].T
        scale = Fraction(2) ** (STEP * int(step)) if high.any() else 0
        for end in (np.min, np.max):
            candidates.append((Fraction(end(high)) + Fraction(end(low[high == end(high)]))) * scale)
    return min(candidates), max(candidates)


@kernel
def _widen(mantissas: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    numbers = np.empty((len(mantissas), 3))
    for i in range(len(mantissas)):
        wide.store(numbers, i, wide.from_float(mantissas[i], exponents[i]))
    return numbers
