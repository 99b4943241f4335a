"""Finding the rows of floats that are short decimals.

`places` is how many decimal places the float type tells apart, and `roundoff` is its precision.
"""

import numpy as np

from markovkit.kernels import inlined, kernel


@kernel
def scale_decimal_rows(
    indptr: np.ndarray, values: np.ndarray, places: int, roundoff: float
) -> np.ndarray:
    """Overwrite each row of short decimals with coprime integers in the same proportions.

    Row i as it was is then the new row × units[0, i] / units[1, i].
    """
    units, finest = np.ones((2, len(indptr) - 1), np.int64), 10.0**places
    for i in range(len(indptr) - 1):
        start, end = np.uint64(indptr[i]), np.uint64(indptr[i + 1])
        if values[start] < 1 and not _is_integer(values[start], finest, roundoff):  # most rows
            continue
        scale, largest = finest, 0.0
        for k in range(start, end):
            largest = max(largest, values[k])
        while largest * scale > finest and scale > 1:  # a row of counts has fewer places to spare
            scale /= 10
        common = _decimal_divisor(values, start, end, scale, roundoff) if largest <= finest else 0
        if common:
            units[0, i], units[1, i] = common, scale
            for k in range(start, end):
                values[k] = np.rint(values[k] * scale) / common
    return units


@inlined
def _is_integer(value: float, scale: float, roundoff: float) -> bool:
    """Is value × scale an integer, up to the rounding of the value's type?"""
    slack = roundoff if roundoff > 1e-15 else 0.0  # the division rounds as float64 does
    return abs(np.rint(value * scale) / scale - value) <= slack * value


@inlined
def _decimal_divisor(
    values: np.ndarray, start: np.uint64, end: np.uint64, scale: float, roundoff: float
) -> int:
    """The gcd of values[start:end] × scale if these are all integers, else 0."""
    for k in range(start, end):
        if not _is_integer(values[k], scale, roundoff):
            return 0
    common = 0
    for k in range(start, end):
        other = int(np.rint(values[k] * scale))
        while common != 1 and other:
            common, other = other, common % other
    return common
