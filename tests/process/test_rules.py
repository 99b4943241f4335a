import json
import math
import pickle
import random
import subprocess
import sys
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
import sympy

from markovkit import InputError
from markovkit.process.rules import Rule, as_rule

HCR = {"++": "++", "+-": "--", "-+": "--", "--": "++"}


@pytest.mark.parametrize(
    "rule",
    [
        "HCR",
        "noisy-hcr:0",
        "rational_pavlov:1",
        HCR,
        json.dumps(HCR),
        {"CC": "cc", "CD": {"DD": 1, "CC": 0}, "D,C": ("D", "D"), (-1, -1): {"(+1, +1)": "1.0"}},
    ],
)
def test_spellings_of_one_rule(rule):
    assert as_rule(rule).table == {(a, b): {(a * b, a * b): 1} for a in (1, -1) for b in (1, -1)}


def test_named_tables():
    noisy = as_rule("noisy-hcr:0.1").table[1, -1]
    assert noisy == {
        (-1, -1): F(81, 100),
        (1, -1): F(9, 100),
        (-1, 1): F(9, 100),
        (1, 1): F(1, 100),
    }
    pavlov = as_rule("rational-pavlov:1/3").table[-1, -1]
    assert pavlov == {(1, 1): F(1, 9), (1, -1): F(2, 9), (-1, 1): F(2, 9), (-1, -1): F(4, 9)}
    assert as_rule("voter").table[1, -1] == {(1, 1): 1}
    assert as_rule("voter").unoriented[1, -1] == {(1, 1): F(1, 2), (-1, -1): F(1, 2)}


def test_symbolic_rule_matches_its_values():
    p = sympy.Symbol("p")
    rule = Rule.rational_pavlov(p)
    assert rule.is_symbolic and not Rule.rational_pavlov(sympy.Rational(1, 3)).is_symbolic
    row = {key: entry.subs(p, F(1, 3)) for key, entry in rule.table[-1, -1].items()}
    assert row == Rule.rational_pavlov("1/3").table[-1, -1]


def test_json_round_trip(tmp_path):
    rule = Rule.noisy_hcr("1/7")
    (path := tmp_path / "rule.json").write_text(json.dumps(rule.to_json()))
    assert as_rule(path) == as_rule(str(path)) == rule
    assert as_rule(path).name == "noisy-hcr:1/7"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("votr", "Did you mean voter"),
        ("noisy-hcr", "noisy-hcr:EPS"),
        ("hcr:1", "write hcr"),
        ("noisy-hcr:1.5", r"outside \[0, 1\]"),
        ("rational-pavlov:nan", "finite decimal"),
        ("missing.json", "cannot read"),
        ("{", "not valid JSON"),
        ('{"++": "++", "++": "--"}', "twice"),
        ({"++": "++"}, "none for"),
        (HCR | {"CC": "--"}, "twice"),
        (HCR | {"--": {"++": 0.333, "--": 0.666}}, "sums to 999/1000"),
        (HCR | {"--": {"++": 2, "--": -1}}, "outside"),
        (HCR | {"--": "+0"}, "not a pair"),
        ({"version": 3, "table": HCR}, "version 3"),
        ({"rate": True, "table": HCR}, "Did you mean rates"),
        ({"rates": "no", "table": HCR}, "true or false"),
        (3, "not int"),
    ],
)
def test_bad_rules(rule, message):
    with pytest.raises(InputError, match=message):
        as_rule(rule)


