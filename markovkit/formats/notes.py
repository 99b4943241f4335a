"""What a format has no place for, kept in lines that other tools skip.

A note is a line `markovkit VERSION KIND VALUE`, whose value is JSON. Each kind has the version that
introduced it, so an older markovkit refuses a file only if it would miss something.

    1 state     "rain"               the name of the next state
    1 label     ["wet", [0, 2]]      a named set of states
    2 orbits    [1, 4, 2]            the states are orbits, of these sizes if any are given
    2 rename    ["a_b", "a-b"]       a label or reward as the file spells it, and its own name
    2 file      ["x.lab", "9f3c…"]   a file that was written with this one, and its digest
"""

import json
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np

from markovkit.chains import Chain
from markovkit.chains.states import shown
from markovkit.errors import InputError
from markovkit.formats import cells
from markovkit.formats.stored_orbits import mark_orbits, written_sizes

Note = tuple[str, object]

_VERSIONS = {"state": 1, "label": 1, "orbits": 2, "rename": 2, "file": 2}

# PRISM's reserved words. Storm's parser of properties shares many of them.
_RESERVED = """
    A bool C clock const csg ctmc ctmdp double dtmc E endinit endinvariant endmodule endobservables
    endplayer endrewards endsystem F false filter formula func G global I idtmc imdp int invariant
    ipomdp label lts ma max mdp min module nondeterministic observable observables of P player Pmax
    Pmin pomdp popta prob probabilistic pta R rate rewards Rmax Rmin S smg stochastic system true U
    W X
"""


def lines(notes: Iterable[Note], prefix: str = "") -> Iterator[str]:
    for kind, value in notes:
        yield f"{prefix}markovkit {_VERSIONS[kind]} {kind} {json.dumps(value)}\n"


def on_states(chain: Chain) -> Iterator[Note]:
    if chain.orbit_sizes is not None:
        yield "orbits", written_sizes(chain)
    for name in cells.state_names(chain) or ():
        yield "state", name


def on_labels(chain: Chain) -> Iterator[Note]:
    for name, rows in chain.names.labels.items():
        yield "label", [cells.plain_name(name), rows.tolist()]


def spellings(names: Iterable[Hashable]) -> dict[Hashable, str]:
    """A distinct identifier for each name, which PRISM and Storm accept.

    >>> spellings(["a-b", "a_b", 7, "F"])
    {'a-b': 'a_b_', 'a_b': 'a_b', 7: '_7', 'F': 'F_'}
    """
    spelt = {name: re.sub("^(?=[0-9]|$)|[^A-Za-z0-9_]", "_", str(name)) for name in names}
    reserved = set(_RESERVED.split())
    legal = {word for name, word in spelt.items() if word == name} - reserved
    taken = legal | reserved | {"init", "deadlock"}
    for name, word in spelt.items():
        if name not in legal:
            while word in taken:
                word += "_"
            taken.add(word)
            spelt[name] = word
    return spelt


def on_spellings(spelt: dict[Hashable, str]) -> Iterator[Note]:
    for name, word in spelt.items():
        if word != name:
            yield "rename", [word, cells.plain_name(name)]


class Notes:
    """The notes among a text's lines, each checked when it is asked for."""

    def __init__(self, text: str = "", prefix: str = "") -> None:
        self._texts: dict[str, list[str]] = {kind: [] for kind in _VERSIONS}
        pattern = rf"^{prefix}markovkit ([0-9]+) (\w+) (.*)"
        for version, kind, value in re.findall(pattern, text, re.MULTILINE):
            if version not in ("1", "2"):
                raise InputError("a later version of markovkit wrote it; upgrade to read it")
            if kind not in _VERSIONS:
                raise _damaged(kind, value)
            self._texts[kind].append(value)

    def _values(self, kind: str) -> list[object]:
        try:
            return json.loads(f"[{','.join(self._texts[kind])}]")
        except (ValueError, RecursionError) as error:
            raise InputError(f"a note of the kind {kind!r} is damaged: {error}") from error

    def states(self, size: int) -> Sequence[object]:
        if not (names := self._values("state")):
            return range(size)
        if not set(map(type, names)) <= {int, str}:
            raise InputError("the names of the states are damaged: each must be an integer or text")
        if len(names) != size:
            raise InputError(f"{len(names):,} states are named, but the matrix has {size:,}")
        return names

    def pairs(self, kind: str) -> dict[str, int | str]:
        """The notes `rename` or `file`, as a mapping."""
        found = {}
        for note in self._values(kind):
            match note:
                case [str() as key, int() | str() as value]:
                    found[key] = value
                case _:
                    raise _damaged(kind, note)
        return found

    def applied_to(self, chain: Chain) -> Chain:
        """The chain, after its orbits and its labels are put on it."""
        size = len(chain)
        for note in self._values("orbits"):
            match note:
                case list(sizes) if len(sizes) in (0, size) and _are_integers(sizes):
                    mark_orbits(chain, sizes)
                case _:
                    raise _damaged("orbits", note)
        for note in self._values("label"):
            match note:
                case [int() | str() as name, list(rows)] if _are_integers(rows, size):
                    chain.names.labels[name] = np.unique(np.array(rows, np.int64))
                case _:
                    raise _damaged("label", note)
        return chain


def _are_integers(values: list[object], limit: float = np.inf) -> bool:
    return all(type(value) is int and 0 <= value < limit for value in values)


def _damaged(kind: str, note: object) -> InputError:
    return InputError(f"the note {kind:.20} {shown(note)} is damaged")
