"""The rows of a delimited text, as arrays. Each distinct text is kept, and looked at, once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count

import numpy as np

from markovkit.formats.sheets import Line
from markovkit.formats.tables import each_row
from markovkit.machine import require_memory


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

    @classmethod
    def of(cls, rows: Iterable[Line]) -> "Cells":
        index = defaultdict(count(1).__next__, {"": 0})  # it numbers each text when first asked
        codes: list[int] = []
        lines, widths = [], []
        for line, cells in rows:
            codes += map(index.__getitem__, cells)
            lines.append(line)
            widths.append(len(cells))
        return cls(list(index), np.array(codes, np.int64), np.array(lines, np.int64).repeat(widths))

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

    def each(
        self, function: Callable[[str], object], codes: np.ndarray, dtype: type = bool
    ) -> np.ndarray:
        """The function of each code's text."""
        distinct, places = _renumbered(codes)
        return np.array(list(map(function, self.texts(distinct))), dtype)[places]


def read_cells(text: str, name: str) -> Cells:
    require_memory(16 * len(text), f"reading {name}", "Use a smaller file.")
    return Cells.of(each_row(text, name))


def _renumbered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with the inverse, but without a sort."""
    is_used = np.bincount(numbers.ravel()) > 0
    return np.flatnonzero(is_used), (is_used.cumsum() - 1)[numbers]
