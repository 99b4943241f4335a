"""The decay rate g and the quasi-stationary law ν of a chain until it leaves a set of states.

With Q the moves inside the set, 1 − g is Q's largest eigenvalue and νQ = (1 − g)ν.

For any x > 0 let r = x(I − Q)/x, entry by entry. Then min r ≤ g ≤ max r (Collatz, Wielandt).
Taking x = u(I − Q)⁻¹ gives r = u/x without a subtraction, however small g is.

For the law, let the reversed chain jump from i to j at the rate R(i, j) = x(j)Q(j, i)/x(i). Then
y = ν/x has Σ_j R(i, j)(y(j) − y(i)) = (r(i) − g)y(i). So if y(k) = 1, and the reversed chain
reaches k within a mean time H from every state, then |y − 1| ≤ (max r − min r)·H·max y.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from markovkit import progress
from markovkit.chains.transient.merging import merged
from markovkit.errors import InputError, PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.solve import System

MAX_ITERATIONS = 2000

_TIGHTEST = 1e-14
# Rounding alone can hold up so small a spread. A shift would then send a large chain, which has
# done well without one, to a nearly singular solve.
_NOISE = 1e-12
_LARGE = 2000  # states; below this, shifted solves are cheap


def decay_rate(weights: Weights, inside: np.ndarray, rtol: float = RTOL) -> Bounds:
    """The least of the rates of the communicating classes."""
    check_rtol(rtol)
    rates = [rate for rate, _ in _slowest_classes(weights, inside, rtol)]
    rate = Bounds(min(each.lower for each in rates), min(1, *(each.upper for each in rates)))
    if not rate.within(rtol):
        raise PrecisionError(f"the decay rate is {rate}; no tighter bounds could be proved")
    return rate


def quasi_stationary(weights: Weights, inside: np.ndarray, rtol: float = RTOL) -> BoundsArray:
    """The law with the rate `decay_rate`. It lives on the slowest class and what that leads to."""
    check_rtol(rtol)
    structure = Structure(weights, ~inside)
    classes = np.unique(structure.component[inside])
    if inside.any() and not structure.periods[classes].any():
        raise InputError("no state can return to itself, so there is no quasi-stationary law")
    if structure.closed[classes].any():
        raise InputError("some states can never reach the target; put them in it, or leave it out")
    slowest = [np.flatnonzero(inside)]
    for accuracy in (0.5, 1e-12) if len(classes) != 1 else ():
        slowest = [members for _, members in _slowest_classes(weights, inside, accuracy)]
        if len(slowest) == 1:
            break
    if len(slowest) > 1:
        raise PrecisionError(
            "several classes decay at the same slowest rate, to 12 digits, so the "
            "quasi-stationary law may not be unique; put all but one of them in the target"
        )
    members = slowest[0]
    support = np.flatnonzero(Structure(weights, ~inside, members).reached & inside)
    law = BoundsArray(np.zeros(weights.size))
    part, anchors = _Part(weights, support), np.isin(support, members)
    law[support] = BoundsArray([1.0]) if len(support) == 1 else part.law(anchors, rtol)
    return law


def _slowest_classes(
    weights: Weights, inside: np.ndarray, rtol: float
) -> list[tuple[Bounds, np.ndarray]]:
    """The rate and the states of each class that could not be shown to be faster than another."""
    if not inside.any():
        raise InputError("no state is transient or outside the target, so nothing decays")
    structure = Structure(weights, ~inside, np.flatnonzero(inside))
    classes, sources = structure.classes(), weights.sources()
    closed = np.flatnonzero(structure.recurrent & inside)
    if len(closed):
        return [(Bounds.of(0), closed)]
    sizes, found = np.diff(classes.starts), []
    alone = classes.firsts[(sizes == 1) & inside[classes.firsts]]
    if len(alone):  # such a state's rate is its chance to move; two are enough to show a tie
        moves = weights.indices != sources
        rates = weights.probabilities[moves].sums(sources[moves], weights.size)[alone]
        least = np.lexsort((rates.upper, rates.exponent))[:2]
        lower = 1 / (BoundsArray([1.0]) / rates).max().upper
        found = [(Bounds(lower, rates[least[0]].upper), alone[least[:1]])]
        found += [(rates[i], alone[[i]]) for i in least[1:]]
    best = min((rate.upper for rate, _ in found), default=Fraction(1))
    for block in np.flatnonzero(sizes > 1):
        members = classes.members[classes.starts[block] : classes.starts[block + 1]]
        for _, rate in _Part(weights, members).approximations(rtol):
            if rate.lower > best or rate.within(rtol):
                break
        found.append((rate, members))
        best = min(best, rate.upper)
    return [(rate, members) for rate, members in found if rate.lower <= best]


class _Part:
    """Some states of a chain. Vectors cover just them; one extra state stands for the rest."""

    def __init__(self, weights: Weights, members: np.ndarray) -> None:
        self.size = len(members)
        renumber = np.full(weights.size, self.size)
        renumber[members] = np.arange(self.size)
        self.weights = merged(weights, members, renumber, [self.size])

    def approximations(self, rtol: float) -> Iterator[tuple[BoundsArray, Bounds]]:
        """Bounds on ever better vectors x, each with the range of its ratios r.

        Only plain inverse iteration enters a proof. When it is slow, a large chain gets one guess
        from Arnoldi's method, and after that the solves are shifted (Noda).
        """
        system = System(self.weights, np.arange(self.size + 1) < self.size)
        guess, spread, best, stalls = BoundsArray(np.ones(self.size)), math.inf, math.inf, 0
        may_try_arnoldi, shifts_work = self.size >= _LARGE, self.size < _LARGE
        with progress.task("Finding the slowest decay") as report:
            for _ in range(MAX_ITERATIONS):
                accuracy = max(min(spread, 1) * 1e-4, rtol / 8, _TIGHTEST)
                x = system.solve(_padded(guess), left=True, rtol=accuracy)[: self.size]
                ratios = guess / x
                rate = Bounds((1 / (BoundsArray([1.0]) / ratios).max()).lower, ratios.max().upper)
                yield x, rate
                before, spread = spread, float(min(rate.upper / rate.lower - 1, 2**1000))
                best, stalls = (spread, 0) if spread < 0.9 * best else (best, stalls + 1)
                if spread < 3 * _TIGHTEST or (stalls > 3 and best < _NOISE):
                    return
                guess = _points(x)
                if may_try_arnoldi and spread > 0.2 * before:
                    guess, may_try_arnoldi = self._arnoldi(guess), False
                elif spread > 0.6 * before and (shifts_work or spread > _NOISE):
                    shifts_work |= spread < 0.01
                    with suppress(PrecisionError, TooLargeError):
                        guess = self._shifted(guess, ratios, spread)
                report(1)

    def law(self, anchors: np.ndarray, rtol: float) -> BoundsArray:
        """`anchors` marks the states from which all others can be reached."""
        needed, width = rtol / 8, math.inf
        for x, rate in self.approximations(0):
            if rate.within(needed):
                if (width := (law := self._proved(x, rate, anchors)).width()) <= rtol:
                    return law
                needed = float(rate.upper / rate.lower - 1) * max(rtol / width / 2, 1e-4) or needed
        if (width := (law := self._proved(x, rate, anchors)).width()) <= rtol:
            return law
        reach = f"; try rtol={3 * width:.0e}" if width < 0.1 else ""
        raise PrecisionError(
            f"the quasi-stationary law could not be proved within rtol={rtol:g}, because the "
            f"chain mixes too slowly beside its decay, or nearly all of it dies at once{reach}"
        )

    def _proved(self, x: BoundsArray, rate: Bounds, anchors: np.ndarray) -> BoundsArray:
        sources, targets, rates = self._reversed(x)
        reverse = _as_weights(sources, targets, rates)

        def stopped_at_peak(scores: BoundsArray) -> System:
            peak = np.lexsort((scores.upper, scores.exponent, anchors))[-1]
            return System(reverse, np.arange(self.size) != peak)

        # H is least for a state that the reversed chain visits often: the peak of x, or else the
        # state that it visits most on the way there.
        systems = [first := stopped_at_peak(x), stopped_at_peak(first.solve(left=True, rtol=0.01))]
        holding = BoundsArray([1.0]) / _points(rates).sums(sources, self.size)
        longest = min(system.solve(holding, rtol=0.01).max().upper for system in systems)
        # H is a ratio of sums of products of fewer than n rates (the matrix-tree theorem).
        growth = 2 * self.size * rates.width()
        longest *= Fraction(1.01 * math.exp(min(growth, 700)))
        error = float(min((rate.upper - rate.lower) * longest, Fraction(1, 2))) * 1.001
        if error >= 0.5 or growth > 700:
            return BoundsArray(np.zeros(self.size), np.ones(self.size))
        law = x.widened(error / (1 - error))
        return law / law.sums(np.zeros(self.size, np.int64), 1)

    def _reversed(self, x: BoundsArray) -> tuple[np.ndarray, np.ndarray, BoundsArray]:
        """The jumps of the reversed chain: from where, to where, and at what rate."""
        needed = 150 * len(self.weights.indices) + 400 * self.size
        require_memory(needed, f"Reversing a chain of {self.size:,} states", "Lump it first.")
        targets, sources = self.weights.sources(), self.weights.indices
        jumps = sources < self.size
        sources, targets = sources[jumps], targets[jumps]
        return sources, targets, self.weights.probabilities[jumps] * x[targets] / x[sources]

    def _arnoldi(self, x: BoundsArray) -> BoundsArray:
        """x times ARPACK's value of y, or just x if that takes more than about 400 products."""
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import ArpackError, eigs

        try:
            sources, targets, rates = self._reversed(x)
            matrix = csr_array((rates.floats()[0], (sources, targets)), (self.size, self.size))
            _, y = eigs(matrix, 1, which="LR", v0=np.ones(self.size), ncv=16, maxiter=50, tol=1e-14)
        except (ArpackError, TooLargeError):
            return x
        return _points(x * BoundsArray(np.maximum(np.abs(y[:, 0]), 1e-20)))

    def _shifted(self, x: BoundsArray, ratios: BoundsArray, spread: float) -> BoundsArray:
        """About x(I − Q − s)⁻¹ for s just below min r: x times the life of the reversed chain
        when it is killed at the rate r − s.
        """
        least = ratios[np.lexsort((ratios.upper, ratios.exponent))[:1]]
        shares = np.minimum((least / ratios).floats()[0], 1)
        killing = _points(ratios) * BoundsArray(1 - shares * (1 - min(spread, 1) / 1000))
        sources, targets, rates = self._reversed(x)
        sources = np.append(sources, np.arange(self.size + 1))
        targets = np.append(targets, np.full(self.size + 1, self.size))
        rates = _joined(rates, killing, BoundsArray([1.0]))
        system = System(_as_weights(sources, targets, rates), np.arange(self.size + 1) < self.size)
        holding = _points(BoundsArray([1.0]) / rates.sums(sources, self.size + 1))
        accuracy = max(min(spread, 1) ** 2 * 1e-3, 2 * _TIGHTEST)
        return _points(x * system.solve(holding, rtol=accuracy)[: self.size])


def _points(values: BoundsArray) -> BoundsArray:
    """The upper ends, as exact numbers."""
    return BoundsArray(values.upper, values.upper, values.exponent)


def _joined(*parts: BoundsArray) -> BoundsArray:
    return BoundsArray(*map(np.concatenate, zip(*((p.lower, p.upper, p.exponent) for p in parts))))


def _padded(values: BoundsArray) -> BoundsArray:
    return _joined(values, BoundsArray([0.0]))


def _as_weights(sources: np.ndarray, targets: np.ndarray, rates: BoundsArray) -> Weights:
    """Rows proportional to the upper ends of the rates. No row may be empty."""
    order = np.argsort(sources, kind="stable")
    indptr, rates = np.append(0, np.cumsum(np.bincount(sources))), rates[order]
    shifts = rates.exponent - np.maximum.reduceat(rates.exponent, indptr[:-1])[sources[order]]
    if shifts.min() > -900:
        values = np.ldexp(rates.upper, shifts.astype(np.int32))
    else:
        shifts -= np.minimum.reduceat(shifts, indptr[:-1])[sources[order]]
        values = np.ldexp(rates.upper, 53).astype(np.int64).astype(object) << shifts.astype(object)
    return Weights(indptr, targets[order].astype(np.int32), values)
