"""A game with a player in every seat, checked, and the same as arrays of floats for the kernels.

Each player's numbers are measured in its own unit. Where they are modest multiples of a common
fraction, that is the unit: sums are then whole numbers, which floats hold exactly, so ties are
real ties. Either way, scaling a player's numbers leaves the floats as they were.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from markovkit.errors import InputError
from markovkit.learning import steps
from markovkit.learning.games import Game
from markovkit.learning.opponents import BestResponse, Exploiter, FictitiousPlay, Fixed, Scripted
from markovkit.learning.players import ErevRoth, Levels, Player, Profile, Seat
from markovkit.machine import require_memory

MAX_RATIO = 10**40


class Outcome(NamedTuple):
    actions: Profile
    payoffs: tuple[Fraction, ...]


class Match:
    """`players` and `seats` include the chance player of a game with lotteries, last."""

    def __init__(self, game: Game, players: Sequence[Player]) -> None:
        if not isinstance(game, Game):
            raise InputError(f"the game must be a learning.Game, not {type(game).__name__}")
        if len(players) != len(game.shape):
            raise InputError(f"this game has {len(game.shape)} player(s), not {len(players)}")
        for player in players:
            if not isinstance(player, Player):
                raise InputError(f"a player must be like ErevRoth() or Minmax(), not {player!r}")
        if sum(player.watches for player in players) > 1:
            raise InputError("two players cannot each respond to the other's current strategy")
        self.game = game
        self.players = [*players, *([Fixed(game.chance)] if game.chance else [])]
        self.seats = [Seat(game, number) for number in range(len(self.players))]
        self.memories = tuple(p.first_memory(seat) for p, seat in zip(self.players, self.seats))
        # A player that watches moves after the one that it watches.
        self.order = sorted(range(len(self.players)), key=lambda i: self.players[i].watches)
        self.learners = [player for player in players if isinstance(player, ErevRoth)]
        self.learners_are_cumulative = all(player.is_cumulative for player in self.learners)

    @property
    def note(self) -> str | None:
        """A warning if the game is outside the theory."""
        for player, seat in zip(self.players, self.seats):
            if isinstance(player, ErevRoth) and player.can_earn_nothing(seat):
                return f"{seat} can earn 0, so Beggs's theorems, for positive payoffs, do not apply"
        return None

    @cached_property
    def outcomes(self) -> dict[Outcome, list[Profile]]:
        """What a period can bring, with the profiles that bring it. Only chance merges any."""
        found: dict[Outcome, list[Profile]] = {}
        for profile in product(*(p.support(seat) for p, seat in zip(self.players, self.seats))):
            payoffs = tuple(table[profile] for table in self.game.payoffs)
            found.setdefault(Outcome(profile[: len(self.game.shape)], payoffs), []).append(profile)
        return found


class Encoding:
    """`setup` for the kernels. Player i's payoff is offsets[i] + units[i] × its reward."""

    def __init__(self, match: Match) -> None:
        shape = match.game.payoffs[0].shape
        self.ends = np.cumsum([0, *shape])
        self.rules = np.zeros(len(shape), steps.RULE)
        self.rules["first"], self.rules["size"] = self.ends[:-1], shape
        self.rules["stride"] = [math.prod(shape[i + 1 :]) for i in range(len(shape))]
        self.levels = np.zeros(self.ends[-1])
        self.rewards = np.zeros((len(shape), math.prod(shape)))
        self.offsets: list[Fraction] = []
        self.units: list[Fraction] = []
        self.is_integral: list[bool] = []
        self.opening = np.full(len(shape), -1)  # the "last action" before the first period
        self._script: list[np.ndarray] = []
        for player, seat, memory in zip(match.players, match.seats, match.memories):
            self._measure(player, seat, memory)
            self._describe(player, seat, memory)
        script = np.concatenate([np.zeros(0), *self._script])
        self.setup = (self.rules, np.array(match.order), self.rewards, script)

    def rows(self, player: int) -> slice:
        """Where a player's actions are, among all players' actions."""
        return slice(self.ends[player], self.ends[player + 1])

    def _measure(self, player: Player, seat: Seat, memory: Levels) -> None:
        paid = seat.number < len(seat.game.payoffs)
        payoffs = list(seat.payoffs.flat) if paid else [Fraction(0)]
        offset, others = min(payoffs), []
        if isinstance(player, ErevRoth):
            offset, others = player.reference, [*memory, player.unplayed, player.normalised or 0]
        rewards = [payoff - offset for payoff in payoffs]
        amounts = {amount for amount in rewards + others if amount} or {Fraction(1)}
        largest = max(amounts)
        if not 1e-300 < largest < 1e300 or abs(offset) > 1e300:
            raise InputError(f"{seat}'s payoffs and reinforcements must lie within 1e±300")
        if largest > MAX_RATIO * min(amounts):
            raise InputError(f"{seat}'s payoffs and reinforcements differ by a factor above 1e40")
        unit = largest
        for amount in amounts:
            if largest < 2**32 * unit:
                unit /= (amount / unit).denominator
        self.is_integral.append(largest < 2**32 * unit)
        self.units.append(unit if self.is_integral[-1] else largest)
        self.offsets.append(offset)
        self.rewards[seat.number] = [reward / self.units[-1] for reward in rewards]

    def _describe(self, player: Player, seat: Seat, memory: Levels) -> None:
        rule, unit = self.rules[seat.number], self.units[seat.number]
        if isinstance(player, ErevRoth):
            if player.power < Fraction(1, 10) and not player.is_cumulative:
                raise InputError(
                    "a power below 1/10 cannot be simulated with forgetting or normalising: "
                    "reinforcements too small for a float would still affect the choice"
                )
            rule["fades"] = bool(player.forgetting) and player.can_earn_nothing(seat)
            if rule["fades"] and player.power < Fraction(1, 2):
                raise InputError(
                    "a power below 1/2 cannot be simulated with forgetting and a payoff of 0: "
                    "reinforcements too small for a float would still affect the choice"
                )
            rule["kind"] = steps.LEARNER
            rule["keep"], rule["unplayed"] = 1 - player.forgetting, player.unplayed / unit
            rule["total"], rule["growth"] = sum(memory) / unit, (player.normalised or 0) / unit
            rule["power"] = player.power
            if player.logit:  # past these ends, choice is already uniform or greedy
                rule["logit"] = min(max(player.logit * unit, 1e-100), 1e100)
            rule["floor"], rule["spare"] = player.floor, max(1 - player.floor * seat.size, 1e-100)
            self.levels[self.rows(seat.number)] = [level / unit for level in memory]
        elif isinstance(player, Scripted):
            script = player.script(seat)
            require_memory(16 * len(script) * seat.size, "this script", "Use a shorter one.")
            rule["kind"] = steps.MARKOV if player.follows_itself else steps.CYCLIC
            rule["script"], rule["length"] = sum(map(len, self._script)), len(script)
            shares = np.array(script, dtype=object).ravel()  # none that is positive may underflow
            least = shares.astype(bool) * steps.LEAST_LEVEL
            self._script.append(np.maximum(shares.astype(float), least))
        elif isinstance(player, Exploiter):
            rule["kind"], rule["bait"] = steps.EXPLOITER, player.bait(seat)
            rule["threshold"], self.opening[seat.number] = 1 - player.margin, memory
        elif isinstance(player, BestResponse | FictitiousPlay):
            rule["kind"] = steps.RESPONDER if player.watches else steps.FICTITIOUS
        else:
            raise InputError(f"{type(player).__name__} players cannot be simulated")
