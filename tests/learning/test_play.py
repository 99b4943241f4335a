import tracemalloc
from fractions import Fraction as F

import numpy as np
import pytest
from learning.histories import CASES, PENNIES

from markovkit import Chain, InputError, TooLargeError
from markovkit.learning import (
    BestResponse,
    ErevRoth,
    Exploiter,
    FictitiousPlay,
    Fixed,
    Game,
    Markov,
    Minmax,
    Periodic,
    law,
    play,
    simulation,
)


def results(runs):
    return np.hstack([*runs.strategies, *runs.frequencies, runs.average_payoffs])


def agrees(game, players, periods, simulated=None):
    found = law(game, *players, periods=periods)
    means = np.array(
        [*sum(found.strategies + found.frequencies, ()), *found.average_payoffs], float
    )
    runs = play(game, *(simulated or players), periods=periods, runs=40_000, seed=3)
    mean, stderr = simulation.Estimate.of(results(runs))
    return (abs(mean - means) <= 4 * stderr + 1e-12).all()


@pytest.mark.parametrize("name", CASES)
def test_simulator_matches_the_law(name):
    game, pairs = CASES[name]
    players = [player for player, _ in pairs]
    is_short = name in ("forgetting", "normalised", "all", "three-players", "response-to-floor")
    assert agrees(game, players, 5 if is_short else 25)


def test_lotteries_and_opponents_in_the_first_seat_match_the_law():
    assert agrees(Game([{1: 0.5, 4: 0.5}, 2]), [ErevRoth()], 25)
    for first in BestResponse(), FictitiousPlay(), Exploiter(0.3), Minmax():
        assert agrees(PENNIES, [first, ErevRoth([2, 1])], 20)
    assert agrees(PENNIES, [Minmax(), BestResponse()], 5)


def test_many_actions_match_the_law():
    for options in {}, {"unplayed": 2}:
        assert agrees(Game([1, 9, 2, 7, 3, 5, 20]), [ErevRoth(**options)], 6)


@pytest.mark.parametrize("change", [{"forgetting": 0.02}, {"unplayed": 0.2}, {"reference": 0.2}])
def test_a_changed_rule_does_not_match(change):
    assert not agrees(Game([2, 1]), [ErevRoth()], 25, simulated=[ErevRoth(**change)])


@pytest.mark.parametrize("name", ["basic", "all", "root", "logit-floor", "markov", "fictitious"])
def test_a_run_depends_on_the_seed_and_its_number_alone(name, monkeypatch):
    game, pairs = CASES[name]

    def sample(runs, seed=5):
        return results(play(game, *(p for p, _ in pairs), periods=300, runs=runs, seed=seed))

    whole = sample(300)
    assert (sample(1) == whole[:1]).all() and (sample(1, seed=6) != whole[:1]).any()
    monkeypatch.setattr(simulation, "_WORK_PER_CALL", 5000)
    for threads in 1, 7:
        monkeypatch.setattr(simulation, "thread_count", lambda threads=threads: threads)
        assert (sample(203) == whole[:203]).all()


@pytest.mark.parametrize("factor", [F(7, 3), F(10**250), F(1, 10**250)])
def test_scaling_payoffs_and_reinforcements_changes_nothing(factor):
    def sample(c):
        first = ErevRoth([c, 2 * c], reference=c / 2, unplayed=c / 7, forgetting=0.01)
        second = ErevRoth([c * F(0.1), c], logit=1 / (9 * c), normalised=c)
        game = Game(*(table * c for table in PENNIES.payoffs))
        return play(game, first, second, periods=500, runs=20, seed=1)

    plain, scaled = sample(F(1)), sample(factor)
    assert (np.hstack(plain.strategies) == np.hstack(scaled.strategies)).all()
    assert np.divide(scaled.mean_payoffs, float(factor)) == pytest.approx(
        np.array(plain.mean_payoffs)
    )


def test_paths_are_the_shorter_runs(monkeypatch):
    monkeypatch.setattr(simulation, "_WORK_PER_CALL", 1000)
    match = PENNIES, ErevRoth([1, 3]), FictitiousPlay()
    paths = play(*match, periods=100, runs=40, seed=2, stride=30, path_runs=29).paths
    assert paths.periods.tolist() == [0, 30, 60, 90]
    assert (paths.strategies[0][:, 0] == [0.25, 0.75]).all()
    for sample, periods in enumerate([30, 60, 90], 1):
        short = play(*match, periods=periods, runs=29, seed=2)
        assert (paths.strategies[0][:, sample] == short.strategies[0]).all()
        assert (paths.average_payoffs[:, sample] == short.average_payoffs).all()


@pytest.mark.parametrize(
    "options",
    [
        {"forgetting": 0.5},
        {"forgetting": 0.9, "power": 0.2},
        {"power": 5000},
        {"logit": 1e200},
        {"normalised": 1e-9},
        {"floor": F(1, 2) - F(1, 10**400)},
    ],
)
def test_long_runs_stay_in_the_normal_range(options):
    runs = play(PENNIES, *[ErevRoth(**options)] * 2, periods=50_000, runs=8, seed=1)
    assert np.isfinite(results(runs)).all()
    assert np.hstack(runs.strategies).min() >= np.finfo(float).tiny


