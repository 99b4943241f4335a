import math
from fractions import Fraction as F
from functools import partial

import chain_oracle as oracle
import numpy as np
import pytest
import sympy
from chain_oracle import check, rate_tables, subsets
from hypothesis import given, settings
from hypothesis import strategies as st

from markovkit import Chain, InputError, PrecisionError, Reward
from markovkit.matrix.rates import Rates, _remainders
from markovkit.matrix.vectors import ExactVector

a, b = sympy.symbols("a b")


def queue(arrival, service, room):
    rates = {(n, n + 1): arrival for n in range(room)}
    return Chain.from_rates(rates | {(n + 1, n): service for n in range(room)}, range(room + 1))


def test_two_states():
    chain = Chain.from_rates([[-1, 1], ["3/2", "-3/2"]])
    assert chain.is_continuous and chain.is_reversible and chain.periods == [1]
    assert repr(chain) == "Chain(2 states, 2 rates)"
    check(chain.stationary_distribution, [F(3, 5), F(2, 5)])
    check(partial(chain.hitting_time, 0), [0, F(2, 3)])
    check(chain.return_time, [F(5, 3), F(5, 3)])
    check(chain.kemeny_constant, F(2, 5))
    check(partial(chain.average_reward, Reward(transitions=1), 0), F(6, 5))


def test_a_queue_with_limited_room():
    room, load = 30, F(2, 3)
    chain = queue("0.2", "0.3", room)
    law = [load**n * (1 - load) / (1 - load ** (room + 1)) for n in range(room + 1)]
    check(chain.stationary_distribution, law)
    check(partial(chain.average_reward, lambda n: n, 0), sum(n * p for n, p in enumerate(law)))
    served = Reward(transitions=lambda n, m: m < n)
    check(partial(chain.average_reward, served, 0), F(1, 5) * (1 - law[room]))
    check(partial(chain.hitting_time, 0, 1), (1 - load**room) / F(1, 10))
    ruin = (1 - 1 / load) / (1 - load**-room)
    check(partial(chain.hitting_probability, room, 1, avoid=0), ruin)


def test_erlang_moments():
    stages, rate = 7, F(5, 2)
    chain = Chain.from_rates({k: {k + 1: rate} for k in range(stages)})
    for order in (1, 2, 5):
        moment = math.perm(stages + order - 1, order) / rate**order
        check(partial(chain.hitting_time_moment, stages, 0, order=order), moment)
    check(partial(chain.hitting_time_variance, stages, 0), stages / rate**2)
    check(partial(chain.expected_visits, 0), [1 / rate] * stages + [math.inf])


@settings(max_examples=60)
@given(rate_tables(), st.data())
def test_hitting_agrees_with_the_generator(rates, data):
    chain, size = Chain.from_rates(rates), len(rates)
    target, avoid = data.draw(subsets(rates)), data.draw(subsets(rates))
    chance = oracle.rate_chance(rates, target, avoid)
    check(partial(chain.hitting_probability, target, avoid=avoid), chance)
    stays = oracle.occupation(oracle.stopped_rates(rates, target | avoid))
    first = oracle.times(stays, chance)
    second = [2 * x for x in oracle.times(stays, first)]
    means = [x if p == 1 else math.inf for x, p in zip(first, chance)]
    check(partial(chain.hitting_time, target, avoid=avoid), means)
    spread = {i: second[i] / p - (first[i] / p) ** 2 for i, p in enumerate(chance) if p}
    check(partial(chain.hitting_time_variance, target, avoid=avoid, conditional=True), spread)

    if all(p == 1 for p in oracle.rate_chance(rates, target)):
        stays = oracle.occupation(oracle.stopped_rates(rates, target))
        check(partial(chain.expected_visits, 0, target=target), stays[0])
        reward = Reward(list(range(size)), lambda i, j: j - 1)
        earned = [i + sum(q * (j - 1) for j, q in enumerate(row)) for i, row in enumerate(rates)]
        check(partial(chain.expected_reward, reward, target), oracle.times(stays, earned))


@settings(max_examples=60)
@given(rate_tables())
def test_the_long_run_agrees_with_the_generator(rates):
    chain, classes = Chain.from_rates(rates), oracle.closed_classes(rates)
    assert chain.recurrent_classes == classes
    laws = [oracle.rate_stationary(rates, members) for members in classes]
    ends = [oracle.rate_chance(rates, members)[0] for members in classes]
    check(partial(chain.absorption_probabilities, 0), ends)
    limit = oracle.times(zip(*laws), ends)
    check(partial(chain.limiting_distribution, 0), limit)
    firings = sum(share * sum(row) for share, row in zip(limit, rates))
    check(partial(chain.average_reward, Reward(transitions=1), 0), firings)

    generator = oracle.generator(rates)
    departures = [-generator[i][i] * sum(law[i] for law in laws) for i in range(len(rates))]
    check(chain.return_time, [1 / x if x else math.inf for x in departures])
    back = sum(q * p for q, p in zip(rates[0][1:], oracle.rate_chance(rates, {0})[1:]))
    check(partial(chain.return_probability, 0), back and back / -generator[0][0])
    if chain.is_irreducible:
        waits = [sum(oracle.occupation(oracle.stopped_rates(rates, {j}))[0]) for j in classes[0]]
        check(chain.kemeny_constant, oracle.times([waits], laws[0])[0])


