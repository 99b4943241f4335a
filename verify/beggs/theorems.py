"""The limit theorems, each illustrated by simulation in one example. None is proved here."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
import sympy

from markovkit import Chain
from markovkit.learning import (
    BestResponse,
    Dynamic,
    ErevRoth,
    Exploiter,
    Fixed,
    Game,
    Markov,
    Minmax,
    Periodic,
    Runs,
    mean_path,
    play,
)
from verify.beggs.printed import PENNIES, STEEP, Printed
from verify.beggs.stability import UNEVEN
from verify.beggs.tools import SEED, Distance, above, falls, horizons, limit, shown
from verify.rows import Row, judged


def rows(printed: Printed) -> Iterator[Row]:
    yield from dominance()
    yield from opponents(printed)
    yield periodic(printed)
    yield from two_learners()
    yield from forgetting()


def unused(*survivors: Sequence[int] | np.ndarray) -> dict[str, Distance]:
    """The probability and the frequency of the actions outside each player's given ones."""

    def outside(shares: Sequence[np.ndarray]) -> np.ndarray:
        others = [np.delete(own, kept, axis=1).sum(axis=1) for own, kept in zip(shares, survivors)]
        return np.sum(others, axis=0)

    return {
        "probability": lambda runs: outside(runs.strategies),
        "frequency": lambda runs: outside(runs.frequencies),
    }


def gap(value: Fraction | float) -> dict[str, Distance]:
    return {"payoff's distance": lambda runs: abs(runs.average_payoffs[:, 0] - float(value))}


def dominance() -> Iterator[Row]:
    learner, worse = ErevRoth(), unused([0])
    samples = horizons(Game([2, 1]), learner)
    yield limit("Theorem 2", "the worse of two fixed payoffs is dropped", samples, worse)
    samples = horizons(Game([{1: 0.5, 7: 0.5}, {1: 0.5, 3: 0.5}]), learner)
    for claim, name in ("Theorem 3", "probability"), ("Corollary to Theorem 3", "frequency"):
        text = f"the {name} of the action that is worse on average tends to 0"
        yield limit(claim, text, samples, {name: worse[name]})
    samples = horizons(Game([{1: 0.5, 7: 0.5}, 2, 4]), learner)
    yield limit("Theorem 4", "the same among many actions", samples, unused([0, 2]))
    game = Game([[2, 6], [1, 3]])
    samples = horizons(game, learner, Periodic([0, 1, 1]))
    text = "an action dominated by a pure strategy is dropped, whatever the opponent does"
    yield limit("Theorem 5", text, samples, unused(game.undominated(mixed=False)[0]))
    game = Game([[4, 1], [1, 4]], [[4, 1], [4, 1]])
    samples = horizons(game, learner, learner)
    text = "learners drop actions that iterated pure dominance deletes"
    yield limit("Corollary to Theorem 5", text, samples, unused(*game.undominated(mixed=False)))
    game = Game([[9, 1], [1, 9], [2, 2]])
    samples = horizons(game, learner, Fixed([0.5, 0.5]))
    text = "an action dominated by a mixed strategy is dropped"
    yield limit("Theorem 6(a)", text, samples, unused(game.undominated()[0]))
    game = Game([[9, 1], [1, 9], [2, 2]], [[4, 1], [4, 1], [1, 2]])
    samples = horizons(game, learner, learner)
    text = "learners drop actions that iterated mixed dominance deletes"
    yield limit("Theorem 6(b)", text, samples, unused(*game.undominated()))


