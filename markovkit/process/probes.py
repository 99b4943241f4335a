"""Proving that a user's function of a word depends only on the word's counts.

The function is handed a stand-in that answers `count(letter)` and `len` as the word would, and
holds no order of letters at all. Any other use is noted, even if the function hides the error.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import NoReturn, Self


class Misuse(Exception):
    """The function asked a stand-in for more than counts."""


class Count(int):
    """A state of a complete graph: the number of one letter, which can count like its words.

    >>> state = Count(3, 10, "CD")
    >>> state == 3, state.count("D"), len(state)
    (True, 7, 10)
    """

    order: int
    letters: str

    def __new__(cls, number: int, order: int, letters: str) -> Self:
        """`letters` are the one that is counted, and the other."""
        state = super().__new__(cls, number)
        state.order, state.letters = order, letters
        return state

    def __getnewargs__(self) -> tuple[int, int, str]:  # type: ignore[override]
        return int(self), self.order, self.letters

    def count(self, letter: str) -> int:
        if not isinstance(letter, str) or len(letter) != 1:
            raise TypeError("a state of a complete graph can count only single letters")
        return dict(zip(self.letters, (int(self), self.order - self))).get(letter, 0)

    def __len__(self) -> int:
        return self.order


class _CountThatIsNoWord(Count):
    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            raise TypeError("the state is a number, not a word")
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = Count.__hash__


def _refuse(*_: object, **__: object) -> NoReturn:
    raise TypeError("only counts can be asked of a state that stands for an orbit")


class _CountThatIsNoKey(_CountThatIsNoWord):
    __hash__ = __repr__ = __str__ = __format__ = _refuse


class StandIn:
    """It holds less than what it stands for, so a function must not learn its type."""


class _Counts(StandIn):
    def __init__(self, counts: dict[str, int]) -> None:
        object.__setattr__(self, "counts", counts)

    def __getattribute__(self, name: str) -> Callable[[str], int]:
        counts = object.__getattribute__(self, "counts")

        def count(letter: str) -> int:
            if type(letter) is not str or len(letter) != 1:
                _refuse()
            return int(counts.get(letter, 0))

        return count if name == "count" else _refuse()

    def __len__(self) -> int:
        return sum(object.__getattribute__(self, "counts").values())

    # What every object would otherwise answer. Any other operation is a TypeError already.
    __eq__ = __ne__ = __hash__ = __repr__ = __str__ = __format__ = __dir__ = __sizeof__ = _refuse


def at_word(function: Callable[[object], object], word: str) -> object:
    """function(word), if that is also its value on every word with the same counts."""
    value = function(word)
    stand_in = _Counts({letter: word.count(letter) for letter in set(word)})
    if not watched(lambda: is_same(function(stand_in), value)):
        raise Misuse
    return value


def at_counts(function: Callable[[object], object], states: Sequence[Count]) -> list[object]:
    """The function's values, unless it takes the numbers for words.

    Looking a number up among words, or reading letters in its text, raises no error. It shows in
    an answer that is the same for every state.
    """
    values = [_at_count(function, state, _CountThatIsNoWord) for state in states]
    if all(is_same(value, values[0]) for value in values):
        return [_at_count(function, state, _CountThatIsNoKey) for state in states]
    return values


def _at_count(function: Callable[[object], object], state: Count, kind: type[Count]) -> object:
    stand_in = kind(int(state), state.order, state.letters)
    value = watched(lambda: function(stand_in))
    return state if value is stand_in else value


def is_same(first: object, second: object) -> bool:
    return first is second or bool(first == second)


def watched(call: Callable[[], object]) -> object:
    """The call's value. Misuse if it met a wrong type anywhere, whether or not it caught that."""
    faults: list[type] = []

    def note(frame: FrameType, event: str, detail: tuple[type, ...]) -> Callable[..., object]:
        frame.f_trace_lines = False
        if event == "exception" and issubclass(detail[0], TypeError | AttributeError | ValueError):
            faults.append(detail[0])
        elif event == "call" and "type" in frame.f_code.co_names:  # which no object can intercept
            faults.extend(kind for kind in _types_at_hand(frame) if issubclass(kind, StandIn))
        return note

    before = sys.gettrace()
    sys.settrace(note)  # type: ignore[arg-type]
    try:
        value = call()
    except Exception as error:
        if faults:
            raise Misuse from error
        raise
    finally:
        sys.settrace(before)
    if faults:
        raise Misuse
    return value


def _types_at_hand(frame: FrameType) -> Iterator[type]:
    """Of a function's arguments, and of the entries of those that are plain containers."""
    for argument in frame.f_locals.values():
        yield type(argument)
        if type(argument) in (dict, list, tuple):
            yield from map(type, argument.values() if type(argument) is dict else argument)
