"""A pandas frame as a labelled table: a matrix, or a list of transitions."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from markovkit.chains.exact_array import ExactArray
from markovkit.chains.labelled import Labelled, list_columns
from markovkit.chains.labels import Labels, likeness
from markovkit.chains.rows import as_values
from markovkit.chains.states import distinct, shown
from markovkit.chains.symbolic import has_symbols
from markovkit.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame, Index


def read_frame(frame: "DataFrame", rates: bool) -> Labelled:
    """An axis that was left as 0, 1, ... takes the labels of the other."""
    if frame.empty:
        raise InputError("the matrix is empty: a chain needs at least one state")
    found = list_columns(list(map(str, frame)), rates) if frame.index.dtype.kind in "iu" else None
    if found and _is_list(frame, *found):
        return _read_list(frame, *found)
    if _is_default(frame.index):
        frame = _with_labels_as_index(frame)
    rows, columns = distinct(frame.index, "the index"), distinct(frame.columns, "the columns")
    down, across = set(map(likeness, rows)), set(map(likeness, columns))
    blank = [_is_default(axis, down.isdisjoint(across)) for axis in frame.axes]
    if down != across and any(blank):
        if len(rows) != len(columns):
            raise InputError(
                f"the frame must be square, or have labels for both its rows and its columns, but "
                f"its shape is {frame.shape}"
            )
        rows = columns = columns if blank[0] else rows
    if frame.dtypes.nunique() == 1:
        cells = frame.to_numpy().ravel()
    else:  # a common type would round some of them
        by_column = [list(column.to_numpy()) for _, column in frame.items()]
        cells = np.array(by_column, object).T.ravel()
    return _nonzero(rows, columns, *np.divmod(np.arange(frame.size), len(columns)), cells)


def _is_default(axis: "Index", is_unmatched: bool = False) -> bool:
    """Is it 0, 1, ... as pandas made it, or else with no counterpart on the other axis?"""
    is_range = type(axis).__name__ == "RangeIndex" and axis.name is None
    return (is_range or is_unmatched) and axis.tolist() == list(range(len(axis)))


def _is_list(frame: "DataFrame", source: int, target: int, value: int | None) -> bool:
    """A matrix can have states called start and end too, but it is square and has numbers."""
    kinds = {frame.dtypes.iloc[source].kind, frame.dtypes.iloc[target].kind}
    return (
        frame.shape[0] != frame.shape[1] or "O" in kinds or (value is not None and "f" not in kinds)
    )


def _with_labels_as_index(frame: "DataFrame") -> "DataFrame":
    """`read_csv` leaves the rows' labels in a column, under a heading that is no state."""
    for place in (0, frame.shape[1] - 1):
        column, others = frame.iloc[:, place], frame.columns.delete(place)
        labels = set(map(likeness, column.map(str)))
        is_heading = isinstance(column.name, str) and likeness(column.name) not in labels
        shared = labels & set(map(likeness, others))
        if is_heading and len(labels) == len(frame) and shared:
            is_numbered = all(isinstance(likeness(label), int) for label in others)
            if is_numbered or any(isinstance(label, str) for label in shared):
                return frame.set_index(column.name)
    return frame


def _read_list(frame: "DataFrame", source: int, target: int, value: int | None) -> Labelled:
    sources, rows = frame.iloc[:, source].factorize()
    targets, columns = frame.iloc[:, target].factorize()
    if (is_blank := (sources < 0) | (targets < 0)).any():
        raise InputError(f"row {shown(frame.index[is_blank].tolist()[0])} must give two states")
    cells = np.ones(len(frame)) if value is None else frame.iloc[:, value].to_numpy()
    return _nonzero(rows.tolist(), columns.tolist(), sources, targets, cells)


def _nonzero(
    rows: Labels, columns: Labels, sources: np.ndarray, targets: np.ndarray, cells: np.ndarray
) -> Labelled:
    def name(k: int) -> str:
        row: Hashable = rows[sources[k]]
        return f"the entry in row {shown(row)}, column {shown(columns[targets[k]])}"

    values = as_values(cells)
    if isinstance(values, np.ndarray) and values.dtype == object and not has_symbols(values):
        values = ExactArray.of(values.tolist(), name)
    if isinstance(values, np.ndarray) and values.dtype != object and np.isnan(values).any():
        place = name(int(np.isnan(values).argmax()))
        raise InputError(f"{place} is not finite: NaN. If that means zero, use frame.fillna(0)")
    kept = values.signs != 0 if isinstance(values, ExactArray) else values != 0
    return Labelled(rows, columns, sources[kept], targets[kept], values[kept])
