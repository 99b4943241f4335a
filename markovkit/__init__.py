"""Markov-chain analysis in which every number is exact, proven, or labelled as a simulation."""

from importlib import import_module
from typing import TYPE_CHECKING

from markovkit.errors import InputError, MarkovkitError, PrecisionError, TooLargeError
from markovkit.numbers.bounds import Bounds

if TYPE_CHECKING:
    from markovkit import drift as drift
    from markovkit import formats as formats
    from markovkit import learning as learning
    from markovkit import plots as plots
    from markovkit import sweep as sweep
    from markovkit.chains import Chain as Chain
    from markovkit.chains import Reward as Reward
    from markovkit.formats.sequences import fit as fit
    from markovkit.process import Process as Process
    from markovkit.process.rules import Rule as Rule

# Loaded on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "fit": "formats.sequences",
    "Chain": "chains",
    "Reward": "chains",
    "Process": "process",
    "Rule": "process.rules",
}
_MODULES = ("drift", "formats", "learning", "plots", "sweep")

__all__ = ["Bounds", "InputError", "MarkovkitError", "PrecisionError", "TooLargeError", *_HOMES]


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"markovkit.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"markovkit.{name}")
    raise AttributeError(f"module 'markovkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
