"""Finding out that a vertex rule's rates are linear in its neighbourhood, as an epidemic's are.

Such a rule needs no table of neighbourhoods. Its function is run once for each letter, on stand-ins
that can only be added and scaled, so whatever it returns holds for all values.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import Self

from markovkit.process import probes
from markovkit.process.rules import Rule


class Linear(probes.StandIn, Fraction):
    """constant + Σ slopes[letter] × (the weight of the neighbours that hold the letter)

    To `isinstance` it is a Fraction, as the true weights are. But it has no numerator, so each
    method that it inherits fails as soon as it needs the value.
    """

    constant: Fraction
    slopes: tuple[Fraction, ...]

    def __new__(cls, constant: Fraction, slopes: tuple[Fraction, ...]) -> Self:
        form = object.__new__(cls)
        form.constant, form.slopes = constant, slopes
        return form

    def __add__(self, other: object) -> "Linear":  # type: ignore[override]
        if not isinstance(other, Linear):
            return Linear(self.constant + _rational(other), self.slopes)
        slopes = tuple(a + b for a, b in zip(self.slopes, other.slopes))
        return Linear(self.constant + other.constant, slopes)

    def __mul__(self, other: object) -> "Linear":  # type: ignore[override]
        factor = _rational(other)
        return Linear(self.constant * factor, tuple(slope * factor for slope in self.slopes))

    def __truediv__(self, other: object) -> "Linear":  # type: ignore[override]
        return self * (1 / _rational(other))

    __radd__, __rmul__ = __add__, __mul__  # type: ignore[assignment]

    def at(self, around: list[Fraction]) -> Fraction:
        return self.constant + sum(slope * weight for slope, weight in zip(self.slopes, around))


def linear_rates(rule: Rule) -> dict[tuple[int, int], Linear] | None:
    """The rate of each change (before, after), if all are linear with no negative coefficient."""
    if not rule.is_continuous:
        return None
    letters = range(len(rule.letters))
    try:
        rates = {(s, t): rate for s in letters for t, rate in _row(rule, s).items() if t != s}
        around = [Fraction(2 + letter) for letter in letters]
        at_one_point = {(s, t): x for s in letters for t, x in rule.outcomes(s, around).items()}
    except Exception:  # the table then calls the function in earnest, and reports any fault
        return None
    expected = {change: rate.at(around) for change, rate in rates.items() if rate.at(around)}
    is_valid = all(min(rate.constant, *rate.slopes) >= 0 for rate in rates.values())
    return rates if is_valid and expected == at_one_point else None


def _row(rule: Rule, own: int) -> dict[int, Linear]:
    function, letters = rule.function, rule.letters
    assert function is not None
    around = {c: Linear(Fraction(0), tuple(Fraction(c == d) for d in letters)) for c in letters}
    row = probes.watched(lambda: function(letters[own], around))  # type: ignore[arg-type]
    if not isinstance(row, Mapping):
        raise TypeError("the rule's answer is not a mapping")
    zero = Linear(Fraction(0), (Fraction(0),) * len(letters))
    return {letters.number(letter): zero + rate for letter, rate in row.items()}


def _rational(value: object) -> Fraction:
    """Floats are left out, since their products are rounded."""
    if not isinstance(value, int | Fraction):
        raise TypeError("the rates are not linear with rational coefficients")
    return Fraction(value)
