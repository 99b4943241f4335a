"""Pictures of answers about agents on a graph: shares, values by vertex, and fixation."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, SupportsFloat

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from markovkit.errors import InputError, TooLargeError
from markovkit.numbers.rationals import fraction_text, to_fraction
from markovkit.plots.canvas import BLUE, COLOURS, ORANGE, new_figure, plain

if TYPE_CHECKING:
    from markovkit.graphs.graph import Graph
    from markovkit.simulate.means import SimulatedMean

MAX_DRAWN_VERTICES, MAX_DRAWN_ARCS = 2500, 100_000

_NAMED_VERTICES, _ARROWS = 60, 300
_FITNESSES = [Fraction(k, 8) for k in (2, 4, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 28, 32)]


def shares(
    at: Iterable[float | Fraction | str],
    exact: Sequence[SupportsFloat] | None = None,
    simulated: "Sequence[SimulatedMean] | None" = None,
    *,
    letter: str = "",
    continuous: bool = False,
    title: str = "",
) -> Figure:
    """A letter's mean share at the times `at`: the exact curve over the simulated band.

    exact, simulated: what `share` gives for those times. Either may be left out.
    continuous: call the axis time, and not steps.

    >>> from markovkit import Process
    >>> ring, at = Process("cycle:8"), range(60)
    >>> figure = shares(at, ring.share("C", at), ring.simulated().share("C", at), letter="C")
    """
    times = np.array([float(to_fraction(time, "a time")) for time in at])
    given = [values for values in (exact, simulated) if values is not None]
    if not given or not len(times) or any(len(values) != len(times) for values in given):
        raise InputError("give the exact shares, the simulated ones or both, one for each time")
    order, marker = times.argsort(), "." if len(times) < 30 else ""
    figure, axes = new_figure()
    if simulated is not None:
        means, errors = np.array([(each.mean, 2 * each.stderr) for each in simulated])[order].T
        name = f"simulated, {simulated[0].runs:,} runs, ± 2 standard errors"
        axes.fill_between(
            times[order], means - errors, means + errors, color=ORANGE, alpha=0.3, lw=0
        )
        axes.plot(times[order], means, color=ORANGE, linewidth=1, marker=marker, label=name)
    if exact is not None:
        values = np.array([float(value) for value in exact])[order]
        axes.plot(times[order], values, color=BLUE, linewidth=1.6, marker=marker, label="exact")
    axes.set_ylim(0, min(axes.get_ylim()[1], 1.02))
    axes.set_xlabel("time" if continuous else "steps")
    axes.set(
        ylabel=f"mean share of {plain(letter)}" if letter else "mean share", title=plain(title)
    )
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure


def vertex_values(
    graph: object,
    values: Mapping[Hashable, SupportsFloat],
    *,
    label: str = "",
    positions: Mapping[Hashable, Sequence[float]] | None = None,
    title: str = "",
) -> Figure:
    """The graph, with each vertex coloured by its value. One with no finite value is hollow.

    values: {vertex: number}, as `time_in` gives.
    label: what the colour bar calls them.
    positions: {vertex: (x, y)}. By default they follow the distances in the graph.

    >>> from markovkit import Process
    >>> figure = vertex_values("path:6", Process("path:6").time_in("D"), label="steps as D")
    """
    from markovkit.formats.graph_files import read_graph
    from markovkit.simulate.means import SimulatedMeans

    graph = read_graph(graph)
    if graph.order > MAX_DRAWN_VERTICES or graph.arc_count > MAX_DRAWN_ARCS:
        raise TooLargeError(
            f"a picture takes {MAX_DRAWN_VERTICES:,} vertices and {MAX_DRAWN_ARCS:,} arcs, and "
            f"{graph.name} has {graph.order:,} and {graph.arc_count:,}"
        )
    if unknown := set(values) - set(graph.labels):
        raise InputError(f"{unknown.pop()!r:.60} has a value, and is not a vertex of {graph.name}")
    numbers = np.array([float(values.get(name, np.nan)) for name in graph.labels])
    places = _places(graph, positions)
    figure, axes = new_figure(size=(7.4, 6))
    area = min(420, 16_000 / graph.order)

    arcs = graph.arcs
    widths = 0.4 + 1.4 * (arcs.weights / int(arcs.weights.max())).astype(float)
    ends = np.stack((places[arcs.tails], places[arcs.heads]), axis=1)
    if graph.is_directed and graph.arc_count <= _ARROWS:
        for (tail, head), width in zip(ends.tolist(), widths):
            rim = area**0.5 / 2
            arrow = FancyArrowPatch(tail, head, shrinkA=rim, shrinkB=rim, mutation_scale=12)
            arrow.set(arrowstyle="-|>", connectionstyle="arc3,rad=0.08", color="#888888", lw=width)
            axes.add_patch(arrow)
    else:
        widths *= min(1, 10 / graph.order**0.5)
        axes.add_collection(
            LineCollection(list(ends), colors="#bbbbbb", linewidths=widths, zorder=1)
        )
    colours = colormaps["viridis"].with_extremes(bad="white")
    x, y = places.T
    dots = axes.scatter(x, y, area, numbers, cmap=colours, plotnonfinite=True, zorder=2)
    dots.set(edgecolor="#333333", linewidth=0.5)
    if isinstance(values, SimulatedMeans):
        label = f"{label} (simulated; standard errors up to {values.stderrs.max():.2g})"
    figure.colorbar(dots, label=plain(label, 100).strip(), shrink=0.8)
    if graph.order <= _NAMED_VERTICES:
        names = [plain(name, 16) for name in graph.labels]
        shades = np.ma.filled(dots.norm(np.ma.masked_invalid(numbers)), 1)
        for name, place, shade in zip(names, places, shades):
            is_inside = len(name) <= 3
            lift = 0 if is_inside else area**0.5 / 2 + 6
            text = axes.annotate(name, place, (0, lift), "data", "offset points", fontsize=8)
            text.set(ha="center", va="center", color="white" if is_inside and shade < 0.6 else "k")
            if not is_inside:
                text.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.8})
    axes.set(title=plain(title))
    axes.set_aspect("equal", adjustable="datalim")
    axes.margins(0.08)
    axes.set_axis_off()
    return figure


def _places(graph: "Graph", positions: Mapping[Hashable, Sequence[float]] | None) -> np.ndarray:
    import networkx as nx

    if positions is not None:
        if missing := [name for name in graph.labels if name not in positions]:
            raise InputError(f"vertex {missing[0]!r:.60} has no position")
        return np.array([positions[name] for name in graph.labels], float)
    plain_graph = nx.empty_graph(graph.order)
    plain_graph.add_edges_from(graph.edges.tolist())
    if graph.order <= 400 and nx.is_connected(plain_graph):
        layout = nx.kamada_kawai_layout(plain_graph)
    else:
        layout = nx.spring_layout(plain_graph, seed=0)
    return np.array([layout[vertex] for vertex in range(graph.order)])


def fixation(
    graphs: object,
    rule: str = "moran-bd",
    *,
    fitness: Iterable[float | Fraction | str] | None = None,
    runs: int = 10_000,
    seed: int = 0,
    title: str = "",
) -> Figure:
    """The chance that one random mutant takes over, against its fitness, on each graph.

    The complete graph with as many vertices is drawn beside it, and below is the difference: an
    amplifier of selection lies above zero where the fitness is above 1.

    graphs: one graph, or a list.
    rule: "moran-bd" or "moran-db".
    fitness: the values to try; by default, 14 from 1/4 to 4.
    runs, seed: for a graph that is too large to solve, and is simulated.

    >>> figure = fixation(["star:6", "path:6"], fitness=[0.5, 1, 2])
    """
    from markovkit.formats.graph_files import read_graph

    if rule not in ("moran-bd", "moran-db"):
        raise InputError(f"fixation is drawn under moran-bd or moran-db, not {rule!r:.60}")
    listed = [
        read_graph(each) for each in (graphs if isinstance(graphs, list | tuple) else [graphs])
    ]
    values = sorted(
        to_fraction(r, "a fitness") for r in (_FITNESSES if fitness is None else fitness)
    )
    rules, x = [f"{rule}:{fraction_text(r)}" for r in values], np.array(values, float)
    if not listed or not rules:
        raise InputError("give at least one graph and one fitness")
    figure, (above, below) = new_figure(2, 1, (7, 5.8), sharex=True, height_ratios=(2, 1))
    complete = {}
    for number, order in enumerate(sorted({graph.order for graph in listed})):
        complete[order] = _chances(read_graph(f"complete:{order}"), rules, runs, seed)[0]
        dashes = ("--", ":", "-.")[number % 3]
        above.plot(x, complete[order], dashes, color="black", label=f"complete:{order}", zorder=3)
    for number, graph in enumerate(listed):
        chances, stderrs = _chances(graph, rules, runs, seed)
        name, errors = plain(graph.name, 40), None
        if stderrs.any():
            name, errors = f"{name}, simulated, ± 2 standard errors", 2 * stderrs
        style = {"color": COLOURS[number % len(COLOURS)], "marker": ".", "linewidth": 1.4}
        above.errorbar(x, chances, errors, label=name, **style)
        below.errorbar(x, chances - complete[graph.order], errors, **style)
    below.axhline(0, color="black", linestyle="--", linewidth=1)
    above.set(ylabel="fixation probability", title=plain(title or f"One mutant under {rule}"))
    below.set(xlabel="the mutant's fitness", ylabel="minus that on\nthe complete graph")
    above.legend(frameon=False)
    for axes in (above, below):
        axes.grid(alpha=0.25)
    return figure


def _chances(graph: "Graph", rules: list[str], runs: int, seed: int) -> np.ndarray:
    """The fixation probabilities, and their standard errors, which are 0 unless simulated."""
    from markovkit.process import Process

    try:
        found = [
            (float(Process(graph, rule).fixation_probability(rtol=1e-5)), 0.0) for rule in rules
        ]
    except TooLargeError:
        simulated = (Process(graph, rule).simulated(runs=runs, seed=seed) for rule in rules)
        estimates = [each.fixation_probability() for each in simulated]
        found = [(estimate.mean, estimate.stderr) for estimate in estimates]
    return np.transpose(found)
