"""Pᵗv or vPᵗ exactly. With L a common denominator of P, the powers of LP are whole numbers, so
only the answer needs a gcd. Work is counted as in `powers`.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq, fmpz, fmpz_mat

from markovkit import progress
from markovkit.chains.transient.powers import TRIAL_LIMIT, dense, steps_text
from markovkit.errors import TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights


class ExactPowers:
    def __init__(self, weights: Weights, left: bool = False) -> None:
        self._weights, self._left, self._size = weights, left, weights.size

    def apply(self, vector: np.ndarray, steps: int, states: Any = slice(None)) -> list[fmpq]:
        """The entries at `states`, for a vector of integers or Fractions."""
        scale, should_square = self.plan(steps, len(vector[states]))
        values = vector.tolist()
        denominator = math.lcm(*(value.denominator for value in values))
        whole = np.array([fmpz(int(value * denominator)) for value in values], object)
        whole = (self._squared if should_square else self._stepped)(whole, steps, scale)
        common = denominator * (fmpz(scale) ** steps if scale > 1 else 1)
        return [fmpq(value, common) for value in whole[states]]

    def plan(self, steps: int, answers: int, vectors: int = 1) -> tuple[int, bool]:
        """L, and whether to square. A hopeless job is refused as soon as a factor of L shows it."""
        first_rows = map(self._weights.whole_row, range(min(self._size, 3)))
        scale = math.lcm(*(sum(row.values()) for row in first_rows))
        should_square = self._should_square(steps, scale, answers, vectors)
        for total in {sum(row.values()) for row in self._rows}:
            if scale % total:
                scale = math.lcm(scale, total)
                should_square = self._should_square(steps, scale, answers, vectors)
        return scale, should_square

    @cached_property
    def _rows(self) -> list[dict[int, int]]:
        return [self._weights.whole_row(i) for i in range(self._size)]

    def _squared(self, whole: np.ndarray, steps: int, scale: int) -> np.ndarray:
        power = (dense(self._weights, self._left) * scale).numer_denom()[0]
        column = fmpz_mat(self._size, 1, whole.tolist())
        for place in range(steps.bit_length()):
            power = power * power if place else power
            column = power * column if steps >> place & 1 else column
        return np.array(column.entries(), object)

    def _stepped(self, whole: np.ndarray, steps: int, scale: int) -> np.ndarray:
        """A row of LP is its short weights times one long factor, which is applied once."""
        rows, left = self._rows, self._left
        factors = np.array([fmpz(scale // sum(row.values())) for row in rows], object)
        weights = np.array([fmpz(weight) for row in rows for weight in row.values()], object)
        sources = np.repeat(np.arange(self._size), [len(row) for row in rows])
        targets = np.array([j for row in rows for j in row])
        read, write = (sources, targets) if left else (targets, sources)
        with progress.task("Stepping exactly", steps) as report:
            for _ in range(steps):
                terms = weights * (factors * whole if left else whole)[read]
                whole = np.full(self._size, fmpz(0), object)
                np.add.at(whole, write, terms)
                whole = whole if left else factors * whole
                report(1)
        return whole

    def _should_square(self, steps: int, scale: int, answers: int, vectors: int) -> bool:
        size, entries = self._size, len(self._weights.indices)
        scale_words = 1 + scale.bit_length() // 64
        words = 1 + steps * (scale - 1).bit_length() // 64  # in each number, at the end
        product = words * words.bit_length() * 30
        common = 1000 * entries + 20 * answers * product + size * scale_words * 100
        stepping = common + steps * (5000 + entries * (150 + words) + size * words * scale_words)
        squaring = common + size**3 * (product + 20 * steps.bit_length()) + 500 * size**2
        job = f"The exact answer after {steps_text(steps)} steps on {size:,} states"
        if vectors * min(stepping, squaring) > TRIAL_LIMIT:
            raise TooLargeError(f"{job} is too long to compute. Ask for bounds instead")
        numbers = entries + 3 * size if stepping <= squaring else 8 * size**2
        require_memory(numbers * (8 * words + 200), job, "Ask for bounds instead.")
        return squaring < stepping
