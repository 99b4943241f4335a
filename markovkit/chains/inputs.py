"""Each way to write down a chain, turned into compressed rows of unchecked entries."""

import sys
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import chain as flatten
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from markovkit.chains.frames import read_frame
from markovkit.chains.rows import EMPTY, Entries, Values, as_values
from markovkit.chains.states import Names, distinct, is_list, shown
from markovkit.errors import InputError, TooLargeError
from markovkit.kernels import kernel
from markovkit.libraries import is_from
from markovkit.machine import require_memory

if TYPE_CHECKING:
    from networkx import Graph
    from pandas import DataFrame
    from scipy.sparse import sparray
    from sympy import MatrixBase

MAX_STATES = 2_000_000
_NO_ROW = "has no row; an absorbing state needs a row that leads to itself"
_WEIGHT_NAMES = ("weight", "weights", "probability", "prob", "p", "rate", "count", "value")

States = Sequence[Hashable]


class Table(NamedTuple):
    entries: Entries
    states: States


def read(source: object, states: Iterable[Hashable] | None = None, rates: bool = False) -> Table:
    """Anything that `Chain` accepts. With `rates`, a successor needs no row of its own."""
    if isinstance(source, Table):
        return source
    if callable(source):
        if states is None:
            raise InputError("a function needs states: those from which to explore")
        return explore(source, states)
    states = None if states is None else distinct(states)
    if _is_graph(source):
        return _from_mapping(_graph_rows(source, rates), states, rates)
    if _is_sparse(source):  # first, because a DOK matrix is also a Mapping
        return _from_sparse(source, states)
    if isinstance(source, Mapping):
        return _from_mapping(source, states, rates)
    if _is_frame(source):
        return _from_frame(source, states, rates)
    if _is_sympy_matrix(source):
        _require_square(source.shape)
        rows = source.todod()
        return from_rows([rows.get(row, {}) for row in range(source.rows)], states)
    masked = is_from(
        source, "numpy.ma", "MaskedArray"
    )  # as lists, its gaps are None and are refused
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf" and not masked:
        return _from_array(np.asarray(source), states)
    return _from_lists(source.tolist() if isinstance(source, np.ndarray) else source, states)


def _is_graph(source: object) -> "TypeGuard[Graph]":
    return is_from(source, "networkx", "Graph")


def _is_sparse(source: object) -> "TypeGuard[sparray]":
    return is_from(source, "scipy.sparse", "sparray") or is_from(source, "scipy.sparse", "spmatrix")


def _is_frame(source: object) -> "TypeGuard[DataFrame]":
    return is_from(source, "pandas", "DataFrame")


def _is_sympy_matrix(source: object) -> "TypeGuard[MatrixBase]":
    return is_from(source, "sympy", "MatrixBase")


def _table(
    indptr: ArrayLike, indices: ArrayLike, values: Sequence[object] | Values, states: States | None
) -> Table:
    indptr, indices = np.asarray(indptr, np.int64), np.asarray(indices, np.int32)
    size = len(indptr) - 1
    if size == 0:
        raise InputError(EMPTY)
    names = range(size) if states is None else states
    if len(names) != size:
        raise InputError(f"there are {len(names)} labels in states, for {size} rows")

    def place(row: int, column: int | None = None) -> str:
        name = f"row {shown(names[row])}"
        return name if column is None else f"the entry in {name}, column {shown(names[column])}"

    return Table(Entries(indptr, indices, as_values(values), place), names)


def from_rows(rows: Iterable[Mapping[int, object]], states: States | None) -> Table:
    """Each row maps column numbers to entries."""
    rows = list(rows)
    indptr = np.cumsum([0, *map(len, rows)])
    indices = np.fromiter(flatten.from_iterable(rows), np.int64)
    _require_in_range(indices, len(rows), "column")
    return _table(indptr, indices, [value for row in rows for value in row.values()], states)


def from_entries(
    sources: ArrayLike, targets: ArrayLike, values: Sequence[object] | Values, states: States
) -> Table:
    """Parallel lists of row numbers, column numbers and entries."""
    sources, targets = np.asarray(sources, np.int64), np.asarray(targets, np.int64)
    if not len(sources) == len(targets) == len(values):
        raise InputError("sources, targets and values must be equally long")
    _require_in_range(sources, len(states), "row")
    _require_in_range(targets, len(states), "column")
    require_memory(40 * len(states), f"A chain of {len(states):,} states", "Use a smaller one.")
    indptr = np.append(0, np.cumsum(np.bincount(sources, minlength=len(states))))
    values = as_values(values)
    if isinstance(values, np.ndarray) or (sources[1:] < sources[:-1]).any():  # floats need a copy
        order = np.argsort(sources, kind="stable")
        targets, values = targets[order], values[order]
    return _table(indptr, targets, values, states)


