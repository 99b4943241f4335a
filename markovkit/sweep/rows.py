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
from operator import itemgetter
from typing import Any

from markovkit.files import spreadsheet_text

FORMAT = "markovkit-sweep-1"

COLUMNS: dict[str, Callable[[str], Any]] = {
    "graph": str,
    "vertices": int,
    "edges": int,
    "rule": str,
    "start": str,
    "seed": int,
    "status": str,
    "lower": Decimal,
    "upper": Decimal,
    "log10": float,
    "simulated": float,
    "stderr": float,
    "runs": int,
    "cut_off": int,
    "agrees": lambda cell: cell.lower() == "true",
    "message": str,
    "exact": str,
    "job": str,
    "graph_data": str,
    "version": str,
    "format": str,
}
Cells = dict[str, str]
Key = tuple[str, ...]

HEADER = ",".join(COLUMNS)
_in_order = itemgetter(*COLUMNS)
_FREE_TEXT = ("graph", "rule", "start", "message")
# The csv module refuses a cell as long as an exact fraction can be.
_CELL = re.compile(r'(?:^|,)(?:"((?:[^"]++|"")*+)"|([^,]*))')
_ENDING = re.compile(rb' crc:[0-9a-f]{8}"?\s*$')


def cells_of(values: Mapping[str, Any]) -> Cells:
    """A row as it is stored: each cell one line of text that no spreadsheet would run."""
    cells = dict.fromkeys(COLUMNS, "") | {"version": _version(), "format": FORMAT}
    cells.update((key, str(value)) for key, value in values.items() if value is not None)
    for column in _FREE_TEXT:
        if not (text := cells[column]).isprintable():
            text = "".join(letter if letter.isprintable() else " " for letter in text)
        cells[column] = spreadsheet_text(text)
    return cells


def key_of(cells: Cells) -> Key:
    return cells["graph"], cells["graph_data"], cells["rule"], cells["start"], cells["seed"]


def values_of(cells: Cells) -> dict[str, Any]:
    return {key: read(cells[key]) if cells[key] else None for key, read in COLUMNS.items()}


def line_of(cells: Cells) -> str:
    texts = [_quoted(text) if "," in text or '"' in text else text for text in _in_order(cells)]
    return f"{','.join(texts)} crc:{_checksum(cells)}\n"


def is_finished(line: bytes) -> bool:
    return _ENDING.search(line) is not None


def read_line(line: bytes) -> Cells | None:
    """None if it is not as it was written. Another format's checksum is not checked."""
    try:
        found = _CELL.findall(line.decode().rstrip())
        texts = (quoted.replace('""', '"') or plain for quoted, plain in found)
        cells = dict(zip(COLUMNS, texts, strict=True))
        values_of(cells)
    except (ValueError, ArithmeticError):
        return None
    cells["format"], _, checksum = cells["format"].partition(" crc:")
    return cells if checksum == _checksum(cells) or cells["format"] != FORMAT else None


def _checksum(cells: Cells) -> str:
    return f"{zlib.crc32(','.join(_in_order(cells)).encode()):08x}"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


@cache
def _version() -> str:
    return version("markovkit")
