"""Pictures of a chain: its state diagram and its matrix."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, FancyArrowPatch, Patch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from markovkit.errors import TooLargeError
from markovkit.numbers.rationals import decimal_text
from markovkit.plots.canvas import ORANGE, SKY, new_figure, plain

MAX_DIAGRAM_STATES = 60

_LABELLED_ARROWS, _LABELLED_CELLS, _NAMED_ROWS, _PIXELS = 60, 14, 40, 300
_BEND = 0.22
_RADIUS = 0.17  # in units of the least distance between two states


def state_diagram(chain: Any, *, title: str = "") -> Figure:
    """States joined by arrows, which show their probabilities if there are at most 60."""
    if len(chain) > MAX_DIAGRAM_STATES:
        raise TooLargeError(
            f"a state diagram is limited to {MAX_DIAGRAM_STATES} states, and this chain has "
            f"{len(chain):,}; plot its matrix instead"
        )
    rows, recurrent = [chain.row_at(i) for i in range(len(chain))], chain.structure.recurrent
    labelled = (arrows := sum(map(len, rows))) <= _LABELLED_ARROWS
    places = _layout(rows) * (max(arrows / len(rows) / 2.5, 1) if labelled else 1)
    corners = places.min(axis=0) - 0.7, places.max(axis=0) + 0.7
    extent = corners[1] - corners[0]
    inches = min(1.5, 13 / extent.max())
    figure, axes = new_figure(size=tuple(np.maximum(extent * inches, (4, 2)) + (0, 0.6)))
    font = 10 * min(inches / 1.2, 1)
    nodes = []
    for place, state, is_recurrent in zip(places, chain.states, recurrent):
        name = plain(state, 16)
        width = np.clip(len(name) * font / 80 / inches, 2 * _RADIUS, 0.7)
        colors: Any = {"facecolor": ORANGE if is_recurrent else SKY, "edgecolor": "#333333"}
        nodes.append(axes.add_patch(Ellipse(tuple(place), width, 2 * _RADIUS, zorder=3, **colors)))
        size = min(font, width * inches * 80 / max(len(name), 1))
        axes.text(*place, name, ha="center", va="center", fontsize=size, zorder=4)
    for i, row in enumerate(rows):
        for j, probability in row.items():
            neighbours = [k for k, other in enumerate(rows) if k != i and (k in row or i in other)]
            if i == j:
                course, spot = _loop(nodes[i], places[neighbours])
            else:
                course, spot = _arc(nodes[i], nodes[j])
            share = float(probability) if isinstance(probability, Fraction) else 0.3
            style: Any = {"arrowstyle": "-|>", "color": "#555555", "linewidth": 0.6 + 1.4 * share}
            axes.add_patch(FancyArrowPatch(mutation_scale=1.3 * font, **course, **style))
            if labelled:
                box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6, "alpha": 0.9}
                text = _entry_text(probability)
                axes.text(*spot, text, ha="center", va="center", fontsize=0.9 * font, bbox=box)
    limits = np.transpose(corners)
    axes.set(xlim=limits[0], ylim=limits[1], aspect="equal", title=plain(title))
    axes.set_axis_off()
    kinds = [("transient", SKY)] * (not recurrent.all()) + [("recurrent", ORANGE)]
    keys = [Patch(color=color, label=name) for name, color in kinds]
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False)
    return figure


def matrix(chain: Any, *, title: str = "") -> Figure:
    """The transition matrix, with zeros left white. Past 300 states, a cell stands for a block of
    entries and shows the largest.
    """
    size, weights = len(chain), chain.graph
    cells = min(size, _PIXELS)
    rows, columns, logs = _merged_repeats(weights)
    image = np.full((cells, cells), -np.inf)
    np.maximum.at(image, (rows * cells // size, columns * cells // size), logs)
    is_deep = logs.min() < -3 and not chain.is_symbolic
    shown = np.ma.masked_where(np.isinf(image), image if is_deep else 10**image)
    if chain.is_symbolic:
        shown = shown * 0
    figure, axes = new_figure(size=(6.6, 5.6))
    drawn = axes.imshow(
        shown,
        cmap=ListedColormap(colormaps["YlGnBu"](np.linspace(0.25, 1, 256))),
        vmin=logs.min() if is_deep else 0,
        vmax=0 if is_deep else 1 if size <= _NAMED_ROWS or chain.is_symbolic else shown.max(),
        interpolation="nearest",
        extent=(-0.5, size - 0.5, size - 0.5, -0.5),
    )
    if not chain.is_symbolic:
        name = "probability" if cells == size else "largest probability in a block"
        bar = figure.colorbar(drawn, label=name, shrink=0.85)
        if is_deep:
            bar.locator = MaxNLocator(integer=True)
            bar.ax.yaxis.set_major_formatter(lambda y, _: f"$10^{{{y:.0f}}}$" if y else "1")
    if size <= _NAMED_ROWS:
        names, font = [plain(state, 20) for state in chain.states], min(10, 260 / size)
        axes.set_xticks(range(size), names, fontsize=font, rotation=90 * (max(map(len, names)) > 3))
        axes.set_yticks(range(size), names, fontsize=font)
    for i in range(size if size <= _LABELLED_CELLS else 0):
        for j, probability in chain.row_at(i).items():
            text, color = (
                _entry_text(probability),
                "white" if drawn.norm(shown[i, j]) > 0.4 else "k",
            )
            font = min(11, 440 / size / len(text))
            axes.text(j, i, text, ha="center", va="center", color=color, fontsize=font)
    axes.spines[:].set_visible(True)
    axes.set(xlabel="to", ylabel="from", title=plain(title))
    return figure


def _merged_repeats(weights: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and log₁₀ of each transition. A row may list a column more than once."""
    cells, groups = np.unique(
        weights.sources() * weights.size + weights.indices, return_inverse=True
    )
    totals = weights.probabilities.sums(groups, len(cells))
    return *np.divmod(cells, weights.size), np.log10(totals.upper) + totals.exponent * math.log10(2)


