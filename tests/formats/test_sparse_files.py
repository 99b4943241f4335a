"""Matrix Market, PRISM and Storm."""

from fractions import Fraction as F

import numpy as np
import pytest
from scipy.io import mmwrite
from scipy.sparse import coo_array

from markovkit import InputError, MarkovkitError
from markovkit.formats import read_chain

BANNER = "%%MatrixMarket matrix coordinate real general\n"
WALK = [[0, F(1, 4), F(3, 4)], [0, 1, 0], [0, 0, 1]]


@pytest.fixture
def read(tmp_path):
    def read(suffix, text, labels=None, **options):
        (path := tmp_path / f"model.{suffix}").write_bytes(text.encode())
        if labels is not None:
            path.with_suffix(".lab").write_text(labels)
        return read_chain(path, **options)

    return read


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("tra", "3 4\n0 1 0.25\n0 2 0.75\n1 1 1\n2 2 1\n"),
        ("tra", "# Transitions (DTMC)\n3 2\n0 1 1/4 left\n0 2 .75 right"),
        ("tra", "\ufeff\r\nDtMc\r\n0\t2\t7.5e-1 \r\n\r\n0 0 0\r\n0 1 2.5E-01\r\n"),
        ("tra", "dtmc\n2 2 1.0\n0 2 0.5\n# a remark\n0 1 0.25\n0 2 0.25\n"),
        ("mtx", BANNER + "% remark\n\n3 3 4\n1 2 .25\n1 3 3/4\n3 3 1\n2 2 1e0\n"),
        ("txt", "%%matrixmarket MATRIX Array Real General\n3 3\n0\n0\n0\n.25\n1\n0\n.75\n0\n1\n"),
    ],
)
def test_each_dialect(read, suffix, text):
    assert read(suffix, text).to_fractions() == WALK


@pytest.mark.parametrize(
    "labels",
    [
        '# Labels\n0="init" 1="deadlock" 2="end" 3="far"\n0: 0\n2: 3 2\n1: 2\n',
        "#DECLARATION\ninit deadlock\nend far\n#END\n0 init\n\n2\tfar end\n1 end",
    ],
)
def test_labels_beside_the_transitions(read, labels):
    chain = read("tra", "dtmc\n0 1 0.25\n0 2 0.75\n", labels)
    assert chain.labels == {"init": {0}, "deadlock": set(), "end": {1, 2}, "far": {2}}
    assert chain.hitting_probability("far", "init", exact=True) == F(3, 4)


@pytest.mark.parametrize("layout", [np.asarray, coo_array])
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_what_scipy_writes(read, tmp_path, layout, symmetry):
    matrix = np.array([[0.1, 0.9, 0], [0.9, 0, 0.1], [0, 0.1, 0.9]])
    if symmetry == "general":
        matrix = matrix[[1, 2, 0]][:, [0, 2, 1]]
    mmwrite(tmp_path / "scipy.mtx", layout(matrix), symmetry=symmetry)
    assert (read_chain(tmp_path / "scipy.mtx").to_numpy() == matrix).all()


def test_a_pattern_is_a_random_walk_once_normalized(read):
    text = "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 1\n"
    assert read("mtx", text, normalize=True).row(0) == {1: F(1, 2), 2: F(1, 2)}


def test_transpose(read):
    assert read("tra", "3 2\n1 0 0.25\n2 0 0.75\n", transpose=True).to_fractions() == WALK


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("tra", "2 2 2\n0 0 1 1\n1 0 1 1\n", "MDP"),
        ("tra", "MDP\n0 0 1 1\n", "MDP"),
        ("tra", "# Transitions (IDTMC)\n2 1\n0 1 [0.1,1]\n", "type IDTMC"),
        ("tra", "ma\n0 0 1 1\n", "Markov automaton"),
        ("tra", "0 1 0.5\n", "its header is"),
        ("tra", "dtmc\n", "empty"),
        ("tra", "2 3\n0 1 1\n1 0 1\n", "promises 3 entries, but 2"),
        ("tra", "2 1\n0 2 1\n", "line 2 names state 2"),
        ("tra", "2 1\n0 0 1 0.5\n", "line 2 is"),
        ("tra", "dtmc\n0 1 0.5\n", "row 0 sums to 0.5"),
        ("tra", "dtmc\n0 1 0\n", "row 0 sums to 0"),
        ("tra", "dtmc\n0 1 1\n1 -1 1\n", "line 3 is"),
        ("tra", "dtmc\n0 1 1/0\n", "divides by zero"),
        ("tra", "dtmc\n0 1 1\n0 0 1e-999999999\n", "line 3 .* exponents are limited"),
        ("tra", "1000000000000 1\n0 0 1\n", "claims 1,000,000,000,000 states"),
        ("tra", "dtmc\n0 999999999999 1\n", "claims 1,000,000,000,000 states"),
        ("mtx", BANNER + "1000000000000 1000000000000 1\n1 1 1\n", "claims"),
        ("mtx", BANNER + "2 3 1\n1 1 1\n", "must be square"),
        ("mtx", BANNER + "2 2 2\n0 0 1\n1 1 1\n", "numbered 1 to 2"),
        ("mtx", BANNER + "2 2 1\n1 1 1\n", "row 1 sums to 0"),
        ("mtx", BANNER + "%markovkit 3 state 5\n1 1 1\n1 1 1\n", "later version"),
        ("mtx", BANNER + "%markovkit 1 state [\n1 1 1\n1 1 1\n", "damaged"),
        ("mtx", BANNER.replace("real", "complex") + "1 1 1\n1 1 1 0\n", "complex"),
        ("mtx", BANNER.replace("general", "symmetric") + "2 2 2\n1 2 .5\n2 1 .5\n", "both sides"),
        ("mtx", BANNER.replace("coordinate", "array") + "99999 99999\n1\n", "promises"),
        ("lab", "", "give the .tra"),
    ],
)
def test_faults_are_named(read, suffix, text, message):
    with pytest.raises(MarkovkitError, match=message):
        read(suffix, text)


def test_a_wrong_sum_in_a_large_file_is_named(read):
    lines = "".join(f"{state} 0 1\n" for state in range(50_000))
    with pytest.raises(InputError, match="row 77 sums to 1.25, not 1"):
        read("tra", f"dtmc\n{lines}77 1 0.25\n")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ('0="init"\n7: 0\n', "state '7'"),
        ('0="init"\n0: 1\n', "undeclared label '1'"),
        ("#DECLARATION\ninit\n#END\nx init\n", "state 'x'"),
        ("init\n0 init\n", "header"),
    ],
)
def test_faults_in_labels(read, labels, message):
    with pytest.raises(InputError, match=f"model.lab.*{message}"):
        read("tra", "dtmc\n0 1 1\n", labels)
