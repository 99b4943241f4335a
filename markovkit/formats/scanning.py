"""The one scanner of files: from text to words, and from words to exact numbers.

A word is a run of characters between white space. A compiled loop reads each decimal or `p/q`
whose digits fit 64 bits. Any other word goes to `ExactArray.of`, which reads it or names the fault.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from markovkit.chains.exact_array import ExactArray
from markovkit.kernels import inlined, kernel
from markovkit.machine import require_memory

_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _SLASH, _ZERO, _NINE, _E, _BIG_E = b"\n +-./09eE"
_FULL = np.uint64(10**18)  # an integer this large may have no room for another digit
_MAX_PLACES = 400  # enough for every float


class Words:
    """The words of text[start:], numbered in order. `which` is an array of such numbers.

    Line k, counting only lines with words, has `counts[k]` of them from number `firsts[k]` on.
    `comment` runs to the end of its line, and each character of `blanks` counts as a space.

    >>> words = Words("0 1 1/4  # up\\n\\n1: 0.5\\n", comment="#", blanks=":")
    >>> words.counts.tolist(), words.numbers(words.firsts + words.counts - 1).floats().tolist()
    ([3, 2], [0.25, 0.5])
    """

    def __init__(self, text: str, start: int = 0, comment: str = "", blanks: str = "") -> None:
        require_memory(12 * len(text), "reading this file", "Use a smaller one.")
        self._lines_before = text.count("\n", 0, start)
        text = text[start:] + "\n"
        self._text = (
            re.sub(re.escape(comment) + ".*", "", text) if comment[:1] in text and comment else text
        )
        self._data = _as_bytes(self._text, blanks)
        self._starts, self._ends, self.firsts = _split(self._data)
        self.counts: np.ndarray = np.diff(self.firsts, append=len(self._starts))

    def __len__(self) -> int:
        return len(self._starts)

    def initials(self, which: np.ndarray) -> np.ndarray:
        """The first byte of each."""
        return self._data[self._starts[which]]

    def equal(self, which: np.ndarray, word: str) -> np.ndarray:
        starts = self._starts[which]
        is_equal = self._ends[which] - starts == len(word)
        for offset, letter in enumerate(word.encode("ascii")):
            is_equal[is_equal] = self._data[starts[is_equal] + offset] == letter
        return is_equal

    def texts(self, which: np.ndarray) -> list[str]:
        spans = zip(self._starts[which].tolist(), self._ends[which].tolist())
        return [self._text[start:end] for start, end in spans]

    def integers(self, which: np.ndarray) -> np.ndarray:
        """With −1 for a word that is not a whole number below 10**18."""
        return _read_integers(self._data, self._starts[which], self._ends[which])

    def numbers(self, which: np.ndarray) -> ExactArray:
        return _scan(
            self._data,
            self._starts[which],
            self._ends[which],
            lambda places: self.texts(which[places]),
            lambda place: f"the entry on line {self.line_number(which[place])}",
        )

    def line_number(self, word: int) -> int:
        return self._lines_before + self._text.count("\n", 0, self._starts[word]) + 1

    def line(self, word: int) -> str:
        """The line that holds a word, without its comment."""
        start = self._text.rfind("\n", 0, self._starts[word]) + 1
        return self._text[start : self._text.find("\n", start)].strip()


def read_numbers(
    texts: Sequence[str], name: Callable[[int], str], plain: Callable[[str], str] = str
) -> ExactArray:
    """`name(k)` says where text k is, for a message. `plain` rewrites a text that is no number."""
    plain = cache(plain)
    data = _as_bytes("\0".join(texts) + "\0")  # no text of a file holds this character
    ends = np.flatnonzero(data == 0)[: len(texts)]
    starts = np.append(0, ends + 1)[:-1]
    return _scan(data, starts, ends, lambda at: [plain(texts[k]) for k in at.tolist()], name)


def _as_bytes(text: str, blanks: str = "") -> np.ndarray:
    data = text.encode("ascii", "replace")  # one byte for each character keeps the positions
    if blanks:
        data = data.translate(bytes.maketrans(blanks.encode(), b" " * len(blanks)))
    return np.frombuffer(data, np.uint8)


def _scan(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    texts: Callable[[np.ndarray], list[str]],
    name: Callable[[int], str],
) -> ExactArray:
    kinds = np.int8, np.uint64, np.uint64, np.int16, np.int8
    numbers = ExactArray(*(np.zeros(len(starts), kind) for kind in kinds))
    _read_numbers(data, starts, ends, *numbers.parts)
    if not len(unread := np.flatnonzero(numbers.bottoms == 0)):
        return numbers
    order = np.arange(len(numbers))
    order[unread] = len(numbers) + np.arange(len(unread))
    rest = ExactArray.of(texts(unread), lambda k: name(int(unread[k])))
    return ExactArray.joined(numbers, rest)[order]


@kernel
def _split(data: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each word starts and ends, and which words open a line. `data` ends with a newline."""
    words = int(data[0] > _SPACE)
    for k in range(len(data) - 1):
        words += (data[k] <= _SPACE) & (data[k + 1] > _SPACE)
    starts, ends = np.empty(words, np.int64), np.empty(words, np.int64)
    firsts = np.empty(words, np.int64)
    at, one, lines, opens_line = np.uint64(0), np.uint64(1), 0, True
    for word in range(words):
        while data[at] <= _SPACE:
            opens_line |= data[at] == _NEWLINE
            at += one
        starts[word], firsts[lines] = at, word
        lines, opens_line = lines + opens_line, False
        while data[at] > _SPACE:
            at += one
        ends[word] = at
    return starts, ends, firsts[:lines]


