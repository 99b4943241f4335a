"""Matrices whose entries are ratios of polynomials with integer coefficients.

The variables are those that `generators` finds in the entries: symbols, and parts such as exp(b/2).
A `Ratio` has one form only, so zeros and equalities are decided by comparing coefficients. An entry
counts as a transition unless it is identically zero.
"""

import math
import operator
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, reduce
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
from flint import fmpz_mpoly, fmpz_mpoly_ctx

from markovkit.chains.rows import ASK_FOR_RATES, Entries, RowSumError, Values, repeats
from markovkit.chains.states import shown
from markovkit.errors import InputError, TooLargeError
from markovkit.matrix.weights import Weights
from markovkit.numbers.rationals import to_fraction

if TYPE_CHECKING:
    from sympy import Expr

MAX_POWER_SIZE = 10**7  # the exponent times the terms of the expanded power
_ROOT = "sqrt"  # a variable named sqrt2 has the square 2


class Ratio:
    """top / bottom in lowest terms, with a positive leading coefficient below.

    The square root of a prime is never below, and never squared. This form is unique (Lemma 34).
    """

    __slots__ = ("bottom", "top")

    def __init__(self, top: fmpz_mpoly, bottom: fmpz_mpoly) -> None:
        for root, relation in _square_roots(top.context()):
            bottom %= relation
            if (rest := bottom % root) != bottom:
                conjugate = 2 * rest - bottom
                top, bottom = top * conjugate, bottom * conjugate % relation
        for _, relation in _square_roots(top.context()):
            top %= relation
        if not bottom.is_one():
            common = top.gcd(bottom) * (1 if bottom.leading_coefficient() > 0 else -1)
            top, bottom = top / common, bottom / common
        self.top, self.bottom = top, bottom

    def __add__(self, other: "Ratio") -> "Ratio":
        if self.bottom == other.bottom:
            return Ratio(self.top + other.top, self.bottom)
        return Ratio(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __sub__(self, other: "Ratio") -> "Ratio":
        return self + Ratio(-other.top, other.bottom)

    def __mul__(self, other: "Ratio") -> "Ratio":
        return Ratio(self.top * other.top, self.bottom * other.bottom)

    def __truediv__(self, other: "Ratio") -> "Ratio":
        return Ratio(self.top * other.bottom, self.bottom * other.top)

    def __pow__(self, power: int) -> "Ratio":
        top, bottom = (self.top, self.bottom) if power >= 0 else (self.bottom, self.top)
        return Ratio(top ** abs(power), bottom ** abs(power))

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ratio) and self.top == other.top and self.bottom == other.bottom

    def __hash__(self) -> int:
        return hash((str(self.top), str(self.bottom)))


@cache
def _square_roots(ring: fmpz_mpoly_ctx) -> list[tuple[fmpz_mpoly, fmpz_mpoly]]:
    """Each variable r that is the square root of a prime, with r² − prime."""
    return [
        (root, root**2 - int(name.removeprefix(_ROOT)))
        for name, root in zip(ring.names(), ring.gens())
        if name.startswith(_ROOT)
    ]


