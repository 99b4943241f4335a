"""How many steps an irreducible chain needs at most to forget its start (Lemma 14).

A step lowers the variance of a function f under π by Σ_i π(i)·Var(f(X₁) | X₀ = i). If h is the
likeliest successor of i, that is at least Σ_ij π(i)P(i, h)P(i, j)(f(j) − f(h))², the energy of f in
a network. If the walk on that network, slowed so that π is its stationary law, reaches one state
within a mean time H from everywhere, then the energy is at least the variance over H. So

    |Pˢ(i, j)/π(j) − 1| ≤ exp(−s/2H) / min π.

For any x > 0, H may also be the largest mean total of x on the way, over x at the start (Lemma 15).
With a strong drift, x = 1/√π is far better than x = 1. The chain need not be reversible.
"""

import math
from contextlib import suppress

import numpy as np

from markovkit.chains.transient.merging import jump_chain
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.solve import System

_SHORT_ROW = 30
_FAINT_BITS = 8
_STRONG_DRIFT = 50  # bits between 1 and the least entry of π


def steps_to_mix(weights: Weights, limit: BoundsArray, bits: int) -> int | None:
    """An s from which on every Pˢ(i, j) is within a share 2**-bits of `limit`, the stationary law.

    None if the network is not connected, as when the chain is periodic.
    """
    if weights.size == 1:
        return 0
    require_memory(200 * len(weights.indices), "A bound on mixing", "Ask about fewer steps.")
    sources, targets, conductances = _network(weights, limit)
    if len(np.unique(sources)) < weights.size:
        return None
    walk = jump_chain(sources, targets, conductances)
    if Structure(walk).count > 1:
        return None
    holding = limit / conductances.sums(sources, weights.size)
    others = np.arange(weights.size) != limit.argmax()
    system = System(walk, others)
    longest = system.solve(holding, rtol=0.01).max().upper
    if (sizes := limit.log2()).min() < -_STRONG_DRIFT:
        with suppress(PrecisionError, TooLargeError):
            shape = BoundsArray(np.exp2(-sizes / 2 % 1), None, -sizes / 2 // 1)
            longest = min(longest, (system.solve(holding * shape, rtol=0.01) / shape).max().upper)
    # exp(−s/2H) ≤ 2**(−s/1.4H)
    halvings = bits + 1 - math.floor(limit.lower_ends().log2().min())
    return math.ceil(longest * halvings * 7 / 5)


def _network(weights: Weights, limit: BoundsArray) -> tuple[np.ndarray, np.ndarray, BoundsArray]:
    """Each edge in both directions, with a lower bound on its conductance as an exact number."""
    chances, rows, columns = weights.probabilities, weights.sources(), weights.indices
    sizes = chances.log2()
    shortfalls = np.maximum.reduceat(sizes, weights.indptr[:-1])[rows] - sizes
    likeliest = np.empty(weights.size, np.int64)
    likeliest[rows[shortfalls == 0]] = np.flatnonzero(shortfalls == 0)
    # Leaving out an edge only lowers the energy, and the faint ones of long rows add little.
    matters = (np.diff(weights.indptr) <= _SHORT_ROW)[rows] | (shortfalls < _FAINT_BITS)
    entries = np.flatnonzero(matters & (columns != columns[likeliest][rows]))
    hubs = likeliest[rows[entries]]
    conductances = ((limit * chances[likeliest])[rows[entries]] * chances[entries]).lower_ends()
    ends = columns[entries], columns[hubs]
    return np.append(*ends), np.append(*ends[::-1]), BoundsArray.joined(conductances, conductances)
