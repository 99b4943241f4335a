"""Observed sequences in a table with headings.

A *long* table has a line for each observation: a state, and perhaps a time and the id of its
sequence. A *wide* table has a line for each sequence. Each of id, time and state is a *role*.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovkit.chains.fitting_data import (
    Column,
    Observations,
    as_times,
    encode,
    observe,
    split_text,
)
from markovkit.chains.labelled import heading_words
from markovkit.chains.labels import as_integer, is_missing
from markovkit.chains.states import shown
from markovkit.errors import InputError
from markovkit.formats.tables import with_decimal_point

_HEADINGS = {
    "state": {"state", "states", "status"},
    "time": {"time", "t", "date", "timestamp", "step", "period", "day", "week", "month", "year"}
    | {"wave", "visit", "datetime", "days", "years"},
    "id": {"id", "subject", "patient", "person", "user", "customer", "session", "run", "case"},
    "sequence": {"sequence", "sequences", "seq", "path", "journey"},
}


@dataclass(frozen=True)
class Choices:
    """What the user has said: the headings for some roles, and whether times give rates."""

    headings: Mapping[str, Hashable]
    rates: bool | None


def role_of(heading: Hashable) -> str | None:
    """A numbered heading, such as t1 or wave2, is one of a wide table's."""
    if re.search("[0-9]", str(heading)):
        return None
    words = heading_words(heading)
    return next(
        (role for role in ("id", "state", "time", "sequence") if words & _HEADINGS[role]), None
    )


def from_columns(table: Sequence[tuple[Hashable, Column]], choices: Choices) -> Observations:
    table = [(name, column) for name, column in table if name not in ("", "Unnamed: 0")]
    names = [name for name, _ in table]
    places: dict[str, int] = {}
    for role, name in choices.headings.items():
        if name not in names:
            raise InputError(f"there is no column {shown(name)}; the columns are {shown(names)}")
        places[role] = names.index(name)
    for role in [role for role in _HEADINGS if role not in places]:
        found = [
            k for k, name in enumerate(names) if role_of(name) == role and k not in places.values()
        ]
        if len(found) > 1 and role != "sequence":
            raise InputError(
                f"both {shown(names[found[0]])} and {shown(names[found[1]])} could hold the "
                f"{role}; name the column with {role}= or --{role}"
            )
        if found:
            places[role] = found[0]
    if "state" in places and "sequence" in places:
        places.setdefault("id", places.pop("sequence"))
    columns = {role: table[k][1] for role, k in places.items()}
    others = [column for k, (_, column) in enumerate(table) if k not in places.values()]
    if "state" in columns and ("id" in columns or "time" in columns or not others):
        return _from_long(columns, choices.rates)
    if "sequence" in columns and not others:
        return observe(
            [split_text(own) if isinstance(own, str) else own for own in columns["sequence"]]
        )
    if columns.keys() <= {"id", "time"} and len(others) == 1:
        return _from_long(columns | {"state": others[0]}, choices.rates)
    if columns.keys() <= {"id"} and _is_wide(others):
        return observe(list(map(list, zip(*others))))
    raise InputError(
        f"cannot tell what the columns {shown(names)} hold; name those of the state, the id and "
        "the time with state=, id= and time=, or --state, --id and --time, or delete the others"
    )


def _is_wide(columns: list[Column]) -> bool:
    """Do the columns hold the same kind of value, so that each could be one wave of a study?"""
    values = [set(encode(column)[0]) - {""} for column in columns]
    are_texts = {
        isinstance(as_integer(value), str)
        for own in values
        for value in own
        if not is_missing(value)
    }
    overlap = sum(map(len, values)) / max(len(set().union(*values)), 1)
    return len(columns) > 1 and len(are_texts) == 1 and overlap > 1.2


def _from_long(columns: Mapping[str, Column], rates: bool | None) -> Observations:
    states, codes = encode(columns["state"])
    names, ids = encode(columns["id"]) if "id" in columns else ((), np.zeros(len(codes), np.int32))
    if (ids < 0).any() or "" in names:
        raise InputError("each observation needs the id of its sequence, and one has none")
    times = _read_times(columns["time"]) if "time" in columns else None
    order = np.argsort(ids, kind="stable") if times is None else np.lexsort((times, ids))
    ids = ids[order]
    data = Observations(states, codes[order], np.append(0, np.bincount(ids).cumsum()))
    if times is None:
        return data
    gaps = np.diff(times[order])[ids[1:] == ids[:-1]]
    if (gaps == 0).any():
        raise InputError(
            "two observations of one sequence have the same time; if they are of two sequences, "
            "name the column that tells them apart with id= or --id"
        )
    if rates is None and len(gaps) and not _are_even(gaps.min(), gaps.max()):
        raise InputError(
            f"the times are unevenly spaced, by {gaps.min():g} to {gaps.max():g}. If every change "
            "of state is listed when it happened, ask for rates (rates=True, or --rates). To count "
            "each line as one step, give rates=False, or --steps"
        )
    return replace(data, times=times[order]) if rates else data


def _read_times(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return as_times(column)
    return as_times(np.array([with_decimal_point(str(cell)) for cell in column], object))


def _are_even(least: float, most: float) -> bool:
    """Months, quarters and years differ by a few days."""
    is_calendar = any(low <= least and most <= low + 3 for low in (28, 89, 365))
    return most <= least * (1 + 1e-6) or is_calendar
