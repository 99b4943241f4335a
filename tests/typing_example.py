"""The main calls and their types. `mypy --strict` checks this script, and it also runs."""

from fractions import Fraction
from typing import assert_type

import markovkit as mk

chain = mk.Chain([["1/2", "1/2"], [0, 1]], ["on", "off"], rewards={"cost": {"on": 3}})

time = assert_type(chain.hitting_time("off", "on"), mk.Bounds)
assert 2 in time and time.within(1e-9)
assert assert_type(chain.hitting_time("off", "on", exact=True), Fraction | float) == 2
assert 2 in assert_type(chain.hitting_time("off", rtol=1e-6)["on"], mk.Bounds)
assert 2 in assert_type(chain.hitting_time(lambda state: state == "off").max(), mk.Bounds)
assert 6 in assert_type(chain.expected_reward("cost", "off", {"on": 1}), mk.Bounds)
assert assert_type(chain.hitting_time_variance("off", "on").sqrt(), mk.Bounds) < 1.5

queue = mk.Chain.from_rates([[-1, 1], ["3/2", "-3/2"]])
law = queue.stationary_distribution(exact=True)
assert assert_type(law[0], Fraction | float) == Fraction(3, 5)
assert assert_type(queue.average_reward(mk.Reward(transitions=1), 0), mk.Bounds) > 1
assert assert_type(queue.distribution("0.5", start=0)[1], mk.Bounds) < 0.4
assert len(assert_type(queue.cumulative_reward([0, 1], [1, 2], 0), list[mk.Bounds])) == 2
assert assert_type(queue.hitting_distribution(1, start=0).cdf(2), mk.Bounds) < 1

process = mk.Process("cycle:5")
assert assert_type(process.absorption_time(), mk.Bounds) > 20
assert assert_type(process.absorption_time(exact=True), Fraction | float) == Fraction(1362, 67)
assert assert_type(process.chain(), mk.Chain).is_continuous is False
