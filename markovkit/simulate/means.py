"""Averages over simulated runs. Each says what it is, and comes with its standard error."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from markovkit.notebooks import html_table
from markovkit.simulate.sample import mean_and_stderr, mean_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class SimulatedMean:
    """The average of a quantity over `runs` independent runs. A probability is a mean of 0 and 1.

    `stderr` is estimated from the same runs. It is inf for one run, and 0 if all gave one value.

    >>> SimulatedMean.of(np.array([0, 1, 1, 1]), seed=7)
    SimulatedMean(0.75 ± 0.25 (standard error), 4 runs, seed 7)
    """

    mean: float
    stderr: float
    runs: int
    seed: int

    @classmethod
    def of(cls, values: np.ndarray, seed: int) -> "SimulatedMean":
        mean, stderr = mean_and_stderr(values.astype(float))
        return cls(float(mean), float(stderr), len(values), seed)

    def to_json(self) -> dict[str, float | None]:
        stderr = self.stderr if self.stderr < math.inf else None
        return {"mean": self.mean, "stderr": stderr, "runs": self.runs, "seed": self.seed}

    def __float__(self) -> float:
        return self.mean

    def __str__(self) -> str:
        if self.stderr == 0:  # which does not show that no other value can occur
            return f"{self.mean:.6g} in each of {self.runs:,} simulated runs"
        return mean_text(self.mean, self.stderr)

    def __repr__(self) -> str:
        runs = f", {self.runs:,} runs" if self.stderr else ""
        return f"SimulatedMean({self}{runs}, seed {self.seed})"

    def _repr_html_(self) -> str:
        line = [str(self), f"{self.runs:,}", str(self.seed)]
        return html_table(["simulated mean", "runs", "seed"], [line])


class SimulatedMeans(Mapping[Hashable, SimulatedMean]):
    """A `SimulatedMean` for each of the `labels`, which are what `name` says, such as "vertex"."""

    def __init__(
        self,
        name: str,
        labels: Sequence[Hashable],
        means: np.ndarray,
        stderrs: np.ndarray,
        runs: int,
        seed: int,
    ) -> None:
        self.name, self.labels, self.means, self.stderrs = name, labels, means, stderrs
        self.runs, self.seed = runs, seed

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {label: place for place, label in enumerate(self.labels)}

    def __getitem__(self, label: Hashable) -> SimulatedMean:
        mean, stderr = self.means[self._places[label]], self.stderrs[self._places[label]]
        return SimulatedMean(float(mean), float(stderr), self.runs, self.seed)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each label, with its `mean` and `stderr`."""
        import pandas as pd

        index = pd.Index(list(self.labels), name=self.name, tupleize_cols=False)
        return pd.DataFrame({"mean": self.means, "stderr": self.stderrs}, index)

    def __repr__(self) -> str:
        rows = islice(zip(self.labels, self.means, self.stderrs), 6)
        shown = [f"{label!r:.40}: {mean:.4g} ± {stderr:.2g}" for label, mean, stderr in rows]
        if len(self) > len(shown):
            shown.append(f"and {len(self) - len(shown):,} more")
        return f"SimulatedMeans({', '.join(shown)}; {self.runs:,} runs, seed {self.seed})"

    def _repr_html_(self) -> str:
        rows = islice(zip(self.labels, self.means, self.stderrs), 20)
        lines = [[f"{label!s:.40}", f"{mean:.4g}", f"{stderr:.2g}"] for label, mean, stderr in rows]
        if len(self) > len(lines):
            lines.append([f"and {len(self) - len(lines):,} more"])
        caption = f"{self.runs:,} simulated runs, seed {self.seed}"
        return html_table([self.name, "mean", "standard error"], lines, caption)
