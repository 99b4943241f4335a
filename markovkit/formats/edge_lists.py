"""Edge lists: two vertices a row, and perhaps a weight, under an optional header.

A header mistaken for an edge would add two vertices and change the answer unseen. So a first row
that could be either is refused.
"""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from markovkit.errors import InputError
from markovkit.formats.links import Links, Reading, weight_in
from markovkit.formats.table_arrays import Cells, read_cells
from markovkit.formats.tables import is_number, with_decimal_point

_NOUN = "(node|vertex|id|end|name|person|agent|player|user)"
_FIRST = re.compile(f"{_NOUN}?(source|src|from|start|tail){_NOUN}*|{_NOUN}+[1aui]")
_SECOND = re.compile(f"{_NOUN}?(target|dst|dest|destination|to|end|head){_NOUN}*|{_NOUN}+[2bvj]")
_NOT_WEIGHTS = ("", "id", "edge", "edgeid", "index", "key", "label", "unnamed0")
_ATTRIBUTES = re.compile(r"\{(?<=[ \t,;|]\{).*\}[ \t]*$", re.MULTILINE)  # as networkx writes them
_WEIGHT_ENTRY = re.compile(r"""['"](\w+)['"]: *(?:np\.\w+\()?(\{|[^,})]+)""")
_TUPLE = re.compile(r"\(-?[0-9]+(, -?[0-9]+)+\)")  # a vertex of one of networkx's lattices
# Elsewhere, a # may be part of a name: C#, Room #4.
_COMMENT = re.compile(r"^%.*|[ \t]# .*|(?<=\})[ \t]*#.*|^([0-9]+[ \t]+[0-9]+) *#.*", re.MULTILINE)
_NUMERAL = re.compile(r"[+-]?[0-9]+([.,][0-9]*)?([eE][+-]?[0-9]{1,2})?")
_OTHER_MEANING = re.compile(r"0[0-9]|[1-9][0-9]{0,2}[.,]000$")  # a word in digits, or thousands
_MISSING = re.compile("nan|n/?a|null|none|inf|[-?]|#.*", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(
    r"^(#N/A|#NAME\?|#(DIV/0|NULL|NUM|REF|VALUE)!)[ \t,;|]", re.MULTILINE
)
_TITLE_ROWS = 10


def read_edge_list(text: str, name: str, reading: Reading) -> Links:
    """Vertices come in order of first appearance. They are ints if all are whole numbers."""
    if "#" in text and (error := _SPREADSHEET_ERROR.search(text)):  # it would pass for a comment
        raise InputError(f"{name} has the spreadsheet error {error[1]} in place of a vertex")
    cells = read_cells(_as_table(text), name)
    if not cells:
        raise InputError(f"{name} has no edges")
    header, top = _find_header(cells, name)
    first, second = _ends(header) or ((1, 2) if header[:1] == [""] else (0, 1))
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
            "spaces, and # before a comment. For a matrix or isolated vertices, use GraphML or GML"
        )
    labels, positions = _vertices(cells, ends[top:].ravel(), name)
    spare = [column for column in range(width) if column not in (first, second)]
    column = _weight_column(cells, top, header, spare)
    weights = _weights(cells, top, column, name)
    types = cells.texts(cells.column(header.index("type"))[top:]) if "type" in header else []
    directed = "directed" in map(str.lower, set(types))
    doubt = "a column of numbers"
    return Links(labels, positions.reshape(-1, 2), weights, directed or None, True, doubt)


def _as_table(text: str) -> str:
    """Without comments, and with what networkx writes for a lattice or for attributes as a cell."""
    text = unicodedata.normalize("NFKC", text)
    if "#" in text or "%" in text:
        text = _COMMENT.sub(r"\1", text)
    text = _TUPLE.sub(lambda found: found[0].replace(", ", "_"), text)
    return _ATTRIBUTES.sub(lambda found: _weight_text(found[0]), text.replace(" {}\n", " 1\n"))


@lru_cache(64)
def _weight_text(attributes: str) -> str:
    """From a dictionary as Python prints it, which is matched and never evaluated."""
    return weight_in(dict(_WEIGHT_ENTRY.findall(attributes)), "1")


# The header


