"""The answers of `markovkit chain`, gathered so that they print as text or as one JSON object."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from markovkit.chains import Chain
from markovkit.chains.states import State
from markovkit.cli.output import print_facts, print_json, print_table, print_text
from markovkit.errors import InputError
from markovkit.formats.chain_files import FORMATS, choose_format, write_chain

LISTED = 10  # states of a class, and classes, in text

Table = tuple[Sequence[str], Iterable[Sequence[object]], str]  # a header, rows and a title


class Report:
    """`json` and `facts` hold the same answers, under their keys and under their names in words."""

    def __init__(self, file: Path, chain: Chain, start: str | None) -> None:
        self.chain, self.given_start = chain, start
        self.json: dict[str, object] = {"file": str(file), "states": len(chain)}
        self.facts: dict[str, object] = {"file": file, "states": f"{len(chain):,}"}
        self.tables: list[Table] = []
        if chain.orbit_sizes is not None:
            self.add("lumped", "lumped", True, "yes: each state stands for its whole orbit")
        if chain.is_continuous:
            self.add("continuous", "continuous time", True)

    def add(self, key: str, name: str, value: object, text: str | None = None) -> None:
        self.json[key], self.facts[name] = value, value if text is None else text

    def print(self, as_json: bool) -> None:
        if as_json:
            print_json(self.json)
            return
        print_facts(self.facts)
        for table in self.tables:
            print_text()
            print_table(*table)

    def named(self, text: str) -> str | int:
        """A command line has only text, but a file's states may be integers."""
        names = self.chain.names
        is_integer = text.removeprefix("-").isdecimal() and len(text) <= 100
        is_text = names.find(text) is not None or text in names.labels
        return int(text) if is_integer and not is_text else text

    @cached_property
    def start(self) -> State:
        """The one state that was named, or else that is labelled init, or else the first."""
        chain, rows = self.chain, [0]
        if self.given_start is not None:
            rows = chain.names.select(self.named(self.given_start), "start").tolist()
        elif len(chain.names.labels.get("init", ())):
            rows = chain.names.labels["init"].tolist()
        if len(rows) != 1:
            name = self.given_start or "init"
            raise InputError(f"{name!r} names {len(rows):,} states; give one with --start")
        state = chain.states[rows[0]]
        text = str(state)
        if self.given_start is None and set(chain.row_at(rows[0])) <= {rows[0]}:
            text += ", which the chain never leaves; choose another with --start"
        self.add("start", "start", state, text)
        return state

    def write(self, path: Path, format: str | None, sparse: bool) -> None:
        chain = self.chain
        files = list(map(str, write_chain(chain, path, format, sparse=sparse)))
        self.add("files", "written to", files, ", ".join(files))
        held: dict[str, Sequence[object]] = {
            "labels": list(chain.names.labels),
            "variables": list(chain.variables),
            "rewards": list(chain.rewards),
        }
        for kind, named in held.items():
            if named and kind not in FORMATS[choose_format(path, format)].keeps:
                note = f"{some(named)}; .drn and .tra can hold them"
                self.add(f"{kind}_not_written", f"{kind} not written", named, note)


def some(items: Sequence[object], count: int = 0) -> str:
    """The first few, and their `count` if there are more."""
    count = max(count, len(items))
    more = f", ... ({count:,} in all)" if count > LISTED else ""
    return ", ".join(map(str, items[:LISTED])) + more if items else "none"
