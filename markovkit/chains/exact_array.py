"""Arrays of exact rational numbers, held as they were written.

Entry k is signs[k] × tops[k] / (bottoms[k] × 10**places[k]). `tops` and `bottoms` are uint64, or
Python ints where some do not fit. `digits[k]` is how many significant digits a decimal showed,
and 0 for a number that cannot have been rounded: an integer object, a Fraction or `p/q`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import starmap
from numbers import Rational

import numpy as np

from markovkit.errors import InputError
from markovkit.matrix.vectors import ExactVector
from markovkit.numbers.rationals import to_fraction

_MOST_DIGITS = 99  # so that a count fits a byte
_LARGEST = 2**1023


@dataclass(frozen=True)
class ExactArray:
    signs: np.ndarray
    tops: np.ndarray
    bottoms: np.ndarray
    places: np.ndarray
    digits: np.ndarray

    @classmethod
    def of(cls, values: Sequence[object], name: Callable[[int], str]) -> "ExactArray":
        """Read Python's numbers and texts. `name(k)` says where entry k is, for a message."""
        known: dict[str, tuple[Fraction, int]] = {}
        exact: list[Fraction | int] = []
        digits = np.zeros(len(values), np.int8)
        for k, value in enumerate(values):
            if type(value) is Fraction or type(value) is int:
                exact.append(value)
                continue
            if type(value) is not str or (found := known.get(value)) is None:
                try:
                    found = to_fraction(value), _digits_shown(value)
                except InputError:  # naming the place is slow, so it waits for a fault
                    to_fraction(value, name(k))
                    raise
                if type(value) is str:
                    known[value] = found
            exact.append(found[0])
            digits[k] = found[1]
        tops = np.array([number.numerator for number in exact], object)
        bottoms = np.array([number.denominator for number in exact], object)
        signs, places = np.sign(tops).astype(np.int8), np.zeros(len(tops), np.int16)
        return cls(signs, _narrowed(abs(tops)), _narrowed(bottoms), places, digits)

    @classmethod
    def ratios(cls, tops: np.ndarray, bottoms: np.ndarray) -> "ExactArray":
        """From Python ints, of which the bottoms are positive."""
        zeros = np.zeros(len(tops), np.int8)
        return cls(np.sign(tops).astype(np.int8), abs(tops), bottoms, zeros, zeros)

    @classmethod
    def joined(cls, *arrays: "ExactArray") -> "ExactArray":
        return cls(*map(np.concatenate, zip(*(array.parts for array in arrays))))

    @property
    def parts(self) -> tuple[np.ndarray, ...]:
        return self.signs, self.tops, self.bottoms, self.places, self.digits

    def __len__(self) -> int:
        return len(self.signs)

    def __getitem__(self, index: np.ndarray | slice) -> "ExactArray":
        return ExactArray(*(part[index] for part in self.parts))

    def fraction(self, k: int) -> Fraction:
        return self[k : k + 1].fractions()[0]

    def fractions(self) -> np.ndarray:
        tops, bottoms = self._terms()
        return np.fromiter(map(Fraction, tops * self.signs, bottoms), object, len(self))

    def floats(self) -> np.ndarray:
        """Within a few roundings. Past the range of a float they are zero or huge."""
        is_short = object not in (self.tops.dtype, self.bottoms.dtype)
        if is_short and abs(self.places).max(initial=0) < 280:
            return self.signs * (self.tops / self.bottoms) / 10.0 ** self.places.astype(np.float64)
        tops, bottoms = self._terms()
        try:
            sizes = tops / bottoms
        except OverflowError:
            sizes = np.minimum(tops, bottoms * _LARGEST) / bottoms
        return self.signs * sizes.astype(np.float64)

    def vector(self) -> ExactVector:
        """The same numbers, with one Fraction for each way that one is written."""
        codes: dict[tuple[int, int], int] = {}
        tops, bottoms = self._terms()
        coded = [codes.setdefault(terms, len(codes)) for terms in zip(tops * self.signs, bottoms)]
        return ExactVector.of(starmap(Fraction, codes), np.array(coded, np.int32))

    def _terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Numerators and denominators of the absolute values, as Python ints."""
        tops, bottoms = self.tops.astype(object), self.bottoms.astype(object)
        if not self.places.any():
            return tops, bottoms
        up, down = np.maximum(-self.places, 0), np.maximum(self.places, 0)
        return tops * _tens(up, object), bottoms * _tens(down, object)

    def integer_rows(self, indptr: np.ndarray) -> tuple[np.ndarray, "ExactArray"]:
        """Integers n and a unit for each row, with |entry k| = n[k] × the unit of its row.

        No row is empty and no entry zero. n is int64 if no row's sum overflows, else Python ints.
        """
        starts, lengths = indptr[:-1], np.diff(indptr)
        divisors = np.gcd.reduceat(self.tops, starts)
        multiples = _common_multiples(self.bottoms, indptr)
        places = np.maximum(np.maximum.reduceat(self.places, starts), 0)
        shifts = places.repeat(lengths) - self.places
        factors = [self.tops // divisors.repeat(lengths)]
        if multiples.max() > 1:
            factors.append(multiples.repeat(lengths) // self.bottoms)
        dtype = np.int64 if _fit_int64(factors, shifts, starts) else object
        integers = _tens(shifts, dtype)
        for factor in factors:
            integers *= factor.astype(dtype)
        tops = divisors.astype(object)
        if dtype is np.int64:  # small weights solve fastest; long ones would stay long
            divisors = np.gcd.reduceat(integers, starts)
            integers //= divisors.repeat(lengths)
            tops *= divisors
        bottoms = multiples.astype(object) * _tens(places, object)
        zeros = np.zeros(len(starts), np.int8)
        return integers, ExactArray(zeros + 1, tops, bottoms, zeros, zeros)


def _digits_shown(value: object) -> int:
    if isinstance(value, Rational) or "/" in (text := str(value)):
        return 0
    figures = re.sub(r"[eE].*|[^0-9]", "", text).lstrip("0")
    return min(len(figures), _MOST_DIGITS)


def _narrowed(integers: np.ndarray) -> np.ndarray:
    return integers.astype(np.uint64) if integers.max(initial=0) < 2**64 else integers


def _tens(powers: np.ndarray, dtype: type) -> np.ndarray:
    """10**powers, for powers ≥ 0."""
    return np.array([10**power for power in range(powers.max(initial=0) + 1)], dtype)[powers]


def _common_multiples(bottoms: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    if bottoms.max() == 1:
        return bottoms[indptr[:-1]]
    multiples = np.lcm.reduceat(bottoms, indptr[:-1])
    # uint64 wraps round unseen, so the result is checked.
    if not multiples.all() or (multiples.repeat(np.diff(indptr)) % bottoms).any():
        return np.lcm.reduceat(bottoms.astype(object), indptr[:-1])
    return multiples


def _fit_int64(factors: list[np.ndarray], shifts: np.ndarray, starts: np.ndarray) -> bool:
    if shifts.max() > 18 or any(factor.max() >= 2**62 for factor in factors):
        return False
    sizes = _tens(shifts, np.float64)
    for factor in factors:
        sizes *= factor.astype(np.float64)
    return bool(np.add.reduceat(sizes, starts).max() < 2**62)
