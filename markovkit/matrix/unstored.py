"""A matrix of whole weights that is applied without being stored.

W holds the weights between different states, D is the diagonal of W's row sums, and A = D − W.
With the weight that stays put, row i adds up to totals[i], so I − P = A / totals.
"""

from typing import Protocol

import numpy as np


class Unstored(Protocol):
    """Bounds rest on `totals`, `max_diagonal` and `apply`. A faulty `sweep` costs only time."""

    @property
    def size(self) -> int:
        """The number of states."""

    @property
    def totals(self) -> int | np.ndarray:
        """Whole numbers below 2**53, one for all rows or one for each.

        For rates, the weight that stands for a rate of 1.
        """

    @property
    def max_diagonal(self) -> int:
        """At least every entry of D. Each of its bits is one bit fewer gained in a round."""

    @property
    def precisions(self) -> tuple[type[np.floating], ...]:
        """The types that `sweep` takes, the fastest first."""

    def apply(self, x: np.ndarray, out: np.ndarray) -> None:
        """out = A x in every row, in float64, by sums and products alone and in any order."""

    def sweep(self, x: np.ndarray, b: np.ndarray | None, inside: np.ndarray) -> None:
        """About one Gauss-Seidel sweep on A x = b, in place. None means b = 0.

        x is zero outside the mask `inside`, and is left so.
        """