def test_plain_input_needs_no_heavy_library():
    code = (
        "import sys; from markovkit.process import rules;"
        "from markovkit.formats import graph_files;"
        "rules.as_rule('noisy-hcr:0.1').unoriented; graph_files.read_graph('torus:3x4').edges;"
        "assert not {'sympy', 'networkx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_pair_that_is_left_out_stays():
    rule = Rule({"XY": {"XB": "1/4", "XY": "3/4"}}, states="XYB")
    assert rule.pairs[0, 1] == {(0, 1): F(3, 4), (0, 2): F(1, 4)}
    assert rule.pairs[2, 1] == {(2, 1): 1}
    assert (rule.start, rule.until) == (None, "closed")
    rates = Rule({"IS": {"II": 3, "IS": 5}}, states="SI", rates=True)
    assert {pair: row for pair, row in rates.pairs.items() if row} == {(1, 0): {(1, 1): 3}}


def test_built_in_vertex_rules():
    around = F(3), F(1)
    assert as_rule("node-voter").outcomes(1, around) == {0: F(3, 4), 1: F(1, 4)}
    assert as_rule("moran-db:2").outcomes(1, around) == {0: F(6, 7), 1: F(1, 7)}
    assert as_rule("moran-db:2").outcomes(1, (F(0), F(0))) == {1: 1}
    assert as_rule("sis:0.5").outcomes(0, around) == {1: F(1, 2)}
    assert as_rule("sir:2").outcomes(1, (*around, F(0))) == {2: 1}
    assert float(as_rule("ising:1/4").outcomes(0, around)[0]) == pytest.approx(
        1 / (1 + math.exp(-1))
    )
    assert as_rule("ising:-300").outcomes(0, around).keys() == {0, 1}
    assert as_rule("ising:0").outcomes(0, around) == {0: F(1, 2), 1: F(1, 2)}
    assert Rule.moran_db(sympy.Symbol("r")).is_symbolic and not as_rule("ising:1").is_symbolic


@pytest.mark.parametrize("name", ["voter", "moran-bd:3/2", "moran-db:2", "sir:1", "ising:1"])
def test_built_in_rules_travel(name):
    rule = as_rule(name)
    assert pickle.loads(pickle.dumps(rule)) == rule == as_rule(rule.name) != Rule.hcr()
    if rule.updates_pair:
        assert Rule.from_json(json.dumps(rule.to_json())) == rule


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"A": "1/2", "B": "1/3"}, "sums to 5/6"),
        ({"A": 0.5, "B": 0.4999999}, "sums to"),
        ({"A": 0.999999999999991, "B": 1e-17}, "sums to"),  # 900 times B is missing
        ({"A": 2, "B": -1}, "outside"),
        ({"Z": 1}, "unknown letter 'Z'"),
        (0.5, "must be a letter"),
        ({"A": sympy.sqrt(2), "B": 1 - sympy.sqrt(2)}, "negative"),
    ],
)
def test_bad_vertex_functions(answer, message):
    with pytest.raises(InputError, match=message):
        Rule.vertex(lambda own, around: answer, states="AB").outcomes(0, (F(1), F(1)))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: "B" if random.random() < 1e-9 else "A",
        lambda: "B" if np.random.random() < 1e-9 else "A",
        lambda generator=random.Random(1): generator.choice("AB"),  # noqa: B008
    ],
)
def test_a_vertex_function_may_not_draw_its_answer(draw):
    with pytest.raises(InputError, match="drawn at random"):
        Rule.vertex(lambda own, around: draw(), states="AB").outcomes(0, (F(1), F(1)))


def test_computed_floats_may_miss_one_by_rounding():
    rule = Rule.vertex(lambda own, around: {"A": 1 / 3, "B": 1 - 1 / 3}, states="AB")
    assert sum(rule.outcomes(0, (F(1), F(1))).values()) == 1


def test_only_edge_rules_have_a_table_of_signs():
    for name in "moran-bd:2", "node-voter", "sis:1":
        with pytest.raises(InputError, match="draws an edge uniformly"):
            _ = as_rule(name).table


def test_files_take_notes_and_extra_keys():
    assert as_rule(HCR | {"comment": "Pavlov"}) == as_rule({"Table": HCR, "by": "Al"}) == Rule.hcr()


def test_the_stored_rule_of_version_2():
    assert as_rule(Path(__file__).parents[1] / "stored" / "rule-2.json") == Rule.moran_bd("3/2")


def test_an_entry_that_is_zero_in_disguise_is_no_move():
    b = sympy.Symbol("b")
    zero = 1 / (1 + sympy.exp(b)) + 1 / (1 + sympy.exp(-b)) - 1
    assert Rule(HCR | {"--": {"++": zero, "--": 1 - zero}}).pairs[1, 1].keys() == {(1, 1)}
