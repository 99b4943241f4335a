"""Each way to write down a chain, turned into compressed rows of unchecked entries."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain as flatten
from typing import Any

import numpy as np

from markovkit.chains.rows import Entries, as_values
from markovkit.chains.states import Names, distinct, is_list, shown
from markovkit.errors import InputError, TooLargeError
from markovkit.kernels import kernel
from markovkit.machine import require_memory

MAX_STATES = 2_000_000
_NO_ROW = "has no row; an absorbing state needs a row that leads to itself"

Table = tuple[Entries, Sequence[Any]]


def read(source: Any, states: Any = None) -> Table:
    """The entries and the states of anything that `Chain` accepts."""
    if callable(source):
        if states is None:
            raise InputError("a function needs states: those from which to explore")
        return explore(source, states)
    states = None if states is None else distinct(states)
    if _is(source, "networkx", "Graph"):
        return _from_mapping(_graph_rows(source), states)
    if _is(source, "scipy.sparse", "sparray") or _is(source, "scipy.sparse", "spmatrix"):
        return _from_sparse(source, states)  # first, because a DOK matrix is also a Mapping
    if isinstance(source, Mapping):
        return _from_mapping(source, states)
    if _is(source, "pandas", "DataFrame"):
        return _from_frame(source, states)
    if _is(source, "sympy", "MatrixBase"):
        _require_square(source.shape)
        rows = source.todod()
        return from_rows([rows.get(row, {}) for row in range(source.rows)], states)
    masked = _is(source, "numpy.ma", "MaskedArray")  # as lists, its gaps are None and are refused
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf" and not masked:
        return _from_array(np.asarray(source), states)
    return _from_lists(source.tolist() if isinstance(source, np.ndarray) else source, states)


def _is(value: Any, module: str, name: str) -> bool:
    """isinstance, without importing a library that the caller has not used."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _table(indptr: Any, indices: Any, values: Any, states: Sequence[Any] | None) -> Table:
    size = len(indptr) - 1
    if size == 0:
        raise InputError("the matrix is empty: a chain needs at least one state")
    names = range(size) if states is None else states
    if len(names) != size:
        raise InputError(f"there are {len(names)} labels in states, for {size} rows")

    def place(row: int, column: int | None = None) -> str:
        name = f"row {shown(names[row])}"
        return name if column is None else f"the entry in {name}, column {shown(names[column])}"

    indptr, indices = np.asarray(indptr, np.int64), np.asarray(indices, np.int32)
    return Entries(indptr, indices, as_values(values), place), names


def from_rows(rows: Iterable[Mapping[int, Any]], states: Sequence[Any] | None) -> Table:
    """Each row maps column numbers to entries."""
    rows = list(rows)
    indptr = np.cumsum([0, *map(len, rows)])
    indices = np.fromiter(flatten.from_iterable(rows), np.int64)
    _require_in_range(indices, len(rows), "column")
    return _table(indptr, indices, [value for row in rows for value in row.values()], states)


def from_entries(sources: Any, targets: Any, values: Any, states: Sequence[Any]) -> Table:
    """Parallel lists of row numbers, column numbers and entries."""
    sources, targets = np.asarray(sources, np.int64), np.asarray(targets, np.int64)
    if not len(sources) == len(targets) == len(values):
        raise InputError("sources, targets and values must be equally long")
    _require_in_range(sources, len(states), "row")
    _require_in_range(targets, len(states), "column")
    require_memory(40 * len(states), f"A chain of {len(states):,} states", "Use a smaller one.")
    order = np.argsort(sources, kind="stable")
    indptr = np.append(0, np.cumsum(np.bincount(sources, minlength=len(states))))
    return _table(indptr, targets[order], as_values(values)[order], states)


def _require_in_range(numbers: np.ndarray, size: int, what: str) -> None:
    if (outside := (numbers < 0) | (numbers >= size)).any():
        raise InputError(f"{what} {numbers[outside][0]} is outside 0 to {size - 1}")


def _require_square(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InputError("the matrix is empty: a chain needs at least one state")
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"the matrix must be square, but its shape is {shape}")


def _from_array(array: np.ndarray, states: Sequence[Any] | None) -> Table:
    _require_square(array.shape)
    values = as_values(array.ravel())
    if values.dtype == object:
        return _from_lists(array.tolist(), states)
    require_memory(12 * array.size, "This dense matrix", "Pass it as a scipy.sparse array.")
    indices, kept = np.empty(array.size + 1, np.int32), np.empty(array.size + 1)
    indptr = _compress(values.astype(np.float64, copy=False), len(array), indices, kept)
    for buffer in (indices, kept):
        buffer.resize(indptr[-1], refcheck=False)
    return _table(indptr, indices, kept.astype(values.dtype, copy=False), states)


