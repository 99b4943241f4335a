"""The opponents of section 4 of Beggs (2002). Ties between best replies are broken uniformly."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from markovkit.errors import InputError, TooLargeError
from markovkit.learning.games import Real, Reals, Strategy, as_strategy
from markovkit.learning.players import Levels, Player, Profile, Seat
from markovkit.numbers.rationals import fraction_text, to_fraction

if TYPE_CHECKING:
    from markovkit.chains import Chain
    from markovkit.chains.states import Start, State

MAX_STATES = 2_000


class Scripted(Player[int]):
    """A player that ignores the others. It has a list of strategies, and uses the first at first.

    After that it takes them in turn, or if `follows_itself`, strategy j + 1 after its action j.
    """

    follows_itself = False

    def script(self, seat: Seat) -> list[Strategy]:
        raise NotImplementedError

    @property
    def is_cumulative(self) -> bool:
        return not self.follows_itself

    def support(self, seat: Seat) -> list[int]:
        return [action for action, shares in enumerate(zip(*self.script(seat))) if any(shares)]

    def breadth(self, seat: Seat) -> int:
        return max(sum(map(bool, strategy)) for strategy in self.script(seat))

    def first_memory(self, seat: Seat) -> int:
        script = self.script(seat)
        if len(script[0]) != seat.size:
            raise InputError(
                f"{seat} has {seat.size} actions in the game, "
                f"but this {type(self).__name__} player has {len(script[0])}"
            )
        return 0

    def strategy(self, seat: Seat, memory: int, rival: Strategy) -> Strategy:
        return self.script(seat)[memory]

    def next_memory(self, seat: Seat, memory: int, profile: Profile, period: int) -> int:
        return profile[seat.number] + 1 if self.follows_itself else period % len(self.script(seat))


class Fixed(Scripted):
    """Draw from the same mixed strategy in every period."""

    def __init__(self, probabilities: Reals) -> None:
        self.probabilities = as_strategy(probabilities, "the fixed strategy's probabilities")

    def script(self, seat: Seat) -> list[Strategy]:
        return [self.probabilities]


class Minmax(Scripted):
    """Draw from the strategy that `Game.minmax` gives this player."""

    def script(self, seat: Seat) -> list[Strategy]:
        return [seat.game.minmax()[seat.number]]


class Periodic(Scripted):
    """Repeat a sequence of actions for ever. Actions count from 0."""

    def __init__(self, actions: Iterable[int]) -> None:
        self.actions = tuple(actions) if isinstance(actions, Iterable) else ()
        if not self.actions or not all(isinstance(a, numbers.Integral) for a in self.actions):
            raise InputError("a periodic sequence is a non-empty list of action numbers")
        self._scripts: dict[int, list[Strategy]] = {}

    def script(self, seat: Seat) -> list[Strategy]:
        if seat.size not in self._scripts:
            if wrong := [action for action in self.actions if not 0 <= action < seat.size]:
                raise InputError(f"{seat} has actions 0 to {seat.size - 1}, and no {wrong[0]}")
            pure = {action: _dense({action: 1}, seat.size) for action in set(self.actions)}
            self._scripts[seat.size] = [pure[action] for action in self.actions]
        return self._scripts[seat.size]


class Markov(Scripted):
    """An environment that moves as a `Chain`.

    Its states are its actions: by name if the names are the game's, and otherwise in order.
    `start` is its state in the first period, or a distribution; by default the first state.
    """

    follows_itself = True

    def __init__(
        self, chain: "Chain | Sequence[Sequence[Real]] | np.ndarray", start: "Start | None" = None
    ) -> None:
        from markovkit.chains import Chain

        self.chain = chain if isinstance(chain, Chain) else Chain(chain)
        size = len(self.chain)
        if size > MAX_STATES:
            raise TooLargeError(f"an environment may have {MAX_STATES:,} states, not {size:,}")
        first = self.chain.start_law(self.chain.states[0] if start is None else start).row(0)
        self._rows = [first, *map(self.chain.weights.row, range(size))]
        self._scripts: dict[tuple[str, ...], list[Strategy]] = {}

    def states(self, seat: Seat) -> list["State"]:
        """The chain's states in the order of the seat's actions."""
        names, by_name = seat.game.actions[seat.number], {str(s): s for s in self.chain.states}
        is_named = by_name.keys() == set(names) and len(names) == len(self.chain)
        return [by_name[name] for name in names] if is_named else list(self.chain.states)

    def script(self, seat: Seat) -> list[Strategy]:
        if (names := seat.game.actions[seat.number]) not in self._scripts:
            actions = {self.chain.index(state): a for a, state in enumerate(self.states(seat))}
            rows = [self._rows[0], *(self._rows[state + 1] for state in actions)]
            self._scripts[names] = [
                _dense({actions[state]: p for state, p in row.items()}, len(actions))
                for row in rows
            ]
        return self._scripts[names]


class BestResponse(Player[None]):
    """Play a best reply to the rival's current probabilities."""

    watches = True

    def first_memory(self, seat: Seat) -> None:
        if seat.payoffs.ndim != 2:
            raise InputError("best response needs a game for two players")

    def strategy(self, seat: Seat, memory: None, rival: Strategy) -> Strategy:
        return _best(np.moveaxis(seat.payoffs, seat.number, 0) @ np.array(rival))


