import _thread
import math
from fractions import Fraction as F
from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from markovkit import Bounds, InputError, PrecisionError, Process, Rule, TooLargeError, progress
from markovkit.formats.graph_files import read_graph
from markovkit.process import comparison, simulator
from markovkit.process.model import Model
from markovkit.process.rules import as_rule
from markovkit.process.simulator import arc_rules, playing, trajectory
from markovkit.simulate import scheduler
from markovkit.simulate.sample import Sample


def model(graph, rule="hcr"):
    return Model(read_graph(graph), as_rule(rule))


def simulate(graph, rule="hcr", start=None, until=None, **options):
    return simulator.simulate(model(graph, rule), start, until, **options)


def compare(graph, rule, start, mean, worst, until=None, **options):
    return comparison.compare(model(graph, rule), start, until, mean, worst, **options)


def assert_near(sample, mean):
    assert abs(sample.mean - mean) < 4.5 * sample.stderr < 0.04 * mean


def test_complete_graph_without_its_edges(monkeypatch):
    assert simulate("complete:1000000", runs=2, max_steps=1000).cut_off == 2
    monkeypatch.setattr(arc_rules, "LISTED_CLIQUE_EDGES", 0)
    assert_near(simulate("complete:10", runs=50_000, seed=1), 2112862 / 4081)
    voter = simulate("complete:10", "voter", 3, "plus", runs=10_000, seed=1)
    assert abs(voter.stuck - 7000) < 5 * math.sqrt(10_000 * 0.21)


def test_a_million_vertices():
    n = 10**6
    assert 3 < simulate(f"cycle:{n}", runs=1, seed=1).mean / (n * math.log(n)) < 7


@given(
    st.lists(
        st.lists(st.integers(0, 10**6), min_size=4, max_size=4).filter(any), min_size=4, max_size=4
    )
)
def test_the_table_has_the_rules_probabilities(rows):
    pairs = list(product("CD", repeat=2))
    rule = Rule({a: {b: F(w, sum(row)) for b, w in zip(pairs, row)} for a, row in zip(pairs, rows)})
    table = arc_rules.ArcRule.of_pairs(model(nx.DiGraph([(0, 1)]), rule)).table(counted=0)
    for (a, b), row in rule.pairs.items():
        outcomes, cuts = (
            table.outcomes[a, b][["tail", "head"]].tolist(),
            table.cuts[a, b].clip(0, 1),
        )
        for pair in product(range(2), repeat=2):
            chance = np.diff(cuts, prepend=0) @ [outcome == pair for outcome in outcomes]
            assert abs(chance - row.get(pair, 0)) < 1e-15


def test_a_probability_finer_than_the_first_bits():
    rule = {"++": "++", "+-": "++", "-+": "++", "--": {"++": "1/10000", "--": "9999/10000"}}
    assert_near(simulate("path:2", rule, runs=15_000, seed=1), 10_000)


@pytest.mark.parametrize("rule", ["hcr", "rational-pavlov:0.9", "moran-db:2", "sis:0.7"])
def test_one_seed_one_result(monkeypatch, rule):
    def times(**options):
        return simulate("cycle:30", rule, "random", **{"runs": 70, "seed": 5} | options).times

    expected = times()
    assert np.array_equal(times(first_run=40, runs=30), expected[40:])
    assert not np.array_equal(times(seed=6), expected)
    for threads, steps in (1, 10**6), (5, 37):
        monkeypatch.setattr(scheduler, "thread_count", lambda threads=threads: threads)
        monkeypatch.setattr(playing, "SLICE", steps)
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
    monkeypatch.setattr(playing, "default_max_work", lambda graph: 150)
    sample = simulate("cycle:12", runs=500, seed=1)
    assert sample.gave_up and whole[sample.runs - 1] > 150
    assert (
        np.array_equal(sample.times[:-1], whole[: sample.runs - 1])
        and whole[: sample.runs - 1].max() < 400
    )
    parts = [simulate("cycle:12", runs=10, seed=1, first_run=i) for i in range(0, 500, 10)]
    assert np.array_equal(Sample.joined(parts).times, sample.times)
    with pytest.raises(PrecisionError, match="no more were played"):
        _ = sample.truncated_mean


def test_runs_that_can_never_finish_are_recognised():
    graph = nx.cycle_graph(4)
    graph.add_node("alone")
    assert simulate(graph, "noisy-hcr:0.1", runs=50).stuck == 50
    assert simulate(graph, start="DDDDC", runs=50).cut_off == 0
    assert "infinite" in str(simulate("cycle:9", "voter", "minus", "plus"))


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
    runs = 100 if rule == "voter" else None
    result = compare(
        "cycle:6", rule, "minus", F(11729, 467), F(78323, 2802), "plus", runs=runs, seed=1
    )
    assert result.agrees is agrees


@pytest.mark.parametrize(
    ("rule", "agrees"), [("sis:1", True), ("sis:1.03", False), ("sir:1", False)]
)
def test_comparison_in_continuous_time(rule, agrees):
    assert (
        compare("complete:4", rule, "all I", F(17, 2), F(17, 2), runs=10**5, seed=1).agrees
        is agrees
    )


@pytest.mark.parametrize("rate", [F(1, 10**30), F(10**30)])
def test_comparison_in_any_unit_of_time(rate):
    def decay(own, around):
        return {"B": rate * min(around["A"] + 1, 1)} if own == "A" else {}

    rule, mean = Rule.vertex(decay, states="AB", rates=True), F(11, 6) / rate
    assert compare("path:3", rule, "AAA", mean, mean, runs=3000, seed=1).agrees
    assert compare("path:3", rule, "AAA", mean * 3 / 2, mean * 2, runs=3000, seed=1).agrees is False


def test_a_closed_class_of_several_states_raises_no_alarm():
    swap = Rule({"AB": "BA", "BA": "AB"}, states="AB")
    assert compare("path:2", swap, "AB", F(0), F(0), runs=10).agrees
    result = compare("path:40", swap, "AB" * 20, F(0), F(0))
    assert result.agrees is None and "closed class" in result.verdict


def test_few_skewed_runs_raise_no_false_alarm():
    ring = Process("star:5")
    mean, worst = ring.absorption_time("CCCCD"), ring.absorption_time("worst")
    for runs, seed in product((1, 2, 5), range(100)):
        result = compare("star:5", "hcr", "CCCCD", mean, worst, runs=runs, seed=seed)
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
