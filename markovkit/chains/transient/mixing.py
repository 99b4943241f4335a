"""The mixing time: the least t at which the law is within ε of the stationary law π.

The distance is total variation, ½ Σ_j |Pᵗ(i, j) − π(j)|, from a given start or the worst one. It
never rises with t (Levin and Peres, Markov Chains and Mixing Times, chapter 4).
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any

import numpy as np
from flint import arb, arb_mat

from markovkit import progress
from markovkit.chains.arithmetic import Proven, Rational
from markovkit.chains.long_run import stationary
from markovkit.chains.transient.balls import enclosure
from markovkit.chains.transient.evolution import Evolution
from markovkit.chains.transient.exact_powers import ExactPowers
from markovkit.chains.transient.first_time import first_time
from markovkit.chains.transient.powers import Powers
from markovkit.errors import InputError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.floats import ROUNDOFF
from markovkit.numbers.rationals import from_flint, precision, to_fraction

MAX_DENSE_STATES = 6000

_ADVICE = "Name a start: the mixing time from one start needs no dense matrix."


def mixing_time(
    weights: Weights,
    epsilon: Any = "1/4",
    law: Mapping[int, Fraction] | None = None,
    exact: bool = False,
    rtol: float = RTOL,
) -> Any:
    check_rtol(rtol)
    level = to_fraction(epsilon, "epsilon")
    if not 0 < level < 1:
        raise InputError(f"epsilon must be between 0 and 1, not {epsilon!r}")
    distance = _Worst(weights) if law is None else _FromStart(Evolution(weights, law))
    structure = distance.structure
    if (count := np.count_nonzero(structure.closed)) > 1:
        raise InputError(f"with {count:,} closed classes there is no one law to mix to")
    if (period := int(structure.periods[structure.closed][0])) > 1:
        # A start inside the class is in one phase at a time, and π gives each phase 1/period.
        one_phase = law is None or (len(law) == 1 and structure.recurrent.all())
        if one_phase and level < 1 - Fraction(1, period):
            return math.inf if exact else Bounds.of(math.inf)
        raise InputError(f"the chain has period {period}, so its law need not converge")
    if law is None and weights.size > MAX_DENSE_STATES:
        raise TooLargeError(
            f"the worst start is searched among at most {MAX_DENSE_STATES:,} states, and this "
            f"chain has {weights.size:,}. {_ADVICE}"
        )

    def excess(time: int, tolerance: Fraction | None) -> Bounds | Fraction:
        value = distance.bounds(time, tolerance) if tolerance else distance.exact(time)
        return value - level

    return first_time(excess, distance.weights.size, exact, rtol)


class _Distance:
    def __init__(self, weights: Weights) -> None:
        self.weights, self.structure = weights, Structure(weights)

    @cached_property
    def exact_limit(self) -> Any:
        return stationary(Rational(self.weights), self.structure.classes(closed_only=True))

    @cached_property
    def limit(self) -> BoundsArray:
        return stationary(Proven(self.weights, 1e-13), self.structure.classes(closed_only=True))

    def of(self, law: Any) -> Any:
        """The distance of a law in flint's rationals or balls."""
        return sum(abs(chance - share) for chance, share in zip(law, self.exact_limit)) / 2

    def of_floats(self, laws: np.ndarray, error: float) -> Bounds:
        """The largest distance of rows that are each within `error` of a true law, in sum."""
        limit, spread = _midpoints(self.limit)
        largest = max(float(np.abs(row - limit).sum(axis=1).max()) for row in _blocks(laws))
        rounding = (len(limit) + 4) * ROUNDOFF * largest
        margin = Fraction(1.01 * (error + spread + rounding))
        return Bounds(Fraction(largest) - margin, Fraction(largest) + margin) / 2


