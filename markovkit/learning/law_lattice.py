"""The law of play in floats, with a proven error, when the counts of outcomes fix the learners.

With K outcomes, a state is the counts of the first K - 1; the period gives the last. States are
ranked by their partial sums s_1 ≤ ... ≤ s_{K-1}, as Σ_j C(s_j + j - 1, j), so the states of each
period are a prefix of those of the next. A Markov or exploiting player adds its last action.

All terms are ≥ 0, so relative errors add up from period to period and nothing cancels.
Nothing positive underflows to zero, so a zero is exact.
"""

import math
from functools import partial
from itertools import product

import numpy as np

from markovkit import progress
from markovkit.errors import TooLargeError
from markovkit.kernels import inlined
from markovkit.learning import steps
from markovkit.learning.elementary import LEAST_EXPONENT
from markovkit.learning.law_tree import States
from markovkit.learning.match import Encoding, Match
from markovkit.learning.opponents import Exploiter, FictitiousPlay
from markovkit.learning.players import ErevRoth
from markovkit.machine import require_memory
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rounding import allowance

MAX_MOVES = 5 * 10**10

_LEAST_MASS = 1e-200  # a smaller product is raised, by less than this; laws.SLACK covers it
_LANES = 128
_STATES_PER_CALL = 2**21


