"""Kemeny's constant K = Σ_j π_j·E[time to j], which is the same from every start.

It equals Σ 1/(1 − λ) over the eigenvalues λ of P other than 1, and so is the trace of an inverse.
"""

import math
from contextlib import suppress

import numpy as np

from markovkit import progress
from markovkit.chains.answers import Starts
from markovkit.chains.arithmetic import Arithmetic, Proven
from markovkit.chains.export import to_scipy
from markovkit.chains.long_run import stationary
from markovkit.chains.results import Numbers
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import free_memory
from markovkit.matrix.structure import Partition
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.floats import ROUNDOFF

MAX_DENSE = 6_000  # states
MAX_WORK = 10**9  # states × transitions, for one solve per state
MAX_EXACT_WORK = 10**6


def kemeny(arithmetic: Arithmetic, _: None, classes: Partition, rtol: float) -> Numbers:
    size = arithmetic.graph.size
    if isinstance(arithmetic, Proven) and 1 < size <= MAX_DENSE and 40 * size**2 < free_memory():
        with suppress(PrecisionError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            return Numbers(_by_one_inverse(arithmetic.graph, rtol))
    return _by_solves(arithmetic, classes)


def _by_one_inverse(weights: Weights, rtol: float) -> BoundsArray:
    """K = trace(A⁻¹) − 1, where A = I − P + 1/n. This suits a chain that mixes quickly.

    For any X, let R = I − A·X. Then A⁻¹ − X = A⁻¹·R, so in Frobenius norms the trace of X is off
    by at most ‖X‖·‖R‖ / (1 − ‖R‖).
    """
    size, chances = weights.size, to_scipy(weights)
    matrix = 1 / size - chances.toarray()
    matrix.flat[:: size + 1] += 1
    inverse = np.linalg.inv(matrix)
    residual = matrix @ inverse
    residual.flat[:: size + 1] -= 1
    # Forming P, A and the product is off by at most `rounding` times (I + P + 1/n)·|X|, and the
    # spectral norm of P is at most the root of its largest column sum.
    rounding = (size + 2 * np.diff(weights.indptr).max() + 8) * ROUNDOFF
    norm = np.linalg.norm(inverse)
    miss = np.linalg.norm(residual) + rounding * (2 + math.sqrt(chances.sum(axis=0).max())) * norm
    if not miss < 0.01:
        raise PrecisionError("the inverse is too rough")
    value = math.fsum([*inverse.diagonal(), -1])
    error = 1.02 * norm * miss + 4 * ROUNDOFF * value  # the 2% covers 1 − ‖R‖ and these roundings
    if not error < 0.3 * rtol * value:
        raise PrecisionError("the inverse is too rough")
    return BoundsArray([value - error], [value + error])


def _by_solves(arithmetic: Arithmetic, classes: Partition) -> Numbers:
    """K = trace(N) − π·N·1, where N = (I − Q)⁻¹ leaves out any one state.

    Leaving out the likeliest state keeps the subtracted term within a small multiple of n·K.
    """
    size = arithmetic.graph.size
    limit = MAX_WORK if isinstance(arithmetic, Proven) else MAX_EXACT_WORK
    if size * len(arithmetic.graph.indices) > limit:
        raise TooLargeError(
            "Kemeny's constant of this chain takes one solve for each state, and is limited to "
            f"states × transitions ≤ {MAX_WORK:,} for bounds, and {MAX_EXACT_WORK:,} exactly"
        )
    law, inside = stationary(arithmetic, classes), np.ones(size, bool)
    inside[np.argmax(law.exponent) if isinstance(arithmetic, Proven) else 0] = False
    diagonal = arithmetic.whole(np.zeros(size))
    with progress.task("Kemeny's constant", size) as advance:
        for state in np.flatnonzero(inside)[:, None]:
            diagonal[state] = arithmetic.solve(inside, Starts(state).vector(arithmetic), state)
            advance(1)
    to_pin = arithmetic.total(law * arithmetic.solve(inside))
    return arithmetic.difference(arithmetic.total(diagonal), to_pin)
