"""Error-free steps of floating-point arithmetic, on which the proofs of the bounds rest."""

import math
from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import float64
from numba.extending import intrinsic, register_jitable

from markovkit.kernels import inlined

ROUNDOFF = 2.0**-53
"""One float64 operation is off by at most this share of its result, barring underflow."""

Function = TypeVar("Function", bound=Callable[..., object])


def also_in_kernels(function: Function) -> Function:
    """Leave a function as plain Python, and let kernels call a strict compiled copy of it."""
    return cast(Function, register_jitable(fastmath=False)(function))


@intrinsic
def _fused_multiply_add(typing_context: object, a: object, b: object, c: object) -> object:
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
def split(value: float) -> tuple[float, int]:
    """`math.frexp` of a positive float, without the cost of a call unless it is subnormal."""
    bits = np.float64(value).view(np.int64)
    if bits < 2**52:
        return math.frexp(value)
    mantissa = np.int64(bits & (2**52 - 1) | 1022 << 52).view(np.float64)
    return mantissa, int(bits >> 52) - 1022
