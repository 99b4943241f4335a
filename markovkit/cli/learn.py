"""`markovkit learn`: simulated reinforcement learning, beside its law and the game's value."""

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypedDict

from typer import Argument, Exit, Option
from typer.models import OptionInfo

from markovkit.cli import options
from markovkit.cli.output import print_facts, print_json, print_table, print_text, shown
from markovkit.errors import InputError, MarkovkitError, TooLargeError
from markovkit.numbers.bounds import Bounds, check_rtol
from markovkit.numbers.rationals import fraction_text

if TYPE_CHECKING:
    import numpy as np

    from markovkit.learning import Game, Law, Player, Runs

OPPONENTS = (
    "learner, minmax, best-response, fictitious-play, fixed:P,Q,..., periodic:ACTION,ACTION,..., "
    "markov:CHAIN_FILE or exploiter[:MARGIN]"
)

_QUICK = 0.01
_FALSE_ALARM = 1e-6


Known = tuple[Bounds | Fraction, Bounds | Fraction, Fraction | int]  # mean, variance and range


class Row(TypedDict):
    player: int
    quantity: str
    action: str | None
    simulated: dict[str, float]
    law: Bounds | Fraction | None
    agrees: bool | None


def _number(name: str, meaning: str) -> OptionInfo:
    return Option(f"--{name}", metavar="X", help=meaning)


