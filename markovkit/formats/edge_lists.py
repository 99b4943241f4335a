"""Edge lists: two vertices a row, and perhaps a weight, under an optional header.

A header mistaken for an edge would add two vertices and change the answer unseen. So a first row
that could be either is refused.
"""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache

import numpy as np

from markovkit.errors import InputError
from markovkit.formats.graph_cells import as_vertices, as_weights
from markovkit.formats.links import Links, Reading, weight_in
from markovkit.formats.table_arrays import Cells, read_cells
from markovkit.formats.tables import is_number

TITLE_ROWS = 10

_NOUN = "(node|vertex|id|end|name|person|agent|player|user|actor|author|character|gene|protein)"
_FIRST = re.compile(f"{_NOUN}?(source|src|from|start|tail){_NOUN}*|{_NOUN}+[1aui]|v1")
_SECOND = re.compile(f"{_NOUN}?(target|dst|dest|destination|to|end|head){_NOUN}*|{_NOUN}+[2bvj]|v2")
# These could be vertices too, so they count only in a row that is known to be the header.
_SHORT_ENDS = (("u", "v"), ("i", "j"), ("a", "b"), ("ego", "alter"), ("sender", "receiver"))
_NOT_ENDS = ("weight", "t", "time", "timestamp", "date", "year", "index")
_NOT_WEIGHTS = ("", "id", "edge", "edgeid", "index", "key", "label", "unnamed0")
_ATTRIBUTES = re.compile(r"\{(?<=[ \t,;|]\{).*\}[ \t]*$", re.MULTILINE)  # as networkx writes them
_WEIGHT_ENTRY = re.compile(r"""['"](\w+)['"]: *(?:np\.\w+\()?(\{|[^,})]+)""")
_TUPLE = re.compile(r"\(-?[0-9]+(, -?[0-9]+)+\)")  # a vertex of one of networkx's lattices
# Elsewhere, a # may be part of a name: C#, Room #4.
_COMMENT = re.compile(r"^%.*|[ \t]# .*|(?<=\})[ \t]*#.*|^([0-9]+[ \t]+[0-9]+) *#.*", re.MULTILINE)
_SPREADSHEET_ERROR = re.compile(
    r"^(#N/A|#NAME\?|#(DIV/0|NULL|NUM|REF|VALUE)!)[ \t,;|]", re.MULTILINE
)
_SAYS_DIRECTED = re.compile(r"(?<![\w-])(?<!not )(directed|digraph)\b", re.IGNORECASE)
_COMMENT_LINE = re.compile(r"[ \t]*[#%]+(.*)")


def table_cells(text: str, name: str, weight: str | None = "weight") -> Cells:
    if "#" in text and (error := _SPREADSHEET_ERROR.search(text)):  # it would pass for a comment
        raise InputError(f"{name} has the spreadsheet error {error[1]} in place of a vertex")
    if not (cells := read_cells(_as_table(text, weight), name)):
        raise InputError(f"{name} has no edges")
    return cells


def read_edge_list(cells: Cells, text: str, name: str, reading: Reading) -> Links:
    """Vertices come in order of first appearance. They are ints if all are whole numbers."""
    header, top = _find_header(cells, name)
    opening = text.split("\n", int(cells.lines[top]) - 1)[:-1] if top < len(cells) else []
    header = _completed(header, cells, top, opening, text, name, reading)
    first, second = _ends(header) or _unnamed_ends(header, name)
    width = len(header) if len(header) > 2 else 3
    ends = np.column_stack((cells.column(first), cells.column(second)))
    is_broken = (ends[:, 0] == 0) | (ends[:, 1] == 0)
    is_broken[cells.rows[cells.columns >= width]] = True
    if is_broken[top:].any():
        row = top + int(is_broken[top:].argmax())
        raise InputError(
            f"{name}, line {cells.lines[row]}: an edge is two vertices and perhaps a weight, not "
            f"the cells {cells.row(row)!r:.60}. If there are other columns, such as an index, name "
            "the two ends source and target in a header. Put commas between names that have "
            "spaces, and # before a comment. An adjacency matrix must be a square of numbers, with "
            "no totals and any labels in its first row and column"
        )
    labels, ends = as_vertices(cells, ends[top:], name)
    spare = [column for column in range(width) if column not in (first, second)]
    weights, weight_doubt = _weights(cells, top, header, spare, name, reading)
    links = Links(labels, ends, weights, is_list=True, weight_doubt=weight_doubt)
    if "type" in header:  # as Gephi writes
        types = cells.column(header.index("type"))[top:]
        if (is_arc := cells.each(lambda cell: cell.lower() == "directed", types)).any():
            return links.with_directions(is_arc | (types == 0))
    if any(map(_SAYS_DIRECTED.search, opening)):
        return replace(links, direction_doubt="is called directed in a comment")
    return links


