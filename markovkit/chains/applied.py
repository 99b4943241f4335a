"""The formulas on a matrix that is applied without being stored, such as a process's stencil.

It serves means and probabilities. A formula that needs more has the matrix stored for it.
"""

from functools import cached_property
from typing import Protocol

import numpy as np

from markovkit.chains import matrices
from markovkit.chains.arithmetic import Proven, Rows
from markovkit.chains.matrices import Matrix
from markovkit.matrix.rates import Rates
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray


class Solver(Protocol):
    """The two calls of `solve.System`, with `rhs` per step or per unit of time."""

    def solve(self, rhs: BoundsArray | None, *, at: Rows, rtol: float) -> BoundsArray: ...

    def exit_probability(self, into: np.ndarray, *, at: Rows, rtol: float) -> BoundsArray: ...


class Operator(Protocol):
    @property
    def size(self) -> int: ...

    @property
    def is_continuous(self) -> bool: ...

    def reach(
        self, target: np.ndarray, avoid: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """As `Arithmetic.reach`, or None if only a search of the stored matrix can tell."""

    def system(self, inside: np.ndarray) -> Solver: ...

    def stored(self) -> Weights | Rates:
        """The same matrix on the same states."""


class Applied(Proven):
    def __init__(self, operator: Operator, tolerance: float) -> None:
        self._operator, self.tolerance = operator, tolerance
        self.size, self.is_continuous = operator.size, operator.is_continuous

    @cached_property
    def matrix(self) -> Weights | Rates:  # type: ignore[override]
        return self._operator.stored()

    @cached_property
    def graph(self) -> Weights:  # type: ignore[override]
        return matrices.graph(self.matrix)

    def on(self, matrix: Matrix) -> Proven:  # type: ignore[override]
        return Proven(matrix)

    def reach(
        self, target: np.ndarray, avoid: np.ndarray | None, roots: Rows
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._operator.reach(target, avoid) or super().reach(target, avoid, roots)

    def accumulate(
        self, inside: np.ndarray, rate: BoundsArray | None = None, at: Rows = None
    ) -> BoundsArray:
        if not (wanted := inside if at is None else inside[at]).any():
            return self.integers(wanted)
        return self._operator.system(inside).solve(rate, at=at, rtol=self.tolerance)

    def exit_probability(
        self, inside: np.ndarray, into: np.ndarray, at: Rows = None
    ) -> BoundsArray:
        return self._operator.system(inside).exit_probability(into, at=at, rtol=self.tolerance)
