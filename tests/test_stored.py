"""Files that released versions wrote must open whole. Add to tests/stored; never rewrite it."""

import shutil
from fractions import Fraction
from pathlib import Path

import pytest

import markovkit as mk

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("suffix", ["csv", "mtx", "tra"])
def test_exported_chains(suffix):
    chain = mk.formats.read_chain(STORED / f"chain-1.{suffix}")
    assert chain.to_fractions() == mk.Process("cycle:4").chain().to_fractions()
    assert chain.hitting_time("CCCC", "DDDD", exact=True) == 10


@pytest.mark.parametrize("suffix", ["mtx", "tra"])
def test_orbits_of_version_1_are_recognised(suffix):
    chain = mk.formats.read_chain(STORED / f"chain-1.{suffix}")
    with pytest.raises(mk.InputError, match="orbits"):
        chain.hitting_time(lambda state: state[0] == "C", "DDDD")


def test_a_rule():
    rule = mk.Process("cycle:4", STORED / "rule-1.json").rule
    assert rule.table[-1, -1][1, 1] == Fraction(49, 100)


def test_a_sweep_resumes_with_nothing_to_do(tmp_path):
    copy = Path(shutil.copy(STORED / "sweep-1.csv", tmp_path))
    rows = mk.sweep.run(["cycle:4..5", "cycle:2"], copy, kind="exact")
    assert [row["exact"] for row in rows] == ["10", "1362/67", None]
    assert copy.read_bytes() == (STORED / "sweep-1.csv").read_bytes()
