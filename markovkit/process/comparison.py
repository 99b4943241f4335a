"""The solver's mean beside a simulation, under a test with a proven false-alarm rate.

Let T have mean m, and let w be at least the mean from every state that the process can visit.
The Markov property gives E[T^k] <= k! w^(k-1) m. This is Bernstein's moment condition with
variance factor 2mw and scale w, so the average of N independent runs exceeds

    m + sqrt(4mwL/N) + wL/N

with probability at most exp(-L). As T >= 0, it falls as far below m with at most that
probability too. This holds for every N, however skewed the times are. The same moments give
E[exp(T/2w)] <= 2, so some run passes 2w(L + log 2N) steps with probability at most exp(-L).
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from markovkit.numbers.bounds import Bounds, number_json
from markovkit.process.simulator import simulate
from markovkit.simulate.sample import Sample

FALSE_ALARMS = 1e-5
_L = math.log(3.1 / FALSE_ALARMS)  # three ways to raise an alarm, and room for rounding

USUAL_STEPS = 2 * 10**8  # what a comparison spends when runs are short
AFFORDABLE_STEPS = 10**10  # the most that it spends unasked
POSSIBLE_STEPS = 10**14  # the most that it spends on a given number of runs: days of play
MOST_RUNS = 200_000
FEWEST_RUNS = 300  # enough to expose a mean that is off by half
BEST_RUNS = 10_000  # played if they are affordable, even past USUAL_STEPS


@dataclass(frozen=True, repr=False)
class Comparison:
    """`simulated`, `agrees` and `tolerance` are None where simulation is hopeless."""

    mean: Bounds | Fraction | float
    simulated: Sample | None
    agrees: bool | None
    tolerance: float | None  # the largest difference of the two means that counts as agreement
    verdict: str

    def to_json(self) -> dict[str, Any]:
        return {
            "mean": number_json(self.mean),
            "simulated": self.simulated and self.simulated.to_json(),
            "agrees": self.agrees,
            "tolerance": self.tolerance,
            "verdict": self.verdict,
        }

    def __repr__(self) -> str:
        simulated = f"{self.simulated}; " if self.simulated else ""
        return f"Comparison(mean {Bounds.of(self.mean)}; {simulated}{self.verdict})"


def compare(
    graph: Any,
    rule: Any,
    start: Any,
    mean: Bounds | Fraction | float,
    worst: Bounds | Fraction | float,
    *,
    runs: int | None = None,
    seed: int | None = None,
) -> Comparison:
    """Test `mean` by simulation. `worst` is the largest finite mean from any start."""
    bounds = Bounds.of(mean)
    if bounds.is_infinite:
        return Comparison(mean, None, None, None, "not simulated: some runs never finish")
    longest = max(Bounds.of(worst).upper, bounds.upper, 1) if bounds.upper else 1
    # Where the mean is made of rare long runs, enough runs are needed to see those.
    fewest = math.ceil(FEWEST_RUNS * longest / (bounds.upper or 1))
    needed = (runs or fewest) * max(bounds.upper, 1)
    if needed > (POSSIBLE_STEPS if runs else AFFORDABLE_STEPS) or longest > POSSIBLE_STEPS:
        cost = f"about 1e{round(math.log10(math.ceil(max(needed, longest))))} steps"
        verdict = f"not simulated: simulation is hopeless, as a test would take {cost}"
        if needed <= POSSIBLE_STEPS / 100:
            verdict = (
                f"not simulated: a test would take {cost}; give a number of runs to try anyway"
            )
        return Comparison(mean, None, None, None, verdict)

    m, w = float(bounds.upper), float(longest)
    if runs is None:
        length = max(m, 1)
        wanted = max(USUAL_STEPS / length, min(BEST_RUNS, AFFORDABLE_STEPS / 10 / length))
        runs = max(fewest, int(min(MOST_RUNS, wanted)))
    limit = math.ceil(2 * w * (_L + math.log(2 * runs)))
    sample = simulate(graph, rule, start, runs=runs, seed=seed, max_steps=limit)
    tolerance = math.sqrt(4 * m * w * _L / runs) + w * _L / runs if m else 0.0
    if sample.cut_off:
        verdict = "they disagree: some runs lasted far longer than the exact mean allows"
        return Comparison(mean, sample, False, tolerance, verdict)
    difference = max(float(bounds.lower) - sample.mean, sample.mean - m, 0)
    agrees = difference <= tolerance
    verdict = (
        f"they {'agree' if agrees else 'disagree'}: the difference is {difference:.2g}, "
        f"and chance explains up to {tolerance:.2g}"
    )
    return Comparison(mean, sample, agrees, tolerance, verdict)
