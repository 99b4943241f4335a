"""From the entries as given to exact weights, checking that each row is a distribution.

Text, integers and Fractions are exact. In a matrix of floats, a row whose entries are all decimals
of at most 15 places (7 in float32) is read as those decimals, and any other row as its binary
values. Each row is then divided by its exact sum, which may miss 1 only by rounding.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from markovkit.chains.float_rows import (
    all_positive,
    first_wrong_sum,
    printing_error,
    scale_decimal_rows,
)
from markovkit.errors import InputError
from markovkit.matrix.weights import Weights
from markovkit.numbers.rationals import decimal_text, to_fraction

_NORMALIZE = "To divide each row by its sum, ask to normalize (normalize=True, or --normalize)."
_TRANSPOSE = "The matrix's columns sum to 1: if each column is one state's, transpose it."
# For a float of so many bytes: the decimal places that it tells apart below 1, and its roundoff.
_PRECISION = {2: (3, 2.0**-11), 4: (7, 2.0**-24), 8: (15, 2.0**-53)}


@dataclass(frozen=True)
class Entries:
    """Compressed rows of unchecked values. `place(row, column=None)` names them in a message."""

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray
    place: Callable[..., str]

    def name(self, entry: int) -> str:
        row = int(np.searchsorted(self.indptr, entry, side="right")) - 1
        return self.place(row, int(self.indices[entry]))

    def keep(self, wanted: np.ndarray, values: np.ndarray) -> "Entries":
        """The wanted entries, holding the matching `values`."""
        if wanted.all():
            return Entries(self.indptr, self.indices, values, self.place)
        indptr = np.append(0, np.cumsum(wanted))[self.indptr]
        return Entries(indptr, self.indices[wanted], values[wanted], self.place)

    def require_no_empty_row(self) -> None:
        if not (lengths := self.indptr[1:] - self.indptr[:-1]).all():
            advice = "An absorbing state needs a 1 on the diagonal."
            raise self.wrong_sum(int(lengths.argmin()), "0", advice)

    def wrong_sum(self, row: int, total: str, advice: str = _NORMALIZE) -> InputError:
        if len(self.indptr) == 2:
            advice = ""
        elif self._columns_sum_to_one():
            advice = _TRANSPOSE if advice == _NORMALIZE else f"{advice} {_TRANSPOSE}"
        return InputError(f"{self.place(row)} sums to {total}, not 1. {advice}".rstrip(" ."))

    def _columns_sum_to_one(self) -> bool:
        values: Any = self.values
        if values.dtype == object:
            try:
                values = [float(min(to_fraction(value), Fraction(2))) for value in values]
            except InputError:  # symbols
                return False
        sums = np.bincount(self.indices, values, len(self.indptr) - 1)
        return bool(np.allclose(sums, 1, rtol=0, atol=1e-4))


def as_values(values: Any) -> np.ndarray:
    """A flat array: of floats if that loses nothing, and otherwise of the objects themselves."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        if values.dtype.kind == "f" and values.itemsize <= 8:
            return values
        if values.dtype.kind != "f" and values.max(initial=0) < 2**53:
            return values.astype(np.float64)
    kinds = set(map(type, values))
    floats = {kind for kind in kinds if not issubclass(kind, int | np.integer)}
    if floats <= {float, np.float64} or floats in ({np.float32}, {np.float16}):
        dtype = floats.pop() if floats else np.float64
        if len(kinds) == 1 and kinds <= {float, np.float64} or _all_small(values, dtype):
            return np.array(values, dtype)
    return np.fromiter(values, object, len(values))


