"""What the studies share: their options, their saved tables and figures, and simulated medians.

Run a study from the project's root, as in `python -m analysis.study_cycles`. It reuses any table
that it finds in its output folder, so delete a table to have it computed again.
"""

import argparse
import math
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

import markovkit as mk
from markovkit import plots
from markovkit.files import replacing
from markovkit.numbers.bounds import number_json

Row = dict[str, Any]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#000000", "#999999"]


@dataclass(frozen=True)
class Study:
    quick: bool
    output: Path

    @classmethod
    def from_options(cls, description: str | None, arguments: list[str] | None) -> "Study":
        parser = argparse.ArgumentParser(
            description=description, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        parser.add_argument("--quick", action="store_true", help="small sizes and few runs")
        parser.add_argument(
            "-o",
            "--output",
            type=Path,
            help="the folder for data/ and figures/: by default docs, or build if --quick",
        )
        options = parser.parse_args(arguments)
        return cls(options.quick, options.output or Path("build" if options.quick else "docs"))

    def path(self, folder: str, name: str, suffix: str) -> Path:
        """Quick results have names of their own, so that a full study never reuses them."""
        (self.output / folder).mkdir(parents=True, exist_ok=True)
        return self.output / folder / f"{name}{'-quick' * self.quick}{suffix}"

    def table(self, name: str, rows: Iterator[Row]) -> pd.DataFrame:
        """The saved table. `rows` is lazy, and runs only if there is none yet."""
        if (path := self.path("data", name, ".csv")).exists():
            print(f"reusing {path}")
        else:
            _write(path, rows)
        return pd.read_csv(path)

    def report(self, name: str, rows: Iterable[Row]) -> pd.DataFrame:
        """A short table derived from the others, which is always written afresh and printed."""
        _write(path := self.path("data", name, ".csv"), rows)
        print(path.read_text(encoding="utf-8"))
        return pd.read_csv(path)

    def save(self, name: str, figure: Any) -> None:
        plots.save(figure, path := self.path("figures", name, ".png"))
        print(f"wrote {path}")


def _write(path: Path, rows: Iterable[Row]) -> None:
    table = pd.DataFrame(rows)
    with replacing(path) as scratch:
        table.to_csv(scratch, index=False, lineterminator="\n")
    print(f"wrote {path}")


def ends(bounds: mk.Bounds, prefix: str = "") -> Row:
    """The two ends as decimal text, rounded outward."""
    return {prefix + end: number_json(bounds)[end] for end in ("lower", "upper")}


def seed_of(*labels: Any) -> int:
    """A seed for each row, so that rows are independent and each can be repeated alone."""
    return zlib.crc32(" ".join(map(str, labels)).encode())


def median_times(
    name: str,
    family: Callable[[int, int], Any],
    sizes: Iterable[int],
    runs: int,
    cap: int,
    rule: str = "hcr",
) -> Iterator[Row]:
    """The median of T/edges at each size, until it passes `cap` and is recorded as infinite.

    `family(size, seed)` gives each run's graph, so a random family draws a new one every time.
    Unlike a mean, a median survives runs that are cut off. `low` and `high` are order statistics
    that enclose the true median with probability at least 95%, whatever the law.
    """
    rank = int(binom.ppf(0.025, runs, 0.5)) - 1

    def play(size: int, run: int) -> tuple[float, int]:
        process = mk.Process(family(size, seed_of("graph", name, size, run)), rule)
        edges = process.graph.edge_count
        sample = process.simulate(runs=1, seed=seed_of(name, size, run), max_steps=cap * edges)
        return sample.times[0] / edges, process.graph.order

    for size in sizes:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            times, orders = zip(*pool.map(partial(play, size), range(runs)))
        low, median, high = np.sort(times)[[rank, runs // 2, -1 - rank]].round(3)
        row = {"family": name, "size": size, "vertices": int(np.median(orders)), "runs": runs}
        yield row | {"cap": cap, "median": median, "low": low, "high": high}
        if median == math.inf:
            return


def draw_medians(axes: Any, table: pd.DataFrame) -> None:
    """A curve for each family of `median_times`; a triangle marks a median past the cap."""
    for colour, (name, rows) in zip(COLOURS, table.groupby("family", sort=False)):
        low, median, high = (rows[key].clip(upper=rows.cap) for key in ("low", "median", "high"))
        axes.plot(rows.vertices, median, ".-", color=colour, label=name, linewidth=1)
        axes.fill_between(rows.vertices, low, high, color=colour, alpha=0.2, linewidth=0)
        past = rows[rows["median"] == math.inf]
        axes.plot(past.vertices, past.cap, "^", color=colour)
    axes.set(xscale="log", yscale="log", xlabel="vertices")
    axes.legend(fontsize="small", frameon=False, handlelength=1)
