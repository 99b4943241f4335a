"""The states of a lumped process as a file, a frame or a graph holds them: one word for each orbit.

An export does not hold the symmetries. So the only thing known to be the same throughout an orbit
is the number of each letter, and a function of a state may see nothing else.
"""

from collections.abc import Callable, Sequence
from typing import NoReturn

from markovkit.chains.states import OrbitStates
from markovkit.errors import InputError

INDEX_NAME = "orbit of"  # of a frame; `to_csv` puts it in the corner, where our reader looks


def is_marked(source: object) -> bool:
    """Is it a frame or a graph that a chain of orbits gave?"""
    if getattr(getattr(source, "index", None), "name", None) == INDEX_NAME:
        return True
    notes = getattr(source, "graph", None)
    return isinstance(notes, dict) and notes.get("states") == "orbits"


class ExportedOrbits(tuple[object, ...], OrbitStates):
    orbit_sizes: Sequence[int] = ()

    def evaluate(self, function: Callable[[object], object], what: str) -> list[object]:
        try:
            # A state that is an integer is itself a count.
            return [function(s if isinstance(s, int) else _Counts(str(s))) for s in self]
        except (_HiddenError, AttributeError, TypeError) as error:
            raise InputError(
                f"this chain's states are orbits, and its export holds one state of each, so the "
                f'{what} may only count letters, as in s.count("C"), or use a state that is a '
                "number as that number. For anything else, export the chain without lumping."
            ) from error


class _HiddenError(Exception):
    pass


class _Counts:
    """A word that shows only its length and the number of each letter."""

    def __init__(self, word: str) -> None:
        self._word = word

    def __len__(self) -> int:
        return len(self._word)

    def count(self, letter: str) -> int:
        if len(letter) != 1:
            raise _HiddenError
        return self._word.count(letter)

    def _refuse(self, *_: object) -> NoReturn:
        raise _HiddenError

    # Python would answer these for any object. All other operations are a TypeError.
    __eq__ = __ne__ = __hash__ = __repr__ = _refuse
