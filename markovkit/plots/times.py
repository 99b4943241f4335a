"""Pictures of a hitting time: its distribution beside a simulation, and its tail."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from markovkit.chains.transient.balls import NEGLIGIBLE
from markovkit.chains.transient.powers import whole_steps
from markovkit.errors import InputError
from markovkit.numbers.bounds import Bounds
from markovkit.plots.canvas import BLUE, RED, SKY, new_figure, plain

_SHOWN = Fraction(995, 1000)  # of the runs that finish
_RTOL = 1e-6  # far below a pixel
_BINS, _BINS_WITHOUT_SAMPLE = 70, 240


def distribution(law: Any = None, sample: Any = None, *, title: str = "") -> Figure:
    """The exact distribution `law` over the histogram of `sample`. Either may be left out."""
    if law is None and sample is None:
        raise InputError("give a distribution, a sample, or both")
    figure, axes = new_figure()
    finished = np.empty(0) if sample is None else sample.times[np.isfinite(sample.times)]
    if law is not None:
        last = _horizon(law)
    else:
        last = int(np.quantile(finished, float(_SHOWN))) if len(finished) else 1
    width = -(-(last + 1) // (_BINS_WITHOUT_SAMPLE if sample is None else _BINS))
    edges, power = range(0, last + width + 1, width), _power(last)

    def draw(masses: Any, **style: Any) -> None:
        heights = [float(Fraction(mass) * 10**power / width) for mass in masses]
        axes.stairs(heights, [(2 * edge - 1) / (2 * 10**power) for edge in edges], **style)

    if sample is not None:
        counts = np.bincount((finished // min(width, 2**62)).clip(max=len(edges)).astype(int))
        shares = np.pad(counts, (0, len(edges)))[: len(edges) - 1] / sample.runs
        label = f"simulated, {sample.runs:,} runs"
        label += f" ({sample.cut_off:,} unfinished)" if sample.cut_off else ""
        draw(shares, fill=True, color=SKY, alpha=0.6, label=label)
    if law is not None:
        reached = law.cdf([edge - 1 for edge in edges[1:]], rtol=_RTOL)
        masses = np.diff(np.array([0, *(each.midpoint for each in reached)], object))
        draw(masses, color=BLUE, linewidth=1.6, label="exact", baseline=None)
    _label_time(axes, power, title)
    axes.set_ylabel(f"probability per {_unit(power)} steps" if power else "probability per step")
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    return figure


def tail(
    law: Any,
    steps: Any = None,
    bound: Callable[[int], Any] | None = None,
    *,
    bound_label: str = "bound",
    title: str = "",
) -> Figure:
    """P(T > t) up to `steps`, beside bound(t). The scale is logarithmic, down to 1e-1000000."""
    last = _horizon(law) if steps is None else whole_steps(steps)
    while law.tail(last, rtol=_RTOL) == NEGLIGIBLE:
        last //= 4
    times = sorted({last * k // 200 for k in range(201)})
    curves = [law.tail(times, rtol=_RTOL)]
    if bound is not None:
        curves.append([bound(time) for time in times])
    logs = np.array([list(map(_log10, values)) for values in curves])
    is_deep = logs[np.isfinite(logs)].min(initial=0) < -2
    figure, axes = new_figure()
    power = _power(last)
    for values, name, color, line in zip(
        logs, ("exact", plain(bound_label)), (BLUE, RED), ("-", "--")
    ):
        heights = np.minimum(values, 0) if is_deep else 10 ** np.minimum(values, 0)
        style = {"color": color, "linestyle": line, "marker": "." * (last <= 50)}
        axes.plot([time / 10**power for time in times], heights, label=name, **style)
    if is_deep:
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(lambda y, _: f"$10^{{{y:.0f}}}$" if y else "1")
    else:
        axes.set_ylim(0, 1.04)
    _label_time(axes, power, title)
    axes.set_ylabel("P(T > steps)")
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure


def _horizon(law: Any) -> int:
    """A time by which nearly all of the runs that ever finish have done so."""
    level = _SHOWN * law.probability(rtol=_RTOL).lower
    return max(int(law.quantile(level, rtol=0.02).upper), 1)


def _log10(value: Any) -> float:
    exact = value.lower if isinstance(value, Bounds) else Fraction(value)
    top, bottom = exact.as_integer_ratio()
    return math.log10(top) - math.log10(bottom) if top > 0 else -math.inf


def _power(last: int) -> int:
    """Long times are drawn in units of a power of ten, since they need not fit in a float."""
    return int(math.log10(last)) if last >= 10**6 else 0


def _unit(power: int) -> str:
    return f"$10^{{{power}}}$"


def _label_time(axes: Any, power: int, title: str) -> None:
    axes.set_xlabel(f"steps (× {_unit(power)})" if power else "steps")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=not power, steps=[1, 2, 5, 10]))
    axes.margins(x=0.01)
    axes.set_title(plain(title))
