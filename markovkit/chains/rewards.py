"""A reward for each state, of either sign, split into gains and losses that are both ≥ 0."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from markovkit.chains.arithmetic import Arithmetic, Rational
from markovkit.chains.rows import repeats
from markovkit.chains.states import Names, shown
from markovkit.errors import InputError
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.floats import ROUNDOFF
from markovkit.numbers.rationals import to_fraction


class Rewards:
    """From a mapping (other states get 0), a list in the states' order, a function or one number.

    A float means its shortest decimal. Equal rewards are converted once.
    """

    def __init__(self, names: Names, rewards: Any) -> None:
        size = len(names.states)
        if hasattr(rewards, "items"):
            rewards = _spread(names, rewards)
        elif callable(rewards) and not hasattr(rewards, "free_symbols"):
            rewards = names.evaluate(rewards, "reward")
        elif isinstance(rewards, str) or not isinstance(rewards, Iterable):
            rewards = [rewards] * size
        if not isinstance(rewards, np.ndarray):
            rewards = list(rewards)
        if len(rewards) != size or getattr(rewards, "ndim", 1) != 1:
            raise InputError(f"rewards must have one number for each of the {size} states")
        self._names = names
        if isinstance(rewards, list) and set(map(type, rewards)) == {float}:
            rewards = np.array(rewards)
        self._values: Any
        if isinstance(rewards, np.ndarray) and rewards.dtype.kind in "iuf":
            self._values, self._codes = np.unique(rewards, return_inverse=True)
        else:
            self._codes, firsts = repeats(rewards)
            self._values = [rewards[at] for at in firsts]
        self._floats = self._as_floats()
        signs = np.sign(self._values if self._floats is not None else self._read(_sign))
        self.signs: np.ndarray = signs[self._codes]
        # Solves are made this much tighter, which leaves room for gains and losses to cancel.
        self.margin = 50 if signs.min() < 0 else 1

    def _as_floats(self) -> np.ndarray | None:
        """The sizes, if each is a float within half a unit of the decimal that it stands for."""
        if getattr(self._values, "dtype", None) != np.float64:
            return None
        sizes = np.abs(self._values)
        return sizes if ((sizes == 0) | (sizes > 1e-300) & (sizes < 1e300)).all() else None

    def _read(self, convert: Any) -> list[Any]:
        converted = []
        for code, value in enumerate(self._values):
            value = int(value) if isinstance(value, np.bool_) else value
            try:
                converted.append(convert(value, "a reward"))
            except InputError:  # naming the state is slow, so it waits for a fault
                state = self._names.states[int((self._codes == code).argmax())]
                convert(value, f"the reward of state {shown(state)}")
        return converted

    def parts(self, arithmetic: Arithmetic) -> list[Any]:
        """The gains, and then the losses if there are any."""
        sizes: Any
        if isinstance(arithmetic, Rational):
            exact = np.fromiter(self._read(arithmetic.number), object)[self._codes]
            return [exact]  # exact numbers may be negative
        if self._floats is None:
            sizes = BoundsArray.of(map(abs, self._read(to_fraction)))
        else:
            sizes = BoundsArray(self._floats).widened(ROUNDOFF)
        signs = (1, -1) if (self.signs < 0).any() else (1,)
        return [sizes[self._codes] * arithmetic.whole(self.signs == sign) for sign in signs]


def _spread(names: Names, given: Any) -> list[Any]:
    rewards: dict[int, Any] = {}
    for key, value in given.items():
        for index in names.select(key, "state in the rewards").tolist():
            if (first := rewards.setdefault(index, value)) is not value and first != value:
                raise InputError(
                    f"state {shown(names.states[index])} is given two rewards, {shown(first)} and "
                    f"{shown(value)}; give each state one, or use a function"
                )
    return [rewards.get(index, 0) for index in range(len(names.states))]


def _sign(value: Any, what: str) -> int:
    """A symbolic reward counts as a loss unless it is known to be positive."""
    if getattr(value, "free_symbols", None):
        return 1 if value.is_positive else -1
    exact = to_fraction(value, what)
    return (exact > 0) - (exact < 0)
