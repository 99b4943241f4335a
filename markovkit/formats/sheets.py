"""An Excel workbook as the rows of a table."""

import io
import warnings
import zipfile

from markovkit.errors import InputError, MarkovkitError
from markovkit.files import PathLike, read_bytes
from markovkit.machine import require_memory

Line = tuple[int, list[str]]

_BYTES_PER_CELL = 16


def sheet_rows(path: PathLike) -> list[Line]:
    """Each filled row's number and texts, from the one sheet that holds a table."""
    data = read_bytes(path)
    try:
        packed = zipfile.ZipFile(io.BytesIO(data)).infolist()
        require_memory(8 * sum(part.file_size for part in packed), f"reading {path}", "Use CSV.")
        values, formulas = _sheets(data, computed=True), _sheets(data, computed=False)
    except MarkovkitError:
        raise
    except Exception as error:  # the library has no error of its own for a damaged file
        raise InputError(f"{path} is not an Excel workbook that can be read: {error}") from error
    tables = [name for name, rows in values.items() if sum(map(_is_wide, rows)) > 1] or list(values)
    numeric = [name for name in tables if any(map(_has_number, values[name]))] or tables
    if len(names := [name for name in numeric if any(values[name])]) > 1:
        raise InputError(
            f"{path} has tables on the sheets {names[0]!r} and {names[1]!r}; save the one that you "
            "mean as a file of its own"
        )
    return _texts(values[names[0]], formulas[names[0]]) if names else []


def _sheets(data: bytes, computed: bool) -> dict[str, list[tuple[object, ...]]]:
    from openpyxl import load_workbook

    sheets = {}
    with warnings.catch_warnings(action="ignore"):  # about styles and the like
        for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=computed).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            sheets[sheet.title] = list(sheet.iter_rows(values_only=True))
    return sheets


def _is_wide(row: tuple[object, ...]) -> bool:
    return sum(value is not None for value in row) > 1


def _has_number(row: tuple[object, ...]) -> bool:
    return any(isinstance(value, int | float) for value in row)


def _texts(values: list[tuple[object, ...]], formulas: list[tuple[object, ...]]) -> list[Line]:
    width, lines = max(map(len, values)), []
    require_memory(_BYTES_PER_CELL * width * sum(map(bool, values)), "this sheet", "Use CSV.")
    for number, (row, typed) in enumerate(zip(values, formulas), 1):
        if any(value is None and formula is not None for value, formula in zip(row, typed)):
            raise InputError(
                f"row {number} has a formula with no value; open the workbook in a spreadsheet "
                "and save it, or write 0 there"
            )
        texts = ["" if value is None else str(value).strip() for value in row]
        if any(texts) and not texts[0].startswith("# "):
            lines.append((number, texts + [""] * (width - len(texts))))
    return lines
