"""Entries reach the chain unchanged, and a row may miss its sum only by rounding."""

from fractions import Fraction as F

import networkx as nx
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from markovkit import Chain, InputError
from markovkit.chains import inputs
from markovkit.chains.rates_input import read_rates
from markovkit.formats.listing import Listing
from markovkit.formats.scanning import read_numbers


def from_file(row, **options):
    ends = np.zeros(len(row), int), np.arange(len(row))
    listing = Listing(*ends, read_numbers(row, str))
    return listing.to_chain(range(len(row)), absorb=True, **options)


def from_text(row):
    return Chain.from_rows([dict(enumerate(row)), *({0: 1} for _ in row[1:])])


def from_floats(row):
    return from_text(list(map(float, row)))


@pytest.mark.parametrize("read", [from_file, from_text, from_floats])
@pytest.mark.parametrize(
    ("row", "is_rounded"),
    [
        ("0.9999997 0.000000003", False),
        ("0.9999999999997 3e-15", False),
        ("0.999998 0.000001", False),
        ("0.5 0.4999999999996 4e-15", False),
        ("0.5 0.49999999999996", True),
        ("0.6 0.399996", False),
        ("0.1234567 0.876543", False),
        ("0.33333 0.33333 0.33333", False),
        ("0.31234567890123456 0.68765432108876544", False),
        ("0.31234567890123456 0.68765432109878544", True),
        ("0.333333 0.666666", True),
        ("0.999988 1.23457e-05", True),
        ("0.999988 1.23457e-05 1.23457e-22", True),
        ("1 1e-9", True),
        ("0.99999999 0.000000012", True),
    ],
)
def test_one_rule_for_sums(read, row, is_rounded):
    if is_rounded:
        assert sum(read(row.split()).row(0).values()) == 1
    else:
        with pytest.raises(InputError, match="row 0 sums to .*normalize.*rates"):
            read(row.split())


@pytest.mark.parametrize("read", [from_file, from_text])
def test_fractions_get_no_allowance(read):
    for row in (["1/2", "1/2", "1e-30"], ["1/3", "666666666/1000000000"]):
        with pytest.raises(InputError, match="sums to"):
            read(row)


digits = st.text("0123456789", max_size=24)
decimals = st.builds("{}.{}1".format, st.sampled_from(["", "0", "12", "+3"]), digits)
texts = st.one_of(
    decimals,
    st.builds("{}e{}".format, decimals, st.integers(-420, 25)),
    st.builds("{}/{}".format, st.integers(1, 10**20), st.integers(1, 10**19)),
    st.integers(1, 2**65).map(str),
)


@settings(max_examples=200)
@given(st.lists(texts, min_size=1, max_size=4))
def test_scanned_numbers_are_exact(row):
    values = list(map(F, row))
    assert from_file(row, normalize=True).to_fractions()[0] == [x / sum(values) for x in values]
    table = inputs.from_entries([0] * len(row), range(len(row)), read_numbers(row, str), row)
    assert read_rates(table.entries).row(0) == dict(enumerate(values))


@given(st.text("-+./019eE ", max_size=6))
def test_the_scanner_takes_no_more_than_python_does(text):
    try:
        found = read_numbers([text], str).fraction(0)
    except InputError:
        return
    assert found == F(text.replace(" ", ""))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int16, np.float32, np.uint64])
@pytest.mark.parametrize("kind", ["coo", "csr", "csc"])
def test_repeats_in_a_sparse_matrix_add_up(dtype, kind):
    count = 70_000
    rows, columns = [0] * (count + 1) + [1], [0] * count + [1, 1]
    data = {
        "coo": ((rows, columns),),
        "csr": (columns, [0, count + 1, count + 2]),
        "csc": (rows, [0, count, count + 2]),
    }
    matrix = getattr(sparse, f"{kind}_array")((np.ones(count + 2, dtype), *data[kind]))
    assert Chain(matrix, normalize=True).row(0)[1] == F(1, count + 1)


@pytest.mark.parametrize("value", [np.int64(2**62), 0.1, np.float32(2**24)])
def test_repeats_are_not_rounded(value):
    matrix = sparse.coo_array((np.full(5, value), ([0, 0, 0, 0, 1], [0, 0, 0, 1, 1])))
    assert Chain(matrix, normalize=True).row(0)[1] == F(1, 4)


@pytest.mark.parametrize("name", ["weight", "Weight", "WEIGHTS", "value", "Probability"])
def test_an_edge_has_its_own_weight_or_the_default(name):
    graph = nx.Graph([(0, 1, {name: 2}), (0, 2, {"colour": 7})], edge_default={name: 3})
    assert Chain(graph, normalize=True).row(0) == {1: F(2, 5), 2: F(3, 5)}


def rates_of(source):
    rates = read_rates(inputs.read(source, rates=True).entries)
    return [rates.row(state) for state in range(rates.size)]


@pytest.mark.parametrize(
    "source",
    [
        [[-0.4, 0.1, 0.3], [2500, -2500, 0], [0, 0, 0]],
        [["-0.4000001", "1/10", "0.3"], ["2.5e3", -2500, 0], [0, 0, 0]],
        np.array([[0, 0.1, 0.3], [2500, 0, 0], [0, 0, 0]], np.float32),
        sparse.coo_array(
            ([0.1, -0.1, 0.3, -0.3, 2500, -2500], ([0] * 4 + [1, 1], [1, 0, 2, 0, 0, 1])), (3, 3)
        ),
        {0: {1: 0.1, 2: 0.3}, 1: {0: 2500}},
        nx.DiGraph([(0, 1, {"rate": 0.1}), (0, 2, {"rate": 0.3}), (1, 0, {"rate": 2500})]),
    ],
)
def test_rates(source):
    assert rates_of(source) == [{1: F(1, 10), 2: F(3, 10)}, {0: 2500}, {}]


def test_a_positive_diagonal_is_a_rate_to_itself():
    assert rates_of([[2, 1 / 3], [0, 0]]) == [{0: 2, 1: F(1 / 3)}, {}]
    assert rates_of([[0]]) == [{}]


p, q = sympy.symbols("p q")


@pytest.mark.parametrize("source", [[[-p - q, p, q], [0] * 3, [0] * 3], {0: {1: p, 2: q}}])
def test_symbolic_rates(source):
    rates = read_rates(inputs.read(source, rates=True).entries)
    expression = rates.jump.field.expression
    assert list(map(expression, rates.totals)) == [p + q, 0, 0]
    assert expression(rates.jump.row(0)[1]) == p / (p + q)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[-1, 2], [0, 0]], "row 0 of the generator sums to 1, not 0"),
        ([[0, 0, 0], [1, -1, 0], [1, 0, 0]], "row 2 of the generator sums to 1"),
        ([["-1.0000003", "1.0000001"], [0, 0]], "sums to -2e-7"),
        ([[-1, 2], [1, -2]], "transpose"),
        ([[1, -1], [0, 0]], "column 1 is negative"),
        ([[-p, q], [0, 0]], "row 0 of the generator sums to -p \\+ q"),
        ([[p - 1, 1 - p], [q, 0]], "row 1 of the generator"),
    ],
)
def test_refused_rates(source, message):
    with pytest.raises(InputError, match=message):
        rates_of(source)


@pytest.mark.parametrize("name", ["p", "count"])
def test_an_edges_entry_may_have_a_tables_heading(name):
    graph = nx.DiGraph([(0, 0, {name: 1}), (0, 1, {name: 3}), (1, 1, {name: 1})])
    assert Chain(graph, normalize=True).row(0) == {0: F(1, 4), 1: F(3, 4)}
