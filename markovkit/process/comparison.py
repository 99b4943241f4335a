"""The solver's mean beside a simulation, under a test with a proven false-alarm rate.

Let T have mean m, and let w be at least the mean from every state that the process can visit. In
discrete or continuous time, the average of N independent runs exceeds

    m + sqrt(4mwL/N) + wL/N

with probability at most exp(-L), and falls as far below m with at most that probability too. Some
run passes the time 2w(L + log 2N) with probability at most exp(-L) as well (Lemma 30). This holds
for every N, however skewed the times are.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

from markovkit.notebooks import html_table
from markovkit.numbers.bounds import Bounds, number_json
from markovkit.process.ends import parse_end
from markovkit.process.model import Model
from markovkit.process.simulator.playing import Question, Runs, simulate
from markovkit.process.start import parse_start
from markovkit.simulate.sample import Sample, check_runs
from markovkit.simulate.streams import choose_seed

FALSE_ALARMS = 1e-5
_L = math.log(3.1 / FALSE_ALARMS)  # three ways to raise an alarm, and room for rounding

USUAL_STEPS = 2 * 10**8  # what a comparison spends when runs are short
AFFORDABLE_STEPS = 10**10  # the most that it spends unasked
POSSIBLE_STEPS = 10**14  # the most that it spends on a given number of runs: days of play
MOST_RUNS = 200_000
FEWEST_RUNS = 300  # enough to expose a mean that is off by half
BEST_RUNS = 10_000  # played if they are affordable, even past USUAL_STEPS
FREEZING_STEPS = 10**4  # what it takes to see that a run has frozen


@dataclass(frozen=True, repr=False)
class Comparison:
    """`simulated`, `agrees` and `tolerance` are None where simulation cannot tell."""

    mean: Bounds | Fraction | float
    simulated: Sample | None
    agrees: bool | None
    tolerance: float | None  # the largest difference of the two means that counts as agreement
    verdict: str

    def to_json(self) -> dict[str, object]:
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

    def _repr_html_(self) -> str:
        line = [str(Bounds.of(self.mean)), str(self.simulated or "none"), self.verdict]
        return html_table(["proven mean", "simulation", "verdict"], [line])


def compare(
    model: Model,
    start: object,
    until: object,
    mean: Bounds | Fraction | float,
    worst: Bounds | Fraction | float,
    *,
    runs: int | None = None,
    seed: int | None = None,
) -> Comparison:
    """Test `mean` by simulation. `worst` is at least the mean from every state on the way."""
    start, end = parse_start(start, model), parse_end(until, model)
    runs, seed, bounds = (
        None if runs is None else check_runs(runs),
        choose_seed(seed),
        Bounds.of(mean),
    )
    if bounds.is_infinite:
        return Comparison(mean, None, None, None, "not simulated: some runs never finish")
    longest = max(Bounds.of(worst).upper, bounds.upper) if bounds.upper else Fraction(1)
    # The pilot is a run that the test will not use, so the number of runs is independent of it.
    pilot = Runs(model, Question(start, [end]), 1, seed, first_run=2**61)
    must_freeze = pilot.job.ends.when_frozen
    pace = Fraction(pilot.work_rate())
    length = max(bounds.upper * pace, Fraction(FREEZING_STEPS if must_freeze else 1))

    # Where the mean is made of rare long runs, enough runs are needed to see those.
    fewest = math.ceil(FEWEST_RUNS * longest / (bounds.upper or 1))
    needed = (runs or fewest) * length
    if needed > (POSSIBLE_STEPS if runs else AFFORDABLE_STEPS) or longest * pace > POSSIBLE_STEPS:
        cost = f"about 1e{round(math.log10(math.ceil(max(needed, longest * pace))))} steps"
        verdict = f"not simulated: simulation is hopeless, as a test would take {cost}"
        if needed <= POSSIBLE_STEPS / 100:
            verdict = (
                f"not simulated: a test would take {cost}; give a number of runs to try anyway"
            )
        return Comparison(mean, None, None, None, verdict)
    if runs is None:
        wanted = max(USUAL_STEPS // length, min(BEST_RUNS, AFFORDABLE_STEPS // 10 // length))
        runs = max(fewest, min(MOST_RUNS, wanted))

    m, w = float(bounds.upper), float(longest)
    limit = 2 * w * (_L + math.log(2 * runs))
    if not model.rule.is_continuous:
        limit = math.ceil(limit)
    sample = None
    if must_freeze:  # a few runs first, since those that never freeze are slow
        sample = simulate(model, start, end, runs=min(runs, 100), seed=seed, max_steps=limit)
    if sample is None or not sample.cut_off:
        sample = simulate(model, start, end, runs=runs, seed=seed, max_steps=limit)
    if must_freeze and sample.cut_off:
        verdict = (
            "not tested: some runs did not freeze, and on a graph this large a run cannot "
            "recognise a closed class of several states; name the end by its counts or vertices"
        )
        return Comparison(mean, None, None, None, verdict)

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
