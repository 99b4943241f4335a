"""A hunt for a false bound: each answer of `Chain` against dense rational linear algebra."""

import math
import os
import random
from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest
from chain_oracle import (
    closed_classes,
    fundamental,
    halted,
    hitting_chance,
    inverse,
    occupation,
    rate_chance,
    rate_stationary,
    reach,
    stationary,
    stopped_rates,
    times,
)

from markovkit import Chain, Reward

# A quick slice by default; MARKOVKIT_STRESS=10000 runs the whole hunt.
CHAINS = int(os.environ.get("MARKOVKIT_STRESS", 40))
BATCHES = 10


def random_weights(rng):
    """Stiff or nearly reducible rows. A drift down a ladder makes times of 1e400 and more."""
    size, powers = rng.randint(1, 7), rng.choice([0, 3, 20, 100, 300, 300])
    shape, groups = rng.choice(["any", "any", "ring", "ladder"]), rng.choice([1, 2, 3])
    rows = [[F(0)] * size for _ in range(size)]
    for i, row in enumerate(rows):
        columns = [rng.randrange(size) for _ in range(rng.randint(1, 3))]
        if shape != "any":
            columns = [(i + 1) % size, *(columns if shape == "ring" else [max(i - 1, 0)])]
        for j in columns:
            weak = j > i if shape == "ladder" else (j - i) % groups or rng.random() < 0.3
            row[j] = F(rng.randint(1, 999), 10 ** (rng.randint(0, powers) * bool(weak)))
    return rows


def random_chain(rng):
    """A chain, and the matrix that it stands for, worked out without asking the chain."""
    rows, kind = random_weights(rng), rng.choice(["fractions", "floats", "extreme floats"])
    given = [[w / sum(row) for w in row] for row in rows]
    if kind != "fractions":
        # Such a factor keeps a row from being read as decimals.
        scales = [1.0] if kind == "floats" else [2.0**-1060, 2.0**-700, 2.0**950, 2.0**1023]
        given = np.array([np.array(row, float) * rng.choice(scales) for row in given])
        given *= 1 - 2**-52
        rows = [list(map(read_as(row), row)) for row in given.tolist()]
    matrix = [[w / sum(row) for w in row] for row in rows]
    return Chain(given, normalize=kind == "extreme floats"), matrix


def read_as(row):
    is_decimal = all(x <= 1 and float(f"{x:.15f}") == x for x in row)
    return (lambda x: F(f"{x:.15f}")) if is_decimal else F


def assert_encloses(answer, expected, rtol):
    if hasattr(answer, "items"):
        expected = expected if isinstance(expected, dict) else dict(enumerate(expected))
        assert list(answer) == list(expected)
        for low, value, high in zip(
            answer.lower.tolist(), expected.values(), answer.upper.tolist()
        ):
            assert low <= value <= high
        answer, expected = list(answer.values()), list(expected.values())
    elif not isinstance(answer, list):
        answer, expected = [answer], [expected]
    for bounds, value in zip(answer, expected, strict=True):
        # Not one `assert`, since pytest cannot print integers this long.
        if not (value in bounds and bounds.within(rtol)):
            pytest.fail(f"{bounds} misses {type(bounds).of(value)}, or is wider than {rtol}")


def dot(law, values):
    pairs = [(p, value) for p, value in zip(law, values) if p]
    if any(value == math.inf for _, value in pairs):
        return math.inf
    return sum(p * value for p, value in pairs)


def partial_moments(matrix, target):
    """E[T^k; T < ∞] for k = 0 to 3, from Σ t^k Q^(t−1) written with the Eulerian numbers."""
    stopped = halted(matrix, target)
    visits, chance = fundamental(stopped), hitting_chance(matrix, target)
    waiting = [[p * (j not in target) for j, p in enumerate(row)] for row in stopped]
    found, vector = [chance], chance
    for eulerian in ([1], [1, 1], [1, 4, 1]):
        vector = term = times(visits, vector)
        total = [0] * len(matrix)
        for factor in eulerian:
            total, term = [a + factor * b for a, b in zip(total, term)], times(waiting, term)
        found.append(total)
    return found


