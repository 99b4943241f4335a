"""Finite games in strategic form, with exact payoffs. Players and actions count from 0."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from markovkit.errors import InputError
from markovkit.learning import matrix_games
from markovkit.learning.matrix_games import Strategy
from markovkit.numbers.rationals import fraction_text, to_fraction

Real: TypeAlias = Fraction | float | Decimal | str
Reals: TypeAlias = Iterable[Real]
Payoffs: TypeAlias = "Sequence[Real | Mapping[Real, Real] | Payoffs] | np.ndarray"

NAMED_GAMES: dict[str, tuple[Payoffs, ...]] = {
    "matching-pennies": ([[2, 1], [1, 2]], [[1, 2], [2, 1]]),
    "steep-pennies": ([[2, 0.1], [0.1, 2]], [[0.1, 2], [2, 0.1]]),
    "two-actions": ([1.5, 1],),
    "polya": ([1, 1],),
    "prisoners-dilemma": ([[3, 1], [4, 2]], [[3, 4], [1, 2]]),
    "stag-hunt": ([[4, 1], [3, 3]], [[4, 3], [1, 3]]),
    "rock-paper-scissors": ([[2, 1, 3], [3, 2, 1], [1, 3, 2]], [[2, 3, 1], [1, 2, 3], [3, 1, 2]]),
}


class Game:
    """One array of payoffs for each player, all with one axis for each player, in order.

    A single list is a decision problem, and an entry of it may be a lottery {payoff: probability}.
    A single matrix is a game against nature, which picks the column and is paid nothing.
    `actions` names each player's actions, for display.

    >>> Game([[2, 1], [1, 3]], [[2, 3], [3, 1]]).value()
    (Fraction(5, 3), Fraction(7, 3))
    """

    def __init__(
        self, *payoffs: Payoffs, actions: Sequence[Sequence[object]] | None = None
    ) -> None:
        tables = [_as_array(table, f"player {i + 1}'s payoffs") for i, table in enumerate(payoffs)]
        _check_shapes([table.shape for table in tables])
        self.shape: tuple[int, ...] = tables[0].shape
        names = [range(1, size + 1) for size in self.shape] if actions is None else actions
        self.actions = tuple(tuple(map(str, own)) for own in names)
        if tuple(len(set(own)) for own in self.actions) != self.shape or (
            tuple(map(len, self.actions)) != self.shape
        ):
            raise InputError(f"`actions` must give {_size(self.shape)} distinct names, by player")
        # Lotteries become a last axis of `payoffs`, whose entry is drawn from `chance`.
        self.chance: Strategy | None = None
        if len(self.shape) == 1 and any(isinstance(entry, Mapping) for entry in tables[0]):
            tables[0], self.chance = _against_chance(tables[0], self.actions[0])
        self.payoffs = tuple(_exact(table, player) for player, table in enumerate(tables))

    @classmethod
    def named(cls, name: str) -> "Game":
        """One of `NAMED_GAMES`. The first two are Figures 1 and 2 of Beggs (2002)."""
        if name not in NAMED_GAMES:
            raise InputError(f"no game is named {name!r}; choose from {', '.join(NAMED_GAMES)}")
        return cls(*NAMED_GAMES[name])

    def __repr__(self) -> str:
        return f"<Game with {_size(self.shape)} actions>"

    @cached_property
    def constant_sum(self) -> Fraction | None:
        """The sum of two players' payoffs, if there are two and it is the same in every cell."""
        if len(self.payoffs) != 2:
            return None
        sums = set((self.payoffs[0] + self.payoffs[1]).flat)
        return sums.pop() if len(sums) == 1 else None

    def value(self) -> tuple[Fraction, Fraction]:
        """What each player of a constant-sum game can guarantee."""
        value = self._solution.value
        return value, self.payoffs[0][0, 0] + self.payoffs[1][0, 0] - value

    def minmax(self) -> tuple[Strategy, Strategy]:
        """For each player of a constant-sum game, one strategy that guarantees the value."""
        return self._solution.rows, self._solution.columns

    def undominated(self, mixed: bool = True) -> tuple[tuple[int, ...], ...]:
        """Each player's actions that survive iterated deletion of strictly dominated ones.

        With `mixed=False` only pure strategies dominate. Lotteries count by their means.
        """
        return matrix_games.undominated(self.mean_payoffs, mixed)

    @property
    def mean_payoffs(self) -> tuple[np.ndarray, ...]:
        """The payoffs, with each lottery replaced by its mean."""
        return self.payoffs if self.chance is None else (self.payoffs[0] @ np.array(self.chance),)

    @cached_property
    def _solution(self) -> matrix_games.Solution:
        if self.constant_sum is None:
            cause = "are not for two players" if len(self.payoffs) != 2 else "have different sums"
            raise InputError(
                "the value and minmax strategies are defined for two-player constant-sum games, "
                f"and these payoffs {cause}"
            )
        return matrix_games.solve(self.payoffs[0])


