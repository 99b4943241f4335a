"""Each allowance in the proofs about times, on an input for which it is needed."""

import math
import random
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
import pytest
from flint import arb, arb_mat, ctx, fmpq

import markovkit as mk
from markovkit.chains.transient import late_trends, mixing, powers, quasi_stationary, shapes
from markovkit.chains.transient.clock import Count
from markovkit.chains.transient.contraction import steps_to_mix
from markovkit.chains.transient.perron import Perron
from markovkit.chains.transient.questions import Question, Vector
from markovkit.chains.transient.shapes import Shapes, Trend
from markovkit.chains.transient.squaring import Squares, dense
from markovkit.chains.transient.stepping import Snapshot, StepMatrix, Window, ratios
from markovkit.chains.transient.trends import Trends
from markovkit.matrix.weights import Weights
from markovkit.numbers import wide_arrays
from markovkit.numbers.bounds_array import BoundsArray

FADING = Weights.from_rows([{0: 6, 1: 1}, {1: 1}])  # 6/7 is no float
FIRST = Vector.indicator(np.array([True, False]))
ONLY = np.zeros(1, int)


@pytest.fixture(autouse=True)
def long_balls():
    with ctx.workprec(4000):
        yield


def real(value):
    return arb(fmpq(*F(value).as_integer_ratio()))


def holds(bounds, truth):
    return real(bounds.lower) <= truth <= real(bounds.upper)


def covers(snapshot, truth):
    slack = arb(2) ** snapshot.slack if snapshot.slack > -math.inf else 0
    return (snapshot.balls()[0] + arb(0, slack)).contains(truth)


def poisson(mean, n):
    return (-real(mean)).exp() * real(mean) ** n / math.factorial(n)


def late(weights, kind=0, **options):
    """One of the late trends of the chance to be in state 0."""
    vector = Vector.indicator(np.arange(weights.size) == 0)
    return late_trends.late_trends(Shapes(Question(weights, vector, ONLY, False, **options)))[kind]


@pytest.mark.parametrize("is_wide", [False, True])
def test_steps(is_wide):
    matrix = StepMatrix(FADING, False)
    start = matrix.start(FIRST, 1e-9)
    end, _ = matrix.advance(start.widened() if is_wide else start, 3000)
    assert covers(end, real(F(6, 7)) ** 3000) and holds(end.bounds()[0], real(F(6, 7)) ** 3000)


@pytest.mark.parametrize("error", [1e-9, 1e-25])
def test_the_first_vector(error):
    third = Vector.of(2, ONLY, [F(1, 3)])
    assert covers(StepMatrix(FADING, False).start(third, error), real(F(1, 3)))


@pytest.mark.parametrize(("stay", "steps"), [(F(1, 2**100), 20), (F(1, 2**950), 1)])
def test_what_floats_drop(stay, steps):
    matrix = StepMatrix(Weights.from_rows([{0: stay, 1: 1 - stay}, {1: 1}]), False)
    end, _ = matrix.advance(matrix.start(FIRST, 1e-9), steps, bits=700)
    assert not end.is_wide and covers(end, real(stay) ** steps)


@pytest.mark.parametrize("bits", [700, math.inf])
def test_a_vector_whose_products_underflow(bits):
    stay, now = F(1, 2**100), Snapshot(np.array([2.0**-1000, 0]))
    matrix = StepMatrix(Weights.from_rows([{0: stay, 1: 1 - stay}, {1: 1}]), False)
    assert covers(matrix.advance(now, 1, bits)[0], now.balls()[0] * real(stay))


@pytest.mark.parametrize(("bits", "is_wide"), [(10, False), (300, False), (300, True)])
def test_a_window(bits, is_wide):
    """The vectors are exactly 1, so only the window's own errors are left."""
    window, one = Window(0, Count(F(3001, 3), True), bits, bits), Snapshot.of(BoundsArray([1.0]))
    now = one.widened() if is_wide else one
    if not is_wide:  # one term that counts, so that no sum is rounded
        window = Window(0, Count(F(1, 3), True), bits, bits)
    record = np.repeat(now.numbers[None], window.last + 1, axis=0)
    if bits == 300 and not is_wide:
        record[1:] = 0
    window.add(record, window.last)
    assert covers(window.result(now), poisson(F(1, 3), 0) if not record[1].any() else 1)
    with pytest.raises(ValueError, match="not recorded"):
        Window(0, Count(5, True), bits, bits).add(record[:2], 3)


