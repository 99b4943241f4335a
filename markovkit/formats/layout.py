"""Finding the square matrix among a table's titles, margins and labels.

A layout is taken only if the table's shape fits it exactly. Labels that are numbers must be whole
and distinct, and count as labels only where they could not be entries.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markovkit.errors import InputError
from markovkit.formats.tables import Row, is_number, with_decimal_point
from markovkit.numbers.rationals import to_fraction

_TOTALS = ("total", "totals", "sum", "all")
_DATE = re.compile(r"[0-9]{1,2}[-. ]+[A-Za-z]{3}|[A-Za-z]{3}-[0-9]{2}|([0-9]+[-/.]){2}[0-9]+")


@dataclass(frozen=True)
class Layout:
    """The matrix is row.cells[left : left + len(rows)] for each of the rows."""

    rows: list[Row]
    left: int
    row_labels: list[str] | None
    column_labels: list[str] | None


def find_matrix(rows: list[Row], normalize: bool) -> Layout:
    """`normalize` says that the rows need not sum to 1, so that their sums are no clue."""
    above, body = _without_titles(rows)
    if above and body:
        above, *body = _without_totals([above, *body], normalize)
    elif body:
        body = _without_totals(body, normalize)
    if not body:
        raise InputError("it holds no rows of numbers" if rows else "the file is empty")
    for layout in _candidates(above, body, normalize):
        right = layout.left + len(layout.rows)
        if all(len(row.cells) >= right and not any(row.cells[right:]) for row in layout.rows):
            return layout
    raise InputError(_misshapen(above, body))


def is_entry(cell: str) -> bool:
    return is_number(cell.removesuffix("%").rstrip())


def entry_text(cell: str) -> str:
    """A decimal comma becomes a point, and a percentage a plain number."""
    if cell.endswith("%") and is_entry(cell) and not set(cell) & set("/eE"):
        return with_decimal_point(cell[:-1].rstrip()) + "e-2"
    return with_decimal_point(cell)


def _filled(row: Row) -> list[str]:
    return list(filter(None, row.cells))


def _is_text(row: Row) -> bool:
    return not any(map(is_entry, row.cells))


def _without_titles(rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The last row above the numbers, which may label the columns, and the rows of numbers."""
    first, end = 0, len(rows)
    while first < end:
        row, filled = rows[first], _filled(rows[first])
        # A title may hold a number, as in "Weather, 2024".
        stands_apart = len(row.cells) < len(rows[-1].cells) and len(filled) <= 2
        is_over_text = first + 2 < end and _is_text(rows[first + 1]) and len(filled) <= 2
        is_over_text = is_over_text and (first == 0 or _is_text(rows[first - 1]) or stands_apart)
        if not (_is_text(row) or (not is_entry(filled[0]) and (stands_apart or is_over_text))):
            break
        first += 1
    while first < end and _is_text(rows[end - 1]) and len(_filled(rows[end - 1])) == 1:
        end -= 1  # a note below the table
    return rows[first - 1] if first else None, rows[first:end]


def _without_totals(rows: list[Row], normalize: bool) -> list[Row]:
    """Drop a last row or column of sums. With both, the name could be a state's."""
    header = _filled(rows[0])
    below = len(rows) > 1 and _filled(rows[-1])[0].lower() in _TOTALS
    beside = header[-1].lower() in _TOTALS
    if below and beside and normalize:
        raise InputError("its last row and column look like totals; delete them or rename them")
    if beside and not below and len(header) >= len(rows):
        end = rows[0].cells.index(header[-1])
        if not any(row.cells[end:][:1] == [""] or not any(row.cells[:end]) for row in rows):
            return [Row(row.line, row.cells[:end]) for row in rows]
    is_state = below and _filled(rows[-1])[0] in header
    return rows[:-1] if below and not beside and not is_state else rows


