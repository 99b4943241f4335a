"""The states of a lumped process, as a file holds them: one word for each orbit.

The file does not hold the symmetries. So the only thing known to be the same throughout an orbit
is the number of each letter, and a function of a state may see nothing else.
"""

from collections.abc import Callable, Sequence
from typing import NoReturn

from markovkit.chains import Chain
from markovkit.chains.states import OrbitStates
from markovkit.errors import InputError

MAX_SIZE = 10**300  # past this, the sizes would take far more room than the matrix


def written_sizes(chain: Chain) -> list[int]:
    """The size of each orbit; empty if they are unknown or too long, or there are no orbits."""
    sizes = []
    for size in () if chain.orbit_sizes is None else chain.orbit_sizes:
        if size > MAX_SIZE:
            return []
        sizes.append(int(size))
    return sizes


def mark_orbits(chain: Chain, sizes: Sequence[int] = ()) -> None:
    """Make the states of a chain that was just read stand for orbits."""
    states = _StoredOrbits(chain.states)
    states.orbit_sizes = sizes
    chain.names.states = states


def is_old_lumped_export(chain: Chain) -> bool:
    """Version 1 did not mark orbits, but its lumped processes have labels and names like these."""
    states, length = chain.states, len(str(chain.states[0]))
    if chain.orbit_sizes is not None or "absorbed" not in chain.names.labels:
        return False
    return (states[0], states[-1]) == ("C" * length, "D" * length) and len(states) < 2**length


class _StoredOrbits(tuple[object, ...], OrbitStates):
    orbit_sizes: Sequence[int] = ()

    def evaluate(self, function: Callable[[object], object], what: str) -> list[object]:
        try:
            # A state that is an integer is itself a count.
            return [function(s if isinstance(s, int) else _Counts(str(s))) for s in self]
        except (_HiddenError, AttributeError, TypeError) as error:
            raise InputError(
                f"this chain's states are orbits, and its file holds one state of each, so the "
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