def repeats(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """A code for each value, equal for equal values of one type, and where each code first is."""
    codes: dict[Any, int] = {}
    keys = ((type(value), value if value.__hash__ else id(value)) for value in values)
    coded = np.array([codes.setdefault(key, len(codes)) for key in keys])
    return coded, np.unique(coded, return_index=True)[1]


def _all_small(values: Any, dtype: Any) -> bool:
    return max(map(abs, values), default=0) < 2 ** np.finfo(dtype).nmant


def to_weights(entries: Entries, normalize: bool = False) -> Weights:
    """With `normalize`, a row may have any positive sum. Float64 values are overwritten."""
    return (_read_exact if entries.values.dtype == object else _read_floats)(entries, normalize)


def _short_text(number: Fraction) -> str:
    if number.denominator < 1000 and 10**9 % number.denominator and number < 1000:
        return str(number)
    if 0 < abs(number - 1) < Fraction(1, 10**9):
        return f"1 {'+' if number > 1 else '-'} {_short_text(abs(number - 1))}"
    return re.sub(r"(\.[0-9]*[1-9])0*(?=e|$)|\.0*(?=e|$)", r"\1", decimal_text(number))


def _without_zeros(entries: Entries, values: np.ndarray) -> Entries:
    if not (valid := (values >= 0) & (values < np.inf)).all():
        entry = int(valid.argmin())
        fault = "negative" if values[entry] < 0 else "not finite"
        text = str(entries.values[entry]).replace("nan", "NaN")
        raise InputError(f"{entries.name(entry)} is {fault}: {text}")
    entries = entries.keep(values > 0, values)
    entries.require_no_empty_row()
    return entries


def _read_floats(entries: Entries, normalize: bool) -> Weights:
    places, roundoff = _PRECISION[entries.values.itemsize]
    weights = entries.values.astype(np.float64, copy=False)
    if not all_positive(entries.indptr, weights):
        entries = _without_zeros(entries, weights)
        weights = entries.values
    indptr = entries.indptr
    if not normalize and (row := first_wrong_sum(indptr, weights, places, roundoff)) >= 0:
        total = weights[indptr[row] : indptr[row + 1]].sum()
        raise entries.wrong_sum(row, f"{total:.{min(places, 12)}g}")
    scale_decimal_rows(indptr, weights, places, roundoff)
    return Weights(indptr, entries.indices, weights)


def _read_exact(entries: Entries, normalize: bool) -> Weights:
    numerators, denominators = _ratios(entries)
    if (negative := numerators < 0).any():
        entry = int(negative.argmax())
        value = _short_text(Fraction(-numerators[entry], denominators[entry]))
        raise InputError(f"{entries.name(entry)} is negative: -{value}")
    positive = numerators > 0
    entries = entries.keep(positive, entries.values)
    entries.require_no_empty_row()
    numerators, denominators = numerators[positive], denominators[positive]
    starts, lengths = entries.indptr[:-1], np.diff(entries.indptr)
    if _fit_int64(numerators, denominators, int(lengths.max())):
        numerators, denominators = numerators.astype(np.int64), denominators.astype(np.int64)
    scales = np.lcm.reduceat(denominators, starts)
    whole = numerators * (scales.repeat(lengths) // denominators)
    totals = np.add.reduceat(whole, starts)
    for row in [] if normalize else np.flatnonzero(totals != scales).tolist():
        total, scale = int(totals[row]), int(scales[row])
        if not _only_rounded(entries.values[starts[row] : entries.indptr[row + 1]], total, scale):
            raise entries.wrong_sum(row, _short_text(Fraction(total, scale)))
    whole //= np.gcd.reduceat(whole, starts).repeat(lengths)
    values = whole.astype(np.float64 if whole.max() < 2**53 else object)
    return Weights(entries.indptr, entries.indices, values)


def _ratios(entries: Entries) -> tuple[np.ndarray, np.ndarray]:
    """Numerators and denominators. Each distinct text is parsed once."""
    parsed: dict[str, Fraction] = {}
    exact = entries.values.tolist()
    for entry, value in enumerate(exact):
        if type(value) is str and value in parsed:
            exact[entry] = parsed[value]
        elif type(value) not in (Fraction, int):
            try:
                exact[entry] = to_fraction(value)
            except InputError:  # naming the place is slow, so it waits for a fault
                to_fraction(value, entries.name(entry))
            if type(value) is str:
                parsed[value] = exact[entry]
    numerators = np.array([value.numerator for value in exact], object)
    return numerators, np.array([value.denominator for value in exact], object)


def _fit_int64(numerators: np.ndarray, denominators: np.ndarray, longest: int) -> bool:
    scale = 1
    for denominator in set(denominators.tolist()):
        if (scale := math.lcm(scale, denominator)) >= 2**62:
            return False
    largest = scale * ((numerators // denominators).max() + 1)
    return largest * longest < 2**62


def _only_rounded(given: np.ndarray, total: int, scale: int) -> bool:
    """Could printing the row's decimals have moved their sum from 1 to total / scale?"""
    printed = [
        Decimal(str(value))
        for value in given
        if not isinstance(value, Rational) and "/" not in str(value)
    ]
    if not printed or total > 2 * scale:
        return False
    miss, sizes = abs(total - scale) / scale, np.array(printed, np.float64)
    if miss < 4e-7 * sizes.sum():
        return True
    places = max(-int(value.as_tuple().exponent) for value in printed)
    return miss <= printing_error(sizes, places)
