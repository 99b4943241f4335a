"""Answers with a number for each state. `Bounds` objects are made only when they are looked at."""

import html
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from markovkit.chains.states import Names, shown
from markovkit.errors import InputError, PrecisionError
from markovkit.kernels import kernel
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import fraction_text


@dataclass
class Numbers:
    """A vector of answers: `values`, except where a mask says negative or infinite.

    `values` is a BoundsArray, or a sequence of exact numbers that `public` gives their final type.
    """

    values: Any
    negative: np.ndarray | None = None
    infinite: np.ndarray | None = None
    public: Callable[[Any], Any] = lambda value: value

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, place: int) -> Any:
        if self.infinite is not None and self.infinite[place]:
            return self.constant(math.inf)
        value = self.public(self.values[place])
        return -value if self.negative is not None and self.negative[place] else value

    def constant(self, value: float) -> Any:
        """Zero or infinity, in the type of the other entries."""
        exact = value or Fraction(0)
        return Bounds.of(exact) if isinstance(self.values, BoundsArray) else self.public(exact)

    def _parts(self, span: slice) -> tuple[BoundsArray, Any, Any]:
        """Sizes, and the masks of negative and of infinite entries; False for an empty mask."""
        negative, infinite = (m is not None and m[span] for m in (self.negative, self.infinite))
        if isinstance(self.values, BoundsArray):
            is_all = span == slice(0, len(self))
            return self.values if is_all else self.values[span], negative, infinite
        values = [self.public(value) for value in self.values[span]]
        if values and not isinstance(values[0], Bounds | Fraction | int):
            raise InputError("these values are SymPy expressions; use chain.subs(...) for floats")
        negative = np.array([Bounds.of(value).lower < 0 for value in values], bool)
        return (
            BoundsArray.of(-x if sign else x for x, sign in zip(values, negative)),
            negative,
            infinite,
        )

    def ends(self, span: slice) -> np.ndarray:
        """Two rows of floats, below and above the entries."""
        sizes, negative, infinite = self._parts(span)
        ends = np.array(sizes.floats())
        return np.where(infinite, np.inf, np.where(negative, -ends[::-1], ends))

    def floats(self, span: slice) -> np.ndarray:
        """The midpoints, with NaN for those that a float cannot hold."""
        sizes, negative, infinite = self._parts(span)
        floats = _midpoints(sizes.lower, sizes.upper, sizes.exponent)
        np.negative(floats, out=floats, where=negative)
        np.copyto(floats, np.inf, where=infinite)
        return floats


_POWERS = 2.0 ** np.arange(-1022, 1023)


@kernel
def _midpoints(lower: Any, upper: Any, exponent: Any) -> Any:
    floats = np.zeros(len(lower))
    for i in range(len(lower)):
        if -1021 <= exponent[i] <= 1023:
            floats[i] = (lower[i] + upper[i]) * _POWERS[exponent[i] + 1021]
        elif upper[i]:
            floats[i] = np.nan
    return floats


class StateValues(Mapping[Any, Any]):
    """A read-only mapping from states to numbers, in the order of the chain's states.

    `np.asarray` gives floats. `.lower` and `.upper` are float arrays that enclose the values.
    """

    __slots__ = ("_names", "_numbers", "_offset", "_padded", "_rows")

    def __init__(
        self,
        names: Names,
        numbers: Any,
        rows: np.ndarray | None = None,
        offset: int = 0,
        padded: bool = False,
    ) -> None:
        """numbers[offset + k] belongs to rows[k], which ascend. If `padded`, the rest are zero."""
        self._numbers = numbers if isinstance(numbers, Numbers) else Numbers(numbers)
        self._names, self._offset, self._padded = names, offset, padded
        self._rows = np.arange(len(names.states)) if rows is None else rows

    def __len__(self) -> int:
        return len(self._names.states) if self._padded else len(self._rows)

    def __iter__(self) -> Iterator[Any]:
        states = self._names.states
        if len(self) == len(states):
            return iter(states)
        return (states[row] for row in self._rows.tolist())

    def __getitem__(self, state: Any) -> Any:
        if (row := self._names.find(state)) is not None:
            place = int(self._rows.searchsorted(row))
            if place < len(self._rows) and self._rows[place] == row:
                return self._numbers[self._offset + place]
            if self._padded:
                return self._numbers.constant(0)
        raise KeyError(state)

    def nonzero(self) -> "StateValues":
        """The same without its zeros: a stationary law, for one, on its own class."""
        numbers, span = self._numbers, self._span
        values: Any = numbers.values[span]
        if isinstance(values, BoundsArray):
            keep = values.upper > 0
        else:
            values = np.fromiter(values, object, len(values))
            keep = values.astype(bool) & (values != Bounds.of(0))
        if numbers.infinite is not None:
            keep |= numbers.infinite[span]
        negative, infinite = (
            m if m is None else m[span][keep] for m in (numbers.negative, numbers.infinite)
        )
        kept = Numbers(values[keep], negative, infinite, numbers.public)
        return StateValues(self._names, kept, self._rows[keep])

    @property
    def _span(self) -> slice:
        return slice(self._offset, self._offset + len(self._rows))

    def _spread(self, floats: np.ndarray) -> np.ndarray:
        if len(self) == len(self._rows):
            return floats
        padded = np.zeros(len(self))
        padded[self._rows] = floats
        return padded

    @property
    def lower(self) -> np.ndarray:
        return self._spread(self._numbers.ends(self._span)[0])

    @property
    def upper(self) -> np.ndarray:
        return self._spread(self._numbers.ends(self._span)[1])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if dtype is not None and dtype == np.dtype(object):
            return np.fromiter(self.values(), object, len(self))
        floats = self._spread(self._numbers.floats(self._span))
        if (lost := np.isnan(floats)).any():
            raise PrecisionError(
                f"the value at {shown(self._state(int(lost.argmax())))} is too small or too large "
                "for a float array; use .lower and .upper, or look the state up"
            )
        return np.asarray(floats, dtype)

    def _state(self, place: int) -> Any:
        return self._names.states[place if self._padded else int(self._rows[place])]

    def _preview(self, most: int) -> list[tuple[str, str]]:
        """The first and last few states, with their values as text."""
        size = len(self)
        places = range(size) if size <= most else [*range(most - 4), *range(size - 3, size)]
        lines = [(shown(state), number_text(self[state])) for state in map(self._state, places)]
        return lines if size <= most else [*lines[:-3], ("...", "..."), *lines[-3:]]

    def __repr__(self) -> str:
        pairs = [
            f"{state}: {value}".replace("...: ...", "...") for state, value in self._preview(12)
        ]
        return "{" + (", " if sum(map(len, pairs)) < 80 else ",\n ").join(pairs) + "}"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><td>{html.escape(state)}</td><td>{html.escape(value)}</td></tr>"
            for state, value in self._preview(24)
        )
        return f"<table><tr><th>state</th><th>value</th></tr>{rows}</table>"


def number_text(value: Any) -> str:
    text = fraction_text(value) if isinstance(value, Fraction) else str(value)
    return text if len(text) <= 200 else f"{text[:60]}... ({len(text):,} characters)"
