"""The arithmetic of a chain with symbols: vectors of rational functions."""

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np
from flint import fmpz_mpoly

from markovkit.chains.arithmetic import Rational, Rows, objects
from markovkit.chains.metered import solve_polynomials
from markovkit.chains.symbolic import Ratio, SymbolicMatrix, SymbolicRates

PolynomialRows = list[dict[int, fmpz_mpoly]]


class Symbolic(Rational):
    def __init__(self, matrix: SymbolicMatrix | SymbolicRates) -> None:
        super().__init__(matrix)
        self._jump = matrix.jump if isinstance(matrix, SymbolicRates) else matrix

    def number(self, value: object, what: str = "value") -> Ratio:
        return self._jump.field.number(value, what)

    def public(self, value: object) -> object:
        from sympy import Integer, oo

        if isinstance(value, Ratio):
            return self._jump.field.expression(value)
        return oo if value == math.inf else Integer(value)

    def chances(self, entries: np.ndarray) -> np.ndarray:
        return self._jump.probabilities[entries]

    def _total_rates(self) -> np.ndarray:
        assert isinstance(self.matrix, SymbolicRates)
        return self.matrix.totals.copy()

    def _solve(
        self, inside: np.ndarray, rhs: np.ndarray | None, at: Rows, left: bool
    ) -> np.ndarray:
        states = np.flatnonzero(inside)
        rows, scales = self._polynomial_rows(states)
        given = self.integers(np.ones(len(states))) if rhs is None else rhs[states]
        if left:
            rows = _transposed(rows)
        polynomials, scale = _clear_denominators(given if left else given * scales)
        wanted = np.arange(len(rows)) if at is None else np.flatnonzero(np.isin(states, at))
        tops, determinant = solve_polynomials(rows, polynomials, wanted.tolist())
        found = objects(Ratio(top, determinant * scale) for top in tops)
        solution = self.integers(np.zeros(self.size))
        solution[states[wanted]] = found * scales[wanted] if left else found
        return solution if at is None else solution[at]

    def _polynomial_rows(self, states: np.ndarray) -> tuple[PolynomialRows, np.ndarray]:
        """The rows of I − Q as polynomials, and the factor that cleared each one's denominators."""
        places = {state: place for place, state in enumerate(states.tolist())}
        zero, one = self.number(0), self.number(1)
        rows, scales = [], []
        for state, place in places.items():
            row = {places[j]: zero - p for j, p in self._jump.row(state).items() if j in places}
            row[place] = one + row.get(place, zero)
            polynomials, scale = _clear_denominators(row.values())
            rows.append({j: entry for j, entry in zip(row, polynomials) if not entry.is_zero()})
            scales.append(Ratio(scale, one.bottom))
        return rows, objects(scales)


def _transposed(rows: PolynomialRows) -> PolynomialRows:
    columns: PolynomialRows = [{} for _ in rows]
    for i, row in enumerate(rows):
        for j, entry in row.items():
            columns[j][i] = entry
    return columns


def _clear_denominators(ratios: Iterable[Ratio]) -> tuple[list[fmpz_mpoly], fmpz_mpoly]:
    """Numerators over the least common denominator, and that denominator."""
    common = reduce(lambda a, b: a * (b / a.gcd(b)), (ratio.bottom for ratio in ratios))
    return [ratio.top * (common / ratio.bottom) for ratio in ratios], common
