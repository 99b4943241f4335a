"""`Sample`: the times of simulated runs, with their mean and its standard error."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import overload

import numpy as np

from markovkit.errors import InputError, PrecisionError
from markovkit.machine import require_memory
from markovkit.numbers.rationals import to_fraction, whole_number

CUT_OFF, STUCK = -1, -2  # what a kernel stores in place of the time of an unfinished run

Level = float | Fraction | str


@dataclass(frozen=True)
class SimulatedQuantile:
    """An estimate, and an interval that holds the true quantile with at least this confidence."""

    estimate: float
    lower: float
    upper: float
    confidence: float

    def __str__(self) -> str:
        ends = f"{self.lower:.0f} to {self.upper:.0f}"
        return f"{self.estimate:.0f} ({ends}, with {100 * self.confidence:g}% confidence)"


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """`times[i]` is the number of steps that run i took, or inf if it was cut off unfinished.

    The finished runs alone are the short ones, so their average is too low. If any run was cut
    off, `mean` and `stderr` therefore fail; `truncated_mean` still estimates E[min(T, max_steps)].
    """

    times: np.ndarray
    seed: int
    max_steps: int
    stuck: int = 0  # how many of the runs cut off were in a state from which they cannot finish
    gave_up: bool = False  # the last run hit the limit, and no later one was played

    @classmethod
    def from_runs(
        cls, times: np.ndarray, seed: int, max_steps: int, gave_up: int | None
    ) -> "Sample":
        """From the times that a kernel stored, up to the run that gave up if one did."""
        if gave_up is not None:
            times = times[: gave_up + 1]
        stuck = int((times == STUCK).sum())
        times = np.where(times < 0, math.inf, times)
        return cls(times, seed, max_steps, stuck, gave_up is not None)

    @classmethod
    def joined(cls, parts: Iterable["Sample"]) -> "Sample":
        """The sample that one call would have given, from its consecutive ranges of runs."""
        kept = []
        for part in parts:
            kept.append(part)
            if part.gave_up:
                break
        times, stuck = np.concatenate([p.times for p in kept]), sum(p.stuck for p in kept)
        return cls(times, part.seed, part.max_steps, stuck, part.gave_up)

    @property
    def runs(self) -> int:
        return len(self.times)

    @property
    def cut_off(self) -> int:
        """How many runs did not finish."""
        return int(np.isinf(self.times).sum())

    @property
    def mean(self) -> float:
        self._require_finished()
        return self.truncated_mean

    @property
    def stderr(self) -> float:
        """The standard error of the mean; inf for a single run, which shows no spread."""
        self._require_finished()
        return self.truncated_stderr

    @property
    def truncated_mean(self) -> float:
        return float(self._truncated().mean())

    @property
    def truncated_stderr(self) -> float:
        times = self._truncated()
        return float(times.std(ddof=1)) / math.sqrt(self.runs) if self.runs > 1 else math.inf

    @overload
    def quantile(self, level: Level, confidence: Level = ...) -> SimulatedQuantile: ...  # type: ignore[overload-overlap]
    @overload
    def quantile(
        self, level: Sequence[Level] | np.ndarray, confidence: Level = ...
    ) -> list[SimulatedQuantile]: ...
    def quantile(
        self, level: Level | Sequence[Level] | np.ndarray, confidence: Level = 0.95
    ) -> SimulatedQuantile | list[SimulatedQuantile]:
        """Estimate q, the least t with P(T ≤ t) ≥ level, with an interval that assumes no law.

        The interval holds q with at least the given `confidence` (Lemma 30). A list of levels
        gives a list.

        >>> print(Sample(np.arange(1.0, 101), seed=0, max_steps=100).quantile(0.5))
        50 (40 to 61, with 95% confidence)
        """
        from scipy.special import betainc

        if np.iterable(level) and not isinstance(level, str):
            return [self.quantile(each, confidence) for each in level]
        share, sureness = to_fraction(level, "the level"), to_fraction(confidence, "the confidence")
        if not (0 < share < 1 and 0 < sureness < 1):
            raise InputError("the level and the confidence must be above 0 and below 1")
        if float(sureness) == 1:  # it would be reported as certainty, and its risk may underflow
            raise InputError("the confidence must be below 1 by at least 1e-16")
        runs, risk = self.runs, float(1 - sureness) / 2
        ordered = np.concatenate(([0], np.sort(self.times), [math.inf]))
        estimate = float(ordered[math.ceil(share * runs)])
        if self.gave_up or estimate == math.inf:
            raise PrecisionError(f"too few runs finished to estimate that quantile; {self}")

        def rank(chance: float) -> int:
            """The largest k with P(B < k) ≤ risk, where each trial fails with this chance."""
            ranks = range(1, runs + 1)
            return bisect_left(ranks, True, key=lambda k: betainc(runs - k + 1, k, chance) > risk)

        lower, upper = ordered[rank(float(1 - share))], ordered[runs + 1 - rank(float(share))]
        return SimulatedQuantile(estimate, float(lower), float(upper), float(sureness))

    def to_json(self) -> dict[str, float | None]:
        """Plain numbers, with None for a mean or a standard error that the runs do not give."""
        finished = not self.cut_off
        return {
            "mean": self.mean if finished else None,
            "stderr": self.stderr if finished and self.runs > 1 else None,
            "runs": self.runs,
            "cut_off": self.cut_off,
            "stuck": self.stuck,
            "gave_up": self.gave_up,
            "max_steps": self.max_steps,
            "seed": self.seed,
        }

    def _truncated(self) -> np.ndarray:
        if self.gave_up:  # the number of runs then depends on their times, which biases any mean
            self._require_finished()
        return np.minimum(self.times, self.max_steps)

    def _require_finished(self) -> None:
        if self.cut_off:
            advice = "See .times" if self.stuck else "See .times, or raise max_steps"
            raise PrecisionError(f"{self}. {advice}")

    def __str__(self) -> str:
        if self.stuck:
            return (
                f"no simulated mean: {self.cut_off:,} of {self.runs:,} runs were cut off, and "
                f"{self.stuck:,} of them could never finish, so the expected time is infinite"
            )
        if self.gave_up:
            return (
                f"no simulated mean: run {self.runs:,} was cut off at the limit of "
                f"{self.max_steps:,} steps, so no more were played"
            )
        if self.cut_off:
            return (
                f"no simulated mean: {self.cut_off:,} of {self.runs:,} runs were cut off "
                f"at the limit of {self.max_steps:,} steps"
            )
        return f"simulated mean {self.mean_text()}, {self.runs:,} runs"

    def mean_text(self) -> str:
        """The mean, to the place of its standard error's second digit."""
        if self.runs == 1:
            return f"{self.mean:.0f} (one run gives no standard error)"
        places = max(1 - math.floor(math.log10(self.stderr or 10)), 0)
        return f"{self.mean:.{places}f} ± {self.stderr:.{places}f} (standard error)"

    def __repr__(self) -> str:
        return f"Sample({self}, seed {self.seed})"


def check_count(value: object, what: str, least: int = 1) -> int:
    """A count that kernels can hold in 64 bits, with room to add two."""
    return whole_number(value, least, what, most=2**62 - 1)


def check_runs(runs: object) -> int:
    runs = check_count(runs, "the number of runs")
    require_memory(32 * runs, f"a sample of {runs:,} runs", "Ask for fewer runs.")
    return runs
