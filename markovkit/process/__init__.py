"""Processes on graphs: vertices hold letters, and a rule updates them at random."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markovkit.process.process import Process as Process

__all__ = ["Process"]


def __getattr__(name: str) -> type:
    """Loaded on first use, so that reading a rule does not load the solver."""
    if name == "Process":
        from markovkit.process.process import Process

        return Process
    raise AttributeError(f"module 'markovkit.process' has no attribute {name!r}")
