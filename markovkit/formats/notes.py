"""What a format has no place for, kept in lines that other tools skip.

A note is a line `markovkit VERSION KIND VALUE`, whose value is JSON. Each kind has the version that
introduced it, so an older markovkit refuses a file only if it would miss something.

    1 state     "rain"               the name of the next state
    1 label     ["wet", [0, 2]]      a named set of states
    2 orbits    [1, 4, 2]            the states are orbits, of these sizes if any are given
    2 variable  ["x", [0, 0, 1]]     a variable's value in each state
    2 time      "continuous"         the entries are rates
    2 rename    ["a_b", "a-b"]       a name as the file spells it, and as the chain does
    2 exact     ["0.333…", "1/3"]    a decimal in the file, and the number that it stands for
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

_VERSIONS = {
    **dict.fromkeys(("state", "label"), 1),
    **dict.fromkeys(("orbits", "variable", "time", "rename", "exact", "file"), 2),
}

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


def on_labels(chain: Chain, names: Iterable[Hashable]) -> Iterator[Note]:
    for name in names:
        yield "label", [cells.plain_name(name), chain.names.labels[name].tolist()]


def on_variables(chain: Chain) -> Iterator[Note]:
    for name, values in chain.variables.items():
        yield "variable", [name, values.tolist()]


def on_decimals(decimals: cells.Decimals) -> Iterator[Note]:
    for text, exact in decimals.rounded.items():
        yield "exact", [text, exact]


def spellings(chain: Chain) -> dict[Hashable, str]:
    """A distinct identifier for each label, reward and variable, which PRISM and Storm accept.

    >>> spellings(Chain([[1]], labels={"a-b": [0], "a_b": [], 7: [], "F": []}))
    {'a-b': 'a_b_', 'a_b': 'a_b', 7: '_7', 'F': 'F_'}
    """
    names = [*chain.names.labels, *chain.rewards, *chain.variables]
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
        """The notes `rename`, `exact` or `file`, as a mapping."""
        found = {}
        for note in self._values(kind):
            match note:
                case [str() as key, int() | str() as value]:
                    found[key] = value
                case _:
                    raise _damaged(kind, note)
        return found

    @property
    def is_continuous(self) -> bool | None:
        """None if the notes do not say."""
        if (said := self._values("time")) not in ([], ["continuous"]):
            raise _damaged("time", said)
        return True if said else None

    def exact(self, text: str) -> str:
        """A file's text, with the fractions back in place of the decimals that stood for them."""
        if not (fractions := self.pairs("exact")):
            return text
        return re.sub(r"\S+", lambda word: str(fractions.get(word[0], word[0])), text)

    def applied_to(self, chain: Chain) -> Chain:
        """The chain, once it has its own names, orbits, labels and variables again."""
        size, own = len(chain), self.pairs("rename")
        for named in (chain.names.labels, chain.rewards, chain.variables):
            _rename(named, own)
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
        for note in self._values("variable"):
            match note:
                case [str() as name, list(values)] if len(values) == size and _are_alike(values):
                    chain.variables[name] = np.array(values)
                case _:
                    raise _damaged("variable", note)
        return chain


def _rename(named: dict, own: dict[str, int | str]) -> None:
    renamed = {own.get(word, word): value for word, value in named.items()}
    named.clear()
    named.update(renamed)


def _are_integers(values: list[object], limit: float = np.inf) -> bool:
    return all(type(value) is int and 0 <= value < limit for value in values)


def _are_alike(values: list[object]) -> bool:
    return set(map(type, values)) in ({int}, {bool})


def _damaged(kind: str, note: object) -> InputError:
    return InputError(f"the note {kind:.20} {shown(note)} is damaged")