def learn(
    game: Annotated[
        str,
        Argument(
            metavar="GAME",
            help="A JSON or CSV file, or matching-pennies, steep-pennies, two-actions, polya, "
            "prisoners-dilemma, stag-hunt or rock-paper-scissors.",
            show_default=False,
        ),
    ],
    opponent: Annotated[
        str, Option("--opponent", metavar="KIND", help=f"Every player but the first: {OPPONENTS}.")
    ] = "learner",
    initial: Annotated[
        list[str] | None,
        Option(metavar="A,B,...", help="Initial reinforcements: once for each learner. [all 1]"),
    ] = None,
    periods: Annotated[
        int, Option("--periods", parser=options.count, metavar="N", help="The length of a run.")
    ] = 10_000,
    runs: options.Runs = 1_000,
    seed: options.Seed = None,
    forgetting: Annotated[str, _number("forgetting", "The share forgotten each period.")] = "0",
    reference: Annotated[str, _number("reference", "Taken from each payoff.")] = "0",
    unplayed: Annotated[str, _number("unplayed", "Added to each action not played.")] = "0",
    normalised: Annotated[
        str | None, _number("normalised", "Arthur's rule: the total's growth.")
    ] = None,
    power: Annotated[str, _number("power", "Choose by reinforcement**X.")] = "1",
    logit: Annotated[str | None, _number("logit", "Choose by exp(X * reinforcement).")] = None,
    floor: Annotated[str, _number("floor", "The least probability of an action.")] = "0",
    law: Annotated[
        bool | None,
        Option("--law/--no-law", help="Insist on the law, or skip it. [if it is quick]"),
    ] = None,
    exact: options.Exact = False,
    rtol: options.Rtol = 1e-9,
    atol: Annotated[
        float, Option(min=0, metavar="X", help="A width that will do for a mean at or near zero.")
    ] = 0,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Simulate Erev-Roth learning in a game, beside its exact law and the game's value."""
    from markovkit import learning

    check_rtol(rtol)
    if plot:
        from markovkit import plots
        from markovkit.plots.learning import MAX_RUNS, paths

        plots.check_path(plot)
    chosen = _game(game)
    variant = {"forgetting": forgetting, "reference": reference, "unplayed": unplayed}
    others = {"normalised": normalised, "power": power, "logit": logit, "floor": floor}
    players = _players(chosen, opponent, initial or [], variant | others)
    found, absence = None, "not asked for"
    if law or exact:
        found = _law(chosen, players, periods, exact, rtol, atol, effort=1)
    play = partial(learning.play, chosen, *players, periods=periods, runs=runs, seed=seed)
    sample = play(stride="log", path_runs=MAX_RUNS) if plot else play()
    if law is None and not exact:  # this law is optional, so it must not delay a refusal
        try:
            found = _law(chosen, players, periods, False, rtol, atol, effort=_QUICK)
        except TooLargeError:
            absence = _too_large(chosen, players, periods, rtol)
        except MarkovkitError as error:
            absence = str(error)
    rows = list(_rows(chosen, sample, found))
    result: dict = {"game": game, "opponent": opponent if len(players) > 1 else None}
    result |= {"periods": periods, "runs": runs, "seed": sample.seed, "value": None, "minmax": None}
    with suppress(MarkovkitError):
        result |= {"value": chosen.value(), "minmax": chosen.minmax()}
    result |= {"results": rows, "agrees": all(row["agrees"] for row in rows) if found else None}
    result |= {"no_law": None if found else absence, "note": sample.note}
    if as_json:
        print_json(result)
    else:
        _print(result)
    if plot:
        title = Path(game).name + (f", against {opponent}" if len(players) > 1 else "")
        plots.save(paths(chosen, *players, runs=sample, title=title), plot)
    if result["agrees"] is False:
        raise Exit(1)


def _too_large(game: "Game", players: list["Player"], periods: int, rtol: float) -> str:
    from markovkit.learning.laws import most_periods

    if (most := most_periods(game, *players, rtol=rtol)) >= periods:
        return "too large to be quick; use --law to wait for it, or fewer --periods"
    return f"too large; with --law it can be had for up to about {most:,} --periods"


def _law(
    game: "Game",
    players: list["Player"],
    periods: int,
    exact: bool,
    rtol: float,
    atol: float,
    effort: float,
) -> "Law":
    """A law whose means are known to meet the tolerances."""
    from markovkit.learning import law

    found = law(game, *players, periods=periods, exact=exact, rtol=rtol, atol=atol, effort=effort)
    _ = found.strategies, found.frequencies, found.average_payoffs
    found.atol = math.inf  # the variances are not shown, and only their upper bounds are used
    return found


def _game(name: str) -> "Game":
    from markovkit.learning import NAMED_GAMES, Game

    if name.lower() in NAMED_GAMES:
        return Game.named(name.lower())
    if not Path(name).suffix and not Path(name).exists():
        raise InputError(f"{name} is neither a file nor one of {', '.join(NAMED_GAMES)}")
    from markovkit.formats import read_game

    return read_game(name)


def _players(game: "Game", opponent: str, initial: list[str], variant: dict) -> list["Player"]:
    from markovkit.learning import ErevRoth

    seats, all_learn = len(game.shape), opponent.lower() == "learner"
    if seats == 1 and not all_learn:
        raise InputError("this game has one player, so it takes no --opponent")
    learners = seats if all_learn else 1
    if len(initial) not in (0, learners):
        raise InputError(
            f"give --initial once for each of the {learners} learner(s), or not at all"
        )
    levels = [initial[i].split(",") if initial else None for i in range(learners)]
    opponents = [_opponent(opponent, names) for names in game.actions[learners:]]
    return [*(ErevRoth(own, **variant) for own in levels), *opponents]


def _opponent(text: str, actions: tuple[str, ...]) -> "Player":
    from markovkit import learning

    kind, _, detail = text.partition(":")
    items = [item.strip() for item in detail.split(",")]
    match kind.lower(), bool(detail):
        case "minmax", False:
            return learning.Minmax()
        case "best-response", False:
            return learning.BestResponse()
        case "fictitious-play", False:
            return learning.FictitiousPlay()
        case "exploiter", _:
            return learning.Exploiter(detail) if detail else learning.Exploiter()
        case "fixed", True:
            return learning.Fixed(items)
        case "periodic", True:
            if unknown := [item for item in items if item not in actions]:
                raise InputError(f"{unknown[0]!r} is not one of the actions {', '.join(actions)}")
            return learning.Periodic(map(actions.index, items))
        case "markov", True:
            from markovkit.formats import read_chain

            return learning.Markov(read_chain(detail))
    raise InputError(f"cannot read the opponent {text!r}; choose from {OPPONENTS}")


def _rows(game: "Game", sample: "Runs", law: "Law | None") -> Iterator[Row]:
    from markovkit.learning import Estimate

    def row(
        player: int, quantity: str, action: str | None, values: "np.ndarray", known: Known | None
    ) -> Row:
        (mean, stderr), expected, agrees = map(float, Estimate.of(values)), None, None
        if known:
            expected, variance, spread = known
            ends, largest = Bounds.of(expected), Bounds.of(variance / spread**2).upper
            gap = max(float(ends.lower) - mean, mean - float(ends.upper))
            allowed = _allowance(float(largest), len(values)) * float(spread)
            agrees = gap <= allowed + 1e-9 * abs(mean)
        simulated = {"mean": mean, "stderr": stderr}
        return Row(
            player=player + 1,
            quantity=quantity,
            action=action,
            simulated=simulated,
            law=expected,
            agrees=agrees,
        )

    for i, names in enumerate(game.actions):
        if i < len(game.payoffs):
            spread = game.payoffs[i].max() - game.payoffs[i].min() or 1
            known = (law.average_payoffs[i], law.payoff_variance(i), spread) if law else None
            yield row(i, "average payoff", None, sample.average_payoffs[:, i], known)
        for a, name in enumerate(names):
            known = (law.strategies[i][a], law.strategy_variance(i, a), 1) if law else None
            yield row(i, "final probability", name, sample.strategies[i][:, a], known)
        for a, name in enumerate(names):
            known = (law.frequencies[i][a], law.frequency_variance(i, a), 1) if law else None
            yield row(i, "frequency", name, sample.frequencies[i][:, a], known)


def _allowance(variance: float, runs: int) -> float:
    """Bernstein's bound on a mean of values in [0, 1], which holds for few runs and rare events."""
    odds = math.log(2 / _FALSE_ALARM) / runs
    return math.sqrt(2 * variance * odds) + 2 * odds / 3


def _print(result: dict) -> None:
    facts = {name: result[name] for name in ("game", "opponent") if result[name]}
    facts["simulation"] = "{runs:,} runs of {periods:,} periods, seed {seed}".format(**result)
    for i, (value, mix) in enumerate(zip(result["value"] or (), result["minmax"] or ()), 1):
        facts[f"value to player {i}"] = (
            f"{shown(value)}, by playing {', '.join(map(fraction_text, mix))}"
        )
    facts |= (
        {"law": result["no_law"]} if result["no_law"] else {"agrees with the law": result["agrees"]}
    )
    print_facts(facts | ({"note": result["note"]} if result["note"] else {}))
    print_text()
    header = ["player", "quantity", "simulated", "standard error", "law"]
    lines = [
        (
            row["player"],
            row["quantity"] + (f" of {row['action']}" if row["action"] else ""),
            row["simulated"]["mean"],
            "unknown" if result["runs"] == 1 else f"{row['simulated']['stderr']:.2g}",
            row["law"],
        )
        for row in result["results"]
    ]
    width = 4 if result["no_law"] else 5
    print_table(header[:width], [line[:width] for line in lines])
