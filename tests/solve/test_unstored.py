from fractions import Fraction

import numpy as np
import pytest

from markovkit.numbers.bounds_array import BoundsArray
from markovkit.solve import System


class Ruin:
    """A walk on 0..size − 1 that steps up with chance 1/4 and down with chance 1/2."""

    totals, slack, precisions = 1.0, 0.0, (np.float32, np.float64)

    def __init__(self, size):
        self.size = size
        self.inside = np.arange(size) % (size - 1) > 0

    def subtract(self, x, residual):
        x, old = (np.array([*map(Fraction, vector)]) for vector in (x, residual))
        residual[:] = old - (3 * x - np.roll(x, -1) - 2 * np.roll(x, 1)) / 4

    def sweep(self, x, b, inside):
        for i in np.flatnonzero(inside):
            x[i] = (x[i + 1] + 2 * x[i - 1] + (0 if b is None else 4 * b[i])) / 3

    def wins(self, i):
        return Fraction(2**i - 1, 2 ** (self.size - 1) - 1)

    def lasts(self, i):
        return 4 * (i - (self.size - 1) * self.wins(i))


@pytest.mark.parametrize("rtol", [1e-2, 1e-9, 1e-13])
def test_an_unstored_walk_meets_its_closed_forms(rtol):
    walk = Ruin(40)
    system = System(walk, walk.inside)
    times = system.solve(rtol=rtol)
    thirds = system.solve(BoundsArray.of([Fraction(1, 3)] * 40), rtol=rtol)
    wins = system.exit_probability(np.arange(40) == 39, rtol=rtol)
    for i in range(1, 39):
        assert walk.lasts(i) in times[i]
        assert walk.lasts(i) / 3 in thirds[i]
        assert walk.wins(i) in wins[i]
    assert max(times.width(), thirds.width(), wins.width()) <= rtol
    assert times[0].upper == wins[39].upper == 0


class Reflected(Ruin):
    """State 0 steps up, so that only the far end absorbs."""

    def subtract(self, x, residual):
        first = Fraction(residual[0]) + (Fraction(x[1]) - Fraction(x[0])) / 4
        super().subtract(x, residual)
        residual[0] = first

    def sweep(self, x, b, inside):
        x[0] = x[1] + (0 if b is None else 4 * b[0])
        super().sweep(x, b, self.inside)


def test_a_chain_too_slow_for_single_precision_goes_on_in_double(caplog):
    with caplog.at_level("INFO", "markovkit.solve"):
        time = System(Reflected(27), np.arange(27) < 26).solve(at=[0])[0]
    assert 4 * (2**27 - 28) in time
    assert "float64" in caplog.text
