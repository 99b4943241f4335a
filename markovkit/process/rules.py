"""Update rules.

Each vertex is plus (+1, cooperates) or minus (-1, defects). In one step an edge is drawn
uniformly and oriented by a fair coin. If its ends hold (a, b), they become (c, d) with
probability `table[a, b][c, d]`.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from fractions import Fraction
from functools import cached_property
from typing import Any

from markovkit.errors import InputError
from markovkit.files import parse_json, read_text
from markovkit.numbers.rationals import fraction_text, to_fraction

Pair = tuple[int, int]
Table = dict[Pair, dict[Pair, Any]]

PAIRS: tuple[Pair, ...] = ((1, 1), (1, -1), (-1, 1), (-1, -1))
SIGNS: dict[Any, int] = {
    **dict.fromkeys((1, "+", "C", "c", "1", "+1"), 1),
    **dict.fromkeys((-1, "-", "\N{MINUS SIGN}", "D", "d", "-1"), -1),
}
FORMAT_VERSION = 1


class Rule:
    """A table from each ordered pair of states to a distribution over pairs.

    A pair is written "+-", "CD" or (1, -1). A row with one outcome may be just that pair.

    >>> Rule({"CC": "CC", "CD": {"DD": "1/3", "CC": "2/3"}, "DC": "DC", "DD": "CC"}).table[1, -1]
    {(1, 1): Fraction(2, 3), (-1, -1): Fraction(1, 3)}
    """

    def __init__(self, table: Mapping[Any, Any], name: str = "custom") -> None:
        rows = _by_pair(table, "the rule")
        if missing := [pair_text(pair) for pair in PAIRS if pair not in rows]:
            raise InputError(f"the rule needs all four rows, and has none for {', '.join(missing)}")
        self.table: Table = {pair: _read_row(pair, rows[pair]) for pair in PAIRS}
        self.name = name

    @classmethod
    def hcr(cls) -> "Rule":
        """Both take the product of the two states."""
        return cls({(a, b): (a * b, a * b) for a, b in PAIRS}, "hcr")

    @classmethod
    def voter(cls) -> "Rule":
        """The first copies the second."""
        return cls({(a, b): (b, b) for a, b in PAIRS}, "voter")

    @classmethod
    def noisy_hcr(cls, eps: Any) -> "Rule":
        """As `hcr`; then each of the two flips independently with probability `eps`."""
        eps = _probability(eps, "the noise of noisy-hcr")
        table = {(a, b): _independent(1 - eps if a == b else eps) for a, b in PAIRS}
        return cls(table, f"noisy-hcr:{_text(eps)}")

    @classmethod
    def rational_pavlov(cls, p: Any) -> "Rule":
        """As `hcr`, but after mutual defection each cooperates with probability `p`."""
        p = _probability(p, "the parameter of rational-pavlov")
        return cls(cls.hcr().table | {(-1, -1): _independent(p)}, f"rational-pavlov:{_text(p)}")

    @cached_property
    def unoriented(self) -> Table:
        """The table averaged over the coin, so that either orientation of an edge will do."""
        table: Table = {}
        for a, b in PAIRS:
            forward, backward = self.table[a, b], self.table[b, a]
            table[a, b] = {
                (c, d): (forward.get((c, d), 0) + backward.get((d, c), 0)) / 2
                for c, d in PAIRS
                if (c, d) in forward or (d, c) in backward
            }
        return table

    @cached_property
    def is_symbolic(self) -> bool:
        return not all(isinstance(p, Fraction) for row in self.table.values() for p in row.values())

    def require_numbers(self) -> None:
        if self.is_symbolic:
            raise InputError(f"the rule {self.name} is symbolic; give its symbols values first")

    def to_json(self) -> dict[str, Any]:
        """A dictionary for `json.dumps`."""
        self.require_numbers()
        table = {
            pair_text(pair): {pair_text(outcome): _text(p) for outcome, p in row.items()}
            for pair, row in self.table.items()
        }
        return {"version": FORMAT_VERSION, "name": self.name, "table": table}

    @classmethod
    def from_json(cls, document: Any, name: str = "custom") -> "Rule":
        """Read what `to_json` gives, or a bare table, as text or already parsed."""
        if isinstance(document, str):
            document = parse_json(document, f"the rule {name}")
        if not (isinstance(document, Mapping) and "table" in document):
            return cls(document, name)
        if str(version := document.get("version", FORMAT_VERSION)) != str(FORMAT_VERSION):
            raise InputError(
                f"the rule has format version {version}; only {FORMAT_VERSION} is read"
            )
        return cls(document["table"], str(document.get("name", name)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and self.table == other.table

    def __hash__(self) -> int:
        return hash(tuple(tuple(row.items()) for row in self.table.values()))

    def __repr__(self) -> str:
        return f"Rule({self.name!r})"


NAMED: dict[str, tuple[Callable[..., Rule], str]] = {
    "hcr": (Rule.hcr, ""),
    "noisy-hcr": (Rule.noisy_hcr, ":EPS"),
    "rational-pavlov": (Rule.rational_pavlov, ":P"),
    "voter": (Rule.voter, ""),
}


def as_rule(rule: Any) -> Rule:
    """A Rule from a name such as "noisy-hcr:1/10", a table, or the path of a JSON table."""
    if isinstance(rule, Rule):
        return rule
    if isinstance(rule, Mapping):
        return Rule.from_json(rule)
    if not isinstance(rule, str | os.PathLike):
        raise InputError(f"a rule is a name, a table or a JSON file, not {type(rule).__name__}")
    text = os.fspath(rule)
    name, colon, parameter = text.partition(":")
    name = name.strip().lower().replace("_", "-")
    if isinstance(rule, str) and name in NAMED:
        make, usage = NAMED[name]
        if bool(colon) != bool(usage):
            raise InputError(f"cannot read the rule {text!r}; write {name}{usage}")
        return make(parameter) if usage else make()
    if text.lstrip().startswith("{"):
        return Rule.from_json(text)
    if not isinstance(rule, str) or os.path.exists(text) or text.lower().endswith(".json"):
        return Rule.from_json(read_text(text), os.path.basename(text))
    hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, NAMED, n=1))
    known = ", ".join(key + usage for key, (_, usage) in NAMED.items())
    raise InputError(f"unknown rule {text!r}.{hint} Give one of {known}, or a JSON file.")


def pair_text(pair: Pair) -> str:
    return "".join("+" if sign > 0 else "-" for sign in pair)


def _read_pair(pair: Any) -> Pair:
    signs = pair
    if isinstance(pair, str):
        words = pair.strip("()[] ").replace(",", " ").split()
        signs = words[0] if len(words) == 1 else words
    try:
        first, second = signs
        return SIGNS[first], SIGNS[second]
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{pair!r} is not a pair of states; write +-, CD or (1, -1)") from None


def _by_pair(entries: Any, what: str) -> dict[Pair, Any]:
    if not isinstance(entries, Mapping):
        raise InputError(f"{what} must be a table whose keys are pairs such as +- or CD")
    read = {_read_pair(key): value for key, value in entries.items()}
    if len(read) < len(entries):
        raise InputError(f"{what} lists one pair twice, in different spellings")
    return read


def _read_row(pair: Pair, row: Any) -> dict[Pair, Any]:
    what = f"row {pair_text(pair)} of the rule"
    given = {_read_pair(row): 1} if isinstance(row, Sequence) else _by_pair(row, what)
    chances = {
        outcome: _probability(given[outcome], f"the probability of {pair_text(outcome)} in {what}")
        for outcome in PAIRS
        if outcome in given
    }
    total: Any = sum(chances.values())
    if (total.cancel() if _is_formula(total) else total) != 1:
        raise InputError(f"{what} sums to {_text(total)}, not 1; fractions such as 1/3 are exact")
    return {outcome: p for outcome, p in chances.items() if p != 0}


def _is_formula(value: Any) -> bool:
    return bool(getattr(value, "free_symbols", None))


def _probability(value: Any, what: str) -> Any:
    if _is_formula(value):
        from sympy import nsimplify

        if _is_formula(value := nsimplify(value, rational=True).expand()):
            return value
    if not 0 <= (p := to_fraction(value, what)) <= 1:
        raise InputError(f"{what} is {value}, outside [0, 1]")
    return p


def _text(value: Any) -> str:
    return str(value) if hasattr(value, "free_symbols") else fraction_text(value)


def _independent(plus: Any) -> dict[Pair, Any]:
    """Each of the two ends is plus with this probability, independently."""
    chance = {1: plus, -1: 1 - plus}
    return {(c, d): chance[c] * chance[d] for c, d in PAIRS}
