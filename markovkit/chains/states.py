"""Names for states: from the user's labels to row numbers and back."""

import operator
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from markovkit.errors import InputError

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
                return np.flatnonzero([bool(target(state)) for state in self.states])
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
