"""Observed sequences in a table with headings.

A *long* table has a line for each observation: a state, and perhaps a time and the id of its
sequence. A *wide* table has a line for each sequence. Each of id, time and state is a *role*.
"""

import re
from collections import Counter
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
from markovkit.chains.labelled import heading_words, list_columns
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
_DURATIONS = {"duration", "holding", "sojourn", "dwell", "spent", "stay"}

Table = Sequence[tuple[Hashable, Column]]


@dataclass(frozen=True)
class Choices:
    """What the user has said: the headings for some roles, and what the times mean."""

    headings: Mapping[str, Hashable]
    rates: bool | None
    period: float | None


def role_of(heading: Hashable) -> str | None:
    """A numbered heading, such as t1 or wave2, is one of a wide table's."""
    words = heading_words(heading)
    if re.search("[0-9]", str(heading)) or words & _DURATIONS:
        return None
    return next(
        (role for role in ("id", "state", "time", "sequence") if words & _HEADINGS[role]), None
    )


def from_columns(table: Table, choices: Choices) -> Observations:
    table = [(name, column) for name, column in table if name not in ("", "Unnamed: 0")]
    names = [name for name, _ in table]
    if not choices.headings and (pair := _pairs(table)):
        return observe(list(map(list, zip(*pair))))
    places = _roles(names, choices)
    columns = {role: table[k][1] for role, k in places.items()}
    others = [own for k, own in enumerate(table) if k not in places.values()]
    if "state" in columns and ("id" in columns or "time" in columns or not others):
        return _from_long(columns, others, choices)
    if "sequence" in columns and not others:
        return observe(
            [split_text(own) if isinstance(own, str) else own for own in columns["sequence"]]
        )
    if columns.keys() <= {"id", "time"} and len(others) == 1:
        return _from_long(columns | {"state": others[0][1]}, [], choices)
    if columns.keys() <= {"id"} and _is_wide([column for _, column in others]):
        _require_waves(others)
        return observe(list(map(list, zip(*(column for _, column in others)))))
    raise InputError(
        f"cannot tell what the columns {shown(names)} hold; name those of the state, the id and "
        "the time with state=, id= and time=, or --state, --id and --time, or delete the others"
    )


def _pairs(table: Table) -> list[Column] | None:
    """The two states of each step, if the table is a list of steps."""
    found = len(table) <= 3 and list_columns([str(name) for name, _ in table], rates=False)
    if not found or not _is_wide(pair := [table[found[0]][1], table[found[1]][1]]):
        return None
    if found[2] is not None:
        raise InputError(
            "it lists transitions with their numbers, and not observations; read it as a chain, "
            "and normalize counts"
        )
    return pair


def _roles(names: list[Hashable], choices: Choices) -> dict[str, int]:
    """The place of the column that has each role."""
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
    return places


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


def _require_waves(table: Table) -> None:
    """A column such as sex is no wave: it is not numbered like the rest, or shares no value."""
    headings = [str(name) for name, _ in table]
    stems = [re.sub("[0-9]+", "#", name) for name in headings]
    stem, count = Counter(stems).most_common(1)[0]
    if count > 1 and stem.count("#") == 1:
        odd = [name for name, own in zip(headings, stems) if own != stem]
        numbers = [int(re.sub("[^0-9]", "", name) or 0) for name in headings]
    else:
        values = [set(encode(column)[0]) for _, column in table]
        seen = Counter(value for own in values for value in own)
        odd = [name for name, own in zip(headings, values) if all(seen[x] == 1 for x in own)]
        numbers = []
    if odd:
        raise InputError(
            f"the column {shown(odd[0])} is unlike the others; delete it, or name it with id= or "
            "--id. If it holds states, head the columns t1, t2 and so on"
        )
    if numbers != sorted(numbers):
        raise InputError(
            f"the columns {shown(headings)} are out of order; number and sort them by time"
        )


