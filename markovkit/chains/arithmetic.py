"""Three kinds of number behind one interface, so that each formula is written once.

`Proven` holds vectors as BoundsArrays, `Rational` as arrays of exact fractions, and `Symbolic` as
arrays of rational functions. Vectors are indexed, added, multiplied and divided entry by entry.

P is the jump chain, Q is P on the states `inside`, and N = (I − Q)⁻¹. State i fires at the total
rate q_i, so a visit lasts 1/q_i on average. In discrete time q_i = 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
from flint import fmpq

from markovkit.chains import matrices
from markovkit.chains.matrices import Matrix
from markovkit.chains.results import Numbers
from markovkit.matrix import floods
from markovkit.matrix.rates import Rates
from markovkit.matrix.structure import Partition, Structure
from markovkit.matrix.vectors import ExactVector
from markovkit.matrix.whole_rows import whole_weights
from markovkit.numbers.bounds import RTOL
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import from_flint, to_flint, to_fraction
from markovkit.solve import System, stationary_visits

Vector = TypeVar("Vector", BoundsArray, np.ndarray)
Rows = np.ndarray | None
"""The states at which a result is wanted; None for all."""

_SEARCHED = 2**14  # states; up to here a search takes too little time to be worth sparing


class Law(Protocol):
    """The probabilities of a random start."""

    def bounds(self) -> BoundsArray: ...

    def fractions(self) -> list[Fraction]: ...


class Arithmetic(ABC, Generic[Vector]):
    """Vectors have an entry for each state, unless `at` picks some."""

    _last_system: tuple[np.ndarray, System] | None = None

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.graph = matrix, matrices.graph(matrix)
        self.size, self.is_continuous = self.graph.size, matrices.is_continuous(matrix)

    def on(self, matrix: Matrix) -> Self:
        """The same kind of number on another matrix."""
        return type(self)(matrix)

    @abstractmethod
    def integers(self, values: np.ndarray) -> Vector:
        """A vector of small integers, such as a mask."""

    @abstractmethod
    def constant(self, value: object) -> Vector:
        """One exact number ≥ 0, as a vector of length 1."""

    @abstractmethod
    def distribution(self, law: Law) -> Vector: ...

    @abstractmethod
    def parts(self, numbers: ExactVector) -> list[Vector]:
        """Numbers of either sign: as one vector, or as gains and then losses that are both ≥ 0."""

    @abstractmethod
    def sums(self, vector: Vector, groups: np.ndarray, count: int) -> Vector:
        """Entry g is the sum of the entries i with groups[i] = g."""

    @abstractmethod
    def chances(self, entries: np.ndarray) -> Vector:
        """The probabilities of some entries of `graph`."""

    @abstractmethod
    def step(self, vector: Vector, left: bool = False) -> Vector:
        """P·vector, or vector·P if `left`."""

    @abstractmethod
    def _total_rates(self) -> Vector: ...

    @abstractmethod
    def _solve(self, inside: np.ndarray, rhs: Vector | None, at: Rows, left: bool) -> Vector: ...

    @abstractmethod
    def difference(self, plus: Vector, minus: Vector) -> Numbers: ...

    def net(self, parts: list[Vector]) -> Numbers:
        """The answer to a linear question, from its answers for the `parts`."""
        return self.difference(*parts) if len(parts) == 2 else Numbers(parts[0])

    def probabilities(self, vector: Vector) -> Numbers:
        """An answer that is known to be at most 1."""
        return Numbers(vector)

    def total(self, vector: Vector) -> Vector:
        """The sum, as a vector of length 1."""
        return self.sums(vector, np.zeros(len(vector), np.int64), 1)

    @cached_property
    def rates(self) -> Vector:
        """The total rates q. A state that never fires has its loop at rate 1, to no effect."""
        rates, still = self._total_rates()[:], ~matrices.fires(self.matrix)
        rates[still] = self.integers(still[still])
        return rates

    def per_visit(self, vector: Vector) -> Vector:
        """From amounts per unit of time to amounts per visit, or from visits to time."""
        return vector / self.rates if self.is_continuous else vector

    def reach(
        self, target: np.ndarray, avoid: np.ndarray | None, roots: Rows
    ) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the states from which the target can come before `avoid`, and surely does.

        States that the roots cannot reach may be left out.
        """
        stopped = target if avoid is None else target | avoid
        if self.size > _SEARCHED and (masks := floods.reach(self.graph, stopped, target, roots)):
            return masks
        halted = Structure(self.graph, stopped, roots)
        trapped = halted.recurrent & ~target
        if not trapped.any():
            return halted.reached, halted.reached
        ends = halted.can_reach(target.astype(np.uint8) + 2 * trapped.astype(np.uint8))
        return ends % 2 == 1, ends == 1

    def solve(
        self, inside: np.ndarray, rhs: Vector | None = None, at: Rows = None, left: bool = False
    ) -> Vector:
        """N·rhs, or rhs·N if `left`. The default rhs is 1.

        The answer is zero outside, and rhs is not read there.
        """
        wanted = inside if at is None else inside[at]
        return self._solve(inside, rhs, at, left) if wanted.any() else self.integers(wanted)

    def accumulate(self, inside: np.ndarray, rate: Vector | None = None, at: Rows = None) -> Vector:
        """The mean total, until `inside` is left, of an amount per unit of time; by default 1."""
        if rate is None and self.is_continuous:
            rate = self.integers(inside)
        return self.solve(inside, None if rate is None else self.per_visit(rate), at)

    def exit_probability(self, inside: np.ndarray, into: np.ndarray, at: Rows = None) -> Vector:
        """The chance that the first state outside is in the mask `into`; zero outside."""
        return self.solve(inside, self.step(self.integers(into)), at)

    def stationary_visits(self, classes: Partition) -> Vector:
        """A vector that in each closed class is proportional to the stationary law of P.

        These are the mean visits between two visits to the class's first state (Lemma 21).
        """
        pins = np.zeros(self.size, bool)
        pins[classes.firsts] = True
        entries = self.step(self.integers(pins), left=True)
        visits = self.solve((classes.block >= 0) & ~pins, entries, left=True)
        visits[classes.firsts] = self.integers(np.ones(1))
        return visits

    def _system(self, inside: np.ndarray) -> System:
        """A formula's solves mostly share their system, and so its factors."""
        if self._last_system is None or self._last_system[0] is not inside:
            self._last_system = inside, System(self.graph, inside)
        return self._last_system[1]


