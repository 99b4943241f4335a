"""Three kinds of number behind one interface, so that each formula is written once.

`Proven` holds vectors as BoundsArrays, `Rational` as arrays of exact fractions, and `Symbolic` as
arrays of rational functions. Vectors are indexed, added, multiplied and divided entry by entry.
"""

import math
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np
from flint import fmpq

from markovkit import solve
from markovkit.chains.metered import solve_polynomials
from markovkit.chains.results import Numbers
from markovkit.chains.symbolic import Ratio, SymbolicMatrix
from markovkit.matrix.weights import Weights
from markovkit.matrix.whole_rows import whole_weights
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import DOWN, UP, BoundsArray
from markovkit.numbers.rationals import from_flint, to_flint, to_fraction


class Arithmetic:
    """Vectors have an entry for each state, unless `at` picks some."""

    def __init__(self, graph: Weights) -> None:
        self.graph = graph
        self._inside: np.ndarray | None = None

    def whole(self, values: np.ndarray) -> Any:
        """A vector of small whole numbers, such as a mask."""
        raise NotImplementedError

    def distribution(self, law: Weights) -> Any:
        """The probabilities of a single row of weights, in the row's order."""
        raise NotImplementedError

    def sums(self, vector: Any, groups: np.ndarray, count: int) -> Any:
        raise NotImplementedError

    def total(self, vector: Any) -> Any:
        """The sum, as a vector of length 1."""
        return self.sums(vector, np.zeros(len(vector), np.int64), 1)

    def step(self, vector: Any, left: bool = False) -> Any:
        """P·vector, or vector·P if `left`."""
        raise NotImplementedError

    def solve(self, inside: np.ndarray, rhs: Any = None, at: Any = None, left: bool = False) -> Any:
        """(I − Q)⁻¹·rhs, or rhs·(I − Q)⁻¹, where Q is P on `inside`. The default rhs is 1.

        The answer is zero outside, and rhs is not read there.
        """
        wanted = inside if at is None else inside[at]
        if not wanted.any():
            return self.whole(wanted)
        if inside is not self._inside:
            self._inside, self._system = inside, self._prepare(inside)
        return self._solve(rhs, at, left)

    def _prepare(self, inside: np.ndarray) -> Any:
        return solve.System(self.graph, inside)

    def _solve(self, rhs: Any, at: Any, left: bool) -> Any:
        raise NotImplementedError

    def difference(self, plus: Any, minus: Any) -> Numbers:
        return Numbers(plus - minus)

    def probabilities(self, vector: Any) -> Numbers:
        """An answer that is known to be at most 1."""
        return Numbers(vector)


class Proven(Arithmetic):
    """Each solve adds at most `tolerance` to the relative width. Numbers are never negative."""

    def __init__(self, weights: Weights, tolerance: float) -> None:
        super().__init__(weights)
        self.tolerance = tolerance

    def whole(self, values: np.ndarray) -> BoundsArray:
        return BoundsArray(values)

    def distribution(self, law: Weights) -> BoundsArray:
        return law.probabilities

    def sums(self, vector: BoundsArray, groups: np.ndarray, count: int) -> BoundsArray:
        return vector.sums(groups, count)

    def step(self, vector: BoundsArray, left: bool = False) -> BoundsArray:
        return self.graph.step(vector, left)

    def _solve(self, rhs: Any, at: Any, left: bool) -> BoundsArray:
        return self._system.solve(rhs, at=at, left=left, rtol=self.tolerance)

    def difference(self, plus: BoundsArray, minus: BoundsArray) -> Numbers:
        """A size and a sign. Where the sign is in doubt the size starts at 0, so it is too wide."""
        exponent = np.maximum(plus.exponent, minus.exponent)
        (a, b), (c, d) = (
            BoundsArray(part.lower, part.upper, part.exponent - exponent).floats()
            for part in (plus, minus)
        )
        size = np.maximum(np.maximum(a - d, c - b), 0) * DOWN, np.maximum(b - c, d - a) * UP
        return Numbers(BoundsArray(*size, exponent), negative=c > b)

    def probabilities(self, vector: BoundsArray) -> Numbers:
        vector.upper[vector.exponent == 1] = 0.5
        return Numbers(vector)