def test_a_window_keeps_the_error_of_its_chances():
    window, one = Window(0, Count(3, True), 60, 60), Snapshot.of(BoundsArray([1.0]))
    chances, floats, _ = window._chances
    window._chances = chances, floats * 0.99, 0.01
    window.add(np.repeat(one.numbers[None], window.last + 1, axis=0), window.last)
    assert covers(window.result(one), 1)


@pytest.mark.parametrize("mean", [F(1, 10**9), 3, 700])
def test_the_tails_of_a_poisson_law(mean):
    count, bound = Count(mean, True), arb(2) ** -40
    assert sum(poisson(mean, n) for n in range(count.first(40))) <= bound
    assert 1 - sum(poisson(mean, n) for n in range(count.last(40))) <= bound
    firsts = [Count(F(k, 3), True).first(40) for k in range(3000)]
    assert firsts == sorted(firsts)


def test_growth_leaves_out_the_steps_before_a_trend():
    ratio, start, chances = F(9, 10), 20, [poisson(30, n) for n in range(400)]
    power, series = Count(30, True).growth(mk.Bounds.of(ratio), start, 1)
    factors = [(chance, real(ratio) ** k) for k, chance in enumerate(chances[start:])]
    assert holds(power[0], sum(chance * factor for chance, factor in factors))
    assert holds(series[0], sum(chance * (1 - factor) * 10 for chance, factor in factors))
    assert Count(30, True).growth(mk.Bounds.of(F(1, 2)), start, 1) is None
    one, zero = BoundsArray([1.0]), BoundsArray([0.0])
    _, slack = Trend(start, mk.Bounds.of(1), one, zero, zero).at(30, True)
    assert sum(chances[:start]) <= arb(2) ** slack


@pytest.mark.parametrize("is_wide", [False, True])
def test_ratios(is_wide):
    top, bottom = (Snapshot.of(BoundsArray([x])) for x in (1.0, 3.0))
    top, everywhere = top.widened() if is_wide else top, np.ones(1, bool)
    assert F(1, 3) in ratios(top, bottom, everywhere)
    assert F(101, 300) in ratios(replace(top, error=0.01), bottom, everywhere)


def test_a_trend_keeps_the_error_of_its_vector():
    matrix = StepMatrix(FADING, False)
    found = Trends(Shapes(Question(FADING, FIRST, ONLY, False)), matrix, ONLY)
    now = replace(matrix.start(FIRST, 1e-9), error=0.01)
    assert F(101, 100) * F(6, 7) in next(found.seen(now, 1, False)).at(1, False)[0][0]


def test_a_running_sum_gathers_the_slack_of_every_step():
    question = Question(FADING, FIRST, ONLY, False, is_cumulative=True)
    assert F(1000, 2**30) in powers.Powers(question)._from_array(BoundsArray([0.0]), -30, 1000)[0]


def test_a_vector_above_one_is_refused():
    with pytest.raises(ValueError, match="at most 1"):
        powers.Powers(Question(FADING, Vector.of(2, ONLY, [F(2)]), ONLY, False))


@pytest.mark.parametrize("seed", range(6))
def test_the_steps_to_mix_suffice(seed):
    rng, size = random.Random(seed), 2 + seed
    rows = [{i: 300, (i + 1) % size: rng.randint(1, 3), 0: 1 + 300 * (i == 0)} for i in range(size)]
    chain = mk.Chain.from_rows(rows, normalize=True)
    limit = list(chain.stationary_distribution(exact=True).values())
    steps = steps_to_mix(chain.weights, BoundsArray.of(limit), 10)
    for row in (arb_mat(dense(chain.weights)) ** steps).tolist():
        assert all(abs(p / real(share) - 1) < 2**-10 for p, share in zip(row, limit))


def test_a_strong_drift_mixes_in_about_linear_time():
    size = 60
    chain = mk.Chain.from_rows(
        [{min(i + 1, size - 1): 1, i: 5} | {max(i - 1, 0): 4} for i in range(size)], normalize=True
    )
    limit = list(chain.stationary_distribution(exact=True).values())
    steps = steps_to_mix(chain.weights, BoundsArray.of(limit), 10)
    assert steps < 100 * size
    with ctx.workprec(100):
        last = (arb_mat(dense(chain.weights)) ** steps).tolist()[-1]
    assert all(abs(p / real(share) - 1) < 2**-10 for p, share in zip(last, limit))


@pytest.mark.parametrize("leak", [0, 1])
def test_a_chain_that_has_only_roughly_mixed(leak, monkeypatch):
    monkeypatch.setattr(late_trends, "SETTLED_BITS", 3)
    rows = [{0: 1000, 1: 10, 2: leak}, {0: 10, 1: 1000}, {2: 1}][: 2 + leak]
    weights = Weights.from_rows(rows)
    mixed = late(weights)
    truth = (arb_mat(dense(weights)) ** mixed.start)[0, 0]
    assert holds(mixed.at(mixed.start, False)[0][0], truth)