def _require_in_range(numbers: np.ndarray, size: int, what: str) -> None:
    if (outside := (numbers < 0) | (numbers >= size)).any():
        raise InputError(f"{what} {numbers[outside][0]} is outside 0 to {size - 1}")


def _require_square(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InputError(EMPTY)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"the matrix must be square, but its shape is {shape}")


def _from_array(array: np.ndarray, states: States | None) -> Table:
    _require_square(array.shape)
    values = np.asarray(as_values(array.ravel()))
    if values.dtype == object:
        return _from_lists(array.tolist(), states)
    require_memory(12 * array.size, "This dense matrix", "Pass it as a scipy.sparse array.")
    indices, kept = np.empty(array.size + 1, np.int32), np.empty(array.size + 1)
    indptr = _compress(values.astype(np.float64, copy=False), len(array), indices, kept)
    for buffer in (indices, kept):
        buffer.resize(indptr[-1], refcheck=False)
    return _table(indptr, indices, kept.astype(values.dtype, copy=False), states)


@kernel
def _compress(flat: np.ndarray, size: int, indices: np.ndarray, values: np.ndarray) -> np.ndarray:
    indptr = np.zeros(size + 1, np.int64)
    count = np.uint64(0)
    for i in range(size):
        row = flat[i * size : (i + 1) * size]
        for j in range(size):
            indices[count], values[count] = j, row[j]
            count += np.uint64(row[j] != 0)
        indptr[i + 1] = count
    return indptr


def _from_sparse(matrix: "sparray", states: States | None) -> Table:
    _require_square(matrix.shape)
    require_memory(40 * matrix.shape[0], "This sparse matrix", "Use a smaller one.")
    if matrix.format == "coo":
        # SciPy adds repeats in the matrix's own type, where they wrap round or are rounded.
        values = np.asarray(as_values(matrix.data))
        if values.dtype == object or (values % 1).any() or abs(values).sum(dtype=float) >= 2**53:
            entries = from_entries(matrix.row, matrix.col, values, range(matrix.shape[0])).entries
            return _table(entries.indptr, entries.indices, entries.values, states)
        matrix = type(matrix)((values.astype(np.float64), (matrix.row, matrix.col)), matrix.shape)
    rows = matrix.tocsr()
    return _table(
        rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.copy(), states
    )


def _from_lists(rows: object, states: States | None) -> Table:
    if not (isinstance(rows, Iterable) and is_list(rows)):
        raise InputError(
            f"cannot read a chain from {shown(rows)}: give a matrix, a mapping, a directed graph "
            "or a function; markovkit.formats reads files"
        )
    rows = list(rows)
    for number, row in enumerate(rows):
        name = f"row {shown(states[number] if states and number < len(states) else number)}"
        if not (is_list(row) and hasattr(row, "__len__")):
            raise InputError(f"{name} must be a list of entries, not {shown(row)}")
        if len(row) != len(rows):
            raise InputError(
                f"{name} has {len(row)} entries, but a square matrix of {len(rows)} rows "
                f"needs {len(rows)}"
            )
    size, values = len(rows), np.asarray(as_values(list(flatten.from_iterable(rows))))
    if values.dtype != object:
        return _from_array(values.reshape(size, size), states)
    return _table(np.arange(size + 1) * size, np.tile(np.arange(size), size), values, states)


def _from_frame(frame: "DataFrame", states: States | None, rates: bool) -> Table:
    """`states` gives the order, and confirms absorbing states. It names an unlabelled frame's."""

    def how(_: States) -> str:
        return "confirm that by listing all the states in states="

    table = read_frame(frame, rates)
    if states is None:
        table.require_no_split_row()
    table, _ = table.square(rates, states or (), how)
    labels, sources, targets = table.rows, table.sources, table.targets
    if states is not None and len(states) != len(labels):
        raise InputError(f"there are {len(states)} labels in states, for {len(labels)} rows")
    if states is not None and (labels != list(range(len(labels))) or set(labels) == set(states)):
        names = Names(states)
        order = np.array([names.index(label, "label") for label in labels])
        sources, targets = order[sources], order[targets]
    entries, states = from_entries(sources, targets, table.values, states or tuple(labels))
    return Table(entries if rates else entries.with_loops(), states)


