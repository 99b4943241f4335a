"""A chain's state diagram.

Points of the plane are complex numbers, in units in which no two states are closer than 1. Each
arrow takes the first bend that clears the other states. Then each loop and each label takes the
place with the most room.
"""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, FancyArrowPatch, Patch
from matplotlib.path import Path

from markovkit.errors import TooLargeError
from markovkit.plots.canvas import ORANGE, SKY, entry_text, new_figure, plain

if TYPE_CHECKING:
    from markovkit.chains import Chain

MAX_DIAGRAM_STATES = 60

_LABELLED_ARROWS = 60
_RADIUS = 0.17  # half the height of a state
_CLEAR = 0.12  # a gap that is plain to see
_BENDS = (1, 0.5, 1.5, -0.5, -1, 2, -1.5, 2.5, -2, 3, -3, 4, -4)  # multiples of the usual one
_ALONG = np.linspace(0, 1, 61)
_LOOP = np.array([-0.02 + 0.07j, 0.25 + 0.17j, 0.25, 0.25 - 0.17j, -0.01 - 0.06j])


def state_diagram(chain: "Chain", *, title: str = "") -> Figure:
    """Up to 60 states joined by arrows, which show their probabilities or rates if at most 60.

    >>> from markovkit import Chain
    >>> figure = state_diagram(Chain([["1/2", "1/2"], [0, 1]], ["ill", "well"]))
    """
    if len(chain) > MAX_DIAGRAM_STATES:
        raise TooLargeError(
            f"a state diagram is limited to {MAX_DIAGRAM_STATES} states, and this chain has "
            f"{len(chain):,}; plot its matrix instead"
        )
    entries = {(i, j): p for i in range(len(chain)) for j, p in chain.row_at(i).items()}
    is_labelled, recurrent = len(entries) <= _LABELLED_ARROWS, chain.structure.recurrent
    places = _layout(len(chain), list(entries))
    if is_labelled:
        places *= max(len(entries) / len(chain) / 2.2, 1)
    extent = np.array([np.ptp(places.real), np.ptp(places.imag)]) + 1.4
    inches = min(1.5, 13 / extent.max())
    figure, axes = new_figure(size=tuple(np.maximum(extent * inches, (4, 2)) + (0, 0.6)))
    font = 10 * min(inches / 1.2, 1)
    letter_width = font / 100 / inches

    names = [plain(state, 16) for state in chain.states]
    widths = np.clip([1.25 * letter_width * len(name) for name in names], 2 * _RADIUS, 0.7)
    nodes = []
    for place, name, width, is_recurrent in zip(places, names, widths, recurrent):
        node = Ellipse(_xy(place), width, 2 * _RADIUS, zorder=3, edgecolor="#333333")
        node.set_facecolor(ORANGE if is_recurrent else SKY)
        nodes.append(axes.add_patch(node))
        size = min(font, width * inches * 80 / max(len(name), 1))
        axes.text(*_xy(place), name, ha="center", va="center", fontsize=size, zorder=4)

    sheet = _Sheet(places, widths)
    largest = max((p for p in entries.values() if isinstance(p, Fraction)), default=1)
    spots = {}
    for i, j in sorted(entries, key=lambda pair: pair[0] == pair[1]):
        if i == j:
            corners = sheet.loop(i)
            arrow = FancyArrowPatch(path=Path(list(map(_xy, corners)), [1, 3, 3, 3, 3]))
            spots[i, j] = np.array([corners[2] + 0.13 * np.sign(corners[2] - places[i])])
        else:
            bend = sheet.arrow(i, j, has_reverse=(j, i) in entries)
            arrow = FancyArrowPatch(
                _xy(places[i]), _xy(places[j]), patchA=nodes[i], patchB=nodes[j]
            )
            arrow.set_connectionstyle("arc3", rad=bend)
            spots[i, j] = sheet.curves[i, j][10:-10]
        share = float(entries[i, j] / largest) if isinstance(entries[i, j], Fraction) else 0.3
        arrow.set(arrowstyle="-|>", color="#555555", linewidth=0.6 + 1.4 * share)
        arrow.set_mutation_scale(1.3 * font)
        axes.add_patch(arrow)
    for pair in sorted(spots, key=lambda pair: len(spots[pair])) if is_labelled else ():
        text = entry_text(entries[pair], chain.is_continuous)
        spot = sheet.label(pair, spots[pair], complex(len(text), 1.6) * letter_width / 2)
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.6, "alpha": 0.9}
        axes.text(*_xy(spot), text, ha="center", va="center", fontsize=0.9 * font, bbox=box)

    drawn = np.concatenate([places - 0.3 - 0.3j, places + 0.3 + 0.3j, *sheet.curves.values()])
    axes.set_xlim(drawn.real.min() - 0.4, drawn.real.max() + 0.4)
    axes.set_ylim(drawn.imag.min() - 0.3, drawn.imag.max() + 0.3)
    axes.set(aspect="equal", title=plain(title))
    axes.set_axis_off()
    keys = [] if recurrent.all() else [Patch(color=SKY, label="transient")]
    keys.append(Patch(color=ORANGE, label="recurrent"))
    note = "arrows show rates" if chain.is_continuous else None
    figure.legend(handles=keys, loc="outside lower center", ncols=2, frameon=False, title=note)
    return figure


