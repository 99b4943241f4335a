"""`markovkit matrix` on orbits, and on rules other than the default."""

from fractions import Fraction
from pathlib import Path


def test_orbits_are_shown_with_their_sizes(shell):
    sizes = shell.json("matrix path:3")["orbit_sizes"]
    assert sorted(sizes.values()) == [1, 1, 1, 1, 2, 2]
    assert "orbit size" in shell("matrix path:3").out
    assert "orbit" not in shell("matrix path:3 --full").out


def test_rates_of_an_epidemic(shell):
    found = shell.json("matrix path:2 --rule sir:1/3 --full")
    assert found["continuous"] and found["matrix"]["IS"] == {"II": "1/3", "RS": "1"}
    assert found["matrix"]["RS"] == {}
    shell("matrix path:2 --rule sir:1/3 -o m.drn --start II")
    mean = shell.json("chain m.drn --target absorbed --exact")["mean"]["exact"]
    assert Fraction(mean) == Fraction(1, 2) + 1


def test_the_end_and_fixed_vertices_reach_the_file(shell):
    shell("matrix path:3 --rule voter --fix 0=C --until 1=C --start CDD -o m.tra")
    # Vertex 1 copies vertex 0 along one of the four arcs.
    assert shell.json("chain m.tra --target absorbed --exact")["mean"]["exact"] == "4"


def test_an_arbitrary_initial_state_is_pointed_out(shell):
    assert "choose another with --start" in shell("matrix path:3 --rule voter -o m.drn").out


def test_irrational_entries_are_shown_but_never_rounded(shell):
    assert "exp(" in shell("matrix path:2 --rule ising:1").out
    assert "irrational" in shell("matrix path:2 --rule ising:1 -o m.csv", status=2).err
    assert not Path("m.csv").exists()
