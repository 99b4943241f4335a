"""Large metastable systems, which keep returning to one state z and only rarely leave.

Stopped at z, such a chain is fast, and iteration solves it. Then x[z] is what one excursion from z
gathers, divided by its chance to leave; and x = direct + x[z]·through. Nothing is subtracted.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.solve.floating import FloatSystem

_SWEEPS = 60


class Trap:
    """z is the state with the most flow through it after many sweeps."""

    def __init__(self, floats: FloatSystem, system_on: Callable[[np.ndarray], Any]) -> None:
        self._weights, self._inside = floats.weights, floats.inside
        require_memory(120 * len(self._weights.indices), "this slow chain", "Simulate instead.")
        backward, mass = floats.matrix.transposed, self._inside.astype(np.float64)
        with np.errstate(all="ignore"):
            for _ in range(_SWEEPS):
                backward.sweep(mass, None)
                mass /= mass.max() or 1
            flow = np.where(self._inside, mass * backward.diagonal, -1)
        self._here = np.arange(len(flow)) == flow.argmax()
        self._others = system_on(self._inside & ~self._here)

    def solve(self, rhs: BoundsArray | None, at: Any, left: bool, rtol: float) -> BoundsArray:
        solve, step = partial(self._others.solve, rtol=rtol / 8), self._weights.step
        z, here, outside = self._here, BoundsArray(self._here), BoundsArray(~self._inside)
        source = BoundsArray(self._inside)
        if rhs is not None:
            source = BoundsArray(rhs.upper, None, rhs.exponent)
        escape = step(solve(step(outside)) + outside)[z]
        direct = solve(source, left=left)
        through = solve(step(here, left), left=left) + here
        at_trap = (source[z] + step(direct, left)[z]) / escape
        answer = (direct + through * at_trap)[at]
        if answer.width() > rtol:
            raise PrecisionError("the bounds are too wide")
        return answer
