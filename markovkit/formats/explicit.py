"""PRISM's and Storm's explicit files: transitions in NAME.tra, and sets of states in NAME.lab.

               PRISM                          Storm
    .tra       states transitions             dtmc
               i j p [action]                 i j p
    .lab       0="init" 1="goal"              #DECLARATION, the names, #END
               state: index index             state name name

Neither names its states. Our names go in NAME.sta, under a header that marks the file as ours.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from markovkit.chains import Chain
from markovkit.chains.states import shown
from markovkit.errors import InputError
from markovkit.files import read_text
from markovkit.formats import cells
from markovkit.formats.listing import Lines, require_count, require_states, whole_number

_HEADER = re.compile(r"(?P<comments>(?:[ \t]*(?:#.*)?\n)*+)(?P<line>.*)\n")
_NAMES_HEADER = "(markovkit_state_1)\n"
_OTHER_MODELS = {
    "mdp": "an MDP (a Markov decision process)",
    "ctmc": "a CTMC (a continuous-time chain)",
    "ma": "a Markov automaton (MA)",
    "pomdp": "a POMDP",
}


def beside(path: Path, suffix: str) -> Path:
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)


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
    chain = listing.to_chain(_read_names(beside(path, ".sta"), size), normalize)
    if (labels := beside(path, ".lab")).exists():
        try:
            chain.names.labels.update(_read_labels(read_text(labels), size))
        except InputError as error:
            raise InputError(f"in {labels.name} beside it, {error}") from error
    return chain


def _read_header(comments: str, line: str) -> list[Any]:
    """PRISM's two counts, or none for Storm."""
    words = line.lower().split()
    counts = [whole_number(word) for word in words]
    declared = re.search(r"#\s*transitions\s*\((\w+)\)", comments.lower())
    kind = declared[1] if declared else words[0] if words and words[0] in _OTHER_MODELS else "dtmc"
    if kind != "dtmc":
        model = _OTHER_MODELS.get(kind, f"a model of type {kind.upper():.20}")
        raise InputError(f"it holds {model}; markovkit reads only discrete-time chains (DTMC)")
    if words == ["dtmc"]:
        return []
    if len(counts) == 2 and None not in counts:
        return counts
    expected = "a chain opens with 'dtmc' (Storm) or with 'states transitions' (PRISM)"
    if len(counts) in (3, 4) and None not in counts:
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


def has_our_names(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(100) == _NAMES_HEADER


def _read_names(path: Path, size: int) -> Sequence[Any]:
    if not has_our_names(path):
        return range(size)
    names = re.findall(r"^[0-9]+:\((.*)\)$", read_text(path), re.MULTILINE)
    try:
        return cells.checked_names(cells.read_json(f"[{','.join(names)}]"), size)
    except InputError as error:
        raise InputError(f"in {path.name} beside it, {error}") from error


def write(chain: Chain, path: Path, storm: bool) -> dict[Path, Iterator[str]]:
    """The contents of each file."""
    files = {path: _transitions(chain, storm), beside(path, ".lab"): _labels(chain, storm)}
    if names := cells.state_names(chain):
        lines = [f"{state}:({json.dumps(name)})\n" for state, name in enumerate(names)]
        files[beside(path, ".sta")] = iter([_NAMES_HEADER, *lines])
    return files


def _transitions(chain: Chain, storm: bool) -> Iterator[str]:
    yield "dtmc\n" if storm else f"{len(chain)} {chain.weights.transitions}\n"
    yield from cells.entry_lines(chain, cells.decimal if storm else cells.fraction)


def _labels(chain: Chain, storm: bool) -> Iterator[str]:
    labels = {"init": np.array([0])}  # both tools need an initial state
    labels.update((str(name), rows) for name, rows in chain.names.labels.items())
    held = defaultdict(list)
    for index, (name, rows) in enumerate(labels.items()):
        if not re.fullmatch(r'[^\s"#]+', name):
            raise InputError(
                f"a .lab file cannot hold the label {shown(name)}: it allows no space, quote or #"
            )
        for state in rows.tolist():
            held[state].append(name if storm else str(index))
    if storm:
        yield f"#DECLARATION\n{' '.join(labels)}\n#END\n"
    else:
        yield " ".join(f'{index}="{name}"' for index, name in enumerate(labels)) + "\n"
    for state in sorted(held):
        yield f"{state}{'' if storm else ':'} {' '.join(held[state])}\n"
