"""A matrix as a file lists it, entry by entry, and the one way from there to a chain."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovkit.chains import Chain, inputs
from markovkit.chains.exact_array import ExactArray
from markovkit.chains.rows import EMPTY, RowSumError
from markovkit.chains.states import distinct, shown
from markovkit.errors import InputError, TooLargeError
from markovkit.formats.scanning import Words
from markovkit.machine import require_memory

MAX_STATES = 2**31 - 1

_ACTION_INITIALS = [code for code in range(128) if re.fullmatch(r"[A-Za-z_\[]", chr(code))]


@dataclass(frozen=True)
class Listing:
    """Entry k is values[k], at (sources[k], targets[k]). Repeats add up."""

    sources: np.ndarray
    targets: np.ndarray
    values: ExactArray

    def __len__(self) -> int:
        return len(self.sources)

    def transposed(self) -> "Listing":
        return replace(self, sources=self.targets, targets=self.sources)

    def mirrored(self) -> "Listing":
        """A symmetric matrix from one of its triangles."""
        off = self.sources != self.targets
        return Listing(
            np.append(self.sources, self.targets[off]),
            np.append(self.targets, self.sources[off]),
            ExactArray.joined(self.values, self.values[off]),
        )

    def to_chain(
        self,
        states: Sequence[Hashable],
        normalize: bool = False,
        rates: bool | None = None,
        absorb: bool = False,
    ) -> Chain:
        """`rates` is None if nobody has said whether the entries are rates or probabilities.

        A negative diagonal then marks a generator. With `absorb`, a state with no entry absorbs.
        """
        entries, states = inputs.from_entries(
            self.sources, self.targets, self.values, distinct(states)
        )
        if rates is None and self._is_generator():
            rates = True
        if rates and normalize:
            raise InputError("it holds rates, which are not normalized; drop that option")
        if rates:
            return Chain.from_rates(inputs.Table(entries, states))
        entries = entries.with_loops() if absorb else entries
        try:
            return Chain(inputs.Table(entries, states), normalize=normalize)
        except RowSumError as error:
            raise (error if rates is None else RowSumError(error.fact)) from None

    def _is_generator(self) -> bool:
        is_negative = self.values.signs < 0
        return bool((self.sources[is_negative] == self.targets[is_negative]).any())


@dataclass(frozen=True)
class Lines:
    """The form of a file's lines: `row column number`, and then perhaps the name of an action."""

    comment: str
    first: int = 0  # the number of the first state
    size: int | None = None  # of the matrix, if a header gives it
    actions: bool = False
    pattern: bool = False  # no number is written, and each entry is 1

    def read(self, text: str, start: int) -> Listing:
        """The entries in text[start:]."""
        words = Words(text, start, self.comment)
        firsts = words.firsts
        fits = words.counts == (2 if self.pattern else 3)
        if self.actions:
            is_longer = words.counts == 4
            fits[is_longer] = np.isin(words.initials(firsts[is_longer] + 3), _ACTION_INITIALS)
        self._require(words, fits)
        sources, targets = words.integers(firsts), words.integers(firsts + 1)
        self._require(words, (sources >= 0) & (targets >= 0))
        for states in (sources, targets):
            self._require_in_range(words, states)
        if self.pattern:
            values = ExactArray.of([1], str)[np.zeros(len(firsts), np.int64)]
        else:
            values = words.numbers(firsts + 2)
        return Listing(sources - self.first, targets - self.first, values)

    def _require(self, words: Words, fits: np.ndarray) -> None:
        if not fits.all():
            word = words.firsts[fits.argmin()]
            form = "row column" if self.pattern else "row column number"
            raise InputError(
                f"line {words.line_number(word)} is {shown(words.line(word))}; expected '{form}'"
            )

    def _require_in_range(self, words: Words, states: np.ndarray) -> None:
        if self.size is None:
            require_states(int(states.max(initial=0)) + 1)
        elif (is_outside := (states < self.first) | (states >= self.first + self.size)).any():
            line = is_outside.argmax()
            raise InputError(
                f"line {words.line_number(words.firsts[line])} names state {states[line]}, but the "
                f"header's {self.size:,} states are numbered {self.first} to "
                f"{self.first + self.size - 1}"
            )


def require_states(count: int) -> int:
    """Refuse a count from a file before anything of that size is made."""
    if count == 0:
        raise InputError(EMPTY)
    if count > MAX_STATES:
        raise TooLargeError(f"it claims {count:,} states, and the limit is {MAX_STATES:,}")
    require_memory(150 * count, f"a chain of {count:,} states", "Check the file's state numbers.")
    return count


def require_count(found: int, declared: int) -> None:
    if found != declared:
        question = "; was the file cut short?" if found < declared else ""
        raise InputError(
            f"the header promises {declared:,} entries, but {found:,} follow{question}"
        )


def whole_number(word: str) -> int | None:
    return int(word) if word.isascii() and word.isdigit() and len(word) <= 100 else None
