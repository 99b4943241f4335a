"""What the checks share: reading printed formulas, and judging simulated trends."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import sympy

from markovkit.learning import Estimate, Game, Player, Runs, play
from verify.rows import Row, judged

SEED = 2002
ERRORS = 4  # standard errors that a simulated difference must exceed, or stay within
HORIZONS = 100, 3_000, 100_000
RUNS_PER_LIMIT = 1_024  # the distances have heavy tails

Distance = Callable[[Runs], np.ndarray]


def formula(text: str, **values: object) -> sympy.Expr:
    """A formula of `Printed`, with these values for its names."""
    return sympy.parse_expr(text, values)


def positive(names: str) -> tuple[sympy.Symbol, ...]:
    return sympy.symbols(names, positive=True)


def same(first: sympy.Expr, second: sympy.Expr) -> bool:
    """Are two rational functions identical?"""
    return sympy.expand(sympy.numer(sympy.together(first - second))) == 0


def above(values: np.ndarray, bound: float = 0) -> bool:
    """Is the mean over runs clearly above the bound?"""
    mean, stderr = Estimate.of(values)
    return bool(mean - ERRORS * stderr > bound)


def shown(values: np.ndarray) -> str:
    """The mean over runs ± its standard error."""
    mean, stderr = Estimate.of(values)
    return f"{mean:.4g} ± {stderr:.2g}"


def falls(distances: Sequence[np.ndarray], share: float) -> bool:
    """Do the distances clearly fall at each step, and end below `share` of the first?"""
    steps = all(above(before - after) for before, after in zip(distances, distances[1:]))
    return steps and above(share * distances[0] - distances[-1])


def horizons(game: Game, *players: Player) -> list[Runs]:
    """The same runs, stopped at each of the HORIZONS."""
    return [play(game, *players, periods=n, runs=RUNS_PER_LIMIT, seed=SEED) for n in HORIZONS]


def limit(
    claim: str,
    printed: str,
    samples: list[Runs],
    distances: Mapping[str, Distance],
    share: float = 0.5,
) -> Row:
    """A limit theorem, illustrated: each named distance from the limit must keep falling."""
    series = {name: list(map(distance, samples)) for name, distance in distances.items()}
    found = "; ".join(f"{name}: {', '.join(map(shown, own))}" for name, own in series.items())
    return judged(
        claim,
        "consistent",
        holds=all(falls(own, share) for own in series.values()),
        printed=printed,
        found=f"{found} (after {', '.join(f'{runs.periods:,}' for runs in samples)} periods)",
    )
