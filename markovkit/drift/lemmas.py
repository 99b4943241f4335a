"""Lemmas 2-4 of Dyer et al. for any rational weights and rule, on every cycle with n ≥ 4.

The best rate does not go through the lemmas' estimates. ψ is a sum over windows of four sites, so
`checker` decides any given rate for all n ≥ 6, and n = 4 and 5 are enumerated. A ring that breaks
a rate has a lower one of its own, which is tried next. The checker returns only simple cycles, of
which there are finitely many, so this ends at a rate that some ring attains.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from sympy import Expr

from markovkit.drift import checker
from markovkit.drift.checker import Moves
from markovkit.drift.formulas import (
    LENGTH,
    LONG_RUN,
    WEIGHTS,
    RunFormulas,
    run_potential,
    window_weights,
)
from markovkit.drift.rings import (
    Counterexample,
    RuleLike,
    canonical,
    moves_of,
    necklaces,
    numeric_rule,
)
from markovkit.drift.theorem import Theorem
from markovkit.errors import TooLargeError
from markovkit.numbers.rationals import to_fraction
from markovkit.process.rules import Rule

PAPER_WEIGHTS = Fraction(27, 14), Fraction(4, 7), Fraction(-4, 7)
MAX_WEIGHT_DIGITS, MAX_RULE_DIGITS = 1000, 100  # SymPy cannot print past 4,300 digits
LONE_RUNS = "-+++", "--++", "---+"  # a longer run only adds to ψ


def best_rate(weights: tuple[Fraction, ...], moves: Moves) -> tuple[Fraction | None, str]:
    """The greatest r with E[ψ'] ≤ (1 - r/n) ψ on every ring, and a ring that attains it.

    If no r will do, None and a ring with ψ ≤ 0 that rules out every r that the others allow.
    """

    def potential(ring: str) -> Fraction:
        return run_potential(ring, *weights)

    windows = window_weights(*weights)
    short = {ring: potential(ring) for n in (4, 5) for ring in necklaces(n)}
    ring = "----"
    while (now := potential(ring)) > 0:
        rate = -checker.ring_drift(ring, potential, moves) / now
        worse = checker.false_short_ring(rate, short, moves)
        worse = worse or checker.false_long_ring(checker.Claim(4), rate, windows, moves)
        if worse is None:
            return rate, canonical(ring)
        ring = worse
    return None, canonical(ring)


@dataclass(frozen=True, repr=False)
class WeightCheck:
    """What the weights achieve on all cycles with n ≥ 4.

    `M` is the supremum of σ/(ℓ + 1). `M_length` is the shortest run that attains it, or None if
    ever longer runs only approach it. It ignores merges, which is safe if `merges_help` (Y ≤ Y').
    `rate` and `state` are as in `best_rate`. `counterexample` is None exactly when `holds`.
    """

    weights: tuple[Fraction, ...]
    formulas: RunFormulas
    rate: Fraction | None
    state: str

    @classmethod
    def of(cls, weights: tuple[Fraction, ...], rule: Rule) -> "WeightCheck":
        return cls(weights, RunFormulas(rule), *best_rate(weights, moves_of(rule)))

    def at(self, formula: Expr) -> Expr:
        """A formula's value at these weights: a Fraction, or an expression if ℓ remains."""
        value = formula.subs(zip(WEIGHTS, self.weights))
        return value if value.has(LENGTH) else to_fraction(value)

    def potential(self, ring: str) -> Fraction:
        return run_potential(ring, *self.weights)

    @property
    def M(self) -> Fraction:
        return max(map(self.at, self.formulas.extremes))

    @property
    def M_length(self) -> int | None:
        values = list(map(self.at, self.formulas.extremes))
        length = values.index(max(values)) + 1
        return length if length <= LONG_RUN else None

    @property
    def merges_help(self) -> bool:
        return all(self.at(apart - y) >= 0 for y, apart in self.formulas.merges.values())

    @property
    def least_potential(self) -> Fraction | None:
        """The minimum of ψ off all plus, or None if many negative runs make it unbounded."""
        least = min(map(self.potential, (*LONE_RUNS, "----")))
        return least if least >= 0 else None

    @property
    def greatest_density(self) -> Fraction:
        """The supremum of ψ/L, where L counts the edges that overlap a run, and so of ψ/n."""
        per_run = (self.potential(ring) / (ring.count("-") + 1) for ring in LONE_RUNS)
        return max(Fraction(1), *per_run)  # long runs are monotone in ℓ, with limit 1

    @property
    def counterexample(self) -> Counterexample | None:
        if self.potential(ring := min(LONE_RUNS, key=self.potential)) <= 0:
            reason = "ψ must be positive off all plus"
        elif self.rate is None or self.rate <= 0:
            ring = self.state
            reason = "ψ must fall in expectation" if "-" in ring else "the rule leaves all plus"
        else:
            return None
        now = self.potential(ring)
        drift = checker.ring_drift(ring, self.potential, moves_of(self.formulas.rule))
        return Counterexample(ring, now, now + drift / len(ring), reason)

    @property
    def holds(self) -> bool:
        return self.counterexample is None

    @property
    def theorem(self) -> Theorem | None:
        if not (self.holds and self.rate and (least := self.least_potential)):
            return None
        return Theorem(self.rate, self.greatest_density / least, 4)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"WeightCheck(holds={self.holds}, M={self.M}, rate={self.rate}, {self.state!r})"


def check_weights(
    beta: Fraction | float | str = PAPER_WEIGHTS[0],
    gamma: Fraction | float | str = PAPER_WEIGHTS[1],
    delta: Fraction | float | str = PAPER_WEIGHTS[2],
    rule: RuleLike = "hcr",
) -> WeightCheck:
    """Analyse ψ = minuses + β·runs + γ·singletons + δ·pairs; by default, with the paper's weights.

    beta, gamma, delta: numbers, or text such as "27/14".
    rule: a pair rule in two letters, as a name, a table, a file or a Rule.

    >>> check_weights()
    WeightCheck(holds=True, M=-1/14, rate=3/47, '--++')
    """
    weights = tuple(map(to_fraction, (beta, gamma, delta), ("beta", "gamma", "delta")))
    _limit_digits(weights, MAX_WEIGHT_DIGITS, "the weights")
    return WeightCheck.of(weights, small_rule(rule))


def small_rule(rule: RuleLike) -> Rule:
    read = numeric_rule(rule)
    chances = (p for row in read.table.values() for p in row.values())
    _limit_digits(chances, MAX_RULE_DIGITS, "the rule's probabilities")
    return read


def _limit_digits(values: Iterable[Fraction], digits: int, what: str) -> None:
    if any(max(abs(value.numerator), value.denominator) >= 10**digits for value in values):
        raise TooLargeError(f"{what} are limited to {digits:,} digits above and below the line")