class Rational(Arithmetic):
    def number(self, value: Any, what: str = "value") -> Any:
        return to_flint(to_fraction(value, what))

    def public(self, value: Any) -> Any:
        return from_flint(value) if isinstance(value, fmpq) else value

    def bounds(self, value: Any) -> Bounds:
        return Bounds.of(self.public(value))

    def whole(self, values: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(values, return_inverse=True)
        return self._array([self.number(int(value)) for value in distinct])[places]

    def distribution(self, law: Weights) -> np.ndarray:
        row = law.row(0)
        return self._array([self.number(row[state]) for state in law.indices.tolist()])

    def sums(self, vector: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        totals = self.whole(np.zeros(count))
        np.add.at(totals, groups, vector)
        return totals

    def step(self, vector: np.ndarray, left: bool = False) -> np.ndarray:
        sources, targets = self.graph.sources(), self.graph.indices
        read, write = (sources, targets) if left else (targets, sources)
        edges = np.flatnonzero(vector.astype(bool)[read])
        flows = self._chances(edges, sources[edges]) * vector[read[edges]]
        return self.sums(flows, write[edges], self.graph.size)

    @cached_property
    def _whole(self) -> tuple[np.ndarray, np.ndarray]:
        whole = whole_weights(self.graph)
        return whole, np.add.reduceat(whole, self.graph.indptr[:-1])

    def _chances(self, edges: np.ndarray, sources: np.ndarray) -> np.ndarray:
        whole, totals = self._whole
        return self._array(list(map(fmpq, whole[edges].tolist(), totals[sources].tolist())))

    def _solve(self, rhs: Any, at: Any, left: bool) -> np.ndarray:
        if rhs is not None:
            zero = Fraction(0)
            rhs = [from_flint(value) if value else zero for value in rhs]
        return self._array(list(map(to_flint, self._system.solve_exact(rhs, at=at, left=left))))

    @staticmethod
    def _array(values: list[Any]) -> np.ndarray:
        return np.fromiter(values, object, len(values))


class Symbolic(Rational):
    def __init__(self, matrix: SymbolicMatrix) -> None:
        super().__init__(matrix.graph)
        self.matrix = matrix

    def number(self, value: Any, what: str = "value") -> Ratio:
        return self.matrix.field.number(value, what)

    def public(self, value: Any) -> Any:
        from sympy import Integer, oo

        if isinstance(value, Ratio):
            return self.matrix.field.expression(value)
        return oo if value == math.inf else Integer(value)

    def _chances(self, edges: np.ndarray, sources: np.ndarray) -> np.ndarray:
        return self.matrix.probabilities[edges]

    def _prepare(self, inside: np.ndarray) -> Any:
        """The rows of I − Q as polynomials, and the factor that cleared each one's denominators."""
        states = np.flatnonzero(inside)
        places = {state: place for place, state in enumerate(states.tolist())}
        zero, one = self.number(0), self.number(1)
        rows, scales = [], []
        for state, place in places.items():
            row = {places[j]: zero - p for j, p in self.matrix.row(state).items() if j in places}
            row[place] = one + row.get(place, zero)
            polynomials, scale = _clear_denominators(list(row.values()))
            rows.append({j: entry for j, entry in zip(row, polynomials) if not entry.is_zero()})
            scales.append(Ratio(scale, one.bottom))
        return states, rows, self._array(scales)

    def _solve(self, rhs: Any, at: Any, left: bool) -> np.ndarray:
        states, rows, scales = self._system
        given = scales if rhs is None else rhs[states] if left else rhs[states] * scales
        if left:
            columns: list[dict[int, Any]] = [{} for _ in rows]
            for i, row in enumerate(rows):
                for j, entry in row.items():
                    columns[j][i] = entry
            rows, given = columns, self.whole(np.ones(len(rows))) if rhs is None else given
        polynomials, scale = _clear_denominators(given)
        wanted = np.arange(len(rows)) if at is None else np.flatnonzero(np.isin(states, at))
        tops, determinant = solve_polynomials(rows, polynomials, wanted.tolist())
        found = self._array([Ratio(top, determinant * scale) for top in tops])
        solution = self.whole(np.zeros(self.graph.size))
        solution[states[wanted]] = found * scales[wanted] if left else found
        return solution if at is None else solution[at]


def _clear_denominators(ratios: Any) -> tuple[list[Any], Any]:
    """Numerators over the least common denominator, and that denominator."""
    common = reduce(lambda a, b: a * (b / a.gcd(b)), (ratio.bottom for ratio in ratios))
    return [ratio.top * (common / ratio.bottom) for ratio in ratios], common
