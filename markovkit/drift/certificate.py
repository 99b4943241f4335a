"""Drift certificates, and the JSON files that hold them.

`weights` gives a number to each word of `window` = K letters over "+-": zero to all plus, and
positive to the rest. With ψ the sum of the weights of a ring's n windows, the certificate asserts
E[ψ'] ≤ (1 - rate/n) ψ on every cycle with n ≥ K + 2. `short_cycles` asserts the same of shorter
cycles, and gives ψ outright at one rotation of each of their states.

A file needs only `window`, `rate` and `weights`. Every release must read every earlier version.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from flint import fmpz

from markovkit.drift import checker
from markovkit.drift.rings import Counterexample, canonical, moves_of, necklaces, numeric_rule
from markovkit.drift.theorem import Theorem
from markovkit.errors import InputError, TooLargeError
from markovkit.files import PathLike, parse_json, read_text, replacing
from markovkit.numbers.rationals import fraction_text, to_flint, to_fraction, whole_number
from markovkit.process.rules import NAMED, Rule

FORMAT_VERSION = 1
MAX_CHECKED_WINDOW = 14
MAX_TOTAL_DIGITS = 40_000_000  # over all 2^K weights, on a common denominator
SHORTEST_CYCLE = 3
KEYS = "window", "rate", "weights", "rule", "short_cycles", "version"


@dataclass(frozen=True)
class Verdict:
    """The theorem if the certificate is true, and a ring that breaks it if not."""

    theorem: Theorem | None
    counterexample: Counterexample | None

    @property
    def holds(self) -> bool:
        return self.counterexample is None

    def __bool__(self) -> bool:
        return self.holds


@dataclass(frozen=True, repr=False)
class Certificate:
    """A well-formed claim, which may be false: `check` decides. Numbers may be given as text."""

    window: int
    rate: Fraction
    weights: Mapping[str, Fraction]
    rule: Rule = field(default_factory=Rule.hcr)
    short_cycles: Mapping[str, Fraction] = field(default_factory=dict)

    def __post_init__(self) -> None:
        window = whole_number(self.window, 1, "the window")
        if window > MAX_CHECKED_WINDOW:
            raise TooLargeError(f"windows of up to {MAX_CHECKED_WINDOW} sites can be checked")
        if (rate := _number(self.rate, "the rate")) <= 0:
            raise InputError("the rate must be positive, or the certificate asserts nothing")
        given = _table(self.short_cycles, "short_cycles")
        lengths = sorted({len(ring) for ring in given} & set(range(SHORTEST_CYCLE, window + 2)))
        rings = [ring for n in lengths for ring in necklaces(n)]
        read = {
            "window": window,
            "rate": rate,
            "weights": _potential(self.weights, checker.words(window), "weights"),
            "rule": numeric_rule(self.rule),
            "short_cycles": _potential(given, rings, "short_cycles"),
        }
        for name, value in read.items():
            object.__setattr__(self, name, value)

    def potential(self, ring: str) -> Fraction:
        """ψ of a ring such as "--+++-++++"."""
        if set(ring) <= {"+", "-"} and len(ring) >= self.window + 2:
            windows = (turned[: self.window] for turned in checker.rotations(ring))
            return sum((self.weights[word] for word in windows), Fraction())
        if ring and canonical(ring) in self.short_cycles:
            return self.short_cycles[canonical(ring)]
        raise InputError(f"the certificate gives no potential to {ring!r:.60}")

    def check(self) -> Verdict:
        """Decide the claim exactly, for every n that it covers."""
        self.__post_init__()  # the tables are plain dictionaries, and may have been edited since
        moves = moves_of(self.rule)
        rate, quick = to_flint(self.rate), {pair: _quick(row) for pair, row in moves.items()}
        ring = checker.false_long_ring(self.window, rate, self._whole_weights(), quick)
        ring = ring or checker.false_short_ring(rate, _quick(self.short_cycles), quick)
        if ring is None:
            return Verdict(self._theorem(), None)
        n, now = len(ring), self.potential(ring)
        expected = now + checker.ring_drift(ring, self.potential, moves) / n
        reason = f"the certificate allows at most {fraction_text((1 - self.rate / n) * now)}"
        return Verdict(None, Counterexample(canonical(ring), now, expected, reason))

    def _whole_weights(self) -> dict[str, Any]:
        """A multiple of ψ has the same rate, and sums of whole numbers need no reducing."""
        chances = [p for row in self.rule.table.values() for p in row.values()]
        numbers = *self.weights.values(), self.rate, *chances
        scale, digits = fmpz(1), MAX_TOTAL_DIGITS >> self.window
        room = digits * math.log2(10) - int(max(numbers)).bit_length()
        for number in numbers:
            if (scale := scale.lcm(number.denominator)).bit_length() > room:
                raise TooLargeError(
                    f"at window {self.window}, numbers are limited to about {digits:,} digits over "
                    "their common denominator; round the weights to decimals"
                )
        return {word: scale * weight for word, weight in _quick(self.weights).items()}

    def _theorem(self) -> Theorem:
        # A minus lies in K windows, so K·least ≤ ψ ≤ n·greatest off all plus.
        positive = [weight for weight in self.weights.values() if weight]
        constant = max(positive) / (self.window * min(positive))
        n = self.window + 1
        while values := [v for ring, v in self.short_cycles.items() if v and len(ring) == n]:
            constant = max(constant, max(values) / (n * min(values)))
            n -= 1
        return Theorem(self.rate, constant, n + 1)

    def to_json(self) -> dict[str, Any]:
        """A dictionary for `json.dumps`."""
        return {
            "version": FORMAT_VERSION,
            "rule": self.rule.to_json(),
            "window": self.window,
            "rate": fraction_text(self.rate),
            "weights": {word: fraction_text(w) for word, w in self.weights.items()},
            "short_cycles": {ring: fraction_text(v) for ring, v in self.short_cycles.items()},
        }

    @classmethod
    def from_json(cls, document: Any) -> "Certificate":
        """Read what `to_json` gives. Unknown keys are ignored; the rule is hcr unless given."""
        document = _table(document, "a certificate")
        if str(version := document.get("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
            raise InputError(
                f"the certificate has format version {version!s:.20}, and this release reads "
                f"version {FORMAT_VERSION}; a later release of markovkit may read it"
            )
        # Otherwise "Rule" would be ignored, and hcr checked in its place.
        if miscased := [key for key in document if key not in KEYS and key.lower() in KEYS]:
            raise InputError(f"write the certificate's key {miscased[0]!r} in lower case")
        if missing := [key for key in KEYS[:3] if key not in document]:
            raise InputError(f"the certificate has no {' and no '.join(map(repr, missing))}")
        rule = _stored_rule(document.get("rule", "hcr"))
        short_cycles = document.get("short_cycles", {})
        return cls(document["window"], document["rate"], document["weights"], rule, short_cycles)

    def save(self, path: PathLike) -> None:
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(self.to_json(), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> "Certificate":
        return cls.from_json(parse_json(read_text(path), f"the certificate {path}"))

    def __repr__(self) -> str:
        rate = fraction_text(self.rate)
        return f"Certificate({self.rule.name!r}, window={self.window}, rate={rate})"


def _quick(values: Mapping[str, Fraction]) -> dict[str, Any]:
    """The same numbers as FLINT's rationals, which are as exact and much faster."""
    return {key: to_flint(value) for key, value in values.items()}


