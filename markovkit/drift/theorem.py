"""What the certificates prove about the absorption time T.

Let ψ vanish at all plus, be at least ψmin > 0 elsewhere, and satisfy E[ψ'] ≤ (1 - ρ) ψ. With
S = ψ(start)/ψmin, Markov's inequality gives P(T > t) ≤ S (1 - ρ)^t, and the multiplicative drift
theorem gives E[T] ≤ (1 + log S)/ρ. docs/drift.md proves these, and the others here.

Every bound is evaluated in ball arithmetic, and rounded to the safe side.
"""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from flint import arb

from markovkit.errors import InputError
from markovkit.numbers.rationals import (
    decimal_power,
    decimal_text,
    fraction_text,
    from_point,
    precision,
    to_flint,
    to_fraction,
    whole_number,
)

SMALLEST_TAIL = Fraction(1, 10**1000)
_EDGES = {"cycle": "n", "path": "(n - 1)"}
LARGEST_COMPLETE = 10**15  # a Decimal's exponent has 18 digits
_BITS = 128  # whatever precision the caller has set for python-flint


def _rounded_up(ball: arb) -> Fraction:
    return Fraction(decimal_text(from_point(ball.upper()), 12, "up"))


def _decimal(ball: arb, rounding: str) -> Decimal:
    """A positive ball, rounded "down" or "up". It may have too many digits for a Fraction."""
    power = math.floor(from_point((ball.log() / arb(10).log()).mid()))
    scaled = ball / arb(10) ** power
    end = from_point(scaled.upper() if rounding == "up" else scaled.lower())
    return Decimal(f"{decimal_text(end, 12, rounding)}e{power}")


def _ball(value: Fraction) -> arb:
    return arb(to_flint(value))


def _log(value: Fraction) -> arb:
    """To full relative accuracy, however near the value is to 0 or to 1."""
    return _ball(value - 1).log1p() if 2 * value > 1 else _ball(value).log()


@precision(_BITS)
def geometric_tail(spread: Fraction, contraction: Fraction, steps: int) -> Fraction:
    """An upper bound on min(1, S (1 - ρ)^t)."""
    if steps == 0 or contraction == 1:
        return Fraction(1 if steps == 0 else 0)
    exponent = _log(spread) + steps * _log(1 - contraction)
    if not exponent < 0:
        return Fraction(1)
    if exponent < _log(SMALLEST_TAIL):
        return SMALLEST_TAIL
    return min(Fraction(1), _rounded_up(exponent.exp()))


@precision(_BITS)
def geometric_mean(spread: Fraction, contraction: Fraction) -> Fraction:
    """An upper bound on (1 + log S)/ρ."""
    return _rounded_up(1 + _log(spread)) / contraction


@dataclass(frozen=True)
class Theorem:
    """An upper bound on cycles or paths with n ≥ `shortest`, from every start.

    With e edges, ρ ≥ rate/e and S ≤ constant · n.

    >>> Theorem(rate=Fraction(5, 24), constant=Fraction(1, 2), shortest=3).steps(1000, "1/100")
    51935
    """

    rate: Fraction
    constant: Fraction
    shortest: int
    graph: str = "cycle"

    def tail_bound(self, n: int, steps: int) -> Fraction:
        """An upper bound on P(T > steps)."""
        return geometric_tail(*self._constants(n), whole_number(steps, 0, "steps"))

    def mean_bound(self, n: int) -> Fraction:
        """An upper bound on E[T]."""
        return geometric_mean(*self._constants(n))

    @precision(_BITS)
    def mean_bounds(self, n: int) -> tuple[None, Decimal]:
        """No lower bound on E[T], and the upper bound as a decimal."""
        return None, _decimal(_ball(self.mean_bound(n)), "up")

    @precision(_BITS)
    def steps(self, n: int, eps: Fraction | float | str) -> int:
        """A number of steps t with P(T > t) ≤ eps."""
        if not 0 < (chance := to_fraction(eps, "eps")) < 1:
            raise InputError("eps must lie strictly between 0 and 1")
        spread, contraction = self._constants(n)
        return math.ceil(_rounded_up(_log(spread / chance)) / contraction)

    def _constants(self, n: int) -> tuple[Fraction, Fraction]:
        n = whole_number(n, self.shortest, f"the length of the {self.graph}")
        return self.constant * n, self.rate / _edges(self.graph, n)

    def __str__(self) -> str:
        return (
            f"on every {self.graph} with n ≥ {self.shortest}, from every start, P(T > t) ≤ ε once "
            f"t ≥ {_text(1 / self.rate, 'up')} {_EDGES[self.graph]} "
            f"log({_text(self.constant, 'up')} n/ε)"
        )


