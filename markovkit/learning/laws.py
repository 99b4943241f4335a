"""The law of play after a given number of periods, with no sampling."""

import numbers
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import Generic, Literal, TypeVar, cast, overload

import numpy as np

from markovkit.errors import InputError, MarkovkitError, PrecisionError, TooLargeError
from markovkit.learning import law_tree
from markovkit.learning.games import Game, Strategy
from markovkit.learning.law_lattice import Lattice
from markovkit.learning.law_tree import Vector
from markovkit.learning.match import Match
from markovkit.learning.opponents import Scripted
from markovkit.learning.players import Player
from markovkit.learning.steps import LEAST_LEVEL
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import decimal_text, from_flint, to_flint
from markovkit.numbers.rounding import allowance
from markovkit.simulate.sample import check_count

SLACK = Fraction(1, 2**600)
"""Added to each side of a bounded probability, to cover all that was too small for a float."""

_LARGEST_ERROR = 1e-3  # up to here, a width is at most 4.1 times the error of a factor

Number = TypeVar("Number", bound=Bounds | Fraction, covariant=True)  # Fraction in an exact law


@overload
def law(
    game: Game,
    *players: Player,
    periods: int,
    exact: Literal[False] = ...,
    rtol: float = ...,
    atol: float = ...,
    effort: float = ...,
) -> "Law[Bounds]": ...
@overload
def law(
    game: Game,
    *players: Player,
    periods: int,
    exact: bool,
    rtol: float = ...,
    atol: float = ...,
    effort: float = ...,
) -> "Law[Bounds | Fraction]": ...
def law(
    game: Game,
    *players: Player,
    periods: int,
    exact: bool = False,
    rtol: float = RTOL,
    atol: float = 0,
    effort: float = 1,
) -> "Law":
    """The law of what `play` samples: proven bounds, or Fractions if `exact`.

    Each result has relative width at most `rtol` or width at most `atol`, or asking for it fails.
    `effort` scales the limit on the work, which at 1 is of the order of a minute.

    >>> from markovkit.learning import ErevRoth
    >>> law(Game([2, 1]), ErevRoth([1, 1]), periods=1, exact=True).strategies
    ((Fraction(13, 24), Fraction(11, 24)),)
    """
    match, periods = Match(game, players), check_count(periods, "periods")
    check_rtol(rtol)
    if not (isinstance(atol, numbers.Real) and atol >= 0):
        raise InputError(f"atol must be a number that is at least 0, not {atol!r}")
    if not (isinstance(effort, numbers.Real) and 0 < effort <= 10**6):
        raise InputError(f"effort must be positive and at most 1e6, not {effort!r}")
    if exact:
        return Law(match, periods, *law_tree.follow(match, periods, True, effort))
    return Law(match, periods, *_bounded(match, periods, rtol, effort), rtol, atol)


def most_periods(game: Game, *players: Player, rtol: float = RTOL) -> int:
    """About the largest number of periods for which `law` gives bounds."""
    match = Match(game, players)

    def is_too_many(periods: int) -> bool:
        with suppress(MarkovkitError):
            if match.learners_are_cumulative and Lattice(match, periods, 1).error <= _room(
                match, rtol
            ):
                return False
        with suppress(MarkovkitError):
            law_tree.check_size(match, periods, False, 1)
            return False
        return True

    return bisect_left(range(1, 2**24), True, key=is_too_many)


def _room(match: Match, rtol: float) -> float:
    """The error that floats may have: a mean's terms have two factors, each widened both ways."""
    return min((rtol - allowance(4 * len(match.outcomes) + 160)) / 4.1, _LARGEST_ERROR)


def _bounded(match: Match, periods: int, rtol: float, effort: float) -> law_tree.States:
    """In floats where they serve, and otherwise in balls, which are slow but suit any numbers."""
    if (room := _room(match, rtol)) < 0:
        raise PrecisionError(f"rtol={rtol:g} is finer than these bounds can be; use exact=True")
    obstacle = None
    if match.learners_are_cumulative and len(match.outcomes) > 1:
        try:
            lattice = Lattice(match, periods, effort)
            if lattice.error <= room:
                return lattice.follow()
            if lattice.error <= _LARGEST_ERROR:
                raise PrecisionError(
                    f"the law after {periods:,} periods cannot be proved to rtol={rtol:g}; "
                    f"an rtol of {8 * lattice.error:.0e} or more will do"
                )
        except MarkovkitError as error:
            obstacle = error
    try:
        return law_tree.follow(match, periods, False, effort)
    except TooLargeError as error:
        raise obstacle or error from None


