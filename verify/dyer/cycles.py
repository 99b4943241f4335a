"""Section 3: the drift lemmas on the cycle, and Theorem 1.

`markovkit.drift` derives every formula from the rule, and explains why its finitely many cases
cover every n ≥ 4. A claim that rests on an earlier one fails if that one does.
"""

from collections.abc import Iterator
from itertools import product

import sympy
from sympy.solvers.simplex import lpmin

from markovkit import Rule, drift
from verify.dyer.printed import Printed, a, b, eta, same
from verify.rows import Row, judged

WEIGHTS = drift.BETA, drift.GAMMA, drift.DELTA


class Cycles:
    def __init__(self, rule: Rule, printed: Printed) -> None:
        self.rule, self.printed = rule, printed
        beta, gamma, delta = printed.weights
        self.check = check = drift.check_weights(beta, gamma, delta, rule)
        self.formulas = formulas = check.formulas
        self.gains = [check.at(apart - y) for y, apart in formulas.merges.values()]
        self.all_minus = [check.at(x) for x in formulas.all_minus_cases.values()]

        self.lemma_1 = formulas.among_pluses() == 0
        self.lemma_2 = check.M == printed.M
        self.lemma_3 = self.lemma_1 and self.lemma_2 and min(self.gains) >= 0
        self.density = check.greatest_density == printed.density
        self.range = self.density and check.least_potential == printed.least_potential
        self.equation_11 = (
            self.lemma_3
            and self.density
            and -printed.M / printed.density == printed.rate
            and max(self.all_minus) <= -printed.rate  # ψ = n at all minus
            and check.holds
            and check.rate >= printed.rate  # a second proof, which does not use the lemmas
        )

    def rows(self) -> Iterator[Row]:
        yield from self.run_equations()
        yield from self.lemmas_1_and_2()
        yield from self.choice_of_weights()
        yield from self.merging_runs()
        yield from self.range_of_the_potential()
        yield from self.theorem_1()

    def run_equations(self) -> Iterator[Row]:
        cases = zip(self.formulas.runs.items(), self.printed.formulas, self.printed.values)
        for number, ((case, found), formula, value) in enumerate(cases, 1):
            yield judged(
                f"Equation ({number})",
                "proved",
                holds=same(found, formula) and same(self.check.at(found), value),
                printed=f"{formula} = {value}",
                found=f"{case}: σ/(ℓ + 1) = {found} = {self.check.at(found)}",
            )

    def lemmas_1_and_2(self) -> Iterator[Row]:
        check, printed = self.check, self.printed
        yield judged(
            "Lemma 1",
            "proved",
            holds=self.lemma_1,
            printed="E[ψ'] ≤ (1 + M L/(ψ n)) ψ",
            found=f"an edge that overlaps no run changes ψ by {self.formulas.among_pluses()}; the "
            "other L edges divide among the runs, and each run's average is at most M",
        )
        yield judged(
            "Lemma 2",
            "proved",
            holds=self.lemma_2,
            printed=f"the maximum of (1)-(7) is {printed.M}",
            found=f"the supremum over every run length is {check.M}",
        )
        # Past ℓ = 7 the value is monotone, so it stays below a limit that it starts below.
        *short, limit = map(check.at, self.formulas.extremes)
        attaining = [length for length, value in enumerate(short, 1) if value == printed.M]
        yield judged(
            "Lemma 2, equality in M",
            "corrected",
            holds=self.lemma_2 and attaining == [2] and limit <= printed.M,
            printed=f"M = {printed.M} in every such state",
            found=f"M ≤ {check.M}, with equality exactly when the state has a pair; "
            f"-+++ has M = {short[0]}",
        )

    def choice_of_weights(self) -> Iterator[Row]:
        printed, bound = self.printed, sympy.Symbol("M")
        cases = [x.subs(zip(WEIGHTS, printed.family)) for x in self.formulas.extremes]
        least, point = lpmin(bound, [bound >= case for case in cases] + [eta >= -1, eta <= 1])
        # The simplex only proposes. M is the largest case, so it is least where the largest cases
        # slope both ways.
        slopes = [x.diff(eta) for x in cases if x.subs(eta, point[eta]) == least]
        is_least = max(x.subs(eta, point[eta]) for x in cases) == least
        is_least = is_least and min(slopes) < 0 < max(slopes)
        member = tuple(x.subs(eta, printed.best_eta) for x in printed.family)
        lowest, fastest = drift.minimise_M(self.rule), drift.maximise_rate(self.rule)
        found = f"η = {point[eta]} is best in its family, with M = {least}"
        if lowest and fastest:
            found += (
                f". Over all weights, {_listed(lowest.weights)} gives the least M = {lowest.M}, "
                f"with rate {lowest.rate}; the best rate for all n is {fastest[1]}, near "
                f"{_listed(tuple(round(float(x), 4) for x in fastest[0].weights))}"
            )
        yield judged(
            "The optimal choice of η",
            "proved",
            holds=point[eta] == printed.best_eta and member == printed.weights and is_least,
            printed=f"η = {printed.best_eta} is optimal in its one-parameter family",
            found=found,
        )

    def merging_runs(self) -> Iterator[Row]:
        check, printed, formulas = self.check, self.printed, self.formulas

        def as_printed(terms: tuple[object, object], lengths: tuple[int, ...]) -> bool:
            counts = {a: lengths.count(1), b: lengths.count(2)}
            return all(map(same, terms, (printed.Y.subs(counts), printed.Y_apart.subs(counts))))

        pairs = list(product(range(1, 5), repeat=2))  # 4 stands for every longer run
        agree = all(as_printed(formulas.merge(*lengths), lengths) for lengths in pairs)
        gain = (printed.Y_apart - printed.Y).subs(zip(WEIGHTS, printed.weights))
        yield judged(
            "Equation (8)",
            "proved",
            holds=agree and min(self.gains) == check.at(printed.least_gain) > 0,
            printed=f"Y' - Y = {sympy.expand(printed.Y_apart - printed.Y)} "
            f"≥ {printed.least_gain} > 0",
            found=f"Y and Y' are {'as' if agree else 'not as'} printed; "
            f"Y' - Y = {sympy.expand(gain)} ≥ {min(self.gains)}",
        )
        yield judged(
            "Lemma 3",
            "proved",
            holds=self.lemma_3,
            printed=f"Lemma 1 holds with M = {printed.M} when runs can merge",
            found=f"in all {len(self.gains)} cases a merge lowers the drift, by "
            f"{min(self.gains)} or more, so M = {check.M} stands",
        )
        y, apart = map(check.at, formulas.self_merge(4))
        yield judged(
            "Lemma 3, a run that meets itself",
            "corrected",
            holds=self.rule.unoriented[1, -1] == {(-1, -1): 1}
            and all(as_printed(formulas.self_merge(size), ()) for size in range(4, 10))
            and y < apart,
            printed="two runs merge into one",
            found="on +--- and every longer ring with one plus, the move gives all minus, which "
            f"is no run. The formulas still hold: Y = {y}, Y' = {apart}",
        )
        yield judged(
            "Equation (9)",
            "proved",
            holds=self.lemma_3,
            printed=f"E[ψ'] ≤ (1 - L/({-1 / printed.M} ψ n)) ψ",
            found=f"Lemmas 1-3 with M = {check.M}",
        )

    def range_of_the_potential(self) -> Iterator[Row]:
        check, printed = self.check, self.printed
        yield judged(
            "Lemma 4",
            "proved",
            holds=self.range,
            printed=f"ψ ≤ {printed.density} L, and (10)",
            found=f"the supremum of ψ/L over every run length is {check.greatest_density}",
        )
        yield judged(
            "Equation (10)",
            "proved",
            holds=self.range,
            printed=f"{printed.least_potential} ≤ ψ ≤ {printed.density} n",
            found=f"{check.least_potential} ≤ ψ ≤ {check.greatest_density} n for n ≥ 4",
        )
        cases = self.formulas.all_minus_cases
        yield judged(
            "The drift from all minus",
            "corrected",
            holds=list(cases) == ["n = 4", "n ≥ 5"]
            and same(cases["n ≥ 5"], printed.all_minus)
            and self.all_minus[0] < self.all_minus[1] == printed.M,
            printed=f"{printed.all_minus} = {printed.M}",
            found="; ".join(f"{case}: {x} = {check.at(x)}" for case, x in cases.items()),
        )

    def theorem_1(self) -> Iterator[Row]:
        check, printed = self.check, self.printed
        yield judged(
            "Equation (11)",
            "proved",
            holds=self.equation_11,
            printed=f"E[ψ'] ≤ (1 - r/n) ψ with r = {printed.rate}",
            found=f"the best r for these weights is {check.rate}, attained by {check.state}",
        )
        scale, inside, tail = printed.theorem_1
        yield judged(
            "Theorem 1",
            "proved",
            # (1 - r/n)^t ≤ exp(-rt/n), so E[ψ] ≤ ε; then Markov's inequality at the least ψ.
            holds=self.equation_11
            and self.range
            and (scale * printed.rate, inside, tail * printed.least_potential)
            == (1, printed.density, 1),
            printed=f"P(T > t) ≤ {tail} ε once t ≥ {scale} n log({inside} n/ε)",
            found=f"follows from (10) and (11). With the best rate: {check.theorem}",
        )


def _listed(weights: tuple[object, ...]) -> str:
    return f"({', '.join(map(str, weights))})"
