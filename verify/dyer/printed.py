"""What the paper prints. Only its weights, interval and comparison walk enter a derivation;
the rest is there to be compared with."""

from dataclasses import dataclass

import sympy
from sympy import Expr
from sympy import Rational as R

from markovkit.drift import BETA, DELTA, GAMMA, LENGTH

a, b, eta = sympy.symbols("a b eta")  # singletons and pairs among two merging runs; the family
n, N = sympy.symbols("n N", positive=True)  # vertices of the complete graph; its pluses

_PAIRS = n * (n - 1) / 2
_DOWN, _STAY, _UP = (x / _PAIRS for x in (N * (n - N), N * (N - 1) / 2, (n - N) * (n - N - 1) / 2))


@dataclass(frozen=True)
class Printed:
    # Section 3
    weights: tuple[Expr, ...] = (R(27, 14), R(4, 7), R(-4, 7))
    formulas: tuple[Expr, ...] = (  # (1) to (7)
        1 - GAMMA + DELTA,
        -(BETA + 3 * DELTA) / 3,
        (-1 + GAMMA) / 2,
        (-4 + BETA + 2 * GAMMA + 2 * DELTA) / 5,
        (-3 + BETA + GAMMA + DELTA) / 3,
        (-8 + 3 * BETA + 2 * GAMMA + 2 * DELTA) / 7,
        BETA - 2 - (4 * BETA - 6 - 2 * GAMMA - 2 * DELTA) / (LENGTH + 1),
    )
    values: tuple[Expr, ...] = (
        *(R(-1, 7), R(-1, 14), R(-3, 14), R(-29, 70), R(-5, 14), R(-31, 98)),
        R(-1, 14) - 12 / (7 * (LENGTH + 1)),
    )
    M: Expr = R(-1, 14)
    family: tuple[Expr, ...] = (2 - eta, R(1, 2) + eta, -R(1, 2) - eta)
    best_eta: Expr = R(1, 14)
    Y: Expr = 2 * (1 - BETA - a * GAMMA - b * DELTA)
    Y_apart: Expr = 2 - a * GAMMA + a * DELTA - b * DELTA
    least_gain: Expr = 2 * (BETA + DELTA)
    density: Expr = R(7, 4)
    least_potential: Expr = R(47, 14)
    all_minus: Expr = BETA - 2
    rate: Expr = R(2, 49)
    theorem_1: tuple[Expr, ...] = (R(49, 2), R(7, 4), R(14, 47))  # A n log(B n/ε) steps; tail C ε

    # Section 4
    steps: tuple[tuple[int, Expr], ...] = ((-1, _DOWN), (0, _STAY), (2, _UP))
    interval: tuple[Expr, ...] = (R(61, 100), R(70, 100))
    middle: Expr = R(65, 100)
    gap: Expr = R(5, 100)
    walk: tuple[tuple[int, Expr], ...] = ((-1, R(35, 100)), (0, R(49, 100)), (2, R(16, 100)))
    coupling: tuple[tuple[int, int, Expr], ...] = (  # the step of N, the step of Q, the probability
        (-1, -1, R(35, 100)),
        (-1, 0, _DOWN - R(35, 100)),
        (0, 0, _STAY + _UP - R(16, 100)),
        (0, 2, R(16, 100) - _UP),
        (2, 2, _UP),
    )
    walk_mean: Expr = R(-3, 100)
    horizon: int = 3  # Lemma 6 follows the walk for this many times n steps


def same(one: Expr, other: Expr) -> bool:
    """Equality of rational functions."""
    return sympy.cancel(sympy.S(one) - other) == 0