def _as_table(text: str, weight: str | None) -> str:
    """Without comments, and with what networkx writes for a lattice or for attributes as a cell."""
    text = unicodedata.normalize("NFKC", text)
    if "#" in text or "%" in text:
        text = _COMMENT.sub(r"\1", text)
    text = _TUPLE.sub(lambda found: found[0].replace(", ", "_"), text)
    return _ATTRIBUTES.sub(
        lambda found: _weight_text(found[0], weight), text.replace(" {}\n", " 1\n")
    )


@lru_cache(64)
def _weight_text(attributes: str, weight: str | None) -> str:
    """From a dictionary as Python prints it, which is matched and never evaluated."""
    return weight_in(dict(_WEIGHT_ENTRY.findall(attributes)), "1", weight)


# The header


def _find_header(cells: Cells, name: str) -> tuple[list[str], int]:
    """The column names in plain lower case, if there are any, and the first row of edges."""
    rows = [cells.row(row) for row in range(min(len(cells), TITLE_ROWS + 1))]
    pairs = np.column_stack((cells.column(0), cells.column(1)))
    for index, row in enumerate(rows[:TITLE_ROWS]):
        if not names_ends(row) or _resembles(cells, pairs[index], pairs[:index], True):
            continue  # v1, v2 below v2, v3 is an edge, and the row above it is no title
        if not _resembles(cells, pairs[index], pairs[index + 1 :], index == 0):
            return _words(row), index + 1
    top = next((index for index, row in enumerate(rows) if all(map(is_number, row[:2]))), 0)
    if top and cells.each(is_number, pairs[top:][pairs[top:] > 0]).all():  # numbers, below words
        above = rows[top - 1]  # with a blank corner and numbers, it heads a matrix
        has_number = any(map(is_number, above[:2] if above[0] else above))
        if not has_number and not _resembles(cells, pairs[top - 1], pairs[: top - 1], False):
            return _words(above), top
    opening = f"{name}, line {cells.lines[0]}: {' '.join(rows[0])!r:.60}"
    order, size = str(np.count_nonzero(np.bincount(pairs[1:].ravel())[1:])), str(len(cells) - 1)
    if len(cells) > 2 and rows[0] in ([order, size], [size, size], [rows[0][0]] * 2 + [size]):
        raise InputError(
            f"{opening} could be an edge, or the numbers of vertices and edges. If it is an edge, "
            "put the header source, target above it; if not, delete it"
        )
    if len(cells) > 1 and len(rows[0]) > 1 and not _resembles(cells, pairs[0], pairs[1:], True):
        raise InputError(
            f"{opening} could be a header or an edge. Make the first line the header: "
            "source, target"
        )
    return [], 0


def _completed(
    header: list[str],
    cells: Cells,
    top: int,
    opening: list[str],
    text: str,
    name: str,
    reading: Reading,
) -> list[str]:
    """With the names of columns that the file gives in another way."""
    width = len(cells.row(top)) if top < len(cells) else 0
    if header and width == len(header) + 1 and _are_row_numbers(cells, top):
        # R quotes its row numbers and gives them no name. pandas names them by a space.
        if text.startswith('\n"', len("\n".join(opening))) or opening[-1].startswith(" "):
            return ["", *header]
        if "{" not in text and len(np.unique(cells.column(width - 1)[top:])) > 1:
            raise InputError(
                f"the header of {name} is one name short, and the first column could be vertices "
                "or number the rows. Give every column a name"
            )
    attributes = dict(_WEIGHT_ENTRY.findall(text)) if "{" in text else {}
    if len(header) <= 2 and weight_in(attributes, None, reading.weight):
        return [*(header or ["source", "target"]), *_words([str(reading.weight)])]
    if not header and opening and (comment := _COMMENT_LINE.match(opening[-1])):
        names = _words(re.split(r"[\s,;|]+", comment[1].strip()))
        if len(names) == width and _ends(names) == (0, 1):
            return names  # as NumPy and SNAP write a header
    return header


