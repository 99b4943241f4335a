"""Matrices whose entries are ratios of polynomials with integer coefficients.

The variables are the SymPy symbols in the entries, and any other part that is not rational in
them, such as exp(-b). An entry counts as a transition unless it is identically zero.
"""

import math
import operator
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from typing import Any

import numpy as np
from flint import fmpz_mpoly_ctx

from markovkit.chains.rows import Entries, repeats
from markovkit.chains.states import shown
from markovkit.errors import InputError, TooLargeError
from markovkit.matrix.weights import Weights
from markovkit.numbers.rationals import to_fraction

MAX_POWER_SIZE = 10**7  # the exponent times the terms of the expanded power


class Ratio:
    """top / bottom in lowest terms, with a positive leading coefficient below."""

    __slots__ = ("bottom", "top")

    def __init__(self, top: Any, bottom: Any) -> None:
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

    def __eq__(self, other: Any) -> bool:
        return self.top == other.top and self.bottom == other.bottom

    def __hash__(self) -> int:
        return hash((str(self.top), str(self.bottom)))


class Field:
    """Converts between SymPy expressions in the given variables and Ratios."""

    def __init__(self, variables: list[Any]) -> None:
        self.variables = variables
        self.ring = fmpz_mpoly_ctx.get(("x", len(variables)), "lex")
        self._known = {
            variable: Ratio(generator, self.ring.constant(1))
            for variable, generator in zip(variables, self.ring.gens())
        }

    def number(self, value: Any, what: str = "value") -> Ratio:
        if not _is_symbolic(value):
            exact = to_fraction(value, what)
            return Ratio(self.ring.constant(exact.numerator), self.ring.constant(exact.denominator))
        if value not in self._known:
            if value.is_Add or value.is_Mul:
                parts = (self.number(part, what) for part in value.args)
                self._known[value] = reduce(operator.add if value.is_Add else operator.mul, parts)
            elif (power := _as_power(value))[1] != 1:
                if not (base := self.number(power[0], what)) and power[1] < 0:
                    raise InputError(f"{what} divides by zero")
                terms, k = max(len(base.top), len(base.bottom)), abs(power[1])
                if k * math.comb(k + terms - 1, terms - 1) > MAX_POWER_SIZE:
                    raise TooLargeError(f"{what} has {shown(value)}, a power too high to expand")
                self._known[value] = base ** power[1]
            else:
                raise InputError(f"{what} has {shown(value)}, which is not in the chain's matrix")
        return self._known[value]

    def expression(self, ratio: Ratio) -> Any:
        return self._polynomial(ratio.top) / self._polynomial(ratio.bottom)

    def _polynomial(self, polynomial: Any) -> Any:
        from sympy import Add, Integer, Mul

        terms = (
            Mul(Integer(int(factor)), *(x ** int(k) for x, k in zip(self.variables, powers) if k))
            for powers, factor in polynomial.terms()
        )
        return Add(*terms)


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

    def substituted(self, values: Mapping[Any, Any]) -> list[dict[int, Any]]:
        """The rows as SymPy expressions. Text and floats are read as exact numbers."""
        from sympy import Rational

        symbols = set().union(*(variable.free_symbols for variable in self.field.variables))
        known = {symbol: symbol for symbol in symbols} | {str(symbol): symbol for symbol in symbols}
        exact = {}
        for key, value in values.items():
            if key not in known:
                names = ", ".join(sorted(map(str, symbols)))
                raise InputError(f"unknown symbol {shown(key)}: the chain has {names}")
            what = f"the value of {key}"
            exact[known[key]] = value if _is_symbolic(value) else Rational(to_fraction(value, what))
        put = cache(lambda ratio: self.field.expression(ratio).xreplace(exact))
        return [{j: put(p) for j, p in self.row(i).items()} for i in range(self.graph.size)]


def _is_symbolic(value: Any) -> bool:
    return hasattr(value, "free_symbols") and not value.is_Number


def has_symbols(values: np.ndarray) -> bool:
    if values.dtype != object or "sympy" not in sys.modules:
        return False
    plain = set(map(type, values)) <= {str, int, float, Fraction}
    return not plain and any(map(_is_symbolic, values))


def _as_power(expression: Any) -> tuple[Any, int]:
    """(base, k) with the whole number k as large as it can be: exp(-2b) is exp(b) to the -2."""
    base, exponent = expression.as_base_exp()
    whole = getattr(exponent.as_coeff_Mul()[0], "p", 1)
    return (expression, 1) if whole == 1 else (base ** (exponent / whole), whole)


def _variables(value: Any) -> Iterator[Any]:
    if not _is_symbolic(value):
        return
    if value.is_Add or value.is_Mul:
        for part in value.args:
            yield from _variables(part)
    elif (power := _as_power(value))[1] != 1:
        yield from _variables(power[0])
    else:
        yield value


def _check(value: Any, what: str) -> None:
    from sympy import Expr, I, nan, oo, zoo

    if not _is_symbolic(value):
        negative = to_fraction(value, what) < 0
    elif not isinstance(value, Expr) or value.has(I, nan, oo, -oo, zoo):
        raise InputError(f"{what} is {shown(value)}, not a finite real number")
    elif value.is_number and not (value.is_positive or value.is_negative):
        raise InputError(f"{what} is {shown(value)}, which may be zero or complex; simplify it")
    else:
        negative = value.is_negative
    if negative:
        raise InputError(f"{what} is negative: {shown(value)}")


def to_symbolic(entries: Entries, normalize: bool) -> SymbolicMatrix:
    from sympy import default_sort_key

    keys, firsts = repeats(entries.values)
    values, places = entries.values[firsts], [entries.name(entry) for entry in firsts]
    for value, place in zip(values, places):
        _check(value, place)
    variables = {variable for value in values for variable in _variables(value)}
    field = Field(sorted(variables, key=default_sort_key))
    ratios = np.array(list(map(field.number, values, places)), object)[keys]
    entries = entries.keep(ratios.astype(bool), ratios)
    entries.require_no_empty_row()
    totals, one = np.add.reduceat(entries.values, entries.indptr[:-1]), field.number(1)
    for row, total in enumerate(totals):
        if total != one:
            if not normalize or not total:
                found = shown(field.expression(total))
                raise InputError(f"{entries.place(row)} sums to {found}, not 1")
            entries.values[entries.indptr[row] : entries.indptr[row + 1]] /= total
    graph = Weights(entries.indptr, entries.indices, np.ones(len(entries.indices)))
    return SymbolicMatrix(graph, entries.values, field)
