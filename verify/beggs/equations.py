"""From the update rule to the differential equations: sections 4 to 6, and (A16) to (A19)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

import numpy as np
import sympy

from markovkit.learning import Dynamic, ErevRoth
from verify.beggs.printed import PENNIES, Printed
from verify.beggs.tools import formula, positive, same
from verify.rows import Row, judged

SHAPES = (2, 2), (2, 3), (3, 2)
SYMBOLIC = "for all payoffs in 2x2, 2x3 and 3x2 games"

n, psi, a, p1 = positive("n psi a p1")


def rows(printed: Printed) -> Iterator[Row]:
    yield from averages(printed)
    yield from two_players(printed)
    yield from counterexample(printed)
    yield invariance()


def expected_step(
    averages: Sequence[sympy.Expr],
    payoffs: Iterable[sympy.Expr],
    observe: Callable[[Sequence[sympy.Expr]], sympy.Expr],
    forgetting: sympy.Expr = 0,
) -> sympy.Expr:
    """The expected change in observe(a_1, ...), where a is A/n, or ψA under forgetting ψ."""
    learner = ErevRoth()
    learner.forgetting = forgetting
    before, after = (1 / forgetting,) * 2 if forgetting else (n, n + 1)
    levels = [average * before for average in averages]
    later = (learner.update(levels, action, payoff) for action, payoff in enumerate(payoffs))
    values = (observe([level / after for level in own]) for own in later)
    return sum(p * value for p, value in zip(learner.choose(levels), values)) - observe(averages)


def symbolic_table(name: str, shape: tuple[int, ...]) -> np.ndarray:
    return sympy.symarray(name, shape, positive=True)


def averages(printed: Printed) -> Iterator[Row]:
    """The first action stands for any one, and the other two for the rest."""
    levels, payoffs = positive("a1:4"), positive("pi1:4")
    share = levels[0] / sum(levels)
    names = {"a1": levels[0], "pi1": payoffs[0], "p1": share, "n": n, "psi": psi}
    totals = [n * level for level in levels]
    changes = [ErevRoth().update(totals, k, payoffs[k])[0] / (n + 1) - levels[0] for k in (0, 1)]
    claimed = [formula(printed.equation_5, gain=gain, **names) for gain in (payoffs[0], 0)]
    yield judged(
        "Equation (5)",
        "proved",
        holds=all(map(same, changes, claimed)),
        printed=f"a1 changes by {printed.equation_5}",
        found=f"by {sympy.factor(changes[0])} if played, and {sympy.factor(changes[1])} if not",
    )
    for claim, text, forgetting, size in [
        ("Equation (5)′", printed.equation_5_prime, 0, 1 / (n + 1)),
        ("Equation (5)″", printed.equation_5_second, psi, psi),
    ]:
        step = expected_step(levels, payoffs, lambda own: own[0], forgetting)
        yield judged(
            claim,
            "corrected",
            holds=same(step, formula(text, **names) - size * levels[0]),
            printed=f"a1's expected change is {text}",
            found=f"the term -a1 is missing: it is (p1*pi1 - a1) times {size}",
        )
    field = Dynamic([payoffs], "reinforcement").field[0]
    step = expected_step(levels, payoffs, lambda own: own[0])
    yield judged(
        "Equation (6)",
        "proved",
        holds=same(field, formula(printed.equation_6, **names)) and same(field, (n + 1) * step),
        printed=printed.equation_6,
        found="the same: n + 1 times the expected change, where other actions enter by their total",
    )
    seven, nine = [], []
    for size in range(2, 6):
        column, mix = symbolic_table("pi", (size,)), symbolic_table("sigma", (size,))
        mix[-1] = 1 - sum(mix[:-1])
        dynamic = Dynamic([column], "reinforcement")
        claimed = formula(printed.equation_8, pi_sigma=mix @ column, a=dynamic.totals[0])
        seven.append(same(dynamic.rate(dynamic.fitness(mix)), claimed))
        nine.append(changes_variables([column], printed))
    yield judged(
        "Equations (7) and (8)",
        "checked",
        holds=all(seven),
        printed=f"V = Σ σ_i ln a_i changes at the rate {printed.equation_8}",
        found="the same along (6), for all payoffs and all σ with 2 to 5 actions",
    )
    yield judged(
        "Equation (9)",
        "checked",
        holds=all(nine),
        printed=f"p' = {printed.equation_11a}, a' = {printed.equation_11b}",
        found="the same by the chain rule from (6), for all payoffs with 2 to 5 actions",
    )


def changes_variables(tables: list[np.ndarray], printed: Printed) -> bool:
    """Does (10) give the printed rates of p and a, and are they the toolkit's (11)?"""
    ten, eleven = Dynamic(tables, "reinforcement"), Dynamic(tables, "strategy")
    functions, claimed = [], []
    for player in ten.learners:
        shares, payoffs = ten.strategies[player], ten.payoffs(player)
        names = {"a": ten.totals[player], "Pi": np.dot(shares, payoffs)}
        functions += [*shares[:-1], ten.totals[player]]
        claimed += [
            formula(printed.equation_11a, p=p, pi_i=payoff, **names)
            for p, payoff in zip(shares[:-1], payoffs)
        ]
        claimed.append(formula(printed.equation_11b, **names))
    held = eleven.field.xreplace(dict(zip(eleven.variables, functions)))
    return all(map(same, map(ten.rate, functions), claimed)) and all(map(same, held, claimed))


