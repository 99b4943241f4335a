"""A table whose rows and columns have labels of their own, and the square matrix that it means.

Rows and columns are matched by label, so the table need not be square. Totals are dropped. A state
with no row, or a row of zeros, is absorbing, unless its label looks like a mistake.
"""

import re
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovkit.chains.exact_array import ExactArray
from markovkit.chains.labels import (
    Labels,
    abbreviations,
    is_missing,
    is_total,
    matched,
    respellings,
    slips,
)
from markovkit.chains.rows import Values
from markovkit.chains.states import shown
from markovkit.errors import InputError

_FROM = {"from", "source", "src", "origin", "current", "previous", "prev", "before", "start", "old"}
_TO = {"to", "target", "dst", "dest", "destination", "next", "after", "end", "new"}
_VALUES = (  # if a list has several such columns, the earliest kind is read
    {"probability", "probabilities", "prob", "p", "proportion", "percent", "percentage"},
    {"count", "counts", "freq", "frequency", "n", "size", "transitions"},
    {"rate", "rates", "intensity"},
    {"weight", "value"},
)
INDEX_PAIRS = (("i", "j"), ("row", "col"), ("row", "column"))
_NUMBERED = re.compile(r"(.*?[a-z])[\W_]*?([+-]?[0-9])?\)?")  # Var1, t0, state(t+1)