class FictitiousPlay(Player[Levels]):
    """Play a best reply to the record of the others' past play. The first move is uniform."""

    def first_memory(self, seat: Seat) -> Levels:
        if seat.game.chance:
            raise InputError(
                "fictitious play needs to know what each action would have paid, "
                "and lotteries do not say; give a matrix whose column nature picks"
            )
        return (Fraction(0),) * seat.payoffs.shape[seat.number]

    def strategy(self, seat: Seat, memory: Levels, rival: Strategy) -> Strategy:
        return _best(memory)

    def next_memory(self, seat: Seat, memory: Levels, profile: Profile, period: int) -> Levels:
        """What each action would have earned so far."""
        before, after = profile[: seat.number], profile[seat.number + 1 :]
        return tuple(earned + seat.payoffs[*before, a, *after] for a, earned in enumerate(memory))


class Exploiter(Player[int]):
    """The counterexample of section 4, for a 2x2 game.

    Hold one action until the rival's probability of the reply to it reaches 1 - margin, then
    switch. It opens with the action to which the rival's first action is the best reply.
    """

    watches = True
    is_cumulative = False

    def __init__(self, margin: Real = Fraction(1, 10)) -> None:
        self.margin = to_fraction(margin, "the exploiter's margin")
        if not 0 < self.margin < Fraction(1, 2):
            shown = fraction_text(self.margin)
            raise InputError(f"the exploiter's margin must be between 0 and 1/2, not {shown}")

    def bait(self, seat: Seat) -> int:
        """The action to which the rival's first action is the best reply."""
        if seat.game.shape != (2, 2):
            raise InputError("the exploiter needs a 2x2 game")
        rival = Seat(seat.game, 1 - seat.number)
        first, second = np.moveaxis(rival.payoffs, rival.number, 0)
        if np.prod(first - second) >= 0:
            raise InputError(f"the exploiter needs {rival}'s best reply to depend on its action")
        return int(first[0] < second[0])

    def first_memory(self, seat: Seat) -> int:
        return self.bait(seat)

    def strategy(self, seat: Seat, memory: int, rival: Strategy) -> Strategy:
        reply = 0 if memory == self.bait(seat) else 1
        return _dense({1 - memory if rival[reply] >= 1 - self.margin else memory: 1}, 2)

    def next_memory(self, seat: Seat, memory: int, profile: Profile, period: int) -> int:
        return profile[seat.number]


def _dense(row: Mapping[int, Fraction | int], size: int) -> Strategy:
    strategy = [Fraction(0)] * size
    for action, share in row.items():
        strategy[action] = Fraction(share)
    return tuple(strategy)


def _best(values: Levels | np.ndarray) -> Strategy:
    most = max(values)
    best = [action for action, value in enumerate(values) if value == most]
    return _dense(dict.fromkeys(best, Fraction(1, len(best))), len(values))
