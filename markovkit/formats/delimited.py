"""CSV and TSV: the matrix in full, or a list of transitions under `from,to,probability`.

A label that is a plain integer is read as an integer. Text that looks like an integer, a comment
or a formula is written after an apostrophe, as in a spreadsheet.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from markovkit.chains import Chain
from markovkit.chains.states import Names, distinct, shown
from markovkit.errors import InputError
from markovkit.files import PathLike, read_text, spreadsheet_text
from markovkit.formats import cells
from markovkit.formats.layout import Layout, entry_text, find_matrix
from markovkit.formats.listing import Listing
from markovkit.formats.scanning import read_numbers
from markovkit.formats.table_arrays import read_cells
from markovkit.formats.tables import split_rows
from markovkit.machine import require_memory

_BYTES_PER_LETTER = 10
_INTEGER = re.compile("0|-?[1-9][0-9]{0,99}")
_ZEROS = frozenset(("", "0", "0.0"))
_LIST_COLUMNS = (
    ("from", "source"),
    ("to", "target"),
    ("probability", "prob", "p", "weight", "count"),
)

Found = tuple[Any, Any, list[str], Sequence[Any]]  # sources, targets, entries, states


def read_table(
    path: PathLike,
    *,
    normalize: bool = False,
    transpose: bool = False,
    rates: bool = False,
    absorbing: Iterable[Hashable] = (),
) -> tuple[Chain, list[Hashable]]:
    """The chain, and the states that were made absorbing because they have no entries."""
    return read(read_text(path), normalize, transpose, rates=rates), []


def read(text: str, normalize: bool, transpose: bool, _: bool = True, rates: bool = False) -> Chain:
    require_memory(_BYTES_PER_LETTER * len(text), "this table", "Save it as .mtx or .tra.")
    sources, targets, entries, states = _read_list(text) or _read_matrix(text, normalize)
    if "," in (joined := "\n".join(entries)) or "%" in joined or "." in joined:
        if normalize:
            _refuse_thousands(joined)
        entries = list(map(entry_text, entries))

    def name(k: int) -> str:
        return f"the entry in row {shown(states[sources[k]])}, column {shown(states[targets[k]])}"

    listing = Listing(sources, targets, read_numbers(entries, name))
    listing = listing.transposed() if transpose else listing
    return listing.to_chain(states, normalize, rates or None)


def _refuse_thousands(entries: str) -> None:
    """Without the row sums as a check, 1,250 could be either of two numbers."""
    marked = re.findall(r"^.*[.,].*$", entries, re.MULTILINE)
    doubtful = [cell for cell in marked if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", cell)]
    if doubtful and (len(doubtful) == len(marked) or "." in entries):
        raise InputError(
            f"the entry {shown(doubtful[0])} may hold a decimal mark or a thousands separator; "
            "write the numbers with decimal points and no separators"
        )


def _read_labels(layout: Layout) -> tuple[Sequence[Any], np.ndarray]:
    """The states, and the number of each column's state."""
    size = len(layout.rows)
    labels = layout.row_labels or layout.column_labels
    states = distinct(map(_read_name, labels), "the labels") if labels else range(size)
    order: np.ndarray = np.arange(size, dtype=np.int32)
    if layout.row_labels and layout.column_labels:  # the columns may come in another order or case
        exact = set(layout.row_labels)
        by_case = {label.casefold(): label for label in layout.row_labels}
        matched = (c if c in exact else by_case.get(c.casefold(), c) for c in layout.column_labels)
        across = distinct(map(_read_name, matched), "the column labels")
        names = Names(states)
        order = np.array([names.index(state, "column label") for state in across], np.int32)
    return states, order


def _read_matrix(text: str, normalize: bool) -> Found:
    layout = find_matrix(split_rows(text, "the table"), normalize)
    size, (states, order) = len(layout.rows), _read_labels(layout)
    lengths, targets = [], []
    entries: list[str] = []
    for row in layout.rows:
        given = row.cells[layout.left : layout.left + size]
        columns = order
        if any(zero in given for zero in _ZEROS):
            wanted = [cell not in _ZEROS for cell in given]
            columns, given = order[np.array(wanted)], list(compress(given, wanted))
        lengths.append(len(given))
        targets.append(columns)
        entries += given
    return np.repeat(np.arange(size), lengths), np.concatenate(targets), entries, states


def _read_list(text: str) -> Found | None:
    opening = set(re.findall("[a-z]+", text[: 2**17].lower()))
    if any(opening.isdisjoint(names) for names in _LIST_COLUMNS):
        return None
    table = read_cells(text, "the table")
    for top in range(1, min(len(table), 10) + 1):
        words = [cell.lower() for cell in table.row(top - 1)]
        columns = [[k for k, word in enumerate(words) if word in names] for names in _LIST_COLUMNS]
        if all(len(found) == 1 for found in columns):
            break
    else:
        return None
    sources, targets, entries = (table.column(column)[top:] for (column,) in columns)
    is_broken = (sources == 0) | (targets == 0) | (table.widths[top:] <= columns[2][0])
    is_extra = (table.columns >= table.widths[top - 1]) & (table.rows >= top)
    is_broken[table.rows[is_extra] - top] = True
    if is_broken.any():
        line = table.lines[top + is_broken.argmax()]
        raise InputError(f"line {line} must give two states and a probability")
    codes, positions = table.first_seen(np.append(sources, targets))
    texts = [entry or "0" for entry in table.texts(entries)]
    return (
        positions[: len(texts)],
        positions[len(texts) :],
        texts,
        list(map(_read_name, table.texts(codes))),
    )


def _read_name(cell: str) -> int | str:
    if _INTEGER.fullmatch(cell):
        return int(cell)
    return cell[1:] if cell.startswith("'") and _guarded(cell[1:]) == cell else cell


def _guarded(text: str) -> str:
    is_keyword = any(text.lower() in names for names in _LIST_COLUMNS[:2])
    if not text or text[0].isspace() or text[0] == "#" or is_keyword or _INTEGER.fullmatch(text):
        return "'" + text
    return spreadsheet_text(text)


def _name_cell(name: int | str) -> str:
    if isinstance(name, int):
        return str(name)
    if name != name.rstrip() or "\r" in name:
        raise InputError(f"a table would lose the white space in the state {shown(name)}; use .mtx")
    text = _guarded(name)
    return '"' + text.replace('"', '""') + '"' if re.search('[,;|\t\n"]', text) else text


def write(chain: Chain, separator: str, sparse: bool) -> Iterator[str]:
    size = len(chain)
    names = cells.state_names(chain)
    labels = list(map(_name_cell, names or range(size)))
    if sparse:
        yield separator.join(column[0] for column in _LIST_COLUMNS) + "\n"
        line_of = separator.join(("{}", "{}", "{}\n")).format
        for sources, targets, texts in cells.batches(chain, cells.fraction):
            ends = map(labels.__getitem__, sources), map(labels.__getitem__, targets)
            yield "".join(map(line_of, *ends, texts))
        return
    if names:
        yield separator.join(["state", *labels]) + "\n"
    for label, row in zip(labels, cells.text_rows(chain), strict=True):
        line = ["0"] * size
        for column, text in row:
            line[column] = text
        yield separator.join([label, *line] if names else line) + "\n"
