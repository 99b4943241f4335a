"""The half of `Chain` that solves nothing: building it, naming states, exporting, structure."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from markovkit.chains import coarsest, export, inputs, lumping, reversibility
from markovkit.chains.rows import to_weights
from markovkit.chains.states import Names, OrbitStates, distinct
from markovkit.chains.symbolic import SymbolicMatrix, has_symbols, to_symbolic
from markovkit.errors import InputError
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights

Labels = Mapping[Any, Any] | None


class ChainBase:
    """`graph` has the transitions, with their weights unless the chain is symbolic."""

    def __init__(
        self, matrix: Any, states: Any = None, *, labels: Labels = None, normalize: bool = False
    ) -> None:
        self._read(inputs.read(matrix, states), labels, normalize)

    def _read(self, table: inputs.Table, labels: Labels, normalize: bool) -> Self:
        entries, states = table
        convert = to_symbolic if has_symbols(entries.values) else to_weights
        return self._hold(convert(entries, normalize), states, labels)

    def _hold(self, matrix: Weights | SymbolicMatrix, states: Any, labels: Labels) -> Self:
        self._matrix = matrix
        self.symbolic = matrix if isinstance(matrix, SymbolicMatrix) else None
        self.graph: Weights = matrix.graph if isinstance(matrix, SymbolicMatrix) else matrix
        self.states: Sequence[Any] = range(self.graph.size) if states is None else states
        self.names = Names(self.states, labels)
        return self

    @classmethod
    def from_weights(
        cls, weights: Weights, states: Sequence[Any] | None = None, *, labels: Labels = None
    ) -> Self:
        """Wrap weights without checks or copies. `states` may be lazy, with its own `index`."""
        return cls.__new__(cls)._hold(weights, states, labels)

    @classmethod
    def from_rows(
        cls,
        rows: Iterable[Mapping[int, Any]],
        states: Sequence[Any] | None = None,
        *,
        labels: Labels = None,
        normalize: bool = False,
    ) -> Self:
        """Each row maps column numbers to entries. `states` may be lazy, as in `from_weights`."""
        states = distinct(states) if type(states) in (list, tuple) else states
        return cls.__new__(cls)._read(inputs.from_rows(rows, states), labels, normalize)

    @classmethod
    def from_entries(
        cls,
        sources: Any,
        targets: Any,
        values: Any,
        states: Any,
        *,
        labels: Labels = None,
        normalize: bool = False,
    ) -> Self:
        """Parallel lists of row numbers, column numbers and entries. Repeats add up."""
        table = inputs.from_entries(sources, targets, values, distinct(states))
        return cls.__new__(cls)._read(table, labels, normalize)

    @classmethod
    def explore(
        cls,
        successors: Callable[[Any], Any],
        start: Any,
        *,
        max_states: int = inputs.MAX_STATES,
        labels: Labels = None,
        normalize: bool = False,
    ) -> Self:
        """The states that `start` can reach, where successors(state) gives a state's row."""
        table = inputs.explore(successors, [start], max_states)
        return cls.__new__(cls)._read(table, labels, normalize)

    def __len__(self) -> int:
        return self.graph.size

    def __repr__(self) -> str:
        kind = "symbolic " * self.is_symbolic
        states = "orbits as states" if isinstance(self.states, OrbitStates) else "states"
        return f"Chain({len(self):,} {states}, {self.graph.transitions:,} {kind}transitions)"

    @property
    def orbit_sizes(self) -> Sequence[int] | None:
        """How many configurations each state stands for, or None unless the states are orbits."""
        return self.states.orbit_sizes if isinstance(self.states, OrbitStates) else None

    @property
    def size(self) -> int:
        return self.graph.size

    @property
    def is_symbolic(self) -> bool:
        return self.symbolic is not None

    @property
    def weights(self) -> Weights:
        if self.symbolic:
            raise InputError("this needs numbers, but the chain has symbols; use chain.subs(...)")
        return self.graph

    @cached_property
    def labels(self) -> dict[Any, frozenset[Any]]:
        return {name: frozenset(self.names.at(rows)) for name, rows in self.names.labels.items()}

    def index(self, state: Any) -> int:
        """A state's row number."""
        return self.names.index(state)

    def mask(self, target: Any) -> np.ndarray:
        """True at each state that `target` names: a state, a label, a collection or a test."""
        mask = np.zeros(len(self), bool)
        mask[self.names.select(target)] = True
        return mask

    def start_law(self, start: Any) -> Weights:
        """A state or a distribution, as a single row of weights."""
        law = to_weights(inputs.read_start(self.names, start))
        if len(np.unique(law.indices)) < len(law.indices):  # two names for one state
            return Weights.from_rows([law.whole_row(0)])
        return law

    # The matrix

    def row_at(self, index: int) -> dict[int, Any]:
        """A row's exact probabilities, by row and column number."""
        if not self.symbolic:
            return self.weights.row(index)
        row, field = self.symbolic.row(index), self.symbolic.field
        return {column: field.expression(value) for column, value in row.items()}

    def row(self, state: Any) -> dict[Any, Any]:
        """Each successor of a state, with its exact probability."""
        row = self.row_at(self.index(state))
        return {self.states[column]: row[column] for column in sorted(row)}

    def to_fractions(self) -> list[list[Any]]:
        export.require_dense(len(self))
        zero, rows = Fraction(0), map(self.row_at, range(len(self)))
        return [[row.get(column, zero) for column in range(len(self))] for row in rows]

    def to_sympy(self) -> Any:
        from sympy import SparseMatrix

        entries = {(i, j): p for i in range(len(self)) for j, p in self.row_at(i).items()}
        return SparseMatrix(len(self), len(self), entries)

    def to_scipy(self) -> Any:
        """A CSR array of the probabilities, rounded to floats."""
        return export.to_scipy(self.weights)

    def to_numpy(self) -> np.ndarray:
        """A dense array of the probabilities, rounded to floats."""
        export.require_dense(len(self))
        return self.to_scipy().toarray()

    def subs(self, values: Mapping[Any, Any]) -> Self:
        """The chain with numbers or other expressions put in for symbols, or for their names."""
        if not self.symbolic:
            raise InputError("this chain has no symbols")
        rows = self.symbolic.substituted(values)
        return self.from_rows(rows, self.states, labels=self.labels)

    # Structure

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.graph)

    @property
    def communicating_classes(self) -> list[list[Any]]:
        """Classes come in the order of their first states, here and everywhere."""
        classes = self.structure.classes()
        return classes.split(self.names.at(classes.members))

    @property
    def communicating_class_indices(self) -> list[np.ndarray]:
        """The same as arrays of row numbers, which is quicker on a large chain."""
        classes = self.structure.classes()
        return classes.split(classes.members)

    @property
    def recurrent_classes(self) -> list[list[Any]]:
        classes = self.structure.classes(closed_only=True)
        return classes.split(self.names.at(classes.members))

    @property
    def recurrent_states(self) -> list[Any]:
        return self.names.at(np.flatnonzero(self.structure.recurrent))

    @property
    def transient_states(self) -> list[Any]:
        return self.names.at(np.flatnonzero(~self.structure.recurrent))

    @property
    def absorbing_states(self) -> list[Any]:
        classes = self.structure.classes(closed_only=True)
        return self.names.at(classes.firsts[classes.sizes == 1])

    @property
    def is_irreducible(self) -> bool:
        return self.structure.count == 1

    @property
    def periods(self) -> list[int]:
        """The period of each of the `recurrent_classes`."""
        firsts = self.structure.classes(closed_only=True).firsts
        return self.structure.periods[self.structure.component[firsts]].tolist()

    @property
    def is_aperiodic(self) -> bool:
        """Has every recurrent class period 1?"""
        return max(self.periods) == 1

    def period(self, state: Any = None) -> int:
        """A state's period, 0 if it cannot return; by default the lcm of `periods`."""
        if state is None:
            return math.lcm(*self.periods)
        return int(self.structure.periods[self.structure.component[self.index(state)]])

    @property
    def is_reversible(self) -> bool:
        """Is some positive distribution in detailed balance? Decided exactly."""
        return reversibility.is_reversible(self._matrix, self.structure.count)

    def canonical_form(self) -> Self:
        """The same chain as [[Q, R], [0, C]]: transient states first, then each recurrent class."""
        transient = np.flatnonzero(~self.structure.recurrent)
        order = np.append(transient, self.structure.classes(closed_only=True).members)
        matrix = lumping.quotient(self._matrix, order, order.argsort())
        return self.__new__(type(self))._hold(matrix, self.names.reordered(order), self.labels)

    # Lumping

    def lumping_witness(self, partition: Any) -> lumping.Witness | None:
        """Two states that show why `partition` does not lump the chain, or None if it does.

        A partition is a list of blocks, a mapping from names to blocks, or a function that names
        the block of a state.
        """
        blocks, _ = lumping.read_partition(self.names, partition)
        return lumping.witness(self._matrix, self.names, blocks)

    def is_lumpable(self, partition: Any) -> bool:
        return self.lumping_witness(partition) is None

    def lump(self, partition: Any) -> Self:
        """The chain of blocks. A block with no name is called by the tuple of its states."""
        blocks, names = lumping.read_partition(self.names, partition)
        if witness := lumping.witness(self._matrix, self.names, blocks):
            raise InputError(f"the partition does not lump the chain: {witness}")
        states = tuple(names) if names else self.names.grouped(blocks)
        labels = {}
        for name, rows in self.names.labels.items():
            inside = np.bincount(blocks.block[rows], minlength=blocks.count)
            if ((inside == 0) | (inside == blocks.sizes)).all():
                labels[name] = inside > 0
        matrix = lumping.quotient(self._matrix, blocks.firsts, blocks.block)
        return self.__new__(type(self))._hold(matrix, states, labels)

    def coarsest_lumping(self, *keep: Any) -> list[list[Any]]:
        """The fewest blocks that lump the chain and leave each target in `keep` a union of blocks.

        By default the chain's labels are kept.
        """
        if not keep and not self.names.labels:
            raise InputError("name the states to keep apart, or the answer is a single block")
        kept = [self.names.select(target) for target in keep] or self.names.labels.values()
        blocks = coarsest.coarsest(self._matrix, kept)
        return blocks.split(self.names.at(blocks.members))