@settings(max_examples=40)
@given(rate_tables())
def test_the_chains_and_exports_that_come_from_rates(rates):
    chain, generator = Chain.from_rates(rates), oracle.generator(rates)
    assert chain.to_fractions() == Chain.from_rates(generator).to_fractions() == generator
    assert np.allclose(chain.to_numpy(), np.array(generator, float), rtol=1e-15, atol=0)
    assert Chain.from_rates(chain.to_networkx(exact=True)).row(0) == chain.row(0)
    steps, rate = chain.uniformised()
    expected = [[(i == j) + q / rate for j, q in enumerate(row)] for i, row in enumerate(generator)]
    assert steps.to_fractions() == expected and all(row[i] for i, row in enumerate(expected))
    jumps = {j: q / sum(rates[0]) for j, q in enumerate(rates[0]) if q}
    assert chain.jump_chain().row(0) == (jumps or {0: 1})
    ordered = chain.canonical_form()
    assert all(ordered.row(state) == chain.row(state) for state in chain.states)


@pytest.mark.parametrize("values", [[3.0, 5.0, 7.0], [0.1, 2.0**-70, 1e22], [2.0**52, 2.0**52, 1]])
@pytest.mark.parametrize(
    "units",
    [(1, 1), (F(1, 10), F(4, 3)), (F(1, 10**20), 10**20), (F(1, 10**24), 1), (F(1, 10**70), 1)],
)
def test_rates_in_bulk_are_exact(values, units):
    indptr, indices = np.array([0, 2, 2, 3]), np.array([1, 2, 0], np.int32)
    by_row = ExactVector.of(units, np.array([0, 0, 1]))
    rates = Rates.from_arrays(indptr, indices, np.array(values), by_row)
    x, y, z = F(values[0]) * units[0], F(values[1]) * units[0], F(values[2]) * units[1]
    assert [rates.row(i) for i in range(3)] == [{1: x, 2: y}, {}, {0: z}]
    assert all(total in bounds for total, bounds in zip([x + y, 0, z], rates.totals))
    steps, rate = rates.uniformised()
    assert steps.row(0) == {1: x / rate, 2: y / rate, 0: 1 - (x + y) / rate}
    assert steps.row(2) == {0: z / rate, 2: 1 - z / rate}
    check(partial(Chain.from_weights(rates).hitting_time, {1, 2}, 0), 1 / (x + y))


@settings(max_examples=200)
@given(st.lists(st.floats(0, 1e250, exclude_min=True), min_size=1, max_size=9), st.booleans())
def test_floats_of_any_sizes_are_uniformised_exactly(values, at_the_fastest):
    count = len(values)
    indptr, indices = np.array([0] + [count] * (count + 1)), np.arange(1, count + 1, dtype=np.int32)
    rates, total = Rates.from_arrays(indptr, indices, np.array(values)), sum(map(F, values))
    steps, rate = rates.uniformised(total if at_the_fastest else None)
    assert total <= rate < total * F(9, 8) and steps.row(1) == {1: 1}
    row = dict(enumerate([1 - total / rate, *(F(value) / rate for value in values)]))
    assert steps.row(0) == {j: chance for j, chance in row.items() if chance}


def test_small_integer_rates_do_not_wrap_round():
    values = np.array([200, 100], np.uint8)
    rates = Rates.from_arrays(np.array([0, 2, 2, 2]), np.array([1, 2], np.int32), values, F(1, 3))
    check(partial(Chain.from_weights(rates).hitting_time, {1, 2}, 0), F(1, 100))
    assert rates.uniformised(F(100))[0].row(0) == {1: F(2, 3), 2: F(1, 3)}


@pytest.mark.parametrize("inner", [5, a])
def test_lumping_ignores_rates_within_a_block(inner):
    rates = {"x": {"y": inner, "z": 2}, "y": {"z": 2}, "z": {"x": 1, "y": 3}}
    chain = Chain.from_rates(rates)
    assert chain.coarsest_lumping("z") == [["x", "y"], ["z"]]
    lumped = chain.lump({"in": ["x", "y"], "out": ["z"]})
    assert lumped.is_continuous
    assert (lumped.row("in"), lumped.row("out")) == ({"out": 2}, {"in": 4})
    # The jump chain would lump, as both states can only go to z.
    uneven = Chain.from_rates({"x": {"z": inner}, "y": {"z": 2}})
    with pytest.raises(InputError, match=rf"into \('z',\) at rates {inner} and 2"):
        uneven.lump([["x", "y"], ["z"]])


