"""Arrays of the numbers of `wide`: one row (high, low, step) for each."""

import numpy as np

from markovkit.kernels import kernel
from markovkit.numbers import wide
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rounding import allowance


def from_upper_ends(values: BoundsArray) -> np.ndarray:
    """The upper ends, exactly."""
    return _widen(values.upper, values.exponent)


def to_bounds(numbers: np.ndarray, error: float) -> BoundsArray:
    """Bounds on values that are each within a share `error` of these numbers."""
    high, _, step = numbers.T
    exponent = np.where(high > 0, step, 0).astype(np.int64) * wide.STEP
    return BoundsArray(high, None, exponent).widened(allowance(1, error))


@kernel
def _widen(mantissas: np.ndarray, exponents: np.ndarray) -> np.ndarray:
    numbers = np.empty((len(mantissas), 3))
    for i in range(len(mantissas)):
        wide.store(numbers, i, wide.from_float(mantissas[i], exponents[i]))
    return numbers
