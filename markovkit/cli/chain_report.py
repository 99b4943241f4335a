"""The answers of `markovkit chain`, gathered so that they print as text or as one JSON object."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from markovkit.chains import Chain
from markovkit.cli import shared
from markovkit.cli.output import print_facts, print_json, print_table, print_text
from markovkit.errors import InputError
from markovkit.formats import choose_format, write_chain
from markovkit.numbers.bounds import Bounds

_LISTED = 10  # states of a class, and classes, in text


class Report:
    def __init__(
        self,
        file: Path,
        chain: Chain,
        targets: list[str],
        start: str | None,
        exact: bool,
        rtol: float,
    ) -> None:
        self._chain, self._given_start = chain, start
        self._precision: dict[str, Any] = {"exact": exact, "rtol": rtol}
        self._json: dict[str, Any] = {"file": str(file), "states": len(chain)}
        self._facts: dict[str, Any] = {"file": file, "states": f"{len(chain):,}"}
        self._tables: list[tuple[Sequence[str], Iterable[Sequence[Any]], str]] = []
        self._targets = [self._named(target) for target in targets]
        self._mask = chain.mask(self._targets)

    @property
    def is_empty(self) -> bool:
        return len(self._json) == 2

    def print(self, as_json: bool) -> None:
        if as_json:
            print_json(self._json)
            return
        print_facts(self._facts)
        for table in self._tables:
            print_text()
            print_table(*table)

    def _add(self, key: str, name: str, value: Any, text: Any = None) -> None:
        self._json[key], self._facts[name] = value, value if text is None else text

    def _add_values(self, key: str, name: str, values: Mapping[Any, Any]) -> None:
        shared.require_listable(len(values))
        values = self._json[key] = {state: p for state, p in values.items() if Bounds.of(p).upper}
        self._tables.append((["state", name], values.items(), ""))

    def _named(self, text: str) -> Any:
        """A command line has only text, but a file's states may be integers."""
        names = self._chain.names
        is_integer = text.removeprefix("-").isdecimal() and len(text) <= 100
        is_text = names.find(text) is not None or text in names.labels
        return int(text) if is_integer and not is_text else text

    @cached_property
    def _start(self) -> Any:
        chain = self._chain
        rows: Any = [0]
        if self._given_start is not None:
            rows = chain.names.select(self._named(self._given_start), "start")
        elif len(chain.names.labels.get("init", ())):
            rows = chain.names.labels["init"]
        if len(rows) != 1:
            name = self._given_start or "init"
            raise InputError(f"the label {name!r} has {len(rows):,} states; give one with --start")
        state, is_chosen = chain.states[int(rows[0])], self._given_start is not None
        is_moot = not is_chosen and set(chain.row_at(int(rows[0]))) == {rows[0]}
        advice = ", which the chain never leaves; choose another with --start" * is_moot
        self._add("start", "start", state, f"{state}{advice}")
        return state

    @cached_property
    def law(self) -> Any:
        return self._chain.hitting_distribution(self._mask, self._start)

    # Reaching a target

    def hitting(self, variance: bool, all_starts: bool) -> None:
        chain, mask, precision = self._chain, self._mask, self._precision
        asked = (mask, self._start)
        self._add("target", "target", self._targets, ", ".join(map(str, self._targets)))
        probability = chain.hitting_probability(*asked, **precision)
        mean = chain.hitting_time(*asked, **precision)
        self._add("probability", "probability", probability)
        self._add("mean", "mean time", mean)
        may_miss = Bounds.of(mean).is_infinite and Bounds.of(probability).upper > 0
        if may_miss:
            given = chain.hitting_time(*asked, conditional=True, **precision)
            self._add("mean_if_reached", "mean time if reached", given)
        if variance:
            self._add("variance", "variance", chain.hitting_time_variance(*asked, **precision))
        if variance and may_miss:
            given = chain.hitting_time_variance(*asked, conditional=True, **precision)
            self._add("variance_if_reached", "variance if reached", given)
        if all_starts:
            shared.require_listable(2 * len(chain))
            chances = self._json["probabilities"] = chain.hitting_probability(mask, **precision)
            means = self._json["means"] = chain.hitting_time(mask, **precision)
            rows = zip(chain.states, chances.values(), means.values())
            self._tables.append((["start", "probability", "mean time"], rows, ""))

    def quantiles(self, levels: list[str]) -> None:
        found = {level: self.law.quantile(level, **self._precision) for level in levels}
        self._json["quantiles"] = {level: Bounds.of(time) for level, time in found.items()}
        self._facts |= {f"quantile {level}": time for level, time in found.items()}

    def after(self, steps: str) -> None:
        from markovkit.chains.transient.powers import steps_text, whole_steps

        count, start = whole_steps(steps), self._start
        self._add("steps", "steps", count if count < 10**300 else steps, steps_text(count))
        if self._targets:
            self._add("within", "P(reached by then)", self.law.cdf(count, **self._precision))
            self._add("tail", "P(not reached by then)", self.law.tail(count, **self._precision))
        else:
            law = self._chain.distribution(count, start, **self._precision)
            self._add_values("distribution", "probability then", law.nonzero())

    def visits(self) -> None:
        counts = self._chain.expected_visits(self._start, target=self._mask, **self._precision)
        self._add_values("visits", "mean visits", counts.nonzero())

    # The long run

    def absorption(self) -> None:
        chain, start = self._chain, self._start
        time = chain.absorption_time(start, **self._precision)
        self._add("absorption_time", "mean time to a closed class", time)
        chances = chain.absorption_probabilities(start, **self._precision)
        pairs = list(zip(chain.recurrent_classes, chances))
        self._json["absorption"] = [{"states": states, "probability": p} for states, p in pairs]
        rows = [(_some(states), chance) for states, chance in pairs]
        self._tables.append((["closed class", "probability of ending there"], rows, ""))

    def stationary(self) -> None:
        shared.require_listable(len(self._chain))
        laws = [law.nonzero() for law in self._chain.stationary_distributions(**self._precision)]
        self._json["stationary"] = laws
        rows = ((k, *pair) for k, law in enumerate(laws, 1) for pair in law.items())
        self._tables.append((["closed class", "state", "stationary probability"], rows, ""))

    def limit(self) -> None:
        law = self._chain.limiting_distribution(self._start, **self._precision)
        self._add_values("limit", "long-run share", law.nonzero())

    def mixing(self, epsilon: str) -> None:
        start = None if self._given_start is None else self._start
        time = self._chain.mixing_time(epsilon, start, **self._precision)
        name = "mixing time" + " from the worst start" * (start is None)
        why = ", because the chain is periodic" * Bounds.of(time).is_infinite
        self._add("mixing_time", name, Bounds.of(time), f"{time}{why}" if why else time)

    # The chain itself

    def write(self, path: Path, format: str | None, sparse: bool) -> None:
        files = list(map(str, write_chain(self._chain, path, format, sparse=sparse)))
        self._add("files", "written to", files, ", ".join(files))
        labels = list(self._chain.names.labels)
        if labels and choose_format(path, format) in ("csv", "tsv", "latex"):
            note = f"the labels {_some(labels)}; only .mtx and .tra can hold them"
            self._add("labels_not_written", "not written", labels, note)

    def summary(self, in_full: bool) -> None:
        """Unless `in_full`, only the first few states and classes are looked up by name."""
        chain, structure = self._chain, self._chain.structure
        closed = structure.classes(closed_only=True)
        for key, count in {
            "transitions": chain.weights.transitions,
            "communicating_classes": int(structure.count),
            "transient_states": len(chain) - len(closed.members),
        }.items():
            self._add(key, key.replace("_", " "), count, f"{count:,}")
        self._add("irreducible", "irreducible", bool(chain.is_irreducible))
        sizes = {label: len(rows) for label, rows in chain.names.labels.items()}
        self._add("labels", "labels", sizes, _some([f"{k} ({n:,})" for k, n in sizes.items()]))
        if in_full:
            shared.require_listable(len(closed.members) // 4)
            self._json["absorbing_states"] = chain.absorbing_states
            self._json |= {"closed_classes": chain.recurrent_classes, "periods": chain.periods}
            return
        self._facts["absorbing states"] = self._some(closed.firsts[np.diff(closed.starts) == 1])
        ends = closed.starts[: _LISTED + 1].tolist()
        classes = [closed.members[start:end] for start, end in pairwise(ends)]
        rows = [(self._some(rows), chain.period(chain.states[rows[0]])) for rows in classes]
        title = f"The first {_LISTED} of {closed.count:,}" if closed.count > _LISTED else ""
        self._tables.append((["closed class", "period"], rows, title))

    def _some(self, rows: np.ndarray) -> str:
        return _some(self._chain.names.at(rows[:_LISTED]), len(rows))


def _some(items: Sequence[Any], count: int = 0) -> str:
    count = max(count, len(items))
    more = f", ... ({count:,} in all)" if count > _LISTED else ""
    return ", ".join(map(str, items[:_LISTED])) + more if items else "none"
