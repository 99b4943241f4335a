"""Entries and names as text that reads back as the same chain."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from numbers import Integral
from typing import Any

from markovkit import progress
from markovkit.chains import Chain
from markovkit.chains.states import distinct
from markovkit.errors import InputError
from markovkit.rationals import fraction_text

Style = Callable[[list[int]], list[str]]
"""Writes a row, which is given as whole weights."""

_REMEMBERED_ROWS = 10_000


def fractions(weights: list[int]) -> list[str]:
    """
    >>> fractions([1, 2, 3])
    ['1/6', '1/3', '1/2']
    """
    total = sum(weights)
    return [fraction_text(Fraction(weight, total)) for weight in weights]


def decimals(weights: list[int]) -> list[str]:
    """Each weight times one decimal, 1/total to 17 or more digits.

    The entries are as accurate as floats. They are also in exact proportion, so a reader that
    divides the row by its sum, as ours does, gets the very same fractions back.

    >>> decimals([1, 2]), decimals([1, 3])
    (['0.33333333333333333', '0.66666666666666666'], ['0.25', '0.75'])
    """
    total = sum(weights)
    places = math.ceil(math.log10(total)) + 16
    unit = (2 * 10**places + total) // (2 * total)
    texts = (fraction_text(weight * unit).zfill(places + 1) for weight in weights)
    return [f"{text[:-places]}.{text[-places:]}".rstrip("0").rstrip(".") for text in texts]


def text_rows(chain: Chain, style: Style) -> Iterator[list[tuple[int, str]]]:
    """Each row's (column, text) pairs, in order. Rows of the same weights are worded only once."""
    weights = chain.weights
    known: dict[tuple[Any, ...], list[str]] = {}
    ends = weights.indptr.tolist()
    with progress.task("Writing the matrix", weights.size) as advance:
        for state in range(weights.size):
            span = slice(ends[state], ends[state + 1])
            columns, key = weights.indices[span].tolist(), tuple(weights.values[span].tolist())
            repeats = len(set(columns)) < len(columns)
            if repeats or (texts := known.get(key)) is None:
                row = weights.whole_row(state)
                columns, texts = list(row), style(list(row.values()))
                if not repeats and len(known) < _REMEMBERED_ROWS:
                    known[key] = texts
            yield sorted(zip(columns, texts))
            if state % 1024 == 1023:
                advance(1024)


def entry_lines(chain: Chain, style: Style, first: int = 0) -> Iterator[str]:
    """`row column entry` lines, a row at a time."""
    for source, row in enumerate(text_rows(chain, style), first):
        yield "".join([f"{source} {target + first} {text}\n" for target, text in row])


def plain_name(name: Any) -> int | str:
    """Files keep integers and text. Any other name becomes its text."""
    return int(name) if isinstance(name, Integral) and not isinstance(name, bool) else str(name)


def state_names(chain: Chain) -> Sequence[int | str] | None:
    """None if the states are just 0, 1, 2, ..."""
    if chain.states == range(len(chain)):
        return None
    names = distinct(map(plain_name, chain.states), "the states, once written as text")
    return None if names == tuple(range(len(chain))) else names


def read_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the names of the states are damaged: {error}") from error


def checked_names(names: Any, size: int) -> Sequence[int | str]:
    if not (isinstance(names, list) and set(map(type, names)) <= {int, str}):
        raise InputError("the names of the states are damaged: each must be an integer or text")
    if len(names) != size:
        raise InputError(f"{len(names):,} states are named, but the matrix has {size:,}")
    return names
