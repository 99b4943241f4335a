"""Mean times to reach all plus, from the stored lumped chain or from a stencil on all states.

A mean is finite exactly when every state that the process can visit first has a path to all plus.
"""

import math
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from markovkit.errors import InputError, PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_flint, to_flint
from markovkit.process import builder
from markovkit.process.orbits import SIMULATE
from markovkit.process.space import Space
from markovkit.process.starts import Start
from markovkit.process.stencil import Stencil
from markovkit.solve import System, lifting

if TYPE_CHECKING:
    from markovkit.chains import Chain

_SOLVER_BYTES = 120  # for each state, beside the stored chain
_STENCIL_BYTES = 90
_FORMULA_BYTES = 1000  # for each entry of a symbolic chain
_SYMBOLIC_STATES, _SYMBOLIC_COUNTS = 250, 2000  # on any graph, and on a complete one
_STENCIL_GAIN = 6  # a stored state takes about as long as this many of a stencil
_STENCIL_ORDERS = range(15, 35)


def always_absorbs(matrix: np.ndarray) -> bool:
    """Can play on one edge take any pair to two pluses?

    Then, with no isolated vertex, every state can reach all plus, one edge after another.
    """
    can = matrix != 0
    return bool((can[1, 0] and can[3, :3].any()) or (can[3, 0] and can[1, 3]))


def never_absorbs(matrix: np.ndarray) -> bool:
    """Can a minus spread, while two minuses never change?

    Then any minus may fill its component for good, so only all plus has a finite mean.
    """
    can = matrix != 0
    return bool(can[1, 3] and not can[3, :3].any())