class _FromStart(_Distance):
    def __init__(self, evolution: Evolution) -> None:
        super().__init__(evolution.weights)
        self._evolution = evolution

    def bounds(self, time: int, tolerance: Fraction) -> Bounds:
        powers, stepper = self._evolution.powers, self._evolution.stepper
        if tolerance < 2.0**-50:
            with precision(powers.bits(time, tolerance)):
                return enclosure(self.of(powers.balls(stepper, time, tolerance)))
        law = self._evolution.bounds(time, tolerance, may_leap=False)  # it has not mixed yet
        middle, error = _midpoints(law if isinstance(law, BoundsArray) else BoundsArray.of(law))
        return self.of_floats(middle[None], error)

    def exact(self, time: int) -> Fraction:
        return from_flint(self.of(self._evolution.exact_powers.apply(self._evolution.start, time)))


class _Worst(_Distance):
    """All starts at once, by dense products: in floats while their error is small enough."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._powers, self._exact_powers = Powers(weights), ExactPowers(weights)
        self._squares: list[tuple[np.ndarray, float]] = []
        self._prefixes: dict[int, tuple[np.ndarray, float]] = {}

    def bounds(self, time: int, tolerance: Fraction) -> Bounds:
        size = self.weights.size
        if tolerance > 2.0**-30 and time * size < 1e-4 / ROUNDOFF:
            return self.of_floats(*self._float_power(time))
        with precision(self._powers.bits(time, tolerance)):
            squares = self._powers.squares(time, tolerance)
            power = reduce(arb_mat.__mul__, squares) if time else arb_mat(self._identity().tolist())
            return enclosure(reduce(arb.max, map(self.of, power.tolist())))

    def exact(self, time: int) -> Fraction:
        self._exact_powers.plan(time, self.weights.size, vectors=self.weights.size)
        columns = [self._exact_powers.apply(column, time) for column in self._identity()]
        return from_flint(max(map(self.of, zip(*columns))))

    def _identity(self) -> np.ndarray:
        return np.eye(self.weights.size, dtype=int)

    def _float_power(self, time: int) -> tuple[np.ndarray, float]:
        """Pᵗ, and a bound on the sum of the errors in a row. A search mostly costs one product."""
        if time == 0:
            return self._identity(), 0.0
        size, squares = self.weights.size, self._squares
        with progress.task(f"Mixing: {time:,} steps"):
            while len(squares) < time.bit_length():
                require_memory(40 * size**2, f"The mixing time of {size:,} states", _ADVICE)
                squares.append(_product(squares[-1], squares[-1]) if squares else self._dense())
            last = (time & -time).bit_length() - 1
            if (prefix := time - 2**last) == 0:
                return squares[last]
            base = self._prefixes.get(prefix) or self._float_power(prefix)
            self._prefixes = {prefix: base, time: _product(base, squares[last])}
        return self._prefixes[time]

    def _dense(self) -> tuple[np.ndarray, float]:
        lower, upper = self.weights.probabilities.floats()
        matrix, sources = np.zeros((self.weights.size,) * 2), self.weights.sources()
        np.add.at(matrix, (sources, self.weights.indices), upper)
        repeats = np.diff(self.weights.indptr).max()
        return matrix, 1.01 * (np.bincount(sources, upper - lower).max() + repeats * ROUNDOFF)


def _product(a: tuple[np.ndarray, float], b: tuple[np.ndarray, float]) -> tuple[np.ndarray, float]:
    """Rows sum to 1, so errors add, with n·u for a sum of n products in any order."""
    product = a[0] @ b[0]
    product[product < 2.0**-500] = 0  # subnormal numbers are slow; the spare roundoff covers these
    rounding = (len(product) + 1) * ROUNDOFF * (1 + a[1]) * (1 + b[1])
    return product, 1.001 * (a[1] + b[1] + a[1] * b[1] + rounding)


def _midpoints(law: BoundsArray) -> tuple[np.ndarray, float]:
    """Floats inside the bounds, and the sum of the widths."""
    lower, upper = law.floats()
    return (lower + upper) / 2, float((upper - lower).sum())


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    """A few rows at a time, so that the temporaries stay in the cache."""
    return np.array_split(rows, min(rows.size // 2**15 + 1, len(rows)))
