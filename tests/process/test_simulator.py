import _thread
import math
from fractions import Fraction as F
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from markovkit import Bounds, InputError, PrecisionError, TooLargeError, progress
from markovkit.process import simulator, stepping
from markovkit.process.comparison import compare
from markovkit.process.rules import PAIRS, Rule, as_rule
from markovkit.process.simulator import simulate, trajectory
from markovkit.simulate import scheduler
from markovkit.simulate.sample import Sample

LOPSIDED = {"++": "++", "+-": {"++": "1/3", "-+": "2/3"}, "-+": "--", "--": {"+-": 0.7, "--": 0.3}}


def means(graph, rule):
    """Expected times from every state, by a dense solve; all minus comes last."""
    states = list(product((1, -1), repeat=len(graph)))
    system, arcs = np.eye(len(states)), graph.to_directed().edges
    for (row, state), (u, v) in product(enumerate(states), arcs):
        for (c, d), p in as_rule(rule).table[state[u], state[v]].items():
            after = tuple({u: c, v: d}.get(i, sign) for i, sign in enumerate(state))
            system[row, states.index(after)] -= float(p) / len(arcs)
    return np.append(0, np.linalg.solve(system[1:, 1:], np.ones(len(states) - 1)))


def assert_near(sample, mean):
    assert abs(sample.mean - mean) < 4.5 * sample.stderr < 0.04 * mean


@pytest.mark.parametrize("rule", ["hcr", "noisy-hcr:1/10", "rational-pavlov:2/3", LOPSIDED])
@pytest.mark.parametrize("graph", [nx.cycle_graph(6), nx.star_graph(3), nx.lollipop_graph(3, 2)])
def test_times_match_exact_means(graph, rule):
    exact = means(graph, rule)
    assert_near(simulate(graph, rule, runs=50_000, seed=1), exact[-1])
    assert_near(simulate(graph, rule, "random", runs=50_000, seed=2), exact.mean())
    assert_near(simulate(graph, rule, "C" * (len(graph) - 1) + "D", runs=50_000, seed=3), exact[1])


def test_complete_graph_without_its_edges(monkeypatch):
    assert simulate("complete:1000000", runs=2, max_steps=1000).cut_off == 2
    monkeypatch.setattr(simulator, "LISTED_CLIQUE_EDGES", 0)
    assert_near(simulate("complete:10", runs=50_000, seed=1), 2112862 / 4081)
    voter = simulate("complete:10", "voter", 3, runs=10_000, seed=1)
    assert abs(voter.stuck - 7000) < 5 * math.sqrt(10_000 * 0.21)


def test_a_million_vertices():
    n = 10**6
    assert 3 < simulate(f"cycle:{n}", runs=1, seed=1).mean / (n * math.log(n)) < 7


@given(
    st.lists(
        st.lists(st.integers(0, 10**6), min_size=4, max_size=4).filter(any), min_size=4, max_size=4
    )
)
def test_moves_have_the_rules_probabilities(rows):
    rule = Rule({a: {b: F(w, sum(row)) for b, w in zip(PAIRS, row)} for a, row in zip(PAIRS, rows)})
    moves = stepping.moves_of(rule)
    cuts = [0, *(F(high * 2**64 + low, 2**76) for high, low in moves.cuts.tolist()), 1]
    for column, pair in enumerate(PAIRS):
        for code, outcome in zip((0, 256, 1, 257), PAIRS):
            chosen = np.flatnonzero(moves.results[column::4] & 0xFFFF == code)
            chance = sum(cuts[i + 1] - cuts[i] for i in chosen)
            assert abs(chance - rule.unoriented[pair].get(outcome, 0)) < 2**-70


def test_a_probability_finer_than_the_first_bits():
    rule = {"++": "++", "+-": "++", "-+": "++", "--": {"++": "1/10000", "--": "9999/10000"}}
    assert_near(simulate("path:2", rule, runs=15_000, seed=1), 10_000)


@pytest.mark.parametrize("rule", ["hcr", "rational-pavlov:0.9", "voter"])
def test_one_seed_one_result(monkeypatch, rule):
    def times(**options):
        return simulate("cycle:30", rule, "random", **{"runs": 70, "seed": 5} | options).times

    expected = times()
    assert np.array_equal(times(first_run=40, runs=30), expected[40:])
    assert not np.array_equal(times(seed=6), expected)
    for threads, steps in (1, 10**6), (5, 37):
        monkeypatch.setattr(scheduler, "thread_count", lambda threads=threads: threads)
        monkeypatch.setattr(simulator, "SLICE", steps)
        assert np.array_equal(times(), expected)


def test_cut_off_runs_are_never_averaged():
    whole = simulate("cycle:12", runs=500, seed=1).times
    limit = int(whole[0])
    sample = simulate("cycle:12", runs=500, seed=1, max_steps=limit)
    assert np.array_equal(sample.times, np.where(whole <= limit, whole, np.inf))
    assert sample.truncated_mean == np.minimum(whole, limit).mean()
    assert sample.to_json()["mean"] is None and "cut off" in repr(sample)
    with pytest.raises(PrecisionError, match="cut off"):
        _ = sample.mean