def opponents(printed: Printed) -> Iterator[Row]:
    learner, value = ErevRoth([1, 1.5]), float(Fraction(printed.value))
    runs = play(PENNIES, learner, Exploiter(), periods=10**6, runs=64, seed=SEED, stride=1000)
    assert runs.paths
    payoffs = runs.paths.average_payoffs[:, 1:, 0]
    window = "between 1,000 and 1,000,000 periods against the exploiter"
    yield judged(
        "Theorem 7",
        "consistent",
        holds=value == PENNIES.value()[0] and above(payoffs.max(axis=1), value),
        printed=f"the limsup of the average payoff is at least the minmax value, {printed.value}",
        found=f"{window}, a run's highest average is {shown(payoffs.max(axis=1))}",
    )
    yield judged(
        "Section 4, the counterexample",
        "consistent",
        holds=above(value - payoffs.min(axis=1), 0.1),
        printed=f"an opponent can hold the liminf below {printed.value}",
        found=f"{window}, a run's lowest average is {shown(payoffs.min(axis=1))}",
    )
    samples = horizons(UNEVEN, learner, Minmax())
    text = "the average payoff converges to v under conditions A and M′, as against minmax"
    yield limit("Theorem 8", text, samples, gap(UNEVEN.value()[0]))
    samples = horizons(PENNIES, learner, BestResponse())
    text = f"against minmax or best response it converges to the value, {printed.value}"
    yield limit("Corollary 1", text, samples, gap(value))
    chain, game = Chain([[0.9, 0.1], [0.3, 0.7]]), Game([[4, 1], [1, 3]])
    shares = chain.stationary_distributions(exact=True)[0]
    best = max(game.payoffs[0] @ [shares[state] for state in chain.states])
    text = "in a Markov environment it converges to the best action's long-run payoff"
    yield limit("Corollary 2", text, horizons(game, learner, Markov(chain)), gap(best))


def periodic(printed: Printed) -> Row:
    learner, cycle = ErevRoth([1, 1.5]), [0, 0, 1]
    best = max(PENNIES.payoffs[0][:, cycle].sum(axis=1)) / len(cycle)
    early, late = (
        play(PENNIES, learner, Periodic(cycle), periods=n, runs=256, seed=SEED).average_payoffs[
            :, 0
        ]
        for n in (10**4, 10**6)
    )
    return judged(
        "Section 4, the periodic opponent",
        "consistent",
        holds=best == Fraction(printed.periodic_payoff)
        and falls([abs(float(best) - x) for x in (early, late)], 0.8),
        printed=f"the average payoff tends to {printed.periodic_payoff}",
        found=f"the best action earns {best}, which is approached very slowly: {shown(early)} "
        f"after 10,000 periods and {shown(late)} after 1,000,000",
    )


def two_learners() -> Iterator[Row]:
    initial = [7, 3], [3, 7]
    learners = list(map(ErevRoth, initial))
    dynamic = Dynamic(STEEP, "reinforcement")
    height = sympy.lambdify(dynamic.variables, dynamic.lyapunov())

    def lyapunov(runs: Runs) -> np.ndarray:
        totals = runs.average_payoffs + np.sum(initial, axis=1) / runs.periods
        return height(*np.hstack([own * totals[:, [i]] for i, own in enumerate(runs.strategies)]).T)

    def doubling(runs: Runs) -> np.ndarray:
        later = play(STEEP, *learners, periods=2 * runs.periods, runs=len(runs), seed=SEED)
        return abs(lyapunov(later) - lyapunov(runs))

    samples = horizons(STEEP, *learners)
    distances: dict[str, Distance] = {"V's change as the periods double": doubling}
    yield limit("Lemma 6", "V converges to a finite limit", samples, distances)
    text = "two learners' average payoffs converge to the values of a constant-sum game"
    yield limit("Theorem 10", text, samples, gap(STEEP.value()[0]), share=0.75)
    saddle = Game([[5, 9], [1, 6]], [[5, 1], [9, 4]])
    text = "play converges to a unique pure equilibrium"
    supports = [np.flatnonzero(np.array(mix)) for mix in saddle.minmax()]
    yield limit("Theorem 11", text, horizons(saddle, ErevRoth(), ErevRoth()), unused(*supports))

    def pair(runs: Runs) -> np.ndarray:
        """The frequency of (1, 1), from the two players' and that of a match."""
        (high, low), (first, second) = STEEP.payoffs[0][0], runs.frequencies
        matches = (runs.average_payoffs[:, 0] - float(low)) / float(high - low)
        return abs((matches + first[:, 0] + second[:, 0] - 1) / 2 - 1 / 4)

    distances = {
        "strategies' distance": lambda runs: radius(runs.strategies),
        "pair (1, 1)'s": pair,
    }
    text = (
        "in a 2x2 game, strategies and the frequencies of pairs converge to the mixed equilibrium"
    )
    yield limit("Theorem 12", text, samples, distances, share=0.97)


