import math
from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest
from chain_oracle import check

from markovkit import Chain, InputError, Reward
from markovkit.matrix.vectors import ExactVector


def repair():
    rows = {"gone": {"gone": 1}, "up": {"up": "1/2", "down": "1/2"}}
    rows["down"] = {"up": "3/4", "gone": "1/4"}
    rewards = {
        "rent": {"up": 3},
        "bill": Reward({"down": 1}, {("down", "up"): -10, ("up", "up"): 2}),
    }
    return Chain(rows, labels={"broken": ["down", "gone"]}, rewards=rewards)


@pytest.mark.parametrize("chain", [repair(), repair().canonical_form()])
def test_named_rewards_until_a_target(chain):
    # Before it is gone it spends 8 steps up, of which 4 stay, and 4 down, of which 3 repair it.
    ask = partial(chain.expected_reward, target="gone", start="up")
    check(partial(ask, "rent"), 24)
    check(partial(ask, "bill"), 4 - 30 + 8)
    check(partial(ask, chain.rewards["bill"]), 4 - 30 + 8)
    check(partial(ask, "broken"), 4)
    check(partial(ask, "!broken"), 8)
    check(partial(ask, "1/2"), 6)
    check(partial(ask, Reward(transitions=np.eye(3))), 4)
    check(partial(ask, Reward(transitions={("down", "gone"): 7, ("gone", "gone"): 9})), 7)


def test_a_transition_in_a_trap_earns_for_ever():
    chain = repair()
    assert chain.expected_reward(Reward(transitions={("gone", "gone"): 1}), [], "up") == math.inf
    with pytest.raises(InputError, match="does not converge"):
        chain.expected_reward(Reward(transitions={("gone", "gone"): -1}), [], "up")


def test_repeated_entries_each_earn():
    chain = Chain.from_entries([0, 0, 0, 1], [1, 0, 1, 1], [1, 2, 1, 1], range(2), normalize=True)
    check(partial(chain.expected_reward, Reward(transitions={(0, 1): 5}), 1, 0), 5)


def test_a_rate_to_itself_fires_but_an_absorbing_state_does_not():
    chain = Chain.from_rates({"a": {"a": 6, "b": 2}})
    check(partial(chain.expected_reward, Reward(transitions={("a", "a"): 1}), "b", "a"), 3)
    check(partial(chain.average_reward, Reward(transitions=1), "a"), 0)
    with pytest.raises(InputError, match="from state 'b' to state 'b' is on a transition that"):
        chain.average_reward(Reward(transitions={("b", "b"): 1}))


def test_lumping_keeps_only_rewards_that_are_constant_on_blocks():
    rewards = {"even": [2, 0, 2], "uneven": [1, 0, 2], "moves": Reward([2, 0, 2], {(0, 1): 1})}
    lumped = Chain([[0, 1, 0], [0.5, 0, 0.5], [0, 1, 0]], rewards=rewards).lump([[0, 2], [1]])
    assert list(lumped.rewards) == ["even"]
    assert lumped.average_reward("even", (1,), exact=True) == 1


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("rnet", r"unknown reward 'rnet'.*\['rent', 'bill'\].*\['broken'\]"),
        (Reward(transitions={("up", "gone"): 1}), "transition that the chain does not have"),
        (Reward(transitions={"up": 1}), "a transition is a pair"),
        (Reward(transitions={("up", "down"): "x"}), "from state 'up' to state 'down' is 'x'"),
        ({("up", "down"): 1}, r"not a state; give rewards on transitions as Reward"),
        ({5, 6, 7}, "a set has no order"),
        (Reward(transitions=[1, 2, 3]), "3 by 3"),
        ([1.0, math.nan, 0.0], "reward of state 'up' is 'nan'"),
        (repair().rewards["rent"], "belongs to another chain"),
    ],
)
def test_refusals(reward, message):
    with pytest.raises(InputError, match=message):
        repair().average_reward(reward)


def test_rewards_in_a_constructor_need_names():
    with pytest.raises(InputError, match="maps names to rewards"):
        Chain([[1]], rewards={0: 5})


@pytest.mark.parametrize("text", ["0.1", "0.3", "-1e-299", "5e-324", "1.7e308"])
def test_a_float_is_enclosed_as_its_decimal(text):
    assert abs(F(text)) in ExactVector(np.array([float(text)]), np.array([0])).sizes()[0]


def test_a_constructor_takes_no_reward_that_is_held_by_row():
    """In another order of the states, each would get another's reward."""
    with pytest.raises(InputError, match="belongs to another chain"):
        Chain([[0, 1, 0], [0, 0, 1], [1, 0, 0]], ["up", "down", "gone"], rewards=repair().rewards)


def test_a_variable_earns_its_value():
    chain = Chain([[0, 1], [1, 0]])
    chain.variables.update(n=np.array([-1, 6]), up=np.array([True, False]))
    check(partial(chain.average_reward, "n", 0), F(5, 2))
    check(partial(chain.average_reward, "up", 0), F(1, 2))


def test_a_reward_that_is_zero_in_disguise():
    from sympy import Symbol, sqrt

    s = sqrt(Symbol("p", positive=True))
    chain = Chain([[1 - s, s / 2, s / 2], [0, 1, 0], [0, 0, 1]])
    assert chain.expected_reward([1, 0, (s + 1) ** 2 - s**2 - 2 * s - 1], 1, 0) == 1 / s


@pytest.mark.parametrize("flags", [[0, 0, 1], np.array([0, 0, 1]), (1, 1, 0)])
def test_a_mask_of_integers_is_not_read_as_the_states_0_and_1(flags):
    with pytest.raises(InputError, match="booleans"):
        Chain([[0, 1, 0], [0, 0, 1], [1, 0, 0]]).expected_reward(1, flags, 0)


@pytest.mark.parametrize("target", [False, {0: 0, 2: 1}])
def test_a_flag_is_not_read_as_a_state(target):
    with pytest.raises(InputError, match="unknown target False|booleans"):
        Chain([[0, 1, 0], [0, 0, 1], [1, 0, 0]]).expected_reward(1, target, 0)


def test_a_label_does_not_stand_in_for_a_reward_that_was_dropped():
    rewards = {"busy": Reward(transitions=5)}
    chain = Chain.from_rates([[0, 1], [2, 0]], labels={"busy": [1]}, rewards=rewards)
    for made in chain.jump_chain(), chain.uniformised()[0].canonical_form(), chain.lump(abs):
        with pytest.raises(InputError, match="was not kept"):
            made.average_reward("busy")
