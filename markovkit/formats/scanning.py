"""The compiled reader for large files: from bytes to numbers, without rounding.

It takes only what is plainly valid, and stops at anything else. The general reader in `listing`
then has the last word, and names the fault if there is one.
"""

from typing import Any, NamedTuple

import numpy as np

from markovkit.kernels import kernel

MAX_PLACES = 340  # enough for every float
_FULL = np.uint64(10**18)  # a head this large has no room for another digit
_TAB, _NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _SLASH, _ZERO, _NINE, _A, _E, _Z = b"\t\n +-./09aez"
_LOWER_CASE = 32


class Numbers(NamedTuple):
    """Number i is heads[i] / bottoms[i] if that is not 0, and otherwise a decimal:

    (heads[i] × 10**spills[i] + tails[i]) / 10**places[i]. Digits past the 19th spill into the tail.
    """

    heads: np.ndarray
    tails: np.ndarray
    bottoms: np.ndarray
    spills: np.ndarray
    places: np.ndarray

    def at(self, index: Any) -> "Numbers":
        return Numbers(*(column[index] for column in self))


def scan(text: str, start: int, indices: int, words: bool) -> tuple[np.ndarray, Numbers] | int:
    """Read lines of so many whole `indices` and a number, or return a bad line's position.

    With `words`, a word may end a line. The indices come back as one array row for each.
    """
    # Replacing each other character by one byte keeps positions the same.
    data = np.frombuffer(text.encode("ascii", "replace"), np.uint8)
    lines = _count_lines(data)
    states = np.empty((indices, lines), np.int32)
    kinds = (np.uint64, np.uint64, np.int64, np.int16, np.int16)
    numbers = Numbers(*(np.zeros(lines, kind) for kind in kinds))
    end = text.rfind("\n") + 1
    count, reached = _scan(data[:end], start, words, states, *numbers)
    return (states[:, :count], numbers.at(slice(count))) if reached == len(text) else int(reached)


@kernel
def _count_lines(data: Any) -> int:
    count = 0
    for at in range(len(data)):
        count += data[at] == _NEWLINE
    return count


@kernel
def _scan(
    data: Any, start: int, words: bool, states: Any,
    heads: Any, tails: Any, bottoms: Any, spills: Any, places: Any,
) -> tuple[Any, Any]:  # fmt: skip
    """`data` ends with a newline, at which every inner loop stops."""
    one, ten, zero = np.uint64(1), np.uint64(10), np.uint64(_ZERO)
    at, count = np.uint64(start), 0  # unsigned, which spares each look-up a test for wrap-around
    while at < np.uint64(len(data)):
        line = at
        while data[at] == _SPACE or data[at] == _TAB:
            at += one
        if data[at] == _NEWLINE:
            at += one
            continue
        for field in range(len(states)):
            state = 0
            while _ZERO <= data[at] <= _NINE and state < 2**31:
                state = 10 * state + (data[at] - _ZERO)
                at += one
            if state >= 2**31 or not (data[at] == _SPACE or data[at] == _TAB):
                return count, line
            states[field, count] = state
            while data[at] == _SPACE or data[at] == _TAB:
                at += one

        head, tail, spill = np.uint64(0), np.uint64(0), 0
        first, point = at, np.uint64(0)
        while True:
            if _ZERO <= data[at] <= _NINE:
                if head < _FULL:
                    head = ten * head + (data[at] - zero)
                else:
                    tail, spill = ten * tail + (data[at] - zero), spill + 1
            elif data[at] == _POINT and not point:
                point = at + one
            else:
                break
            at += one
        if at == first + np.uint64(point > 0) or spill > 19:
            return count, line
        shift = np.int64(at - point) if point else 0
        if data[at] == _SLASH or data[at] | _LOWER_CASE == _E:
            is_ratio, negative = data[at] == _SLASH, data[at + one] == _MINUS
            at += one + np.uint64(not is_ratio and (negative or data[at + one] == _PLUS))
            first, other = at, 0
            while _ZERO <= data[at] <= _NINE and other < 10**17:
                other = 10 * other + (data[at] - _ZERO)
                at += one
            if at == first or (is_ratio and (point or spill or not other)):
                return count, line
            if is_ratio:
                bottoms[count] = other
            else:
                shift += other if negative else -other
        if not spill <= shift <= MAX_PLACES:
            return count, line
        heads[count], places[count] = head, shift
        if spill:
            tails[count], spills[count] = tail, spill

        last = at
        while data[at] == _SPACE or data[at] == _TAB:
            at += one
        if words and at > last and _A <= data[at] | _LOWER_CASE <= _Z:
            while data[at] > _SPACE:
                at += one
        if data[at] != _NEWLINE:
            return count, line
        at, count = at + one, count + 1
    return count, at