class _Sheet:
    """What has been placed so far."""

    def __init__(self, places: np.ndarray, widths: np.ndarray) -> None:
        self.places, self.widths = places, widths
        self.curves: dict[tuple[int, int], np.ndarray] = {}
        self.labels: list[tuple[complex, complex]] = []  # the centre, and from it to a corner

    def _gaps(self, points: np.ndarray) -> np.ndarray:
        """About the distance from each point to the rim of each state."""
        offsets = points[:, None] - self.places
        across = np.maximum(np.abs(offsets.real) - (self.widths / 2 - _RADIUS), 0)
        return np.hypot(across, offsets.imag) - _RADIUS

    def _to_curves(self, points: np.ndarray, own: tuple[int, int]) -> np.ndarray:
        """The distance from each point to the nearest of the other arrows."""
        others = [curve for pair, curve in self.curves.items() if pair != own]
        return np.abs(points[:, None] - np.concatenate([[1e9], *others])).min(axis=1)

    def arrow(self, i: int, j: int, has_reverse: bool) -> float:
        """The bend of the arrow from i to j, as Matplotlib's arc3 takes it."""
        start, end = self.places[i], self.places[j]
        options = []
        for bend in np.array(_BENDS) * 0.22 / math.sqrt(abs(end - start)):
            control = (start + end) / 2 - 1j * bend * (end - start)
            curve = (1 - _ALONG) * ((1 - _ALONG) * start + 2 * _ALONG * control) + _ALONG**2 * end
            room = np.delete(self._gaps(curve), [i, j], axis=1).min(initial=_CLEAR)
            if has_reverse and (j, i) in self.curves:
                room = min(room, abs(curve[30] - self.curves[j, i][30]))
            options.append((room, float(bend), curve))
        _, bend, self.curves[i, j] = max(options, key=lambda option: option[0])
        return float(bend)

    def loop(self, i: int) -> np.ndarray:
        """The corners of a loop at state i."""
        ways = 1j * np.exp(2j * np.pi * np.arange(24) / 24)
        rims = 1 / np.hypot(2 * ways.real / self.widths[i], ways.imag / _RADIUS)
        tips = self.places[i] + ways * (rims + 0.25)
        to_states = np.delete(self._gaps(tips), i, axis=1).min(axis=1, initial=1)
        best = np.minimum(self._to_curves(tips, (i, i)), to_states).round(2).argmax()
        self.curves[i, i] = self.places[i] + ways[best] * (rims[best] + _LOOP)
        return self.curves[i, i]

    def label(self, pair: tuple[int, int], spots: np.ndarray, corner: complex) -> complex:
        """The best of `spots` for an arrow's label: off states, labels and other arrows."""
        to_states = np.min([self._gaps(spots + side * corner.real) for side in (-1, 0, 1)], (0, 2))
        score = 20 * np.minimum(to_states - corner.imag, _CLEAR / 2)
        for centre, other in self.labels:
            offsets, reach = spots - centre, corner + other
            gaps = np.maximum(np.abs(offsets.real) - reach.real, np.abs(offsets.imag) - reach.imag)
            score += 10 * np.minimum(gaps, _CLEAR / 2)
        score += 3 * np.minimum(self._to_curves(spots, pair), abs(corner) + _CLEAR / 2)
        score -= 0.1 * np.abs(np.linspace(-0.45, 0.55, len(spots)))
        self.labels.append((spots[score.argmax()], corner))
        return self.labels[-1][0]


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _layout(size: int, pairs: list[tuple[int, int]]) -> np.ndarray:
    """Places that follow the graph's distances, at least 1 apart and widest from left to right."""
    import networkx as nx

    if size == 1:
        return np.zeros(1, complex)
    graph = nx.empty_graph(size)
    graph.add_edges_from(pairs)
    distances = nx.floyd_warshall_numpy(graph, range(size))
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() / 2 + 1
    spread = nx.kamada_kawai_layout(graph, {i: dict(enumerate(d)) for i, d in enumerate(distances)})
    places = np.array([complex(*spread[i]) for i in range(size)])
    # A crowded graph is clearer on a circle.
    circle = np.exp(2j * np.pi * np.arange(size) / size)
    is_crowded = graph.number_of_edges() > 3 * size and _gap(circle) > 1.2 * _gap(places)
    if is_crowded or _gap(places) < 0.02:
        places = circle
    places = (places - places.mean()) / _gap(places)
    places *= np.exp(-0.5j * np.angle((places**2).sum()))  # the principal axis becomes level
    return -places if places[0].real > 0 else places


def _gap(places: np.ndarray) -> float:
    """The least distance between two places."""
    return float(np.sort(np.abs(places[:, None] - places), axis=None)[len(places)])
