"""The hunt for a false bound: every result of a law, against the sum over all histories."""

import math
import os
import random
from collections import Counter
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from learning.histories import exploiter, learner, real, responder, sum_over_histories

from markovkit import InputError, learning
from markovkit.learning import law_lattice, laws

# A quick slice by default; MARKOVKIT_STRESS=10000 runs the whole hunt.
CASES = int(os.environ.get("MARKOVKIT_STRESS", 120))
SHAPES = [(2,), (3,), (4,), (2, 2), (2, 2), (2, 2), (2, 2), (2, 3), (3, 2), (1, 2), (2, 2, 2)]


def amounts(rng):
    """A source of positive numbers: whole, nearly equal, or spread over up to 600 powers of ten."""
    spread = rng.choice([0, 0, 0, 3, 19, 19, 300])
    centre = F(10) ** rng.choice([0, rng.randint(spread - 300, 300 - spread)])
    digits = rng.choice([1, 1, 1, 5, 9, 16])
    base = rng.choice([0, 0, 0, 10 ** rng.randint(3, 18)])

    def amount():
        mantissa = F(base + rng.randint(1, 10**digits // 2), base or 10 ** (digits - 1))
        return mantissa * centre * F(10) ** rng.randint(-spread, spread)

    return amount


def small(rng):
    return F(rng.randint(1, 9), 10 ** rng.choice([1, 1, 1, 2, 14, 120, 300]))


def mixture(rng, size):
    weights = [small(rng) * (rng.random() < 0.8) for _ in range(size)]
    weights[rng.randrange(size)] += small(rng)
    return [weight / sum(weights) for weight in weights]


def random_learner(rng, amount, least, size):
    options = {
        "forgetting": rng.choice([small(rng), 1 - small(rng)]),
        "normalised": amount(),
        "reference": rng.choice([least * (1 - small(rng)), least, -amount()]),
        "unplayed": amount(),
        "floor": rng.choice([small(rng), 1 - small(rng)]) / size,
    }
    options = {name: value for name, value in options.items() if rng.random() < 0.16}
    if (choice := rng.random()) < 0.2:
        options["logit"] = rng.choice([F(1, 10**120), small(rng), 1, 40, 700, 10**120]) / amount()
    elif choice < 0.4:
        options["power"] = rng.choice([2, 3, small(rng), 1 + small(rng), F(61, 2), F(20_001, 2)])
    initial = [amount() for _ in range(size)]
    return learning.ErevRoth(initial, **options), learner(initial, **options)


def random_opponent(rng, game, seat):
    size, kind = game.shape[seat], rng.randrange(7)
    if kind == 0:
        plan = [rng.randrange(size) for _ in range(rng.randint(1, 3))]
        pure = [[int(a == b) for b in range(size)] for a in plan]
        return learning.Periodic(plan), lambda _, __, past, ___: pure[len(past) % len(plan)]
    if kind == 1:
        rows, start = [mixture(rng, size) for _ in range(size)], rng.randrange(size)
        first = [int(a == start) for a in range(size)]
        environment = learning.Markov(rows, start)
        return environment, lambda _, __, past, ___: rows[past[-1][seat]] if past else first
    if kind == 2 and not game.chance:
        return learning.FictitiousPlay(), responder(watches=False)
    if kind == 3 and len(game.shape) == 2:
        return learning.BestResponse(), responder(watches=True)
    if kind == 4 and game.shape == (2, 2):
        theirs = game.payoffs[1 - seat] if seat else game.payoffs[1].T
        if np.prod(lead := theirs[0] - theirs[1]) < 0:
            margin = rng.choice([small(rng), 1 - small(rng)]) / 2
            return learning.Exploiter(margin), exploiter(margin, opening=int(lead[0] < 0))
    if kind == 5 and game.constant_sum:
        return learning.Minmax(), lambda *_: game.minmax()[seat]
    mix = mixture(rng, size)
    return learning.Fixed(mix), lambda *_: mix


def random_case(seed):
    """A game, the product's players, the oracle's, and a number of periods."""
    rng = random.Random(seed)
    shape = rng.choice(SHAPES)
    sources = [amounts(rng) for _ in shape]
    tables = [np.reshape([draw() for _ in np.ndindex(shape)], shape) for draw in sources]
    if len(shape) == 2 and rng.random() < 0.3:
        tables[1], sources[1] = tables[0].max() + sources[0]() - tables[0], sources[0]
    elif len(shape) == 1 and rng.random() < 0.3:
        tables[0][0] = Counter()
        for share in mixture(rng, 2):
            tables[0][0][sources[0]()] += share
    game, rival = learning.Game(*tables), rng.randrange(len(shape))
    pairs = [
        random_opponent(rng, game, seat)
        if seat == rival and rng.random() < (0.7 if len(shape) > 1 else 0.1)
        else random_learner(rng, sources[seat], game.payoffs[seat].min(), size)
        for seat, size in enumerate(shape)
    ]
    longest = int(math.log(70, game.payoffs[0].size))
    return game, *zip(*pairs), rng.choice([longest, rng.randint(1, longest)])


def comparisons(found, histories):
    """(what, Bounds, true value, the scale of the oracle's rounding) for every result."""
    game, periods = found.game, found.periods
    chances = [chance for chance, _, _ in histories]

    def moments(what, mean, variance, values):
        centre = mpmath.fdot(chances, values)
        yield f"mean {what}", mean, centre, centre
        spread = mpmath.fdot(chances, [(value - centre) ** 2 for value in values])
        yield f"variance of {what}", variance, spread, max(values) ** 2

    def distribution(what, given, keys):
        true = Counter()
        for chance, key in zip(chances, keys):
            true[key] += chance
        assert true.keys() <= given.keys()
        return ((f"{what} {key}", bounds, true[key], true[key]) for key, bounds in given.items())

    for i, table in enumerate(game.payoffs):
        earned = [real(sum(table[c] for c in cells) / periods) for _, cells, _ in histories]
        yield from moments("payoff", found.average_payoffs[i], found.payoff_variance(i), earned)
        for a in range(game.shape[i]):
            shares = [real(mixes[i][a]) for _, _, mixes in histories]
            plays = [sum(cell[i] == a for cell in cells) for _, cells, _ in histories]
            mean, variance = found.strategies[i][a], found.strategy_variance(i, a)
            yield from moments("strategy", mean, variance, shares)
            mean, variance = found.frequencies[i][a], found.frequency_variance(i, a)
            yield from moments("frequency", mean, variance, [real(k) / periods for k in plays])
            yield from distribution("plays", dict(enumerate(found.plays(i, a))), plays)
    counts = [Counter(cell[: len(game.shape)] for cell in cells) for _, cells, _ in histories]
    tables = [tuple(own[cell] for cell in np.ndindex(game.shape)) for own in counts]
    yield from distribution("counts", found.counts(), tables)


def misses(seed):
    """The results that exclude the true value, which is known to over 400 digits of its scale."""
    game, players, strategies, periods = random_case(seed)
    try:
        found = learning.law(game, *players, periods=periods, rtol=0.01, atol=math.inf)
    except InputError as error:
        assert "response to logit" in str(error)
        return None
    with mpmath.workdps(800):
        histories = sum_over_histories(game, strategies, periods, real)
        return [
            (seed, what)
            for what, bounds, true, scale in comparisons(found, histories)
            for slack in [scale * mpmath.mpf("1e-400")]
            if not real(bounds.lower) - slack <= true <= real(bounds.upper) + slack
        ]


def test_no_bound_is_false():
    results = [found for found in map(misses, range(CASES)) if found is not None]
    assert len(results) > 0.9 * CASES
    assert not [miss for found in results for miss in found]


@pytest.mark.parametrize(
    ("home", "name", "spoiled"),
    [
        (law_lattice.Lattice, "_weight_roundings", lambda *_: 0),
        (laws, "SLACK", 0),
        (law_lattice, "allowance", lambda *_: 0.0),
    ],
)
def test_a_spoiled_allowance_is_caught(home, name, spoiled, monkeypatch):
    monkeypatch.setattr(home, name, spoiled)
    assert any(map(misses, range(120)))


def test_a_variance_allows_for_its_subtraction(monkeypatch):
    found = learning.law(learning.Game([2, 1]), learning.ErevRoth(), periods=5, atol=1)
    monkeypatch.setattr(laws, "allowance", lambda _: 0.01)
    assert not found.strategy_variance(0, 0).within(0.01)