def _entry_text(probability: Any) -> str:
    if not isinstance(probability, Fraction):
        return plain(probability, 24)
    if probability.denominator < 100:
        return str(probability)
    if probability > Fraction(9995, 10000):  # three digits would pass it off as certain
        return "1 − " + _entry_text(1 - probability)
    figures, mark, power = decimal_text(probability, 3).partition("e")
    return figures.rstrip("0").rstrip(".") + mark + power


def _layout(rows: list[dict[int, Any]]) -> np.ndarray:
    """Places that follow the graph's distances, at least 1 apart and widest from left to right."""
    import networkx as nx

    if len(rows) == 1:
        return np.zeros((1, 2))
    graph = nx.Graph({i: list(row) for i, row in enumerate(rows)})
    distances = nx.floyd_warshall_numpy(graph, range(len(rows)))
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() / 2 + 1
    spread = nx.kamada_kawai_layout(
        graph, dist={i: dict(enumerate(d)) for i, d in enumerate(distances)}
    )
    # A crowded graph is clearer on a circle, where no arrow passes through a state.
    choices = [
        np.array([layout[i] for i in range(len(rows))])
        for layout in (spread, nx.circular_layout(graph))
    ]
    gaps = [np.sort(np.linalg.norm(p[:, None] - p, axis=2), axis=None)[len(rows)] for p in choices]
    best = int(
        gaps[1] > 1.2 * gaps[0] and graph.number_of_edges() > 3 * len(rows) or gaps[0] < 0.02
    )
    places = (choices[best] - choices[best].mean(axis=0)) / gaps[best]
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T
    return places * (-1 if places[0, 0] > 0 else 1)


def _arc(source: Any, target: Any) -> tuple[dict[str, Any], np.ndarray]:
    """An arrow that bends, so that the way back stays clear, and its label's place."""
    start, end = np.array(source.center), np.array(target.center)
    bend = _BEND / math.sqrt(math.dist(start, end))
    control = (start + end) / 2 + bend * (end - start)[::-1] * (1, -1)
    spot = 0.3025 * start + 0.495 * control + 0.2025 * end  # off centre, where arrows cross less
    ends = {"posA": source.center, "posB": target.center, "patchA": source, "patchB": target}
    return {**ends, "connectionstyle": f"arc3,rad={bend}"}, spot


def _loop(node: Any, neighbours: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
    """A loop in the widest gap between the state's arrows, and its label's place."""
    centre = complex(*node.center)
    angles = np.sort(
        [np.angle(complex(*place) - centre) for place in neighbours] or [np.angle(-1j)]
    )
    gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
    out = np.exp(1j * (angles + gaps / 2)[gaps.argmax()])
    rim = 1 / math.hypot(2 * out.real / node.width, 2 * out.imag / node.height)
    shape = rim + np.array([-0.02 + 0.07j, 0.25 + 0.17j, 0.25, 0.25 - 0.17j, -0.01 - 0.06j, 0.37])
    *curve, spot = ((z.real, z.imag) for z in centre + out * shape)
    return {"path": Path(curve, [Path.MOVETO, *[Path.CURVE3] * 4])}, np.array(spot)
