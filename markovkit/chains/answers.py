"""Putting a formula to work: in which arithmetic, from which starts, and to what width."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovkit.chains.arithmetic import Arithmetic, Proven, Rational, Symbolic
from markovkit.chains.results import Numbers
from markovkit.chains.symbolic import SymbolicMatrix
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_flint
from markovkit.solve.system import MIN_RTOL

_COPIES = 16  # numerators and denominators that are held on the way to one exact answer


@dataclass(frozen=True)
class Starts:
    """An answer for each state in `at`, or one answer for a start drawn from `law` on them."""

    at: np.ndarray
    law: Weights | None = None

    @classmethod
    def of(cls, law: Weights) -> "Starts":
        return cls(law.indices.astype(np.int64), law if len(law.indices) > 1 else None)

    def average(self, arithmetic: Arithmetic, values: Any) -> Any:
        """`values` runs parallel to `at`."""
        if self.law is None:
            return values
        return arithmetic.total(arithmetic.distribution(self.law) * values)

    def meet(self, mask: np.ndarray) -> np.ndarray:
        """For each answer: can it start in the mask?"""
        return mask[self.at] if self.law is None else mask[self.at].any(keepdims=True)

    def vector(self, arithmetic: Arithmetic) -> Any:
        """The one start, as a distribution over all states."""
        mask = np.zeros(arithmetic.graph.size, bool)
        mask[self.at] = True
        vector = arithmetic.whole(mask)
        if self.law is not None:
            vector[self.at] = arithmetic.distribution(self.law)
        return vector


Formula = Callable[[Arithmetic, Any], Numbers]


def evaluate(
    matrix: Weights | SymbolicMatrix,
    formula: Formula,
    starts: Starts | None,
    exact: bool,
    rtol: float,
    solves: int = 1,
) -> Numbers:
    """formula(arithmetic, starts), exactly or within `rtol`. The widths of `solves` solves add up.

    What comes out too wide, as a difference may, is tried again more tightly and then exactly.
    """
    check_rtol(rtol)
    if isinstance(matrix, SymbolicMatrix) or exact:
        if isinstance(matrix, Weights):
            _require_room(matrix, formula, starts)
        arithmetic = Symbolic(matrix) if isinstance(matrix, SymbolicMatrix) else Rational(matrix)
        numbers = formula(arithmetic, starts)
        numbers.public = arithmetic.public
        return numbers
    if rtol < 2 * MIN_RTOL:
        numbers = _exactly(matrix, formula, starts, rtol)
        numbers.public = Rational(matrix).bounds
        return numbers
    tolerance = max(min(rtol, 1e-3) / (2 * solves), MIN_RTOL)
    numbers = formula(Proven(matrix, tolerance), starts)
    for retry in ("tighter", "exact")[tolerance == MIN_RTOL :]:
        if not len(wide := _too_wide(numbers, rtol)):
            break
        if starts is not None and starts.law is None and len(starts.at) > 1:
            again: Starts | None = Starts(starts.at[wide])  # these may reach few states
        else:
            again, wide = starts, np.arange(len(numbers))
        if retry == "exact":
            better = _enclosed(_exactly(matrix, formula, again, rtol))
        else:
            try:
                better = formula(Proven(matrix, MIN_RTOL), again)
            except (PrecisionError, TooLargeError):
                continue
        numbers.values[wide] = better.values
        if numbers.negative is not None:
            numbers.negative[wide] = False if better.negative is None else better.negative
    return numbers


def _require_room(weights: Weights, formula: Formula, starts: Starts | None) -> None:
    """Refuse early an exact answer that cannot fit: a number near 2**±k takes at least k bits."""
    if weights.size > 20_000:
        with suppress(PrecisionError):
            sizes = formula(Proven(weights, 1e-3), starts).values
            bits = np.abs(sizes.exponent[sizes.upper > 0]).sum(dtype=float)
            require_memory(_COPIES * bits / 8, "The exact answer", "Ask for bounds instead.")


def _too_wide(numbers: Numbers, rtol: float) -> np.ndarray:
    lower, upper = numbers.values.lower, numbers.values.upper
    wide = upper - lower > lower * (rtol * (1 - 1e-9))
    return (wide if numbers.infinite is None else wide & ~numbers.infinite).nonzero()[0]


def _exactly(weights: Weights, formula: Formula, starts: Starts | None, rtol: float) -> Numbers:
    try:
        return formula(Rational(weights), starts)
    except TooLargeError as error:
        raise PrecisionError(
            f"floats cannot prove a relative width of {rtol:g} here, because terms cancel or the "
            f"width is near their precision; a larger rtol may do. The exact route failed: {error}"
        ) from None


def _enclosed(numbers: Numbers) -> Numbers:
    sizes = BoundsArray.of(from_flint(abs(value)) for value in numbers.values)
    return Numbers(sizes, numbers.values < 0)