def test_symbolic_rates():
    chain = Chain.from_rates([[-a, a], [b, -b]], rewards={"switches": Reward([0, b], 1)})
    assert chain.stationary_distribution() == {0: b / (a + b), 1: a / (a + b)}
    assert chain.hitting_time_moment(1, 0, order=3) == 6 / a**3
    assert chain.kemeny_constant() == 1 / (a + b)
    assert chain.average_reward("switches", 0) == 3 * a * b / (a + b)
    assert chain.to_sympy() == sympy.Matrix([[-a, a], [b, -b]])
    assert chain.uniformised()[0].row(0) == {0: b / (a + b), 1: a / (a + b)}
    with pytest.raises(InputError, match="at least the fastest"):
        chain.uniformised(a / 2)
    assert chain.subs({a: 1, "b": "1/2"}).average_reward("switches", 0, exact=True) == 1
    stuck = chain.subs({a: 2, b: 0})
    assert stuck.absorbing_states == [1] and stuck.average_reward("switches", 0, exact=True) == 0
    with pytest.raises(InputError, match="negative"):
        chain.subs({a: -1, b: 1})


def test_a_negative_rate_from_a_symbol_is_not_taken_for_a_generator():
    with pytest.raises(InputError, match="negative"):
        Chain.from_rates([[a, 1], [0, 0]]).subs({a: -1})


def test_refusals():
    chain = queue(1, 2, 3)
    with pytest.raises(InputError, match="at least 3, the fastest"):
        chain.uniformised("2.9")
    with pytest.raises(InputError, match="has rates"):
        _ = chain.weights
    with pytest.raises(InputError, match="continuous time"):
        chain.jump_chain().jump_chain()
    for rate in ("1e400", "1e-400"):
        with pytest.raises(PrecisionError, match="range of a float"):
            Chain.from_rates([[0, rate], [1, 0]]).to_scipy()


def test_simulation_runs_in_the_same_time():
    chain = Chain.from_rates({"up": {"down": "1/4"}, "down": {"up": 8}})
    sample = chain.simulate("down", "up", runs=4000, seed=1)
    assert abs(sample.mean - 4) < 0.3
    times, states = chain.sample_path(50, "up", seed=1)
    assert times[0] == 0 and times[-1] <= 50 and list(states[:3]) == ["up", "down", "up"]


def test_two_states_at_given_times():
    # From 0, the chance of being in 1 is (1 − exp(−4t))/4.
    chain = Chain.from_rates([[-1, 1], [3, -3]], rewards={"toll": Reward([0, 2], {(0, 1): 5})})
    times = [2, "1/8", 0]
    laws, totals = chain.distribution(times, 0), chain.cumulative_reward("toll", times, 0)
    for t, law, total in zip([2, 0.125, 0], laws, totals, strict=True):
        away = -math.expm1(-4 * t) / 4
        time_away = (t - away) / 4
        assert float(law[1]) == pytest.approx(away, rel=1e-9)
        assert float(total) == pytest.approx(2 * time_away + 5 * (t - time_away), rel=1e-9)
        now = chain.instantaneous_reward("toll", t)
        assert float(now[0]) == pytest.approx(2 * away, rel=1e-9)
    assert 1 in chain.decay_rate(1) and 4 in chain.spectral_gap()
    assert F(1, 4) in chain.relaxation_time()
    assert float(chain.mixing_time("1/4")) == pytest.approx(math.log(3) / 4, rel=1e-9)
    with pytest.raises(InputError, match="on transitions alone"):
        chain.instantaneous_reward(Reward(transitions=1), 1, 0)
    with pytest.raises(InputError, match="irrational"):
        chain.distribution(1, 0, exact=True)


def test_relaxation_that_takes_no_time_or_for_ever():
    assert Chain.from_rates([[0]]).relaxation_time() == 0
    assert Chain([[0, 1], [1, 0]]).relaxation_time() == math.inf


def test_reaching_in_time_while_avoiding():
    race = Chain.from_rates({"go": {"win": 1, "trip": 3}, "trip": {"win": 100}})
    within = race.hitting_distribution("win", "go", avoid="trip").cdf("1/2")
    assert float(within) == pytest.approx(-math.expm1(-2) / 4, rel=1e-9)


def one_row(values, unit=1):
    """Rates from state 0 to states 1, 2, ..., which never fire."""
    count = len(values)
    indptr = np.array([0] + [count] * (count + 1))
    return Rates.from_arrays(indptr, np.arange(1, count + 1, dtype=np.int32), values, unit)


def test_a_total_rate_allows_for_each_rounded_sum():
    rates = one_row(np.array([1.0] + [2.0**-53] * 1000))  # in floats, these add up to 1
    assert 1 + F(1000, 2**53) in rates.totals[0]


def test_whole_rates_do_not_overflow():
    units = ExactVector.of([2**40, 1], np.arange(2))
    rates = Rates.from_arrays(np.arange(3), np.array([1, 0], np.int32), np.full(2, 2.0**40), units)
    assert rates.fastest == 2**80


def test_a_loop_of_over_53_bits_is_not_rounded():
    steps, rate = one_row(np.ones(1)).uniformised(F(2**55 + 3))
    assert steps.row(0)[1] == 1 / rate


def test_a_row_is_never_filled_with_a_negative_loop():
    with pytest.raises(PrecisionError, match="too near"):
        _remainders(np.array([1.0]), np.array([0, 2]), np.array([1.0, 1e-30]))
