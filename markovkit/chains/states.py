"""Names for states: from the user's labels to row numbers and back."""

import operator
import reprlib
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from markovkit.errors import InputError
from markovkit.matrix.structure import Partition

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 70
shown = _SHORT.repr
"""A value's repr, cut short enough for a message."""


def is_list(value: Any) -> bool:
    """Does it hold several things, in an order?"""
    return np.iterable(value) and not isinstance(value, str | bytes | Mapping | set)


def distinct(states: Iterable[Hashable], what: str = "states") -> Sequence[Any]:
    """The states as a range or a tuple, once they are known to be hashable and all different."""
    if isinstance(states, range):
        return states
    if isinstance(states, set | frozenset) or not isinstance(states, Iterable):
        raise InputError(f"{what} must be a list, in the order of the rows")
    listed = tuple(states.tolist() if hasattr(states, "tolist") else states)
    seen: dict[Hashable, int] = {}
    for place, state in enumerate(listed):
        try:
            first = seen.setdefault(state, place)
        except TypeError:
            raise InputError(f"{what}[{place}] is {shown(state)}, which is not hashable") from None
        if first != place:
            raise InputError(
                f"duplicate label {shown(state)} in {what}, at positions {first} and {place}"
            )
    return listed


class OrbitStates(Sequence[Any]):
    """States that each stand for an orbit: a set of configurations that a symmetry exchanges."""

    @property
    @abstractmethod
    def orbit_sizes(self) -> Sequence[int]:
        """The number of configurations in each orbit."""

    @abstractmethod
    def evaluate(self, function: Callable[[Any], Any], what: str) -> Sequence[Any]:
        """The function's value on each orbit. InputError unless it is proven constant on each."""


class _ReorderedOrbits(OrbitStates):
    def __init__(self, states: OrbitStates, order: np.ndarray) -> None:
        self._states, self._order, self._places = states, order, order.argsort()

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return [self._states[old] for old in self._order[row].tolist()]
        return self._states[int(self._order[row])]

    def __contains__(self, state: object) -> bool:
        return state in self._states

    def index(self, state: object, start: int = 0, stop: int | None = None) -> int:
        return int(self._places[self._states.index(state)])

    @cached_property
    def orbit_sizes(self) -> list[int]:
        sizes = self._states.orbit_sizes
        return [sizes[old] for old in self._order.tolist()]

    def evaluate(self, function: Callable[[Any], Any], what: str) -> list[Any]:
        values = self._states.evaluate(function, what)
        return [values[old] for old in self._order.tolist()]


class _BlocksOfOrbits(tuple[Any, ...], OrbitStates):
    """Tuples of orbits. A function would see only one configuration of each."""

    orbit_sizes: Sequence[int] = ()

    def evaluate(self, function: Callable[[Any], Any], what: str) -> list[Any]:
        raise InputError(
            f"these states are blocks of orbits, so a function cannot be the {what}; list the "
            "blocks, or lump by a function or a mapping so that they have names"
        )


class Names:
    """`states` may be a lazy sequence with its own `index`; it is never listed here."""

    def __init__(self, states: Sequence[Any], labels: Mapping[Any, Any] | None = None) -> None:
        self.states = states
        self.labels: dict[Any, np.ndarray] = {}
        self.labels = {
            name: self.select(members, f"member of label {shown(name)}")
            for name, members in (labels or {}).items()
        }

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {state: index for index, state in enumerate(self.states)}

    def find(self, state: Any) -> int | None:
        try:
            if isinstance(self.states, tuple | list):
                return self._positions[state]
            # A range searches linearly for anything but a plain int.
            is_range = isinstance(self.states, range)
            return self.states.index(operator.index(state) if is_range else state)
        except (LookupError, TypeError, ValueError):
            return None

    def index(self, state: Any, what: str = "state") -> int:
        if (index := self.find(state)) is None:
            raise self._unknown(state, what)
        return index

    def select(self, target: Any, what: str = "target") -> np.ndarray:
        """The row numbers that `target` names. The first reading that fits is taken:
        a state, a label, a test on states, a mask of booleans, a collection of states and labels.
        """
        if not isinstance(target, list | set | np.ndarray):
            if (named := self._named(target)) is not None:
                return np.asarray(named)
            if callable(target):
                return np.flatnonzero(self.evaluate(target, what, bool))
            if isinstance(target, str | bytes) or not isinstance(target, Iterable):
                raise self._unknown(target, what)
        if hasattr(target, "items") and self._are_flags([flag for _, flag in target.items()]):
            target = [state for state, flag in target.items() if flag]
        elif self._are_flags(target):
            if np.shape(target) != (len(self.states),):
                raise InputError(f"a boolean {what} needs one entry for each state")
            return np.flatnonzero(target)
        indices: list[int] = []
        for member in target.tolist() if isinstance(target, np.ndarray) else target:
            if (named := self._named(member)) is None:
                raise self._unknown(target if isinstance(target, tuple) else member, what)
            indices.extend(named)
        return np.unique(np.array(indices, np.int64))

    def evaluate(
        self, function: Callable[[Any], Any], what: str, kind: type | None = None
    ) -> Sequence[Any]:
        """A user's function at each state, as a `kind` if given. No other code calls one."""
        if isinstance(self.states, OrbitStates):
            values = self.states.evaluate(function, what)
        else:
            values = [function(state) for state in self.states]
        return values if kind is None else list(map(kind, values))

    def reordered(self, order: np.ndarray) -> Sequence[Any]:
        """The states in another order. Orbits stay orbits."""
        if isinstance(self.states, OrbitStates):
            return _ReorderedOrbits(self.states, order)
        return tuple(self.at(order))

    def grouped(self, blocks: Partition) -> Sequence[Any]:
        """Each block as the tuple of its states."""
        groups = blocks.split(tuple(self.at(blocks.members)))
        if not isinstance(self.states, OrbitStates):
            return tuple(groups)
        states, sizes = _BlocksOfOrbits(groups), self.states.orbit_sizes
        states.orbit_sizes = [sum(sizes[i] for i in rows) for rows in blocks.split(blocks.members)]
        return states

    def at(self, indices: np.ndarray) -> list[Any]:
        if self.states == range(len(self.states)):
            return indices.tolist()
        return [self.states[index] for index in indices.tolist()]

    def _are_flags(self, values: Any) -> bool:
        """True equals 1, so a list of booleans must not be looked up unless a state is one."""
        if isinstance(values, np.ndarray) and values.dtype != object:
            return values.dtype == bool
        if not isinstance(values, list | tuple | np.ndarray) or not len(values):
            return False
        flags = bool | np.bool_
        found = (self.states[row] for row in map(self.find, (False, True)) if row is not None)
        return all(isinstance(value, flags) for value in values) and not any(
            isinstance(state, flags) for state in found
        )

    def _named(self, name: Any) -> Any:
        if (index := self.find(name)) is not None:
            return [index]
        try:
            return self.labels.get(name)
        except TypeError:  # not hashable
            return None

    def _unknown(self, name: Any, what: str) -> InputError:
        size = len(self.states)
        states = ", ".join(shown(self.states[index]) for index in range(min(size, 6)))
        more = f", ... ({size:,} in all)" if size > 6 else ""
        labels = f"; the labels are {shown(list(self.labels))}" if self.labels else ""
        return InputError(f"unknown {what} {shown(name)}: the states are {states}{more}{labels}")
