"""Certificates of exponential growth on complete graphs: a cⁿ ≤ E[T] ≤ b Cⁿ from all minus.

`growth_checker` defines their rows, and decides. The search here only proposes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Self, cast

import numpy as np

from markovkit.drift import growth_checker, stored
from markovkit.drift.certificate import Certificate
from markovkit.drift.growth_checker import Chances, Row
from markovkit.drift.rings import RuleLike, moves_of, numeric_rule
from markovkit.drift.stored import NoCertificateError, Stored, Verdict, read_number, read_table
from markovkit.drift.theorem import GrowthTheorem
from markovkit.errors import InputError, PrecisionError, TooLargeError
from markovkit.files import PathLike
from markovkit.numbers.rationals import decimal_text, fraction_text, from_point, precision
from markovkit.process.rules import Rule

MAX_ROWS, MAX_DIGITS = 100_000, 100
_BITS = 128
_SHARES = [Fraction(k, 4000) ** 2 for k in range(10, 4000)]  # closest where the ratio is steepest
_ROOM = Fraction("1.0008")  # C/G, which pays for the factor n⁵


@dataclass(frozen=True, repr=False)
class GrowthCertificate(Stored):
    """A well-formed claim, which may be false: `check` decides. Numbers may be given as text.

    lower, upper: c and C.
    ratios: the rows (share of minuses, low ratio, high ratio).
    rule: a pair rule in two letters.

    >>> GrowthCertificate("1.1", 1000, [("1/4", 2, 2)]).check().holds
    True
    """

    lower: Fraction
    upper: Fraction
    ratios: Sequence[Row]
    rule: Rule = field(default_factory=Rule.hcr)

    def __post_init__(self) -> None:
        rows = self.ratios if isinstance(self.ratios, list | tuple) else ()
        if not rows or not all(isinstance(row, list | tuple) and len(row) == 3 for row in rows):
            raise InputError("the ratios must be a list of rows [share, low, high]")
        if len(rows) > MAX_ROWS:
            raise TooLargeError(f"a certificate is limited to {MAX_ROWS:,} rows of ratios")
        read = {
            "lower": _number(self.lower, "the lower growth"),
            "upper": _number(self.upper, "the upper growth"),
            "ratios": tuple(tuple(_number(x, "a share or a ratio") for x in row) for row in rows),
            "rule": numeric_rule(self.rule),
        }
        for name, value in read.items():
            object.__setattr__(self, name, value)
        if min(self.lower, self.upper) <= 1:
            raise InputError("the growth must be above 1, or it is not exponential")

    @precision(_BITS)
    def check(self) -> Verdict[GrowthTheorem]:
        """Decide whether the rows prove the claim for every n ≥ 4."""
        q = _chances(self.rule)
        if fault := growth_checker.fault(q, self.ratios, self.lower, self.upper):
            return Verdict(None, fault)
        _, low, high = self.ratios[0]
        a, B = 1 / (2 * self.lower * low**2), high**2 / (2 * growth_checker.finish(q) ** 2)
        G = from_point(growth_checker.log_growth(self.ratios)[1].exp().upper())
        if self.upper <= G:
            raise PrecisionError("the upper growth is too close to the least that the rows allow")
        return Verdict(GrowthTheorem(a, self.lower, B, G, self.upper), None)

    def to_json(self) -> dict[str, object]:
        """A dictionary for `json.dumps`."""
        return {
            "version": 2,
            "graph": "complete",
            "rule": self.rule.to_json(),
            "growth": {"lower": fraction_text(self.lower), "upper": fraction_text(self.upper)},
            "ratios": [list(map(fraction_text, row)) for row in self.ratios],
        }

    @classmethod
    def from_json(cls, document: object) -> Self:
        """Read what `to_json` gives. Unknown keys are ignored; the rule is hcr unless given."""
        given = read_table(document, "a certificate")
        if not stored.is_about_complete_graphs(given):
            raise InputError("this is not about complete graphs; read it with load_certificate")
        stored.require_keys(given, ("growth", "ratios"))
        growth = read_table(given["growth"], "the growth")
        lower, upper = (_number(growth.get(end), f"the {end} growth") for end in ("lower", "upper"))
        return cls(lower, upper, cast(list[Row], given["ratios"]), stored.read_rule(given))

    def __repr__(self) -> str:
        return f"GrowthCertificate({self.rule.name!r}, lower={self.lower}, upper={self.upper})"


def load_certificate(path: PathLike) -> Certificate | GrowthCertificate:
    """Read a drift certificate of any kind from the file at `path`, without checking its claim.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     find_growth_certificate().save(f"{folder}/complete.json")
    ...     load_certificate(f"{folder}/complete.json").check().holds
    True
    """
    document = stored.read_document(path)
    kind = GrowthCertificate if stored.is_about_complete_graphs(document) else Certificate
    return kind.from_json(document)


@precision(_BITS)
def find_growth_certificate(rule: RuleLike = "hcr") -> GrowthCertificate:
    """The checked certificate of a rule's growth on complete graphs, to about three digits.

    rule: a pair rule in two letters, as a name, a table, a file or a Rule.

    >>> found = find_growth_certificate("hcr")
    >>> float(found.lower), float(found.upper)
    (1.5215, 1.5237)
    """
    rule = numeric_rule(rule)
    q = _chances(rule)
    if growth_checker.finish(q) == 0:
        raise NoCertificateError(
            f"under {rule.name} one or two minuses cannot be gone within two steps, which the "
            "proof for complete graphs needs"
        )
    rows: list[Row] = []
    for x, root in zip(_SHARES, map(Fraction, _roots(q))):
        low, high = (Fraction(decimal_text(root * Fraction(f), 8)) for f in (1 - 1e-7, 1 + 1e-7))
        rows.append((x, max(low, Fraction(1)), high))
        if root == 1:
            break
    below, above = growth_checker.log_growth(rows)
    lower = 1 + Fraction(decimal_text(from_point(below.expm1().lower()), 4, "down"))
    if lower <= 1:
        raise NoCertificateError(
            f"under {rule.name} no share of minuses from {float(_SHARES[0])} up tends to rise, so "
            "no exponential growth was found"
        )
    upper = Fraction(decimal_text(from_point(above.exp().upper()) * _ROOM, 5, "up"))
    found = GrowthCertificate(lower, upper, rows, rule)
    if fault := found.check().counterexample:
        raise PrecisionError(f"floats did not find the ratios for {rule.name}: {fault}")
    return found


def _roots(q: Chances) -> np.ndarray:
    """For each share, the least z ≥ 1 whose balance is not positive, by bisection in floats."""
    shares, chances = np.array(_SHARES, float), np.array(q, float).tolist()
    low, high = np.ones(len(shares)), np.full(len(shares), 1e80)
    for _ in range(80):
        middle = np.sqrt(low * high)
        rises = growth_checker.balance(chances, cast(Fraction, shares), cast(Fraction, middle)) > 0
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    return low


def _chances(rule: Rule) -> Chances:
    """The rule as it acts on the number of minuses in a pair. Both mixed pairs act alike."""
    moves, q = moves_of(rule), [[Fraction(0)] * 3 for _ in range(3)]
    for pair in "++", "+-", "--":
        for new, p in moves[pair].items():
            q[pair.count("-")][new.count("-")] += p
    return q


def _number(value: object, what: str) -> Fraction:
    number = read_number(value, what)
    if max(abs(number.numerator), number.denominator) >= 10**MAX_DIGITS:
        raise TooLargeError(f"{what} is limited to {MAX_DIGITS} digits above and below the line")
    return number