def _graph_rows(graph: "Graph", rates: bool) -> dict[Hashable, list[tuple[Hashable, object]]]:
    """An edge's entry is its attribute with the first of these names, in any case, or else 1."""
    names = ("rate", *_WEIGHT_NAMES) if rates else _WEIGHT_NAMES
    defaults = graph.graph.get("edge_default", {})  # networkx's GraphML reader sets this
    chosen: dict[tuple[Hashable, ...], Hashable] = {}
    rows: dict[Hashable, list[tuple[Hashable, object]]] = {node: [] for node in graph}
    for tail, head, data in graph.edges(data=True):
        data = {**defaults, **data}
        if (keys := tuple(data)) not in chosen:
            spelled = {str(key).lower(): key for key in keys} | {key: key for key in keys}
            own = [spelled[name] for name in names if name in spelled]
            chosen[keys] = own[0] if own else None
        value = data.get(chosen[keys], 1)
        rows[tail].append((head, value))
        if not graph.is_directed() and head != tail:
            rows[head].append((tail, value))
    return rows


def _from_mapping(mapping: Mapping[Hashable, object], states: States | None, rates: bool) -> Table:
    """Either {state: {successor: entry}} or {(state, successor): entry}."""
    if not any(isinstance(row, Mapping | list | tuple) for row in mapping.values()):
        rows: dict[Hashable, dict[Hashable, object]] = {}
        for pair, value in mapping.items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise InputError(f"row {shown(pair)} must map each successor to its probability")
            rows.setdefault(pair[0], {})[pair[1]] = value
        mapping = rows
    names = Names(tuple(mapping) if states is None else states)
    if states is not None:
        for state in mapping:
            names.index(state, "row label")
    limit = sys.maxsize if rates and states is None else None
    return _walk(lambda state: mapping.get(state, {}), list(names.states), limit)


def explore(
    successors: Callable[..., object], roots: Iterable[Hashable], limit: int = MAX_STATES
) -> Table:
    """Number the states breadth first from `roots`."""
    return _walk(successors, list(distinct(roots)), limit)


def _walk(successors: Callable[..., object], states: list[Hashable], limit: int | None) -> Table:
    """Successors that are not among `states` are added, if there is a `limit` to their number."""
    positions = {state: index for index, state in enumerate(states)}
    indptr, indices, values = [0], [], []
    for state in states:
        row = successors(state)
        if not isinstance(row, Iterable):
            raise _malformed(state, row)
        for pair in row.items() if hasattr(row, "items") else row:
            try:
                successor, value = pair
                index = positions.get(successor)
            except (TypeError, ValueError):
                raise _malformed(state, pair) from None
            if index is None:
                if value in (0, "0"):  # so that a walk may name the state past its boundary
                    continue
                if limit is None:
                    raise InputError(
                        f"row {shown(state)} leads to unknown state {shown(successor)}, "
                        f"which {_NO_ROW}"
                    )
                if len(states) >= limit:
                    raise TooLargeError(
                        f"the function reaches more than {limit:,} states, such as "
                        f"{shown(successor)}. If they are finitely many, raise max_states."
                    )
                index = positions[successor] = len(states)
                states.append(successor)
            indices.append(index)
            values.append(value)
        indptr.append(len(indices))
    return _table(indptr, indices, values, tuple(states))


def _malformed(state: Hashable, found: object) -> InputError:
    return InputError(
        f"row {shown(state)} must be a mapping or a list of (successor, probability) pairs with "
        f"hashable successors; found {shown(found)}"
    )


def read_start(names: Names, start: object) -> Entries:
    """One row: from a state, a label of one state, a mapping, or a probability for each state."""
    indices: list[int] | np.ndarray
    values: Sequence[object] | np.ndarray
    if hasattr(start, "items"):
        pairs = list(start.items())
        indices = [names.index(state, "start") for state, _ in pairs]
        values = [value for _, value in pairs]
    elif isinstance(start, list | np.ndarray):
        if np.shape(start) != (len(names.states),):
            raise InputError(
                f"a start given as a list needs a probability for each of the {len(names.states)} "
                "states; or give one state, or a mapping from states to probabilities"
            )
        indices, values = np.arange(len(start)), start.copy()
    else:
        indices, values = names.select(start, "start"), [1.0]
        if len(indices) != 1 or (isinstance(start, tuple) and names.find(start) is None):
            raise InputError(
                f"the start {shown(start)} is not one state; for a random start, give a mapping "
                "from states to probabilities"
            )

    def place(row: int, column: int | None = None) -> str:
        return "the start" + ("" if column is None else f" at {shown(names.states[column])}")

    ends = np.array([0, len(indices)], np.int64)
    return Entries(ends, np.array(indices, np.int32), as_values(values), place)
