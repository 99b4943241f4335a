"""The slowest mode of a chain until it leaves a set of states (Lemma 15).

With Q the moves inside the set, 1 − g is Q's largest eigenvalue. For any x > 0 let r = (I − Q)x/x,
entry by entry, or x(I − Q)/x on the left. Then min r ≤ g ≤ max r (Collatz, Wielandt). Taking
x = (I − Q)⁻¹u gives r = u/x without a subtraction, however small g is.

The chain tilted by x jumps from i to j at the rate Q(i, j)x(j)/x(i), with Q(j, i) on the left.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from fractions import Fraction

import numpy as np

from markovkit import progress
from markovkit.chains.transient.merging import jump_chain, restricted
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.solve import System

MAX_ITERATIONS = 2000

_TIGHTEST = 1e-14
# Rounding alone can hold up so small a spread. A shift would then send a large chain, which has
# done well without one, to a nearly singular solve.
_NOISE = 1e-12
_LARGE = 2000  # states; below this, shifted solves are cheap
_STRONG_DRIFT = 100  # bits between the largest entry and the least
_ONE, _ZERO = np.ones(1), np.zeros(1)


class Perron:
    """Vectors cover the states on the mask `inside`; one further state stands for the rest."""

    def __init__(self, weights: Weights, inside: np.ndarray, left: bool) -> None:
        self.weights = restricted(weights, inside, np.zeros(weights.size, np.int32))
        self.size, self.left = self.weights.size - 1, left
        self._own_system = self._system(self.weights)

    def mirrored(self) -> "Perron":
        """For the other side, with the work that the solver has done."""
        other = copy(self)
        other.left = not self.left
        return other

    def solve(self, vector: BoundsArray, rtol: float) -> BoundsArray:
        """(I − Q)⁻¹·vector, or the same on the left."""
        padded = BoundsArray.joined(vector, BoundsArray(_ZERO))
        return self._own_system.solve(padded, left=self.left, rtol=rtol)[: self.size]

    def approximations(self, rtol: float) -> Iterator[tuple[BoundsArray, Bounds]]:
        """Bounds on ever better vectors x, each with the range of its ratios r.

        Only plain inverse iteration enters a proof. When it is slow, a large chain gets a guess
        from detailed balance or Arnoldi's method, and after that the solves are shifted (Noda).
        """
        guess, spread, best, stalls = BoundsArray(np.ones(self.size)), math.inf, math.inf, 0
        may_guess, shifts_work = self.size >= _LARGE, self.size < _LARGE
        with progress.task("Finding the slowest decay") as report:
            for _ in range(MAX_ITERATIONS):
                accuracy = max(min(spread, 1) * 1e-4, rtol / 8, _TIGHTEST)
                x = self.solve(guess, accuracy)
                ratios = guess / x
                rate = Bounds(ratios.min().lower, ratios.max().upper)
                yield x, rate
                before, spread = spread, float(min(rate.upper / rate.lower - 1, Fraction(2**1000)))
                best, stalls = (spread, 0) if spread < 0.9 * best else (best, stalls + 1)
                if spread < 3 * _TIGHTEST or (stalls > 3 and best < _NOISE):
                    return
                guess = x.upper_ends()
                if may_guess and spread > 0.2 * before:
                    guess, may_guess = self._balanced() or self._arnoldi(guess), False
                elif spread > 0.6 * before and (shifts_work or spread > _NOISE):
                    shifts_work |= spread < 0.01
                    with suppress(PrecisionError, TooLargeError):
                        guess = self._shifted(guess, ratios, spread)
                report(1)

    def tilted(self, x: BoundsArray) -> tuple[np.ndarray, np.ndarray, BoundsArray]:
        """The jumps of the tilted chain: from where, to where, and at what rate."""
        needed = 150 * len(self.weights.indices) + 400 * self.size
        require_memory(needed, f"The slowest mode of {self.size:,} states", "Lump the chain first.")
        jumps = self.weights.indices < self.size
        sources, targets = self.weights.sources()[jumps], self.weights.indices[jumps]
        if self.left:
            sources, targets = targets, sources
        return sources, targets, self.weights.probabilities[jumps] * x[targets] / x[sources]

    def _system(self, weights: Weights) -> System:
        return System(weights, np.arange(self.size + 1) < self.size)

    def _balanced(self) -> BoundsArray | None:
        """For a reversible chain with a strong drift, the x that makes the tilted rates symmetric.

        It has the scale of the slowest mode, which shifted solves would find only step by step.
        """
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import breadth_first_order

        sources, targets, rates = self.tilted(BoundsArray(np.ones(self.size)))
        matrix = csr_array((rates.floats()[1], (sources, targets)), (self.size, self.size))
        order, parents = breadth_first_order(matrix, 0)
        if len(order) < self.size or (matrix.astype(bool) != matrix.T.astype(bool)).nnz:
            return None

        def tilts(tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
            return (np.log2(matrix[heads, tails]) - np.log2(matrix[tails, heads])) / 2

        logs = np.zeros(self.size)
        for state, tilt in zip(order[1:].tolist(), tilts(parents[order[1:]], order[1:]).tolist()):
            logs[state] = logs[parents[state]] + tilt
        is_reversible = np.abs(logs[targets] - logs[sources] - tilts(sources, targets)).max() < 0.01
        if not is_reversible or np.ptp(logs) < _STRONG_DRIFT:
            return None
        return BoundsArray(np.exp2(logs % 1), None, logs // 1)

    def _arnoldi(self, x: BoundsArray) -> BoundsArray:
        """x corrected by ARPACK, or just x if that takes more than about 400 products."""
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import ArpackError, eigs

        try:
            sources, targets, rates = self.tilted(x)
            matrix = csr_array((rates.floats()[0], (sources, targets)), (self.size, self.size))
            _, y = eigs(matrix, 1, which="LR", v0=np.ones(self.size), ncv=16, maxiter=50, tol=1e-14)
        except (ArpackError, TooLargeError):
            return x
        return (x * BoundsArray(np.maximum(np.abs(y[:, 0]), 1e-20))).upper_ends()

    def _shifted(self, x: BoundsArray, ratios: BoundsArray, spread: float) -> BoundsArray:
        """About (I − Q − s)⁻¹x for s just below min r: x times the life of the tilted chain when
        it is killed at the rate r − s.
        """
        shares = np.minimum((ratios[[ratios.argmin()]] / ratios).floats()[0], 1)
        killing = ratios.upper_ends() * BoundsArray(1 - shares * (1 - min(spread, 1) / 1000))
        sources, targets, rates = self.tilted(x)
        sources = np.append(sources, np.arange(self.size + 1))
        targets = np.append(targets, np.full(self.size + 1, self.size))
        rates = BoundsArray.joined(rates, killing, BoundsArray(_ONE))
        holding = (1 / rates.sums(sources, self.size + 1)).upper_ends()
        accuracy = max(min(spread, 1) ** 2 * 1e-3, 2 * _TIGHTEST)
        lives = self._system(jump_chain(sources, targets, rates)).solve(holding, rtol=accuracy)
        return (x * lives[: self.size]).upper_ends()
