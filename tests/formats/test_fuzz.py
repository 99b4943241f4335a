"""Whatever a file holds, the reader gives a chain or a refusal."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import MarkovkitError
from markovkit.formats import read_chain

BANNER = "%%MatrixMarket matrix coordinate real general\n"
DRN = (
    "@type: CTMC\n@reward_models\nr\n@nr_states\n2\n@model\n"
    'state 0 !1 [1] init "a b"\n//[x=0]\naction 0 [2]\n0 : 0.5\n1 : 1/2\n'
    "state 1 !1 [0]\n//[x=1]\naction 0 [0]\n1 : 1\n"
)
SAMPLES = [
    ("csv", "Title\n,a,b\na,0.5,1/2\nb,,1\n"),
    ("csv", "0,25;0,75\n1;0\n"),
    ("csv", ",1,2,Sum\n1,0,1,1\n2,1,0,1\n"),
    ("csv", "from,to,p\na,b,1\nb,a,1\n"),
    ("tra", "# Transitions (DTMC)\n3 3\n0 1 1/4 go\n0 2 .75\n1 1 1e0\n"),
    ("tra", "dtmc\n0 1 0.25\n0 2 7.5e-1\n1 0 1\n"),
    ("mtx", BANNER + '%markovkit 1 label ["x", [0]]\n2 2 3\n1 1 .5\n1 2 .5\n2 1 1\n'),
    ("mtx", "%%MatrixMarket matrix array real symmetric\n2 2\n.5\n.5\n.5\n"),
    ("tra", "# Transitions (CTMC)\n2 2\n- 0 1\n0 1 3\n1 0 1/2\n"),
    ("drn", DRN),
    ("drn", DRN.replace("CTMC", "DTMC").replace("!1 ", "")),
]
SIDE_FILES = [
    ("lab", '0="init" 1="end"\n0: 0\n1: 0 1\n'),
    ("lab", "#DECLARATION\ninit end\n#END\n0 init\n1 end\n"),
    ("sta", "# States\n(x,b)\n0:(1,true)\n1:(-2,false)\n"),
    ("srew", '# Reward structure "r"\n2 2\n0 1.5\n1 -2\n'),
    ("trew", "2 1\n0 1 1/2\n"),
    ("r.trans.rew", "0 1 2\n"),
    ("markovkit", 'markovkit 2 orbits [1, 2]\nmarkovkit 2 variable ["x", [0, 1]]\n'),
    ("markovkit", 'markovkit 1 state "a"\nmarkovkit 1 state 3\nmarkovkit 2 exact ["1", "2/2"]\n'),
]
PIECES = [
    *"012 \t\n\r,;|.-+/e%#\"':=x\0²٣[]()!@&",
    "",
    "9" * 25,
    "e-400",
    "nan",
    "total",
    "1" * 5000,
]
edits = st.tuples(st.integers(0, 200), st.integers(0, 3), st.sampled_from(PIECES))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def damaged(text, changes):
    for place, length, piece in changes:
        place %= len(text) + 1
        text = text[:place] + piece + text[place + length :]
    return text.encode()


def check(path, **options):
    try:
        chain = read_chain(path, **options)
    except MarkovkitError:
        return
    for state in range(min(len(chain), 9)):
        row = chain.row_at(state).values()
        assert all(value > 0 for value in row) and (chain.is_continuous or sum(row) == 1)
    assert all(len(values) == len(chain) for values in chain.variables.values())
    assert all(0 <= row < len(chain) for rows in chain.names.labels.values() for row in rows)


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), st.lists(edits, max_size=4), st.booleans())
def test_damaged_files(folder, sample, changes, normalize):
    (path := folder / f"damaged.{sample[0]}").write_bytes(damaged(sample[1], changes))
    check(path, normalize=normalize)


@settings(max_examples=250)
@given(st.sampled_from(SIDE_FILES), st.lists(edits, max_size=3))
def test_damaged_side_files(folder, sample, changes):
    (path := folder / "whole.tra").write_text("2 1\n0 1 1\n")
    (side := folder / f"whole.{sample[0]}").write_bytes(damaged(sample[1], changes))
    try:
        check(path)
    finally:
        side.unlink()


digits = st.text("0123456789", max_size=24)
decimals = st.builds("{}.{}1".format, st.sampled_from(["", "0", "12"]), digits)
numbers = st.one_of(
    decimals,
    st.builds("{}e{}".format, decimals, st.integers(-360, 5)),
    st.builds("{}/{}".format, st.integers(0, 10**20), st.integers(1, 10**19)),
    st.integers(1, 2**65).map(str),
)


@settings(max_examples=150)
@given(st.lists(numbers, min_size=1, max_size=4))
def test_numbers_are_read_exactly(folder, row):
    (path := folder / "row.tra").write_text(
        "dtmc\n0 0 1\n" + "".join(f"0 {j} {text}\n" for j, text in enumerate(row, 1))
    )
    values = [Fraction(1), *map(Fraction, row)]
    expected = {j: value / sum(values) for j, value in enumerate(values) if value}
    assert read_chain(path, normalize=True).row(0) == expected


@settings(max_examples=60)
@given(
    st.lists(st.integers(1, 10**6), min_size=2, max_size=5),
    st.sampled_from([".6g", ".9g", ".17g", ".18e"]),
)
def test_printed_rows_are_accepted(folder, counts, style):
    lines = [f"0 {j} {count / sum(counts):{style}}\n" for j, count in enumerate(counts)]
    (path := folder / "rounded.tra").write_text("dtmc\n" + "".join(lines))
    found = read_chain(path).to_numpy()[0]
    assert np.allclose(found, np.array(counts) / sum(counts), rtol=2e-5, atol=0)
