"""The transition matrix in other libraries' types."""

from typing import Any

import numpy as np

from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights


def require_dense(size: int) -> None:
    require_memory(8 * size**2, f"A dense matrix of {size:,} rows", "Use to_scipy() or row().")


def to_scipy(weights: Weights) -> Any:
    """Probabilities rounded to floats; refused if one would round to zero."""
    from scipy.sparse import csr_array

    starts, lengths = weights.indptr[:-1], np.diff(weights.indptr)
    values = weights.values if weights.values.dtype == object else weights.values.astype(float)
    data = (values / np.repeat(np.add.reduceat(values, starts), lengths)).astype(float, copy=False)
    if not data.all():
        raise PrecisionError("a probability is outside the range of a float; use to_fractions()")
    shape = weights.size, weights.size
    matrix = csr_array((data, weights.indices.copy(), weights.indptr.copy()), shape=shape)
    matrix.sum_duplicates()
    return matrix
