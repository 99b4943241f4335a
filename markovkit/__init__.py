"""Markov-chain analysis in which every number is exact, proven, or labelled as a simulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from markovkit.errors import InputError, MarkovkitError, PrecisionError, TooLargeError
from markovkit.numbers.bounds import Bounds

if TYPE_CHECKING:
    from markovkit.chains import Chain as Chain
    from markovkit.process import Process as Process
    from markovkit.process.rules import Rule as Rule

# Loaded on first use, so that a command pays only for the libraries that it needs.
_CLASSES = {"Chain": "chains", "Process": "process", "Rule": "process.rules"}
_MODULES = ("drift", "formats", "learning", "plots", "sweep")

__all__ = ["Bounds", "InputError", "MarkovkitError", "PrecisionError", "TooLargeError", *_CLASSES]


def __getattr__(name: str) -> Any:
    if name in _CLASSES:
        return getattr(import_module(f"markovkit.{_CLASSES[name]}"), name)
    if name in _MODULES:
        return import_module(f"markovkit.{name}")
    raise AttributeError(f"module 'markovkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