def _number(value: Any, what: str) -> Fraction:
    if isinstance(value, bool):
        raise InputError(f"{what} must be a number, not {value}")
    return to_fraction(value, what)


def _table(value: Any, what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise InputError(f"{what} must be a JSON object, with text for keys")
    return value


def _potential(given: Any, keys: list[str], what: str) -> dict[str, Fraction]:
    """Exactly these keys, with zero at all plus and a positive number elsewhere."""
    given = _table(given, what)
    if missing := [key for key in keys if key not in given]:
        others = f" and {len(missing) - 1} more" * (len(missing) > 1)
        raise InputError(f"{what} is missing the word {missing[0]!r}{others}")
    if extra := sorted(given.keys() - set(keys)):
        raise InputError(f"{what} has the word {extra[0]!r:.60}, which does not belong there")
    values = {key: _number(given[key], f"the weight of {key!r}") for key in keys}
    for key, value in values.items():
        if value < 0 or bool(value) != ("-" in key):
            sign = "negative" if value < 0 else "positive" if value else "zero"
            needed = "positive" if "-" in key else "zero"
            raise InputError(f"the weight of {key!r} is {sign}, and must be {needed}")
    return values


def _is_built_in(name: str) -> bool:
    return name.partition(":")[0].strip().lower().replace("_", "-") in NAMED


def _stored_rule(stored: Any) -> Rule:
    """A built-in name or a table; never a path, since a certificate stands alone."""
    if isinstance(stored, str):
        if not _is_built_in(stored):
            raise InputError(f"the certificate's rule {stored!r:.60} is unknown; give its table")
        return numeric_rule(stored)
    rule = Rule.from_json(stored)
    # Otherwise a proof about one rule could be passed off under the name of another.
    if _is_built_in(rule.name):
        with suppress(InputError):  # a name such as "rational-pavlov" specifies no one table
            if numeric_rule(rule.name) == rule:
                return rule
        rule.name = f"custom (the table differs from {rule.name})"
    return rule
