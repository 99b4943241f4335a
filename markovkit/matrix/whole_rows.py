"""Picking rows out of `Weights`, and scaling them to integers for exact work."""

import numpy as np

from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights


def select_rows(weights: Weights, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `indptr` of the given rows alone, and the positions of their entries."""
    starts = weights.indptr[rows]
    lengths = weights.indptr[rows + 1] - starts
    indptr = np.zeros(len(rows) + 1, np.int64)
    lengths.cumsum(out=indptr[1:])
    return indptr, np.arange(indptr[-1]) + (starts - indptr[:-1]).repeat(lengths)


def whole_weights(weights: Weights) -> np.ndarray:
    """The weights with each row scaled to integers: int64 if sums are safe, else Python ints."""
    values, lengths = weights.values, np.diff(weights.indptr)
    if values.dtype == object:
        return values
    if float(values.max()) < 2**62 / lengths.max() and (values == np.rint(values)).all():
        return values.astype(np.int64)
    require_memory(120 * len(values), "Exact arithmetic on these floats", "Use a smaller chain.")
    fractions, exponents = np.frexp(values.astype(np.float64))
    shifts = exponents - np.minimum.reduceat(exponents, weights.indptr[:-1]).repeat(lengths)
    return np.ldexp(fractions, 53).astype(np.int64).astype(object) << shifts.astype(object)
