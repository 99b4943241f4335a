"""An oracle that shares no code with the product: the sum over every history of play.

A strategy is a function of (own payoff table, seat, history, a function for the rival's mix).
Irrational probabilities are mpmath numbers, at its working precision.
"""

import math
from fractions import Fraction as F

import mpmath
import numpy as np

from markovkit import learning


def real(x):
    return mpmath.mpf(x.numerator) / x.denominator if isinstance(x, F) else mpmath.mpf(x)


def learner(initial, forgetting=0, reference=0, unplayed=0, normalised=None, **choice):
    def strategy(table, seat, history, rival):
        levels = [F(level) for level in initial]
        for n, cell in enumerate(history, 1):
            for action in range(len(levels)):
                levels[action] *= 1 - forgetting
                levels[action] += table[cell] - reference if cell[seat] == action else unplayed
            if normalised:
                levels = [x / sum(levels) * (sum(initial) + normalised * n) for x in levels]
        power, floor, even = F(choice.get("power", 1)), choice.get("floor", 0), F(1, len(levels))
        if "logit" in choice:
            exponents = [max(choice["logit"] * (x - max(levels)), -(10**6)) for x in levels]
            weights, floor, even = [mpmath.exp(real(x)) for x in exponents], real(floor), real(even)
        elif power.denominator > 1:
            weights, floor, even = [real(x) ** real(power) for x in levels], real(floor), real(even)
        else:
            weights = [x**power for x in levels]
        shares = [w / sum(weights) for w in weights]
        if min(shares) < floor:
            blend = (floor - min(shares)) / (even - min(shares))
            shares = [(1 - blend) * p + blend * even for p in shares]
        return shares

    return strategy


def uniform_on_best(values):
    return [F(value == max(values), values.count(max(values))) for value in values]


def responder(watches):
    def strategy(table, seat, history, rival):
        own = np.moveaxis(table, seat, 0)
        if watches:
            return uniform_on_best([sum(p * x for p, x in zip(rival(), row)) for row in own])
        seen = [cell[:seat] + cell[seat + 1 :] for cell in history]
        return uniform_on_best([sum(own[(a, *c)] for c in seen) for a in range(len(own))])

    return strategy


def exploiter(margin, opening):
    def strategy(table, seat, history, rival):
        held = history[-1][seat] if history else opening
        is_taken = rival()[0] >= 1 - margin if held == opening else rival()[0] <= margin
        return [0, 1] if held != is_taken else [1, 0]

    return strategy


WEATHER = [[F(1, 4), F(3, 4)], [F(2, 3), F(1, 3)]]
PENNIES = learning.Game([[3, 1], [1, 2]], [[1, 3], [3, 2]])
VARIANTS = {
    "basic": {},
    "forgetting": {"forgetting": F(1, 4)},
    "reference": {"reference": F(3, 4)},
    "unplayed": {"unplayed": F(1, 2)},
    "normalised": {"normalised": F(1, 2)},
    "square": {"power": 2},
    "root": {"power": F(1, 2)},
    "logit": {"logit": F(2, 5)},
    "floor": {"floor": F(3, 10)},
    "logit-floor": {"logit": 1, "floor": F(1, 5), "unplayed": F(1, 4)},
    "all": {"forgetting": F(1, 3), "reference": -1, "unplayed": 1, "normalised": 2, "power": 3},
}
OPPONENTS = {
    "fixed": (learning.Fixed(["1/4", "3/4"]), lambda *_: [F(1, 4), F(3, 4)]),
    "minmax": (learning.Minmax(), lambda *_: [F(1, 3), F(2, 3)]),
    "best-response": (learning.BestResponse(), responder(watches=True)),
    "fictitious": (learning.FictitiousPlay(), responder(watches=False)),
    "periodic": (
        learning.Periodic([0, 0, 1]),
        lambda _, __, history, ___: [0, 1] if len(history) % 3 == 2 else [1, 0],
    ),
    "markov": (
        learning.Markov(WEATHER, start=1),
        lambda _, __, history, ___: WEATHER[history[-1][1]] if history else [0, 1],
    ),
    "exploiter": (learning.Exploiter("2/5"), exploiter(F(2, 5), opening=0)),
}


def learners(*initials, **options):
    return [(learning.ErevRoth(x, **options), learner(x, **options)) for x in initials]


# name: (game, [(the product's player, the oracle's)])
CASES = {name: (PENNIES, learners([1, 2], [3, 1], **kind)) for name, kind in VARIANTS.items()}
CASES |= {name: (PENNIES, [*learners([1, 2]), rival]) for name, rival in OPPONENTS.items()}
CASES["response-to-floor"] = PENNIES, [*learners([1, 2], floor=F(2, 5)), OPPONENTS["exploiter"]]
CASES["one-player"] = learning.Game([3, 1, "1/7"]), learners([1, 2, 3], floor=F(1, 6))
CASES["three-players"] = (
    learning.Game(*np.random.default_rng(0).integers(1, 6, (3, 2, 1, 3))),
    learners([1, 2], [1], [2, 1, 1]),
)


def sum_over_histories(game, strategies, periods, number):
    """(probability, history, next period's strategies) for each history."""
    tables = [*game.payoffs, None]
    strategies = [*strategies, *[lambda *_: game.chance] * bool(game.chance)]

    def mix(seat, history):
        return strategies[seat](tables[seat], seat, history, lambda: mix(1 - seat, history))

    def mixes(history):
        return [list(map(number, mix(seat, history))) for seat in range(len(strategies))]

    histories = [(1, ())]
    for _ in range(periods):
        histories = [
            (chance * share, (*history, cell))
            for chance, history in histories
            for now in [mixes(history)]
            for cell in np.ndindex(tables[0].shape)
            if (share := math.prod(mix[action] for mix, action in zip(now, cell)))
        ]
    return [(chance, history, mixes(history)) for chance, history in histories]
