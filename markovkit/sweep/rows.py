"""A sweep's row: as values, as cells of text, and as one line of CSV.

The last cell names the format and ends in a checksum of the row. So a line that a crash left
unfinished is known, and bounds that a spreadsheet has rounded are never taken for proven.
"""

import re
import zlib
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import cache
from importlib.metadata import version
from typing import TypedDict, cast, get_args

from markovkit.files import spreadsheet_text

FORMAT, FORMAT_1 = "markovkit-sweep-2", "markovkit-sweep-1"


class Row(TypedDict):
    """A job and its result. docs/sweeps.md describes each column; a blank cell is None."""

    graph: str
    vertices: int | None
    edges: int | None
    rule: str
    start: str
    until: str
    given: str | None
    fixed: str | None
    quantity: str
    seed: int | None
    status: str
    lower: Decimal | None
    upper: Decimal | None
    log10: float | None
    simulated: float | None
    stderr: float | None
    runs: int | None
    cut_off: int | None
    agrees: bool | None
    message: str | None
    exact: str | None
    job: str
    reading: str | None
    graph_data: str | None
    positions: str | None
    version: str
    format: str


# Each column's text is read by the first type that `Row` gives it.
COLUMNS: dict[str, Callable[[str], object]] = {
    column: (get_args(kind) or (kind,))[0] for column, kind in Row.__annotations__.items()
}
COLUMNS["agrees"] = lambda cell: cell.lower() == "true"

Cells = dict[str, str]
Key = tuple[str, ...]

# What a row of version 1 means in the columns that it lacks.
_NEW_IN_2 = dict.fromkeys(("given", "fixed", "reading", "positions"), "")
_NEW_IN_2 |= {"until": "plus", "quantity": "time"}
_COLUMNS_OF = {FORMAT: [*COLUMNS], FORMAT_1: [name for name in COLUMNS if name not in _NEW_IN_2]}
FORMAT_OF_HEADER = {",".join(columns): name for name, columns in _COLUMNS_OF.items()}
HEADER = ",".join(COLUMNS)

_FREE_TEXT = ("graph", "rule", "start", "until", "given", "fixed")
_KEY = (*_FREE_TEXT, "graph_data", "positions", "quantity", "seed")
# The csv module refuses a cell as long as an exact fraction can be.
_CELL = re.compile(r'(?:^|,)(?:"((?:[^"]++|"")*+)"|([^,]*))')
_ENDING = re.compile(rb' crc:[0-9a-f]{8}"?\s*$')


def cells_of(values: Mapping[str, object]) -> Cells:
    """A row as it is stored: each cell one line of text that no spreadsheet would run."""
    cells = dict.fromkeys(COLUMNS, "") | {"version": _version(), "format": FORMAT}
    cells.update((key, str(value)) for key, value in values.items() if value is not None)
    for column in (*_FREE_TEXT, "message"):
        if not (text := cells[column]).isprintable():
            text = "".join(letter if letter.isprintable() else " " for letter in text)
        cells[column] = spreadsheet_text(text)
    return cells


def key_of(cells: Cells) -> Key:
    return tuple(cells[column] for column in _KEY)


def values_of(cells: Cells) -> Row:
    values = {key: read(cells[key]) if cells[key] else None for key, read in COLUMNS.items()}
    return cast(Row, values)


def line_of(cells: Cells) -> str:
    """In the current format, whichever the row was read from."""
    texts = [FORMAT if column == "format" else cells[column] for column in COLUMNS]
    quoted = [_quoted(text) if "," in text or '"' in text else text for text in texts]
    return f"{','.join(quoted)} crc:{_checksum(texts)}\n"


def is_finished(line: bytes) -> bool:
    return _ENDING.search(line) is not None


def read_line(line: bytes, format: str) -> Cells | None:
    """None if it is not as it was written. Another format's checksum is not checked."""
    try:
        found = _CELL.findall(line.decode().rstrip())
        texts = [quoted.replace('""', '"') or plain for quoted, plain in found]
        texts[-1], _, checksum = texts[-1].partition(" crc:")
        cells = _NEW_IN_2 | dict(zip(_COLUMNS_OF[format], texts, strict=True))
        values_of(cells)
    except (ValueError, ArithmeticError):
        return None
    return cells if checksum == _checksum(texts) or cells["format"] != format else None


def _checksum(texts: list[str]) -> str:
    return f"{zlib.crc32(','.join(texts).encode()):08x}"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


@cache
def _version() -> str:
    return version("markovkit")
