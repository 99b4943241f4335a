"""Error-free steps of floating-point arithmetic, on which the proofs of the bounds rest."""

import math
from typing import Any

import numpy as np
from numba import float64
from numba.extending import intrinsic

from markovkit.kernels import inlined

ROUNDOFF = 2.0**-53
"""One float64 operation is off by at most this share of its result, barring underflow."""


@intrinsic
def _fused_multiply_add(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a*b + c with one rounding. Python has no math.fma before 3.13."""
    return float64(float64, float64, float64), lambda _, builder, __, args: builder.fma(*args)


@inlined
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum and its exact error (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@inlined
def two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded product and its error, which is exact unless it underflows."""
    product = a * b
    return product, _fused_multiply_add(a, b, -product)  # type: ignore[call-arg]


@inlined
def split(value: float) -> tuple[float, Any]:
    """`math.frexp` of a positive float, without the cost of a call unless it is subnormal."""
    bits = np.float64(value).view(np.int64)
    if bits < 2**52:
        return math.frexp(value)
    return np.int64(bits & (2**52 - 1) | 1022 << 52).view(np.float64), (bits >> 52) - 1022
