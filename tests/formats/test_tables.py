from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest

from markovkit import InputError
from markovkit.formats import read_chain
from markovkit.formats.tables import split_rows

MATRIX = [[F(1, 2), F(1, 4), F(1, 4)], [F(1, 8), F(7, 8), 0], [0, 0, 1]]
PLAIN = "0.5,0.25,0.25\n0.125,0.875,0\n0,0,1\n"
NAMED = ",sun,rain,snow\nsun,0.5,0.25,0.25\nrain,0.125,0.875,0\nsnow,0,0,1\n"
NAMES, NUMBERS = ["sun", "rain", "snow"], [0, 1, 2]

SAVED_AS = {
    "clean": lambda text: text,
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "declared separator": lambda text: "sep=;\n" + text.replace(",", ";"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: "Weather model\n\n" + text,
    "padded title": lambda text: "Weather model,,\n,,\n" + text,
    "title with a number": lambda text: "Weather, 2024\n" + text,
    "note below": lambda text: text + "\nSource: made up\n",
    "comment": lambda text: "# one, two, three\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n,,,\n\n"),
    "blank zeros": lambda text: text.replace(",0\n", ",\n").replace("0,0,1", ",,1"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: text.replace("0.25", '"0,25"').replace("rain", '"rain"'),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "margin": lambda text: "".join(f",{line}\n" for line in text.splitlines()),
    "percentages": lambda text: text.replace("0.5", "50%").replace("0.125", "12.5 %"),
    "fractions and exponents": lambda text: text.replace("0.5", "1/2").replace("0.25", "2.5E-1"),
    "no last newline": str.rstrip,
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (path := tmp_path / "chain.csv").write_bytes(text.encode())
        return read_chain(path, **options)

    return read


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize(
    ("text", "states"), [(PLAIN, NUMBERS), (NAMED, NAMES)], ids=["plain", "named"]
)
def test_a_file_as_saved_gives_the_clean_chain(read, text, states, saved):
    chain = read(SAVED_AS[saved](text))
    assert (list(chain.states), chain.to_fractions()) == (states, MATRIX)


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ("from" + NAMED, NAMES),
        (NAMED[1:], NAMES),
        ("sun,rain,snow\n" + PLAIN, NAMES),
        (NAMED.partition("\n")[2], NAMES),
        (NAMED.replace(",sun,rain", ",SUN,Rain"), NAMES),
        (",snow,rain,sun\nsun,.25,.25,.5\nrain,0,.875,.125\nsnow,1,0,0", NAMES),
        (NAMED.replace("\n", ",1\n").replace("snow,1", "snow,Sum"), NAMES),
        (NAMED + "Total,0.625,1.125,1.25\n", NAMES),
        (NAMED.replace("sun", "30").replace("rain", "10").replace("snow", "20"), [30, 10, 20]),
        (NAMED.replace("snow", "3"), ["sun", "rain", 3]),
        (NAMED.replace("snow", "Total").replace("sun", "1"), [1, "rain", "Total"]),
        ("1,2,3\n" + PLAIN, [1, 2, 3]),
        (PLAIN.replace(",", "   "), NUMBERS),
        ("To,From,p\n0,0,.5\n1,0,.25\n2,0,.25\n0,1,1/8\n1,1,7/8\n2,2,1", NUMBERS),
    ],
)
def test_labels_are_found(read, text, states):
    chain = read(text)
    assert (list(chain.states), chain.to_fractions()) == (states, MATRIX)


@pytest.mark.parametrize("states", [NAMES, NUMBERS])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_what_pandas_writes(read, states, index, style):
    frame = pd.DataFrame(np.array(MATRIX, float), states, states)
    chain = read(frame.to_csv(index=index, **style))
    assert (list(chain.states), chain.to_fractions()) == (states, MATRIX)


@pytest.mark.parametrize(
    ("text", "matrix"),
    [
        ("1", [[1]]),
        (",1\n,1", [[0, 1], [0, 1]]),
        (",1\n1,", [[0, 1], [1, 0]]),
        (",0,1\n0,.5,.5\n1,0,0", [[0, 0, 1], [0, F(1, 2), F(1, 2)], [1, 0, 0]]),
        (",0,1\n0,.5,.5\n1,0,1", [[F(1, 2), F(1, 2)], [0, 1]]),
        ("0.333333,0.666666\n0,1", [[F(1, 3), F(2, 3)], [0, 1]]),
    ],
)
def test_entries_are_not_taken_for_labels(read, text, matrix):
    assert read(text).to_fractions() == matrix


def test_a_list_may_have_a_last_column_with_no_heading(read):
    chain = read("from,to,probability,\na,b,1,a note\nb,a,1,\n")
    assert chain.to_fractions() == [[0, 1], [1, 0]]


def test_normalize_and_transpose(read):
    assert read("4,2,2\n1,7,0\n0,0,9", normalize=True).to_fractions() == MATRIX
    assert read(".5,.125,0\n.25,.875,0\n.25,0,1", transpose=True).to_fractions() == MATRIX


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of numbers"),
        (".5,.5,0\n1,0\n0,0,1", "line 2 has 2 cells"),
        (".5,.5,0\n0,.5,.5", "must be square"),
        ("0,1\n.5,.5\n1,0", "must be square"),
        ("1.5,-.5\n0,1", "row 0, column 1 is negative"),
        ("0,NaN\n0,1", "row 0, column 1 is 'NaN'"),
        ("0.6,0.399996\n0,1", "row 0 sums to 0.999996"),
        (".5,.25\n.5,.75", "columns sum to 1"),
        ("0,1\n.5,.5\n0,1", "line 1 is a header or a row too many"),
        (",a,b\na,2-Jan,2-Jan\nb,0,1", "turned into a date"),
        (",a,a\na,0,1\na,0,1", "duplicate label 'a'"),
        (",a,c\na,0,1\nb,0,1", "unknown column label 'c'"),
        ("0,1\n1,1e-999999999", "exponents are limited"),
        ("0,1\n0,__import__('os').getpid()", "write a finite decimal"),
        ('0,1\n0,"1', "never closed"),
        (",1,\n,1,", "blank columns on both sides"),
        ("from,to,probability\na,b", "line 2"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=f"chain.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,250;3\n2;5", "thousands separator"),
        (",1,2\n1,,3\n2,3,", "labels or entries"),
        (",a,b,All\na,1,2,3\nb,2,2,4\nAll,3,4,7", "totals"),
    ],
)
def test_without_row_sums_to_go_by_ambiguity_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, normalize=True)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("from;to;weight\nAl;Bo;1,5\nBo;Cy;1,5\n", ["Bo", "Cy", "1,5"]),
        ("a;1,0.5,0.5\nb;2,0,1\n", ["b;2", "0", "1"]),
        ('a\t"b;"\n"b;"\t1\n', ["b;", "1"]),
        ("New York,Boston\n", ["New York", "Boston"]),
        ("A graph, small\n1 2\n2   3\n", ["2", "3"]),
        ('"a\n#b",1\n', ["a\n#b", "1"]),
    ],
)
def test_the_separator_is_found(text, last):
    assert split_rows(text)[-1].cells == last
