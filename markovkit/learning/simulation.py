"""Simulated play. Each run has its own random stream, so threads do not affect any result."""

import math
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from markovkit import progress
from markovkit.learning import steps
from markovkit.learning.games import Game
from markovkit.learning.match import Encoding, Match
from markovkit.learning.players import Player
from markovkit.machine import in_parallel, require_memory, thread_count
from markovkit.simulate.sample import check_count
from markovkit.simulate.streams import choose_seed

_LANES = 128
_WORK_PER_CALL = 2 * 10**7  # actions × lanes × periods between two looks for Ctrl-C


class Estimate(NamedTuple):
    """A mean over simulated runs, and its standard error, which is NaN for a single run."""

    mean: Any
    stderr: Any

    @classmethod
    def of(cls, values: Any) -> "Estimate":
        """From an array whose first axis is the run."""
        values = np.asarray(values, dtype=float)
        scale = np.maximum(np.abs(values).max(axis=0), 1e-300)  # so that squares stay in range
        scaled = values / scale
        spread = scaled.std(axis=0, ddof=1) if len(values) > 1 else math.nan
        return cls(scaled.mean(axis=0) * scale, spread / math.sqrt(len(values)) * scale)


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """The first runs as they stood after each number of `periods`: 0, stride, 2 × stride, ..."""

    periods: np.ndarray
    strategies: tuple[np.ndarray, ...]  # by player: (runs, samples, actions)
    average_payoffs: np.ndarray  # (runs, samples, players); NaN at period 0


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """Simulated runs. The first axis of each array is the run."""

    periods: int
    seed: int
    strategies: tuple[np.ndarray, ...]  # by player: the probabilities for the next period
    frequencies: tuple[np.ndarray, ...]  # by player: each action's share of the periods
    average_payoffs: np.ndarray  # (runs, players), initial reinforcements excluded
    paths: Paths | None

    def __len__(self) -> int:
        return len(self.average_payoffs)

    def __repr__(self) -> str:
        return f"<{len(self):,} simulated runs of {self.periods:,} periods, seed {self.seed}>"

    @property
    def mean_strategies(self) -> tuple[Estimate, ...]:
        return tuple(map(Estimate.of, self.strategies))

    @property
    def mean_frequencies(self) -> tuple[Estimate, ...]:
        return tuple(map(Estimate.of, self.frequencies))

    @property
    def mean_payoffs(self) -> Estimate:
        return Estimate.of(self.average_payoffs)


def play(
    game: Game,
    *players: Player,
    periods: int,
    runs: int = 1,
    seed: int | None = None,
    stride: int | None = None,
    path_runs: int | None = None,
) -> Runs:
    """Simulate `runs` independent runs, with one player for each seat of the game.

    With a `stride`, also keep the paths of all runs, or of the first `path_runs`.
    """
    encoding = Encoding(Match(game, players))
    periods, runs = check_count(periods, "periods"), check_count(runs, "runs")
    seed = choose_seed(seed)
    every = periods if stride is None else check_count(stride, "stride")
    kept = runs if path_runs is None else min(check_count(path_runs, "path_runs"), runs)
    actions, width = len(encoding.levels), len(encoding.levels) + len(encoding.rules)
    shape = (0 if stride is None else kept, periods // every + 1, width)
    advice = "Use fewer runs" + (", a longer stride or path_runs." if stride else ".")
    require_memory(20 * (math.prod(shape) + 2 * runs * width), "this simulation", advice)
    record, final = np.zeros(shape), np.zeros((runs, width + actions))
    _fill(encoding, periods, seed, every, record, final)

    def shares(weights: np.ndarray) -> tuple[np.ndarray, ...]:
        own = (weights[..., encoding.rows(player)] for player in range(len(game.shape)))
        return tuple(part / part.sum(axis=-1, keepdims=True) for part in own)

    def averages(rows: np.ndarray, count: Any) -> np.ndarray:
        paid = len(game.payoffs)
        units, offsets = (np.array(x[:paid], float) for x in (encoding.units, encoding.offsets))
        with np.errstate(invalid="ignore"):
            return rows[..., actions : actions + paid] / count * units + offsets

    paths = None
    if stride is not None:
        times = np.arange(0, periods + 1, every)
        paths = Paths(times, shares(record), averages(record, times[:, None]))
    frequencies = shares(final[:, width:])
    return Runs(periods, seed, shares(final), frequencies, averages(final, periods), paths)


def _fill(
    encoding: Encoding, periods: int, seed: int, stride: int, record: Any, final: Any
) -> None:
    """Play every run, a block of lanes at a time. `final` takes weights, earnings and counts."""
    runs, actions, seats = len(final), len(encoding.levels), len(encoding.rules)
    widest = _LANES * min(max(1000 // periods, 1), 16)  # short runs must repay a block's setup
    rounds = math.ceil(runs / (widest * thread_count()))
    lanes = math.ceil(runs / (rounds * thread_count()))
    lanes = (
        1 if lanes < 4 else lanes + -lanes % 8
    )  # spare lanes cost less than a part-filled vector
    responds = (encoding.rules["kind"] == steps.RESPONDER).any()
    chunk = max(_WORK_PER_CALL // (lanes * (actions + responds * encoding.rewards.size)), 1)
    advance = steps.advance_alone if lanes == 1 else steps.advance
    abandoned = threading.Event()

    def play_block(first: int) -> None:
        levels = np.repeat(encoding.levels[:, None], lanes, axis=1)
        last = np.repeat(encoding.opening[:, None], lanes, axis=1)
        weights, counts = np.zeros((2, actions, lanes))
        totals, earned = np.zeros((2, seats, lanes))
        streams, cells = np.zeros((4, lanes), np.uint64), np.zeros(lanes, np.int64)
        block = streams, levels, last, weights, totals, counts, earned, cells, np.zeros((2, lanes))
        own, used = slice(first, first + lanes), min(lanes, runs - first)
        for start in range(0, periods, chunk):
            if abandoned.is_set():
                return
            stop = min(start + chunk, periods)
            advance(encoding.setup, block, seed, first, start, stop, stride, record[own])
            report((stop - start) * used)
        final[own] = np.concatenate([weights, earned, counts]).T[:used]

    with progress.task("Simulating", runs * periods) as report:
        try:
            in_parallel(play_block, range(0, runs, lanes))
        finally:
            abandoned.set()
