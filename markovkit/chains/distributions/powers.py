"""Pᵗv or vPᵗ for v ≥ 0 and any t, by the cheapest of three routes, or exactly.

Stepping costs t sparse products. Squaring costs log₂ t dense products in ball arithmetic. Leaping
steps only until the vector has settled into a shape that bounds all later ones.
Work is counted in products of two floats, which take about a nanosecond each.
"""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpz, fmpz_mat

from markovkit import progress
from markovkit.chains.distributions.stepping import StepMatrix, Stepper
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.rationals import decimal_text, to_flint, whole_number
from markovkit.solve.bounds_array import BoundsArray
from markovkit.solve.weights import Weights

WORK_LIMIT = 5 * 10**11
TRIAL_LIMIT = 6 * 10**10  # for work that may turn out to be in vain, and for exact answers
FINEST_STEPPED = 1e-14  # tighter bounds do not fit in a BoundsArray

_CHEAP = 3 * 10**6
_KEPT_BYTES = 2**28


def whole_steps(steps: Any) -> int:
    return whole_number(steps, 0, "the number of steps")


def steps_text(steps: int) -> str:
    return f"{steps:,}" if steps < 10**15 else decimal_text(steps, 3)


def stepping_error(rtol: float | Fraction) -> float:
    """The relative error that a vector may have, if a sum of its entries is to meet `rtol`."""
    return 0.4 * float(rtol) - 3e-15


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
        error = stepping_error(rtol)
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
                "Ask about fewer steps"
            )
        return None

    # Squaring

    def bits(self, steps: int, rtol: float | Fraction) -> int:
        """Each squaring doubles the relative error, so it costs one bit."""
        needed = (steps * self.size * int(1 / Fraction(rtol))).bit_length() + 16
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
        square = None
        with progress.task("Squaring the matrix", steps.bit_length()) as report:
            for place in range(steps.bit_length()):
                if place < len(self._squares):
                    square = self._squares[place]
                else:
                    square = arb_mat(self.dense()) if square is None else square * square
                    if place * size <= _KEPT_BYTES:
                        self._squares.append(square)
                if steps >> place & 1:
                    yield square
                report(1)

    def balls(self, vector: np.ndarray, steps: int, rtol: float | Fraction) -> list[arb]:
        with ctx.workprec(self.bits(steps, rtol)):
            column = arb_mat(self.size, 1, [to_flint(value) for value in vector.tolist()])
            for square in self.squares(steps, rtol):
                column = square * column
            return column.entries()

    def dense(self) -> fmpq_mat:
        matrix = fmpq_mat(self.size, self.size)
        for i in range(self.size):
            for j, probability in self.weights.row(i).items():
                matrix[i, j] = to_flint(probability)
        return matrix.transpose() if self.left else matrix

    # Exact answers

    def exact(self, vector: np.ndarray, steps: int, states: Any = slice(None)) -> list[fmpq]:
        """With L a common denominator of P, the powers of LP are whole and need no gcds."""
        scale, should_square = self.check_exact(steps, len(vector[states]))
        values, rows = vector.tolist(), self._whole_rows
        denominator = math.lcm(*(value.denominator for value in values))
        whole = np.array([fmpz(int(value * denominator)) for value in values], object)
        factors = np.array([fmpz(scale // sum(row.values())) for row in rows], object)
        if should_square:
            power = fmpz_mat((self.dense() * scale).numer_denom()[0])
            column = fmpz_mat(self.size, 1, whole.tolist())
            for place in range(steps.bit_length()):
                power = power * power if place else power
                column = power * column if steps >> place & 1 else column
            whole[:] = column.entries()
        else:
            whole = self._exact_steps(rows, factors, whole, steps)
        common = denominator * (fmpz(scale) ** steps if scale > 1 else 1)
        return [fmpq(value, common) for value in whole[states]]

    def _exact_steps(self, rows: list[dict[int, int]], factors: Any, whole: Any, steps: int) -> Any:
        sources = np.repeat(np.arange(self.size), [len(row) for row in rows])
        targets = np.array([j for row in rows for j in row])
        weights = np.array([fmpz(weight) for row in rows for weight in row.values()], object)
        read, write = (sources, targets) if self.left else (targets, sources)
        with progress.task("Stepping exactly", steps) as report:
            for _ in range(steps):
                terms = weights * (factors * whole if self.left else whole)[read]
                whole = np.full(self.size, fmpz(0), object)
                np.add.at(whole, write, terms)
                whole = whole if self.left else factors * whole
                report(1)
        return whole

    @cached_property
    def _whole_rows(self) -> list[dict[int, int]]:
        return [self.weights.whole_row(i) for i in range(self.size)]

    def check_exact(self, steps: int, answers: int, vectors: int = 1) -> tuple[int, bool]:
        """L, and whether to square. A hopeless job is refused as soon as a factor of L shows it."""
        scale = math.lcm(
            *(sum(self.weights.whole_row(i).values()) for i in range(min(self.size, 3)))
        )
        should_square = self._should_square(steps, scale, answers, vectors)
        for total in {sum(row.values()) for row in self._whole_rows}:
            if scale % total:
                scale = math.lcm(scale, total)
                should_square = self._should_square(steps, scale, answers, vectors)
        return scale, should_square

    def _should_square(self, steps: int, scale: int, answers: int, vectors: int) -> bool:
        scale_words = 1 + scale.bit_length() // 64
        words = 1 + steps * (scale - 1).bit_length() // 64
        entries, product = len(self.weights.indices), words * words.bit_length() * 30
        common = 1000 * entries + 20 * answers * product + self.size * scale_words * 100
        stepping = common + steps * (
            5000 + entries * (150 + words) + self.size * words * scale_words
        )
        squaring = common + self.size**3 * (product + 20 * steps.bit_length()) + 500 * self.size**2
        job = f"The exact answer after {steps_text(steps)} steps on {self.size:,} states"
        if vectors * min(stepping, squaring) > TRIAL_LIMIT:
            raise TooLargeError(f"{job} is too long to compute. Ask for bounds instead")
        numbers = entries + 3 * self.size if stepping <= squaring else 8 * self.size**2
        require_memory(numbers * (8 * words + 200), job, "Ask for bounds instead.")
        return squaring < stepping
