import math
from fractions import Fraction
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import markovkit as mk
from analysis import (
    study_agreement,
    study_complete,
    study_cycles,
    study_fixation,
    study_graphs,
    study_noise,
)
from analysis.study import Study, median_times

PUBLISHED = Path(__file__).parent.parent / "docs" / "data"


@pytest.fixture
def quick(tmp_path):
    """Run a study's quick mode, check its figures, and give a reader of its tables."""

    def run(study, *figures):
        study.main(["--quick", "--output", str(tmp_path)])
        for name in figures:
            colours = imread(tmp_path / "figures" / f"{name}-quick.png")[..., :3]
            assert (np.ptp(colours, axis=-1) > 0.3).sum() > 1000, "no data was drawn"
        return lambda name: pd.read_csv(tmp_path / "data" / f"{name}-quick.csv")

    return run


def assert_published(name, table, *keys):
    """The manual's table has each of these rows, with the same value."""
    both = table.merge(pd.read_csv(PUBLISHED / f"{name}.csv"), on=keys, how="left")
    assert both.lower_x.tolist() == pytest.approx(both.lower_y.astype(float).tolist(), rel=1e-8)


def test_simulations_agree_and_the_control_does_not(quick):
    table = quick(study_agreement, "agreement")("agreement")
    assert (table.rule == table.simulated_rule).tolist() == [True, True, True, False]
    assert (table.difference <= table.allowed_difference).tolist() == [True, True, True, False]
    assert (table.distance <= table.allowed_distance).tolist() == [True, True, True, False]
    assert table.lower[0] == pytest.approx(79.5142302090)
    assert_published("agreement", table, "graph", "rule", "start", "simulated_rule")


def test_distance_counts_the_steps_before_the_first_run_ends():
    # Two players who both defect cooperate after one step, for certain.
    pair = mk.Process("path:2")
    assert study_agreement.distance(pair, "minus", np.array([1.0, 1.0])) == pytest.approx(0)
    assert study_agreement.distance(pair, "minus", np.array([3.0, 3.0])) == pytest.approx(1)


def test_cycles(quick):
    read = quick(study_cycles, "cycles")
    proven = read("cycles-bounds")
    assert proven.lower[:3].tolist() == pytest.approx([10, 1362 / 67, 11729 / 467])
    assert_published("cycles-bounds", proven, "graph")
    assert_published("cycles-decay", read("cycles-decay"), "n")
    for row in read("cycles-simulated").itertuples():
        assert row.mean < study_cycles.CERTIFIED.mean_bound(row.n)
    assert read("cycles-limit").limit.iloc[-1] == pytest.approx(4.733, abs=0.01)
    fit = read("cycles-fit").iloc[1]
    assert abs(fit.a - 4.73) < 4 * fit.a_stderr < 0.5


def test_the_fit_recovers_a_line_and_its_textbook_error():
    n = np.exp([1.0, 2.0, 3.0])
    fit = study_cycles.fit(pd.DataFrame({"n": n, "mean": n * (5 * np.log(n) - 7), "stderr": n}))
    assert [fit["a"], fit["b"], fit["a_stderr"]] == pytest.approx([5, -7, math.sqrt(1 / 2)])


def test_complete_graphs(quick):
    read = quick(study_complete, "complete")
    growth = read("complete-growth").set_index("n")
    assert growth.lower[10] == pytest.approx(2112862 / 4081)
    assert growth.ratio_lower[400] == pytest.approx(1.523828, abs=1e-6)
    assert growth.ratio_lower[1000] / math.sqrt(1.001) == pytest.approx(study_complete.WKB)
    assert math.exp(study_complete.barrier(1)) == pytest.approx(study_complete.WKB)
    assert read("complete-approach")["mean"].iloc[-1] == pytest.approx(1 / 2, abs=0.01)
    plateau = read("complete-plateau")
    assert plateau.groupby("n").lower.sum().tolist() == pytest.approx([1, 1])
    assert_published("complete-plateau", plateau, "n", "pluses")


def test_trees_and_random_graphs(quick):
    read = quick(study_graphs, "census", "growth")
    census = read("graphs-census")
    counts = census.groupby(["kind", "vertices"]).size()
    assert counts["connected"].tolist() == [1, 2, 6, 21]
    assert counts["tree"].tolist() == [1, 1, 2, 3, 6, 11, 23]
    assert_published("graphs-census", census, "kind", "graph6")
    for row in read("graphs-extremes").query("vertices >= 4").itertuples():
        n = row.vertices
        expected = nx.path_graph(n) if row.rank == "fastest" else nx.star_graph(n - 1)
        assert nx.is_isomorphic(nx.from_graph6_bytes(row.graph6.encode()), expected)
        assert row.ties == 0
    assert read("graphs-stars").ratio_lower.iloc[-1] == pytest.approx(2, abs=1e-3)
    medians = read("graphs-growth").groupby("family")["median"].last()
    assert medians["path"] < 50 and medians["star"] == math.inf


def test_median_intervals_cover_the_true_median():
    true = float(mk.Process("cycle:8").absorption_distribution().quantile("1/2")) / 8
    rows = list(median_times("", lambda *_: "cycle:8", range(100), runs=11, cap=1000))
    assert sum(row["low"] <= true <= row["high"] for row in rows) >= 95
    assert np.median([row["median"] for row in rows]) == pytest.approx(true, rel=0.15)


def test_noise(quick):
    read = quick(study_noise, "noise", "pavlov")
    shares = read("noise-cooperation")
    for _, rows in shares.groupby("graph"):
        assert rows.lower.is_monotonic_decreasing
        assert rows.lower.iloc[[0, -1]].tolist() == pytest.approx([1, 1 / 2], abs=1e-3)
    assert_published("noise-cooperation", shares, "graph", "noise")
    assert_published("pavlov-bounds", read("pavlov-bounds"), "p", "n")
    assert 0.54 < read("pavlov-crossings").p[0] < 0.58
    assert read("pavlov-certified").theorem[0].startswith("on every cycle with n ≥ 7")
    medians = read("pavlov-simulated").groupby("family")["median"].last()
    assert medians["p = 0.5"] > 10 * medians["p = 1"]


def test_a_rule_inside_an_interval_is_a_mixture_of_the_three_that_are_checked():
    a, b, t = Fraction(3, 5), Fraction(9, 10), Fraction(1, 3)
    parts = {(a, a): (1 - t) ** 2, (a, b): 2 * t * (1 - t), (b, b): t**2}
    for pair, row in mk.Rule.rational_pavlov(a + t * (b - a)).unoriented.items():
        for result, chance in row.items():
            assert chance == sum(
                share * study_noise.uneven_pavlov(*ends).unoriented[pair][result]
                for ends, share in parts.items()
            )


def test_an_interval_that_reaches_the_slow_side_is_not_certified():
    with pytest.raises(mk.PrecisionError, match="no certificate"):
        study_noise.certify(5, "0.85", "0.4")


def test_a_saved_table_is_reused_but_never_across_modes(tmp_path):
    def value(quick, fresh):
        return Study(quick, tmp_path).table("t", iter([{"x": fresh}])).x[0]

    assert [value(True, 1), value(True, 2), value(False, 3)] == [1, 1, 3]


def test_the_fixation_census(quick):
    table = quick(study_fixation)("fixation-census")
    published = pd.read_csv(PUBLISHED / "fixation-census.csv")
    assert table.equals(published[: len(table)])
    assert published.groupby("vertices").size().tolist() == [1, 2, 6, 21, 112, 853, 11117]
    assert ((published["moran-bd:2"] == "equal") == published.regular).all()  # isothermal