def hitting_answers(chain, matrix, target, law, rewards):
    states = range(len(matrix))
    start, moments = dict(enumerate(law)), partial_moments(matrix, target)
    yield partial(chain.hitting_probability, target), moments[0]
    yield partial(chain.hitting_probability, target, start), dot(law, moments[0])
    columns = {i: [moment[i] for moment in moments] for i in states}
    mixed = [dot(law, moment) for moment in moments]
    for method, formula in (
        (chain.hitting_time, lambda m: m[1] / m[0]),
        (chain.hitting_time_variance, lambda m: m[2] / m[0] - (m[1] / m[0]) ** 2),
        (partial(chain.hitting_time_moment, order=3), lambda m: m[3] / m[0]),
    ):
        ask = partial(method, target)
        yield ask, [formula(m) if m[0] == 1 else math.inf for m in columns.values()]
        yield partial(ask, start), formula(mixed) if mixed[0] == 1 else math.inf
        yield partial(ask, conditional=True), {i: formula(m) for i, m in columns.items() if m[0]}
        if mixed[0]:
            yield partial(ask, start, conditional=True), formula(mixed)
    stopped = halted(matrix, target)
    visits, reached = fundamental(stopped), reach(stopped)
    traps = set().union(*closed_classes(stopped)) - target
    endless = traps & set().union(*(reached[i] for i in states if law[i]))
    counts = [math.inf if j in endless else dot(law, [row[j] for row in visits]) for j in states]
    yield partial(chain.expected_visits, start, target=target), counts
    rewards = [abs(r) if i in traps else r for i, r in enumerate(rewards)]
    totals = times(visits, [F(str(r)) for r in rewards])
    totals = [
        math.inf if any(rewards[j] for j in reached[i] & traps) else totals[i] for i in states
    ]
    yield partial(chain.expected_reward, rewards, target), totals
    yield partial(chain.expected_reward, rewards, target, start), dot(law, totals)


def long_run_answers(chain, matrix, law, rewards):
    states, start, classes = range(len(matrix)), dict(enumerate(law)), closed_classes(matrix)
    laws = [stationary(matrix, members) for members in classes]
    endings = [hitting_chance(matrix, set(members)) for members in classes]
    for k in range(len(classes)):
        yield lambda rtol, k=k: chain.stationary_distributions(rtol=rtol)[k], laws[k]
        yield lambda rtol, k=k: chain.absorption_probabilities(rtol=rtol)[k], endings[k]
    chances = times(endings, law)
    yield partial(chain.absorption_probabilities, start), chances
    yield chain.absorption_time, list(map(sum, fundamental(matrix)))
    yield partial(chain.limiting_distribution, start), times(zip(*laws), chances)
    averages = times(zip(*endings), times(laws, [F(str(r)) for r in rewards]))
    yield partial(chain.average_reward, rewards), averages
    yield partial(chain.average_reward, rewards, start), dot(law, averages)
    yield chain.return_time, [1 / p if p else math.inf for p in map(sum, zip(*laws))]
    yield partial(chain.return_probability, 0), dot(matrix[0], hitting_chance(matrix, {0}))
    if len(classes[0]) == len(matrix):
        z = inverse([[(i == j) - matrix[i][j] + laws[0][j] for j in states] for i in states])
        yield chain.kemeny_constant, sum(z[i][i] for i in states) - 1
    after = law
    for _ in range(3):
        after = times(zip(*matrix), after)
    yield partial(chain.distribution, 3, start), after


@pytest.mark.parametrize("batch", range(BATCHES))
def test_no_bound_misses_the_exact_answer(batch):
    for seed in range(batch, CHAINS, BATCHES):
        print("seed", seed)
        rng = random.Random(seed)
        chain, matrix = random_chain(rng)
        size, rtol = len(matrix), rng.choice([1e-3, 1e-9, 1e-9, 1e-12, 3e-14])
        target = {size - 1, *rng.choices(range(size), k=rng.choice([0, 0, 1]))}
        law = [rng.choice([0, 0, 1, 2, F(1, 10**350)]) for _ in matrix]
        law[rng.randrange(size)] += 1
        law = [F(p) / sum(law) for p in law]
        pool = rng.choice([[0.0, 0.1, 3.0], [0.1, -0.1, 1e-290, -1e290], [0, 1, -1, F(1, 10**400)]])
        rewards = rng.choices(pool, k=size)
        for ask, expected in (
            *hitting_answers(chain, matrix, target, law, rewards),
            *long_run_answers(chain, matrix, law, rewards),
        ):
            assert_encloses(ask(rtol=rtol), expected, rtol)


