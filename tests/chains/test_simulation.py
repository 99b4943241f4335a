"""The simulator of any chain, against its exact answers."""

import math
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import markovkit as mk
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.simulate import scheduler, streams
from markovkit.simulate import walks as simulation

FORK = [["1/2", "1/4", "1/4"], ["1/3", "2/3", 0], [0, 0, 1]]


@given(st.lists(st.sampled_from([1, 1, 2, 7, 10**6, 10**400]), min_size=1, max_size=40))
def test_the_cells_hold_each_probability(weights):
    """The other rows are full, so this one is padded to their length if it is shorter."""
    rows = [dict(enumerate(weights)), *[dict.fromkeys(range(40), 1)] * 39]
    starts, cells, _ = simulation.Sampler(mk.Chain.from_rows(rows, normalize=True).weights)._table
    held, width = [F(0)] * len(weights), int(starts[1])
    for threshold, pair in cells[:width].tolist():
        held[pair % 2**32] += F(threshold, 2**64) / width
        held[pair >> 32] += (1 - F(threshold, 2**64)) / width
    assert all(abs(p - F(weight, sum(weights))) < 1e-14 for p, weight in zip(held, weights))


@pytest.mark.parametrize("padding", [0, 1, 100])  # rows of one length, uneven rows, a dense chain
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_path_follows_the_matrix(dtype, padding):
    matrix = np.array([[0.7, 0.2, 0.1], [0, 0.5, 0.5], [0.9, 0, 0.1]], dtype)
    chain = mk.Chain(matrix)
    if padding:
        full = [dict.fromkeys(range(100), 0.01)] * padding
        chain = mk.Chain.from_rows([*map(chain.row_at, range(3)), *full, *[{0: 1}] * 100])
    path = chain.sample_path(1_200_000, 1, seed=1)
    assert path[0] == 1 and len(path) == 1_200_001 and set(np.unique(path)) == {0, 1, 2}
    counts = np.bincount(3 * path[:-1] + path[1:], minlength=9).reshape(3, 3)
    visits = counts.sum(axis=1, keepdims=True)
    assert (abs(counts / visits - matrix) <= 5 * np.sqrt(matrix * (1 - matrix) / visits)).all()
    assert (chain.sample_path(100, 1, seed=1) == path[:101]).all()


def test_a_path_names_its_states():
    chain = mk.Chain([[0, 1], [1, 0]], [(0, 0), (0, 1)])
    assert chain.sample_path(2, (0, 1)).tolist() == [(0, 1), (0, 0), (0, 1)]
    assert chain.sample_path(0, (0, 1)).tolist() == [(0, 1)]


def test_hitting_times_have_the_exact_distribution():
    chain, start, runs = mk.Chain(FORK), {0: "1/2", 1: "3/8", 2: "1/8"}, 100_000
    sample = chain.simulate(2, start, runs=runs, seed=1)
    assert abs(sample.mean - float(chain.hitting_time(2, start))) < 5 * sample.stderr
    for time, mass in enumerate(chain.hitting_distribution(2, start).mass(range(20))):
        assert abs((sample.times == time).mean() - float(mass)) < 5 * math.sqrt(float(mass) / runs)


def test_a_seed_fixes_each_run(monkeypatch):
    times = mk.Chain(FORK).simulate(2, 0, runs=1000, seed=3).times
    monkeypatch.setattr(scheduler, "thread_count", lambda: 1)
    assert (mk.Chain(FORK).simulate(2, 0, runs=300, seed=3).times == times[:300]).all()
    assert (mk.Chain(FORK).simulate(2, 0, runs=300, seed=4).times != times[:300]).any()


def test_unfinished_runs_give_no_mean(monkeypatch):
    chain = mk.Chain(FORK)
    stuck = chain.simulate(1, 0, seed=1)
    assert stuck.stuck == stuck.cut_off and abs(stuck.stuck - 5000) < 250
    whole, cut = chain.simulate(2, 0, seed=1), chain.simulate(2, 0, seed=1, max_steps=5)
    assert (cut.times == np.where(whole.times > 5, math.inf, whole.times)).all()
    monkeypatch.setattr(simulation, "DEFAULT_MAX_STEPS", 40)
    ended = chain.simulate(2, 0, seed=1)
    assert ended.gave_up and ended.runs == np.argmax(whole.times > 40) + 1
    for sample in (stuck, cut, ended):
        with pytest.raises(mk.PrecisionError, match="cut off"):
            _ = sample.mean


def test_refusals():
    with pytest.raises(mk.TooLargeError):
        mk.Chain(FORK).sample_path(10**15, 0)
    with pytest.raises(mk.InputError, match="runs"):
        mk.Chain(FORK).simulate(2, 0, runs=0)


def continuous(rows, rates):
    return simulation.Sampler(Weights.from_rows(rows), BoundsArray.of(list(map(F, rates))))


FIRST = Weights.from_rows([{0: 1}])


@pytest.mark.parametrize("rate", [3, F(1, 10**200)])
def test_three_stages_take_an_erlang_time(rate):
    """The first stage fires twice as fast, but half the time to itself."""
    stages = continuous([{0: 1, 1: 1}, {2: 1}, {3: 1}, {3: 1}], [2 * rate, rate, rate, 0])
    sample = stages.hitting_times(FIRST, np.arange(4) == 3, 20_000, seed=1)
    assert stats.kstest(sample.times * float(rate), "gamma", (3,)).pvalue > 1e-3
    assert sample.stderr == pytest.approx(math.sqrt(3 / 20_000) / rate, rel=0.05)
    cut = stages.hitting_times(FIRST, np.arange(4) == 3, 20_000, 1, max_steps=F(5, 2) / rate)
    assert (cut.times == np.where(sample.times > 2.5 / rate, math.inf, sample.times)).all()
    assert "cut off at time" in str(cut) and len(repr(sample)) < 100
    assert cut.to_pandas()["finished"].sum() == 20_000 - cut.cut_off


def test_a_timed_path_stays_for_exponential_times():
    switch = continuous([{1: 1}, {0: 1, 1: 3}], [5, 8])
    times, states = switch.timed_path(FIRST, 5000, seed=1)
    assert times[0] == 0 and 4990 < times[-1] <= 5000
    assert (states == np.arange(len(states)) % 2).all()
    for state, rate in enumerate((5, 2)):
        assert stats.kstest(np.diff(times)[state::2] * rate, "expon").pvalue > 1e-3
    assert (switch.timed_path(FIRST, "0.9", seed=1).times == times[times <= 0.9]).all()
    assert continuous([{1: 1}, {1: 1}], [1, 0]).timed_path(FIRST, 1e200).states.tolist() == [0, 1]
    with pytest.raises(mk.InputError, match="time unit"):
        continuous([{0: 1}], [10**400])


@pytest.mark.parametrize("count", [1, 32, 512])
def test_sums_of_exponentials(count):
    opened = (tuple(map(np.uint64, streams.open_stream(1, run))) for run in range(5000))
    sums = [streams.draw_gamma(stream, count)[1] for stream in opened]
    assert stats.kstest(sums, "gamma", (count,)).pvalue > 1e-3
