"""Reinforcement learning, against the one-thread Numba loop that a user would write for each job.

Each plain loop is compiled for its own variant and opponent, keeps running totals, and takes a
power or an exponential only of the level that changed. Both sides return the first player's
average payoff in each run.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from analysis.benchmarks.timing import Job
from markovkit import learning
from markovkit.learning import ErevRoth, Estimate, Game

PERIODS, RUNS = 10_000, 1_000
WEATHER = np.array([[0.9, 0.1], [0.3, 0.7]])

VARIANTS = {
    "forgetting": 0.001,
    "reference": 0.5,
    "power": 0.8,
    "logit": 0.01,
    "unplayed": 0.1,
    "floor": 0.2,
    "normalised": 3.0,
}
OPPONENTS: dict[str, Callable[[], learning.Player]] = {
    "a fixed strategy": lambda: learning.Fixed([0.3, 0.7]),
    "minmax": learning.Minmax,
    "best response": learning.BestResponse,
    "fictitious play": learning.FictitiousPlay,
    "a periodic sequence": lambda: learning.Periodic([0, 0, 1]),
    "a Markov environment": lambda: learning.Markov(WEATHER),
    "the exploiter": learning.Exploiter,
}


def plain_two_by_two(variant: str = "", opponent: str = "a learner") -> Any:
    """All in scalars. The flags are constants to the compiler, which drops the other branches."""
    forgetting, reference, power, logit, unplayed, floor, normalised = (
        value if name == variant else 0.0 for name, value in VARIANTS.items()
    )
    fixed, minmax, responds, fictitious, periodic, markov, exploits = (
        name == opponent for name in OPPONENTS
    )
    learns = opponent == "a learner"

    @numba.njit(inline="always")
    def learn(state: Any, action: int, payoff: float, period: int) -> Any:
        first, second, weight, other, _ = state
        if forgetting:
            first, second = first * (1 - forgetting), second * (1 - forgetting)
        if action == 0:
            first, second = first + (payoff - reference), second + unplayed
            weight = first**power if power else weight
        else:
            first, second = first + unplayed, second + (payoff - reference)
            other = second**power if power else other
        if normalised:
            scale = (2 + normalised * period) / (first + second)
            first, second = first * scale, second * scale
        if logit:
            weight, other = 1.0, np.exp(logit * (second - first))
        elif not power:
            weight, other = first, second
        total = weight + other
        cut = min(max(weight, floor * total), (1 - floor) * total) if floor else weight
        return first, second, weight, other, cut

    @numba.njit
    def loop(rows: Any, columns: Any, periods: int, runs: int) -> Any:
        averages = np.zeros(runs)
        for run in range(runs):
            one = two = (1.0, 1.0, 1.0, 1.0, 1.0)
            earned, lead, j = 0.0, 0.0, 0
            for period in range(1, periods + 1):
                total = one[2] + one[3]
                i = 0 if np.random.random() * total < one[4] else 1
                if learns:
                    j = 0 if np.random.random() * (two[2] + two[3]) < two[4] else 1
                elif fixed or minmax:
                    j = 0 if np.random.random() < (0.3 if fixed else 0.5) else 1
                elif periodic:
                    j = 1 if period % 3 == 0 else 0
                elif markov:
                    j = 0 if period == 1 or np.random.random() < WEATHER[j, 0] else 1
                elif exploits:
                    j = 1 - j if (one[3] if j else one[2]) >= 0.9 * total else j
                else:
                    if responds:
                        lead = one[2] * (columns[0, 0] - columns[0, 1])
                        lead += one[3] * (columns[1, 0] - columns[1, 1])
                    j = 0 if lead > 0 or (lead == 0 and np.random.random() < 0.5) else 1
                    if fictitious:
                        lead += columns[i, 0] - columns[i, 1]
                earned += rows[i, j]
                one = learn(one, i, rows[i, j], period)
                if learns:
                    two = learn(two, j, columns[i, j], period)
            averages[run] = earned / periods
        return averages

    return loop


@numba.njit(inline="always")
def _pick(levels: Any, total: float) -> int:
    left = np.random.random() * total
    for action in range(len(levels) - 1):
        left -= levels[action]
        if left < 0:
            return action
    return len(levels) - 1


@numba.njit
def plain_any_size(rows: Any, columns: Any, periods: int, runs: int) -> Any:
    averages = np.zeros(runs)
    for run in range(runs):
        first, second = np.ones(rows.shape[0]), np.ones(rows.shape[1])
        total, other = first.sum(), second.sum()
        for _ in range(periods):
            i, j = _pick(first, total), _pick(second, other)
            first[i] += rows[i, j]
            second[j] += columns[i, j]
            total, other = total + rows[i, j], other + columns[i, j]
        averages[run] = (total - len(first)) / periods
    return averages


def agree(ours: Any, theirs: Any) -> bool:
    first, second = Estimate.of(ours), Estimate.of(theirs)
    return bool(abs(first.mean - second.mean) <= 5 * np.hypot(first.stderr, second.stderr))


def job(name: str, game: Game, players: Any, loop: Any) -> Job:
    tables = [table.astype(float) for table in game.payoffs]

    def ours(periods: int = PERIODS) -> Any:
        return learning.play(game, *players, periods=periods, runs=RUNS, seed=1).average_payoffs[
            :, 0
        ]

    return Job(
        f"learning, {RUNS:,} runs of {PERIODS:,} periods: {name}",
        ours,
        {"plain Numba": lambda: loop(*tables, PERIODS, RUNS)},
        agree,
        lambda: (ours(1), loop(*tables, 1, 1)),
    )


def jobs() -> list[Job]:
    pennies, learner = Game.named("matching-pennies"), ErevRoth()
    table = np.random.default_rng(1).integers(1, 10, (10, 10))
    found = [
        job("two learners, 2x2", pennies, [learner] * 2, plain_two_by_two()),
        job("two learners, 10x10", Game(table, 10 - table), [learner] * 2, plain_any_size),
    ]
    for name, value in VARIANTS.items():
        options: dict[str, Any] = {name: value}
        found.append(job(name, pennies, [ErevRoth(**options)] * 2, plain_two_by_two(name)))
    for name, opponent in OPPONENTS.items():
        found.append(
            job(f"against {name}", pennies, [learner, opponent()], plain_two_by_two("", name))
        )

    def figure_3(periods: int = 10**7) -> Any:
        players = ErevRoth([200, 800]), ErevRoth([800, 200])
        return learning.play(
            pennies, *players, periods=periods, seed=1, stride=10_000
        ).average_payoffs

    def urn(periods: int = 10_000) -> Any:
        return learning.law(Game([1.5, 1]), ErevRoth([1, 1.5]), periods=periods).strategies

    def pair(periods: int = 200) -> Any:
        return learning.law(pennies, ErevRoth([3, 7]), ErevRoth([6, 4]), periods=periods).strategies

    return found + [
        Job(
            "learning, Figure 3: one run of 10,000,000 periods",
            figure_3,
            {},
            prepare=lambda: figure_3(1),
        ),
        Job("learning, law of two actions after 10,000 periods", urn, {}, prepare=lambda: urn(1)),
        Job("learning, law of a 2x2 game after 200 periods", pair, {}, prepare=lambda: pair(1)),
    ]
