"""Pᵗv or vPᵗ for v ≥ 0 and any t, by the cheapest of three routes.

Stepping costs t sparse products. Squaring costs log₂ t dense products in ball arithmetic. Leaping
steps only until the vector has settled into a shape that bounds all later ones.
Work is counted in products of two floats, which take about a nanosecond each.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq_mat

from markovkit import progress
from markovkit.chains.transient.stepping import StepMatrix, Stepper
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import decimal_text, precision, to_flint, whole_number

WORK_LIMIT = 5 * 10**11
TRIAL_LIMIT = 6 * 10**10  # for work that may turn out to be in vain, and for exact answers
FINEST_STEPPED = 1e-14  # tighter bounds do not fit in a BoundsArray
FIRST_HORIZON = 32  # the steps made before a first try at a leap

_CHEAP = 3 * 10**6
_KEPT_BYTES = 2**28


def whole_steps(steps: Any) -> int:
    return whole_number(steps, 0, "the number of steps")


def steps_text(steps: int) -> str:
    return f"{steps:,}" if steps < 10**15 else decimal_text(steps, 3)


def dense(weights: Weights, left: bool) -> fmpq_mat:
    """P, or its transpose if `left`."""
    matrix = fmpq_mat(weights.size, weights.size)
    for i in range(weights.size):
        for j, probability in weights.row(i).items():
            matrix[i, j] = to_flint(probability)
    return matrix.transpose() if left else matrix


class Powers:
    """Vectors are boolean, or object arrays of Fractions."""

    def __init__(self, weights: Weights, left: bool = False) -> None:
        self.weights, self.left, self.size = weights, left, weights.size
        self._squares: list[arb_mat] = []
        self._bits = 0

    @cached_property
    def matrix(self) -> StepMatrix:
        return StepMatrix(self.weights, self.left)

    def stepper(self, vector: np.ndarray) -> Stepper:
        return Stepper(self.matrix, vector)

    def sparse_bounds(
        self,
        stepper: Stepper,
        steps: int,
        rtol: float | Fraction,
        leap: Callable[[int], BoundsArray | None],
        states: Any = slice(None),
    ) -> BoundsArray | None:
        """Bounds at `states` by stepping or leaping, or None if it is better to call `balls`.

        leap(work) gives the bounds, or None if it cannot find them within so much work.
        """
        if rtol < FINEST_STEPPED:
            return None
        error = 0.4 * float(rtol) - 3e-15  # on each side, with room for a sum of the entries
        stepping, squaring = stepper.work(steps, error), self.squaring_work(steps, rtol)
        if stepping > _CHEAP:
            found = leap(min(stepping // 4, squaring, TRIAL_LIMIT))
            if found is not None:
                return found
        if stepping <= min(max(squaring, _CHEAP), WORK_LIMIT):
            return stepper.at(steps, error).bounds(states)
        if squaring > WORK_LIMIT:
            raise TooLargeError(
                f"{steps_text(steps)} steps are too many for this chain of {self.size:,} states: "
                "it is too large to square, and does not settle soon enough to leap ahead. "
                "Ask about fewer steps, or with a larger rtol, or about the long run"
            )
        return None

    def bits(self, steps: int, rtol: float | Fraction) -> int:
        """Each squaring doubles the relative error, so it costs one bit."""
        needed = ((steps + 1) * self.size * int(1 / Fraction(rtol))).bit_length() + 16
        return max(-(-needed // 64) * 64, self._bits)

    def squaring_work(self, steps: int, rtol: float | Fraction) -> int:
        bits, count = self.bits(steps, rtol), steps.bit_length()
        missing = max(count - (len(self._squares) if bits == self._bits else 0), 0)
        product = int((bits / 64) ** 1.2 * 8)
        return self.size**2 * (product * (missing * self.size + count) + 500 * bool(missing))

    def squares(self, steps: int, rtol: float | Fraction) -> Iterator[arb_mat]:
        """The matrices P, P², P⁴, ... whose product is Pᵗ. Call it at the precision `bits`."""
        if self.squaring_work(steps, rtol) > WORK_LIMIT:
            raise PrecisionError(
                f"bounds this tight need dense products of {self.size:,} rows, "
                "which would take too long"
            )
        if (bits := self.bits(steps, rtol)) != self._bits or not self._squares:
            self._bits, self._squares = bits, []
        size = self.size**2 * (64 + bits // 8)
        require_memory(8 * size, f"Squaring a matrix of {self.size:,} rows", "Take fewer steps.")
        square: Any = None
        with progress.task("Squaring the matrix", steps.bit_length()) as report:
            for place in range(steps.bit_length()):
                if place < len(self._squares):
                    square = self._squares[place]
                else:
                    square = square * square if place else arb_mat(dense(self.weights, self.left))
                    if place * size <= _KEPT_BYTES:
                        self._squares.append(square)
                if steps >> place & 1:
                    yield square
                report(1)

    def balls(self, stepper: Stepper, steps: int, rtol: float | Fraction) -> list[arb]:
        """The vector in balls: by squaring, or from wide steps if they are cheaper and will do."""
        error = float(rtol) / 4
        is_cheaper = stepper.work(steps, error) < min(self.squaring_work(steps, rtol), WORK_LIMIT)
        with precision(self.bits(steps, rtol)):
            if is_cheaper and self.matrix.wide_suffices(steps, error):
                return stepper.at(steps, error).balls()
            column = arb_mat(self.size, 1, [to_flint(value) for value in stepper.vector.tolist()])
            for square in self.squares(steps, rtol):
                column = square * column
            return column.entries()