def random_rates(rng):
    """A chain with rates from 1e-150 to 1e150, and those rates. Some states have none."""
    size, powers = rng.randint(1, 7), rng.choice([0, 3, 20, 150, 150])
    is_ring, as_floats = rng.random() < 0.5, rng.random() < 0.5
    rates = [[F(0)] * size for _ in range(size)]
    for i, row in enumerate(rates):
        columns = rng.choices(range(size), k=rng.randint(0, 3))
        for j in [(i + 1) % size, *columns] if is_ring else columns:
            row[j] = F(rng.randint(1, 999), 100) * F(10) ** rng.randint(-powers, powers)
    if not as_floats:
        return Chain.from_rates(rates), rates
    # Each row's exact reading of its floats is tested with the readers.
    chain = Chain.from_rates(np.array(rates, float) * (1 - 2**-52))
    return chain, [[chain.row(i).get(j, F(0)) for j in range(size)] for i in range(size)]


def answers_in_continuous_time(chain, rates, target, avoid, law, reward):
    states, start = range(len(rates)), dict(enumerate(law))
    chance, stays = (
        rate_chance(rates, target, avoid),
        occupation(stopped_rates(rates, target | avoid)),
    )
    yield partial(chain.hitting_probability, target, avoid=avoid), chance
    first = times(stays, chance)
    second = [2 * x for x in times(stays, first)]
    means = [mean if p == 1 else math.inf for mean, p in zip(first, chance)]
    yield partial(chain.hitting_time, target, start, avoid=avoid), dot(law, means)
    spreads = {i: second[i] / p - (first[i] / p) ** 2 for i, p in enumerate(chance) if p}
    yield partial(chain.hitting_time_variance, target, avoid=avoid, conditional=True), spreads

    earned = [
        F(str(reward.states[i]))
        + sum(q * F(str(reward.transitions(i, j))) for j, q in enumerate(row))
        for i, row in enumerate(rates)
    ]
    if all(p == 1 for p in rate_chance(rates, target)):
        stays = occupation(stopped_rates(rates, target))
        yield partial(chain.expected_visits, start, target=target), times(zip(*stays), law)
        yield partial(chain.expected_reward, reward, target), times(stays, earned)

    classes = closed_classes(rates)
    laws = [rate_stationary(rates, members) for members in classes]
    endings = [rate_chance(rates, members) for members in classes]
    yield partial(chain.limiting_distribution, start), times(zip(*laws), times(endings, law))
    yield partial(chain.average_reward, reward), times(zip(*endings), times(laws, earned))
    departures = [(sum(rates[i]) - rates[i][i]) * sum(p[i] for p in laws) for i in states]
    yield chain.return_time, [1 / x if x else math.inf for x in departures]
    if len(classes[0]) == len(rates):
        waits = [sum(occupation(stopped_rates(rates, {j}))[0]) for j in states]
        yield chain.kemeny_constant, dot(laws[0], waits)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_no_bound_misses_in_continuous_time(batch):
    for seed in range(batch, CHAINS, BATCHES):
        print("seed", seed)
        rng = random.Random(seed)
        chain, rates = random_rates(rng)
        size, rtol = len(rates), rng.choice([1e-3, 1e-9, 1e-9, 1e-12, 3e-14])
        target, avoid = {size - 1}, set(rng.choices(range(size), k=rng.choice([0, 1])))
        law = [rng.choice([0, 1, F(1, 10**350)]) + (i == 0) for i in range(size)]
        law = [F(p) / sum(law) for p in law]
        pool = rng.choice([[0.0, 0.1, 3.0], [0.1, -0.1, 1e-290, -1e290], [0, 1, F(1, 10**400)]])
        amounts = [rng.choices(pool, k=size) for _ in rates]
        reward = Reward(rng.choices(pool, k=size), lambda i, j, amounts=amounts: amounts[i][j])
        for ask, expected in answers_in_continuous_time(chain, rates, target, avoid, law, reward):
            assert_encloses(ask(rtol=rtol), expected, rtol)
