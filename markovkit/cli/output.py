"""Everything that commands print. Text is shown as it is: never read as Rich markup."""

import json
import math
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import zip_longest
from typing import Any

from markovkit.numbers.bounds import Bounds, number_json
from markovkit.numbers.rationals import decimal_text, fraction_text
from markovkit.progress import printable as printable

BROKEN_PIPE = 141  # what a shell reports for a program that SIGPIPE ended


def print_text(text: str = "") -> None:
    """Print a line. If the reader has gone, as after `| head`, end quietly."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(BROKEN_PIPE) from None


def print_json(result: Mapping[str, Any]) -> None:
    """Bounds, Fractions and infinity become {"exact", "lower", "upper"}; NaN becomes null."""
    print_text(json.dumps(_json_value(result), indent=2))


def print_facts(facts: Mapping[str, Any]) -> None:
    """One name and value a line. Values are never wrapped or cut, so that they can be copied."""
    print_text(_aligned([[printable(name), shown(value)] for name, value in facts.items()]))


def print_table(header: Sequence[Any], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """A table of text and numbers. In a terminal, wide cells are folded and never cut."""
    cells = [[shown(cell) for cell in row] for row in (header, *rows)]
    # Rich takes long over many cells, and leaves them no room if it folds many columns.
    fits = sys.stdout.isatty() and len(header) <= 6 and len(cells) <= 200
    print_text(f"{printable(title)}\n" * bool(title) + (_folded if fits else _aligned)(cells))


def _aligned(cells: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")][:-1] + [0]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _folded(cells: list[list[str]]) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(name), overflow="fold") for name in cells[0]]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    console = Console()
    with console.capture() as captured:
        console.print(table)
    return captured.get().rstrip()


def shown(value: Any) -> str:
    """A value for a reader: the proven digits of Bounds, a Fraction in full with its decimal."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Fraction):
        text = fraction_text(value)
        is_plain = value.denominator == 1 and len(text) <= 15
        return text if is_plain else f"{text} (about {_trimmed(decimal_text(value))})"
    if isinstance(value, float):
        return f"{value:.6g}"
    return printable(str(value))


def _trimmed(decimal: str) -> str:
    return re.sub(r"(\.\d*?[1-9])0+$|\.0+$", r"\1", decimal)


def _json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return _json_value(value.tolist())
    if isinstance(value, Bounds | Fraction) or value == math.inf:
        return number_json(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