@kernel
def _compress(flat: Any, size: int, indices: Any, values: Any) -> Any:
    indptr = np.zeros(size + 1, np.int64)
    count = np.uint64(0)
    for i in range(size):
        row = flat[i * size : (i + 1) * size]
        for j in range(size):
            indices[count], values[count] = j, row[j]
            count += np.uint64(row[j] != 0)
        indptr[i + 1] = count
    return indptr


def _from_sparse(matrix: Any, states: Sequence[Any] | None) -> Table:
    _require_square(matrix.shape)
    require_memory(40 * matrix.shape[0], "This sparse matrix", "Use a smaller one.")
    rows = matrix.tocsr()
    return _table(
        rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.copy(), states
    )


def _from_lists(rows: Any, states: Sequence[Any] | None) -> Table:
    if not is_list(rows):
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
    size, values = len(rows), as_values(list(flatten.from_iterable(rows)))
    if values.dtype != object:
        return _from_array(values.reshape(size, size), states)
    return _table(np.arange(size + 1) * size, np.tile(np.arange(size), size), values, states)


def _from_frame(frame: Any, states: Sequence[Any] | None) -> Table:
    """Columns are matched to rows by label. An axis left as 0, 1, ... takes the other's labels."""
    rows, columns = distinct(frame.index, "the index"), distinct(frame.columns, "the columns")
    if rows and set(rows) < set(columns):  # as a cross-tabulation leaves it
        raise InputError(f"column {shown(next(c for c in columns if c not in rows))} {_NO_ROW}")
    if len(columns) == len(rows) + 1 and rows == tuple(range(len(rows))):
        raise InputError(
            f"the frame must be square, but its shape is {frame.shape}. If its first column holds "
            "labels, make that the index, as read_csv does with index_col=0"
        )
    _require_square(frame.shape)
    unlabelled = tuple(range(len(rows)))
    if set(rows) != set(columns):
        if unlabelled in (rows, columns):
            rows = columns = columns if rows == unlabelled else rows
        elif set(map(str, rows)) == set(columns):  # read_csv leaves a header as text
            by_text = {str(row): row for row in rows}
            columns = [by_text[column] for column in columns]
    if states is None or (rows == unlabelled and set(states) != set(rows)):
        order = rows
    elif len(order := states) != len(rows):
        raise InputError(f"there are {len(states)} labels in states, for {len(rows)} rows")
    row_names, column_names = Names(rows), Names(columns)
    down = [row_names.index(state, "row label") for state in order]
    across = [column_names.index(state, "column label") for state in order]
    return read(frame.to_numpy()[np.ix_(down, across)], order if states is None else states)


def _graph_rows(graph: Any) -> dict[Any, list[tuple[Any, Any]]]:
    """An edge's entry is its `weight`, or else its `probability`, or else 1."""
    rows: dict[Any, list[tuple[Any, Any]]] = {node: [] for node in graph}
    for tail, head, data in graph.edges(data=True):
        value = data.get("weight", data.get("probability", 1))
        rows[tail].append((head, value))
        if not graph.is_directed() and head != tail:
            rows[head].append((tail, value))
    return rows


def _from_mapping(mapping: Mapping[Any, Any], states: Sequence[Any] | None) -> Table:
    """Either {state: {successor: entry}} or {(state, successor): entry}."""
    if not any(isinstance(row, Mapping | list | tuple) for row in mapping.values()):
        pairs, mapping = mapping, {}
        for pair, value in pairs.items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise InputError(f"row {shown(pair)} must map each successor to its probability")
            mapping.setdefault(pair[0], {})[pair[1]] = value
    names = Names(tuple(mapping) if states is None else states)
    if states is not None:
        for state in mapping:
            names.index(state, "row label")
    return _walk(lambda state: mapping.get(state, {}), list(names.states), grow=False)


def explore(successors: Callable[[Any], Any], roots: Any, limit: int = MAX_STATES) -> Table:
    """Number the states breadth first from `roots`."""
    return _walk(successors, list(distinct(roots)), grow=True, limit=limit)


def _walk(successors: Callable[[Any], Any], states: list[Any], grow: bool, limit: int = 0) -> Table:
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
                if not grow:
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


def _malformed(state: Any, found: Any) -> InputError:
    return InputError(
        f"row {shown(state)} must be a mapping or a list of (successor, probability) pairs with "
        f"hashable successors; found {shown(found)}"
    )


def read_start(names: Names, start: Any) -> Entries:
    """One row: from a state, a label of one state, a mapping, or a probability for each state."""
    indices: Any
    values: Any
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
