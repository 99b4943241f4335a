"""The rounding allowances that every proof in floats uses (Lemma 10).

One operation on floats multiplies its exact result by 1 + δ with |δ| ≤ u, barring underflow. If
Σ|δ| ≤ s < 1, then a product of factors 1 + δ and of their inverses is within s/(1 − s) of 1.
These functions can be called from Python and from kernels.
"""

import math
from typing import TypeVar

import numpy as np

from markovkit.numbers.floats import ROUNDOFF, also_in_kernels

Floats = TypeVar("Floats", float, np.ndarray)


@also_in_kernels
def allowance(roundings: float, error: float = 0.0) -> float:
    """The relative error of so many roundings together with further relative errors.

    `error` is the sum of those further errors, and may itself have been rounded a thousand times.
    Past a total of 1/2 there is no useful bound, and the result is infinite.

    >>> allowance(0, 0.2) >= 0.25
    True
    """
    total = roundings * ROUNDOFF + error
    if not total <= 0.5:
        return math.inf
    return total / (1 - total) * (1 + 2.0**-40)


@also_in_kernels
def compensated_allowance(terms: float) -> float:
    """The relative error of a compensated sum of terms ≥ 0 (Ogita, Rump and Oishi, 2005)."""
    return allowance(1, allowance(terms) ** 2)


@also_in_kernels
def rounded_up(value: Floats, roundings: float = 1) -> Floats:
    """At least the exact number ≥ 0 that became `value` by so many roundings."""
    return value * (1 + allowance(roundings + 2))  # this sum and this product are rounded too


@also_in_kernels
def rounded_down(value: Floats, roundings: float = 1) -> Floats:
    """At most the exact number ≥ 0 that became `value` by so many roundings."""
    return value * max(1 - allowance(roundings + 2), 0.0)
