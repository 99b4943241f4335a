"""Finding the matrix among a table's titles, margins and labels.

The *header* is the row that labels the columns, and the *side* is the column that labels the rows.
Either may be missing. Numbers count as labels only where they could not well be entries.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from markovkit.chains.labels import as_integer, is_missing, is_total, labels_the_rows, likeness
from markovkit.chains.states import shown
from markovkit.errors import InputError
from markovkit.formats.tables import Row, entry_text, is_entry
from markovkit.numbers.rationals import to_fraction

_NO_NAMES = ("", "index", "Unnamed: 0", "X", "...1")  # what programs put above row numbers


@dataclass(frozen=True)
class Layout:
    """The entries are row.cells[left:right] for each row of the body."""

    body: list[Row]
    left: int
    right: int
    side: list[str] | None = None
    header: list[str] | None = None
    corner: str = ""


def find_matrix(rows: list[Row], sums_are_one: bool) -> Layout:
    """Unless `sums_are_one`, the sums of the rows are no clue to what is an entry."""
    above, body = _without_titles(rows)
    if not body:
        raise InputError("it holds no rows of numbers" if rows else "the file is empty")
    layout = above and _under(above, body)
    if not layout and len(body) > 1 and _is_header(body, sums_are_one):
        above, *body = body
        if not (layout := _under(above, body)):
            raise InputError(_misshapen(above, body))
    if not layout and above and _share(_filled(above), _column(body, _margin(body))):
        raise InputError(_misshapen(above, body))  # it is a header, and no title
    if not layout and above and len(_filled(above)) == len(body[0].cells) > len(body):
        raise InputError(_misshapen(None, body))
    return layout or _without_header(body, sums_are_one)


# Titles and headers


def _without_titles(rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The row above the numbers that may be a header, and the rows of numbers."""
    first, end, above = 0, len(rows), None
    while first < end:
        row, filled = rows[first], _filled(rows[first])
        if above and filled[0] in above.cells[_start(row) + 1 :] and len(row.cells) > 1:
            break  # a state's row, though it has no numbers
        # A title may hold a number, as in "Weather, 2024".
        stands_apart = len(row.cells) < len(rows[-1].cells) and len(filled) <= 2
        is_over_text = first + 2 < end and _is_text(rows[first + 1]) and len(filled) <= 2
        is_over_text = is_over_text and (first == 0 or _is_text(rows[first - 1]) or stands_apart)
        if not (_is_text(row) or (not is_entry(filled[0]) and (stands_apart or is_over_text))):
            break
        is_label = first + 1 < end and filled[0] in rows[first + 1].cells
        if len(filled) > 1 or is_label or not above or len(_filled(above)) == 1:
            above = row
        first += 1
    while first < end and _is_text(note := rows[end - 1]):
        if len(_filled(note)) > 1 and len(note.cells) == len(rows[first].cells):
            break
        end -= 1
    return above, rows[first:end]


def _is_header(body: list[Row], sums_are_one: bool) -> bool:
    """Is the first row a header, though it holds numbers?"""
    top, rest = body[0], [row for row in body[1:] if not _is_lone_word(row)]
    labels, margin = _filled(top), _margin(body)
    if not rest or len(set(labels[1:])) < len(labels) - 1:
        return False
    side = _column(rest, margin)
    is_shorter = len(top.cells) == len(rest[0].cells) - 1  # as R writes it
    if is_shorter and _could_label(side) and set(map(likeness, side)) <= set(map(likeness, labels)):
        return True
    for k in (_start(top), _end(top) - 1):
        if not is_entry(top.cells[k]) and not is_missing(top.cells[k]):
            others = top.cells[:k] + top.cells[k + 1 :]
            if _could_label(column := _column(rest, k)) and _share(column, others):
                entries = (row.cells[:k] + row.cells[k + 1 :] for row in body)
                return _same(column, others) or not _are_distributions(entries)
    if _could_label(side) and _start(top) > margin:
        return _is_header_over_side(body, labels, side, sums_are_one)
    if _could_label(side) and labels[0] == "0" and _same(labels[1:], side):  # as MATLAB needs it
        inner = [row.cells[margin + 1 :] for row in rest]
        return _are_distributions(inner) and not all(_are_integers(_filled(row)) for row in rest)
    if "" in top.cells[_start(top) : _end(top)]:
        return False
    if len(labels) != len(rest) or len(set(labels)) < len(labels) or len(labels) < 2:
        return False
    if not all(map(is_entry, labels)):
        return all(is_entry(cell) for cell in side if cell)
    if sums_are_one:
        return _are_integers(labels) and not _are_distributions([labels])
    return _is_index(labels)


