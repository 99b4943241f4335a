"""Erev and Roth's reinforcement learning in finite games, as analysed by Beggs (2002).

`play` simulates, `law` gives the same quantities with no sampling, and `Dynamic` holds the
differential equations. Players and actions count from 0.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from markovkit.learning.games import NAMED_GAMES, Game
from markovkit.learning.laws import Law, law
from markovkit.learning.opponents import (
    BestResponse,
    Exploiter,
    FictitiousPlay,
    Fixed,
    Markov,
    Minmax,
    Periodic,
)
from markovkit.learning.players import ErevRoth, Player
from markovkit.learning.simulation import Estimate, Paths, Runs, play

if TYPE_CHECKING:
    from markovkit.learning.dynamics import Dynamic, NumericalPath
    from markovkit.learning.mean_paths import mean_path

__all__ = [
    "NAMED_GAMES",
    "BestResponse",
    "Dynamic",
    "ErevRoth",
    "Estimate",
    "Exploiter",
    "FictitiousPlay",
    "Fixed",
    "Game",
    "Law",
    "Markov",
    "Minmax",
    "NumericalPath",
    "Paths",
    "Periodic",
    "Player",
    "Runs",
    "law",
    "mean_path",
    "play",
]

# These need SymPy, which is slow to import.
_SYMBOLIC = {"Dynamic": "dynamics", "NumericalPath": "dynamics", "mean_path": "mean_paths"}


def __getattr__(name: str) -> object:
    if name not in _SYMBOLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_SYMBOLIC[name]}"), name)