def _candidates(above: Row | None, body: list[Row], normalize: bool) -> Iterator[Layout]:
    size = len(body)
    margin = min(row.cells.index(next(filter(None, row.cells))) for row in body)
    column, top = [row.cells[margin] for row in body], _filled(body[0])
    header = _filled(above) if above else []
    names = header[-size:] if len(header) in (size, size + 1) else None

    # A header that holds numbers, over the same labels down the side.
    across, corner = top[1 - size :], column[0]
    is_repeated = size > 1 and set(across) == set(column[1:]) and len(set(across)) == size - 1
    if is_repeated and not is_entry(corner):
        is_plain = corner or not all(map(is_entry, across))
        if is_plain or _is_header(body, normalize):
            yield Layout(body[1:], margin + 1, column[1:], across)

    # Labels down the side.
    if all(column) and names and set(names) == set(column):
        yield Layout(body, margin + 1, column, names)
    elif all(column) and not all(map(is_entry, column)):
        yield Layout(body, margin + 1, column, names if size > 1 else None)
    elif _are_numerals(column) and names:  # a frame's index, beside named columns
        yield Layout(body, margin + 1, None, names)
    elif _are_numerals(column) and not normalize:
        yield Layout(body, margin + 1, column, None)

    # No labels down the side. Blank columns there are a margin, or states that no row leads to.
    if above and names and (left := above.cells.index(names[0])) <= margin:
        yield Layout(body, left, None, names)
    else:
        yield from (Layout(body, left, None, None) for left in _lefts(body, margin))
    could_name = _are_numerals(top) or not all(map(is_entry, top))
    if len(top) == size - 1 > 1 and could_name and not normalize and not _sums_to_one(top):
        yield Layout(body[1:], body[0].cells.index(top[0]), None, top)


def _lefts(body: list[Row], margin: int) -> Iterator[int]:
    """Where an unlabelled matrix starts. Blank columns on both sides can leave that open."""
    size, width = len(body), min(len(row.cells) for row in body)
    used = max(next(k for k in range(len(row.cells), 0, -1) if row.cells[k - 1]) for row in body)
    lefts = range(max(used - size, 0), min(margin, width - size) + 1)
    if len(lefts) > 1:
        raise InputError(
            "it has blank columns on both sides, so it is unclear which column is the first; "
            "write 0 in the blank cells of the matrix"
        )
    return iter(lefts)


def _are_numerals(cells: list[str]) -> bool:
    whole = all(cell.removeprefix("-").isdecimal() for cell in cells)
    return whole and len(set(cells)) == len(cells)


def _sums_to_one(cells: list[str]) -> bool:
    numbers = (to_fraction(entry_text(cell), "an entry") for cell in cells if is_entry(cell))
    return 0.999 < sum(numbers) < 1.001


def _is_header(body: list[Row], normalize: bool) -> bool:
    """Under a blank corner, the first row and column match. Are they labels, or entries?"""
    if normalize and any("" in row.cells[1 : len(body)] for row in body[1:]):
        raise InputError(
            "its first row and column could be labels or entries; write 0 in the top left cell "
            "if they are entries, or a word such as 'from' if they are labels"
        )
    return not all(_sums_to_one(row.cells) for row in body)


def _misshapen(above: Row | None, body: list[Row]) -> str:
    lengths = [len(row.cells) for row in body]
    usual = max(set(lengths), key=lambda length: (lengths.count(length), length == len(body)))
    for row in body:
        if len(row.cells) != usual:
            return f"line {row.line} has {len(row.cells)} cells, but other rows have {usual}"
    if len(body) == usual + 1 and _are_numerals(body[0].cells):
        return (
            f"the matrix must be square, so line {body[0].line} is a header or a row too many; "
            "delete it, or add the same labels as a first column"
        )
    for cell in above.cells if above else ():
        if _DATE.fullmatch(cell):
            return f"{cell!r} looks like a fraction that a spreadsheet has turned into a date"
    return (
        f"the matrix must be square, but lines {body[0].line} to {body[-1].line} hold "
        f"{len(body)} rows of {usual} cells. Besides the matrix, a table may have a row of labels "
        "above it and a column of labels on its left, and nothing else."
    )
