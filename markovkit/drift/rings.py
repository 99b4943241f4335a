"""States of a cycle as strings over "+-", and rules as tables between such strings."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

from markovkit.drift.checker import Moves, rotations, words
from markovkit.numbers.rationals import fraction_text
from markovkit.process.rules import Rule, as_rule, pair_text

RuleLike = Rule | str | os.PathLike[str] | Mapping[str, object]


def numeric_rule(rule: RuleLike) -> Rule:
    read = as_rule(rule)
    read.require_numbers()
    return read


def moves_of(rule: Rule) -> Moves:
    return {
        pair_text(pair): {pair_text(outcome): cast(Fraction, p) for outcome, p in row.items()}
        for pair, row in rule.unoriented.items()
    }


def canonical(ring: str) -> str:
    """The rotation that starts with the longest run of minuses: the greatest as text."""
    return max(rotations(ring))


def necklaces(n: int) -> list[str]:
    """One ring from each class under rotation. All plus is first."""
    return [ring for ring in words(n) if ring == canonical(ring)]


@dataclass(frozen=True)
class Counterexample:
    """A state in which a claim fails, with ψ now and the expectation of ψ after one step."""

    ring: str
    potential: Fraction
    expected: Fraction
    reason: str

    def __str__(self) -> str:
        now, after = fraction_text(self.potential), fraction_text(self.expected)
        return f"{self.ring} (n = {len(self.ring)}): ψ = {now} and E[ψ'] = {after}; {self.reason}"
