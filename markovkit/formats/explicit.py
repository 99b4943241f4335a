"""PRISM's and Storm's explicit files: transitions in NAME.tra, and sets of states in NAME.lab.

               PRISM                          Storm
    .tra       states transitions             dtmc
               i j p [action]                 i j p
    .lab       0="init" 1="goal"              #DECLARATION, the names, #END
               state: index index             state name name

Neither names its states, so our names go in NAME.markovkit (see `side_files`).
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

import numpy as np

from markovkit.chains import Chain
from markovkit.chains.states import shown
from markovkit.errors import InputError
from markovkit.files import read_text
from markovkit.formats import cells, notes
from markovkit.formats.listing import Lines, require_count, require_states, whole_number
from markovkit.formats.side_files import SideFiles, blaming

_HEADER = re.compile(r"(?P<comments>(?:[ \t]*(?:#.*)?\n)*+)(?P<line>.*)\n")
_OTHER_MODELS = {
    "mdp": "an MDP (a Markov decision process)",
    "ctmc": "a CTMC (a continuous-time chain)",
    "ma": "a Markov automaton (MA)",
    "pomdp": "a POMDP",
}


def read(path: Path, text: str, normalize: bool, transpose: bool, compiled: bool) -> Chain:
    if not (header := _HEADER.match(text)):
        raise InputError("the file is empty: a chain needs at least one state")
    counts = _read_header(header["comments"], header["line"])
    if counts:
        size = require_states(counts[0])
        listing = Lines("#", size=size, actions=True).read(text, header.end(), compiled)
        require_count(len(listing), counts[1])
    else:
        listing = Lines("#").read(text, header.end(), compiled)
        last = max(listing.sources.max(initial=-1), listing.targets.max(initial=-1))
        size = require_states(int(last) + 1)
    listing = (listing.transposed() if transpose else listing).with_loops(size)
    beside = SideFiles(path)
    ours = beside.notes(text)
    chain = ours.applied_to(listing.to_chain(ours.states(size), normalize))
    if file := beside.found.get(".lab"):
        own_names = ours.pairs("rename")
        with blaming(file):
            for word, rows in _read_labels(read_text(file), size).items():
                chain.names.labels[own_names.get(word, word)] = rows
    return chain


def _read_header(comments: str, line: str) -> list[int]:
    """PRISM's two counts, or none for Storm."""
    words = line.lower().split()
    counts = [count for word in words if (count := whole_number(word)) is not None]
    declared = re.search(r"#\s*transitions\s*\((\w+)\)", comments.lower())
    kind = declared[1] if declared else words[0] if words and words[0] in _OTHER_MODELS else "dtmc"
    if kind != "dtmc":
        model = _OTHER_MODELS.get(kind, f"a model of type {kind.upper():.20}")
        raise InputError(f"it holds {model}; markovkit reads only discrete-time chains (DTMC)")
    if words == ["dtmc"]:
        return []
    if len(counts) == len(words) == 2:
        return counts
    expected = "a chain opens with 'dtmc' (Storm) or with 'states transitions' (PRISM)"
    if len(counts) == len(words) in (3, 4):
        model = _OTHER_MODELS["mdp" if len(counts) == 3 else "pomdp"]
        raise InputError(f"its header has {len(counts)} counts, which mark {model}; {expected}")
    raise InputError(f"its header is {shown(line)}, but {expected}")


def _read_labels(text: str, size: int) -> dict[str, np.ndarray]:
    if storm := re.match(r"\s*#DECLARATION\b(.*?)#END\b", text, re.DOTALL | re.IGNORECASE):
        names, body = {name: name for name in storm[1].split()}, text[storm.end() :]
    elif not (prism := _HEADER.match(text + "\n")):
        return {}
    elif re.fullmatch(r'(\s*[0-9]+="[^"]*")+\s*', prism["line"]):
        names, body = dict(re.findall(r'([0-9]+)="([^"]*)"', prism["line"])), text[prism.end() :]
        body = body.replace(":", " ")
    else:
        raise InputError("""the header is neither '#DECLARATION ... #END' nor '0="init" ...'""")
    alike = defaultdict(list)  # few sets of labels occur, so each is split only once
    for line in body.replace("\t", " ").split("\n"):
        state, _, keys = line.lstrip().partition(" ")
        alike[keys].append(state)
    members = {name: [np.empty(0, np.int64)] for name in names.values()}
    for keys, listed in alike.items():
        if len(states := _read_states(listed, size)):
            for key in keys.split():
                if key not in names:
                    raise InputError(f"state {states[0]} has the undeclared label {shown(key)}")
                members[names[key]].append(states)
    return {name: _in_order(np.concatenate(parts)) for name, parts in members.items()}


def _in_order(states: np.ndarray) -> np.ndarray:
    states.sort(kind="stable")  # quick on the sorted runs that files hold
    return states[np.diff(states, prepend=-1) > 0]


def _read_states(words: list[str], size: int) -> np.ndarray:
    if re.fullmatch("[0-9]*", "".join(words)):
        states = np.fromstring(" ".join(words).strip(), np.float64, sep=" ")
        if states.max(initial=0) < size:
            return states.astype(np.int64)
    kept = [word for word in words if word and not word.startswith("#")]
    for word in kept:
        if (state := whole_number(word)) is None or state >= size:
            raise InputError(f"a line names state {shown(word)}; the states are 0 to {size - 1}")
    return np.array(kept, np.int64)


def write(chain: Chain, path: Path, storm: bool) -> dict[Path, Iterable[str] | None]:
    """The contents of each file, or None for one that must go."""
    spelt = notes.spellings(chain.names.labels)
    texts = {".tra": list(_transitions(chain, storm)), ".lab": list(_labels(chain, spelt, storm))}
    return SideFiles(path).replaced_by(texts, [*notes.on_spellings(spelt), *notes.on_states(chain)])


def _transitions(chain: Chain, storm: bool) -> Iterator[str]:
    yield "dtmc\n" if storm else f"{len(chain)} {chain.weights.transitions}\n"
    yield from cells.entry_lines(chain, cells.decimal if storm else cells.fraction)


def _labels(chain: Chain, spelt: dict[Hashable, str], storm: bool) -> Iterator[str]:
    labels = {"init": np.array([0])}  # both tools need an initial state
    labels.update((spelt[name], rows) for name, rows in chain.names.labels.items())
    held = defaultdict(list)
    for index, (name, rows) in enumerate(labels.items()):
        for state in rows.tolist():
            held[state].append(name if storm else str(index))
    if storm:
        yield f"#DECLARATION\n{' '.join(labels)}\n#END\n"
    else:
        yield " ".join(f'{index}="{name}"' for index, name in enumerate(labels)) + "\n"
    for state in sorted(held):
        yield f"{state}{'' if storm else ':'} {' '.join(held[state])}\n"