class Law(Generic[Number]):
    """Expectations of the quantities in `Runs`, and the distribution of the counts of plays."""

    def __init__(
        self,
        match: Match,
        periods: int,
        counts: np.ndarray,
        mass: Vector,
        shares: Callable[[int], Vector],
        rtol: float = RTOL,
        atol: float = 0,
    ) -> None:
        self.game, self.periods, self.rtol, self.atol = match.game, periods, rtol, atol
        self.is_exact = not isinstance(mass, BoundsArray)
        self.note = match.note  # why Beggs's theorems do not apply, if a payoff is 0
        self._match, self._outcomes = match, list(match.outcomes)
        self._counts, self._mass, self._shares = counts, mass, shares

    def __repr__(self) -> str:
        note = f"; {self.note}" if self.note else ""
        return f"<Law of play after {self.periods:,} periods, on {len(self._mass):,} states{note}>"

    @cached_property
    def strategies(self) -> tuple[tuple[Number, ...], ...]:
        """By player and action: the expected probability for the next period."""
        means = map(self._mean_strategy, range(len(self.game.shape)))
        return tuple(self._tight(own, "a mean probability") for own in means)

    @cached_property
    def frequencies(self) -> tuple[tuple[Number, ...], ...]:
        """By player and action: the expected share of the periods."""
        means = map(self._mean_frequencies, range(len(self.game.shape)))
        return tuple(self._tight(own, "a mean frequency") for own in means)

    @cached_property
    def average_payoffs(self) -> tuple[Number, ...]:
        """By player: the expected payoff per period."""
        parts = map(self._payoffs, range(len(self.game.payoffs)))
        means = (least + spread * self._mean(share) for least, spread, share in parts)
        return self._tight(means, "a mean payoff")

    def strategy_variance(self, player: int, action: int) -> Number:
        """The variance, between runs, of an action's probability for the next period."""
        share, actions = self._share(player, action), range(self.game.shape[player])
        possible = sum(self._mean(self._share(player, a)) != self._known(0) for a in actions)
        return self._known(0) if possible == 1 or self._script(player) else self._variance(share)

    def frequency_variance(self, player: int, action: int) -> Number:
        """The variance, between runs, of an action's share of the periods."""
        if not np.ptp(self._plays(player, action)):
            return self._known(0)
        return self._variance(self._average(self._played(player, action)))

    def payoff_variance(self, player: int) -> Number:
        """The variance, between runs, of a player's average payoff."""
        if player not in range(len(self.game.payoffs)):
            raise InputError(f"players count from 0, and no player {player!r} has payoffs")
        _, spread, share = self._payoffs(player)
        return self._variance(share, spread)

    def plays(self, player: int, action: int) -> list[Number]:
        """Entry k is the probability that the action was played in exactly k periods."""
        return self._sums(self._plays(player, action), self.periods + 1)

    def counts(self) -> dict[tuple[int, ...], Number]:
        """The probability of each table of counts of action profiles, flattened by rows."""
        cells = np.ravel_multi_index(
            tuple(zip(*(o.actions for o in self._outcomes))), self.game.shape
        )
        tables = np.zeros((np.prod(self.game.shape), len(self._mass)), np.int32)
        np.add.at(tables, cells, self._counts)
        distinct, groups = np.unique(tables.T, axis=0, return_inverse=True)
        return dict(zip(map(tuple, distinct.tolist()), self._sums(groups.ravel(), len(distinct))))

    def _script(self, number: int) -> list[Strategy] | None:
        """The strategies that a player takes in turn, if chance has no say in them."""
        player = self._match.players[number]
        if isinstance(player, Scripted) and not player.follows_itself:
            return player.script(self._match.seats[number])
        return None

    def _mean_strategy(self, player: int) -> Iterable[Number]:
        if script := self._script(player):
            return map(self._known, script[self.periods % len(script)])
        return (self._mean(self._share(player, a)) for a in range(self.game.shape[player]))

    def _mean_frequencies(self, player: int) -> Iterable[Number]:
        actions = range(self.game.shape[player])
        return (self._mean(self._average(self._played(player, a))) for a in actions)

    def _known(self, value: Bounds | Fraction | int) -> Number:
        """In the type of this law's results."""
        if isinstance(value, Bounds) or not self.is_exact:
            return cast(Number, Bounds.of(value))
        return cast(Number, Fraction(value))

    def _tight(self, found: Iterable[Bounds | Fraction], what: str) -> tuple[Number, ...]:
        """The results, if each is as narrow as was asked."""
        results = tuple(map(self._known, found))
        bounded = (x for x in results if isinstance(x, Bounds))
        wide = [x.upper - x.lower for x in bounded if not x.within(self.rtol)]
        if max(wide, default=0) > self.atol:
            raise PrecisionError(
                f"{what} is zero or too near it to be proved to rtol={self.rtol:g}; allow an "
                f"absolute width with an atol of {decimal_text(4 * max(wide), 1, 'up')}, "
                "or ask for the exact law"
            )
        return results

    def _check(self, player: int, action: int) -> None:
        shape = self.game.shape
        if player not in range(len(shape)) or action not in range(shape[player]):
            raise InputError(f"no player {player!r} has an action {action!r}; both count from 0")

    def _played(self, player: int, action: int) -> list[bool]:
        self._check(player, action)
        return [outcome.actions[player] == action for outcome in self._outcomes]

    def _plays(self, player: int, action: int) -> np.ndarray:
        return self._counts[self._played(player, action)].sum(axis=0)

    # Vectors over the states. Their entries lie in [0, 1], so SLACK covers a mean of them too.

    def _share(self, player: int, action: int) -> Vector:
        self._check(player, action)
        return self._shares(sum(self.game.shape[:player]) + action)

    def _payoffs(self, player: int) -> tuple[Fraction, Fraction, Vector]:
        payoffs = [outcome.payoffs[player] for outcome in self._outcomes]
        least, spread = min(payoffs), max(payoffs) - min(payoffs)
        return least, spread, self._average([(x - least) / (spread or 1) for x in payoffs])

    def _average(self, values: Sequence[Fraction | bool]) -> Vector:
        """The average over the periods of a value for each outcome."""
        if self.is_exact:
            exact = [to_flint(Fraction(value) / self.periods) for value in values]
            return np.array(exact) @ self._counts.astype(object)
        floats = [max(float(value), LEAST_LEVEL) if value else 0.0 for value in values]
        total = sum(value * count for value, count in zip(floats, self._counts))
        return BoundsArray(total / self.periods).widened(allowance(len(values) + 3))

    def _mean(self, values: Vector) -> Number:
        if isinstance(self._mass, BoundsArray):
            return self._known(_loosen((self._mass * cast(BoundsArray, values)).sum()))
        return self._known(_exact_sum(self._mass * cast(np.ndarray, values)))

    def _variance(self, values: Vector, scale: Fraction | int = 1) -> Number:
        if not isinstance(values, BoundsArray):
            return self._known(scale**2 * (self._mean(values * values) - self._mean(values) ** 2))
        if len(values) == 1:
            return self._known(0)
        mean = Bounds.of(self._mean(values))
        # E[(X - c)²] - (E[X] - c)², with c so near the mean that next to nothing cancels.
        centre = float(mean.midpoint)
        low, high = (end - centre for end in values.floats())
        nearest, farthest = np.maximum(np.maximum(low, -high), 0), np.maximum(high, -low)
        distances = BoundsArray(nearest, farthest).widened(allowance(1))
        moment = Bounds.of(self._mean(distances * distances))
        miss = max(abs(end - Fraction(centre)) for end in (mean.lower, mean.upper))
        variance = Bounds(max(moment.lower - miss**2, Fraction(0)), moment.upper)
        return self._tight([scale**2 * variance], "a variance")[0]

    def _sums(self, groups: np.ndarray, count: int) -> list[Number]:
        if isinstance(self._mass, BoundsArray):
            sums = self._mass.sums(groups, count)
            return list(self._tight((_loosen(sums[g]) for g in range(count)), "a probability"))
        ends = np.bincount(groups, minlength=count).cumsum()[:-1]
        return [self._known(_exact_sum(x)) for x in np.split(self._mass[np.argsort(groups)], ends)]


def _loosen(bounds: Bounds) -> Bounds:
    if bounds.upper == 0:  # nothing positive is ever rounded to zero
        return bounds
    return Bounds(max(bounds.lower - SLACK, Fraction(0)), min(bounds.upper + SLACK, Fraction(1)))


def _exact_sum(terms: np.ndarray) -> Fraction:
    """In pairs, so that long denominators meet only near the end."""
    while len(terms) > 1:
        terms = np.append(terms[:-1:2] + terms[1::2], terms[len(terms) // 2 * 2 :])
    return from_flint(terms[0]) if len(terms) else Fraction(0)