class Field:
    """Converts between Ratios and the SymPy expressions that the given formulas generate."""

    def __init__(self, formulas: Iterable[object]) -> None:
        from markovkit.chains import generators

        standard = [generators.standard(x, "an entry") for x in formulas if _is_symbolic(x)]
        self._denominators = generators.common_denominators(standard)
        self.variables = [generators.generator(*item) for item in self._denominators.items()]
        names = [
            f"{_ROOT}{key[0]}" if generators.is_square_root(key, count) else f"x{k}"
            for k, (key, count) in enumerate(self._denominators.items())
        ]
        self.ring = fmpz_mpoly_ctx.get(tuple(names) or ("x",), "lex")
        self.variables = self.variables or [1]  # Flint has no ring without a variable
        self._generators = dict(zip(self._denominators, self.ring.gens()))
        self._known: dict[Expr, Ratio] = {}

    def number(self, value: object, what: str = "value") -> Ratio:
        from markovkit.chains import generators

        if _is_symbolic(value) and value not in self._known:
            self._known[value] = self._converted(generators.standard(value, what), what)
        return self._converted(value, what)

    def _converted(self, value: object, what: str) -> Ratio:
        if not _is_symbolic(value):
            exact = to_fraction(value, what)
            return Ratio(self.ring.constant(exact.numerator), self.ring.constant(exact.denominator))
        if value not in self._known:
            if value.is_Add or value.is_Mul:
                parts = (self._converted(part, what) for part in value.args)
                self._known[value] = reduce(operator.add if value.is_Add else operator.mul, parts)
            else:
                self._known[value] = self._part(value, what)
        return self._known[value]

    def _part(self, part: "Expr", what: str) -> Ratio:
        from markovkit.chains import generators

        product = self._converted(1, what)
        for key, c in generators.factors(part):
            if generators.is_plain_power(key, c):
                base, power = self._converted(key[0], what), int(c)
            elif key in self._generators and self._denominators[key] % c.denominator == 0:
                base = Ratio(self._generators[key], self.ring.constant(1))
                power = int(c * self._denominators[key])
            else:
                raise InputError(f"{what} has {shown(part)}, which is not in the chain's matrix")
            if not base and power < 0:
                raise InputError(f"{what} divides by zero")
            terms, k = max(len(base.top), len(base.bottom)), abs(power)
            if k * math.comb(k + terms - 1, terms - 1) > MAX_POWER_SIZE:
                raise TooLargeError(f"{what} has {shown(part)}, a power too high to expand")
            product *= base**power
        return product

    def expression(self, ratio: Ratio) -> "Expr":
        return self._polynomial(ratio.top) / self._polynomial(ratio.bottom)

    def _polynomial(self, polynomial: fmpz_mpoly) -> "Expr":
        from sympy import Add, Integer, Mul

        terms = (
            Mul(Integer(int(factor)), *(x ** int(k) for x, k in zip(self.variables, powers) if k))
            for powers, factor in polynomial.terms()
        )
        return Add(*terms)

    def substitution(self, values: Mapping[object, object]) -> Callable[[Ratio], "Expr"]:
        """Puts values in for symbols, or for their names. Text and floats are exact numbers."""
        from sympy import Rational

        symbols = {x for key in self._denominators for part in key for x in part.free_symbols}
        known = {symbol: symbol for symbol in symbols} | {str(symbol): symbol for symbol in symbols}
        exact = {}
        for key, value in values.items():
            if key not in known:
                names = ", ".join(sorted(map(str, symbols)))
                raise InputError(f"unknown symbol {shown(key)}: the chain has {names}")
            what = f"the value of {key}"
            exact[known[key]] = value if _is_symbolic(value) else Rational(to_fraction(value, what))
        return cache(lambda ratio: self.expression(ratio).xreplace(exact))


@dataclass(frozen=True)
class SymbolicMatrix:
    """`probabilities` holds a Ratio for each entry of `graph`, whose own values mean nothing."""

    graph: Weights
    probabilities: np.ndarray
    field: Field

    def row(self, state: int) -> dict[int, Ratio]:
        span = slice(self.graph.indptr[state], self.graph.indptr[state + 1])
        row: dict[int, Ratio] = {}
        for column, value in zip(self.graph.indices[span].tolist(), self.probabilities[span]):
            row[column] = row[column] + value if column in row else value
        return row


@dataclass(frozen=True)
class SymbolicRates:
    """The jump chain, and each state's total rate as a Ratio. One that never fires has a loop."""

    jump: SymbolicMatrix
    totals: np.ndarray


def _is_symbolic(value: object) -> "TypeGuard[Expr]":
    return hasattr(value, "free_symbols") and not getattr(value, "is_Number", False)


def is_zero(formula: object) -> bool:
    """Is it identically zero? It is an error if that cannot be decided.

    >>> from sympy import Symbol, sqrt
    >>> p = Symbol("p")
    >>> is_zero((sqrt(p) + 1) ** 2 - p - 2 * sqrt(p) - 1)
    True
    """
    return not Field([formula]).number(formula, "a formula")


def has_symbols(values: Values) -> bool:
    if not isinstance(values, np.ndarray) or values.dtype != object or "sympy" not in sys.modules:
        return False
    plain = set(map(type, values)) <= {str, int, float, Fraction}
    return not plain and any(map(_is_symbolic, values))


