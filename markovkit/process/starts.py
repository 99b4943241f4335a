"""Where the process starts."""

import numbers
import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from markovkit.errors import InputError
from markovkit.graphs.graph import Graph
from markovkit.machine import require_memory
from markovkit.process.rules import SIGNS

_FORMS = "minus, worst, random, a number of pluses, or one of C, D, + and - for each vertex"


@dataclass(frozen=True, eq=False)
class Start:
    """One of four kinds.

    - "state": `signs` holds +1 or -1 for each vertex, as int8, and `pluses` counts the former.
    - "count": any state with `pluses` pluses; all minus is the count 0. Whoever uses it must
      check that the count determines the answer.
    - "worst": the state with the longest expected time.
    - "random": uniform over all states.
    """

    kind: Literal["state", "count", "worst", "random"]
    pluses: int = 0
    signs: np.ndarray | None = None

    @classmethod
    def of(cls, signs: np.ndarray) -> "Start":
        return cls("state", int((signs > 0).sum()), signs)

    def needs_symmetry(self, graph: Graph) -> bool:
        """Is it a count of pluses whose placings are not plainly all alike?"""
        fewer = min(self.pluses, graph.order - self.pluses)
        is_plain = fewer == 0 or graph.is_complete or (fewer == 1 and graph.transitive)
        return self.kind == "count" and not is_plain

    def ambiguity(self, graph: Graph) -> InputError:
        return InputError(
            f"on {graph.name} it may matter which {self.pluses:,} of the vertices are plus; "
            "give one letter, C or D, for each vertex"
        )

    def state(self, order: int) -> np.ndarray:
        """The signs of a "state"; for a "count", the state whose pluses come first."""
        if self.signs is not None:
            return self.signs
        require_memory(order, f"a state of {order:,} vertices", "Choose a smaller graph.")
        return np.repeat(np.array([1, -1], np.int8), (self.pluses, order - self.pluses))

    def __str__(self) -> str:
        """Text that `parse_start` reads back."""
        if self.signs is not None:
            return np.where(self.signs > 0, b"C", b"D").tobytes().decode()
        return self.kind if self.kind != "count" else str(self.pluses or "minus")


def parse_start(start: Any, graph: Graph) -> Start:
    """Read a word, a number of pluses, one sign per vertex, or a mapping from label to sign."""
    if isinstance(start, Start):
        return start
    if start is None:
        start = "minus"
    if isinstance(start, str):
        word = start.strip().lower()
        if word in ("worst", "random"):
            return Start("worst" if word == "worst" else "random")
        if word in ("minus", "plus"):
            return Start("count", graph.order if word == "plus" else 0)
        start = int(word) if re.fullmatch("0|[1-9][0-9]{0,18}", word) else "".join(start.split())
    if isinstance(start, numbers.Integral) and not isinstance(start, bool):
        if not 0 <= int(start) <= graph.order:
            raise InputError(
                f"the start has {start} pluses, and {graph.name} has {graph.order:,} vertices"
            )
        return Start("count", int(start))
    if isinstance(start, Mapping):
        _check_length(len(start), graph)
        if missing := [label for label in graph.labels if label not in start]:
            raise InputError(f"the start gives no sign to vertex {missing[0]!r}")
        start = [start[label] for label in graph.labels]
    if not isinstance(start, Iterable) or isinstance(start, Set):
        raise InputError(f"a start is {_FORMS}, not {type(start).__name__}")
    try:
        signs = np.array([SIGNS[sign] for sign in start], np.int8)
    except (KeyError, TypeError):
        raise InputError(f"cannot read the start {start!r:.60}; give {_FORMS}") from None
    _check_length(len(signs), graph)
    return Start.of(signs)


def _check_length(length: int, graph: Graph) -> None:
    if length != graph.order:
        raise InputError(
            f"the start has {length:,} signs, and {graph.name} has {graph.order:,} vertices"
        )
