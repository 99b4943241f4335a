"""What an export does to the files beside it, and what it says of orbits."""

import re
import shutil
from pathlib import Path

import pytest

from markovkit import Chain, InputError
from markovkit.formats import read_chain, to_latex, write_chain
from markovkit.formats.stored_orbits import mark_orbits

SWAP = [[0, 1], [1, 0]]


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.parametrize(
    "name", ["a.sta", "a.lab", "a.srew", "a2.trew", "a.cost.trans.rew", "a.state.rew", "a.LAB"]
)
def test_a_users_side_file_is_neither_overwritten_nor_adopted(tmp_path, name):
    (tmp_path / name).write_text("mine\n")
    with pytest.raises(InputError, match=f"{name} is beside it"):
        write_chain(Chain(SWAP), tmp_path / "a.tra")
    assert contents(tmp_path) == {name: "mine\n"}


def test_the_side_files_of_another_model_are_no_obstacle(tmp_path):
    for name in ("a2.tra", "a2.srew", "a.b.tra", "a.b.trans.rew", "ab.lab"):
        (tmp_path / name).write_text("mine\n")
    write_chain(Chain(SWAP), tmp_path / "a.tra")
    assert read_chain(tmp_path / "a.tra").to_fractions() == SWAP


def test_our_own_side_files_are_replaced_until_they_are_edited(tmp_path):
    write_chain(Chain(SWAP, ["x", "y"], labels={"end": ["y"]}), path := tmp_path / "a.tra")
    write_chain(Chain(SWAP), path)
    back = read_chain(path)
    assert (list(back.states), back.labels) == ([0, 1], {"init": {0}})
    path.with_suffix(".lab").write_text('0="init"\n1: 0\n')
    assert read_chain(path).labels == {"init": {1}}
    with pytest.raises(InputError, match="a.lab is beside it"):
        write_chain(Chain(SWAP), path)


def test_an_export_of_version_1_is_replaced_whole(tmp_path):
    for suffix in ("tra", "lab", "sta"):
        shutil.copy(Path(__file__).parents[1] / f"stored/chain-1.{suffix}", tmp_path)
    write_chain(Chain(SWAP, ["x", "y"]), tmp_path / "chain-1.tra")
    assert set(contents(tmp_path)) == {"chain-1.tra", "chain-1.lab", "chain-1.markovkit"}


def test_our_names_are_not_put_on_another_tools_chain(tmp_path):
    write_chain(Chain(SWAP, ["x", "y"]), path := tmp_path / "a.tra")
    path.write_bytes(path.read_bytes().replace(b"\n", b" \r\n"))
    assert list(read_chain(path).states) == ["x", "y"]
    path.write_text("2 2\n0 0 1\n1 0 1\n")
    with pytest.raises(InputError, match="earlier .tra file"):
        read_chain(path)
    notes = path.with_suffix(".markovkit")
    notes.write_text(re.sub(r'.*"\.tra".*\n', "", notes.read_text()))
    assert read_chain(path).row("x") == {"x": 1}


def test_labels_are_written_as_identifiers_and_come_back_as_they_were(tmp_path):
    labels = {"init": [1], "a-b": [0], "a_b": [1], "a b": [], 7: [0], "F": [1], "é": [0], "": [1]}
    chain = Chain(SWAP, labels=labels)
    write_chain(chain, tmp_path / "a.tra")
    words = re.findall('"(.*?)"', (tmp_path / "a.lab").read_text())
    assert len(set(words)) == len(labels) and "F" not in words
    assert all(word.isascii() and word.isidentifier() for word in words)
    assert read_chain(tmp_path / "a.tra").labels == chain.labels


@pytest.fixture
def lumped():
    """Two vertices that a symmetry exchanges."""
    rows = [[1, 0, 0], ["1/2", 0, "1/2"], [0, 1, 0]]
    mark_orbits(chain := Chain(rows, ["CC", "CD", "DD"]), [1, 2, 1])
    return chain


@pytest.mark.parametrize("name", ["a.mtx", "a.tra"])
def test_orbits_that_are_read_back_answer_only_by_counts(tmp_path, lumped, name):
    write_chain(lumped, tmp_path / name)
    back = read_chain(tmp_path / name)
    assert list(back.orbit_sizes) == [1, 2, 1]
    assert back.hitting_time(lambda s: s.count("C") == len(s), "DD", exact=True) == 4
    for test in (
        lambda s: s[0] == "C",
        lambda s: s == "DC",
        lambda s: s in {"DC"},
        lambda s: "DC" in s,
        lambda s: s.count("DC") > 0,
        lambda s: str(s).startswith("C"),
        lambda s: f"{s}" < "D",
        lambda s: s.startswith("C"),
    ):
        with pytest.raises(InputError, match="orbits"):
            back.hitting_time(test, "DD")


def test_latex_of_orbits(lumped):
    lines = to_latex(lumped).splitlines()
    assert lines[2] == r" & \text{orbit} & \text{size} & 1 & 2 & 3 \\ \hline"
    assert lines[4] == r"2 & {+}{-} & 2 & \frac{1}{2} & 0 & \frac{1}{2} \\"
    mark_orbits(other := Chain(SWAP, ["S%", "SI"]))
    assert r"1 & \text{S\%} & 0 & 1 \\" in to_latex(other)
