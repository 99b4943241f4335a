"""The path of equation (10) that given players' strategies follow, on the scale of periods.

Without forgetting, a = A/(n + 1) and time is log(n + 1). With forgetting ψ, a = ψA and time is ψn.
A scripted opponent enters as its long-run frequencies.
"""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from markovkit.errors import InputError, TooLargeError
from markovkit.learning.dynamics import Dynamic, NumericalPath
from markovkit.learning.games import Game
from markovkit.learning.match import Match
from markovkit.learning.opponents import Markov, Scripted
from markovkit.learning.players import ErevRoth, Player, Seat

MAX_TIME = 5_000
MAX_CELLS = 2_500


def mean_path(
    game: Game, *players: Player, periods: ArrayLike, rtol: float = 1e-10
) -> NumericalPath:
    """The numerical solution at each of an increasing list of `periods`, as in `Paths.periods`."""
    match = Match(game, players)
    learners = {i: player for i, player in enumerate(players) if not isinstance(player, Scripted)}
    rates = {_forgetting(player) for player in learners.values()}
    if len(rates) != 1:
        raise InputError("equation (10) needs learners, all with the same forgetting")
    forgetting, periods = rates.pop(), np.array(periods, dtype=float)
    times = periods * float(forgetting) if forgetting else np.log1p(periods)
    if times.max(initial=0) > MAX_TIME or game.payoffs[0].size > MAX_CELLS:
        raise TooLargeError(
            f"equation (10) is solved for games of up to {MAX_CELLS:,} cells, "
            f"and up to forgetting × periods = {MAX_TIME:,}"
        )
    fixed = {
        i: _long_run(player, match.seats[i])
        for i, player in enumerate(players)
        if isinstance(player, Scripted)
    }
    payoffs = [table - getattr(p, "reference", 0) for p, table in zip(players, game.mean_payoffs)]
    start = [level * (forgetting or 1) for i in learners for level in match.memories[i]]
    return Dynamic(payoffs, "reinforcement", fixed).integrate(start, times, rtol)


def _forgetting(player: Player) -> Fraction:
    if not isinstance(player, ErevRoth):
        raise InputError(f"equation (10) does not cover {type(player).__name__}")
    if not player.is_proportional or player.unplayed or player.normalised:
        raise InputError(
            "of the variants, equation (10) covers only forgetting and reference points"
        )
    return player.forgetting


def _long_run(player: Scripted, seat: Seat) -> list[Fraction] | list[float]:
    script = player.script(seat)
    if not isinstance(player, Markov):
        return [sum(shares, Fraction(0)) / len(script) for shares in zip(*script)]
    laws = player.chain.stationary_distributions()
    if len(laws) > 1:
        raise InputError("equation (10) needs an environment with one closed class")
    shares = [float(laws[0].get(state, 0)) for state in player.states(seat)]
    return [share / sum(shares) for share in shares]
