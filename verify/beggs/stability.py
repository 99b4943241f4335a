"""Section 5's differential equations in constant-sum games: the Lyapunov function and spectra."""

from collections.abc import Iterator

import numpy as np
import sympy

from markovkit.learning import Dynamic, Game
from verify.beggs.equations import SHAPES, SYMBOLIC, symbolic_table
from verify.beggs.printed import PENNIES, STEEP, Printed
from verify.beggs.tools import formula, positive, same
from verify.rows import Row, judged

UNEVEN = Game([[3, 0.1], [0.1, 2]], [[0.1, 3], [3, 1.1]])

K, s1, a, b = positive("K s1 a b")
SHARES = {"K": K, "s1": s1, "s2": 1 - s1}


def rows(printed: Printed) -> Iterator[Row]:
    yield from lyapunov(printed)
    yield from flow()
    yield from two_by_two()
    yield from spectra(printed)


def lyapunov(printed: Printed) -> Iterator[Row]:
    """earned1 and earned2 are what p* and q* earn against the current strategies."""
    derived, totals = [], []
    for shape in SHAPES:
        table = symbolic_table("alpha", shape)
        dynamic = Dynamic([table, K - table], "reinforcement")
        stars = [symbolic_table(name, (size,)) for name, size in zip(("pstar", "qstar"), shape)]
        for star in stars:
            star[-1] = 1 - sum(star[:-1])
        one, two = dynamic.totals.values()
        earned = {f"earned{i + 1}": stars[i] @ dynamic.payoffs(i) for i in (0, 1)}
        claimed = formula(printed.equation_a26, a=one, b=two, r=one + two, **earned, **SHARES)
        derived.append(same(dynamic.rate(dynamic.lyapunov(stars, [s1 * K, (1 - s1) * K])), claimed))
        mean = np.dot(dynamic.strategies[0], dynamic.payoffs(0))
        totals += [
            same(dynamic.rate(one + two), K - one - two),
            same(dynamic.rate(one), mean - one),
        ]
    extra1, extra2 = sympy.symbols("extra1 extra2", nonnegative=True)
    names = {"a": a, "b": b, "r": a + b, **SHARES}
    earned = {"earned1": s1 * K + extra1, "earned2": (1 - s1) * K + extra2}
    rate, bound = (
        formula(printed.equation_a26, **earned, **names),
        formula(printed.equation_a27, **names),
    )
    has_slack = same(rate - bound, s1 * extra1 / a + (1 - s1) * extra2 / b)
    is_square = same(bound, K * (a - s1 * (a + b)) ** 2 / (a * b * (a + b)))
    yield judged(
        "Equations (12) and (A26)",
        "checked",
        holds=all(derived),
        printed=f"V' = {printed.equation_a26}",
        found=f"the same along (10), {SYMBOLIC} of constant sum",
    )
    yield judged(
        "Equation (A27)",
        "proved",
        holds=has_slack,
        printed=f"V' ≥ {printed.equation_a27}",
        found="(A26) exceeds it by s1(earned1 - v1)/a + s2(earned2 - v2)/b, and minmax earns ≥ v",
    )
    yield judged(
        "Equation (A28)",
        "proved",
        holds=is_square,
        printed="the right side of (A27) is least, at 0, when a = s1*r",
        found="it equals K(a - s1*r)²/(a*b*r)",
    )
    yield judged(
        "Lemma 3",
        "checked",
        holds=all(derived) and has_slack and is_square,
        printed="V is bounded above, tends to -∞ at the boundary, and V' ≥ 0",
        found=f"V' is a sum of three terms ≥ 0 by (A26) to (A28), {SYMBOLIC}; the rest is plain, "
        "as V weighs logarithms of bounded levels and r stays away from 0",
    )
    yield judged(
        "Lemma 5",
        "checked",
        holds=all(derived + totals) and has_slack and is_square,
        printed="V' = 0 needs a = s1*r and both values; an invariant set there has r = K, pAq = v1",
        found=f"Lemma 3's three terms must vanish, and r' = K - r and a' = pAq - a, {SYMBOLIC}",
    )


def flow() -> Iterator[Row]:
    dynamic = Dynamic(UNEVEN, "reinforcement")
    path = dynamic.integrate([3, 1, 0.2, 1], np.arange(1001))
    height = dynamic.lyapunov()
    heights, rates = sympy.lambdify(dynamic.variables, [height, dynamic.rate(height)])(
        *path.states.T
    )
    totals = path.states.reshape(-1, 2, 2).sum(axis=2)
    gaps = abs(totals - np.array(UNEVEN.value(), dtype=float)).max(axis=1)

    def peaks(values: np.ndarray) -> tuple[bool, str]:
        first, second, third = (values[end - 20 : end].max() for end in (20, 100, 1000))
        text = f"{first:.2g}, {second:.2g}, {third:.2g} in the 20 time units before 20, 100, 1,000"
        note = f"a numerical solution in one 2x2 game, step tolerance {path.rtol:g}"
        return first > 3 * second > 9 * third, f"{text} ({note})"

    shrinks, text = peaks(rates)
    yield judged(
        "Lemma 4",
        "consistent",
        holds=shrinks and (np.diff(heights) > 0).all(),
        printed="solutions keep away from the boundary, and approach the set where V' = 0",
        found=f"V rises throughout, and V' peaks at {text}",
    )
    shrinks, text = peaks(gaps)
    yield judged(
        "Theorem 9",
        "consistent",
        holds=shrinks,
        printed="along (10), a and b converge to the values of the game",
        found=f"the larger gap peaks at {text}",
    )


