"""The state space of a process on a graph: its size, its labels and its limits."""

import math
import numbers
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from operator import getitem
from typing import Any

import numpy as np
from flint import fmpq

from markovkit.errors import InputError, TooLargeError
from markovkit.graphs.graph import Graph
from markovkit.graphs.symmetry import Group
from markovkit.graphs.twins import Twins
from markovkit.machine import require_memory
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_flint
from markovkit.process.orbits import CODE_BITS, SIMULATE, Orbits
from markovkit.process.starts import Start, parse_start

_LISTED_LETTERS = 2**22  # up to here, all labels are spelt at once
_LARGEST_FAMILY = 5_000  # vertices; past this a family is not built just to look for twins


def is_searchable(graph: Graph) -> bool:
    """Can its blocks be had at once?"""
    return graph.has_blocks or not graph.is_family or graph.order <= _LARGEST_FAMILY


class Space(Sequence[Any]):
    """The states' labels, in the order of the chain. Making a Space lists nothing.

    They are words in C and D, in the order of the orbits. A lumped complete graph `is_counted`:
    its labels are the numbers of pluses, in the reverse order. With `listed`, a group too large
    to list is replaced by a subgroup.
    """

    def __init__(self, graph: Graph, lump: bool = True, listed: bool = False) -> None:
        self.graph, self.is_counted = graph, lump and graph.is_complete
        if lump:
            twins = Twins.find(graph, CODE_BITS) if is_searchable(graph) else None
        else:
            twins = Twins.singletons(graph) if graph.order <= CODE_BITS else None
        if twins is None or math.prod((twins.sizes + 1).tolist()) > 2**CODE_BITS:
            merged = ", even with twin vertices merged" if lump and is_searchable(graph) else ""
            raise TooLargeError(
                f"{graph.name} has {graph.order:,} vertices and 2^{graph.order} states: "
                f"too many to list{merged}. {SIMULATE}"
            )
        self.twins, self.absorbed = twins, graph.order if self.is_counted else 0
        self.orbits = Orbits(twins, self._group() if lump else None, listed)

    def _group(self, *marks: Any) -> Group:
        joined = self.twins.joined
        return Group(joined, list(zip(self.twins.sizes.tolist(), joined.diagonal(), *marks)))

    def __len__(self) -> int:
        return self.orbits.count

    def __getitem__(self, state: Any) -> Any:
        if isinstance(state, slice):
            return [self[i] for i in range(len(self))[state]]
        if self.is_counted:
            return range(len(self))[state]
        if len(self) * self.graph.order <= _LISTED_LETTERS:
            return self._words[state]
        return self._spell(np.array([range(len(self))[state]]))[0]

    @cached_property
    def _words(self) -> list[str]:
        return self._spell(slice(None))

    def _spell(self, states: Any) -> list[str]:
        letters = np.where(self.twins.signs(self.orbits.minuses(states)) > 0, "C", "D")
        return np.ascontiguousarray(letters).view(f"U{self.graph.order}").ravel().tolist()

    def __repr__(self) -> str:
        return f"<{len(self):,} states of {self.graph.name}>"

    def index(self, label: Any, *_: Any) -> int:
        """Any word names the state that stands for it."""
        if self.is_counted and isinstance(label, numbers.Integral):
            return range(len(self)).index(int(label))
        if not isinstance(label, str) or len(label) != self.graph.order or label.strip("CDcd+-"):
            raise InputError(f"{label!r:.60} is not a word of {self.graph.order:,} letters C and D")
        return self.locate(self.pin(parse_start(label, self.graph)))

    def __contains__(self, label: Any) -> bool:
        try:
            self.index(label)
        except ValueError:
            return False
        return True

    def signs(self, state: int) -> np.ndarray:
        return self.twins.signs(self.orbits.minuses(abs(state - self.absorbed)))

    def locate(self, signs: np.ndarray) -> int:
        return abs(self.orbits.locate(self.twins.minuses(signs)) - self.absorbed)

    def pluses(self) -> np.ndarray:
        """The number in each state."""
        if self.is_counted:
            return np.arange(len(self))
        return self.orbits.sums([np.arange(size, -1, -1) for size in self.twins.sizes])

    def pin(self, start: Start) -> np.ndarray:
        """The signs of one start. A count of pluses must leave only one orbit to choose from."""
        order = self.graph.order
        if start.kind in ("worst", "random"):
            raise InputError(f"the start {start.kind!r} is not one state; give a word in C and D")
        signs = start.state(order)
        if start.needs_symmetry(self.graph):
            minuses = self.twins.minuses(signs).tolist()
            arrangements = math.prod(map(math.comb, self.twins.sizes.tolist(), minuses))
            orbit = arrangements * self._group().order // self._group(minuses).order
            if orbit != math.comb(order, start.pluses):
                raise start.ambiguity(self.graph)
        return signs

    def law(self, start: Start) -> dict[int, Fraction]:
        """The chance of each state at the start."""
        if start.kind != "random":
            return {self.locate(self.pin(start)): Fraction(1)}
        job = f"the exact law of a random start on {self.graph.name}"
        size = len(self) * (300 + 50 * len(self.twins.sizes) + self.graph.order // 2)
        require_memory(size, job, "Give one start.")
        rows: list[Any] = [list(_binomials(size)) for size in self.twins.sizes.tolist()]
        minuses, total = self.orbits.minuses(slice(None)).tolist(), 2**self.graph.order
        return {
            state: from_flint(fmpq(count * math.prod(map(getitem, rows, minuses[state])), total))
            for state, count in enumerate(self.orbits.code_counts().tolist())
        }

    def shares(self) -> BoundsArray:
        """Bounds on the law of a random start. On K_n it reads the same in either order."""
        shares = BoundsArray(self.orbits.code_counts(), exponent=-self.graph.order)
        sizes = self.twins.sizes
        for c in np.flatnonzero(sizes > 1):
            tables = [np.arange(size + 1) * (other == c) for other, size in enumerate(sizes)]
            shares *= _binomial_bounds(int(sizes[c]))[self.orbits.sums(tables)]
        return shares


def _binomials(size: int) -> Iterator[int]:
    value = 1
    for k in range(size + 1):
        yield value
        value = value * (size - k) // (k + 1)


def _binomial_bounds(size: int) -> BoundsArray:
    """The same recurrence on the leading bits, rounded outward: in full it takes quadratic time."""
    lower, upper, exponent, rows = 2**128, 2**128, -128, []
    for k in range(size + 1):
        cut = upper.bit_length() - 53
        rows.append((lower >> cut, -(-upper >> cut), exponent + cut))
        factor = (size - k) << 128
        lower, upper = lower * factor // (k + 1), -(-upper * factor // (k + 1))
        cut = max(upper.bit_length() - 128, 0)
        lower, upper, exponent = lower >> cut, -(-upper >> cut), exponent + cut - 128
    return BoundsArray(*np.array(rows).T)
