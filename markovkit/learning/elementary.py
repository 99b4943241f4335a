"""exp and log by their series, in plain arithmetic.

The system's versions stop a loop from being vectorised, differ between machines and promise no
accuracy. With u = 2**-53, `exp` has relative error at most (8 + 3|x|)u, and `log` has absolute
error at most (4 + 3|log y|)u; Lemma 19 derives both.
"""

import math

import numpy as np

from markovkit.kernels import inlined

LEAST_EXPONENT = -600.0

_LOG_2 = 0.6931471805599453
_EXP_SERIES = tuple(1 / math.factorial(j) for j in range(13, -1, -1))
_ATANH_SERIES = tuple(2 / (2 * j + 1) for j in range(10, -1, -1))
_BITS_OF_ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))


@inlined
def exp(x: float) -> float:
    """e**max(x, LEAST_EXPONENT) for x ≤ 0, as 2**k · e**r with |r| < 0.35."""
    x = max(x, LEAST_EXPONENT)
    k = np.rint(x * (1 / _LOG_2))
    r = x - k * _LOG_2
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * r + coefficient
    return series * np.int64((np.int64(k) + 1023) << 52).view(np.float64)


@inlined
def log(y: float) -> float:
    """log y for 2**-1022 ≤ y ≤ 1, as k log 2 + 2 atanh((f - 1)/(f + 1)) with f² in [1/2, 2]."""
    bits = np.float64(y).view(np.int64)
    k = (bits - _BITS_OF_ROOT_HALF) >> 52
    f = np.int64(bits - (k << 52)).view(np.float64)
    s = (f - 1) / (f + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (s * s) + coefficient
    return k * _LOG_2 + s * series
