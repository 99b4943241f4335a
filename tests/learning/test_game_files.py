from fractions import Fraction as F

import pytest

from markovkit import InputError
from markovkit.formats import read_game

CLEAN = "row,column,row payoff,column payoff\nU,L,2.5,1\nU,R,1,2\nD,L,1,3\nD,R,2,1/3\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "game").write_bytes(text.encode())
        return read_game(tmp_path / "game")

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "Payoffs of my game, draft\n\n" + CLEAN.replace("payoff", "PAYOFF"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("D,R", "d,r").replace("column payoff", "column payoff,Notes"),
        "Column,Row,Column payoff,Row payoff\nL,U,1,2.5\nR,U,2,1\nL,D,3,1\nR,D,1/3,2\n",
        CLEAN.replace(" ", "_").replace(",", "  "),
        "row,column,column payoff,row payoff\nU,L,1,2.5\nD,R,1/3,2\nU,R,2,1\nD,L,3,1\n",
        '{"payoffs": [[[2.5, 1], [1, 2]], [[1, 2], [3, "1/3"]]],'
        '"version": 1, "actions": [["U", "D"], ["L", "R"]]}',
    ],
)
def test_one_game_as_people_save_it(read, text):
    game = read(text)
    assert game.actions == (("U", "D"), ("L", "R"))
    assert [x.tolist() for x in game.payoffs] == [[[2.5, 1], [1, 2]], [[1, 2], [3, F(1, 3)]]]


@pytest.mark.parametrize(
    "text",
    [
        "action,payoff,probability\nrisky,1,1/4\nrisky,4,1/2\nrisky,4,1/4\nsafe,2,1\n",
        '{"payoffs": [[{"1": 0.25, "4": 0.75}, 2]]}',
    ],
)
def test_lotteries(read, text):
    assert read(text).mean_payoffs[0].tolist() == [F(13, 4), 2]


def test_a_game_against_nature(read):
    game = read("crop,weather,payoff\nrice,wet,3\nrice,dry,1\n")
    assert game.shape == (1, 2) and len(game.payoffs) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a header"),
        ("2,1\n1,2\n", "expected a header"),
        (CLEAN + "U,L,1,1\n", "line 6 repeats"),
        (CLEAN + "M,L,1,1\n", "no line gives the payoffs for the actions M, R"),
        (CLEAN + "M,L,1\n", "line 6 does not fill"),
        (CLEAN.replace("2.5", "2,5"), "more cells than the header"),
        (CLEAN.replace("2.5", "nan"), "line 2: the number is 'nan'"),
        (CLEAN.replace("2.5", '"2,500"'), "decimal or thousands"),
        ("action,payoff\nx,none\n", "line 2: the number"),
        ("action,payoff,probability\nx,1,0.5\n", "action x sum to 1/2"),
        ("a,b,c,payoff\n1,1,1,1\n", "3 action, 1 payoff"),
        ('{"payoffs": [[1, NaN]]}', "nan"),
        ('{"payoffs": [[1, true]]}', "not bool"),
        ('{"payoffs": [[{"1": 0.5, "1": 0.5}]]}', "lists '1' twice"),
        ('{"payoffs": [[1]], "version": 2}', "version 1 only"),
        ('{"payoffs": [[1]], "actions": ["a"]}', "list of names"),
        ('{"payoffs": [[1, 2]], "actions": [["a", "a"]]}', "distinct names"),
        ("[1, 2]", '"payoffs"'),
        ("{", "not valid JSON"),
        ('/* mine */\n{"payoffs": [[1]]}', "not valid JSON.*line 1"),
    ],
)
def test_bad_files(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("mark", ["#", "  //"])
def test_json_may_have_comment_lines(read, mark):
    game = read(f'{mark} my game\n{{\n{mark} one player\n"version": 1.0, "payoffs": [[1, 2]]}}')
    assert game.payoffs[0].tolist() == [1, 2]
