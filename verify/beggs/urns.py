"""One player with fixed payoffs: sections 2, 3.1 and 6(c), by algebra and by the exact law."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import sympy

from markovkit import Bounds
from markovkit.learning import Dynamic, ErevRoth, Game, law
from verify.beggs.printed import Printed
from verify.beggs.tools import formula, positive, same
from verify.rows import Row, judged

DECAY_PERIODS = 4_000, 40_000

x, alpha, alpha1, alpha2, epsilon, gamma = positive("x alpha alpha1 alpha2 epsilon gamma")
HALF = sympy.Rational(1, 2)


def rows(printed: Printed) -> Iterator[Row]:
    yield from lemmas()
    yield from urn_function(printed)
    yield theorem_1()
    yield decay(printed)
    yield from power_rule(printed)
    yield unplayed(printed)


def lemmas() -> Iterator[Row]:
    """Three levels stand for one action, the action played instead of it, and all the others."""
    levels, (payoff, ceiling, n) = positive("own played rest"), positive("payoff k2 n")
    learner = ErevRoth()
    passed_over, chosen = (learner.update(levels, action, payoff) for action in (1, 0))
    chance = learner.choose(levels)[0].subs(levels[2], levels[2] + n * ceiling)
    steady = same(passed_over[0], levels[0]) and same(sum(passed_over), sum(levels) + payoff)
    diverges = sympy.limit(n * chance, n, sympy.oo).is_positive
    yield judged(
        "Lemma 1",
        "proved",
        holds=steady and diverges and same(chance, levels[0] / (sum(levels) + n * ceiling)),
        printed="each action is chosen infinitely often",
        found="no level falls and the total gains one payoff a period, which gives the bound (3); "
        "n times that bound has a positive limit, so the conditional Borel-Cantelli lemma applies",
    )
    yield judged(
        "Lemma 2",
        "proved",
        holds=steady and diverges and same(chosen[0], levels[0] + payoff),
        printed="each reinforcement tends to infinity",
        found="each play adds its payoff, at least k1, and Lemma 1 gives infinitely many plays",
    )


def long_run_levels(learner: ErevRoth, payoffs: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """The average gain of each level when the first of two actions has frequency x."""
    first, second = (learner.update([0, 0], action, payoffs[action]) for action in (0, 1))
    return [x * a + (1 - x) * b for a, b in zip(first, second)]


def urn_function(printed: Printed) -> Iterator[Row]:
    f = ErevRoth().choose(long_run_levels(ErevRoth(), [alpha1, alpha2]))[0]
    yield judged(
        "Equation (4)",
        "proved",
        holds=same(f, formula(printed.equation_4, x=x, alpha1=alpha1, alpha2=alpha2)),
        printed=printed.equation_4,
        found=f,
    )
    # With the first action better, f(x) - x has one sign on (0, 1): x = odds/(1 + odds).
    odds, lead = positive("odds lead")
    push = sympy.factor((f - x).subs({x: odds / (1 + odds), alpha1: alpha2 + lead}))
    slope = sympy.factor(f.diff(x).subs(x, 0).subs(alpha1, alpha2 + lead) - 1)
    yield judged(
        "Result A(b)",
        "corrected",
        holds=slope.is_positive and sympy.sign(push) == 1 == -printed.unstable_side,
        printed="x is unstable if f(p) > p for p < x and f(p) < p for p > x",
        found="the inequalities are reversed: for α1 > α2, f(p) > p on all of (0, 1), so the print "
        "describes the limit x = 1, and not x = 0, where the slope of f exceeds 1",
    )


def theorem_1() -> Row:
    def beta_binomial(n: int, a: sympy.Expr, b: sympy.Expr) -> list[sympy.Expr]:
        rising = sympy.RisingFactorial
        return [
            math.comb(n, k) * rising(a, k) * rising(b, n - k) / rising(a + b, n)
            for k in range(n + 1)
        ]

    return judged(
        "Theorem 1",
        "checked",
        holds=all(
            law(Game([payoff] * 2), ErevRoth(levels), periods=n, exact=True).plays(0, 0)
            == beta_binomial(n, *(sympy.Rational(level, payoff) for level in levels))
            for payoff, levels in [(1, [1, 1]), (2, [1, 3]), (3, [7, 2])]
            for n in range(1, 21)
        ),
        printed="with equal payoffs α, the frequency tends to a beta variable with mean x0",
        found="for three urns and 1 to 20 periods the count is exactly beta-binomial with "
        "parameters A1(0)/α and A2(0)/α; the limit of that law is Beta(A1(0)/α, A2(0)/α)",
    )


def decay(printed: Printed) -> Row:
    """Time in (11) is log n, so an eigenvalue at the limit is an exponent of n."""
    dynamic = Dynamic([[gamma, 1]])
    exponent = sympy.expand(dynamic.jacobian([1, gamma])[0, 0])
    claimed = formula(printed.decay, gamma=gamma)
    slopes, holds = [], sympy.solve(exponent - claimed) == [2] and same(exponent, 1 / gamma - 1)
    for ratio in Fraction(3, 2), 2, 3, 4:
        urn = Game([ratio, 1]), ErevRoth([10, 10])
        early, late = (law(*urn, periods=n).strategies[0][1] for n in DECAY_PERIODS)
        slopes.append(math.log(float(late / early), DECAY_PERIODS[1] / DECAY_PERIODS[0]))
        holds = holds and abs(slopes[-1] - exponent.subs(gamma, ratio)) < 0.05
    return judged(
        "Section 3.1, the rate of convergence",
        "corrected",
        holds=holds,
        printed=f"the worse action's probability falls as n**({printed.decay})",
        found=f"as n**({exponent}), the same only at γ = 2. From A = (10, 10) and for γ = 1.5, 2, "
        f"3, 4, the exact mean's slopes over n = {DECAY_PERIODS[0]:,} to {DECAY_PERIODS[1]:,} are "
        + ", ".join(f"{slope:.3f}" for slope in slopes),
    )


def power_rule(printed: Printed) -> Iterator[Row]:
    levels = long_run_levels(ErevRoth(), [alpha, alpha])
    shares = [sympy.cancel(ErevRoth(power=power).choose(levels)[0]) for power in range(2, 7)]
    points = [set(sympy.real_roots(sympy.numer(sympy.cancel(f - x)))) for f in shares]
    fixed = [{point for point in own if 0 <= point <= 1} for own in points]
    yield judged(
        "Section 6(c), the power rule's fixed points",
        "checked",
        holds=all(own == formula(printed.power_fixed_points) for own in fixed),
        printed=f"{printed.power_fixed_points} for ε ≠ 1",
        found=f"{sorted(fixed[0])} for ε = 2 to 6",
    )

    def spread(power: str | int, periods: int) -> Bounds:
        return law(Game([1, 1]), ErevRoth(power=power), periods=periods).strategy_variance(0, 0)

    weak, strong = ([spread(power, n) for n in (10, 1000)] for power in ("1/2", 2))
    yield judged(
        "Section 6(c), the push toward 1/2",
        "corrected",
        holds=[f.diff(x).subs(x, HALF) for f in shares] == [*range(2, 7)]
        and (weak[1] / weak[0]).upper < 0.1
        and strong[1].lower > strong[0].upper,
        printed="with equal payoffs, the power rule pushes play toward 1/2",
        found="only for ε < 1, as the slope at 1/2 is ε. From 10 to 1,000 periods the variance of "
        f"p1 goes from {weak[0]:.2g} to {weak[1]:.2g} at ε = 1/2, and from {strong[0]:.2g} to "
        f"{strong[1]:.2g} at ε = 2",
    )


def unplayed(printed: Printed) -> Row:
    learner = ErevRoth()
    learner.unplayed = epsilon
    f = sympy.cancel(learner.choose(long_run_levels(learner, [alpha, alpha]))[0])
    fixed = sympy.solve(f - x, x)
    claimed = formula(printed.unplayed_share, x=x, alpha=alpha, epsilon=epsilon)
    return judged(
        "Section 6(c), reinforcing the unplayed action",
        "proved",
        holds=same(f, claimed) and fixed == [HALF],
        printed=f"{printed.unplayed_share}, whose only fixed point is 1/2",
        found=f"{f}, with fixed points {fixed}",
    )