def as_numbers(values: Reals, what: str) -> tuple[Fraction, ...]:
    """A flat, non-empty list of exact numbers."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list of numbers, not {type(values).__name__}")
    if not (numbers := tuple(to_fraction(value, f"one of {what}") for value in values)):
        raise InputError(f"{what} must not be an empty list")
    return numbers


def as_strategy(values: Reals, what: str) -> Strategy:
    """Probabilities that sum to 1. Floats may miss it by rounding, and are then rescaled."""
    shares = as_numbers(values, what)
    if min(shares) < 0:
        raise InputError(f"{what} include {fraction_text(min(shares))}, which is negative")
    total = sum(shares, Fraction())
    rounded = any(isinstance(value, float | np.floating | Decimal) for value in values)
    if abs(total - 1) > (1e-12 if rounded else 0):
        raise InputError(f"{what} sum to {fraction_text(total)}, not 1")
    return tuple(share / total for share in shares)


def _size(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _as_array(table: Payoffs, what: str) -> np.ndarray:
    if isinstance(table, np.ndarray) and table.dtype.kind == "f":
        table = table.astype(str)  # the shortest decimal at the array's own precision
    try:
        array = np.array(table, dtype=object)
        if not any(isinstance(entry, list | tuple | np.ndarray) for entry in array.flat):
            return array
    except ValueError:
        pass
    raise InputError(f"{what} have rows of different lengths")


def _check_shapes(shapes: list[tuple[int, ...]]) -> None:
    if not shapes or any(not shape or 0 in shape for shape in shapes):
        raise InputError("a game needs a list or array of payoffs for each player, none empty")
    if len(set(shapes)) > 1:
        raise InputError(f"the payoff arrays differ in shape: {', '.join(map(_size, shapes))}")
    axes = len(shapes[0])
    if axes != len(shapes) and (axes, len(shapes)) != (2, 1):
        raise InputError(
            f"payoffs of shape {_size(shapes[0])} are for {axes} player(s), "
            f"but {len(shapes)} array(s) were given: pass one for each player"
        )


def _exact(table: np.ndarray, player: int) -> np.ndarray:
    exact = np.empty(table.shape, dtype=object)
    for cell, entry in np.ndenumerate(table):
        try:
            if isinstance(entry, bool):
                raise InputError("it must be a number, not bool")
            exact[cell] = to_fraction(entry, "it")
        except InputError as error:
            place = ", ".join(str(action + 1) for action in cell)
            raise InputError(f"player {player + 1}'s payoff at ({place}): {error}") from None
    exact.flags.writeable = False
    return exact


def _against_chance(entries: np.ndarray, names: Sequence[str]) -> tuple[np.ndarray, Strategy]:
    """Lotteries as quantiles of one draw. Only one is played a period, so no law is changed."""
    lotteries = []
    for action, entry in zip(names, entries):
        lottery = entry if isinstance(entry, Mapping) else {entry: 1}
        shares = as_strategy(list(lottery.values()), f"the probabilities of action {action}")
        prizes = as_numbers(list(lottery), f"the payoffs of action {action}")
        prizes, shares = zip(*sorted(zip(prizes, shares)))  # their order must not affect a seed
        lotteries.append(list(zip(accumulate(shares), prizes)))
    cuts = sorted({end for lottery in lotteries for end, _ in lottery if end})
    table = [[next(x for end, x in lottery if end >= cut) for cut in cuts] for lottery in lotteries]
    return np.array(table, dtype=object), tuple(b - a for a, b in zip([Fraction(), *cuts], cuts))
