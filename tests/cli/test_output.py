import json
from fractions import Fraction as F

import numpy as np
import pytest

from markovkit import Bounds, Chain
from markovkit.chains.results import StateValues
from markovkit.cli.output import print_json, shown, shown_values
from markovkit.numbers.bounds_array import BoundsArray


@pytest.mark.parametrize("width", [0, F(1, 10**30), F(1, 10**13), F(1, 10**7)])
def test_many_values_print_as_each_would_alone(capsys, width):
    drawn = np.random.default_rng(1).integers(1, 10**15, 200).tolist()
    lowers = [F(n, 7) * F(10) ** (n % 40 - 25) for n in drawn] + [F(0), F(10**400), F(1, 10**400)]
    bounds = [Bounds(lower, lower * (1 + width)) for lower in lowers]
    names = Chain(np.eye(len(bounds))).names
    for values in StateValues(names, bounds), StateValues(names, BoundsArray.of(bounds)):
        assert list(shown_values(values)) == [(state, shown(values[state])) for state in values]
        print_json({"values": values})
        for state, found in json.loads(capsys.readouterr().out)["values"].items():
            lower, upper, true = F(found["lower"]), F(found["upper"]), values[int(state)]
            assert lower <= true.lower <= true.upper <= upper
            assert (found["exact"] is not None) == (true.lower == true.upper)
            assert found["exact"] or upper - lower <= 2 * (true.upper - true.lower)
