"""A matrix as a file lists it, entry by entry, and the chain that it defines."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from markovkit.chains import Chain
from markovkit.chains.states import distinct, shown
from markovkit.errors import InputError, TooLargeError
from markovkit.formats.scaling import whole_weights
from markovkit.formats.scanning import Numbers, scan
from markovkit.machine import require_memory
from markovkit.numbers.rationals import to_fraction

MAX_STATES = 2**31 - 1
COMPILED_FROM = 20_000  # characters; less text is read sooner than a kernel is loaded

_ACTION = re.compile(r"[A-Za-z_\[]\S*")


@dataclass(frozen=True)
class Listing:
    """Entry k is at (sources[k], targets[k]). Its value is text, or else one of the `Numbers`."""

    sources: np.ndarray
    targets: np.ndarray
    values: np.ndarray | Numbers

    def __len__(self) -> int:
        return len(self.sources)

    def transposed(self) -> "Listing":
        return replace(self, sources=self.targets, targets=self.sources)

    def mirrored(self) -> "Listing":
        """A symmetric matrix from one of its triangles."""
        off = np.flatnonzero(self.sources != self.targets)
        order = np.append(np.arange(len(self)), off)
        return Listing(
            np.append(self.sources, self.targets[off]),
            np.append(self.targets, self.sources[off]),
            self.values.at(order) if isinstance(self.values, Numbers) else self.values[order],
        )

    def with_loops(self, size: int) -> "Listing":
        """Make each state that has no row absorbing."""
        rowless = np.ones(size, bool)
        rowless[self.sources] = False
        if not len(loops := np.flatnonzero(rowless).astype(self.sources.dtype)):
            return self
        values: np.ndarray | Numbers
        if isinstance(self.values, Numbers):
            values = Numbers(*(np.pad(column, (0, len(loops))) for column in self.values))
            values.heads[len(self) :] = 1
        else:
            values = np.append(self.values, np.full(len(loops), 1, object))
        return Listing(np.append(self.sources, loops), np.append(self.targets, loops), values)

    def to_chain(self, states: Sequence[Any], normalize: bool) -> Chain:
        if not isinstance(self.values, Numbers):
            return Chain.from_entries(
                self.sources, self.targets, self.values, states, normalize=normalize
            )
        weights = whole_weights(self.sources, self.targets, self.values, len(states), normalize)
        if isinstance(weights, tuple):
            row, total = weights
            if total == 1 or len(self) < 50_000:  # the general reader gives better advice, slowly
                raise Unusual
            raise InputError(
                f"row {shown(states[row])} sums to {total:.12g}, not 1. Ask to transpose if it is "
                "the columns that sum to 1, or to normalize, which divides each row by its sum."
            )
        return Chain.from_weights(weights, distinct(states))


class Unusual(Exception):
    """The compiled reader will not vouch for this file: read it again the general way."""


def require_states(count: int) -> int:
    """Refuse a count from a file before anything of that size is made."""
    if count == 0:
        raise InputError("the matrix is empty: a chain needs at least one state")
    if count > MAX_STATES:
        raise TooLargeError(f"it claims {count:,} states, and the limit is {MAX_STATES:,}")
    require_memory(150 * count, f"a chain of {count:,} states", "Check the file's state numbers.")
    return count


def whole_number(word: str) -> int | None:
    return int(word) if word.isascii() and word.isdigit() and len(word) <= 100 else None


def line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def from_cells(sources: Any, targets: Any, cells: list[str], compiled: bool) -> Listing:
    """Entries whose text is already split."""
    indices = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    if compiled and len(text := "\n".join(cells) + "\n") >= COMPILED_FROM:
        scanned = scan(text, 0, 0, words=False)
        if not isinstance(scanned, int) and len(scanned[1].heads) == len(cells) == text.count("\n"):
            return Listing(*indices, scanned[1])
    _require_room(len(cells))
    return Listing(*indices, np.array(cells, object))


@dataclass(frozen=True)
class Lines:
    """The form of a file's lines: `row column number`, and then perhaps the name of an action."""

    comment: str
    first: int = 0  # the number of the first state
    size: int | None = None  # of the matrix, if a header gives it
    actions: bool = False
    pattern: bool = False  # no number is written, and each entry is 1

    def read(self, text: str, start: int, compiled: bool) -> Listing:
        """The entries in text[start:]."""
        if compiled and len(text) - start >= COMPILED_FROM and not self.pattern:
            scanned = scan(text, start, 2, self.actions)
            if isinstance(scanned, int):  # if that line is at fault, say so without a slow pass
                line = text[scanned : text.find("\n", scanned)]
                self._entry(line, line_number(text, scanned), set())
            else:
                states, numbers = scanned
                states -= self.first
                if states.size and states.min() >= 0 and states.max() < (self.size or MAX_STATES):
                    return Listing(states[0], states[1], numbers)
        _require_room(text.count("\n"))
        checked: set[str] = set()
        lines = enumerate(io.StringIO(text[start:]), line_number(text, start))
        entries = [entry for number, line in lines if (entry := self._entry(line, number, checked))]
        sources, targets, cells = zip(*entries) if entries else ((), (), ())
        return from_cells(sources, targets, list(cells), compiled)

    def _entry(self, line: str, number: int, checked: set[str]) -> tuple[int, int, str] | None:
        words = line.partition(self.comment)[0].split()
        if not words:
            return None
        if self.pattern:
            words.append("1")
        if self.actions and len(words) == 4 and _ACTION.fullmatch(words[3]):
            words.pop()
        source, target = map(whole_number, words[:2]) if len(words) == 3 else (None, None)
        if source is None or target is None:
            form = "row column" + " probability" * (not self.pattern)
            raise InputError(f"line {number} is {shown(line.strip())}; expected '{form}'")
        if words[2] not in checked:
            to_fraction(words[2], f"the entry on line {number}")
            checked.add(words[2])
        for state in (source, target):
            if self.size is None and state >= MAX_STATES:
                require_states(state + 1)
            if self.size and not 0 <= state - self.first < self.size:
                raise InputError(
                    f"line {number} names state {state}, but the header's {self.size:,} states "
                    f"are numbered {self.first} to {self.first + self.size - 1}"
                )
        return source - self.first, target - self.first, words[2]


def require_count(found: int, declared: int) -> None:
    if found != declared:
        raise InputError(
            f"the header promises {declared:,} entries, but {found:,} follow"
            + "; was the file cut short?" * (found < declared)
        )


def _require_room(entries: int) -> None:
    require_memory(400 * entries, f"reading {entries:,} entries one by one", "Use a smaller file.")
