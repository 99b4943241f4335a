"""A chain's matrix as a picture."""

import math
from contextlib import suppress
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from markovkit.plots.canvas import entry_text, new_figure, plain, power_of_ten

if TYPE_CHECKING:
    from markovkit.chains import Chain

_LABELLED_CELLS, _NAMED_ROWS, _PIXELS = 14, 40, 300


def matrix(chain: "Chain", *, title: str = "") -> Figure:
    """The probabilities or the rates, with zeros left white.

    States that are numbers, or tuples of numbers, come in increasing order. Past 300 states, a
    cell stands for a block of entries and shows the largest.

    >>> from markovkit import Chain
    >>> figure = matrix(Chain([["1/2", "1/2"], [0, 1]]))
    """
    size, order = len(chain), _order(chain)
    cells, ranks = min(size, _PIXELS), np.argsort(order)
    rows, columns, logs = _entries(chain)
    image = np.full((cells, cells), -np.inf)
    np.maximum.at(image, (ranks[rows] * cells // size, ranks[columns] * cells // size), logs)
    shown = np.ma.masked_invalid(image)
    low, high = (shown.min(), shown.max()) if len(logs) else (0, 0)
    is_logarithmic = high - low > 3 or max(-low, high) > 100
    if not is_logarithmic:
        shown, low, high = 10**shown, 10 ** min(low, high - 0.3), 10**high
    figure, axes = new_figure(size=(6.6, 5.6))
    drawn = axes.imshow(
        shown,
        cmap=ListedColormap(colormaps["YlGnBu"](np.linspace(0.25, 1, 256)), under="white"),
        vmin=low - 1e-9 * abs(low),
        vmax=high,
        interpolation="nearest",
        extent=(-0.5, size - 0.5, size - 0.5, -0.5),
    )
    if not chain.is_symbolic:
        name = "rate" if chain.is_continuous else "probability"
        name = name if cells == size else f"largest {name} in a block"
        bar = figure.colorbar(drawn, label=name, shrink=0.85, extend="min", extendrect=True)
        bar.ax.annotate("0", (1, -0.04), (7, 0), "axes fraction", "offset points", va="center")
        if is_logarithmic:
            bar.locator = MaxNLocator(integer=True)
            bar.ax.yaxis.set_major_formatter(power_of_ten)

    ticks = range(size)
    if size > _NAMED_ROWS:
        stride = np.diff(MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(0, size))[0]
        ticks = range(0, size, int(stride))
    names, font = [plain(chain.states[order[i]], 20) for i in ticks], min(10, 260 / len(ticks))
    axes.set_xticks(ticks, names, fontsize=font, rotation=90 if max(map(len, names)) > 3 else 0)
    axes.set_yticks(ticks, names, fontsize=font)
    for i in range(size if size <= _LABELLED_CELLS else 0):
        for j, entry in chain.row_at(i).items():
            text, row, column = entry_text(entry, chain.is_continuous), ranks[i], ranks[j]
            color = "white" if shown[row, column] > 0.6 * low + 0.4 * high else "black"
            font = min(11, 440 / size / len(text))
            axes.text(column, row, text, ha="center", va="center", color=color, fontsize=font)
    axes.spines[:].set_visible(True)
    axes.set(xlabel="to", ylabel="from", title=plain(title))
    return figure


def _order(chain: "Chain") -> list[int]:
    """The rows as they are drawn. An explored chain holds its states as they were found."""
    states, order = chain.states, list(range(len(chain)))
    parts = states[0] if isinstance(states[0], tuple) else [states[0]]
    if all(isinstance(part, Real) for part in parts):
        with suppress(TypeError):  # other states are not numbers
            return sorted(order, key=states.__getitem__)  # type: ignore[arg-type]
    return order


def _entries(chain: "Chain") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and log₁₀ of each transition. A row may list a column more than once."""
    weights = chain.graph
    cells, groups = np.unique(
        weights.sources() * weights.size + weights.indices, return_inverse=True
    )
    rows, columns = np.divmod(cells, weights.size)
    if chain.is_symbolic:
        is_entry = np.array([j in chain.row_at(i) for i, j in zip(rows.tolist(), columns.tolist())])
        return rows[is_entry], columns[is_entry], np.zeros(is_entry.sum())
    logs = weights.probabilities.sums(groups, len(cells)).log2()
    if chain.is_continuous:
        logs += chain.rates.totals.log2()[rows]
    is_entry = np.isfinite(logs)
    return rows[is_entry], columns[is_entry], logs[is_entry] * math.log10(2)