@dataclass(frozen=True)
class Labelled:
    """values[k] is in the row rows[sources[k]] and the column columns[targets[k]]. None is zero."""

    rows: Labels
    columns: Labels
    sources: np.ndarray
    targets: np.ndarray
    values: Values

    def transposed(self) -> "Labelled":
        return Labelled(self.columns, self.rows, self.targets, self.sources, self.values)

    def square(
        self, rates: bool, confirmed: Collection[Hashable], how: Callable[[Labels], str]
    ) -> tuple["Labelled", list[Hashable]]:
        """The table with all states as its rows and its columns, and the states with no entries.

        `how(labels)` says how the user puts labels among the `confirmed` absorbing states.
        """
        table = self._without_totals()
        if not rates:
            table._require_no_totals()
        rows, columns = matched(table.rows, table.columns)
        numbers = {state: k for k, state in enumerate(dict.fromkeys([*rows, *columns]))}
        states = list(numbers)
        if len(set(rows)) < len(rows):
            raise InputError("two of the rows' labels are the same but for their spelling")
        targets = np.array([numbers[label] for label in columns], np.int64)[table.targets]
        idle = np.flatnonzero(np.bincount(table.sources, minlength=len(states)) == 0)
        absorbing = [states[k] for k in idle]
        # Among rates, a row of zeros is the usual way to say that a state absorbs.
        doubtful = states[len(rows) :] if rates else absorbing
        doubts = replace(table, rows=rows, columns=columns)._doubts(doubtful, states, rates)
        if unconfirmed := [label for label in doubts if not {label, str(label)} & set(confirmed)]:
            raise InputError(
                f"{shown(unconfirmed[0])} has no entries of its own, so it would be an absorbing "
                f"state, but {doubts[unconfirmed[0]]}. If the table is right, {how(unconfirmed)}"
            )
        return Labelled(states, states, table.sources, targets, table.values), absorbing

    def require_no_split_row(self) -> None:
        """A slip in a row's label takes entries from the true row. Counts would not show it."""
        rows, columns = matched(self.rows, self.columns)
        if not (unreached := list(set(rows) - set(columns))):
            return
        doubts = {
            label: f"a slip for {shown(true)}"
            for label, true in respellings(unreached, rows).items()
        }
        doubts |= {label: "a missing value" for label in unreached if is_missing(label)}
        if doubts:
            label = min(doubts, key=str)
            raise InputError(
                f"nothing leads to {shown(label)}, and it looks like {doubts[label]}. If it is a "
                "state, list a transition of 0 from it to itself"
            )

    def require_one_meaning(self, heading: str, rates: bool) -> None:
        """For a list whose entries stand under this heading, and are taken as `rates` or not."""
        totals = np.add(*self._split(0))
        if _are_distributions(totals):
            if rates and heading.lower() not in _VALUES[2]:
                raise InputError(
                    f"the entries under {shown(heading)} add up as probabilities do; call that "
                    "column 'probability', or just 'rate' if time is continuous"
                )
            return
        if rates or not (heading_words(heading) & _VALUES[0] and totals.max() > 1.5):
            return
        # With a matrix for each year or group, normalizing would average them.
        pairs, counts = np.unique(
            self.sources * len(self.columns) + self.targets, return_counts=True
        )
        if counts.max() > 1:
            row, column = divmod(int(pairs[counts.argmax()]), len(self.columns))
            raise InputError(
                f"it has {counts.max()} probabilities from {shown(self.rows[row])} to "
                f"{shown(self.columns[column])}, so it seems to hold several matrices; keep the "
                "lines of one. If the entries are counts, call their column 'count'"
            )

    def _doubts(self, doubtful: Labels, states: Labels, rates: bool) -> dict[Hashable, str]:
        if len(self.rows) > 1 and set(self.rows).isdisjoint(self.columns):
            rows, columns = shown(list(self.rows)), shown(list(self.columns))
            doubt = f"none of the columns {columns} is among the rows {rows}; label them alike"
            return dict.fromkeys(self.columns, doubt)
        alike = slips(doubtful, states)
        if rowless := [label for label in states[len(self.rows) :] if isinstance(label, str)]:
            unreached = [row for row in set(self.rows) - set(self.columns) if isinstance(row, str)]
            alike |= abbreviations(rowless, unreached)
            alike |= {full: short for short, full in abbreviations(unreached, rowless).items()}
        doubts = {
            label: f"it looks like a slip for {shown(other)}; spell them alike"
            for label, other in alike.items()
        }
        for label in doubtful:
            if is_missing(label):
                doubts[label] = "it looks like a missing value; delete it"
            elif is_total(label) or (not rates and self._is_extra(label)):
                doubts[label] = "its column looks like a total or a remark; delete it"
        return doubts

    def _split(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's entry in one column, and the sum of its other entries. Symbols give NaN."""
        values, is_own = _floats(self.values), self.targets == column
        own = np.bincount(self.sources[is_own], values[is_own], len(self.rows))
        return own, np.bincount(self.sources[~is_own], values[~is_own], len(self.rows))

    def _is_extra(self, label: Hashable) -> bool:
        """Is it an outer column, such as a sample size, that the rows are complete without?"""
        if len(self.rows) < 2 or len(self.columns) < 3:
            return False
        if label not in (self.columns[0], self.columns[-1]):
            return False
        own, rest = self._split(self.columns.index(label))
        if _are_distributions(own + rest) or not own.any():
            return False
        return bool(np.allclose(own, rest, atol=0)) or (_are_distributions(rest) and own.max() > 1)

    def _without_totals(self) -> "Labelled":
        row, column = _last_total(self.rows), _last_total(self.columns)
        if column is None and row is not None and self.rows[row] in self.columns:
            column = self.columns.index(self.rows[row])
        if column is not None:
            own, rest = self._split(column)
            if _are_distributions(own + rest):
                return self
            if row is not None:
                own, rest = np.delete(own, row), np.delete(rest, row)
            is_sum = np.allclose(own, rest, rtol=0.02, atol=1e-12) or _are_distributions(rest)
            if not is_sum or (row is not None and not own.any()):
                return self
        return self._without_row(row).transposed()._without_row(column).transposed()

    def _require_no_totals(self) -> None:
        """Among counts, totals in another place or under another name would pass for a state."""
        suspects = list(filter(is_total, self.rows))
        if not suspects and abs(_floats(self.values[self.sources == 0]).sum() - 1) < 0.02:
            return
        own, rest = self._split(len(self.columns) - 1)
        if np.isnan(own + rest).any() or _are_distributions(own + rest):
            return
        has_sums = (
            min(len(self.rows), len(self.columns)) > 2
            and own.all()
            and np.allclose(own, rest, atol=0)
        )
        if has_sums and np.allclose(*self.transposed()._split(len(self.rows) - 1)):
            suspects.append(self.rows[-1])
        if suspects:
            raise InputError(
                f"the row {shown(suspects[0])} seems to hold totals; delete it, and any column of "
                "totals. If it is a state's, divide each row by its sum"
            )

    def _without_row(self, row: int | None) -> "Labelled":
        if row is None:
            return self
        kept, rows = self.sources != row, [*self.rows[:row], *self.rows[row + 1 :]]
        sources = self.sources[kept] - (self.sources[kept] > row)
        return Labelled(rows, self.columns, sources, self.targets[kept], self.values[kept])


def _floats(values: Values) -> np.ndarray:
    if isinstance(values, ExactArray):
        return values.floats()
    return np.full(len(values), np.nan) if values.dtype == object else values


def _last_total(labels: Labels) -> int | None:
    return len(labels) - 1 if len(labels) > 1 and is_total(labels[-1]) else None


def _are_distributions(sums: np.ndarray) -> bool:
    """Are all about 1, or all about 100, apart from the empty rows?"""
    sums = sums[sums != 0]
    return len(sums) > 0 and any(np.allclose(sums, whole, rtol=0.02) for whole in (1, 100))


def heading_words(heading: Hashable) -> set[str]:
    """
    >>> sorted(heading_words("fromState_id"))
    ['from', 'id', 'state']
    """
    return set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(heading)).lower()))


