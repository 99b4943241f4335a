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


@pytest.mark.parametrize("suffix", ["csv", "tsv", "mtx", "tra", "drn"])
def test_orbits_of_version_2(suffix):
    chain = mk.formats.read_chain(STORED / f"chain-2.{suffix}")
    assert chain.hitting_time(lambda s: s.count("D") == 0, "DDDD", exact=True) == 10
    sizes = {"CCCC": 1, "CCCD": 4, "CDCD": 2, "CCDD": 4, "CDDD": 4, "DDDD": 1}
    assert dict(zip(chain.states, chain.orbit_sizes)) == ({} if suffix == "csv" else sizes)


@pytest.mark.parametrize("ending", [".csv", ".mtx", ".tra", "-storm.tra", ".drn"])
def test_rates_of_version_2(ending):
    # Three stays of mean 3 in "up", and two returns to it from three stays of 1/3 in "slow".
    chain = mk.formats.read_chain(STORED / f"rates-2{ending}")
    assert chain.hitting_time("down", "up", exact=True) == 10
    if ending != ".csv":
        assert chain.hitting_time('n=0 & "the-end"', "init", exact=True) == 10
    if ending not in (".csv", ".mtx"):
        assert chain.expected_reward("cost", "down", "up", exact=True) == Fraction(9, 7) + 10


def test_a_rule():
    rule = mk.Process("cycle:4", STORED / "rule-1.json").rule
    assert rule.table[-1, -1][1, 1] == Fraction(49, 100)


def test_a_sweep_resumes_with_nothing_to_do(tmp_path):
    copy = Path(shutil.copy(STORED / "sweep-1.csv", tmp_path))
    rows = mk.sweep.run(["cycle:4..5", "cycle:2"], copy, kind="exact")
    assert [row["exact"] for row in rows] == ["10", "1362/67", None]
    assert copy.read_bytes() == (STORED / "sweep-1.csv").read_bytes()
