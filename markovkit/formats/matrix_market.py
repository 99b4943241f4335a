"""Matrix Market files. Rows count from 1 in the file, and states from 0 in the chain.

The format has no names, so ours go in comments (see `notes`).
"""

import re
from collections.abc import Iterator

import numpy as np

from markovkit.chains import Chain
from markovkit.chains.states import shown
from markovkit.errors import InputError
from markovkit.formats import cells, notes
from markovkit.formats.listing import (
    Lines,
    Listing,
    from_cells,
    require_count,
    require_states,
    whole_number,
)

_HEADER = re.compile(
    r"\s*%%?MatrixMarket(?P<banner>.*)\n(?P<comments>(?:[ \t]*(?:%.*)?\n)*+)(?P<sizes>.*)\n", re.I
)


def read(text: str, normalize: bool, transpose: bool, compiled: bool) -> Chain:
    if not (header := _HEADER.match(text)):
        raise InputError("a Matrix Market file opens with '%%MatrixMarket', and then its sizes")
    layout, field, symmetry = _read_banner(header["banner"])
    size, count = _read_sizes(header["sizes"], layout)
    if layout == "array":
        listing = _read_array(text[header.end() :], size, symmetry == "symmetric", compiled)
    else:
        lines = Lines("%", first=1, size=size, pattern=field == "pattern")
        listing = lines.read(text, header.end(), compiled)
        require_count(len(listing), count)
    if symmetry == "symmetric":
        if (listing.sources < listing.targets).any() and (listing.sources > listing.targets).any():
            raise InputError("it is declared symmetric, but lists both sides of the diagonal")
        listing = listing.mirrored()
    ours = notes.Notes(header["comments"], "%")
    listing = listing.transposed() if transpose else listing
    return ours.applied_to(listing.to_chain(ours.states(size), normalize))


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


def _read_array(body: str, size: int, symmetric: bool, compiled: bool) -> Listing:
    """Column by column; of a symmetric matrix, from the diagonal down."""
    entries = re.sub("%.*", "", body).split()
    require_count(len(entries), size * (size + 1) // 2 if symmetric else size**2)
    columns, rows = np.triu_indices(size) if symmetric else np.divmod(np.arange(size**2), size)
    return from_cells(rows, columns, entries, compiled)


def write(chain: Chain) -> Iterator[str]:
    yield "%%MatrixMarket matrix coordinate real general\n"
    yield from notes.lines([*notes.on_states(chain), *notes.on_labels(chain)], "%")
    yield f"{len(chain)} {len(chain)} {chain.weights.transitions}\n"
    yield from cells.entry_lines(chain, cells.decimal, first=1)
