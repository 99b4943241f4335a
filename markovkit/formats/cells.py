"""Entries and names as text that reads back as the same chain."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from markovkit import progress
from markovkit.chains import Chain
from markovkit.chains.lumping import merge_columns
from markovkit.chains.states import distinct
from markovkit.matrix.whole_rows import whole_weights

Style = Callable[[int, int], str]
"""Writes a probability, which is given as a whole weight and the total of its row."""

_BATCH = 2**16  # entries


def fraction(weight: int, total: int) -> str:
    """
    >>> fraction(2, 6)
    '1/3'
    """
    return str(fmpq(weight, total))


def decimal(weight: int, total: int) -> str:
    """The weight times one decimal, 1/total to 17 or more digits.

    The entries are as accurate as floats. They are also in exact proportion, so a reader that
    divides the row by its sum, as ours does, gets the very same fractions back.

    >>> decimal(1, 3), decimal(2, 3), decimal(3, 4)
    ('0.33333333333333333', '0.66666666666666666', '0.75')
    """
    places = math.ceil(math.log10(total)) + 16
    unit = (2 * 10**places + total) // (2 * total)
    text = str(fmpz(weight * unit)).zfill(places + 1)
    return f"{text[:-places]}.{text[-places:]}".rstrip("0").rstrip(".")


def batches(chain: Chain, style: Style, first: int = 0) -> Iterator[tuple[list[Any], ...]]:
    """Row numbers, column numbers and texts, in order, for some whole rows at a time."""
    weights, style = chain.weights, lru_cache(_BATCH)(style)
    states = np.arange(weights.size)
    cuts = np.unique(weights.indptr.searchsorted(range(_BATCH, len(weights.indices), _BATCH)))
    with progress.task("Writing the matrix", weights.size) as advance:
        for rows in filter(len, np.split(states, cuts)):
            merged = merge_columns(weights, rows, states)
            whole, lengths = whole_weights(merged), np.diff(merged.indptr)
            totals = np.add.reduceat(whole, merged.indptr[:-1]).repeat(lengths)
            texts = list(map(style, whole.tolist(), totals.tolist()))
            yield (rows + first).repeat(lengths).tolist(), (merged.indices + first).tolist(), texts
            advance(len(rows))


def text_rows(chain: Chain) -> Iterator[list[tuple[int, str]]]:
    """Each row's (column, fraction) pairs."""
    for batch in batches(chain, fraction):
        for _, row in groupby(zip(*batch), itemgetter(0)):
            yield [entry[1:] for entry in row]


def entry_lines(chain: Chain, style: Style, first: int = 0) -> Iterator[str]:
    """`row column entry` lines, a batch at a time."""
    for batch in batches(chain, style, first):
        yield "".join([f"{source} {target} {text}\n" for source, target, text in zip(*batch)])


def plain_name(name: Any) -> int | str:
    """Files keep integers and text. Any other name becomes its text."""
    return int(name) if isinstance(name, Integral) and not isinstance(name, bool) else str(name)


def state_names(chain: Chain) -> Sequence[int | str] | None:
    """None if the states are just 0, 1, 2, ..."""
    if chain.states == range(len(chain)):
        return None
    names = distinct(map(plain_name, chain.states), "the states, once written as text")
    return None if names == tuple(range(len(chain))) else names
