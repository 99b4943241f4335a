"""Polynomials that count the work of their products, so that a hopeless elimination stops.

The size of a symbolic answer cannot be told from the matrix: thirty symbols may give thirty terms
or a billion. Work is counted, not timed, so a job is refused on every machine or on none.
"""

from typing import cast

from flint import fmpz_mpoly

from markovkit.errors import TooLargeError
from markovkit.machine import require_memory

MAX_PRODUCT = 10**8  # roughly, products of machine words
MAX_WORK = 10**11
ADVICE = "Put numbers in for some symbols with chain.subs(...)."
_DENSE_COST = 30  # for each term, in one variable, where products are made by a fast transform
_SPARSE_COST = 10  # for each pair of terms, in several variables


class Meter:
    def __init__(self) -> None:
        self.work = 0

    def charge(self, a: fmpz_mpoly, b: fmpz_mpoly) -> None:
        """Count a·b before it is made. Coefficients grow with the degree, so that stands in."""
        if (work := len(a) * len(b)) > 1000:
            if a.context().nvars() == 1:
                work = min(work, _DENSE_COST * (len(a) + len(b)))
            else:
                work *= _SPARSE_COST
            work *= 1 + int(a.total_degree()) // 32
        work += 200  # the interpreter's share
        before, self.work = self.work, self.work + work
        if work > MAX_PRODUCT or self.work > MAX_WORK:
            raise TooLargeError(
                f"this symbolic answer is too large: on the way to it, polynomials of {len(a):,} "
                f"and {len(b):,} terms are multiplied. {ADVICE}"
            )
        if before >> 23 != self.work >> 23:
            require_memory(2**28, "Going on with this symbolic answer", ADVICE)


class Metered:
    """A polynomial with just the operations that `solve_over_ring` uses."""

    __slots__ = ("meter", "value")

    def __init__(self, value: fmpz_mpoly, meter: Meter) -> None:
        self.value, self.meter = value, meter

    def __mul__(self, other: "Metered") -> "Metered":
        self.meter.charge(self.value, other.value)
        return Metered(self.value * other.value, self.meter)

    def __floordiv__(self, other: "Metered") -> "Metered":
        return Metered(self.value / other.value, self.meter)  # each division is exact

    def __add__(self, other: "Metered") -> "Metered":
        return Metered(self.value + other.value, self.meter)

    def __radd__(self, zero: int) -> "Metered":
        return self

    def __sub__(self, other: "Metered") -> "Metered":
        return Metered(self.value - other.value, self.meter)

    def __neg__(self) -> "Metered":
        return Metered(-self.value, self.meter)

    def __bool__(self) -> bool:
        return bool(self.value)


def solve_polynomials(
    rows: list[dict[int, fmpz_mpoly]], rhs: list[fmpz_mpoly], at: list[int]
) -> tuple[list[fmpz_mpoly], fmpz_mpoly]:
    """`solve_over_ring`, or TooLargeError."""
    from markovkit.solve.ring_elimination import solve_over_ring

    meter = Meter()
    # They stand in for polynomials there.
    metered = [{j: cast(fmpz_mpoly, Metered(x, meter)) for j, x in row.items()} for row in rows]
    given = [cast(fmpz_mpoly, Metered(value, meter)) for value in rhs]
    tops, determinant = solve_over_ring(metered, given, at)
    return [cast(Metered, top).value for top in tops], cast(Metered, determinant).value
