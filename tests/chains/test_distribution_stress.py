"""A hunt for a false bound: each route against dense powers with 3,000 bits, or exact ones."""

import os
import random
from contextlib import contextmanager, suppress
from fractions import Fraction as F
from functools import cache

import numpy as np
import pytest
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

import markovkit as mk
from markovkit.chains.distributions import evolution, hitting_law, powers, stepping

# A quick slice by default; MARKOVKIT_STRESS=10000 runs the whole hunt.
# Seed 51 has a search that can crawl, and seed 230 a leap that is too wide.
CHAINS = int(os.environ.get("MARKOVKIT_STRESS", 2))
pytestmark = pytest.mark.parametrize("seed", sorted({*range(CHAINS), 51, 230}))

ROUTES = ("floats", "pairs", "squares", "leaps")


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(3000):
        yield


def force(route, patch):
    """A leap that does not settle soon falls back on squaring."""
    if route in ("floats", "pairs"):
        patch.setattr(powers, "_CHEAP", 10**7)
    if route == "pairs":
        patch.setattr(stepping.StepMatrix, "floats_suffice", lambda *_: False)
    if route == "squares":
        patch.setattr(powers, "FINEST_STEPPED", 1)
    if route == "leaps":
        patch.setattr(powers.Powers, "sparse_bounds", lambda *given: given[4](10**5))
        patch.setattr(evolution, "_WORTH_A_SOLVE", 0)
        patch.setattr(hitting_law, "_WORTH_A_SOLVE", 0)


def rational(value):
    return fmpq(value.numerator, value.denominator)


def random_case(seed):
    """A stiff, periodic, nearly reducible or plain matrix, and a start."""
    rng = random.Random(seed)
    size, span = rng.randint(2, 7), rng.choice([0, 0, 3, 18, 80, 300])
    period = rng.choice([1, 1, 1, 2, 3]) if size > 3 else 1
    blocks, is_ring, rows = rng.choice([1, 1, 2]), rng.random() < 0.6, []
    for i in range(size):
        allowed = [j for j in range(size) if (j - i - 1) % period == 0]
        columns = {
            *rng.choices(allowed, k=rng.randint(1, 4)),
            *{(i + 1) % size * is_ring} & {*allowed},
        }
        row = [F(0)] * size
        for j in columns:
            is_weak = (i - j) % 2 if blocks == 2 else rng.random() < 0.3
            row[j] = F(
                rng.randint(1, 9), 10 ** (rng.choice([span, rng.randint(0, span)]) * is_weak)
            )
        rows.append([entry / sum(row) for entry in row])
    start = [F(rng.randint(1, 9), 10 ** rng.randint(0, span)) for _ in rows]
    start = start if rng.random() < 0.4 else [F(i == 1) for i in range(size)]
    return rng, rows, [share / sum(start) for share in start]


def exact_matrix(rows):
    return fmpq_mat([list(map(rational, row)) for row in rows])


def power_table(rows):
    """t -> the rows of Pᵗ, exact for small t."""
    matrix = exact_matrix(rows)
    squares = [arb_mat(matrix)]

    @cache
    def power(time):
        result = matrix ** (time if time <= 12 else 0)
        for place in range(time.bit_length() * (time > 12)):
            if place == len(squares):
                squares.append(squares[-1] * squares[-1])
            if time >> place & 1:
                result = squares[place] * result
        return result.tolist()

    return power


def mixed(start, values):
    return sum(rational(share) * value for share, value in zip(start, values))


def check(found, truth, rtol):
    assert not truth < rational(found.lower) and not truth > rational(found.upper)
    assert found.within(rtol) or (found.lower == 0 and truth < arb(10) ** -1_000_000)
    assert found.upper > 0 or truth == 0


def check_first_time(found, excess):
    """A ball that cannot tell, which takes a tie to 3,000 bits, counts as agreement."""
    assert found.within(1e-9) and not excess(int(found.upper)) > 0
    assert found.lower == 0 or not excess(int(found.lower) - 1) <= 0


@contextmanager
def unless_too_close():
    try:
        yield
    except mk.PrecisionError as error:
        assert "too close to decide" in str(error)


def some_times(rng, route):
    """In no order, so that snapshots are both resumed and rewound."""
    times = [rng.randint(0, 12), rng.randint(13, 300), rng.randint(300, 3000)]
    if route in ("squares", "leaps"):
        times += [rng.randint(1, 10**power) for power in (5, rng.choice([9, 20, 90, 310]))]
    return rng.sample(times, len(times))


