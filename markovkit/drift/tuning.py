"""The weights that minimise M, and those that maximise the rate, by exact linear programs.

The variables are a = the weight of a minus, and the potentials of runs of length 1, 2 and 3. The
potential is linear in these, and is positive off all plus when all four are.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

from sympy import Matrix, Rational
from sympy.solvers.simplex import UnboundedLPError, linprog

from markovkit.drift.checker import ring_drift
from markovkit.drift.formulas import WEIGHTS, RunFormulas, run_potential
from markovkit.drift.lemmas import WeightCheck, best_rate, small_rule
from markovkit.drift.rings import RuleLike, moves_of
from markovkit.errors import PrecisionError
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.rationals import to_fraction

RATE_TOLERANCE = Fraction(1, 10**6)

Vector = Sequence[Fraction]


def _weights(point: Vector) -> tuple[Fraction, ...]:
    minus, one, two, three = point
    beta = three / minus - 3
    return beta, one / minus - 1 - beta, two / minus - 2 - beta


def _coefficients(affine: Callable[..., object]) -> list[Fraction]:
    """An affine function of (β, γ, δ), as a linear one of the four variables when a = 1."""
    corners = [[Fraction(i in (0, j)) for i in range(4)] for j in range(4)]
    base, *others = (to_fraction(affine(*_weights(corner))) for corner in corners)
    return [base, *(value - base for value in others)]


def _maximise(gains: Sequence[int], rows: Sequence[Vector], limits: Vector) -> list[Fraction]:
    """The x ≥ 0 that maximises gains·x with rows·x ≤ limits, where x = 0 is feasible.

    That skips the first phase of SymPy's simplex method, which in 1.14 can loop or answer wrongly.
    The answer is still only a guess.
    """
    _, point = linprog(-Matrix([gains]), Matrix(rows), Matrix(limits))
    return [to_fraction(Rational(x)) for x in point]


def _strictly_inside(rows: Sequence[Vector]) -> list[Fraction] | None:
    """A positive x with rows·x < 0, or None if there is none. Either answer is proved."""
    positive = [[-Fraction(i == j) for i in range(4)] for j in range(4)]
    program = [[*row, Fraction(1)] for row in (*rows, *positive)]
    total = [*[Fraction(1)] * 4, Fraction(0)]
    limits = [*[Fraction(0)] * len(program), Fraction(1)]
    *point, _ = _maximise([0, 0, 0, 0, 1], [*program, total], limits)
    if all(_dot(row, point) < 0 for row in (*rows, *positive)):
        return point
    # If a mixture of the rows has no negative entry, no positive x makes them all negative.
    columns = list(zip(*rows))
    program = [*([-entry for entry in column] for column in columns), [Fraction(1)] * len(rows)]
    mixture = _maximise([1] * len(rows), program, [*[Fraction(0)] * 4, Fraction(1)])
    if min(mixture) >= 0 < max(mixture) and all(_dot(column, mixture) >= 0 for column in columns):
        return None
    raise PrecisionError("the simplex method gave neither weights nor a proof that there are none")


def _dot(first: Vector, second: Vector) -> Fraction:
    return sum((a * b for a, b in zip(first, second)), Fraction(0))


def minimise_M(rule: RuleLike = "hcr") -> WeightCheck | None:
    """The weights with the least M among those with ψ ≥ 0; None if M has no lower bound.

    >>> minimise_M("hcr")
    WeightCheck(holds=True, M=-2/13, rate=2/23, '-+++')
    """
    formulas = RunFormulas(small_rule(rule))
    rows = [
        _coefficients(lambda *weights, case=case: case.subs(zip(WEIGHTS, weights)))
        for case in formulas.extremes
    ]
    start = max(row[0] for row in rows)  # M when the three run potentials are zero
    try:
        *point, _ = _maximise(
            [0, 0, 0, 1], [[*row[1:], Fraction(1)] for row in rows], [start - r[0] for r in rows]
        )
    except UnboundedLPError:
        if _strictly_inside([[Fraction(0), *row[1:]] for row in rows]):  # M falls along that ray
            return None
    else:
        least = max(_dot(row, [Fraction(1), *point]) for row in rows)
        if min(point) >= 0 and not _strictly_inside([[row[0] - least, *row[1:]] for row in rows]):
            return WeightCheck.of(_weights([Fraction(1), *point]), formulas.rule)
    raise PrecisionError("the simplex method did not find the least M")


def maximise_rate(rule: RuleLike = "hcr") -> tuple[WeightCheck, Bounds] | None:
    """Nearly the best weights, and bounds on the best rate of any; None if no weights hold.

    The best rate is in general irrational, so it is bisected. If no weights beat a rate on the
    rings met so far, that rate is an upper bound. Otherwise the weights that do are checked on all
    rings, and either raise the lower bound or yield one more ring.

    >>> print(maximise_rate("hcr")[1])
    0.1169005
    """
    rule = small_rule(rule)
    moves = moves_of(rule)

    def terms(ring: str) -> tuple[Vector, Vector]:
        def drift(*weights: Fraction) -> Fraction:
            return ring_drift(ring, lambda each: run_potential(each, *weights), moves)

        return _coefficients(drift), _coefficients(lambda *w: run_potential(ring, *w))

    if set(moves["++"]) != {"++"}:
        return None
    rings = [terms("----")]
    best: tuple[Fraction, ...] = ()
    lower, upper, target = Fraction(0), Fraction(2), Fraction(0)  # a site is drawn with chance 2/n
    while upper - lower > RATE_TOLERANCE * upper:
        point = _strictly_inside([[d + target * v for d, v in zip(*ring)] for ring in rings])
        if point is None:
            upper = target
        else:
            rate, ring = best_rate(_weights(point), moves)
            assert rate is not None  # ψ is positive and all plus is absorbing
            if rate > lower:
                lower, best = rate, _weights(point)
            if rate <= target:
                rings.append(terms(ring))
                continue
        # Near the midpoint, with a small denominator, which keeps the programs' numbers short.
        target = ((lower + upper) / 2).limit_denominator(8 // (upper - lower or 1))
    if not best:
        return None
    for digits in range(1, 100):  # the shortest decimals that lose next to nothing
        rounded = tuple(round(weight, digits) for weight in best)
        rate, _ = best_rate(rounded, moves)
        if rate is not None and rate >= lower * (1 - RATE_TOLERANCE):
            best = rounded
            break
    return WeightCheck.of(best, rule), Bounds(lower, upper)
