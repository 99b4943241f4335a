"""A sweep's expected times, against the size or whichever parameter varies most."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from markovkit.errors import InputError
from markovkit.graphs import families
from markovkit.numbers.rationals import to_fraction
from markovkit.plots.canvas import BLUE, GREEN, ORANGE, RED, SKY, new_figure, plain
from markovkit.process.rules import NAMED, as_rule

Row = Mapping[str, Any]

_COLOURS = (BLUE, ORANGE, GREEN, RED, SKY, "#cc79a7", "#000000")
_MARKERS = "osD^v"
_LEGEND_ENTRIES = 20
_AXES = {
    "vertices": "vertices",
    "rule": "the rule's parameter",
    "P": "the graph's probability P",
    "DEGREE": "degree",
    "start": "pluses at the start",
    "edges": "edges",
}


def sweep(rows: Iterable[Row], against: str | None = None) -> Figure:
    """Draw the rows that `markovkit.sweep.run` returns. Error bars are two standard errors.

    `against` is "vertices", "edges", "rule", "start", or a random graph's "P" or "DEGREE".
    """
    rows = list(rows)
    points = [(row, _coordinates(row)) for row in rows if _height(row) is not None]
    against = against or _most_varied([place for _, place in points])
    if against not in _AXES:
        raise InputError(f"a sweep is plotted against one of {', '.join(_AXES)}, not {against!r}")
    points = [(row, place) for row, place in points if against in place]
    figure, axes = new_figure(size=(7.6, 4.6))
    names = [_name_parts(row, against) for row, _ in points]
    shared = [len(set(parts)) == 1 for parts in zip(*names)]
    series = defaultdict(list)
    for (row, place), parts in zip(points, names):
        label = ", ".join(part for part, same in zip(parts, shared) if part and not same)
        series[label].append((place[against], row))

    heights = [_height(row) for row, _ in points]
    positive = [height for height in heights if height > -math.inf]
    past_floats = max(positive, default=0) > 200
    for index, (label, members) in enumerate(series.items()):
        members.sort(key=lambda member: member[0])
        style = {"color": _COLOURS[index % len(_COLOURS)], "label": plain(label, 44)}
        marker = _MARKERS[index // len(_COLOURS) % len(_MARKERS)]
        _draw_series(axes, members, past_floats, marker, style)

    spans_decades = bool(positive) and max(positive) - min(positive) > 1.7
    is_log = spans_decades and not past_floats
    if is_log:
        axes.set_yscale("log", nonpositive="mask")
    _scale_x(axes, np.unique([place[against] for _, place in points]))
    axes.set_xlabel(_AXES[against])
    axes.set_ylabel("log₁₀ of expected steps" if past_floats else "expected steps to all plus")
    axes.grid(alpha=0.25)
    if 1 < len(series) <= _LEGEND_ENTRIES:
        figure.legend(loc="outside right center", frameon=False, fontsize="small")
    title = [part for part, same in zip(names[0], shared) if part and same] if names else []
    hidden = len(rows) - len(points) + (len(heights) - len(positive)) * (is_log or past_floats)
    notes = ["open marks: simulated, ± 2 standard errors"] * any(row["simulated"] for row in rows)
    notes += [f"not shown: {hidden:,} infinite, zero or missing"] * bool(hidden)
    axes.set_title("\n".join(map(plain, [", ".join(title), *notes])), fontsize="medium")
    return figure


def _draw_series(
    axes: Any, members: list[tuple[float, Row]], past_floats: bool, marker: str, style: Any
) -> None:
    # Several values at one place, as from several seeds, are a cloud and not a curve.
    is_curve = len({x for x, _ in members}) == len(members)
    line = {"linestyle": "-" if is_curve else "", "linewidth": 1, "alpha": 1 if is_curve else 0.55}
    if solved := [(x, row) for x, row in members if row["upper"] is not None]:
        y = [_height(row) if past_floats else float(row["upper"]) for _, row in solved]
        axes.plot([x for x, _ in solved], y, marker=marker, markersize=3.5, **line, **style)
        style, line = style | {"label": None}, line | {"linestyle": ""}
    if simulated := [
        (x, row["simulated"], row["stderr"] or 0) for x, row in members if row["simulated"]
    ]:
        x, mean, stderr = np.array(simulated).T
        y, error = (np.log10(mean), stderr / mean / np.log(10)) if past_floats else (mean, stderr)
        axes.errorbar(x, y, 2 * error, marker=marker, fillstyle="none", capsize=3, **line, **style)


def _scale_x(axes: Any, places: np.ndarray) -> None:
    """Logarithmic if the places crowd toward the low end, as a range with a factor does."""
    if len(places) > 2 and places[0] > 0 and places[-1] > 4 * np.median(places):
        axes.set_xscale("log")
    elif (places % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def _height(row: Row) -> Any:
    """The logarithm of the row's time, or None if it has no finite one."""
    value = row["upper"] if row["upper"] is not None else row["simulated"]
    if value is None or value == math.inf:
        return None
    return row["log10"] or (math.log10(value) if value else -math.inf)


def _family(row: Row) -> tuple[str, dict[str, Any]]:
    if not row["graph_data"]:
        with suppress(InputError):
            return families.parse(row["graph"])
    return "graphs", {}


def _coordinates(row: Row) -> dict[str, float]:
    place = {"vertices": row["vertices"], "edges": row["edges"]}
    place |= {key: value for key, value in _family(row)[1].items() if key in _AXES}
    name, _, parameter = row["rule"].partition(":")
    if name in NAMED and parameter:
        place["rule"] = to_fraction(parameter)
    if row["start"].isdigit():
        place["start"] = int(row["start"])
    return {key: float(value) for key, value in place.items()}


def _most_varied(places: list[dict[str, float]]) -> str:
    counts = {key: len({place[key] for place in places if key in place}) for key in _AXES}
    best = max(list(_AXES)[:-1], key=counts.__getitem__)
    return "edges" if counts[best] < 2 <= counts["edges"] else best


def _name_parts(row: Row, against: str) -> tuple[str, str, str]:
    """The graph, the rule and the start, without the quantity on the axis or any seed."""
    family, values = _family(row)
    by_size = against in ("vertices", "edges")
    kept = [
        f"{key.lower()} {value}"
        for key, value in values.items()
        if key not in (against, "SEED") and (not by_size or key in (*_AXES, "BRANCHES", "LEGS"))
    ]
    graph = " ".join([family, *kept])
    if not by_size and "SEED" not in values:
        graph = row["graph"]
    rule = as_rule(row["rule"]).name
    start = "" if against == "start" else f"start {row['start']}"
    return graph, rule.partition(":")[0] if against == "rule" else rule, start
