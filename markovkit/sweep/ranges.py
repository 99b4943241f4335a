"""Ranges inside a name: 4..26 counts by one, 0..1..0.25 by a step, and 8..1024..*2 by a factor."""

import math
import re
from fractions import Fraction
from itertools import product

from markovkit.errors import InputError, TooLargeError
from markovkit.numbers.rationals import fraction_text, to_fraction

MAX_JOBS = 10**6

_NUMBER = r"[0-9]+(?:/[0-9]+|(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?)"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?:\.\.(\*?)({_NUMBER}))?")


def expand(text: str) -> list[str]:
    """Every combination of the ranges in `text`, which include both of their ends.

    >>> expand("grid:2..3x4..16..*4")
    ['grid:2x4', 'grid:2x16', 'grid:3x4', 'grid:3x16']
    """
    choices, position = [], 0
    for found in _RANGE.finditer(text):
        choices += [[text[position : found.start()]], _values(found)]
        position = found.end()
    check_job_count(math.prod(map(len, choices)))
    return ["".join(parts) + text[position:] for parts in product(*choices)]


def check_job_count(count: int) -> None:
    if count > MAX_JOBS:
        raise TooLargeError(f"ranges are limited to {MAX_JOBS:,} values or jobs in all; take fewer")


def _values(found: re.Match[str]) -> list[str]:
    first, last, step = (to_fraction(found[i] or 1, f"a number in {found[0]}") for i in (1, 2, 4))
    if first > last:
        raise InputError(f"the range {found[0]} is empty; put the smaller end first")
    if found[4] is None and (first.denominator, last.denominator) != (1, 1):
        raise InputError(f"the range {found[0]} needs a step, as in 0..0.5..0.1")
    if not found[3]:
        if step == 0:
            raise InputError(f"the step of {found[0]} must be above 0")
        check_job_count(count := (last - first) // step + 1)
        return [fraction_text(first + index * step) for index in range(count)]
    if first == 0 or step < Fraction(101, 100):
        raise InputError(f"{found[0]} needs a start above 0 and a factor of at least 1.01")
    if last > first * 10**18:
        raise TooLargeError(f"the ends of {found[0]} may differ by a factor of at most 1e18")
    values, is_whole = [], first.denominator == 1
    while first <= last:
        values.append(fraction_text(round(first) if is_whole else first))
        first *= step
    return list(dict.fromkeys(values))