class Lattice:
    """`error` bounds the relative error of each result (Lemma 19)."""

    def __init__(self, match: Match, periods: int, effort: float) -> None:
        self.match, self.periods = match, periods
        self.cells = [(k, cell) for k, own in enumerate(match.outcomes.values()) for cell in own]
        recalled = [
            [0] if player.is_cumulative else range(seat.size)
            for player, seat in zip(match.players, match.seats)
        ]
        self.lasts = list(product(*recalled))
        self._check_size(effort * MAX_MOVES)
        self.encoding = Encoding(match)
        self.gains = self._gains()
        self.ceilings = self.encoding.levels + periods * self.gains.max(axis=0)
        roundings: float = len(self.cells) * len(self.lasts)
        for player, seat in enumerate(match.seats):
            roundings += 2 * self._weight_roundings(player) + seat.size + 1
        self.error = allowance((periods + 1) * roundings)

    def follow(self) -> States:
        encoding, kinds, periods = self.encoding, len(self.gains), self.periods
        counts, successors = _ranked_states(kinds, periods)
        size, actions, seats = counts.shape[1] - _LANES, len(encoding.levels), len(encoding.rules)
        recalls = [not player.is_cumulative for player in self.match.players]
        places = {last: place for place, last in enumerate(self.lasts)}
        cells = np.array(
            [
                (k, places[tuple(np.multiply(cell, recalls))], *(encoding.ends[:-1] + cell))
                for k, cell in self.cells
            ]
        )
        tables = encoding.levels, self.gains, counts, successors, cells
        block = tuple(np.zeros((rows, _LANES)) for rows in (actions, actions, seats, 2))
        mass, following = np.zeros((2, len(self.lasts), size))
        shares = np.zeros((len(self.lasts), actions, size))
        mass[0, 0] = 1
        with progress.task("Following the law", math.comb(periods + kinds, kinds)) as report:
            for period in range(periods + 1):
                states = math.comb(period + kinds - 1, kinds - 1)
                for place, last in enumerate(self.lasts if period else [encoding.opening]):
                    lanes = np.array(last)[:, None].repeat(_LANES, axis=1)
                    final = shares[place] if period == periods else shares[place, :0]
                    for begin in range(0, states, _STATES_PER_CALL):
                        span = begin, min(begin + _STATES_PER_CALL, states)
                        state = period, lanes, mass[place], following, final
                        _push(encoding.setup, tables, block, span, *state)
                if period < periods:
                    mass, following = following, mass
                report(states)
        reached = np.nonzero(mass)
        counts = counts[:, reached[1]]
        counts[-1] += periods
        step = self.error / (periods + 1)  # a state's shares do not depend on earlier roundings
        share = partial(_enclose_share, shares, reached, step)
        return counts, BoundsArray(mass[reached]).widened(self.error), share

    def _check_size(self, most: float) -> None:
        kinds, periods = len(self.match.outcomes), self.periods
        # Past 40 of each there are too many states, and even counting them could take minutes.
        states = math.comb(periods + kinds - 1, kinds - 1) if min(kinds, periods) <= 40 else 2**80
        moves = states * (periods + kinds) // kinds * len(self.lasts) * len(self.cells)
        if max(moves, states * kinds**2 // (periods + 1)) > most:  # the second is for the ranking
            raise TooLargeError(
                f"the law of {kinds:,} outcomes after {periods:,} periods is too large to hold: "
                f"it takes more than {most:.0e} moves. Use fewer periods, or simulate."
            )
        each = 24 * kinds + len(self.lasts) * (160 + 8 * sum(self.match.game.payoffs[0].shape))
        if states >= 2**31:
            raise TooLargeError("a law cannot hold more than 2**31 states; use fewer periods")
        require_memory(
            each * states, f"the law after {periods:,} periods", "Use fewer, or simulate."
        )

    def _gains(self) -> np.ndarray:
        """What each outcome adds to each level, by the players' own exact updates."""
        match, encoding = self.match, self.encoding
        gains = np.zeros((len(match.outcomes), len(encoding.levels)))
        for i, (player, seat, memory) in enumerate(zip(match.players, match.seats, match.memories)):
            if isinstance(player, ErevRoth | FictitiousPlay):
                shift = 0 if isinstance(player, ErevRoth) else encoding.offsets[i]
                for k, cell in self.cells:
                    added = np.array(player.next_memory(seat, memory, cell, 1)) - np.array(memory)
                    gains[k, encoding.rows(i)] = (added - shift) / encoding.units[i]
        return gains

    def _integer_total(self, player: int) -> float:
        """A bound on the sum of a player's levels if they are whole numbers, or else infinity."""
        is_integral = self.encoding.is_integral[player]
        return self.ceilings[self.encoding.rows(player)].sum() if is_integral else math.inf

    def _weight_roundings(self, i: int) -> float:
        """The relative error of a player's weights, in roundings."""
        player, encoding = self.match.players[i], self.encoding
        # Whole numbers below 2**44 that differ are further apart than steps.TIE allows.
        if isinstance(player, FictitiousPlay):
            return 0 if self._integer_total(i) < 2**44 else math.inf
        if player.watches:
            rival = self.match.players[1 - i]
            if isinstance(player, Exploiter):
                scale: float = min(player.margin.denominator, 2**44)
            else:
                scale = max(encoding.rewards[i].max(), 1) if encoding.is_integral[i] else math.inf
            is_plain = isinstance(rival, ErevRoth) and rival.is_proportional
            return 0 if is_plain and scale * self._integer_total(1 - i) < 2**44 else math.inf
        if not isinstance(player, ErevRoth):
            return 1
        rule, rows = encoding.rules[i], encoding.rows(i)
        error = 0 if self._integer_total(i) < 2**53 else len(self.gains) + 2
        top = self.ceilings[rows].max()
        if player.logit:
            reach = rule["logit"] * top
            error = reach * error + 6 * min(reach, -LEAST_EXPONENT) + 8
        elif rule["power"] != 1:
            reach = rule["power"] * math.log(top / encoding.levels[rows].min())
            error = rule["power"] * (error + 5) + 8 * min(reach, -LEAST_EXPONENT) + 8
        elif player.power != 1:
            return math.inf
        return 4 * (error + rule["size"] + 4) / rule["spare"] if player.floor else error


def _enclose_share(
    shares: np.ndarray, reached: tuple[np.ndarray, ...], error: float, row: int
) -> BoundsArray:
    return BoundsArray(shares[:, row][reached]).widened(error)


def _ranked_states(kinds: int, periods: int) -> tuple[np.ndarray, np.ndarray]:
    """By outcome and rank: the count, less the period for the last outcome, and the next rank."""
    sums, shifts = np.zeros((1, 1), np.int32), np.zeros((0, 1), np.int32)
    lengths = np.ones(periods + 1, np.int64)
    for _ in range(kinds - 1):
        # The states whose next partial sum is s extend the first lengths[s] states so far.
        newest = np.arange(periods + 1, dtype=np.int32).repeat(lengths)
        ranks = np.arange(len(newest))
        earlier = ranks - (lengths.cumsum() - lengths)[newest]
        step = lengths[newest].astype(np.int32)
        sums = np.vstack([sums[:, earlier], newest])
        shifts = np.vstack([shifts[:, earlier] + step, step])
        lengths = lengths.cumsum()
    counts = np.zeros((kinds, len(ranks) + _LANES), np.int32)  # a block may read past the end
    counts[:-1, : len(ranks)], counts[-1, : len(ranks)] = np.diff(sums, axis=0), -sums[-1]
    return counts, np.vstack([shifts, np.zeros(len(ranks), np.int32)]) + ranks.astype(np.int32)


@inlined
def _push(
    setup: steps.Setup,
    tables: tuple[np.ndarray, ...],
    block: steps.Block,
    span: tuple[int, int],
    period: int,
    last: np.ndarray,
    mass: np.ndarray,
    following: np.ndarray,
    final: np.ndarray,
) -> None:
    """Move the span's mass into `following`; or, if `final` has rows, store the probabilities."""
    initial, gains, counts, successors, cells = tables
    levels, weights, totals, work = block
    lanes = range(levels.shape[1])
    for begin in range(span[0], span[1], levels.shape[1]):
        used = range(min(levels.shape[1], span[1] - begin))
        here, largest = mass[begin:], 0.0
        for lane in used:
            largest = max(largest, here[lane])
        if largest == 0:
            continue
        for row in range(len(levels)):
            for lane in lanes:
                levels[row, lane] = initial[row]
            for k in range(len(gains)):
                gain, count = gains[k, row], counts[k, begin:]
                extra = period if k == len(gains) - 1 else 0
                for lane in range(levels.shape[1] if gain else 0):
                    levels[row, lane] += gain * (count[lane] + extra)
        steps.weigh(setup, period, levels, last, weights, totals, work)
        for player in range(len(totals)):
            rule = setup[0][player]
            for row in range(rule.first, rule.first + rule.size):
                for lane in lanes:
                    weights[row, lane] /= totals[player, lane]
        for row in range(len(final)):
            for lane in used:
                final[row, begin + lane] = weights[row, lane]
        if len(final):
            continue
        for lane in used:
            work[1, lane], here[lane] = here[lane], 0.0
        for cell in range(len(cells)):
            for lane in used:
                work[0, lane] = work[1, lane]
            for row in cells[cell, 2:]:
                for lane in used:
                    flow, share = work[0, lane], weights[row, lane]
                    work[0, lane] = max(flow * share, min(flow, share, _LEAST_MASS))
            targets, into = successors[cells[cell, 0], begin:], following[cells[cell, 1]]
            for lane in used:
                into[np.uint32(targets[lane])] += work[0, lane]