def to_symbolic(entries: Entries, normalize: bool) -> SymbolicMatrix:
    entries, field = _nonzero_ratios(entries)
    _require_positive(entries, field)
    entries.require_no_empty_row()
    totals, one = _row_sums(entries), field.number(1)
    for row, total in enumerate(totals):
        if total != one and not (normalize and total):
            fact = f"{entries.place(row)} sums to {shown(field.expression(total))}, not 1"
            raise RowSumError(fact, "" if total else f"If it is a generator's, {ASK_FOR_RATES}")
    return _divided(entries, totals, field)


def to_symbolic_rates(entries: Entries) -> SymbolicRates:
    """It is a generator if a row sums to 0, or if positive symbols make its diagonal negative."""
    entries, field = _nonzero_ratios(entries)
    zero, one = field.number(0), field.number(1)
    is_diagonal = entries.sources() == entries.indices
    sums = _row_sums(entries.with_loops(one))
    diagonal = np.asarray(entries.values)[is_diagonal]
    if not sums.astype(bool).all() or any(_looks_negative(entry, field) for entry in diagonal):
        for row in np.flatnonzero(np.diff(entries.indptr)).tolist():
            if sums[row]:
                found = shown(field.expression(sums[row]))
                raise RowSumError(f"{entries.place(row)} of the generator sums to {found}, not 0")
        entries = entries.keep(~is_diagonal)
    _require_positive(entries, field)
    looped = entries.with_loops(one)
    if not (totals := _row_sums(looped)).astype(bool).all():
        row = int(totals.astype(bool).argmin())
        raise RowSumError(f"the rates in {entries.place(row)} sum to 0, so one is negative")
    matrix = _divided(looped, totals, field)
    totals[np.diff(entries.indptr) == 0] = zero
    return SymbolicRates(matrix, totals)


def _nonzero_ratios(entries: Entries) -> tuple[Entries, Field]:
    from sympy import Expr, I, nan, oo, zoo

    keys, firsts = repeats(np.asarray(entries.values))
    values, places = np.asarray(entries.values)[firsts], [entries.name(entry) for entry in firsts]
    for value, place in zip(values, places):
        if _is_symbolic(value) and (not isinstance(value, Expr) or value.has(I, nan, oo, -oo, zoo)):
            raise InputError(f"{place} is {shown(value)}, not a finite real number")
    field = Field(values)
    ratios = np.array(list(map(field.number, values, places)), object)[keys]
    return replace(entries, values=ratios).keep(ratios.astype(bool)), field


def _require_positive(entries: Entries, field: Field) -> None:
    """As far as the symbols' assumptions tell. A constant must be shown to be positive."""
    ratios = np.asarray(entries.values)
    for entry in repeats(ratios)[1]:
        value = field.expression(ratios[entry])
        if value.is_negative:
            advice = ""
            if entries.size > 1 and entries.sources()[entry] == entries.indices[entry]:
                advice = f"If the matrix is a generator, {ASK_FOR_RATES}"
            raise RowSumError(f"{entries.name(entry)} is negative: {shown(value)}", advice)
        if value.is_number and not value.is_positive:
            raise InputError(f"{entries.name(entry)} is {shown(value)}, whose sign is unclear")


def _looks_negative(ratio: Ratio, field: Field) -> bool:
    has_negative_terms = max(ratio.top.coeffs()) < 0 < min(ratio.bottom.coeffs())
    value = field.expression(ratio)
    return bool(value.is_negative or (has_negative_terms and not value.is_positive))


def _row_sums(entries: Entries) -> np.ndarray:
    return np.add.reduceat(np.asarray(entries.values), entries.indptr[:-1])


def _divided(entries: Entries, totals: np.ndarray, field: Field) -> SymbolicMatrix:
    ratios, divisors = np.asarray(entries.values), totals.repeat(np.diff(entries.indptr))
    is_scaled = divisors != field.number(1)
    ratios[is_scaled] /= divisors[is_scaled]
    return SymbolicMatrix(
        Weights(entries.indptr, entries.indices, np.ones(len(ratios))), ratios, field
    )
