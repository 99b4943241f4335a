import json
from pathlib import Path

import numpy as np
import pytest

from markovkit import learning
from markovkit.cli.main import run
from markovkit.plots import paths
from verify.beggs import figures


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def learn(capsys, line, status=0):
    assert run(["learn", *line.split(), "--seed", "1", "--json"]) == status
    return json.loads(capsys.readouterr().out)


def test_the_papers_first_example(capsys):
    result = learn(capsys, "two-actions --initial 1,1.5")
    row = result["results"][2]
    assert (row["quantity"], row["action"]) == ("final probability", "2") and result["agrees"]
    assert row["law"]["lower"].startswith("0.14445949")
    assert abs(row["simulated"]["mean"] - 0.14445949) < 4 * row["simulated"]["stderr"]


@pytest.mark.parametrize(
    "options",
    [
        *("--opponent minmax", "--opponent best-response", "--opponent fictitious-play"),
        *("--opponent fixed:1/3,2/3", "--opponent periodic:1,1,2", "--opponent exploiter:0.2"),
        "--opponent markov:weather.csv",
        "--forgetting 0.1 --reference 0.5 --unplayed 0.1 --normalised 2 --power 2 --floor 0.1",
        "--logit 1 --runs 1",
    ],
)
def test_opponents_and_variants(capsys, options):
    Path("weather.csv").write_text("0.9,0.1\n0.3,0.7\n")
    result = learn(capsys, f"matching-pennies --periods 4 {options}")
    assert result["agrees"] and result["value"][0]["exact"] == "3/2"


def test_a_law_that_is_not_quick_is_left_out_or_refused(capsys):
    result = learn(capsys, "stag-hunt --runs 10")
    assert result["agrees"] is None and result["value"] is None and "--law" in result["no_law"]
    assert run(["learn", "stag-hunt", "--law"]) == 2


def test_a_wrong_simulator_exits_1(capsys, monkeypatch):
    play = learning.play
    wrong = learning.ErevRoth(unplayed=1)
    monkeypatch.setattr(learning, "play", lambda game, _, **options: play(game, wrong, **options))
    assert learn(capsys, "two-actions --periods 500", status=1)["agrees"] is False


def test_a_file_with_odd_names_as_text_and_plot(capsys):
    Path("game.csv").write_text("action,payoff\n[red]$\\x$,2\nb,1\n")
    assert run(["learn", "game.csv", "--periods", "1", "--exact", "--plot", "paths.svg"]) == 0
    shown = capsys.readouterr().out
    assert "[red]$\\x$" in shown and "13/24" in shown and "standard error" in shown
    assert "<svg" in Path("paths.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("no-such-game", "neither a file nor"),
        ("missing.json", "cannot read"),
        ("polya --opponent minmax", "one player"),
        ("stag-hunt --opponent minmax", "constant-sum"),
        ("stag-hunt --opponent periodic:0,1", "not one of the actions 1, 2"),
        ("stag-hunt --opponent clever", "choose from"),
        ("stag-hunt --initial 1,2", "once for each"),
        ("polya --initial 1,0", "must be positive"),
        ("polya --forgetting 1.5", "below 1"),
        ("polya --reference 2", "negative after the reference point"),
        ("polya --plot paths.txt", "end the name"),
    ],
)
def test_bad_input(capsys, line, message):
    assert run(["learn", *line.split()]) == 2
    assert message in capsys.readouterr().err


def test_plots_hold_the_runs_and_say_what_the_dashes_are():
    game = learning.Game.named("matching-pennies")
    for rival, panels, note in [
        (
            learning.ErevRoth([1, 3]),
            4,
            "numerical solution of Beggs's equation (10), step tolerance",
        ),
        (learning.BestResponse(), 2, "does not cover BestResponse"),
    ]:
        players = learning.ErevRoth(), rival
        runs = learning.play(game, *players, periods=50, runs=3, seed=1, stride=5)
        figure = paths(game, *players, runs=runs)
        assert len(figure.axes) == panels and note in figure.get_supxlabel()
        drawn = figure.axes[1].lines[2].get_ydata()
        assert np.array_equal(drawn, runs.paths.strategies[0][2, 1:, 0])


def test_the_figures_script():
    figures.main(["drawn", "--quick"])
    assert [path.read_bytes()[1:4] for path in Path("drawn").iterdir()] == [b"PNG"] * 4


def test_a_mean_at_zero_needs_atol(capsys):
    Path("even.json").write_text('{"payoffs": [[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]]}')
    line = "even.json --reference -2 --periods 5"
    assert "atol" in learn(capsys, line)["no_law"]
    assert learn(capsys, line + " --atol 1e-9")["agrees"]


def test_a_zero_payoff_is_noted_and_can_be_plotted(capsys):
    result = learn(capsys, "polya --reference 1 --periods 1e2 --plot paths.png")
    assert result["periods"] == 100 and result["agrees"] and "do not apply" in result["note"]


def test_the_hint_names_the_true_limit_of_the_law(capsys):
    line = "matching-pennies --forgetting 0.1 --runs 10 --periods "
    assert "up to about 9 --periods" in learn(capsys, line + "100")["no_law"]
    assert "use --law" in learn(capsys, line + "9")["no_law"]
    assert run(["learn", *line.split(), "10", "--law"]) == 2


def test_too_many_runs_are_refused_before_the_law_is_found(capsys, monkeypatch):
    monkeypatch.setattr(learning, "law", lambda *_, **__: pytest.fail("the law came first"))
    assert run(["learn", "polya", "--runs", "1e15"]) == 2
    assert "fewer runs" in capsys.readouterr().err
