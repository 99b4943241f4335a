"""The sketch of a large table must give what the cell-by-cell reader gives."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import MarkovkitError
from markovkit.formats import delimited, large_tables, read_chain

SIZE = 30
NAMES = {"text": "s{}", "quoted": '"state {}"', "numbers": "{}"}
PIECES = [*'01 \t\n,;.-e%#"x', "", "total", "\n\n", "1/3"]


@pytest.fixture(autouse=True, scope="module")
def even_short_tables():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large_tables, "COMPILED_FROM", 0)
        patch.setattr(large_tables, "_BATCH", 2000)
        yield


def table(seed, style, separator, names, header, side):
    random = np.random.default_rng(seed)
    matrix = random.random((SIZE, SIZE)) ** [4, 1, 30][seed % 3] * (random.random(SIZE) < 0.9)
    matrix /= matrix.sum(axis=1, keepdims=True)
    labels = [NAMES[names].format(state) for state in range(SIZE)]
    rows = [[label] * side + [style % x for x in row] for label, row in zip(labels, matrix)]
    rows[:0] = [["from"] * side + labels] * header
    return "".join(separator.join(row) + "\n" for row in rows)


def outcome(read):
    try:
        chain = read()
    except MarkovkitError:
        return None
    return list(chain.states), chain.to_fractions(), repr(chain)


tables = st.builds(
    table,
    st.integers(0, 99),
    st.sampled_from(["%.17g", "%.18e", "%.8f", "%.25f"]),
    st.sampled_from("\t;, "),
    st.sampled_from(list(NAMES)),
    st.booleans(),
    st.booleans(),
)
edits = st.tuples(st.floats(0, 1), st.integers(0, 25), st.sampled_from(PIECES))


@settings(max_examples=150)
@given(tables, st.sampled_from(["", "A title\n\n"]), st.lists(edits, max_size=2), st.booleans())
def test_both_readers_agree(tmp_path_factory, text, title, changes, normalize):
    for share, length, piece in changes:
        place = int(share * len(text))
        text = text[:place] + piece + text[place + length :]
    path = tmp_path_factory.getbasetemp() / "large.csv"
    path.write_text(text := title + text + "\n")
    general = outcome(lambda: delimited.read(text, normalize, False, compiled=False))
    assert outcome(lambda: read_chain(path, normalize=normalize)) == general


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("style", ["%.17g", "%.18e"])
def test_every_digit_is_kept_without_long_integers(tmp_path, style, labelled):
    text = table(3, style, ",", "text", labelled, labelled)
    assert large_tables.read(text, normalize=False)
    (path := tmp_path / "digits.csv").write_text(text)
    chain = read_chain(path)
    assert chain.weights.values.dtype == np.float64
    for state, line in enumerate(text.splitlines()[labelled:]):
        row = [Fraction(cell) for cell in line.split(",")[labelled:]]
        assert chain.to_fractions()[state] == [entry / sum(row) for entry in row]


@pytest.mark.parametrize("header", [False, True])
def test_labels_beside_a_blank_margin(tmp_path, header):
    clean = table(3, "%.8f", ",", "text", header, side=True)
    (path := tmp_path / "margin.csv").write_text(
        "".join("," + line for line in clean.splitlines(True))
    )
    expected = delimited.read(clean, False, False, compiled=False)
    assert outcome(lambda: read_chain(path)) == outcome(lambda: expected)


@pytest.mark.parametrize("size", [2, 6, 7])
def test_a_small_matrix_in_a_wide_sheet(tmp_path, size):
    (path := tmp_path / "wide.csv").write_text(("1" + ",0" * (size - 1) + "," * 99 + "\n") * size)
    assert read_chain(path).to_fractions() == [[1] + [0] * (size - 1)] * size


def test_one_wide_line_among_many_is_not_sketched(monkeypatch):
    monkeypatch.delattr(large_tables, "_sketched_layout")  # it would take lines × width of memory
    narrow = "1,0\n" * 1000
    assert large_tables.read(narrow + "0," * 2000 + "1\n" + narrow + "1,0\n" * 999, False) is None
