import json
from pathlib import Path

import pytest

from markovkit import Process
from markovkit.cli.main import run

UNFIT_RULE = {"lower": '{"++":"++","+-":"++","-+":"++","--":"++"}', "upper": "voter"}


@pytest.fixture
def drift(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        assert run(["drift", *line.split()]) == status
        out, err = capsys.readouterr()
        return err if status == 2 else json.loads(out) if "--json" in line else out

    return call


def test_the_papers_weights(drift):
    result = drift("--json")
    assert (result["holds"], result["M"], result["rate"]) == (True, "-1/14", "3/47")
    assert result["minimise_M"]["beta"] == "24/13"


def test_bad_weights_exit_1_with_a_ring(drift):
    result = drift("--beta 2.1 --json", 1)
    assert (result["holds"], result["rate"], result["ring"]) == (False, "-1/10", "-----")
    assert "--++ (n = 4)" in drift("--delta -9 --plot a.svg", 1)
    assert Path("a.svg").stat().st_size


def test_latex_is_ascii_outside_comments(drift):
    lines = [line for line in drift("--latex").splitlines() if not line.startswith("%")]
    assert all(line.isascii() and line.count("$") % 2 == 0 for line in lines)
    assert any(r"\frac{29}{70}" in line for line in lines)


def test_find_check_and_falsify(drift):
    found = drift("--window 5 --rule rational-pavlov:9/10 -o c.json --json --plot c.svg")
    assert found == drift("--check c.json --json") and found["rule"] == "rational-pavlov:9/10"
    assert drift("--check c.json --rule voter --json", 1)["rule"] == "voter"
    document = json.loads(Path("c.json").read_text())
    document["weights"]["-----"] = "100"
    Path("c.json").write_text(json.dumps(document))
    assert set(drift("--check c.json --json", 1)["ring"]) == {"+", "-"}


def test_a_check_shows_the_table_whatever_its_name(drift):
    table = {"++": "++", "+-": {"++": "1/4", "--": "3/4"}, "-+": "--", "--": "++"}
    Path("r.json").write_text(json.dumps({"name": "the hcr rule", "table": table}))
    drift("--rule r.json --window 4 -o c.json")
    assert "++ to ++; +- to ++ (1/4), -- (3/4); -+ to --; -- to ++" in drift("--check c.json")
    assert drift("--check c.json --json")["table"]["+-"] == table["+-"]


def test_the_verdict_comes_first_and_the_papers_numbers_follow(drift):
    text = drift("")
    assert text.split()[:3] == ["holds", "yes", "theorem"]
    assert all(part in text for part in ("(7)", "(8)", "(10)", "(11)", "Lemma 4", "47/14"))


@pytest.mark.parametrize(
    ("search", "graph", "sides"),
    [
        ("--window 4", "cycle", ["upper"]),
        ("--window 4 --lower", "cycle", ["lower"]),
        ("--window 4 --graph path", "path", ["upper"]),
        ("--graph complete", "complete", ["lower", "upper"]),
    ],
)
def test_bounds_for_one_size(drift, search, graph, sides):
    assert drift(f"{search} -o c.json --json") == drift("--check c.json --json")
    result = drift("--check c.json --size 9 --json")
    assert [side for side in ("lower", "upper") if result[f"mean_{side}"]] == sides
    mean = float(Process(f"{graph}:9").absorption_time())
    assert float(result["mean_lower"] or 0) < mean < float(result["mean_upper"] or "inf")
    assert result[f"mean_{sides[0]}"] in drift("--check c.json --size 9")
    assert "not covered" in drift("--check c.json --size 1")
    false = drift("--check c.json --size 9 --json --rule " + UNFIT_RULE[sides[0]], 1)
    assert false["reason"] and false["mean_lower"] is false["mean_upper"] is None


@pytest.mark.parametrize(
    "line", ["--window 3", "--window 5 --graph path --rule voter", "--graph complete --rule voter"]
)
def test_a_failed_search_writes_nothing(drift, line):
    assert drift(f"{line} -o c.json --json", 1)["holds"] is False
    assert not Path("c.json").exists()


def test_a_refused_plot_writes_nothing(drift):
    assert "not on complete" in drift("--graph complete --plot c.svg -o c.json", 2)
    assert not Path("c.json").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--beta 1/0", "beta is '1/0', which divides by zero"),
        ("--gamma pi", "gamma is 'pi'"),
        ("--window 40", "at most 11"),
        ("--window 0", "at least 1"),
        ("--window 11 -o nowhere/c.json", "cannot write"),
        ("--window 4 --beta 2", "one job"),
        ("-o c.json", "--window"),
        ("--lower", "--window"),
        ("--graph path", "--window"),
        ("--graph path --window 10", "at most 9"),
        ("--graph star --window 4", "cycle, path, complete"),
        ("--graph complete --window 4", "takes no"),
        ("--graph complete --beta 2", "one job"),
        ("--graph complete --size 1e16", "whole number"),
        ("--check c.json --lower", "its own graph"),
        ("--window 4 --size 2.5", "whole number"),
        ("--window 4 --lower --rule sis:2", "is not one"),
        ("--check absent.json", "cannot read"),
    ],
)
def test_bad_input_exits_2(drift, line, message):
    assert message in drift(line, 2)
