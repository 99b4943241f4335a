"""The cells of a delimited text, as arrays. Each distinct text is kept, and looked at, once.

`tables.split_rows` defines how a text is split. A long one is split in bulk instead, unless some
quotes enclose more than one cell.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import numpy as np

from markovkit.formats.tables import Row, find_separator, split_rows
from markovkit.machine import require_memory

_LONG = 2**13  # characters
_PIECE = re.compile(r".{1,200000}(?<=\n)|[^\n]*\n", re.DOTALL)  # lines that fit in cache
_COMMENT = re.compile(r"^[^\S\n]*#.*", re.MULTILINE)
_QUOTED = re.compile(r' *"([^"]*)"\s*')


class Cells:
    """Cell i holds `words[codes[i]]`, at `rows[i]` and `columns[i]`; row r is on line `lines[r]`.

    Word 0 is the blank. Blank cells are left out, and so are rows and columns with no other.
    """

    def __init__(self, words: list[str], codes: np.ndarray, lines: np.ndarray) -> None:
        """From the code and the line of every cell, in reading order."""
        widths, filled = np.bincount(lines), codes > 0
        columns = np.arange(len(lines)) - (widths.cumsum() - widths)[lines]
        self.words, self.codes = words, codes[filled]
        self.lines, self.rows = _renumbered(lines[filled])
        used, self.columns = _renumbered(columns[filled])
        self.widths = used.searchsorted(widths[self.lines])  # of each row, blank cells included

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        """Its texts, up to the last that is not blank."""
        own = slice(*np.searchsorted(self.rows, (row, row + 1)))
        codes = np.zeros(self.columns[own].max() + 1, np.int64)
        codes[self.columns[own]] = self.codes[own]
        return self.texts(codes)

    def column(self, column: int) -> np.ndarray:
        """The code in each row."""
        codes, own = np.zeros(len(self), np.int64), self.columns == column
        codes[self.rows[own]] = self.codes[own]
        return codes

    def texts(self, codes: np.ndarray) -> list[str]:
        return list(map(self.words.__getitem__, codes.tolist()))

    def first_seen(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct codes in order of first appearance, and the place of each among them."""
        places = np.full(len(self.words), len(codes))
        np.minimum.at(places, codes, np.arange(len(codes)))
        distinct = codes[np.sort(places[places < len(codes)])]
        places[distinct] = np.arange(len(distinct))
        return distinct, places[codes]

    def each(self, function: Callable[[str], Any], codes: np.ndarray, dtype: Any = bool) -> Any:
        """The function of each code's text."""
        distinct, places = _renumbered(codes)
        return np.array(list(map(function, self.texts(distinct))), dtype)[places]


def read_cells(text: str, name: str) -> Cells:
    require_memory(16 * len(text), f"reading {name}", "Use a smaller file.")
    if len(text) > _LONG and (cells := _in_bulk(*find_separator(text))):
        return cells
    return _of_rows(split_rows(text, name))


def _of_rows(rows: list[Row]) -> Cells:
    index = _new_index()
    codes = _coded((cell for row in rows for cell in row.cells), index)
    widths = np.array([len(row.cells) for row in rows], np.int64)
    lines = np.repeat(np.array([row.line for row in rows], np.int64), widths)
    return Cells(list(index), codes, lines)


def _in_bulk(text: str, separator: str) -> Cells | None:
    """None if a quote does anything but enclose one whole cell."""
    text = _COMMENT.sub("", text) if "#" in text else text
    text = text.replace("\t", " ") if separator == " " else text
    index, line_end = _new_index(), f"{separator}\n{separator}"
    pieces = (piece[0].replace("\n", line_end) for piece in _PIECE.finditer(text + "\n"))
    codes = np.concatenate([_coded(piece.split(separator), index)[:-1] for piece in pieces])
    lines = 1 + np.cumsum(codes == index["\n"])
    is_cell = (codes != index["\n"]) & ((codes > 0) | (separator != " "))
    texts = list(index)
    if '"' in text:
        texts = [quoted[1] if (quoted := _QUOTED.fullmatch(cell)) else cell for cell in texts]
        if any('"' in cell for cell in texts):
            return None
    words = _new_index()
    codes, lines = _coded(map(str.strip, texts), words)[codes[is_cell]], lines[is_cell]
    return Cells(list(words), codes, lines)


def _new_index() -> dict[str, int]:
    """It numbers each text when first asked for it."""
    return defaultdict(count(1).__next__, {"": 0})


def _coded(texts: Iterable[str], index: dict[str, int]) -> np.ndarray:
    return np.fromiter(map(index.__getitem__, texts), np.int64)


def _renumbered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with the inverse, but without a sort."""
    is_used = np.bincount(numbers.ravel()) > 0
    return np.flatnonzero(is_used), (is_used.cumsum() - 1)[numbers]