@dataclass(frozen=True)
class LowerTheorem:
    """From all minus, with n ≥ `shortest` and e edges, E[T] ≥ (e/rate) log(1 + constant · n).

    >>> LowerTheorem(rate=Fraction(1, 4), constant=Fraction(1, 100), shortest=10).mean_bounds(1000)
    (Decimal('9591.58109119'), None)
    """

    rate: Fraction
    constant: Fraction
    shortest: int
    graph: str = "cycle"

    @precision(_BITS)
    def mean_bounds(self, n: int) -> tuple[Decimal, None]:
        """The lower bound on E[T] from all minus, and no upper bound."""
        n = whole_number(n, self.shortest, f"the length of the {self.graph}")
        bound = _ball(_edges(self.graph, n) / self.rate) * _log(1 + self.constant * n)
        return _decimal(bound, "down"), None

    def __str__(self) -> str:
        return (
            f"on every {self.graph} with n ≥ {self.shortest}, from all minus, "
            f"E[T] ≥ {_text(1 / self.rate, 'down')} {_EDGES[self.graph]} "
            f"log(1 + {_text(self.constant, 'down')} n)"
        )


@dataclass(frozen=True)
class GrowthTheorem:
    """On complete graphs with n ≥ 4, from all minus, a cⁿ ≤ E[T] ≤ B n⁵ Gⁿ ≤ b Cⁿ.

    From m minuses, P(T ≤ t) ≤ t/(a cⁿ) + (n - m)/(2 a cᵐ).

    >>> from markovkit.drift import find_growth_certificate
    >>> theorem = find_growth_certificate().check().theorem
    >>> theorem.early_bound(100, steps=10**9) < Fraction(1, 1000)
    True
    """

    a: Fraction
    c: Fraction
    B: Fraction
    G: Fraction
    C: Fraction
    shortest: int = 4

    @property
    @precision(_BITS)
    def b(self) -> Fraction:
        """The greatest value of B n⁵ (G/C)ⁿ over real n, rounded up."""
        return _rounded_up(_ball(self.B) * (5 / (arb(1).exp() * _log(self.C / self.G))) ** 5)

    @precision(_BITS)
    def mean_bounds(self, n: int) -> tuple[Decimal, Decimal]:
        """a cⁿ and B n⁵ Gⁿ, which enclose E[T] from all minus."""
        n = whole_number(n, self.shortest, "the size of the complete graph", LARGEST_COMPLETE)
        lower, upper = _ball(self.a) * _ball(self.c) ** n, _ball(self.B) * _ball(self.G) ** n
        return _decimal(lower, "down"), _decimal(upper * n**5, "up")

    @precision(_BITS)
    def early_bound(self, n: int, steps: int, minuses: int | None = None) -> Fraction:
        """An upper bound on P(T ≤ steps), from a start with so many minuses; by default, n."""
        n = whole_number(n, self.shortest, "the size of the complete graph", LARGEST_COMPLETE)
        m = n if minuses is None else whole_number(minuses, 0, "the number of minuses", n)
        a, c = _ball(self.a), _ball(self.c)
        chance = whole_number(steps, 0, "steps") / (a * c**n) + (n - m) / (2 * a * c**m)
        if chance < _ball(SMALLEST_TAIL):
            return SMALLEST_TAIL
        return min(Fraction(1), _rounded_up(chance))

    @property
    def early(self) -> str:
        """The bound on early absorption, in the form of Theorem 2 of Dyer et al."""
        a, c = decimal_text(self.a, 3, "down"), _growth_text(self.c, "down")
        return (
            f"from m minuses, P(T ≤ t) ≤ t/({a} · {c}^n) + (n - m)/(2 · {a} · {c}^m); so from at "
            f"most 0.61 n pluses, T > γ^n with probability 1 - o(1), for every γ < {c}"
        )

    def __str__(self) -> str:
        a, c = decimal_text(self.a, 3, "down"), _growth_text(self.c, "down")
        B, b = (decimal_text(x, 3, "up") for x in (self.B, self.b))
        G, C = (_growth_text(x, "up") for x in (self.G, self.C))
        return (
            f"on every complete graph with n ≥ {self.shortest}, from all minus, "
            f"{a} · {c}^n ≤ E[T] ≤ {b} · {C}^n, and E[T] ≤ {B} n^5 · {G}^n"
        )


def _edges(graph: str, n: int) -> int:
    return n - 1 if graph == "path" else n


def _growth_text(growth: Fraction, rounding: str) -> str:
    """Enough digits to show how far it lies above 1."""
    return decimal_text(growth, 4 - min(decimal_power(growth - 1), -1), rounding)


def _text(value: Fraction, rounding: str) -> str:
    """A short fraction as it is, and any other rounded in the direction that keeps a claim true."""
    text = fraction_text(value)
    if len(text) > 7:
        return decimal_text(value, 5, rounding)
    return text if value.denominator == 1 else f"({text})"
