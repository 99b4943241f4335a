"""Window certificates, for cycles and paths.

`weights` gives a number to each word of `window` = K letters: positive if it has a minus, and zero
if not. With ψ the sum of the weights of a state's windows and e the number of edges, the
certificate asserts E[ψ'] ≤ (1 - rate/e) ψ, or ≥ if it is `lower`, for n ≥ `Claim.shortest`.
A path's windows run over its ends, where they see the letter "|".

In an upper bound on cycles, `short_cycles` asserts the same of shorter cycles, and gives ψ outright
at one rotation of each of their states.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Self, cast

from flint import fmpq, fmpz

from markovkit.drift import checker, stored
from markovkit.drift.checker import END, Claim, Weights
from markovkit.drift.rings import Counterexample, canonical, moves_of, necklaces, numeric_rule
from markovkit.drift.stored import Stored, Verdict, read_number, read_table
from markovkit.drift.theorem import LowerTheorem, Theorem
from markovkit.errors import InputError, TooLargeError
from markovkit.numbers.rationals import fraction_text, from_flint, to_flint, whole_number
from markovkit.process.rules import Rule

MAX_CHECKED_WINDOW = {"cycle": 14, "path": 12}
MAX_TOTAL_DIGITS = 40_000_000  # over all the weights, on a common denominator
SHORTEST_CYCLE = 3


def read_claim(window: object, graph: object, lower: object) -> Claim:
    if graph not in ("cycle", "path"):
        raise InputError(f"windows are for the graphs cycle and path, not {graph!r:.60}")
    return Claim(whole_number(window, 1, "the window"), str(graph), bool(lower))


@dataclass(frozen=True, repr=False)
class Certificate(Stored):
    """A well-formed claim, which may be false: `check` decides. Numbers may be given as text.

    The module defines the fields. Here the minuses are counted, and each dies when it is drawn:

    >>> cure = Rule({"++": "++", "+-": "++", "-+": "++", "--": "++"})
    >>> print(Certificate(1, 2, {"+": 0, "-": 1}, cure, lower=True).check().theorem)
    on every cycle with n ≥ 3, from all minus, E[T] ≥ (1/2) n log(1 + (1/4) n)
    """

    window: int
    rate: Fraction
    weights: Mapping[str, Fraction]
    rule: Rule = field(default_factory=Rule.hcr)
    short_cycles: Mapping[str, Fraction] = field(default_factory=dict)
    graph: str = "cycle"
    lower: bool = False

    def __post_init__(self) -> None:
        claim = self._claim
        if (window := claim.window) > (most := MAX_CHECKED_WINDOW[self.graph]):
            raise TooLargeError(f"on {self.graph}s, windows of up to {most} sites can be checked")
        if (rate := read_number(self.rate, "the rate")) <= 0:
            raise InputError("the rate must be positive, or the certificate asserts nothing")
        given = read_table(self.short_cycles, "short_cycles")
        if given and claim != Claim(window):
            raise InputError("short_cycles belongs only in an upper bound on cycles")
        lengths = sorted({len(ring) for ring in given} & set(range(SHORTEST_CYCLE, window + 2)))
        rings = [ring for n in lengths for ring in necklaces(n)]
        read = {
            "window": window,
            "rate": rate,
            "weights": _potential(self.weights, claim.words(window), "weights"),
            "rule": numeric_rule(self.rule),
            "short_cycles": _potential(given, rings, "short_cycles"),
        }
        for name, value in read.items():
            object.__setattr__(self, name, value)

    @property
    def _claim(self) -> Claim:
        return read_claim(self.window, self.graph, self.lower)

    def potential(self, ring: str) -> Fraction:
        """ψ of a state of the cycle or the path, such as "--+++-++++"."""
        if set(ring) <= {"+", "-"} and len(ring) >= self._claim.shortest:
            ends = END * (self.window + 1) if self.graph == "path" else ""
            return self._window_sum(ends + ring)
        if ring and canonical(ring) in self.short_cycles:
            return self.short_cycles[canonical(ring)]
        raise InputError(f"the certificate gives no potential to {ring!r:.60}")

    def _window_sum(self, ring: str) -> Fraction:
        return checker.total(self.weights[w[: self.window]] for w in checker.rotations(ring))

    def check(self) -> Verdict[Theorem | LowerTheorem]:
        """Decide the claim exactly, for every n that it covers."""
        self.__post_init__()  # the tables are plain dictionaries, and may have been edited since
        moves = {pair: _quick(row) for pair, row in moves_of(self.rule).items()}
        rate = cast(Fraction, to_flint(self.rate))
        if ring := checker.false_long_ring(self._claim, rate, self._whole_weights(), moves):
            return Verdict(None, self._counterexample(ring, self._window_sum))
        if ring := checker.false_short_ring(rate, _quick(self.short_cycles), moves):
            return Verdict(None, self._counterexample(ring, self.potential))
        return Verdict(self._lower_theorem(moves) if self.lower else self._upper_theorem(), None)

    def _counterexample(self, ring: str, potential: checker.Potential) -> Counterexample:
        state, now = canonical(ring).strip(END), potential(ring)
        edges = len(state) - 1 if END in ring else len(state)
        expected = now + checker.ring_drift(ring, potential, moves_of(self.rule)) / edges
        limit = fraction_text((1 - self.rate / edges) * now)
        reason = f"the certificate allows at {'least' if self.lower else 'most'} {limit}"
        if self.graph == "path" and END not in ring:
            reason += ". This is a ring; every path that repeats it often enough fails too"
        return Counterexample(state, now, expected, reason)

    def _whole_weights(self) -> Weights:
        """A multiple of ψ has the same rate, and sums of whole numbers need no reducing."""
        chances = [p for row in self.rule.table.values() for p in row.values()]
        numbers = *self.weights.values(), self.rate, *chances
        scale, digits = fmpz(1), MAX_TOTAL_DIGITS // len(self.weights)
        room = digits * math.log2(10) - int(max(numbers)).bit_length()
        for number in numbers:
            if (scale := scale.lcm(number.denominator)).bit_length() > room:
                raise TooLargeError(
                    f"at window {self.window}, numbers are limited to about {digits:,} digits over "
                    "their common denominator; round the weights to decimals"
                )
        return {word: cast(Fraction, scale * to_flint(w)) for word, w in self.weights.items()}

    def _upper_theorem(self) -> Theorem:
        # A minus lies in K windows, so K·least ≤ ψ ≤ n·greatest off all plus.
        positive = [weight for weight in self.weights.values() if weight]
        constant = max(positive) / (self.window * min(positive))
        if self.graph == "path":  # it has n + K - 1 ≤ n (K + 1)/2 windows
            return Theorem(self.rate, constant * (self.window + 1) / 2, 2, "path")
        n = self.window + 1
        while values := [v for ring, v in self.short_cycles.items() if v and len(ring) == n]:
            constant = max(constant, max(values) / (n * min(values)))
            n -= 1
        return Theorem(self.rate, constant, n + 1)

    def _lower_theorem(self, moves: checker.Moves) -> LowerTheorem:
        # docs/drift.md shows that log(shift + ψ) falls by at most rate/e a step, on average.
        found = checker.jump_and_fall(self._claim, _quick(self.weights), moves)
        jump, fall = (from_flint(cast(fmpq, number)) for number in found)
        least = min(weight for word, weight in self.weights.items() if weight and "+" not in word)
        shift = max(2 * jump, jump * fall / self.rate, least)
        return LowerTheorem(self.rate, least / shift, self._claim.shortest, self.graph)

    def to_json(self) -> dict[str, object]:
        """A dictionary for `json.dumps`, in the oldest format version that can hold the claim."""
        common = {
            "rule": self.rule.to_json(),
            "window": self.window,
            "rate": fraction_text(self.rate),
            "weights": {word: fraction_text(w) for word, w in self.weights.items()},
        }
        if self._claim == Claim(self.window):
            short = {ring: fraction_text(v) for ring, v in self.short_cycles.items()}
            return {"version": 1, **common, "short_cycles": short}
        bound = "lower" if self.lower else "upper"
        return {"version": 2, "graph": self.graph, "bound": bound, **common}

    @classmethod
    def from_json(cls, document: object) -> Self:
        """Read what `to_json` gives. Unknown keys are ignored; the rule is hcr unless given."""
        given = read_table(document, "a certificate")
        if stored.is_about_complete_graphs(given):
            raise InputError("this is about complete graphs; read it with drift.load_certificate")
        if stored.version_of(given) == 1:
            given = {key: x for key, x in given.items() if key.lower() not in ("graph", "bound")}
            given |= {"graph": "cycle", "bound": "upper"}
        stored.require_keys(given, ("window", "rate", "weights", "graph", "bound"))
        if given["bound"] not in ("lower", "upper"):
            raise InputError('the certificate\'s bound must be "lower" or "upper"')
        window, graph, lower = read_claim(
            given["window"], given["graph"], given["bound"] == "lower"
        )
        rate, rule = read_number(given["rate"], "the rate"), stored.read_rule(given)
        weights, short = (cast(Weights, given.get(key, {})) for key in ("weights", "short_cycles"))
        return cls(window, rate, weights, rule, short, graph, lower)

    def __repr__(self) -> str:
        text = f"{self.rule.name!r}, window={self.window}, rate={fraction_text(self.rate)}"
        if self._claim != Claim(self.window):
            text += f", graph={self.graph!r}, lower={self.lower}"
        return f"Certificate({text})"


def _quick(values: Weights) -> Weights:
    """The same numbers as FLINT's rationals, which are as exact and much faster."""
    return {key: cast(Fraction, to_flint(value)) for key, value in values.items()}


def _potential(table: object, keys: list[str], what: str) -> dict[str, Fraction]:
    """Exactly these keys, with a positive number where there is a minus and zero elsewhere."""
    given = read_table(table, what)
    if missing := [key for key in keys if key not in given]:
        others = f" and {len(missing) - 1} more" if missing[1:] else ""
        raise InputError(f"{what} is missing the word {missing[0]!r}{others}")
    if extra := sorted(given.keys() - set(keys)):
        raise InputError(f"{what} has the word {extra[0]!r:.60}, which does not belong there")
    values = {key: read_number(given[key], f"the weight of {key!r}") for key in keys}
    for key, value in values.items():
        if value < 0 or bool(value) != ("-" in key):
            sign = "negative" if value < 0 else "positive" if value else "zero"
            needed = "positive" if "-" in key else "zero"
            raise InputError(f"the weight of {key!r} is {sign}, and must be {needed}")
    return values