def test_a_rough_mode_widens_the_trend_of_the_survivors(monkeypatch):
    """The right mode is rough, and the left one is sharp."""
    slowest = shapes.slowest_mode
    monkeypatch.setattr(shapes, "slowest_mode", lambda perron, _: slowest(perron, 1e-4))
    weights = Weights.from_rows([{0: 1000, 1: 100, 2: 1}, {0: 100, 1: 1000}, {2: 1}])
    mixed = late(weights)
    truth = (arb_mat(dense(weights)) ** mixed.start)[0, 0]
    assert holds(mixed.at(mixed.start, False)[0][0], truth)


def test_a_chain_that_has_only_roughly_drained(monkeypatch):
    monkeypatch.setattr(late_trends, "SETTLED_BITS", 3)
    point, sums = late(FADING, -1), late(FADING, -1, is_cumulative=True)
    assert F(6, 7) ** point.start in point.at(point.start, False)[0][0]
    assert 7 - 7 * F(6, 7) ** sums.start in sums.at(sums.start, False)[0][0]


def test_rough_tilted_rates_lengthen_the_time_to_mix(monkeypatch):
    def steps():
        weights = Weights.from_rows([{0: 1000, 1: 100, 2: 1}, {0: 100, 1: 1000}, {2: 1}])
        return late(weights).start

    def rough(self, x):
        sources, targets, rates = tilted(self, x)
        return sources, targets, rates.widened(0.01)

    sharp, tilted = steps(), Perron.tilted
    monkeypatch.setattr(Perron, "tilted", rough)
    assert steps() > 1.1 * sharp


def test_the_series_within_a_tick():
    found = Squares(Question(FADING, FIRST, ONLY, True)).apply(F(9, 10), 8)  # few terms, long balls
    assert found[0, 0].contains((-real(F(9, 70))).exp()) and found[1, 0] == 0


def test_dense_laws_in_floats():
    def miss(laws, truth):
        rows = laws.rows.toarray() if hasattr(laws.rows, "toarray") else laws.rows
        gaps = [sum(abs(arb(x) - y) for x, y in zip(*pair)) for pair in zip(rows, truth.tolist())]
        return max(gap.upper() for gap in gaps)

    matrix = arb_mat(dense(FADING))
    worst = mixing._Worst(Question(FADING, FIRST, np.arange(2), False, True), F(1, 4))
    assert miss(worst._step, matrix) <= worst._step.error
    exact = mixing._Laws(np.array([[0.7, 1 - 0.7], [0.6, 1 - 0.6]]), 0.0)
    product = exact.times(exact)
    assert 0 < miss(product, arb_mat(exact.rows.tolist()) ** 2) <= product.error
    assert exact.times(exact._replace(error=0.1)).error >= 0.1
    worst._step = mixing._Laws(np.eye(2), 0.0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mixing, "_SERIES_BITS", 10)
        series = worst._within_a_tick(exact, F(1, 3))
    assert miss(series, arb_mat(exact.rows.tolist())) <= series.error
    assert mixing._Laws.of(BoundsArray([0.25], [0.5])).error >= 0.25
    worst._limit = mixing._Laws(np.array([[1e-30, 1.0]]), 0.0)
    distances, error = worst.of_floats(exact)
    assert 0 < abs(F(distances[0]) - (2 * F(0.7) - F(1e-30)) / 2) <= error


def test_the_tilted_rates_are_known_only_within_bounds():
    chain = mk.Chain.from_rows([{0: 1}, {0: 1, 2: 1}, {1: 1, 3: 1}, {2: 1, 0: 1}], normalize=True)
    perron = Perron(chain.weights, np.arange(4) > 0, left=True)
    tilted = quasi_stationary._Tilted(perron, BoundsArray(np.ones(3)), np.ones(3, bool))
    rate = mk.Bounds(F(1, 4), F(1, 4) + F(1, 10**6))
    sharp, tilted.rates = tilted.law(rate).width(), tilted.rates.widened(0.01)
    assert tilted.law(rate).width() > 1.02 * sharp


def test_wide_numbers_to_bounds():
    third = wide_arrays.from_exact([F(1, 3)])
    assert F(101, 300) in wide_arrays.to_bounds(third, 0.01)[0]
    assert wide_arrays.to_balls(third, 0.01)[0].contains(real(F(101, 300)))