def mixed_game() -> tuple[Dynamic, np.ndarray, sympy.Symbol, tuple[sympy.Symbol, ...], sympy.Expr]:
    """Every 2x2 constant-sum game with one, fully mixed, equilibrium (p*, q*).

    Its values are v and w, and D = α11 - α12 - α21 + α22.
    """
    p, q, v, w = positive("pstar qstar v w")
    cross = sympy.Symbol("D", real=True, nonzero=True)
    table = v + cross * np.outer([1 - p, -p], [1 - q, -q])
    return Dynamic([table, v + w - table]), table, cross, (p, v, q, w), p * (1 - p) * q * (1 - q)


def two_by_two() -> Iterator[Row]:
    dynamic, table, cross, (p, v, q, _), _ = mixed_game()
    p1, a, q1, b = dynamic.variables
    first, second = (np.subtract(own, [x, 1 - x]) for own, x in zip(dynamic.strategies, (p, q)))
    factors = same(first @ table @ second, cross * (p1 - p) * (q1 - q))
    moves = same(dynamic.field[0], p1 * (1 - p1) * cross * (q1 - q) / a)
    moves = moves and same(dynamic.field[2], -q1 * (1 - q1) * cross * (p1 - p) / b)
    yield judged(
        "Lemma 7",
        "proved",
        holds=factors and moves and same(dynamic.field[1] + a - v, first @ table @ second),
        printed="in a 2x2 game the only invariant set with V' = 0 is the equilibrium",
        found="pAq - v = D(p1 - p1*)(q1 - q1*), so Lemma 5 puts one player at equilibrium; it "
        "moves at a rate proportional to D times the other's distance, so the other is there too",
    )
    general, step = sympy.Matrix(symbolic_table("alpha", (2, 2))), sympy.Matrix([1, -1])
    product = (step.T * general * step)[0]
    example = dict(zip(general, [1, 2, 3, 4]))
    yield judged(
        "Lemma 7, the condition in its proof",
        "corrected",
        holds=general.det().subs(example) != 0
        and product.subs(example) == 0
        and same(product.subs(dict(zip(general, table.flat))), cross),
        printed="ξAη = 0 has no solution with zero sums and ξ, η ≠ 0 if A is non-singular",
        found="[[1, 2], [3, 4]] is non-singular and has one. The condition is D = α11 - α12 - α21 "
        "+ α22 ≠ 0, which holds when the equilibrium is unique and fully mixed",
    )


def spectra(printed: Printed) -> Iterator[Row]:
    plain, steep = (Dynamic(game) for game in (PENNIES, STEEP))
    found = [
        dynamic.eigenvalues(dynamic.state(game.minmax()))
        for dynamic, game in ((plain, PENNIES), (steep, STEEP))
    ]
    slowed = [x if x.is_real else x / 3 for x in map(sympy.S, formula(printed.eigenvalues))]
    yield judged(
        "Section 5.2, the eigenvalues for Figure 1",
        "corrected",
        holds=sorted(found[0], key=str) == sorted(slowed, key=str),
        printed=printed.eigenvalues,
        found=f"{found[0]}: the pair is a third of the print. For Figure 2, {found[1]}",
    )
    dynamic, _, cross, point, spread = mixed_game()
    z = sympy.Symbol("z")
    polynomial = dynamic.jacobian(point).applyfunc(sympy.cancel).charpoly(z).as_expr()
    frequency = cross**2 * spread / (point[1] * point[3])
    yield judged(
        "Section 5.2, the eigenvalues in general",
        "proved",
        holds=same(polynomial, (z + 1) ** 2 * (z**2 + frequency)),
        printed="-1, -1 and an imaginary pair, at a fully mixed equilibrium of a 2x2 game",
        found="in a constant-sum game the pair is ±iD·sqrt(p1 p2 q1 q2/(v1 v2))",
    )
    mixes = [[sympy.Rational(k, 5), sympy.Rational(5 - k, 5)] for k in (3, 2)]
    payoffs = [
        *(np.dot(mixes[i], plain.payoffs(i, mixes)) for i in (0, 1)),
        max(plain.payoffs(0, mixes)),
    ]
    yield judged(
        "Section 5.2, payoffs at p1 = 0.6 and q1 = 0.4",
        "checked",
        holds=payoffs == formula(printed.nearby_payoffs),
        printed=f"{printed.nearby_payoffs} to players 1 and 2, and to a best response",
        found=payoffs,
    )
