"""A large table of plain numbers, read without making a string of each cell.

The layout is found on a sketch, in which only the margins are real. The compiled reader then
vouches for every cell of the matrix. At any surprise, the general reader takes over.
"""

import numpy as np

from markovkit.errors import InputError
from markovkit.formats.layout import Layout, find_matrix
from markovkit.formats.listing import COMPILED_FROM, Listing, Unusual
from markovkit.formats.scanning import Numbers, scan
from markovkit.formats.tables import split_rows
from markovkit.machine import in_parallel

_MARGIN = 6  # lines at each end
_UNREAD = "1/0"  # shaped like a number, but a layout that depends on its value fails
_BATCH = 2**19  # characters


def read(text: str, normalize: bool) -> tuple[Layout, Listing] | None:
    """The layout, and the entries by their place in it."""
    opening = text[: text.find("\n", len(text) // 2)]
    line = opening[opening.rfind("\n") + 1 :]
    separator = next((mark for mark in "\t;,| " if mark in line), "")
    if len(text) < COMPILED_FROM or not separator or line.count(separator) < 4 * _MARGIN:
        return None
    lines, width = text.split("\n"), line.count(separator) + 1
    if len(lines) * width > len(text):  # most lines are narrower, and the sketch would be huge
        return None
    try:
        layout = _sketched_layout(lines, separator, width, normalize)
        return layout, _entries(lines, separator, layout)
    except (InputError, Unusual):
        return None


def _sketched_layout(lines: list[str], separator: str, width: int, normalize: bool) -> Layout:
    sketch, middle = lines.copy(), range(_MARGIN, len(lines) - _MARGIN)
    for k in middle:
        sketch[k] = lines[k][: lines[k].find(separator) + 1] + _UNREAD
    rows = split_rows("\n".join(sketch))
    for row in rows:
        if row.line - 1 in middle:
            row.cells += [_UNREAD] * (width - 2)
    layout = find_matrix(rows, normalize)
    # The sketch keeps only the first cell of a line, so labels further right would be lost.
    if layout.left > 1 or not {k + 1 for k in middle} <= {row.line for row in layout.rows}:
        raise Unusual
    return layout


def _entries(lines: list[str], separator: str, layout: Layout) -> Listing:
    size, left = len(layout.rows), layout.left
    step = _BATCH // max(map(len, lines)) + 1

    def read_batch(first: int) -> tuple[np.ndarray, ...]:
        rows = [lines[row.line - 1] for row in layout.rows[first : first + step]]
        if any(row.count(separator) != left + size - 1 for row in rows):
            raise Unusual
        cells = "\n".join([*(row.split(separator, left)[left] for row in rows), ""])
        scanned = scan(cells.replace(separator, "\n"), 0, 0, words=False)
        if isinstance(scanned, int) or len(scanned[1].heads) != len(rows) * size:
            raise Unusual
        places = (scanned[1].heads > 0).nonzero()[0]
        sources, targets = np.divmod(places.astype(np.int32), size)
        is_full = len(places) == len(scanned[1].heads)
        return first + sources, targets, *(scanned[1] if is_full else scanned[1].at(places))

    batches = in_parallel(read_batch, range(0, size, step))
    sources, targets, *numbers = map(np.concatenate, zip(*batches))
    return Listing(sources, targets, Numbers(*numbers))
