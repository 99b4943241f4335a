"""Mⁿv exactly. With L a common denominator of P, the powers of LP are whole numbers, so only the
answer needs a gcd. Work is counted as in `stepping`.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_mat, fmpz

from markovkit import progress
from markovkit.chains.transient.clock import time_text
from markovkit.chains.transient.questions import Question
from markovkit.chains.transient.squaring import dense_form
from markovkit.errors import TooLargeError
from markovkit.machine import require_memory

WORK_LIMIT = 6 * 10**10


class ExactPowers:
    """The entries of the question's vector may have either sign."""

    def __init__(self, question: Question) -> None:
        self._question, self._weights = question, question.weights

    def at(self, times: list[int]) -> list[list[fmpq]]:
        question, ordered = self._question, sorted(set(times))
        scale, should_square = self.plan(ordered[-1], len(ordered)) if times else (1, False)
        found = self._squared(ordered) if should_square else self._stepped(ordered, scale)
        answers = {time: question.summarise_numbers(next(found)) for time in ordered}
        return [answers[time] for time in times]

    def plan(self, steps: int, times: int = 1, vectors: int = 1) -> tuple[int, bool]:
        """L, and whether to square. A hopeless job is refused as soon as a factor of L shows it."""
        first_rows = map(self._weights.whole_row, range(min(self._weights.size, 3)))
        scale = math.lcm(*(sum(row.values()) for row in first_rows))
        should_square = self._should_square(steps, scale, times, vectors)
        for total in {sum(row.values()) for row in self._rows}:
            if scale % total:
                scale = math.lcm(scale, total)
                should_square = self._should_square(steps, scale, times, vectors)
        return scale, should_square

    @cached_property
    def _rows(self) -> list[dict[int, int]]:
        return [self._weights.whole_row(i) for i in range(self._weights.size)]

    def _squared(self, times: list[int]) -> Iterator[list[fmpq]]:
        matrix, start = map(fmpq_mat.numer_denom, dense_form(self._question))
        for steps in times:
            power, column = matrix[0], start[0]
            for place in range(steps.bit_length()):
                power = power * power if place else power
                column = power * column if steps >> place & 1 else column
            denominator = start[1] * (matrix[1] ** steps if matrix[1] > 1 else 1)
            yield [fmpq(column[i, 0], denominator) for i in self._question.states.tolist()]

    def _stepped(self, times: list[int], scale: int) -> Iterator[list[fmpq]]:
        """A row of LP is its short weights times one long factor, which is applied once."""
        question, rows, size = self._question, self._rows, self._weights.size
        factors = np.array([fmpz(scale // sum(row.values())) for row in rows], object)
        weights = np.array([fmpz(weight) for row in rows for weight in row.values()], object)
        sources = np.repeat(np.arange(size), [len(row) for row in rows])
        targets = np.array([j for row in rows for j in row])
        read, write = (sources, targets) if question.left else (targets, sources)
        column, denominator = fmpq_mat(size, 1, list(question.vector.exact())).numer_denom()
        whole, sums, done = (
            np.array(column.entries(), object),
            np.zeros(len(question.states), object),
            0,
        )
        with progress.task("Stepping exactly", max(times, default=0)) as report:
            for steps in times:
                for _ in range(steps - done):
                    if question.is_cumulative:
                        sums = (sums + whole[question.states]) * scale
                    terms = weights * (factors * whole if question.left else whole)[read]
                    whole = np.full(size, fmpz(0), object)
                    np.add.at(whole, write, terms)
                    whole, denominator = (
                        whole if question.left else factors * whole,
                        denominator * scale,
                    )
                    report(1)
                done, tops = steps, sums if question.is_cumulative else whole[question.states]
                yield [fmpq(top, denominator) for top in tops]

    def _should_square(self, steps: int, scale: int, times: int, vectors: int) -> bool:
        size, entries = self._weights.size, len(self._weights.indices)
        scale_words = 1 + scale.bit_length() // 64
        words = 1 + steps * (scale - 1).bit_length() // 64  # in each number, at the end
        product = words * words.bit_length() * 30
        answers = times * len(self._question.states)
        common = 1000 * entries + 20 * answers * product + size * scale_words * 100
        stepping = common + steps * (5000 + entries * (150 + words) + size * words * scale_words)
        squaring = common + times * size**3 * (product + 20 * steps.bit_length()) + 500 * size**2
        job = f"The exact answer after {time_text(steps)} steps on {size:,} states"
        if vectors * min(stepping, squaring) > WORK_LIMIT:
            raise TooLargeError(f"{job} is too long to compute. Ask for bounds instead")
        numbers = entries + 3 * size if stepping <= squaring else 8 * size**2
        require_memory((numbers + answers) * (8 * words + 200), job, "Ask for bounds instead.")
        return squaring < stepping
