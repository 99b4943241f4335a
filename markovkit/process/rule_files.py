"""A rule's JSON: a bare table, or an object with a `table` and the options of `Rule`.

Version 1 has no options. Other keys are notes, unless one looks like a slip for an option.
"""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import TypedDict

from markovkit.errors import InputError
from markovkit.files import parse_json
from markovkit.process.chances import number_text
from markovkit.process.letters import Letters
from markovkit.process.rule_rows import Table

_OPTIONS = "states", "rates", "fitness", "start", "until"
_NOTES = "name", "comment", "comments", "description", "note", "notes", "remark", "source"


class Arguments(TypedDict):
    """`Rule` itself checks the table, the states and the fitness."""

    table: Mapping[str, object]
    name: str
    states: str | None
    rates: bool
    fitness: Mapping[str, object] | None
    start: str | None
    until: str | None


def table_text(pairs: Table, letters: Letters) -> dict[str, dict[str, str]]:
    return {
        letters.spell(pair): {letters.spell(outcome): number_text(p) for outcome, p in row.items()}
        for pair, row in pairs.items()
    }


def arguments(document: object, name: str) -> Arguments:
    if isinstance(document, str):
        document = parse_json(document, f"the rule {name}")
    if not isinstance(document, Mapping):
        raise InputError("the rule must be a table whose keys are pairs such as +- or CD")
    keys = {str(key).lower(): value for key, value in document.items()}
    if "table" not in keys:
        if options := [key for key in _OPTIONS if key in keys]:
            raise InputError(f'a rule with "{options[0]}" needs its rows under the key "table"')
        rows = {k: row for k, row in document.items() if str(k).lower().strip("_") not in _NOTES}
        keys = {"table": rows, "name": keys.get("name", name)}
    elif len(keys) < len(document):
        raise InputError("the rule lists one key twice, in different letter case")
    if str(version := keys.get("version", 1)) not in ("1", "2"):
        raise InputError(f"the rule has format version {version}; only 1 and 2 are read")
    for key in keys.keys() - set(_OPTIONS):
        if meant := get_close_matches(key, _OPTIONS, cutoff=0.8):
            raise InputError(f"the rule has the unknown key {key!r}. Did you mean {meant[0]}?")
    rates, start, until = keys.get("rates", False), keys.get("start"), keys.get("until")
    if not isinstance(rates, bool):
        raise InputError('in a rule, "rates" must be true or false')
    if not (isinstance(start, str | None) and isinstance(until, str | None)):
        raise InputError('in a rule, "start" and "until" must be text')
    return Arguments(
        table=keys["table"],
        name=str(keys.get("name", name)),
        states=keys.get("states"),
        rates=rates,
        fitness=keys.get("fitness"),
        start=start,
        until=until,
    )
