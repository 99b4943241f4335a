"""A stochastic matrix held exactly, as sparse weights: P[i, j] = w[i, j] / Σ_k w[i, k]."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from markovkit.kernels import kernel
from markovkit.matrix.sparse import SparseMatrix
from markovkit.numbers.bounds_array import BoundsArray, Parts
from markovkit.numbers.floats import split, two_sum
from markovkit.numbers.rounding import allowance, compensated_allowance

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Rounded(NamedTuple):
    """The weights as mantissas × 2**exponents, and as plain floats with each row rescaled.

    A long weight becomes two entries, which hold its first 106 bits. By Lemma 5,
    even 2**31 such rows move a solution by under 2**-70, which every margin covers.
    """

    indptr: np.ndarray
    indices: np.ndarray
    mantissas: np.ndarray
    exponents: np.ndarray  # empty if all are zero
    floats: np.ndarray
    fits_floats: bool  # if not, `floats` only show the pattern


@dataclass(frozen=True, eq=False)
class Weights:
    """Compressed rows. No row is empty and every weight is positive.

    `indptr` is int64 and `indices` int32. A row may list its columns in any order and more than
    once; repeats add up. `values` is exact as it stands: unsigned integers below 2**53, float64,
    or Python ints (dtype object) when some do not fit. Small whole weights solve fastest.
    """

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[int, Fraction | int]]) -> "Weights":
        """Each row maps columns to exact weights; zeros are dropped."""
        indptr, indices, values = [0], [], []
        for row in rows:
            whole = _whole_numbers(row)
            indices += list(whole)
            values += list(whole.values())
            indptr.append(len(indices))
        dtype = np.float64 if max(values, default=0) < 2**53 else object
        return cls(np.array(indptr, np.int64), np.array(indices, np.int32), np.array(values, dtype))

    @property
    def size(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def transitions(self) -> int:
        """The number of entries, with repeats counted once."""
        return _count_distinct(self.indptr, self.indices)

    def whole_row(self, state: int) -> dict[int, int]:
        """A row's weights as coprime integers, by column."""
        span = slice(self.indptr[state], self.indptr[state + 1])
        row: dict[int, int] = {}
        ratios = [value.as_integer_ratio() for value in self.values[span].tolist()]
        scale = max(bottom for _, bottom in ratios)  # all are powers of two
        for column, (top, bottom) in zip(self.indices[span].tolist(), ratios):
            row[column] = row.get(column, 0) + top * (scale // bottom)
        return _coprime(row)

    def row(self, state: int) -> dict[int, Fraction]:
        """A row's probabilities, by column."""
        whole = self.whole_row(state)
        total = sum(whole.values())
        return {column: Fraction(weight, total) for column, weight in whole.items()}

    def sources(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(self.size), np.diff(self.indptr))

    def pattern(self) -> "csr_array":
        """The transition graph, as a scipy.sparse array for `scipy.sparse.csgraph`."""
        from scipy.sparse import csr_array

        ones = np.ones(len(self.indices))
        graph = csr_array((ones, self.indices.copy(), self.indptr.copy()), shape=(self.size,) * 2)
        graph.sum_duplicates()
        return graph

    @cached_property
    def rounded(self) -> Rounded:
        indptr, indices, values = self.indptr, self.indices, self.values
        limit = 2**53 if values.dtype.kind in "iu" else math.inf
        if not 0 < values.min() <= (largest := values.max()) < limit:
            raise ValueError("weights must be positive and finite, and NumPy integers below 2**53")
        if values.dtype == object:
            cuts = np.array([value.bit_length() - 106 for value in values.tolist()], dtype=object)
            leading = values << 106 >> (cuts + 106)
            parts = np.column_stack((leading >> 53 << 53, leading % 2**53)).astype(np.float64)
            counts = np.count_nonzero(parts, axis=1)
            indptr, indices = np.append(0, counts.cumsum())[indptr], indices.repeat(counts)
            values, scales = parts[parts > 0], cuts.astype(np.int64).repeat(counts)
        elif float(largest) < 2.0**900:  # so that no row's sum overflows
            return Rounded(indptr, indices, values, np.zeros(0, np.int64), values, True)
        else:
            scales = np.zeros(len(values), np.int64)
        mantissas, exponents = np.frexp(values)
        exponents = exponents + scales
        shifts = exponents - np.maximum.reduceat(exponents, indptr[:-1]).repeat(np.diff(indptr))
        floats = np.ldexp(mantissas, np.maximum(shifts, -1000).astype(np.int32))
        return Rounded(indptr, indices, mantissas, exponents, floats, bool(shifts.min() >= -1000))

    def totals(self) -> BoundsArray:
        """Bounds on each row's sum."""
        indptr, indices, _, exponents, floats, _ = self.rounded
        matrix, sums = SparseMatrix.balanced((indptr, indices, floats), np.ones(self.size, bool))
        powers = np.maximum.reduceat(exponents, indptr[:-1]) if len(exponents) else 0
        # The one rounding covers the digits that `Rounded` drops.
        error = allowance(1, compensated_allowance(matrix.terms + 2))
        return BoundsArray(sums, None, powers).widened(error)

    @cached_property
    def probabilities(self) -> BoundsArray:
        """Bounds on each entry's probability."""
        is_object = self.values.dtype == object
        weights = BoundsArray.of(self.values) if is_object else BoundsArray(self.values)
        sources = self.sources()
        return weights / weights.sums(sources, self.size)[sources]

    def step(
        self, vector: BoundsArray, left: bool = False, rows: np.ndarray | None = None
    ) -> BoundsArray:
        """P·vector, or vector·P if `left`. Rows of P outside the mask `rows` count as zero."""
        rows = np.ones(self.size, bool) if rows is None else rows
        rows = rows & vector.nonzero() if left else rows
        groups, flows = _flows(self.rounded[:5], vector.parts, left, rows)
        return BoundsArray(*flows).sums(groups, self.size)


@kernel
def _count_distinct(indptr: np.ndarray, indices: np.ndarray) -> int:
    seen_in, count = np.full(indices.max() + 1, -1, np.int32), 0
    for row in range(len(indptr) - 1):
        for column in indices[indptr[row] : indptr[row + 1]]:
            count += seen_in[column] != row
            seen_in[column] = row
    return count


@kernel
def _flows(
    rounded: tuple[np.ndarray, ...], vector: Parts, left: bool, rows: np.ndarray
) -> tuple[np.ndarray, Parts]:
    """The entry that each nonzero term of a step adds to, and bounds on the terms."""
    indptr, indices, mantissas, exponents, floats = rounded
    lower, upper, exponent = vector
    count = 0
    for row in range(len(upper)):
        if rows[row]:
            for edge in range(indptr[row], indptr[row + 1]):
                count += left or upper[np.uint32(indices[edge])] > 0
    groups, powers = np.empty(count, np.int64), np.empty(count, np.int64)
    low, high = np.empty(count), np.empty(count)
    count, scaled = 0, len(exponents) > 0
    for row in range(len(upper)):
        if not rows[row]:
            continue
        start, end, total, shift, margin = indptr[row], indptr[row + 1], 0.0, 0, 0.0
        for edge in range(start, end):
            read = row if left else indices[edge]
            if upper[read] == 0:
                continue
            if total == 0:
                errors, largest = 0.0, exponents[start] if scaled else 0
                for other in range(start, end):
                    total, error = two_sum(total, np.float64(floats[other]))
                    errors += error
                    largest = max(largest, exponents[other]) if scaled else 0
                total, shift = split(total + errors)
                shift += largest
                # The compensated sum, and then one rounding in each of four operations. What is
                # left of the margin covers the digits that `Rounded` drops.
                margin = allowance(5, compensated_allowance(end - start))
            weight, power = split(np.float64(mantissas[edge]))
            low[count] = lower[read] * (weight / total) * (1 - margin)
            high[count] = upper[read] * (weight / total) * (1 + margin)
            powers[count] = exponent[read] + power - shift + (exponents[edge] if scaled else 0)
            groups[count] = indices[edge] if left else row
            count += 1
    return groups, (low, high, powers)


def _whole_numbers(row: Mapping[int, Fraction | int]) -> dict[int, int]:
    scale = math.lcm(*(weight.denominator for weight in row.values()))
    return _coprime({j: w.numerator * (scale // w.denominator) for j, w in row.items() if w})


def _coprime(row: dict[int, int]) -> dict[int, int]:
    common = math.gcd(*row.values())
    return row if common == 1 else {column: weight // common for column, weight in row.items()}
