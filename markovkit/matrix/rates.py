"""The rates of a chain in continuous time, held exactly.

The rate from i to j is q_ij = w_ij·u_i, where w are the weights of the jump chain and u_i is the
unit of row i. State i fires at the total rate q_i = Σ_j q_ij, which counts a rate to itself. A
state that never fires has the unit 0, and a loop in the jump chain.

For any Λ ≥ max Σ_{j≠i} q_ij, the uniformised chain P = I + (generator)/Λ, stepped at the times of
a Poisson process of rate Λ, is the same process.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from markovkit.errors import InputError
from markovkit.machine import require_memory
from markovkit.matrix.vectors import ExactVector
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import fraction_text


@dataclass(frozen=True, eq=False)
class Rates:
    jump: Weights
    units: ExactVector

    @classmethod
    def from_arrays(
        cls,
        indptr: np.ndarray,
        indices: np.ndarray,
        values: np.ndarray,
        units: ExactVector | Fraction | int = 1,
    ) -> "Rates":
        """Compressed rows as in `Weights`, except that a row may be empty."""
        if not isinstance(units, ExactVector):
            units = ExactVector.constant(units, len(indptr) - 1)
        empty = np.diff(indptr) == 0
        if empty.any():
            rows = np.flatnonzero(empty)
            indices = np.insert(indices, indptr[rows], rows)
            values = np.insert(values, indptr[rows], 1)
            indptr = indptr + np.append(0, empty.cumsum())
            codes = np.where(empty, len(units.values), units.codes.astype(np.int64))
            units = ExactVector.of([*units.fractions(), 0], codes)
        return cls(Weights(indptr, indices, values), units)

    @property
    def size(self) -> int:
        return self.jump.size

    @cached_property
    def fires(self) -> np.ndarray:
        """A mask of the states whose total rate is not zero."""
        return self.units.signs() > 0

    @cached_property
    def totals(self) -> BoundsArray:
        """Bounds on each state's total rate."""
        values, jump = self.jump.values, self.jump
        if values.dtype == object:
            sums = BoundsArray.of(np.add.reduceat(values, jump.indptr[:-1]))
        else:
            sums = BoundsArray(values).sums(jump.sources(), jump.size)
        return sums * self.units.sizes()

    def total(self, state: int) -> Fraction:
        """One state's total rate."""
        values = self.jump.values[self.jump.indptr[state] : self.jump.indptr[state + 1]]
        return sum(map(Fraction, values.tolist())) * self.units[state]

    def row(self, state: int) -> dict[int, Fraction]:
        """The rates out of a state, by column."""
        total = self.total(state)
        return {j: chance * total for j, chance in self.jump.row(state).items() if total}

    @cached_property
    def integers(self) -> tuple[np.ndarray, Fraction]:
        """Each entry's rate as an integer times one common unit, and that unit.

        The integers are int64 if every row's sum is below 2**53, and else Python ints.
        """
        lengths = np.diff(self.jump.indptr)
        weights, scale = _as_integers(self.jump.values)
        units = self.units.fractions()
        bottom = math.lcm(*(unit.denominator for unit in units))
        top = math.gcd(*(unit.numerator for unit in units)) or 1
        factors = [int(unit * bottom) // top for unit in units]
        integers = _products(weights, ExactVector.of(factors, self.units.codes), lengths)
        return integers, scale * Fraction(top, bottom)

    @cached_property
    def fastest(self) -> Fraction:
        """The largest rate at which a state is left."""
        return int(self._leaving.max()) * self.integers[1]

    def uniformised(self, rate: Fraction | None = None) -> tuple[Weights, Fraction]:
        """The uniformised chain and its rate Λ, by default 17/16 of `fastest` or a little more,
        so that every state has a loop and no class is periodic.
        """
        (integers, unit), leaving = self.integers, self._leaving
        if rate is None:
            fastest = int(leaving.max())
            rate = unit * max(Fraction(17 * fastest, 16), Fraction(fastest == 0))
            if fastest >= 16:  # a whole number of units keeps the weights small
                rate = unit * math.ceil(rate / unit)
        elif rate <= 0 or rate < self.fastest:
            raise InputError(
                f"the rate must be positive and at least {fraction_text(self.fastest)}, "
                "the fastest at which a state is left"
            )
        total, factor = (rate / unit).as_integer_ratio()
        dtype = np.int64 if max(total, factor) < 2**53 else object
        rows, ends = np.arange(self.size), self.jump.indptr[1:]
        moves = np.where(self._is_loop, 0, integers).astype(dtype) * factor
        values = np.insert(moves, ends, total - leaving.astype(dtype) * factor)
        indices = np.insert(self.jump.indices, ends, rows)
        indptr = self.jump.indptr + np.arange(self.size + 1)
        return Weights(*without_zeros(indptr, indices, values)), rate

    def without_loops(self) -> "Rates":
        """The same process, in which only a move to another state counts as a firing."""
        values = np.where(self._is_loop, 0, self.jump.values)
        arrays = without_zeros(self.jump.indptr, self.jump.indices, values)
        return Rates.from_arrays(*arrays, self.units)

    @cached_property
    def _is_loop(self) -> np.ndarray:
        return self.jump.sources() == self.jump.indices

    @cached_property
    def _leaving(self) -> np.ndarray:
        """Σ_{j≠i} q_ij, in the unit of `integers`."""
        return np.add.reduceat(np.where(self._is_loop, 0, self.integers[0]), self.jump.indptr[:-1])


def _as_integers(values: np.ndarray) -> tuple[np.ndarray, Fraction]:
    """Integers, and the power of two that turns them into the values."""
    if values.dtype == object:
        return values, Fraction(1)
    if float(values.max()) < 2**53 and (values == np.rint(values)).all():
        return values.astype(np.int64), Fraction(1)
    require_memory(120 * len(values), "Exact arithmetic on these rates", "Use a smaller chain.")
    fractions, exponents = np.frexp(values.astype(np.float64))
    mantissas = np.ldexp(fractions, 53).astype(np.int64)
    lowest_bits = mantissas & -mantissas
    exponents = exponents - 54 + np.frexp(lowest_bits)[1]
    least = int(exponents.min())
    odd_parts = (mantissas // lowest_bits).astype(object)
    return odd_parts << (exponents - least).astype(object), Fraction(2) ** least


def _products(weights: np.ndarray, factors: ExactVector, lengths: np.ndarray) -> np.ndarray:
    """Each row of integers times its factor."""
    starts, largest = lengths.cumsum() - lengths, factors.values.max()
    if max(largest, weights.max()) < 2**53:
        small = factors.values.astype(np.int64)[factors.codes]
        # Floats add and multiply integers exactly below 2**53, and never round down past it.
        if (np.add.reduceat(weights.astype(np.float64), starts) * small).max() < 2**53:
            return weights.astype(np.int64) * small.repeat(lengths)
    return weights.astype(object) * factors.values[factors.codes].repeat(lengths)


def without_zeros(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compressed rows without their zeros, in the types of `Weights`."""
    kept = values > 0
    values = values[kept].astype(np.float64 if values.dtype == np.int64 else values.dtype)
    return np.append(0, kept.cumsum())[indptr], indices[kept], values