@inlined
def _digits(data: np.ndarray, at: int, value: np.uint64) -> tuple[int, np.uint64]:
    """Append digits to `value` while there is room, and return where they stop."""
    while _ZERO <= data[np.uint64(at)] <= _NINE and value < _FULL:
        value = np.uint64(10) * value + np.uint64(data[np.uint64(at)] - _ZERO)
        at += 1
    return at, value


@kernel
def _read_integers(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    integers = np.full(len(starts), -1, np.int64)
    for k in range(len(starts)):
        at, value = _digits(data, starts[k], np.uint64(0))
        if at == ends[k] and value < _FULL:
            integers[k] = value
    return integers


@kernel
def _read_numbers(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    signs: np.ndarray,
    tops: np.ndarray,
    bottoms: np.ndarray,
    places: np.ndarray,
    digits: np.ndarray,
) -> None:
    """A word that is not read keeps the bottom 0. White space follows each word."""
    zero = np.uint64(0)
    for k in range(len(starts)):
        first = starts[k] + (data[starts[k]] == _MINUS)
        at, top = _digits(data, first, zero)
        written, shift, bottom, shown = at - first, 0, np.uint64(1), 0
        if data[at] == _SLASH:
            at, bottom = _digits(data, at + 1, zero)
        else:
            if data[at] == _POINT:
                point = at + 1
                at, top = _digits(data, point, top)
                shift = at - point
            shown = written = written + shift
            while first < at and (data[first] == _ZERO or data[first] == _POINT):
                shown -= data[first] == _ZERO
                first += 1
            if data[at] == _E or data[at] == _BIG_E:
                sign = data[at + 1]
                first = at + 2 if sign in (_MINUS, _PLUS) else at + 1
                at, power = _digits(data, first, zero)
                if at == first or power > _MAX_PLACES:
                    continue
                shift += int(np.int64(power)) * (1 if sign == _MINUS else -1)
        if written and at == ends[k] and shift <= _MAX_PLACES:
            tops[k], bottoms[k], places[k], digits[k] = top, bottom, shift, shown
            if top:
                signs[k] = -1 if data[starts[k]] == _MINUS else 1