def list_columns(headings: Sequence[str], rates: bool) -> tuple[int, int, int | None] | None:
    """Where a list of transitions has its from, its to and its number; None if it is no list.

    A list of bare pairs has no number.
    """
    words = [set() if name.startswith("'") else heading_words(name) for name in headings]
    kinds = (_VALUES[2], *_VALUES) if rates else _VALUES
    valued = [[k for k, own in enumerate(words) if own & kind] for kind in kinds]
    valued.append([k for k, name in enumerate(headings) if name == "0"])  # as pandas counts
    values = next(filter(None, valued), [])
    named = [k for k, own in enumerate(words) if own and not any(k in kind for kind in valued)]
    sources, targets = ([k for k in named if words[k] & end] for end in (_FROM, _TO))
    plain = [k for k in named if words[k] <= {"state", "status"}]
    lower = [name.lower() for name in headings]
    if pair := next((pair for pair in INDEX_PAIRS if set(pair) <= set(lower)), None):
        sources, targets = sources or [lower.index(pair[0])], targets or [lower.index(pair[1])]
    elif not sources and not targets:
        sources, targets = _numbered_pair({k: lower[k] for k in named})
    elif len(plain) == 1:  # state beside next_state
        sources, targets = sources or plain, targets or plain
    if len(sources) != 1 or len(targets) != 1 or sources == targets:
        return None
    if len(values) > 1:
        first, second = (shown(headings[k]) for k in values[:2])
        raise InputError(f"both {first} and {second} could hold the entries; keep one of them")
    if not values and sum(map(bool, headings)) > 2:
        return None
    return sources[0], targets[0], values[0] if values else None


def _numbered_pair(headings: dict[int, str]) -> tuple[list[int], list[int]]:
    """Two headings that differ only by the next number, such as t0 and t1."""
    found = {k: match for k, name in headings.items() if (match := _NUMBERED.fullmatch(name))}
    for k, match in found.items():
        alike = {int(own[2] or 0): j for j, own in found.items() if own[1] == match[1]}
        if len(alike) == 2 and (later := int(match[2] or 0) + 1) in alike:
            return [k], [alike[later]]
    return [], []
