"""No function reaches states that are orbits, except through their own `evaluate`."""

import pytest
import sympy

from markovkit import Chain, InputError, Reward
from markovkit.chains.states import OrbitStates


class Pairs(OrbitStates):
    """Words of two letters, up to their order."""

    orbits = [["DD"], ["CD", "DC"], ["CC"]]
    orbit_sizes = (1, 2, 1)

    def __len__(self):
        return 3

    def __getitem__(self, row):
        return self.orbits[row][0]

    def index(self, word):
        return [word in orbit for orbit in self.orbits].index(True)

    def evaluate(self, function, what):
        if function("CD") != function("DC"):
            raise InputError(f"the {what} varies on an orbit")
        return [function(word) for word in self]


def pairs(p):
    rows = [{0: 1}, {0: p, 2: 1 - p}, {1: 1}]
    return Chain.from_rows(rows, Pairs(), labels={"end": "DD"})


HALF, P = sympy.Rational(1, 2), sympy.Symbol("p")


@pytest.mark.parametrize(
    "chain", [pairs(HALF), pairs(HALF).canonical_form(), pairs(P).canonical_form().subs({P: HALF})]
)
def test_the_guard_and_the_sizes_are_kept(chain):
    assert repr(chain) == "Chain(3 orbits as states, 4 transitions)"
    assert dict(zip(chain.states, chain.orbit_sizes)) == {"DD": 1, "CD": 2, "CC": 1}
    assert chain.to_networkx().nodes["CD"] == {"orbit_size": 2}
    assert "<th>orbit</th><th>size</th>" in chain._repr_html_()
    assert chain.expected_reward(lambda word: word.count("C"), "end", "DC", exact=True) == 4
    for ask in (
        chain.hitting_time,
        chain.average_reward,
        chain.lump,
        lambda first: chain.hitting_probability("end", avoid=first),
        lambda first: chain.average_reward({first: 1}),
        lambda first: chain.lump([["DD"], ["CD"], ["CC"]]).hitting_time(first),
        lambda first: chain.average_reward(Reward(transitions=lambda word, _: first(word))),
    ):
        with pytest.raises(InputError, match="orbit"):
            ask(lambda word: word[0] == "C")


def test_plain_states_have_no_sizes():
    assert Chain([[1]]).orbit_sizes is None


@pytest.mark.parametrize("export", [Chain.to_pandas, Chain.to_networkx])
def test_orbits_stay_orbits_through_a_frame_or_a_graph(export):
    again = Chain(export(Chain([[0, 1, 0], [0, 0, 1], [0, 0, 1]], Pairs())))
    assert again.hitting_time(lambda word: word.count("C") == 2, "DD", exact=True) == 2
    with pytest.raises(InputError, match="may only count letters"):
        again.hitting_time(lambda word: word[0] == "C", "DD")