def test_the_default_limit_ends_the_job_at_the_first_cut_off(monkeypatch):
    whole = simulate("cycle:12", runs=500, seed=1).times
    monkeypatch.setattr(simulator, "default_max_steps", lambda graph: 300)
    sample = simulate("cycle:12", runs=500, seed=1)
    assert sample.gave_up and sample.runs == np.argmax(whole > 300) + 1
    parts = [simulate("cycle:12", runs=10, seed=1, first_run=i) for i in range(0, 500, 10)]
    assert np.array_equal(Sample.joined(parts).times, sample.times)
    with pytest.raises(PrecisionError, match="no more were played"):
        _ = sample.truncated_mean


def test_runs_that_can_never_finish_are_recognised():
    graph = nx.cycle_graph(4)
    graph.add_node("alone")
    assert simulate(graph, "noisy-hcr:0.1", runs=50).stuck == 50
    assert simulate(graph, start="DDDDC", runs=50).cut_off == 0
    assert "infinite" in str(simulate("cycle:9", "voter"))


def test_ctrl_c_stops_one_endless_run():
    class Interrupter:
        reports = 0

        def add_task(self, *_, **__): ...
        def remove_task(self, _): ...
        def advance(self, *_):
            self.reports += 1
            if self.reports == 3:
                _thread.interrupt_main()

    token = progress.display.set(Interrupter())
    try:
        with pytest.raises(KeyboardInterrupt):
            simulate("complete:100", runs=1, max_steps=10**10)
    finally:
        progress.display.reset(token)


def test_a_trajectory_is_the_first_run_step_by_step():
    run = trajectory("cycle:7", start="CDDCDDD", seed=3, frames=10**4)
    assert run.absorbed and run.steps[-1] == simulate("cycle:7", start="CDDCDDD", seed=3).times[0]
    assert run.states[0].tolist() == [1, -1, -1, 1, -1, -1, -1]
    for before, after in zip(run.states, run.states[1:]):
        ends = [[u, (u + 1) % 7] for u in range(7)]
        options = [np.where(np.isin(range(7), e), before[e].prod(), before) for e in ends]
        assert any(np.array_equal(after, option) for option in options)
    coarse = trajectory("cycle:7", start="CDDCDDD", seed=3, frames=4)
    assert np.array_equal(coarse.states, run.states[coarse.steps])
    assert trajectory("complete:50", steps=90, frames=4).steps.tolist() == [0, 30, 60, 90]
    assert trajectory("cycle:5", start=5).steps.tolist() == [0]


@pytest.mark.parametrize(
    "options",
    [{"runs": 0}, {"runs": 2.5}, {"seed": -1}, {"max_steps": 0}, {"start": 2}, {"start": "worst"}],
)
def test_bad_options(options):
    with pytest.raises(InputError):
        simulate("cycle:6", **options)


@pytest.mark.parametrize(("graph", "runs"), [("path:77777777777", 1), ("cycle:5", 10**15)])
def test_oversized_jobs(graph, runs):
    with pytest.raises(TooLargeError):
        simulate(graph, runs=runs)


@pytest.mark.parametrize(
    ("rule", "agrees"),
    [("hcr", True), ("rational-pavlov:0.97", False), ("noisy-hcr:0.01", False), ("voter", False)],
)
def test_comparison_exposes_a_wrong_rule(rule, agrees):
    result = compare("cycle:6", rule, "minus", F(11729, 467), F(78323, 2802), seed=1)
    assert result.agrees is agrees


def test_few_skewed_runs_raise_no_false_alarm():
    exact = means(nx.star_graph(4), "hcr")
    for runs, seed in product((1, 2, 5), range(150)):
        result = compare(
            "star:5", "hcr", "CCCCD", F(exact[1]), F(exact.max()), runs=runs, seed=seed
        )
        assert result.agrees


@pytest.mark.parametrize("mean", [F(4 * 10**19), Bounds(10**400, 10**400 + 1), math.inf])
def test_hopeless_comparisons_are_not_attempted(mean):
    result = compare("complete:100", "hcr", "minus", mean, mean, runs=10)
    assert result.agrees is result.simulated is None and "not simulated" in result.verdict


def test_comparison_from_all_plus():
    assert compare("complete:100", "hcr", 100, F(0), F(10**19)).agrees


@pytest.mark.parametrize(("runs", "level"), [(1, "1/2"), (20, "1/2"), (100, "9/10"), (30, "1/100")])
def test_a_quantile_takes_the_closest_ranks_that_the_binomial_law_allows(runs, level):
    found = Sample(np.arange(runs, 0.0, -1), seed=0, max_steps=runs).quantile(level)
    p, risk = F(level), F(1, 40)
    mass = [math.comb(runs, k) * p**k * (1 - p) ** (runs - k) for k in range(runs + 1)]
    assert found.estimate == math.ceil(p * runs)
    assert found.lower == max(k for k in range(runs + 1) if sum(mass[:k]) <= risk)
    uppers = (k for k in range(1, runs + 1) if sum(mass[k:]) <= risk)
    assert found.upper == min(uppers, default=math.inf)


def test_a_quantile_needs_only_the_runs_below_it():
    sample = simulate("path:2", "rational-pavlov:1/2", runs=2000, seed=1, max_steps=3)
    found = sample.quantile(0.1)  # a quarter of the runs end in one step
    assert sample.cut_off and found.lower == found.upper == 1
    with pytest.raises(PrecisionError, match="too few runs finished"):
        sample.quantile(0.99)
    with pytest.raises(InputError, match="below 1"):
        sample.quantile(1)
    with pytest.raises(InputError, match="confidence must be below 1"):
        sample.quantile(0.1, confidence=1 - F(1, 10**400))
