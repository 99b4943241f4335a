from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import InputError
from markovkit.chains.conditions import satisfying

X, Y = np.repeat(np.arange(-1, 3), 3), np.tile(np.arange(3), 4)
VARIABLES = {"x": X, "y": Y, "up": X > Y}
LABELS = {"end": np.flatnonzero(Y == 2), "two words": np.array([0])}


def holds(text, labels=LABELS, variables=VARIABLES):
    return satisfying(text, len(X), labels, variables).tolist()


@pytest.mark.parametrize(
    ("text", "test"),
    [
        ("x=1 | y=1 & x=2", lambda x, y: x == 1 or (y == 1 and x == 2)),
        ("!x=1 & y!=0", lambda x, y: x != 1 and y != 0),
        ('!(up || "end") && x>=-0', lambda x, y: not (x > y or y == 2) and x >= 0),
        ("x-y-1 == -2*y+1", lambda x, y: x + y == 2),
        ("x/10 + 0.2 = 0.3", lambda x, y: Fraction(x, 10) == Fraction(1, 10)),
        ("x*4294967296*4294967296 > 0", lambda x, y: x > 0),
        ("up=false & !end", lambda x, y: x <= y and y != 2),
        ('"two words" | false', lambda x, y: (x, y) == (-1, 0)),
        ("1<2", lambda x, y: True),
        ("|".join(["x=1"] * 125), lambda x, y: x == 1),
    ],
)
def test_conditions(text, test):
    assert holds(text) == list(map(test, X.tolist(), Y.tolist()))


def test_a_label_that_spells_a_condition_stands_in_for_missing_variables():
    labels = {"!(((s = 2) & (a = 1)))": np.arange(1, 12), "(n > 1)": np.array([3])}
    assert np.flatnonzero(holds("s=2 & a=1 | n>1", labels, {})).tolist() == [0, 3]
    with pytest.raises(InputError, match="n is no variable"):
        holds("n>2", labels, {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x", "a number"),
        ("0<x<2", "needs numbers"),
        ("up=1", "needs numbers"),
        ("x & up", "needs conditions"),
        ("1/x>0", "divides by zero"),
        ("(x=1", "never closed"),
        ("x=", "ends too soon"),
        ("x=1 => y=1", "out of place"),
        ("__import__('os')=1", "out of place"),
        ("!" * 100 + "up", "nested"),
        ("x+" * 300 + "1>0", "over 500"),
    ],
)
def test_faults(text, message):
    with pytest.raises(InputError, match=message):
        holds(text)


def test_a_name_with_two_meanings_is_refused():
    with pytest.raises(InputError, match="both"):
        holds("!up", {"up": np.array([0])})


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*'xy01.()!&|=<>+-*/" ²٣\n', "up", "end", "true"]), max_size=9))
def test_any_text_gives_a_mask_or_a_refusal(pieces):
    try:
        mask = holds("".join(pieces))
    except InputError:
        return
    assert len(mask) == len(X) and set(map(type, mask)) == {bool}
