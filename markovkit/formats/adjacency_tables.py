"""Adjacency matrices in text tables, with labels on both sides, on one or on neither.

A small table of numbers could as well be an edge list. It is a matrix if its rows and columns
have the same labels, or if it is square and its entries are such as no list has. Where both
readings are likely it is refused.
"""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from markovkit.errors import InputError
from markovkit.formats.adjacency import matrix_in_file
from markovkit.formats.edge_lists import TITLE_ROWS, names_ends
from markovkit.formats.graph_cells import as_integers, as_weights
from markovkit.formats.links import Links
from markovkit.formats.table_arrays import Cells
from markovkit.formats.tables import is_number

_ZERO = re.compile(r"|-|false|[+-]?(0+[.,]?0*|[.,]0+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_ONE = re.compile(r"true|1([.,]0*)?(e[+-]?0+)?", re.IGNORECASE)
_TOTAL = re.compile("(row |column |grand )?(totals?|sum)|all", re.IGNORECASE)
_SAY_WHICH = (
    "For a matrix, give the rows and columns the same names, in words, with a blank corner; "
    "for a list, name its ends source and target in a header"
)


def read_adjacency_table(cells: Cells, name: str) -> Links | None:
    """None if the table is not a matrix."""
    width = int(cells.columns.max()) + 1
    filled = np.bincount(cells.rows)
    top = int(np.argmax(filled > 1))  # below any titles
    if top > TITLE_ROWS or width < 3 or len(cells) - top > width + 1:
        return None
    table = np.zeros((len(cells), width), np.int64)
    table[cells.rows, cells.columns] = cells.codes
    table = table[top:]
    return _labelled_twice(cells, table, name) or _labelled_at_most_once(cells, table, name)


def _labelled_at_most_once(cells: Cells, table: np.ndarray, name: str) -> Links | None:
    width = table.shape[1]
    header = cells.texts(table[0])
    if names_ends(header) and not _are_numbered(header):
        return None
    if len(table) == width:
        labels, body = [], table
    elif len(table) == width + 1:
        labels, body = header, table[1:]
    elif len(table) == width - 1:
        labels, body = cells.texts(table[:, 0]), table[:, 1:]
    else:
        return None
    if len(body) < 3 or len(set(labels) - {""}) < len(labels):
        return None
    if not _are_entries(cells, body, name):
        return None
    if not labels and _opens_with_a_count(cells, body):
        raise InputError(f"the first row and column of {name} could be labels. {_SAY_WHICH}")
    return _links(cells, _names(labels, name) or range(len(body)), body, name)


def _labelled_twice(cells: Cells, table: np.ndarray, name: str) -> Links | None:
    """The columns may come in another order than the rows."""
    if len(table) != table.shape[1]:
        return None
    first_row = np.roll(table[0], 1) if table[0, -1] == 0 else table[0]  # R writes no corner
    corner, *across = cells.texts(first_row)
    down, body = cells.texts(table[1:, 0]), table[1:, 1:]
    is_numbered = all(map(is_number, down))
    if "" in (*down, *across) or (is_numbered and is_number(corner)):
        return None
    by_case = {label.casefold(): label for label in down}
    across = [label if label in down else by_case.get(label.casefold(), label) for label in across]
    rows, columns = _names(down, name), _names(across, name)
    is_made_up = columns in ([f"X{row}" for row in rows], [f"V{i + 1}" for i in range(len(rows))])
    if is_made_up:  # by R
        columns = rows
    if odd := [row for row in rows if columns.count(row) != 1 or rows.count(row) != 1]:
        if len(body) > 3 and not names_ends(across) and cells.each(_is_entry, body).all():
            raise InputError(
                f"{name} looks like an adjacency matrix, but the row {odd[0]!r:.40} does not "
                "match exactly one column. Give the rows and columns the same names"
            )
        return None
    body = body[:, [columns.index(row) for row in rows]]
    # pandas and R number the rows and columns of a list, too.
    if is_numbered and len(body) == 2 and (is_made_up or not _is_plain_matrix(cells, body)):
        return None
    if is_numbered and (len(body) == 3 or is_made_up) and not _is_plain_matrix(cells, body):
        raise InputError(f"{name} could be an adjacency matrix or an edge list. {_SAY_WHICH}")
    if not cells.each(_is_entry, body).any():
        return None
    if _TOTAL.fullmatch(down[-1]):
        raise InputError(f"{name} ends with a row and a column {down[-1]!r}; delete any totals")
    return _links(cells, rows, body, name)


def _are_entries(cells: Cells, body: np.ndarray, name: str) -> bool:
    """Is this square a matrix's entries, rather than the rows of a list?"""
    has_gaps = (body == 0).sum() > (body.diagonal() == 0).sum()
    if has_gaps or not cells.each(_is_entry, body).all():
        return False
    if _is_plain_matrix(cells, body):
        return True
    if len(body) > 3 or _has_zero_diagonal(cells, body) or (body == body.T).all():
        raise InputError(f"{name} could be an adjacency matrix or an edge list. {_SAY_WHICH}")
    return False


def _is_plain_matrix(cells: Cells, body: np.ndarray) -> bool:
    """As a list, it would have only two vertices, or weights of zero, or mirror itself."""
    if cells.each(lambda cell: bool(_ZERO.fullmatch(cell) or _ONE.fullmatch(cell)), body).all():
        return True
    signs = [_has_zero_diagonal(cells, body), bool((body == body.T).all())]
    return any(signs) if len(body) > 3 else all(signs)


def _has_zero_diagonal(cells: Cells, body: np.ndarray) -> bool:
    return all(map(_ZERO.fullmatch, cells.texts(body.diagonal())))


def _opens_with_a_count(cells: Cells, body: np.ndarray) -> bool:
    rows, columns = cells.texts(body[1:, 0]), cells.texts(body[0, 1:])
    return len(rows) > 2 and _are_numbered(rows) and _are_numbered(columns)


def _are_numbered(labels: list[str]) -> bool:
    """Do they end in 0, 1, 2, ... or in 1, 2, 3, ...?"""
    endings = [re.sub(r"^\D*|\.0*$", "", label) for label in labels]
    return any(endings == [str(first + i) for i in range(len(labels))] for first in (0, 1))


def _is_entry(cell: str) -> bool:
    return is_number(cell) or cell.lower() in ("", "-", "true", "false")


def _names(labels: list[str], name: str) -> list[Hashable]:
    return [*(as_integers(labels, name) or labels)]


def _links(cells: Cells, labels: Sequence[Hashable], body: np.ndarray, name: str) -> Links:
    is_arc = ~cells.each(lambda cell: bool(_ZERO.fullmatch(cell)), body)
    for vertex, cell in enumerate(cells.texts(body.diagonal())):
        if cell.lower() in ("na", "nan"):
            is_arc[vertex, vertex] = False
    entries = ["1" if cell.lower() == "true" else cell for cell in cells.texts(body[is_arc])]
    return matrix_in_file(labels, np.argwhere(is_arc), as_weights(entries, name))
