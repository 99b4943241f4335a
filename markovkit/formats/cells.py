"""Entries and names as text that reads back as the same chain."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Context, Inexact
from functools import lru_cache
from itertools import groupby
from numbers import Integral
from operator import itemgetter

import numpy as np
from flint import fmpq, fmpz

from markovkit import progress
from markovkit.chains import Chain
from markovkit.chains.states import distinct
from markovkit.matrix.lumping import merge_columns
from markovkit.matrix.whole_rows import whole_weights

Style = Callable[[int, int], str]
"""Writes a ratio of integers. A probability is given as its weight and the total of its row."""

Batch = tuple[list[int], list[int], list[str]]

_BATCH = 2**16  # entries


def fraction(weight: int, total: int) -> str:
    """
    >>> fraction(2, 6)
    '1/3'
    """
    return str(fmpq(weight, total))


def in_proportion(weight: int, total: int) -> str:
    """A probability as its weight times one decimal, 1/total to 17 or more digits.

    The entries are as accurate as floats. They are also in exact proportion, so a reader that
    divides the row by its sum, as ours does, gets the very same fractions back.

    >>> in_proportion(1, 3), in_proportion(2, 3), in_proportion(3, 4)
    ('0.33333333333333333', '0.66666666666666666', '0.75')
    """
    places = math.ceil(math.log10(total)) + 16
    unit = (2 * 10**places + total) // (2 * total)
    text = str(fmpz(weight * unit)).zfill(places + 1)
    return f"{text[:-places]}.{text[-places:]}".rstrip("0").rstrip(".")


def shortest(top: int, bottom: int) -> str:
    """A decimal if one of 17 digits is exact, and else a fraction.

    >>> shortest(1, 8), shortest(-1, 3)
    ('0.125', '-1/3')
    """
    text, is_exact = _decimal(top, bottom)
    return text if is_exact else fraction(top, bottom)


def _decimal(top: int, bottom: int) -> tuple[str, bool]:
    context = Context(prec=17)
    text = f"{context.divide(top, bottom):f}"
    return text, not context.flags[Inexact]


class Decimals:
    """A style for a format that has no fractions. No two numbers get the same text, and `rounded`
    has the fraction behind each text that is not exact.
    """

    def __init__(self) -> None:
        self._meanings: dict[str, str] = {}
        self.rounded: dict[str, str] = {}

    def __call__(self, top: int, bottom: int) -> str:
        (text, is_exact), meaning = _decimal(top, bottom), fraction(top, bottom)
        if not is_exact and "." not in text:  # so that it cannot be taken for a state's number
            text += ".0"
        while self._meanings.setdefault(text, meaning) != meaning:
            text += "0"
        if not is_exact:
            self.rounded[text] = meaning
        return text


def entry_count(chain: Chain) -> int:
    """The number of positive probabilities, or rates."""
    idle = np.count_nonzero(~chain.rates.fires) if chain.is_continuous else 0
    return chain.graph.transitions - int(idle)


def batches(chain: Chain, style: Style, first: int = 0) -> Iterator[Batch]:
    """Row numbers, column numbers and texts, in order, for some whole rows at a time."""
    weights = chain.rates.jump if chain.is_continuous else chain.weights
    states, style = np.arange(weights.size), lru_cache(_BATCH)(style)
    cuts = np.unique(weights.indptr.searchsorted(range(_BATCH, len(weights.indices), _BATCH)))
    with progress.task("Writing the matrix", weights.size) as advance:
        for rows in filter(len, np.split(states, cuts)):
            merged = merge_columns(weights, rows, states)
            tops, lengths = whole_weights(merged), np.diff(merged.indptr)
            bottoms = np.add.reduceat(tops, merged.indptr[:-1]).repeat(lengths)
            sources, targets = rows.repeat(lengths), merged.indices
            if chain.is_continuous:  # a rate is the jump's probability times the total rate
                totals = [chain.rates.total(row).as_integer_ratio() for row in rows.tolist()]
                factors, kept = (
                    np.array(totals, object).repeat(lengths, 0),
                    chain.rates.fires[sources],
                )
                tops, bottoms = (tops * factors[:, 0])[kept], (bottoms * factors[:, 1])[kept]
                sources, targets = sources[kept], targets[kept]
            texts = list(map(style, tops.tolist(), bottoms.tolist()))
            yield (sources + first).tolist(), (targets + first).tolist(), texts
            advance(len(rows))


def text_rows(chain: Chain, style: Style = fraction) -> Iterator[list[tuple[int, str]]]:
    """Each row's (column, text) pairs. A state that never fires has none."""
    done = 0
    for batch in batches(chain, style):
        for source, row in groupby(zip(*batch), itemgetter(0)):
            yield from ([] for _ in range(done, source))
            yield [entry[1:] for entry in row]
            done = source + 1
    yield from ([] for _ in range(done, len(chain)))


def entry_lines(chain: Chain, style: Style, first: int = 0) -> Iterator[str]:
    """`row column entry` lines, a batch at a time."""
    for batch in batches(chain, style, first):
        yield "".join([f"{source} {target} {text}\n" for source, target, text in zip(*batch)])


def plain_name(name: object) -> int | str:
    """Files keep integers and text. Any other name becomes its text."""
    return int(name) if isinstance(name, Integral) and not isinstance(name, bool) else str(name)


def state_names(chain: Chain) -> Sequence[int | str] | None:
    """None if the states are just 0, 1, 2, ..."""
    if chain.states == range(len(chain)):
        return None
    names = tuple(map(plain_name, chain.states))
    distinct(names, "the states, once written as text")
    return None if names == tuple(range(len(chain))) else names