class Solver:
    """A rule's `rule_matrix` on a space. Each job's size is checked before anything is built."""

    def __init__(self, space: Space, matrix: np.ndarray) -> None:
        self.space, self._matrix = space, matrix
        self._is_symbolic = not all(isinstance(weight, int) for weight in matrix.flat)
        self._edge_count = space.graph.edge_count
        self._row_sum = 1 if self._is_symbolic else self._edge_count * sum(matrix[0])
        self._is_certain = always_absorbs(matrix) and not space.twins.isolated.any()

    # Sizes

    @cached_property
    def entries(self) -> float:
        """About how many the stored chain has."""
        return len(self.space) * builder.entries_per_state(self.space.orbits, self._matrix)

    @property
    def memory_estimate(self) -> int:
        if self._prefers_stencil:
            return _STENCIL_BYTES * 2**self.space.graph.order
        return self._stored_bytes(_SOLVER_BYTES)

    @cached_property
    def _prefers_stencil(self) -> bool:
        order = self.space.graph.order
        is_possible = self._is_certain and not self._is_symbolic and self._row_sum < 2**28
        return (
            is_possible
            and order in _STENCIL_ORDERS
            and self.space.orbits.coding.closed
            and not self.space.is_counted
            and 2**order < _STENCIL_GAIN * len(self.space)
        )

    def _stored_bytes(self, extra: int) -> int:
        entry = builder.entry_bytes(self._row_sum, self._edge_count)
        entry = _FORMULA_BYTES if self._is_symbolic else entry
        return math.ceil(len(self.space) * (20 + extra) + self.entries * entry)

    def _require(self, size: int) -> None:
        job = f"{self.space.graph.name}, with {len(self.space):,} states,"
        require_memory(size, job, SIMULATE)

    def _require_exact(self) -> None:
        edges = min(self._edge_count, 2**64)
        try:
            lifting.require_exact_size(len(self.space), self.entries, edges)
        except TooLargeError as error:
            raise TooLargeError(f"{self.space.graph.name}: {error}") from None

    # The stored chain

    @cached_property
    def weights(self) -> Weights:
        if self._is_symbolic:
            raise InputError("this needs numbers, but the rule has symbols; give them values")
        self._require(self._stored_bytes(0))
        rows = builder.build(self.space.orbits, self._matrix, self._edge_count)
        return Weights(*self._ordered(*rows))

    @cached_property
    def chain(self) -> "Chain":
        from markovkit.chains import Chain

        if not self._is_symbolic:
            return Chain.from_weights(self.weights, self.space, labels=self._labels())
        self._require(self._stored_bytes(0))
        chances = self._matrix / self._edge_count
        indptr, indices, values = self._ordered(*builder.build_objects(self.space.orbits, chances))
        rows: list[dict[int, Any]] = [{} for _ in range(len(self.space))]
        sources = np.repeat(np.arange(len(rows)), np.diff(indptr)).tolist()
        for source, column, value in zip(sources, indices.tolist(), values):
            rows[source][column] = rows[source].get(column, 0) + value
        return Chain.from_rows(rows, self.space, labels=self._labels())

    def _labels(self) -> dict[str, np.ndarray]:
        """All plus is at one end of the states, and all minus at the other."""
        return {"init": self.target[::-1], "absorbed": self.target}

    def _ordered(self, indptr: Any, indices: Any, values: Any) -> tuple[Any, Any, Any]:
        if not self.space.is_counted:
            return indptr, indices, values
        return indptr[-1] - indptr[::-1], len(self.space) - 1 - indices[::-1], values[::-1].copy()

    @cached_property
    def target(self) -> np.ndarray:
        target = np.zeros(len(self.space), bool)
        target[self.space.absorbed] = True
        return target

    @cached_property
    def _infinite(self) -> np.ndarray:
        if self._is_certain:
            return np.broadcast_to(False, len(self.space))
        from markovkit.matrix.structure import Structure

        self._require(self._stored_bytes(_SOLVER_BYTES))
        structure = Structure(self.weights, stopped=self.target)
        return structure.can_reach(~structure.can_reach(self.target))

    @cached_property
    def _system(self) -> System:
        if "weights" not in vars(self):
            self._require(self._stored_bytes(_SOLVER_BYTES))
        return System(self.weights, ~(self._infinite | self.target))

    # Means

    def mean(self, start: Start, exact: bool, rtol: float) -> Any:
        self._admit(exact)
        if self._is_symbolic:
            if start.kind == "worst":
                raise InputError("the worst start depends on the rule's symbols; give them values")
            law = {self.space[state]: share for state, share in self.space.law(start).items()}
            return self.chain.hitting_time("absorbed", law, exact=True)
        at = self._states_of(start)
        if self._infinite[at].any():
            return math.inf if exact else Bounds.of(math.inf)
        if not exact:
            return self._combine(start, self._bounds(_share_of(rtol, start), at))
        if start.kind == "random":
            shares = self.space.law(start).values()
            return _weighted_sum(shares, self._system.solve_exact())
        if start.kind == "worst":
            lower, upper = self._bounds(RTOL, at).floats()
            at = np.flatnonzero(upper >= lower.max())
        return max(self._system.solve_exact(at=at))

    def is_infinite(self, start: Start) -> bool:
        return bool(self._infinite[self._states_of(start)].any())

    def means(self, exact: bool, rtol: float) -> Any:
        from markovkit.chains.results import Numbers, StateValues
        from markovkit.chains.states import Names

        self._admit(exact)
        if self._is_symbolic:
            return self.chain.hitting_time("absorbed", exact=True)
        values = self._system.solve_exact() if exact else self._bounds(rtol)
        return StateValues(Names(self.space), Numbers(values, infinite=self._infinite))

    def worst_state(self, bounds: BoundsArray | None = None) -> int:
        """A state whose mean is within the width of the bounds of the longest."""
        self._admit(False)
        if self._infinite.any():
            return int(self._infinite.argmax())
        bounds = bounds or self._bounds(RTOL)
        return int((bounds.upper * (bounds.exponent == bounds.exponent.max())).argmax())

    def for_comparison(self, start: Start, exact: bool, rtol: float) -> tuple[Start, Any, Any]:
        """A start that can be played, its mean, and the longest finite mean, from one solve."""
        self._admit(exact)
        at = self._states_of(start)
        if self._infinite[at].any():
            return start, self.mean(start, exact, rtol), math.inf
        bounds = self._bounds(RTOL if exact else _share_of(rtol, start))
        mean = self.mean(start, exact, rtol) if exact else self._combine(start, bounds[at])
        if start.kind == "worst":
            start = Start.of(self.space.signs(self.worst_state(bounds)))
        elif start.kind == "count":
            start = Start.of(start.state(self.space.graph.order))
        return start, mean, bounds.max()

    def _admit(self, exact: bool) -> None:
        """Refuse an oversized job before its states are listed."""
        most = _SYMBOLIC_COUNTS if self.space.is_counted else _SYMBOLIC_STATES
        if self._is_symbolic and len(self.space) > most:
            raise TooLargeError(
                f"{self.space.graph.name} has {len(self.space):,} states, and a symbolic mean on "
                f"over {most:,} takes too long. Give the symbols values instead."
            )
        if exact:
            self._require_exact()
        if "weights" not in vars(self):
            self._require(self.memory_estimate)

    def _states_of(self, start: Start) -> Any:
        if start.kind in ("worst", "random"):
            return slice(None)
        return np.array([self.space.locate(self.space.pin(start))])

    def _combine(self, start: Start, bounds: BoundsArray) -> Bounds:
        return (bounds * self.space.shares()).sum() if start.kind == "random" else bounds.max()

    def _bounds(self, rtol: float, at: Any = slice(None)) -> BoundsArray:
        """Zero stands where the mean is infinite."""
        if self._prefers_stencil:
            with suppress(PrecisionError):  # a very slow chain needs the stored solver's methods
                return self._stencil_bounds(rtol, at)
        return self._system.solve(at=None if isinstance(at, slice) else at, rtol=rtol)

    def _stencil_bounds(self, rtol: float, at: Any) -> BoundsArray:
        graph, classes = self.space.graph, self.space.twins.vertex_classes
        stencil = Stencil(graph.order, graph.edges, self._matrix)
        totals = np.full(stencil.size, self._row_sum, np.min_scalar_type(self._row_sum))
        totals[-1] = 0
        bits = [1 << stencil.bits[classes == c] for c in range(classes.max() + 1)]
        places = self.space.orbits.sums([np.append(0, row.cumsum()) for row in bits], at)
        return lifting.enclose(stencil, totals, rtol, np.subtract(stencil.size - 1, places, places))


def _share_of(rtol: float, start: Start) -> float:
    """Leave room for the rounding of an average."""
    return rtol / 2 if start.kind == "random" else rtol


def _weighted_sum(shares: Any, values: Any) -> Any:
    terms = (to_flint(share) * to_flint(value) for share, value in zip(shares, values))
    return from_flint(sum(terms, to_flint(0)))
