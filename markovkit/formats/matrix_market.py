"""Matrix Market files. Rows count from 1 in the file, and states from 0 in the chain.

The format has no names, so ours go in comments (see `notes`).
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from markovkit.chains import Chain
from markovkit.chains.states import shown
from markovkit.errors import InputError
from markovkit.files import read_text
from markovkit.formats import cells, notes
from markovkit.formats.listing import Lines, Listing, require_count, require_states, whole_number
from markovkit.formats.reading import Reading
from markovkit.formats.scanning import Words

_HEADER = re.compile(
    r"\s*%%?MatrixMarket(?P<banner>.*)\n(?P<comments>(?:[ \t]*(?:%.*)?\n)*+)(?P<sizes>.*)\n?", re.I
)


def read(path: Path, reading: Reading) -> Chain:
    text = read_text(path)
    if not (header := _HEADER.match(text)):
        raise InputError("a Matrix Market file opens with '%%MatrixMarket', and then its sizes")
    layout, field, symmetry = _read_banner(header["banner"])
    size, count = _read_sizes(header["sizes"], layout)
    ours = notes.Notes(header["comments"], "%")
    text, start = header[0] + ours.exact(text[header.end() :]), header.end()
    if layout == "array":
        listing = _read_array(Words(text, start, comment="%"), size, symmetry == "symmetric")
    else:
        listing = Lines("%", first=1, size=size, pattern=field == "pattern").read(text, start)
        require_count(len(listing), count)
    if symmetry == "symmetric":
        if (listing.sources < listing.targets).any() and (listing.sources > listing.targets).any():
            raise InputError("it is declared symmetric, but lists both sides of the diagonal")
        listing = listing.mirrored()
    return ours.applied_to(reading.chain(listing, ours.states(size), ours.is_continuous))


def _read_banner(banner: str) -> tuple[str, str, str]:
    match banner.lower().split():
        case [
            "matrix",
            "coordinate" | "array" as layout,
            "real" | "double" | "integer" | "pattern" as field,
            "general" | "symmetric" as symmetry,
        ]:
            return layout, field, symmetry
    raise InputError(
        f"it holds a {shown(banner.strip())}, but a chain needs a matrix that is coordinate or "
        "array; real, integer or pattern; and general or symmetric"
    )


def _read_sizes(line: str, layout: str) -> tuple[int, int]:
    form = "rows columns entries" if layout == "coordinate" else "rows columns"
    sizes = [size for word in line.split() if (size := whole_number(word)) is not None]
    if not len(sizes) == len(line.split()) == len(form.split()):
        raise InputError(f"the line of sizes is {shown(line)}; expected '{form}'")
    if sizes[0] != sizes[1]:
        raise InputError(f"the matrix must be square, but it is {sizes[0]:,} by {sizes[1]:,}")
    return require_states(sizes[0]), sizes[-1]


def _read_array(words: Words, size: int, symmetric: bool) -> Listing:
    """Column by column; of a symmetric matrix, from the diagonal down."""
    require_count(len(words), size * (size + 1) // 2 if symmetric else size**2)
    columns, rows = np.triu_indices(size) if symmetric else np.divmod(np.arange(size**2), size)
    return Listing(rows, columns, words.numbers(np.arange(len(words))))


def write(chain: Chain) -> Iterator[str]:
    decimals = cells.Decimals()
    style = decimals if chain.is_continuous else cells.in_proportion
    entries = list(cells.entry_lines(chain, style, first=1))
    yield "%%MatrixMarket matrix coordinate real general\n"
    if chain.is_continuous:
        yield from notes.lines([("time", "continuous"), *notes.on_decimals(decimals)], "%")
    yield from notes.lines(notes.on_states(chain), "%")
    yield from notes.lines(notes.on_labels(chain, chain.names.labels), "%")
    yield from notes.lines(notes.on_variables(chain), "%")
    yield f"{len(chain)} {len(chain)} {cells.entry_count(chain)}\n"
    yield from entries