def test_laws(seed):
    rng, rows, start = random_case(seed)
    chain, power = mk.Chain(rows), power_table(rows)
    for route in ROUTES:
        with pytest.MonkeyPatch.context() as patch:
            force(route, patch)
            for time in some_times(rng, route):
                rtol = rng.choice([0.5, 1e-9, 1e-9, 2e-14, 1e-30 if route == "squares" else 1e-12])
                law = chain.distribution(time, dict(enumerate(start)), rtol=rtol)
                for j, column in enumerate(zip(*power(time))):
                    check(law[j], mixed(start, column), rtol)


def test_hitting_times(seed):
    rng, rows, start = random_case(seed)
    size, is_worst = len(rows), rng.random() < 0.3
    # State 0 is the target, and a run moves on from it to an extra state, where it stays.
    stay = [F(0)] * size + [F(1)]
    power = power_table([stay, *([*row, F(0)] for row in rows[1:]), stay])

    def chance(states, time, worst):
        values = [sum(row[j] for j in states) for row in power(time)[:size]]
        return (
            worst(values, key=lambda value: arb(value).mid()) if is_worst else mixed(start, values)
        )

    for route in ROUTES:
        law = mk.Chain(rows).hitting_distribution(0, None if is_worst else dict(enumerate(start)))
        with pytest.MonkeyPatch.context() as patch:
            force(route, patch)
            for time in some_times(rng, route):
                rtol = rng.choice([0.5, 1e-9, 1e-9, 2e-14])
                check(law.tail(time, rtol=rtol), chance(range(1, size), time, max), rtol)
                check(law.cdf(time, rtol=rtol), chance([0, size], time, min), rtol)
                if not is_worst:
                    check(law.mass(time, rtol=rtol), chance([0], time, max), rtol)
    tie = chance([0, size], rng.randint(0, 6), min)
    for level in (F(int(tie.p), int(tie.q)), F(rng.randint(1, 99), 100), 1 - F(1, 10**30)):
        with pytest.MonkeyPatch.context() as patch, unless_too_close():
            force(rng.choice(ROUTES), patch)
            found = law.quantile(level)
            if found.is_infinite:
                assert not chance([0, size], 2**300, min) > rational(level)
            else:
                check_first_time(found, lambda t, q=level: rational(q) - chance([0, size], t, min))


def test_mixing_times(seed):
    rng, rows, start = random_case(seed)
    chain, power, size = mk.Chain(rows), power_table(rows), len(rows)
    if not np.linalg.matrix_power(np.array(rows) > 0, size**2).all(axis=0).any():  # never mixes
        with suppress(mk.InputError):
            assert chain.mixing_time("1/10").is_infinite
        return
    balance = [[rows[i][j] - (i == j) for i in range(size)] for j in range(1, size)]
    limit = exact_matrix([[F(1)] * size, *balance]).inv().transpose().tolist()[0]
    for law in (None, dict(enumerate(start))):

        def distance(time, law=law):
            laws = power(time) if law is None else [[mixed(start, c) for c in zip(*power(time))]]
            sums = [sum(abs(a - b) for a, b in zip(each, limit)) / 2 for each in laws]
            return max(sums, key=lambda value: arb(value).mid())

        tie = distance(rng.randint(0, 5))
        for level in (F(1, 4), F(1, 10**20), F(int(tie.p), int(tie.q)) % 1 or F(1, 2)):
            with unless_too_close():
                found = chain.mixing_time(level, law)
                check_first_time(found, lambda t, e=level: distance(t) - rational(e))


def test_decay(seed):
    _, rows, _ = random_case(seed)
    chain, size = mk.Chain(rows), len(rows) - 1

    def shifted(rate, count=size):
        span = range(1, count + 1)
        return exact_matrix([[(i == j) * (1 - rate) - rows[i][j] for j in span] for i in span])

    def is_below(rate):
        """s is above the spectral radius of Q just when sI − Q has positive leading minors."""
        return all(shifted(rate, count).det() > 0 for count in range(1, size + 1))

    found = chain.decay_rate(0)
    low, high = found.lower * (1 - F(1, 2**100)), found.upper
    assert found.within(1e-9) and not is_below(high) and (low == 0 or is_below(low))
    try:
        law = chain.quasi_stationary_distribution(0)
    except (mk.InputError, mk.PrecisionError) as error:
        assert any(cause in str(error) for cause in ("never", "return", "unique", "slowly"))
        return
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if is_below(middle) else (low, middle)
    vector = (arb_mat([[1] * size]) * arb_mat(shifted(low).inv()) ** 4096).entries()
    for state, value in enumerate(vector, 1):
        truth = value / sum(vector)
        check(law[state], 0 if truth < arb(10) ** -10_000 else truth, 1e-9)
