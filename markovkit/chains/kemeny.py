"""Kemeny's constant K = Σ_j π_j·E[time to j], which is the same from every start.

It equals Σ 1/(1 − λ) over the eigenvalues λ of P other than 1, and so is the trace of an inverse
(Lemma 9). Rates are first uniformised (Lemma 24), and each width is checked afterwards (Lemma 22).
"""

from contextlib import suppress

import numpy as np

from markovkit import progress
from markovkit.certify.kemeny import MAX_STATES, DenseChain
from markovkit.chains.answers import Starts
from markovkit.chains.arithmetic import Arithmetic, Proven
from markovkit.chains.long_run import stationary
from markovkit.chains.results import Numbers
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import free_memory
from markovkit.matrix.structure import Partition
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray

MAX_WORK = 10**9  # states × transitions, for one solve per state
MAX_EXACT_WORK = 10**6


def kemeny(arithmetic: Arithmetic, _: None, classes: Partition, rtol: float) -> Numbers:
    size = arithmetic.graph.size
    if isinstance(arithmetic, Proven) and (bounds := _by_one_inverse(arithmetic.graph)):
        if bounds.width() <= rtol:
            return Numbers(bounds)
        if size * len(arithmetic.graph.indices) > MAX_WORK and bounds.width() < 0.01:
            raise PrecisionError(
                "this chain is so slow that Kemeny's constant needs "
                f"rtol={4 * bounds.width():.0e} or more"
            )
    return _by_solves(arithmetic, classes)


def _by_one_inverse(weights: Weights) -> BoundsArray | None:
    if 1 < weights.size <= MAX_STATES and 48 * weights.size**2 < free_memory():
        with suppress(PrecisionError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            chain = DenseChain(weights)
            return chain.kemeny_constant(np.linalg.inv(chain.matrix))
    return None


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
    inside[law.argmax() if isinstance(arithmetic, Proven) else 0] = False
    diagonal = arithmetic.integers(np.zeros(size))
    with progress.task("Kemeny's constant", size) as advance:
        for state in np.flatnonzero(inside)[:, None]:
            diagonal[state] = arithmetic.solve(inside, Starts(state).vector(arithmetic), state)
            advance(1)
    to_pin = arithmetic.total(law * arithmetic.solve(inside))
    return arithmetic.difference(arithmetic.total(diagonal), to_pin)