def radius(strategies: Sequence[np.ndarray]) -> np.ndarray:
    """The distance of (p1, q1) from (1/2, 1/2)."""
    return np.hypot(*(own[..., 0] - 0.5 for own in strategies))


def forgetful(
    game: Game,
    memory: int,
    first: list[float],
    second: list[float],
    periods: int,
    stride: int | None = None,
) -> tuple[list[ErevRoth], Runs]:
    """Learners with ψ = 1/memory and the given a(0) and b(0), and their runs."""
    rate = Fraction(1, memory)
    learners = [ErevRoth(np.multiply(own, memory), forgetting=rate) for own in (first, second)]
    return learners, play(game, *learners, runs=128, seed=SEED, periods=periods, stride=stride)


def forgetting() -> Iterator[Row]:
    def straying(memory: int) -> np.ndarray:
        options = {"periods": 5 * memory, "stride": memory // 100}
        learners, runs = forgetful(PENNIES, memory, [0.5, 1], [1, 0.5], **options)
        assert runs.paths
        solution = mean_path(PENNIES, *learners, periods=runs.paths.periods)
        return abs(np.subtract(runs.paths.strategies, np.array(solution.strategies)[:, None])).max(
            axis=(0, 2, 3)
        )

    distances = list(map(straying, (100, 1_000, 10_000)))
    yield judged(
        "Theorem 13",
        "consistent",
        holds=falls(distances, 0.2),
        printed="up to a fixed time, runs stay near the solution of (10) as ψ tends to 0",
        found="the strategies' greatest distance from a numerical solution up to time 5 is "
        f"{', '.join(map(shown, distances))} for ψ = 0.01, 0.001, 0.0001",
    )

    def is_pure(memory: int) -> np.ndarray:
        _, runs = forgetful(PENNIES, memory, [0.75] * 2, [0.75] * 2, periods=10**5)
        return np.max([own.min(axis=1) for own in runs.strategies], axis=0) < 1e-9

    shares = list(map(is_pure, (20, 100, 500)))
    yield judged(
        "Theorem 14",
        "consistent",
        holds=above(shares[0], 0.9) and above(shares[1], 0.9) and above(~shares[2], 0.9),
        printed="with any forgetting ψ > 0, play converges to a pair of pure strategies",
        found="after 100,000 periods from equilibrium, the share of runs within 1e-9 of one is "
        f"{', '.join(map(shown, shares))} for ψ = 0.05, 0.01, 0.002: small ψ hides the limit",
    )

    def escape(memory: int) -> np.ndarray:
        """A run that has not left by time 2,000 counts as leaving then, which lowers the mean."""
        options = {"periods": 2000 * memory, "stride": memory}
        _, runs = forgetful(STEEP, memory, [0.525] * 2, [0.525] * 2, **options)
        assert runs.paths
        outside = radius(runs.paths.strategies) > 0.4
        return np.where(outside.any(axis=1), outside.argmax(axis=1), 2000)

    times = list(map(escape, (50, 150, 450)))
    yield judged(
        "Theorem 15",
        "consistent",
        holds=above(times[1] - times[0]) and above(times[2] - 3 * times[1]),
        printed="the mean time to leave a neighbourhood of equilibrium is at least exp(c/ψ)",
        found=f"the time to move 0.4 away is {', '.join(map(shown, times))} for 1/ψ = 50, 150, "
        "450, which grows faster than 1/ψ",
    )
