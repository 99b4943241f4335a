"""A hunt for a false bound: each route against plain dense powers, exact or in long balls.

Each seed is a chain, a start and a route. The oracle shares no code with the product.
"""

import os
import random
from contextlib import contextmanager, suppress
from fractions import Fraction as F
from functools import cache, reduce
from itertools import islice

import numpy as np
import pytest
from flint import arb, arb_mat, ctx, fmpq, fmpq_mat

import markovkit as mk
from markovkit.chains.transient import evolution, hazards, powers, settling, stepping

# A quick slice by default; MARKOVKIT_STRESS=10000 runs the whole hunt.
SEEDS = range(int(os.environ.get("MARKOVKIT_STRESS", 40)))
ROUTES = ("floats", "pairs", "squares", "leaps", "leaps")
LEAP_WORK = 3 * 10**4


class Case:
    """A stiff, periodic, nearly reducible or plain matrix, and a start."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.route = ROUTES[seed % len(ROUTES)]
        size, span = rng.randint(2, 7), rng.choice([0, 0, 3, 18, 80, 300])
        period = rng.choice([1, 1, 1, 2, 3]) if size > 3 else 1
        has_blocks, is_ring, self.rows = rng.random() < 1 / 3, rng.random() < 0.6, []
        no_return = rng.choice([size, size, size, size - 2, size - 3])  # to an earlier state
        for i in range(size):
            allowed = [j for j in range(size) if (j - i - 1) % period == 0]
            columns = {*rng.choices(allowed, k=rng.randint(1, 4))}
            columns |= {(i + 1) % size * is_ring} & {*allowed}
            row = [F(0)] * size
            for j in {max(j, no_return) for j in columns} if i >= no_return else columns:
                is_weak = (i - j) % 2 if has_blocks else rng.random() < 0.3
                digits = rng.choice([span, rng.randint(0, span)]) * is_weak
                row[j] = F(rng.randint(1, 9), 10**digits)
            self.rows.append(normalized(row))
        for i in rng.sample(range(size), rng.choice([0, 0, 0, 1, 2])):  # absorbing states
            self.rows[i] = [F(i == j) for j in range(size)]
        spread = [F(rng.randint(1, 9), 10 ** rng.randint(0, span)) for _ in range(size)]
        self.shares = normalized(spread) if rng.random() < 0.4 else [F(i == 1) for i in range(size)]
        self.size, self.start = size, dict(enumerate(self.shares))
        self.chain = mk.Chain(self.rows)

    def averaged(self, values):
        return sum(rational(share) * value for share, value in zip(self.shares, values))

    def questions(self):
        """Times with an rtol each, in no order, so that snapshots are resumed and rewound."""
        rng = self.rng
        times = [rng.randint(0, 12), rng.randint(13, 3000)]
        if self.route in ("squares", "leaps"):
            digits = rng.choice([5, 5, 5, 9, 9, 9, 20, 20, 20, 20, 90, 90, 400])
            times[0] = rng.randint(1, 10**digits)
        tightest = {"squares": 1e-30, "pairs": 1e-22}.get(self.route, 1e-12)
        return [(t, rng.choice([0.5, 1e-9, 2e-14, tightest])) for t in rng.sample(times, 2)]


def force(route, patch):
    """A leap that does not settle soon falls back on squaring."""
    if route == "pairs":
        patch.setattr(stepping.StepMatrix, "floats_suffice", lambda *_: False)
        patch.setattr(stepping.Stepper, "work", lambda _, time, __: (time > 3000) * 10**15)
    if route == "squares":
        patch.setattr(powers, "FINEST_STEPPED", 1)
        patch.setattr(stepping.StepMatrix, "wide_suffices", lambda *_: False)
    if route == "leaps":
        patch.setattr(powers.Powers, "sparse_bounds", lambda *given: given[4](LEAP_WORK))
        patch.setattr(evolution, "_WORTH_A_TRIAL", 0)
        patch.setattr(settling, "_WORTH_A_SOLVE", 0)
        patch.setattr(hazards, "_WORTH_A_SOLVE", 0)
        # Leaps from before the chain has settled lean hardest on their proofs.
        patch.setattr(settling.Settling, "_looks_settled", lambda *_: True)
        patch.setattr(settling, "FIRST_HORIZON", 2)
        patch.setattr(hazards, "FIRST_HORIZON", 2)


def normalized(weights):
    total = sum(weights)
    return [weight / total for weight in weights]


def rational(value):
    return fmpq(value.numerator, value.denominator)


def exact_matrix(rows):
    return fmpq_mat([list(map(rational, row)) for row in rows])


def power_table(rows):
    """t -> the rows of Pᵗ, exact for the smallest t. Each squaring loses about a bit."""
    matrix, squares = exact_matrix(rows), {}

    @cache
    def power(time):
        if time <= 4:
            return (matrix**time).tolist()
        bits = (time.bit_length() // 128 + 1) * 128
        with ctx.workprec(bits * 9 // 8 + 224):
            table = squares.setdefault(bits, [arb_mat(matrix)])
            while len(table) < time.bit_length():
                table.append(table[-1] * table[-1])
            factors = (square for place, square in enumerate(table) if time >> place & 1)
            return reduce(arb_mat.__mul__, factors).tolist()

    return power


def encloses(found, truth):
    assert isinstance(truth, fmpq | int) or truth.rel_accuracy_bits() > 200 or truth == 0
    ends = (fmpq(end.numerator) / end.denominator for end in (found.lower, found.upper))
    assert not truth < next(ends) and not truth > next(ends)


def check(found, truth, rtol):
    if found.lower == 0 < found.upper:
        assert found.upper.denominator.bit_length() > 3_321_928 and truth < arb(10) ** -1_000_000
    else:
        encloses(found, truth)
        assert found.within(rtol)


def check_leap(leap, truths):
    """Even a leap that is too wide to be used must be true."""
    for i, truth in enumerate(truths):
        scale = arb(2) ** int(leap.exponent[i])
        assert not truth < leap.lower[i].item() * scale and not truth > leap.upper[i].item() * scale


def check_first_time(found, excess):
    """A ball that cannot tell, which takes a tie to 200 bits, counts as agreement."""
    assert found.within(1e-9) and not excess(int(found.upper)) > 0
    assert found.lower == 0 or not excess(int(found.lower) - 1) <= 0


@contextmanager
def unless_too_close():
    try:
        yield
    except mk.PrecisionError as error:
        assert "too close to decide" in str(error)


def check_laws(case):
    power = power_table(case.rows)
    for time, rtol in case.questions():
        truths = [case.averaged(column) for column in zip(*power(time))]
        law = case.chain.distribution(time, case.start, rtol=rtol)
        for found, truth in zip(law.values(), truths, strict=True):
            check(found, truth, rtol)
    if case.route != "leaps":
        return
    whole = evolution.Evolution(case.chain.weights, case.chain.start_law(case.start).row(0))
    leaper = settling.Settling(whole.powers, whole.start, 1e-9)
    leaps = [(time, leap) for leap in leaper.leaps(time, 3000)]
    if case.chain.is_irreducible:  # at about the first time that Doeblin's bound is claimed for
        mixed = (2**k for k in range(4, 80) if leaper._has_mixed(4, 2**k))
        leaps += [(time, leaper._limit.widened(1e-9 / 4)) for time in islice(mixed, 1)]
    for time, leap in leaps:
        truths = [case.averaged(column) for column in zip(*power(time))]
        check_leap(leap, [truths[row] for row in whole.rows])


def check_snapshot(chain, rows, time, left):
    """Wide numbers are accurate far past the last digit of a float, so look at them directly."""
    matrix, size = arb_mat(exact_matrix(rows)), len(rows)
    vector = np.arange(size) % 3 < 2
    truths = (matrix.transpose() if left else matrix) ** time * arb_mat(size, 1, vector.tolist())
    snapshot = powers.Powers(chain.weights, left).stepper(vector).at(time, 1e-20)
    assert snapshot.error < 1e-24
    for (high, low, step), truth in zip(snapshot.numbers.tolist(), truths.entries()):
        found = (arb(high) + low) * arb(2) ** (256 * int(step))
        assert abs(found - truth) <= found * snapshot.error


def check_hitting_times(case):
    rng, size, is_worst = case.rng, case.size, case.rng.random() < 0.3
    # State 0 is the target, and a run moves on from it to an extra state, where it stays.
    stay = [F(0)] * size + [F(1)]
    power = power_table([stay, *([*row, F(0)] for row in case.rows[1:]), stay])

    def chances(states, time):
        return [sum(row[j] for j in states) for row in power(time)[:size]]

    def chance(states, time, worst):
        values = chances(states, time)
        return worst(values, key=midpoint) if is_worst else case.averaged(values)

    law = case.chain.hitting_distribution(0, None if is_worst else case.start)
    alive, done = range(1, size), [0, size]
    for time, rtol in case.questions():
        check(law.tail(time, rtol=rtol), chance(alive, time, max), rtol)
        check(law.cdf(time, rtol=rtol), chance(done, time, min), rtol)
        if not is_worst:
            check(law.mass(time, rtol=rtol), chance([0], time, max), rtol)
        if case.route == "leaps":
            starts = [i for i in range(size) if is_worst or case.shares[i]]
            for parts, states in ((law._tail, alive), (hazards.CDF, done), (hazards.MASS, [0])):
                for leap in law._hazards.leaps(parts, time, rtol, 10**3):
                    check_leap(leap, [chances(states, time)[i] for i in starts])
    tie = chance(done, rng.randint(0, 4), min)
    level = rng.choice([F(int(tie.p), int(tie.q)), F(rng.randint(1, 99), 100), 1 - F(1, 10**30)])
    with unless_too_close():
        found = law.quantile(level)
        if found.is_infinite:
            assert not chance(done, 2**100, min) > rational(level)
        else:
            check_first_time(found, lambda time: rational(level) - chance(done, time, min))


def midpoint(value):
    return value if isinstance(value, fmpq) else value.mid()


def check_mixing_time(case):
    rng, rows, size = case.rng, case.rows, case.size
    if not np.linalg.matrix_power(np.array(rows) > 0, size**2).all(axis=0).any():  # never mixes
        with suppress(mk.InputError):
            assert case.chain.mixing_time("1/10").is_infinite
        return
    balance = [[rows[i][j] - (i == j) for i in range(size)] for j in range(1, size)]
    limit = exact_matrix([[F(1)] * size, *balance]).inv().transpose().tolist()[0]
    power, start = power_table(rows), rng.choice([None, case.start])

    def distance(time):
        laws = power(time) if start is None else [map(case.averaged, zip(*power(time)))]
        return max((sum(abs(a - b) for a, b in zip(law, limit)) / 2 for law in laws), key=midpoint)

    tie = distance(rng.randint(0, 4))
    level = rng.choice([F(1, 4), F(1, 10**20), F(int(tie.p), int(tie.q)) % 1 or F(1, 2)])
    with unless_too_close():
        found = case.chain.mixing_time(level, start)
        check_first_time(found, lambda time: distance(time) - rational(level))


def check_decay(case):
    size = case.size - 1
    moves = exact_matrix([row[1:] for row in case.rows[1:]]).tolist()

    def shifted(rate, count=size):
        span = range(count)
        return fmpq_mat([[(i == j) * (1 - rate) - moves[i][j] for j in span] for i in span])

    def is_below(rate):
        """s is above the spectral radius of Q just when sI − Q has positive leading minors."""
        return all(shifted(rate, count).det() > 0 for count in range(1, size + 1))

    found = case.chain.decay_rate(0, rtol=1e-12)
    low, high = rational(found.lower * (1 - F(1, 2**100))), rational(found.upper)
    assert found.within(1e-12) and not is_below(high) and (low == 0 or is_below(low))
    try:
        law = case.chain.quasi_stationary_distribution(0)
    except (mk.InputError, mk.PrecisionError) as error:
        assert any(cause in str(error) for cause in ("never", "return", "unique", "slowly"))
        return
    # Inverse iteration, from a shift that is proved to be just below the rate.
    vector = (arb_mat([[1] * size]) * arb_mat(shifted(low).inv()) ** 2**30).entries()
    for state, value in enumerate(vector, 1):
        truth = value / sum(vector)
        check(law[state], 0 if truth < arb(10) ** -10_000 else truth, 1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_bound_is_false(seed, monkeypatch):
    case = Case(seed)
    force(case.route, monkeypatch)
    with ctx.workprec(320):
        check_laws(case)
        if case.route == "pairs":
            check_snapshot(case.chain, case.rows, case.rng.randint(1, 300), left=seed % 2 == 0)
        check_hitting_times(case)
        check_mixing_time(case)
        check_decay(case)


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("span", [0, 45, 200])
def test_long_rows_of_uneven_length(span, left):
    rng, size = random.Random(span), 70
    rows = [
        [F(rng.randint(1, 999) * (j <= i + 1), 10 ** rng.randint(0, span)) for j in range(size)]
        for i in range(size)
    ]
    rows = list(map(normalized, rows))
    with ctx.workprec(320):
        check_snapshot(mk.Chain(rows), rows, 5, left)


def test_the_hunt_catches_a_missing_allowance(monkeypatch):
    monkeypatch.setattr(stepping, "ROUNDOFF", 2.0**-70)
    with ctx.workprec(320), pytest.raises(AssertionError):
        for seed in range(0, 100, len(ROUTES)):
            check_laws(Case(seed))