def _from_long(columns: Mapping[str, Column], others: Table, choices: Choices) -> Observations:
    states, codes = encode(columns["state"])
    names, ids = encode(columns["id"]) if "id" in columns else ((), np.zeros(len(codes), np.int32))
    if (ids < 0).any() or any(name in ("", "NA") for name in names):
        raise InputError("each observation needs the id of its sequence, and one has none")
    times = _read_times(columns["time"]) if "time" in columns else None
    order = np.argsort(ids, kind="stable") if times is None else np.lexsort((times, ids))
    data = Observations(states, codes[order], np.append(0, np.bincount(ids).cumsum()))
    is_inside = np.diff(ids[order]) == 0
    if times is None:
        _require_no_clock(others, order, is_inside)
        return data
    gaps = np.diff(times[order])
    if (gaps[is_inside] == 0).any():
        raise InputError(
            "two observations of one sequence have the same time; if they are of two sequences, "
            "name the column that tells them apart with id= or --id"
        )
    is_even = _are_even(gaps[is_inside])
    if "id" not in columns and not is_even:
        _require_one_sequence(times, others)
    if choices.rates or choices.period:
        return replace(data, times=times[order])
    if choices.rates is None and not is_even:
        raise InputError(
            f"the times are unevenly spaced, by {gaps[is_inside].min():g} to "
            f"{gaps[is_inside].max():g}. If every change of state is listed when it happened, ask "
            "for rates (rates=True, or --rates). If regular observations were skipped, give the "
            "time between two (period=, or --period). To count each line as one step, give "
            "rates=False, or --steps"
        )
    return data


def in_periods(data: Observations, period: float) -> Observations:
    """Without times, but with a missing observation wherever some were skipped."""
    assert data.times is not None
    gaps = np.diff(data.times)
    gaps[data.starts[1:-1] - 1] = period
    is_skip = gaps > 1.5 * period
    if not _are_even(np.append(gaps[~is_skip], period)):
        odd = max(gaps[~is_skip], key=lambda gap: abs(gap - period))
        raise InputError(f"two observations are {odd:g} apart, but the period is {period:g}")
    skips = np.flatnonzero(is_skip) + 1
    starts = data.starts + skips.searchsorted(data.starts)
    return Observations(data.states, np.insert(data.codes, skips, -1), starts)


def _require_no_clock(others: Table, order: np.ndarray, is_inside: np.ndarray) -> None:
    """The lines are taken in their own order, so no column may suggest another."""
    for name, column in others:
        try:
            gaps = np.diff(_read_times(column)[order])[is_inside]
        except InputError:
            continue
        if gaps.all() and (gaps < 0).any() and not heading_words(name) & _DURATIONS:
            raise InputError(
                f"the column {shown(name)} could hold times, and is not in order; name it with "
                "time= or --time, or delete it"
            )


def _require_one_sequence(times: np.ndarray, others: Table) -> None:
    """Uneven times of several sequences would mix unseen."""
    for name, column in others:
        if 1 < len(encode(column)[0]) <= len(times) / 2:
            raise InputError(
                f"the column {shown(name)} could tell sequences apart; name it with id= or --id, "
                "or delete it"
            )
    if (np.diff(times) < 0).any() and (np.diff(times) > 0).any():
        raise InputError(
            "the times are out of order, so they could be durations, or of several sequences. "
            "Give the time at which each state began, and add a column of ids or sort the lines"
        )


def _read_times(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return as_times(column)
    return as_times(np.array([with_decimal_point(str(cell)) for cell in column], object))


def _are_even(gaps: np.ndarray) -> bool:
    """Months, quarters and years differ by a few days."""
    least, most = gaps.min(initial=np.inf), gaps.max(initial=0)
    is_calendar = any(low <= least and most <= low + 3 for low in (28, 89, 365))
    return bool(most <= least * (1 + 1e-6) or is_calendar)
