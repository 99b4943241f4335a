"""The paper's own simulations: its means and coefficients of variation, and Figures 3 to 5.

A printed figure comes from 100 runs. It passes if, allowing for its rounding, it lies in the
central 99% of what samples of 100 runs give. Those samples are drawn from a pool of 4,000 runs.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from markovkit.learning import (
    BestResponse,
    ErevRoth,
    FictitiousPlay,
    Game,
    Minmax,
    Player,
    Runs,
    law,
    mean_path,
    play,
)
from verify.beggs.printed import PENNIES, PERIODS, RUNS, Printed, Setting
from verify.beggs.theorems import radius
from verify.beggs.tools import SEED, above, shown
from verify.rows import Row, judged

POOL, SAMPLES = 4_000, 4_000


def rows(printed: Printed) -> Iterator[Row]:
    yield from means(printed)
    yield from figures(printed)


def statistic(claim: str, printed: tuple[str, str], pool: np.ndarray, exact: str = "") -> Row:
    samples = np.random.default_rng(SEED).choice(pool, (SAMPLES, RUNS))
    means = samples.mean(axis=1)
    variations = samples.std(axis=1, ddof=1) / means
    (low, high), (least, most) = (np.quantile(x, [0.005, 0.995]) for x in (means, variations))

    def tail(text: str, values: np.ndarray) -> float:
        """The share of samples that would be printed as this figure, or as one further out."""
        rounding = 10.0 ** int(Decimal(text).as_tuple().exponent) / 2
        below, above = values < float(text) + rounding, values > float(text) - rounding
        return float(min(below.mean(), above.mean()))

    tails = list(map(tail, printed, (means, variations)))
    return judged(
        claim,
        "consistent",
        holds=min(tails) >= 0.005,
        printed="mean {}, coefficient of variation {}".format(*printed),
        found=f"{exact}simulated {shown(pool)} and about {pool.std() / pool.mean():.2g}; 99% of "
        f"samples of {RUNS} give {low:.4g} to {high:.4g}, and {least:.2g} to {most:.2g}; "
        f"{tails[0]:.0%} and {tails[1]:.0%} reach as far as the print",
    )


def means(printed: Printed) -> Iterator[Row]:
    def pool(game: Game, *players: Player) -> Runs:
        return play(game, *players, periods=PERIODS, runs=POOL, seed=SEED)

    learner = ErevRoth([1, 1.5])
    for best, figure in (1.5, printed.mild_urn), (2, printed.steep_urn):
        found = law(Game([best, 1]), learner, periods=PERIODS)
        mean = found.strategies[0][1]
        variation = float(found.strategy_variance(0, 1)) ** 0.5 / float(mean)
        shares = pool(Game([best, 1]), learner).strategies[0][:, 1]
        exact = f"by the exact law {mean} and {variation:.7g}; "
        yield statistic(f"Section 3.1, p2 with payoffs {best} and 1", figure, shares, exact)
    opponent: Player
    for name, opponent, figure in (
        ("fictitious play", FictitiousPlay(), printed.fictitious_play),
        ("best response", BestResponse(), printed.best_response),
        ("minmax", Minmax(), printed.minmax),
    ):
        payoffs = pool(PENNIES, learner, opponent).average_payoffs[:, 0]
        yield statistic(f"Section 4, the payoff against {name}", figure, payoffs)
    runs = pool(PENNIES, ErevRoth([3, 7]), ErevRoth([6, 4]))
    yield statistic("Section 5.2, the payoff", printed.payoff, runs.average_payoffs[:, 0])
    yield statistic("Section 5.2, p1", printed.first_share, runs.strategies[0][:, 0])
    yield statistic("Section 5.2, q1", printed.second_share, runs.strategies[1][:, 0])


def paths(setting: Setting, runs: int, stride: int) -> Sequence[np.ndarray]:
    options = {"periods": setting.periods, "runs": runs, "seed": SEED, "stride": stride}
    sampled = play(setting.game, *setting.learners(), **options).paths
    assert sampled
    return sampled.strategies


def entropy(strategies: Sequence[np.ndarray]) -> np.ndarray:
    """Σ log of the four probabilities: constant on the replicator's cycles, and higher inside."""
    return np.sum([np.log(own).sum(axis=-1) for own in strategies], axis=0)


def figures(printed: Printed) -> Iterator[Row]:
    """The paper's first plotted point in Figures 3 and 4 is at period 10,000."""
    first, second = (own[:, 1:, 0] - 0.5 for own in paths(printed.figure_3, 16, 10_000))
    angles = np.unwrap(np.arctan2(second, first))
    turns = (angles[:, 0] - angles[:, -1]) / (2 * np.pi)
    yield judged(
        "Figure 3",
        "consistent",
        holds=above(turns) and above(1 - turns),
        printed="10,000,000 periods do not complete one cycle",
        found=f"{shown(turns)} of a turn",
    )
    heights = entropy(paths(printed.figure_4, 64, 10_000))
    inward = heights[:, -1] > heights[:, 1]
    yield judged(
        "Figure 4",
        "consistent",
        holds=above(inward, 0.5),
        printed="the strategies spiral inward, slowly",
        found=f"a share {shown(inward)} of runs end inside the cycle of their first plotted point",
    )
    setting, scaled = printed.figure_5, printed.figure_5.normalised()
    raw = paths(setting, 512, 1000)
    stuck = np.hstack([own[:, -1] for own in raw]).min(axis=1) < 1e-9
    heights = entropy([own[~stuck] for own in raw])
    like_figure = ~stuck
    like_figure[~stuck] = heights[:, -1] > heights[:, 1]
    strategies = paths(scaled, 256, setting.periods)
    inward = np.diff(entropy(strategies))[:, 0] > 0
    solution = mean_path(scaled.game, *scaled.learners(), periods=[0, scaled.periods])
    end = ", ".join(f"{own[-1, 0]:.8f}" for own in solution.strategies)
    yield judged(
        "Figure 5",
        "consistent",
        holds=above(like_figure, 0.05)  # the paper shows one run, and claims nothing of the others
        and above(inward, 0.95)
        and np.diff(radius(solution.strategies)) < 0,
        printed="from A(0) = (0.1, 1.8), B(0) = (1.1, 0.5), with ψ = 0.0005, a run spirals inward",
        found=f"from those values a share {shown(like_figure)} of runs do, and {shown(stuck)} end "
        "at the boundary. Read as a(0) "
        f"= ψA(0), {inward.sum()} of {len(inward)} move inward, and the numerical solution of (10) "
        f"ends at ({end}), step tolerance {solution.rtol:g}",
    )
