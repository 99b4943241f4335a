"""Section 4: exponential absorption on the complete graph.

N counts the pluses, and I is the printed interval. Q is the printed walk that dominates N on I.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import sympy
from flint import arb, fmpq

from markovkit import Process, Rule
from verify.dyer.printed import N, Printed, n, same
from verify.rows import Row, judged

LUMPED_SIZES = range(4, 9)
GROWTH_SIZE = 400


def count_steps(rule: Rule) -> dict[int, sympy.Expr]:
    """The law of the change in N. A uniform ordered pair of vertices sees the state only by N."""
    counts, law = {1: N, -1: n - N}, Counter[int]()
    for (first, second), row in rule.table.items():
        chance = counts[first] * (counts[second] - int(first == second)) / (n * (n - 1))
        for outcome, p in row.items():
            law[(sum(outcome) - first - second) // 2] += p * chance
    return {step: sympy.factor(law[step]) for step in sorted(law)}


def never_negative(chance: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> bool:
    """A proof that chance ≥ 0 for all real n ≥ 4 and low·n ≤ N ≤ high·n; False if none is found.

    With n = 4 + m and N/n = (low + high·s)/(1 + s), that region is the closure of m, s ≥ 0, where
    polynomials with no negative coefficient are not negative.
    """
    m, s = sympy.symbols("m s")
    moved = sympy.S(chance).subs(N, n * (low + high * s) / (1 + s)).subs(n, 4 + m)
    parts = sympy.fraction(sympy.cancel(moved))
    return all(c >= 0 for part in parts for c in sympy.Poly(part, m, s).coeffs())


def same_law(one: dict[int, sympy.Expr], other: dict[int, sympy.Expr]) -> bool:
    return all(same(one.get(step, 0), other.get(step, 0)) for step in one | other)


class Complete:
    def __init__(self, rule: Rule, printed: Printed) -> None:
        self.rule, self.printed = rule, printed
        self.low, self.high = printed.interval
        self.steps = count_steps(rule)

        of_n, of_q = Counter[int](), Counter[int]()
        for n_step, q_step, chance in printed.coupling:
            of_n[n_step] += chance
            of_q[q_step] += chance
        self.marginals = same_law(of_n, self.steps) and same_law(of_q, dict(printed.walk))
        self.ordered = all(n_step <= q_step for n_step, q_step, _ in printed.coupling)
        self.valid = sum(never_negative(p, self.low, self.high) for *_, p in printed.coupling)
        self.lemma_5 = self.marginals and self.ordered and self.valid == len(printed.coupling)

        # z^Q is a martingale, so a climb of `gap`·n has chance at most z^(-gap·n) (Ville). A walk
        # with a negative mean leaves I with certainty, and so otherwise leaves it at the bottom.
        z = sympy.Symbol("z")
        roots = sympy.solve(sum(p * z**step for step, p in printed.walk) - 1, z)
        self.z = max((root for root in roots if root.is_positive), default=sympy.S.One)
        self.gap = self.high - printed.middle
        self.d = self.z**self.gap
        self.mean = sum(step * p for step, p in printed.walk)
        self.lemma_6 = bool(
            sum(p for _, p in printed.walk) == 1
            and all(p >= 0 for _, p in printed.walk)
            and self.mean == printed.walk_mean < 0
            and sympy.simplify(sum(p * self.z**step for step, p in printed.walk)) == 1
            and self.z > 1
            and self.gap == printed.gap > 0
        )

    def rows(self) -> Iterator[Row]:
        yield self.transition_rule()
        yield from self.coupling()
        yield from self.escape()
        yield from self.theorem_2()
        yield self.growth()

    def transition_rule(self) -> Row:
        agree = all(map(self.lumps, LUMPED_SIZES))
        return judged(
            "The N_t transition rule",
            "proved",
            holds=same_law(self.steps, dict(self.printed.steps)) and agree,
            printed=_law(dict(self.printed.steps)),
            found=f"from the rule's table, {_law(self.steps)}. As a cross-check, all 2^n states "
            f"{'lump' if agree else 'do not lump'} to this for n = 4..{LUMPED_SIZES[-1]}",
        )

    def lumps(self, size: int) -> bool:
        chain = Process(f"complete:{size}", self.rule).chain(lump=False)
        laws = [
            {step: p for step, x in self.steps.items() if (p := x.subs({n: size, N: pluses}))}
            for pluses in range(size + 1)
        ]
        for state in chain.states:
            law: dict[int, sympy.Expr] = defaultdict(int)
            for successor, chance in chain.row(state).items():
                law[str(successor).count("C") - str(state).count("C")] += chance
            if law != laws[str(state).count("C")]:
                return False
        return True

    def coupling(self) -> Iterator[Row]:
        yield judged(
            "Lemma 5",
            "proved",
            holds=self.lemma_5,
            printed=f"on I = [{self.low} n, {self.high} n], N is dominated by the walk Q with "
            f"{_law(dict(self.printed.walk))}",
            found=f"the coupling has the {'right' if self.marginals else 'wrong'} marginals and "
            f"{'keeps' if self.ordered else 'breaks'} N ≤ Q; {self.valid} of its "
            f"{len(self.printed.coupling)} probabilities are non-negative on I for every n ≥ 4",
        )
        wide = math.ceil(1 / (self.high - self.low))  # from here on I has length 1 or more
        empty = [k for k in range(4, wide) if math.ceil(self.low * k) > self.high * k]
        yield judged(
            "Lemma 5, an empty interval",
            "checked",
            holds=self.lemma_5 and empty,
            printed="suppose that N lies in I",
            found=f"I holds no integer exactly for n = {', '.join(map(str, empty))}, "
            "where the lemma is true but says nothing",
        )

    def escape(self) -> Iterator[Row]:
        yield judged(
            "Lemma 6",
            "proved",
            holds=self.lemma_6,
            printed=f"from Q ≤ {self.printed.middle} n, Q leaves I at the top with chance at most "
            "d^-n, for some d > 1",
            found=f"Q has mean step {self.mean}, and z^Q is a martingale for z = {self.z}, so "
            f"d = z^({self.gap}) = {self.d.evalf(10)} serves for every n",
        )
        first = self.first_useful_size() if self.lemma_6 else 0
        yield judged(
            "Lemma 6, the union bound",
            "corrected",
            holds=self.lemma_6
            and self.printed.horizon * self.mean + self.gap == self.low - self.printed.middle
            and first > 4,
            printed="the sum of Chernoff-Hoeffding bounds is below (1/2) d^-n",
            found=f"that sum first drops below 1/2 at n = {first:,}, so the printed proof says "
            "nothing of smaller n; the martingale covers them all",
        )

    def first_useful_size(self) -> int:
        """The least n at which the sum over m ≤ 3n of exp(-2 (gap·n)²/(9m)) is below 1/2."""
        steps = [step for step, _ in self.printed.walk]
        factor = 2 * fmpq(self.gap.p, self.gap.q) ** 2 / (max(steps) - min(steps)) ** 2
        horizon, half = self.printed.horizon, arb(fmpq(1, 2))

        def first_in(least: int, most: int) -> int:
            # The terms grow with m and fall with n, so this integral is below every sum in range.
            terms, scale = horizon * least, arb(factor * most**2)
            if terms * (scale / terms).expint(2) > half:
                return 0
            if least < most:
                middle = (least + most) // 2
                return first_in(least, middle) or first_in(middle + 1, most)
            total = sum((-scale / m).exp() for m in range(1, terms + 1))
            return least if total < half else 0 if total > half else -1

        return first_in(4, 2**24)

    def theorem_2(self) -> Iterator[Row]:
        jump, middle = max(self.steps), self.printed.middle
        safe = math.ceil(jump / (middle - self.low))  # from here on low·n + jump ≤ middle·n
        high_landings = [
            k for k in range(4, safe) if math.ceil(self.low * k) - 1 + jump > middle * k
        ]
        base = (self.d + 1) / 2
        ordered = self.low < middle < self.high < 1  # so all plus lies above I
        holds = self.lemma_5 and self.lemma_6 and ordered and 1 < base < self.d
        last = max(high_landings, default=3)
        yield judged(
            "Theorem 2",
            "proved",
            # Start Q afresh at each entry into I. While N is in I, Q ≥ N has not left at the
            # bottom, so N leaves at the top only if Q does. To be absorbed N must cross I, and
            # before time c^n it enters I at most c^n times.
            holds=holds,
            printed=f"from N ≤ {self.low} n, T ≥ c^n with probability 1 - o(1), for some c > 1",
            found=f"by Lemmas 5 and 6, P(T < c^n) ≤ (c/d)^n for every n > {last}, which tends to 0 "
            f"for c = (d + 1)/2 = {base.evalf(10)}",
        )
        yield judged(
            "Theorem 2, the last step",
            "proved",
            holds=holds,
            printed="for large n, Lemma 6 applies whenever N enters I from below",
            found=f"true for every n > {last}, which is all that the limit needs; for some "
            f"n ≤ {last} a jump can land above {middle} n",
        )

    def growth(self) -> Row:
        """An illustration only: Theorem 2 is about probability, not about the mean."""
        sizes = GROWTH_SIZE, GROWTH_SIZE + 1
        before, after = (Process(f"complete:{k}", self.rule).absorption_time() for k in sizes)
        ratio = None if after.is_infinite else after / before
        estimate = 2 * math.exp(-math.atan(math.sqrt(7) / 3) / math.sqrt(7))
        return judged(
            "Theorem 2, the size of c",
            "checked",
            holds=ratio and ratio.lower > self.d and abs(float(ratio) / estimate - 1) < 0.002,
            printed="some c > 1",
            found=f"E[T] grows by {ratio} from n = {sizes[0]} to {sizes[1]}, within 0.2% of the "
            f"WKB estimate 2 exp(-arctan(√7/3)/√7) = {estimate:.10f}, which is not a proof",
        )


def _law(law: dict[int, sympy.Expr]) -> str:
    return ", ".join(f"{step:+}: {sympy.factor(chance)}" for step, chance in law.items())
