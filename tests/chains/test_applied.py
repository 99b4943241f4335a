"""The formulas on a matrix that is not stored."""

from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest

from markovkit import PrecisionError
from markovkit.chains import hitting
from markovkit.chains.answers import Starts, evaluate, largest
from markovkit.matrix.weights import Weights
from markovkit.solve import System

SIZE = 7
ENDS, TOP = np.isin(np.arange(SIZE), [0, SIZE - 1]), np.arange(SIZE) == SIZE - 1


class FairWalk:
    size, is_continuous = SIZE, False

    def __init__(self, gives_up=False):
        self.gives_up, self.was_stored = gives_up, False
        steps = [{i: 1} if ENDS[i] else {i - 1: 1, i + 1: 1} for i in range(SIZE)]
        self._weights = Weights.from_rows(steps)

    def reach(self, target, avoid):
        return (np.ones(SIZE, bool),) * 2 if target[0] else (np.arange(SIZE) > 0, TOP)

    def system(self, inside):
        if self.gives_up:
            raise PrecisionError("too slow")
        return System(self._weights, inside)

    def stored(self):
        self.was_stored = True
        return self._weights


@pytest.mark.parametrize(
    ("formula", "expected", "needs_storing"),
    [
        (partial(hitting.probability, target=TOP), F(1, 3), False),
        (partial(hitting.moment, target=ENDS), 8, False),
        (partial(hitting.moment, target=TOP, conditional=True), F(32, 3), False),
        (partial(hitting.variance, target=ENDS), 48, True),
    ],
)
def test_the_matrix_is_stored_only_when_it_must_be(formula, expected, needs_storing):
    start = Starts(np.array([2]))
    assert expected in evaluate(walk := FairWalk(), formula, start, False, 1e-9)[0]
    assert walk.was_stored == needs_storing
    assert expected in evaluate(FairWalk(gives_up=True), formula, start, False, 1e-9)[0]
    assert evaluate(FairWalk(), formula, start, True, 1e-9)[0] == expected


def test_the_worst_start():
    mean, everywhere = partial(hitting.moment, target=ENDS), np.arange(SIZE)
    assert largest(FairWalk(), mean, everywhere, True, 1e-9) == (9, 3)
    bounds, state = largest(FairWalk(), mean, everywhere, False, 1e-9)
    assert 9 in bounds and bounds.within(1e-9) and state == 3
