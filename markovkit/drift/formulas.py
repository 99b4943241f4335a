"""The case analysis of Dyer et al.'s potential, derived from a rule's table in SymPy.

On a cycle, ψ = minuses + β·runs + γ·singletons + δ·pairs, where a run is a maximal stretch of
minuses between pluses; all minus has no run. σ(ℓ) sums the expected change in ψ over the ℓ + 1
edges that overlap a run of length ℓ, when at least two pluses lie on each side of it.

Why finitely many cases cover every n: ψ counts the words "-", "+-", "+-+" and "+--+", so the
change that an edge makes depends only on the three sites to either side of it. Once ℓ ≥ 7 no edge
sees both ends of the run, and each further minus adds one edge that sees nothing but minuses.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TypeVar

import sympy
from sympy import Expr

from markovkit.drift.checker import change, rotations, total, words
from markovkit.drift.rings import RuleLike, moves_of
from markovkit.numbers.rationals import whole_number
from markovkit.process.rules import as_rule

BETA, GAMMA, DELTA = WEIGHTS = sympy.symbols("beta gamma delta", real=True)
LENGTH = sympy.Symbol("ell", integer=True, positive=True)

Weight = TypeVar("Weight", Fraction, Expr)
Case = TypeVar("Case")

LONG_RUN = 7  # from here on σ is linear in ℓ
LONG_NEIGHBOUR = 4  # the edges beside a lone plus see no further into a run
LONG_RING = 9  # from here on, two adjacent edges see eight or nine distinct sites and no more


def run_potential(
    ring: str, beta: Weight = BETA, gamma: Weight = GAMMA, delta: Weight = DELTA
) -> Weight:
    """ψ of a ring such as "--+-++", by the definition. The weights are numbers or symbols.

    >>> run_potential("--+-++")
    2*beta + delta + gamma + 3
    """
    before, plus, after = ring.partition("+")
    runs = [len(run) for run in (after + before).split("+") if run and plus]
    return ring.count("-") + beta * len(runs) + gamma * runs.count(1) + delta * runs.count(2)


def window_weights(beta: Fraction, gamma: Fraction, delta: Fraction) -> dict[str, Fraction]:
    """The same potential as a sum over windows of four sites."""
    terms = {"-": Fraction(1), "+-": beta, "+-+": gamma, "+--+": delta}
    return {w: total(x for start, x in terms.items() if w.startswith(start)) for w in words(4)}


class RunFormulas:
    """Expressions in BETA, GAMMA, DELTA and LENGTH, and in the rule's own symbols if it has any.

    >>> RunFormulas("hcr").per_edge(1)
    delta - gamma + 1
    """

    def __init__(self, rule: RuleLike = "hcr") -> None:
        self.rule = as_rule(rule)
        self._moves = moves_of(self.rule)

    def _changes(self, ring: str, *edges: int) -> Expr:
        """The expected changes in ψ, summed over these edges; edge i joins sites i and i + 1."""
        turned = rotations(ring)
        return sympy.expand(sum(change(turned[i], 0, run_potential, self._moves) for i in edges))

    def sigma(self, length: int | Expr = LENGTH) -> Expr:
        """σ(ℓ). A symbol stands for any ℓ ≥ 7."""
        symbolic = isinstance(length, sympy.Symbol)
        if symbolic or (length := whole_number(length, 1, "a length")) > LONG_RUN:
            return self.sigma(LONG_RUN) + (length - LONG_RUN) * self.all_minus(LONG_RING)
        return self._changes("+" + "-" * length + "+++", *range(length + 1))

    def per_edge(self, length: int | Expr = LENGTH) -> Expr:
        """σ(ℓ)/(ℓ + 1). In the general case it is monotone in ℓ, with limit `all_minus(9)`."""
        if not isinstance(length, sympy.Symbol):
            return sympy.expand(self.sigma(length) / (whole_number(length, 1, "a length") + 1))
        limit = self.all_minus(LONG_RING)
        return limit + sympy.expand(self.sigma(length) - (length + 1) * limit) / (length + 1)

    def all_minus(self, n: int) -> Expr:
        """E[ψ' - ψ] from all minus."""
        return self._changes("-" * min(whole_number(n, 4, "n"), LONG_RING), 0)

    def among_pluses(self) -> Expr:
        """The change from an edge far from any run. Lemma 1 needs it to be zero."""
        return self._changes("+" * LONG_RING, 0)

    def merge(self, left: int, right: int) -> tuple[Expr, Expr]:
        """Y, from the two edges beside a lone plus between two runs, and Y', with it doubled."""
        one, other = (min(whole_number(k, 1, "a length"), LONG_NEIGHBOUR) for k in (left, right))
        return self._beside_plus("-" * other + "++" + "-" * one)

    def self_merge(self, n: int) -> tuple[Expr, Expr]:
        """Y and Y' on the ring with one plus, whose only run meets itself."""
        return self._beside_plus("-" * (min(whole_number(n, 4, "n"), LONG_RING) - 1))

    def _beside_plus(self, rest: str) -> tuple[Expr, Expr]:
        return self._changes("+" + rest, -1, 0), self._changes("++" + rest, -1, 1)

    @cached_property
    def runs(self) -> dict[str, Expr]:
        """σ/(ℓ + 1) in every case."""
        short = {f"ℓ = {length}": self.per_edge(length) for length in range(1, LONG_RUN)}
        return short | {f"ℓ ≥ {LONG_RUN}": self.per_edge()}

    @cached_property
    def extremes(self) -> list[Expr]:
        """σ/(ℓ + 1) for ℓ = 1 to 7, and then its limit. M is the greatest of these."""
        return [*map(self.per_edge, range(1, LONG_RUN + 1)), self.all_minus(LONG_RING)]

    @cached_property
    def merges(self) -> dict[str, tuple[Expr, Expr]]:
        """Y and Y' in every case."""
        lengths = range(1, LONG_NEIGHBOUR + 1)
        rows = dict(_cases(lambda k: [self.merge(k, other) for other in lengths], lengths))
        cases = {
            f"ℓ {one}, ℓ' {other}": rows[one][index]
            for (_, one), (index, other) in combinations_with_replacement(enumerate(rows), 2)
        }
        alone = _cases(self.self_merge, range(4, LONG_RING + 1))
        return cases | {f"one run, n {size}": terms for size, terms in alone}

    @cached_property
    def all_minus_cases(self) -> dict[str, Expr]:
        """E[ψ' - ψ] from all minus in every case."""
        return {f"n {size}": x for size, x in _cases(self.all_minus, range(4, LONG_RING + 1))}

    @cached_property
    def inequalities(self) -> dict[str, sympy.Rel]:
        """Conditions that together give a positive rate. All but the merges are also necessary."""
        positive = {f"ψ of a run, ℓ = {k}": run_potential("+" + "-" * k) for k in (1, 2, 3)}
        negative = {f"σ, ℓ = {k}": self.sigma(k) for k in range(1, LONG_RUN + 1)}
        negative |= {f"all minus, {case}": x for case, x in self.all_minus_cases.items()}
        gains = {f"Y' - Y, {case}": apart - y for case, (y, apart) in self.merges.items()}
        idle = {"edge among pluses": x} if (x := self.among_pluses()) != 0 else {}
        kinds = (positive, sympy.Gt), (negative, sympy.Lt), (idle, sympy.Le), (gains, sympy.Ge)
        return {
            name: relation(side, 0, evaluate=False)
            for sides, relation in kinds
            for name, side in sides.items()
        }


def _cases(formula: Callable[[int], Case], sizes: range) -> Iterator[tuple[str, Case]]:
    """Label each size; the last stands for all larger ones, and absorbs its equal neighbours."""
    values = [formula(size) for size in sizes]
    while len(values) > 1 and values[-2] == values[-1]:
        values.pop()
    for size, value in zip(sizes, values):
        yield f"{'≥' if size == sizes[len(values) - 1] else '='} {size}", value
