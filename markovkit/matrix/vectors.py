"""A long vector of exact numbers with few distinct ones: entry i is values[codes[i]]."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.floats import ROUNDOFF
from markovkit.numbers.rationals import to_fraction


@dataclass(frozen=True, eq=False)
class ExactVector:
    """`values` holds Fractions and ints (dtype object), or finite float64s, each of which stands
    for its shortest decimal. They need not be distinct. A symbolic chain's rewards may be SymPy
    expressions.
    """

    values: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, values: Iterable[object], codes: np.ndarray) -> "ExactVector":
        return cls(np.fromiter(values, object), codes)

    @classmethod
    def constant(cls, value: Fraction | int, size: int) -> "ExactVector":
        return cls.of([value], np.zeros(size, np.int32))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: int) -> Fraction:
        return to_fraction(self.values[self.codes[index]])

    def take(self, indices: np.ndarray) -> "ExactVector":
        return ExactVector(self.values, self.codes[indices])

    def fractions(self) -> list[Fraction]:
        """The `values`, exactly."""
        return [to_fraction(value) for value in self.values.tolist()]

    def signs(self) -> np.ndarray:
        """−1, 0 or 1 for each entry."""
        if self.values.dtype == object:
            return np.array(list(map(_sign, self.values)), np.int8)[self.codes]
        return np.sign(self.values).astype(np.int8)[self.codes]

    def sizes(self) -> BoundsArray:
        """Bounds on each entry's absolute value."""
        sizes = np.abs(self.values)
        if sizes.dtype == np.float64 and ((sizes == 0) | (sizes > 1e-300)).all():
            # A normal float is within half a unit of its shortest decimal.
            return BoundsArray(sizes).widened(ROUNDOFF)[self.codes]
        return BoundsArray.of(map(abs, self.fractions()))[self.codes]


def _sign(value: Fraction) -> int:
    """An expression counts as negative unless it is known to be positive."""
    if hasattr(value, "is_positive"):
        return 1 if value.is_positive else -1
    return (value > 0) - (value < 0)