def _are_row_numbers(cells: Cells, top: int) -> bool:
    numbers = list(map(str, range(len(cells) - top + 1)))
    return cells.texts(cells.column(0)[top:]) in (numbers[:-1], numbers[1:])


def names_ends(row: list[str]) -> bool:
    """Is it a header with both ends of an edge, such as source and target?"""
    return _ends(_words(row)) is not None


def _resembles(cells: Cells, pair: np.ndarray, others: np.ndarray, by_shape: bool) -> bool:
    """Does it name a vertex of the other pairs, or two that are written like theirs (v1, v2)?"""
    uses = np.bincount(others[others > 0], minlength=len(cells.words))
    if uses[pair].any():
        return True
    if not by_shape:
        return False
    shapes = _shapes(cells.texts(np.flatnonzero(uses)))
    return _shapes(cells.texts(pair[pair > 0])) <= shapes


def _shapes(labels: list[str]) -> set[str]:
    shapes = set(re.sub("[0-9]+", "0", "\n".join(labels)).splitlines())
    return {"a" if len(shape) == 1 and shape.isalpha() else shape for shape in shapes}


def _words(row: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in row]


def _ends(header: list[str]) -> tuple[int, int] | None:
    first, second = (
        [i for i, word in enumerate(header) if pattern.fullmatch(word)]
        for pattern in (_FIRST, _SECOND)
    )
    return (first[0], second[0]) if first and second else None


def _unnamed_ends(header: list[str], name: str) -> tuple[int, int]:
    """Under a header that does not say source and target, as a rule the first two columns."""
    for first, second in _SHORT_ENDS:
        if first in header and second in header:
            return header.index(first), header.index(second)
    first_column = 1 if header[:1] == [""] else 0
    if len(header) > 2 and header[first_column] in _NOT_ENDS:
        raise InputError(
            f"{name} opens with the column {header[first_column]!r}. Name the two ends of an edge "
            "source and target"
        )
    return first_column, first_column + 1


# The weights


def _weights(
    cells: Cells, top: int, header: list[str], spare: list[int], name: str, reading: Reading
) -> tuple[list[str] | None, str]:
    """The column so named, or else the one other column of numbers; and the doubt about it."""
    weight = reading.weight and _words([reading.weight])[0]
    column = weight_in({header[i]: i for i in reversed(spare) if i < len(header)}, None, weight)
    doubt = ""
    if len(header) > 2 and reading.ignores_weights:
        return None, ""
    if column is None:
        columns = spare[:1] if len(header) <= 2 else _numeric_columns(cells, top, header, spare)
        if not columns or reading.weight not in (None, "weight"):
            return None, ""
        varied = [i for i in columns if len(np.unique(cells.column(i)[top:])) > 1]
        if len(columns) > 1 and (varied or reading.weighted):
            names = ", ".join(header[i] for i in columns)
            raise InputError(
                f"{name} has numbers in the columns {names:.100}. Name the weights with --weight "
                "(in Python, weight=), or ignore them all with --unweighted (weight=None)"
            )
        column, doubt = columns[0], f"numbers in column {columns[0] + 1}"
    if not (codes := cells.column(column)[top:]).any():
        return None, ""
    # Even if it is to be ignored: a word or a gap there shows that the rows are not edges.
    if not (is_numeric := cells.each(is_number, codes)).all():
        row = int(is_numeric.argmin())
        raise InputError(
            f"{name}, line {cells.lines[top + row]}: column {column + 1} is read as a weight, "
            f"and {cells.words[codes[row]]!r:.40} is not a number"
        )
    return (None if reading.ignores_weights else as_weights(cells.texts(codes), name)), doubt


def _numeric_columns(cells: Cells, top: int, header: list[str], spare: list[int]) -> list[int]:
    is_candidate = np.isin(cells.columns, [i for i in spare if header[i] not in _NOT_WEIGHTS])
    is_candidate &= cells.rows >= top
    numeric = cells.columns[is_candidate][cells.each(is_number, cells.codes[is_candidate])]
    return sorted(set(numeric.tolist()))