class Proven(Arithmetic[BoundsArray]):
    """Each solve adds at most `tolerance` to the relative width. Numbers are never negative."""

    def __init__(self, matrix: Matrix, tolerance: float = RTOL) -> None:
        super().__init__(matrix)
        self.tolerance = tolerance

    def integers(self, values: np.ndarray) -> BoundsArray:
        return BoundsArray(values)

    def constant(self, value: object) -> BoundsArray:
        return BoundsArray.of([to_fraction(value)])

    def distribution(self, law: Law) -> BoundsArray:
        return law.bounds()

    def parts(self, numbers: ExactVector) -> list[BoundsArray]:
        sizes, negative = numbers.sizes(), numbers.signs() < 0
        return [sizes.masked(~negative), sizes.masked(negative)] if negative.any() else [sizes]

    def sums(self, vector: BoundsArray, groups: np.ndarray, count: int) -> BoundsArray:
        return vector.sums(groups, count)

    def chances(self, entries: np.ndarray) -> BoundsArray:
        return self.graph.probabilities[entries]

    def step(self, vector: BoundsArray, left: bool = False) -> BoundsArray:
        return self.graph.step(vector, left)

    def _total_rates(self) -> BoundsArray:
        assert isinstance(self.matrix, Rates)
        return self.matrix.totals

    def _solve(
        self, inside: np.ndarray, rhs: BoundsArray | None, at: Rows, left: bool
    ) -> BoundsArray:
        return self._system(inside).solve(rhs, at=at, left=left, rtol=self.tolerance)

    def exit_probability(
        self, inside: np.ndarray, into: np.ndarray, at: Rows = None
    ) -> BoundsArray:
        return self._system(inside).exit_probability(into, at=at, rtol=self.tolerance)

    def stationary_visits(self, classes: Partition) -> BoundsArray:
        return stationary_visits(self.graph, classes, self.tolerance)

    def difference(self, plus: BoundsArray, minus: BoundsArray) -> Numbers:
        """A size and a sign. Where the sign is in doubt the size starts at 0, so it is too wide."""
        return Numbers(*plus.difference(minus))

    def probabilities(self, vector: BoundsArray) -> Numbers:
        return Numbers(vector.clip(upper=1))


class Rational(Arithmetic[np.ndarray]):
    def number(self, value: object, what: str = "value") -> object:
        return to_flint(to_fraction(value, what))

    def public(self, value: object) -> object:
        """One number, in the type that users get."""
        return from_flint(value) if isinstance(value, fmpq) else value

    def integers(self, values: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(values, return_inverse=True)
        return objects(self.number(int(value)) for value in distinct)[places]

    def constant(self, value: object) -> np.ndarray:
        return objects([self.number(value)])

    def distribution(self, law: Law) -> np.ndarray:
        return objects(map(self.number, law.fractions()))

    def parts(self, numbers: ExactVector) -> list[np.ndarray]:
        values = objects(self.number(value, "a reward") for value in numbers.values.tolist())
        return [values[numbers.codes]]

    def sums(self, vector: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
        totals = self.integers(np.zeros(count))
        np.add.at(totals, groups, vector)
        return totals

    def chances(self, entries: np.ndarray) -> np.ndarray:
        weights, totals = self._integer_weights
        sources = self.graph.indptr.searchsorted(entries, side="right") - 1
        return objects(map(fmpq, weights[entries].tolist(), totals[sources].tolist()))

    def step(self, vector: np.ndarray, left: bool = False) -> np.ndarray:
        sources, targets = self.graph.sources(), self.graph.indices
        read, write = (sources, targets) if left else (targets, sources)
        entries = np.flatnonzero(vector.astype(bool)[read])
        return self.sums(self.chances(entries) * vector[read[entries]], write[entries], self.size)

    @cached_property
    def _integer_weights(self) -> tuple[np.ndarray, np.ndarray]:
        weights = whole_weights(self.graph)
        return weights, np.add.reduceat(weights, self.graph.indptr[:-1])

    def _total_rates(self) -> np.ndarray:
        assert isinstance(self.matrix, Rates)
        integers, unit = self.matrix.integers
        totals = np.add.reduceat(integers, self.graph.indptr[:-1])
        return objects(map(fmpq, totals.tolist())) * self.constant(unit)

    def _solve(
        self, inside: np.ndarray, rhs: np.ndarray | None, at: Rows, left: bool
    ) -> np.ndarray:
        zero = Fraction(0)
        given = None if rhs is None else [from_flint(value) if value else zero for value in rhs]
        return objects(map(to_flint, self._system(inside).solve_exact(given, at=at, left=left)))

    def difference(self, plus: np.ndarray, minus: np.ndarray) -> Numbers:
        return Numbers(plus - minus)


def objects(values: Iterable[object]) -> np.ndarray:
    return np.fromiter(values, object)