def _is_header_over_side(
    body: list[Row], labels: list[str], side: list[str], sums_are_one: bool
) -> bool:
    """The corner is blank. It could be a zero of a matrix that has no labels."""
    if not all(map(is_entry, labels + side)):
        return _share(labels, side) or _is_index(side) or not any(map(is_entry, side))
    is_same = _same(labels, side)
    is_likely = is_same or _are_integers(labels + side) or _is_index(side) or _is_index(labels)
    is_possible = is_likely or (not sums_are_one and _share(labels, side))
    if not is_possible or _are_distributions(row.cells for row in body):
        return False
    margin, end = _margin(body), _end(body[0])
    inner = [row.cells[margin:end] for row in body]
    if len(body) != end - margin or (is_likely and all(map(all, inner[1:]))):
        return True
    if sums_are_one:
        return is_same or _are_distributions(cells[1:] for cells in inner[1:])
    if not is_same and not any(cells[k] for k, cells in enumerate(inner) if k < len(cells)):
        return False  # rates, with a blank diagonal
    raise InputError(
        "its first row and column could be labels or entries; write 0 in the top left cell "
        "if they are entries, or a word such as 'from' if they are labels"
    )


# The matrix


def _under(above: Row, body: list[Row]) -> Layout | None:
    """The layout with this header, if it fits."""
    # A lone word, such as the name that pandas gives the side, is no row.
    body = [row for row in body if not _is_lone_word(row) or _filled(row)[0] in above.cells[1:]]
    if not body:
        return None
    if _lacks_corner(above, body):
        above = Row(above.line, ["", *above.cells])
    if _share(last := _column(body, _end(above)), above.cells) and not any(map(is_entry, last)):
        above = Row(above.line, [*above.cells[: _end(above)], "from"])  # a blank corner, at the end
    cells, left, right = above.cells, _start(above), _end(above)
    if "" in cells[left:right] or any(_end(row) > right for row in body):
        return None
    if any(len(row.cells) < right and not _is_text(row) for row in body):
        return None
    at = _side_under(above, body)
    if at is None:
        is_square = _is_square(body, cells[left:right])
        return (
            Layout(body, left, right, None, cells[left:right])
            if is_square and left <= _margin(body)
            else None
        )
    side, corner = _column(body, at), cells[at]
    left, right = left + (at == left), right - (at == right - 1)
    remarks = list(filter(None, _column(body, right - 1)))
    if remarks and not any(map(is_entry, remarks)) and not _share([cells[right - 1]], side):
        right -= not any(map(is_missing, remarks))
    if left >= right or (len(_filled(above)) == 1 and len(body) > 1):
        return None
    layout = Layout(body, left, right, side, cells[left:right], corner)
    return _without_numbering(layout, side, cells[left:right])


def _without_numbering(layout: Layout, side: list[str], header: list[str]) -> Layout:
    """Programs number an axis that has no labels. It then takes those of the other axis."""
    if is_total(side[-1]) or not _is_square(layout.body, header):
        return layout
    header = header[: len(side)]
    down, across = list(map(as_integer, side)), list(map(as_integer, header))
    is_shared, is_alike = _share(side, header), down == list(map(likeness, header))
    numbers = [re.sub("^(V|X|Var)", "", label) for label in header]
    if not is_shared and not _is_index(side) and _is_index(numbers):
        return replace(layout, header=None)
    is_apart = _is_index(side, gaps=True) and set(down).isdisjoint(across)
    if is_apart and (down[0] == 0 or is_alike or not is_shared):
        return replace(layout, side=None)
    # A crosstab has rows 1, 2, 3 and columns 2, 3, 4 if nothing leads back to the first state.
    is_onward = down[0] == 1 and down[1:] == list(map(likeness, header[:-1]))
    may_number_rows = _is_index(side) and not is_onward and layout.corner in _NO_NAMES
    may_number_columns = across == list(range(len(side))) and "from" not in layout.corner.lower()
    if (may_number_rows or may_number_columns) and len(side) > 1 and not _same(side, header):
        raise InputError(
            f"the rows are labelled {shown(down)} and the columns {shown(across)}. If one of "
            "these only numbers the places, label both alike. If both name states, write 'from' "
            "above the rows' labels"
        )
    return layout


def _lacks_corner(above: Row, body: list[Row]) -> bool:
    """Does the header begin over the side, and so stand one place too far left?"""
    labels, side = _filled(above), _column(body, _margin(body))
    if _start(above) != _margin(body) or max(len(row.cells) for row in body) <= _end(above):
        return False
    is_state = labels[0] not in labels[1:] and _share(labels[:1], side)
    if max(map(_end, body)) > _end(above):
        return is_state or is_entry(labels[0]) or (_is_index(side) and len(side) == len(labels))
    return is_state and len(body[0].cells) > len(above.cells)