def test_memory_does_not_grow_with_the_periods():
    play(Game([2, 1]), ErevRoth(), periods=1)
    tracemalloc.start()
    play(Game([2, 1]), ErevRoth(), periods=10**6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**5


def test_an_environment_is_a_chain_and_is_paid_nothing():
    chain = Chain({"dry": {"wet": 1}, "wet": {"dry": 1}})
    runs = play(Game([[1, 3]]), ErevRoth(), Markov(chain, "wet"), periods=3)
    assert runs.average_payoffs.tolist() == [[pytest.approx(7 / 3)]]
    assert np.isnan(runs.mean_payoffs.stderr).all()


def test_an_environments_states_are_matched_by_name():
    chain = Chain({"dry": {"wet": 1}, "wet": {"wet": 1}})
    game = Game([[1, 4]], actions=[["sow"], ["wet", "dry"]])
    assert play(game, ErevRoth(), Markov(chain), periods=3).average_payoffs[0, 0] == 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ErevRoth([1, 0]), "initial reinforcement must be positive"),
        (lambda: ErevRoth([1, float("nan")]), "nan"),
        (lambda: ErevRoth(3), "list of numbers"),
        (lambda: ErevRoth(forgetting=1), "forgetting must be at least 0 and below 1"),
        (lambda: ErevRoth(forgetting=-0.1), "forgetting must be"),
        (lambda: ErevRoth(power=2, logit=1), "one of them"),
        (lambda: ErevRoth([1, 1, 1]), "2 actions but 3"),
        (lambda: ErevRoth(reference=2), "negative after the reference point 2"),
        (lambda: ErevRoth(floor=0.5), "floor must be < 1/2"),
        (lambda: ErevRoth(power=0.01, forgetting=0.5), "power below 1/10"),
        (lambda: ErevRoth([1e-60, 1]), "factor above 1e40"),
        (lambda: Fixed([0.5, 0.6]), "sum to 11/10"),
        (lambda: Fixed([1]), "2 actions in the game"),
        (lambda: Periodic([0, 2]), "no 2"),
        (lambda: Periodic([]), "non-empty"),
        (lambda: Markov([[1]]), "2 actions in the game"),
        (lambda: Exploiter(0.5), "between 0 and 1/2"),
        (Exploiter, "best reply to depend"),
        (Minmax, "constant-sum"),
        (lambda: ErevRoth, "a player must be"),
    ],
)
def test_bad_players(make, message):
    with pytest.raises(InputError, match=message):
        play(Game.named("prisoners-dilemma"), ErevRoth(), make(), periods=1)


def test_bad_calls():
    for game, players, periods, message in [
        (Game([-1, 1]), [ErevRoth()], 1, "can earn -1"),
        (PENNIES, [ErevRoth()], 1, "2 player"),
        (PENNIES, [BestResponse()] * 2, 1, "each respond"),
        (Game([[1, 2]]), [ErevRoth()] * 2, 1, "no payoffs"),
        (Game([1]), [ErevRoth()], 0.5, "whole number"),
    ]:
        with pytest.raises(InputError, match=message):
            play(game, *players, periods=periods)
    with pytest.raises(TooLargeError, match="longer stride"):
        play(Game([1]), ErevRoth(), periods=10**14, stride=1)


def test_the_textbook_dilemma_has_a_zero_payoff():
    match = Game([[3, 0], [5, 1]], [[3, 5], [0, 1]]), ErevRoth(), ErevRoth()
    # After CC, CD, DC and DD the first player cooperates with 4/5, 1/2, 1/7 and 1/3.
    found = law(*match, periods=1, exact=True)
    assert found.strategies[0][0] == (F(4, 5) + F(1, 2) + F(1, 7) + F(1, 3)) / 4
    runs = play(*match, periods=30, runs=4000, seed=1)
    mean, stderr = runs.mean_strategies[0]
    assert abs(mean[0] - float(law(*match, periods=30).strategies[0][0])) < 4 * stderr[0]
    assert "do not apply" in repr(runs) and "do not apply" in repr(found)
    assert play(PENNIES, ErevRoth(), ErevRoth(), periods=1).note is None


def test_a_player_that_earns_nothing_keeps_its_odds_while_it_forgets():
    runs = play(Game([0, 0]), ErevRoth([1, 3], forgetting=0.5), periods=5000, seed=1)
    assert runs.strategies[0][0] == pytest.approx([0.25, 0.75])


def test_paths_on_a_logarithmic_scale():
    match, options = (Game([2, 1]), ErevRoth()), {"periods": 5000, "runs": 3, "seed": 4}
    sparse, full = (play(*match, stride=stride, **options).paths for stride in ("log", 1))
    assert sparse.periods[:200].tolist() == list(range(200)) and sparse.periods[-1] == 5000
    assert len(sparse.periods) < 700
    assert np.array_equal(sparse.strategies[0], full.strategies[0][:, sparse.periods])


def test_a_job_of_days_is_refused():
    with pytest.raises(TooLargeError, match="days"):
        play(Game([2, 1]), ErevRoth(), periods=10**15)
