"""What every plot shares: figures without pyplot's global state, safe text, and saving."""

import io
from fractions import Fraction
from pathlib import Path
from typing import overload

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from markovkit.errors import InputError
from markovkit.files import PathLike, replacing
from markovkit.numbers.rationals import decimal_text

SUFFIXES = (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg")

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, SKY = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9"
COLOURS = (BLUE, ORANGE, GREEN, RED, SKY, "#cc79a7", "#000000")


class NotebookFigure(Figure):
    """A Figure that a notebook shows even when pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", bbox_inches="tight")
        return image.getvalue()


@overload
def new_figure(*, size: tuple[float, float] = ...) -> tuple[Figure, Axes]: ...
@overload
def new_figure(
    rows: int = ..., columns: int = ..., size: tuple[float, float] = ..., **options: object
) -> tuple[Figure, np.ndarray]: ...
def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7, 4.4), **options: object
) -> tuple[Figure, Axes | np.ndarray]:
    """A figure, `size` inches wide and high, and its axes; `options` go to `subplots`."""
    figure = NotebookFigure(figsize=size, dpi=120, layout="constrained")
    axes = figure.subplots(rows, columns, **options)  # type: ignore[call-overload]
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain(label: object, limit: int = 80) -> str:
    """A user's label on one line, cut to `limit` characters, and never read as mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    if len(text) > limit:  # long names often differ only at the end
        text = text[: limit - limit // 3 - 1] + "…" + text[len(text) - limit // 3 :]
    return text.replace("$", r"\$")


def entry_text(entry: object, is_rate: bool) -> str:
    """A probability or a rate in a few characters."""
    if not isinstance(entry, Fraction):
        return plain(entry, 24)
    if entry.denominator < 100 and entry.numerator < 10**4:
        return str(entry)
    if not is_rate and entry > Fraction(9995, 10000):  # three digits would pass it off as certain
        return "1 − " + entry_text(1 - entry, is_rate)
    figures, mark, power = decimal_text(entry, 3).partition("e")
    return (figures.rstrip("0").rstrip(".") if "." in figures else figures) + mark + power


def power_of_ten(power: float, position: float = 0) -> str:
    """A label for an axis that holds logarithms."""
    return f"$10^{{{power:.0f}}}$" if power else "1"


def check_path(path: PathLike) -> None:
    """Refuse a path that `save` cannot write. Call it before any long work."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot save a plot as {path}; end the name in {', '.join(SUFFIXES)}")
    if not Path(path).parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist")


def save(figure: Figure, path: PathLike) -> None:
    """Write the figure in the format of the path's suffix: all of it, or nothing."""
    check_path(path)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=Path(path).suffix[1:].lower(), bbox_inches="tight")
