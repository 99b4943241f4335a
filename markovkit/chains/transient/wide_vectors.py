"""Arrays of the numbers of `markovkit.numbers.wide`: one row (high, low, step) for each."""

from fractions import Fraction
from typing import Any

import numpy as np

from markovkit.kernels import kernel
from markovkit.numbers import wide
from markovkit.numbers.wide import STEP, ZERO, load, store

ERROR = 2.0**-100
"""The relative error of one sum, product, quotient or conversion."""


def from_floats(values: np.ndarray, step: float = 0) -> np.ndarray:
    """values × 2**(256 step), exactly."""
    numbers = _widen(values.astype(np.float64, copy=False))
    if step:
        numbers[values > 0, 2] += step
    return numbers


def from_exact(values: np.ndarray) -> np.ndarray:
    """Convert floats, whole numbers below 2**53, or an object array of ints and Fractions."""
    if values.dtype != object:
        return from_floats(values)
    numbers = np.full((len(values), 3), ZERO)
    for i in np.flatnonzero(values):
        top, bottom = values[i].numerator, values[i].denominator
        power = top.bit_length() - bottom.bit_length()
        power -= top << max(-power, 0) < bottom << max(power, 0)  # now the floor of the logarithm
        step = (power + STEP // 2) // STEP
        top, bottom = top << max(-step * STEP, 0), bottom << max(step * STEP, 0)
        above, below = (high := top / bottom).as_integer_ratio()
        numbers[i] = high, (top * below - above * bottom) / (bottom * below), step
    return numbers


def to_floats(numbers: np.ndarray, step: float) -> np.ndarray:
    """The high parts in units of 2**(256 step). Those that are too small underflow."""
    return np.ldexp(numbers[:, 0], np.maximum(numbers[:, 2] - step, -8).astype(np.int32) * STEP)


def ratio_range(tops: np.ndarray, bottoms: np.ndarray) -> tuple[Fraction, Fraction]:
    """The smallest and the largest ratio, each within a share ERROR. No bottom may be zero."""
    numbers = tops.copy()
    _divide(numbers, bottoms)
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
def _widen(values: Any) -> Any:
    numbers = np.empty((len(values), 3))
    for i in range(len(values)):
        store(numbers, i, wide.from_float(values[i], 0))
    return numbers


@kernel
def probabilities(indptr: Any, mantissas: Any, exponents: Any) -> Any:
    """Each weight of a `Rounded` matrix over the sum of its row."""
    out = np.empty((len(mantissas), 3))
    for row in range(len(indptr) - 1):
        total = ZERO
        for k in range(indptr[row], indptr[row + 1]):
            weight = wide.from_float(
                np.float64(mantissas[k]), exponents[k] if len(exponents) else 0
            )
            store(out, k, weight)
            total = wide.add(total, weight)
        for k in range(indptr[row], indptr[row + 1]):
            store(out, k, wide.divide(load(out, k), total))
    return out


@kernel
def _divide(tops: Any, bottoms: Any) -> None:
    for i in range(len(tops)):
        store(tops, i, wide.divide(load(tops, i), load(bottoms, i)))
