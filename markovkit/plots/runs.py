"""Pictures of one run: of a process in space and time, and of a chain."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from markovkit.errors import InputError
from markovkit.plots.canvas import BLUE, COLOURS, RED, new_figure, plain

if TYPE_CHECKING:
    from markovkit.process.simulator import Trajectory
    from markovkit.simulate.walks import TimedPath

_PALE = "#f1efe6"
_MAX_ROWS, _NAMED_ROWS = 1000, 60


def space_time(
    states: "Trajectory | ArrayLike", times: ArrayLike | None = None, *, title: str = ""
) -> Figure:
    """Each vertex's letter against time. Past 1,000 vertices, a row blends several.

    states: a Trajectory; or an array (frames, vertices) of letters, or of numbers of which the
        positive ones cooperate.
    times: the evenly spaced times of an array's frames.

    >>> from markovkit import Process
    >>> figure = space_time(Process("cycle:30", "sir:3").trajectory(seed=1))
    """
    from markovkit.process.simulator import Trajectory

    names: Sequence[Hashable] | None = None
    unit = "steps"
    if isinstance(states, Trajectory):
        numbers, letters = states.numbers, list(states.letters)
        times, names = states.steps, states.vertices
        unit = "time" if states.continuous else "steps"
    elif (given := np.asarray(states)).dtype.kind == "U":
        distinct, numbers = np.unique(given, return_inverse=True)
        letters = distinct.tolist()
    else:
        numbers, letters = (given <= 0).astype(np.uint8), ["C", "D"]
    if numbers.ndim != 2 or not numbers.size:
        raise InputError("a run is an array with a row for each frame and a column for each vertex")

    frames, order = numbers.shape
    colours = _colours(letters)
    starts = np.linspace(0, order, min(order, _MAX_ROWS) + 1).astype(int)
    blocks = np.repeat(np.arange(len(starts) - 1) * len(letters), np.diff(starts))
    cells = (len(starts) - 1) * len(letters)
    counts = np.array([np.bincount(blocks + frame, minlength=cells) for frame in numbers])
    image = counts.reshape(frames, -1, len(letters)) @ colours / np.diff(starts)[:, None]
    first, last = (0, frames - 1) if times is None else np.asarray(times, float)[[0, -1]]
    half = (last - first) / (frames - 1) / 2 if last > first else 0.5
    is_named = names is not None and order <= _NAMED_ROWS
    figure, axes = new_figure(size=(7, max(4.4, 1.2 + order / 7) if is_named else 4.4))
    axes.imshow(
        image.swapaxes(0, 1).clip(0, 1),
        aspect="auto",
        interpolation="nearest" if order <= 200 else "antialiased",
        extent=(first - half, last + half, order - 0.5, -0.5),
    )
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=unit == "steps", steps=[1, 2, 5, 10]))
    _name_rows(axes, range(order) if names is None else names)
    axes.set(xlabel=unit, ylabel="vertex", title=plain(title))
    keys = [Patch(facecolor=tuple(colour), edgecolor="grey") for colour in colours]
    labels = [plain(letter) for letter in letters]
    figure.legend(keys, labels, loc="outside lower center", ncols=10, frameon=False)
    return figure


def sample_path(path: "TimedPath | np.ndarray", *, title: str = "") -> Figure:
    """The state against time, for what `Chain.sample_path` gives.

    >>> from markovkit import Chain
    >>> figure = sample_path(Chain.from_rates([[0, 1], [2, 0]]).sample_path(10, 0, seed=1))
    """
    times, states = path if isinstance(path, tuple) else (np.arange(len(path)), path)
    figure, axes = new_figure()
    visited = list(dict.fromkeys(states.tolist()))
    if all(isinstance(state, int | float) for state in visited):
        heights = states.tolist()
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    else:
        with suppress(TypeError):  # states of several types stay as they were met
            visited = sorted(visited)
        rows = {state: row for row, state in enumerate(visited)}
        heights = [rows[state] for state in states.tolist()]
        _name_rows(axes, visited)
    axes.step(times, heights, where="post", color=BLUE, linewidth=1.2)
    axes.set(
        xlabel="time" if isinstance(path, tuple) else "steps", ylabel="state", title=plain(title)
    )
    return figure


def _name_rows(axes: Axes, names: Sequence[Hashable]) -> None:
    rows = range(len(names))
    if len(names) > _NAMED_ROWS or (isinstance(names, range) and len(names) > 20):
        stride = np.diff(MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, len(names)))[0]
        rows = rows[:: int(stride)]
    axes.set_yticks(
        rows, [plain(names[row], 20) for row in rows], fontsize=10 if len(rows) < 20 else 8
    )


def _colours(letters: list[str]) -> np.ndarray:
    """The letter that is usually the background is pale, and infection is red."""
    if len(letters) > len(COLOURS):
        return colormaps["turbo"](np.linspace(0, 1, len(letters)))[:, :3]
    if {"S", "I"} <= set(letters):
        special = {"S": _PALE, "I": RED}
    else:
        special = {next((c for c in "CR-" if c in letters), letters[-1]): _PALE}
    rest = (colour for colour in COLOURS if colour not in special.values())
    return np.array([to_rgb(special.get(letter) or next(rest)) for letter in letters])
