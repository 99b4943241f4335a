"""Chains, games and graphs in files. The formats of chains are listed in `chain_files`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markovkit.formats.chain_files import FORMATS as FORMATS
    from markovkit.formats.chain_files import choose_format as choose_format
    from markovkit.formats.chain_files import read_chain as read_chain
    from markovkit.formats.chain_files import require_writable as require_writable
    from markovkit.formats.chain_files import write_chain as write_chain
    from markovkit.formats.games import read_game as read_game
    from markovkit.formats.graph_files import read_graph as read_graph
    from markovkit.formats.latex import to_latex as to_latex

# Loaded on first use, so that reading a graph or a table does not load the solver.
_HOMES = {
    "FORMATS": "chain_files",
    "choose_format": "chain_files",
    "read_chain": "chain_files",
    "require_writable": "chain_files",
    "write_chain": "chain_files",
    "read_game": "games",
    "read_graph": "graph_files",
    "to_latex": "latex",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"markovkit.formats.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'markovkit.formats' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