def _side_under(above: Row, body: list[Row]) -> int | None:
    """The column of the side: left of the header, under its first cell or under its last."""
    cells, left, right = above.cells, _start(above), _end(above)
    outside = _column(body, left - 1) if left else [""]
    if all(outside) and not _is_index(outside):
        return left - 1
    for k in (left, right - 1):
        column, others = _column(body, k), cells[left:k] + cells[k + 1 : right]
        if not all(column) or not others or is_entry(cells[k]):
            continue
        if not any(is_entry(cell) or is_missing(cell) for cell in column):
            if _share(column, others) or not all(outside):
                return k
        elif _share(column, others):
            if all(map(is_entry, column)) and _are_distributions(r.cells[left:right] for r in body):
                continue
            rest = (row.cells[left:k] + row.cells[k + 1 : right] for row in body)
            has_rival = (all(outside) or len(body) == right - left) and not _are_distributions(rest)
            if labels_the_rows(cells[left:right], k - left, column, has_rival):
                return k
    if all(outside):
        return left - 1
    is_numbered = _is_index(_column(body, left)) and not _are_distributions(r.cells for r in body)
    return (
        left
        if is_numbered and right > left + 1 and _is_square(body, cells[left + 1 : right])
        else None
    )


def _without_header(body: list[Row], sums_are_one: bool) -> Layout:
    margin, used = _margin(body), max(map(_end, body))
    width = min(len(row.cells) for row in body)
    first, last = _column(body, margin), _column(body, used - 1)
    size = len(body) - 1 if is_total(first[-1]) and used - margin <= len(body) else len(body)
    is_numbered = sums_are_one and _are_integers(first) and _could_label(first)
    has_side = all(first) and (is_numbered or not all(map(is_entry, first)))
    if has_side and used <= margin + 1 + size <= width:
        return Layout(body, margin + 1, margin + 1 + size, first)
    if all(last) and not any(map(is_entry, last)) and used - 1 - margin == len(body):
        return Layout(body, margin, used - 1, last)
    # Blank columns on the left are a margin, or states that no row leads to.
    lefts = range(max(used - len(body), 0), min(margin, width - len(body)) + 1)
    if len(lefts) > 1:
        raise InputError(
            "it has blank columns on both sides, so it is unclear which column is the first; "
            "write 0 in the blank cells of the matrix"
        )
    if not lefts:
        raise InputError(_misshapen(None, body))
    return Layout(body, lefts[0], lefts[0] + len(body))


def _misshapen(above: Row | None, body: list[Row]) -> str:
    lengths = [len(row.cells) for row in body]
    usual = max(set(lengths), key=lambda length: (lengths.count(length), length == len(body)))
    for row in body:
        if len(row.cells) != usual:
            return f"line {row.line} has {len(row.cells)} cells, but other rows have {usual}"
    if above:
        return (
            f"the labels on line {above.line} do not stand one above each column of numbers. Give "
            "each column a heading, with 'from' above the rows' labels"
        )
    if len(body) == usual + 1 and _are_integers(body[0].cells):
        return (
            f"the matrix must be square, so line {body[0].line} is a header or a row too many; "
            "delete it, or add the same labels as a first column"
        )
    return (
        f"lines {body[0].line} to {body[-1].line} hold {len(body)} rows of {usual} cells. A matrix "
        "must be square, unless both its rows and its columns have labels. A list of transitions "
        "needs the header from,to,probability"
    )


# Rows, columns and labels


def _filled(row: Row) -> list[str]:
    return list(filter(None, row.cells))


def _start(row: Row) -> int:
    return next(k for k, cell in enumerate(row.cells) if cell)


def _end(row: Row) -> int:
    return next(k for k in range(len(row.cells), 0, -1) if row.cells[k - 1])


def _margin(body: list[Row]) -> int:
    return min(map(_start, body))


def _column(body: list[Row], k: int) -> list[str]:
    return [row.cells[k] if k < len(row.cells) else "" for row in body]


def _is_text(row: Row) -> bool:
    return not any(map(is_entry, row.cells))


def _is_lone_word(row: Row) -> bool:
    return _is_text(row) and len(_filled(row)) == 1


def _is_square(body: list[Row], header: list[str]) -> bool:
    """Is there a row for each column, but perhaps for one of totals?"""
    return len(body) == len(header) or (len(body) == len(header) - 1 and is_total(header[-1]))


def _could_label(cells: list[str]) -> bool:
    return all(cells) and len(set(cells)) == len(cells)


def _share(labels: list[str], others: list[str]) -> bool:
    return not set(map(likeness, filter(None, labels))).isdisjoint(map(likeness, others))


def _same(labels: list[str], others: list[str]) -> bool:
    return set(map(likeness, labels)) == set(map(likeness, filter(None, others)))


def _are_integers(cells: list[str]) -> bool:
    return all(isinstance(as_integer(cell), int) for cell in cells)


def _is_index(cells: list[str], gaps: bool = False) -> bool:
    """Do they count up from 0 or 1, or with `gaps` just increase?"""
    if not all(cell.isascii() and cell.isdigit() and len(cell) < 19 for cell in cells):
        return False
    numbers = list(map(int, cells))
    is_full = numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1
    return numbers == sorted(set(numbers)) and (gaps or is_full)


def _are_distributions(rows: Iterable[list[str]]) -> bool:
    """Do the numbers in each row sum to about 1?"""
    numbers = (map(entry_text, filter(is_entry, cells)) for cells in rows)
    return all(
        0.999 < sum(to_fraction(text, "an entry") for text in own) < 1.001 for own in numbers
    )