def _find_header(cells: Cells, name: str) -> tuple[list[str], int]:
    """The column names in plain lower case, if there are any, and the first row of edges."""
    rows = [cells.row(row) for row in range(min(len(cells), _TITLE_ROWS + 1))]
    pairs = np.column_stack((cells.column(0), cells.column(1)))
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        if _ends(_words(row)) and not _resembles(
            cells, pairs[index], pairs[index + 1 :], not index
        ):
            return _words(row), index + 1
    top = next((index for index, row in enumerate(rows) if all(map(is_number, row[:2]))), 0)
    if top and cells.each(is_number, pairs[top:][pairs[top:] > 0]).all():  # numbers, below words
        has_number = any(map(is_number, rows[top - 1][:2]))
        if not has_number and not _resembles(cells, pairs[top - 1], pairs[: top - 1], False):
            return _words(rows[top - 1]), top
    opening = f"{name}, line {cells.lines[0]}: {' '.join(rows[0])!r:.60}"
    counts_edges = len(cells) > 2 and rows[0][1:] == [str(len(cells) - 1)]
    if counts_edges and rows[0][0] == str(len(np.setdiff1d(pairs[1:], 0))):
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


# The vertices


def _vertices(cells: Cells, ends: np.ndarray, name: str) -> tuple[list[Any], np.ndarray]:
    """The labels in order of first appearance, and the position of each end among them."""
    codes, places = cells.first_seen(ends)
    words = cells.texts(codes)
    labels = _as_integers(words, name) or _as_names(words, name)
    position = dict(zip(dict.fromkeys(labels), count()))  # 5 and 5.0 are one vertex
    return list(position), np.array(list(map(position.__getitem__, labels)), np.int64)[places]


def _as_integers(words: list[str], name: str) -> list[Any] | None:
    if not all(map(_NUMERAL.fullmatch, words)):
        return None
    values = [Decimal(word.replace(",", ".")) for word in words]
    if (integers := list(map(int, values))) != values:
        return None
    if len(set(integers)) < len(words):
        spellings: dict[int, str] = {}
        for word, value in zip(words, integers):
            other = spellings.setdefault(value, word)
            if other != word and any(map(_OTHER_MEANING.match, (word, other))):
                raise _two_spellings(name, other, word)
    return integers


def _as_names(words: list[str], name: str) -> list[Any]:
    """Refuse what is probably a slip, since it would add a vertex: NaN, or Bob beside bob."""
    if (gap := next(filter(_MISSING.fullmatch, words), None)) and any(map(is_number, words)):
        raise InputError(f"{name} has the missing value {gap!r} in place of a vertex")
    spellings: dict[str, str] = {}
    for word in words:
        other = spellings.setdefault(word.casefold().rstrip(".\0\N{ZERO WIDTH SPACE}"), word)
        if other != word and sum(map(str.isalpha, word)) > 1:
            raise _two_spellings(name, other, word)
    return words


def _two_spellings(name: str, first: str, second: str) -> InputError:
    return InputError(
        f"{name} has both {first!r} and {second!r}. Spell them alike if they are one vertex, "
        "and rename one if they are two"
    )


# The weights


def _weight_column(cells: Cells, top: int, header: list[str], spare: list[int]) -> int | None:
    """Under a header, it is the column so named, or else the first other one with a number."""
    if len(header) <= 2:
        return spare[0]
    if (named := weight_in({header[i]: i for i in reversed(spare)}, None)) is not None:
        return named
    is_candidate = np.isin(cells.columns, [i for i in spare if header[i] not in _NOT_WEIGHTS])
    is_candidate &= cells.rows >= top
    numeric = cells.columns[is_candidate][cells.each(is_number, cells.codes[is_candidate])]
    return int(numeric.min()) if len(numeric) else None


def _weights(cells: Cells, top: int, column: int | None, name: str) -> list[Any]:
    if column is None or not (codes := cells.column(column)[top:]).any():
        return [1] * (len(cells) - top)
    if not (is_numeric := cells.each(is_number, codes)).all():
        row = int(is_numeric.argmin())
        raise InputError(
            f"{name}, line {cells.lines[top + row]}: column {column + 1} is read as a weight, "
            f"and {cells.words[codes[row]]!r:.40} is not a number"
        )
    return cells.each(with_decimal_point, codes, object).tolist()