def two_players(printed: Printed) -> Iterator[Row]:
    games = [[symbolic_table(name, shape) for name in ("alpha", "beta")] for shape in SHAPES]

    def is_mean_step(tables: list[np.ndarray]) -> Iterator[bool]:
        dynamic = Dynamic(tables, "reinforcement")
        first, second = dynamic.strategies
        levels, rates = iter(dynamic.variables), iter(dynamic.field)
        for table, rival in (tables[0].T, second), (tables[1], first):
            own = [next(levels) for _ in table[0]]
            for i in range(len(own)):
                steps = [expected_step(own, line, itemgetter(i)) for line in table]
                yield same(next(rates), (n + 1) * np.dot(rival, list(map(sympy.cancel, steps))))

    yield judged(
        "Equation (10)",
        "checked",
        holds=all(all(is_mean_step(tables)) for tables in games),
        printed="(6) for each of two players",
        found=f"n + 1 times the expected change, {SYMBOLIC}",
    )
    yield judged(
        "Equation (11)",
        "checked",
        holds=all(changes_variables(tables, printed) for tables in games),
        printed=f"p' = {printed.equation_11a}, a' = {printed.equation_11b}, for each player",
        found=f"the same by the chain rule from (10), {SYMBOLIC}",
    )


def counterexample(printed: Printed) -> Iterator[Row]:
    """Figure 1's game, while player 2 holds action 1."""
    levels, payoffs, names = (
        [a * p1, a * (1 - p1)],
        PENNIES.payoffs[0][:, 0],
        {"a": a, "p1": p1, "n": n},
    )
    step = sympy.factor(expected_step(levels, payoffs, sum))
    yield judged(
        "Equation (A16)",
        "corrected",
        holds=same(step, a * formula(printed.equation_a16, **names)),
        printed=f"a's expected change is {printed.equation_a16}",
        found=f"{step}: the a in the denominator is spurious",
    )
    step = expected_step(levels, payoffs, lambda own: own[0] / sum(own))
    rest = sympy.cancel((n + 1) ** 2 * (step - formula(printed.equation_a17, **names)))
    top, bottom = sympy.fraction(rest)
    yield judged(
        "Equation (A17)",
        "proved",
        holds=sympy.degree(top, n) <= sympy.degree(bottom, n) and bottom.is_positive,
        printed=f"p1's expected change is {printed.equation_a17} + K_n/(n + 1)**2, K_n bounded",
        found=f"the same; K_n tends to {sympy.factor(sympy.limit(rest, n, sympy.oo))}",
    )
    field = Dynamic(PENNIES, fixed={1: [1, 0]}).field
    for claim, text, rate in [
        ("A18", printed.equation_a18, field[1]),
        ("A19", printed.equation_a19, field[0]),
    ]:
        holds = same(rate, formula(text, **names))
        yield judged(
            f"Equation ({claim})", "proved", holds=holds, printed=text, found=sympy.factor(rate)
        )


def invariance() -> Row:
    levels, (payoff, scale, reference) = positive("A1:4"), positive("payoff scale reference")
    learner, shifted = ErevRoth(), ErevRoth()
    shifted.reference = reference
    plain = learner.update(levels, 0, payoff)
    scaled = learner.update([scale * level for level in levels], 0, scale * payoff)
    return judged(
        "Section 6(b), scale and reference points",
        "proved",
        holds=all(same(scale * x, y) for x, y in zip(plain, scaled))
        and all(map(same, learner.choose(plain), learner.choose(scaled)))
        and all(map(same, plain, shifted.update(levels, 0, payoff + reference))),
        printed="scaling payoffs and reinforcements changes nothing; a reference point is a shift",
        found="the update commutes with scaling and the choice ignores it; the shift is exact",
    )
