"""Reading and writing a chain, in the format that the file's name asks for."""

from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from markovkit import progress
from markovkit.chains import Chain
from markovkit.errors import InputError, TooLargeError
from markovkit.files import PathLike, read_text, replacing
from markovkit.formats import delimited, explicit, matrix_market
from markovkit.formats.latex import require_fit, to_latex
from markovkit.formats.listing import Unusual
from markovkit.formats.stored_orbits import is_old_lumped_export, mark_orbits
from markovkit.machine import require_memory

FORMATS = ("csv", "tsv", "mtx", "prism", "storm", "latex")
MAX_TABLE_STATES = 10_000

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".mtx": "mtx", ".tra": "prism", ".tex": "latex"}
_UNREADABLE = {
    ".lab": "it holds only labels; give the .tra file beside it",
    ".tex": "LaTeX is written, but not read",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "save the sheet as CSV first"),
    **dict.fromkeys((".gz", ".zip"), "unpack it first"),
    **dict.fromkeys(
        (".pm", ".nm", ".sm", ".prism", ".jani", ".drn"),
        "export the model's transitions as a .tra file first",
    ),
}


def read_chain(path: PathLike, *, normalize: bool = False, transpose: bool = False) -> Chain:
    """Read a .tra file of either dialect, a Matrix Market file, or else a table such as CSV.

    `transpose` is for a file in which each column, not each row, is a distribution.
    `normalize` divides each row by its sum, whatever that is.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in _UNREADABLE:
        raise InputError(f"cannot read {path}: {_UNREADABLE[suffix]}")
    if path.is_file():
        require_memory(4 * path.stat().st_size, f"reading {path}", "Use a smaller file.")
    with progress.task(f"Reading {path.name}"):
        text = read_text(path)
        if not text.endswith("\n"):
            text += "\n"
        read = delimited.read
        if suffix == ".tra":
            read = partial(explicit.read, path)
        elif suffix == ".mtx" or "%matrixmarket" in text[:100].lower():
            read = matrix_market.read
        try:
            try:
                chain = read(text, normalize, transpose, True)
            except Unusual:
                chain = read(text, normalize, transpose, False)
        except (InputError, TooLargeError) as error:
            raise type(error)(f"{path}: {error}") from None
    if is_old_lumped_export(chain):
        mark_orbits(chain)
    return chain


def choose_format(path: PathLike, format: str | None = None) -> str:
    """The format that `write_chain` would use. Call it to refuse a bad name before long work."""
    path = Path(path)
    if format is None and (format := _BY_SUFFIX.get(path.suffix.lower())) is None:
        raise InputError(f"cannot write {path}: its name must end in {', '.join(_BY_SUFFIX)}")
    if (format := format.lower()) not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if (format in ("prism", "storm")) != (path.suffix.lower() == ".tra"):
        raise InputError(f"cannot write {path}: prism and storm files, and no others, end in .tra")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    return format


def require_writable(states: int, format: str, sparse: bool = False) -> None:
    """Refuse a chain too large for the format. Only its size is needed, so it need not be built."""
    if format == "latex":
        require_fit(states)
    if format in ("csv", "tsv") and not sparse and states > MAX_TABLE_STATES:
        raise TooLargeError(
            f"a table with a cell for every pair of states is limited to {MAX_TABLE_STATES:,} "
            "states, and this chain has more. Ask for a sparse table, or write .mtx or .tra."
        )


def write_chain(
    chain: Chain, path: PathLike, format: str | None = None, *, sparse: bool = False
) -> list[Path]:
    """Write the chain so that `read_chain` gives it back exactly, and return the files written.

    `format` is one of FORMATS; a .tra file is PRISM's unless it says "storm". With `sparse`, a
    table has one line for each transition. If anything fails, all old files are left whole.
    """
    path, format = Path(path), choose_format(path, format)
    require_writable(len(chain), format, sparse)
    files: dict[Path, Iterable[str] | None]
    if format in ("prism", "storm"):
        files = explicit.write(chain, path, storm=format == "storm")
    elif format == "mtx":
        files = {path: matrix_market.write(chain)}
    elif format == "latex":
        files = {path: [to_latex(chain)]}
    else:
        files = {path: delimited.write(chain, "," if format == "csv" else "\t", sparse)}
    written = {file: lines for file, lines in files.items() if lines is not None}
    with ExitStack() as pending:
        for target, lines in written.items():
            scratch = pending.enter_context(replacing(target))
            with scratch.open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(lines)
    for stale in files.keys() - written.keys():
        stale.unlink()
    return list(written)
