"""A pandas frame as a labelled table: a matrix, or a list of transitions."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from markovkit.chains.exact_array import ExactArray
from markovkit.chains.labelled import Labelled, list_columns
from markovkit.chains.labels import Labels, as_integer, labels_the_rows, likeness
from markovkit.chains.rows import EMPTY, as_values
from markovkit.chains.states import distinct, shown
from markovkit.chains.symbolic import has_symbols
from markovkit.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame, Index


def read_frame(frame: "DataFrame", rates: bool) -> Labelled:
    """An axis that was left as 0, 1, ... takes the labels of the other."""
    if frame.empty:
        raise InputError(EMPTY)
    found = list_columns(list(map(str, frame)), rates) if frame.index.dtype.kind in "iu" else None
    if found and _is_list(frame, *found):
        return _read_list(frame, *found, rates)
    if _is_default(frame.index):
        frame = _with_labels_as_index(frame)
    rows, columns = distinct(frame.index, "the index"), distinct(frame.columns, "the columns")
    down, across = set(map(likeness, rows)), set(map(likeness, columns))
    blank = [_is_default(axis, down.isdisjoint(across)) for axis in frame.axes]
    lacks_rows = down < across and not blank[1]  # those of absorbing states
    if down != across and any(blank) and not lacks_rows:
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
    headings = list(map(str, frame))
    for place in (0, len(headings) - 1):
        column = frame.iloc[:, place]
        if not isinstance(as_integer(column.name), str):
            continue
        if column.dtype.kind in "biuf" and column.between(0, 1).all() and _sums_are_one(frame):
            continue
        has_rival = len(frame) == len(headings) or set(frame.index) <= set(map(likeness, headings))
        if labels_the_rows(headings, place, list(map(str, column)), has_rival):
            return frame.set_index(column.name)
    return frame


def _sums_are_one(frame: "DataFrame") -> bool:
    return bool(np.allclose(frame.sum(axis=1, numeric_only=True), 1, atol=1e-3))


def _read_list(
    frame: "DataFrame", source: int, target: int, value: int | None, rates: bool
) -> Labelled:
    sources, rows = frame.iloc[:, source].factorize()
    targets, columns = frame.iloc[:, target].factorize()
    if (is_blank := (sources < 0) | (targets < 0)).any():
        raise InputError(f"row {shown(frame.index[is_blank].tolist()[0])} must give two states")
    cells = np.ones(len(frame)) if value is None else frame.iloc[:, value].to_numpy()
    table = _nonzero(rows.tolist(), columns.tolist(), sources, targets, cells)
    if value is not None and not rates:
        table.require_one_meaning(str(frame.columns[value]), rates=False)
    return table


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
