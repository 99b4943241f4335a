"""Models of the Quantitative Verification Benchmark Set, against Storm.

The set is by Hartmanns, Klauck, Parker, Quatmann and Ruijters (CC-BY 4.0). Storm builds each model
from its PRISM source and writes it as DRN, and both tools then read that file. To check our bounds
against the set's published values:

    python -m analysis.benchmarks.published FOLDER [TEXT ...]
"""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import markovkit as mk
from analysis.benchmarks.timing import Call, Job

_FOLDER = TemporaryDirectory()
# The file holds the model's rates as floats, and a published value is a float too.
_ROUNDING = Fraction(1, 10**13)


@dataclass(frozen=True)
class Case:
    model: str
    constants: str
    formula: str  # for Storm; `target`, `avoid`, `reward` and `time` ask the same of us
    target: str = ""
    avoid: str | None = None
    reward: str | None = None
    time: int | None = None
    published: str = ""
    error: str = "0"

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.model, self.constants, f"`{self.formula}`"]))

    def ask(self, chain: mk.Chain) -> mk.Bounds:
        start = int(chain.names.labels["init"][0])
        if self.reward and self.target:
            return chain.expected_reward(self.reward, self.target, start)
        if self.reward and self.time:
            return chain.cumulative_reward(self.reward, self.time, start)
        if self.reward:
            return chain.average_reward(self.reward, start)
        if self.time:
            return chain.hitting_distribution(self.target, start).cdf(self.time)
        return chain.hitting_probability(self.target, start, avoid=self.avoid)


Step = Callable[[Case, Path], object]

_SERVED = "s1=1 & !(s=1 & a=1)"
CROWDS = Case("crowds", "TotalRuns=5,CrowdSize=15", "P=? [F observe0>1]", "observe0>1")
TANDEM = Case("tandem", "c=255", 'R{"customers"}=? [S]', reward="customers")
WAITING = Case("polling.13", "", f"S=? [{_SERVED}]", reward=_SERVED)
FIRST = Case("polling.13", "", "P=? [!(s=2 & a=1) U (s=1 & a=1)]", "s=1 & a=1", "s=2 & a=1")
PREMIUM = Case("cluster", "N=128", 'S=? ["premium"]', reward="premium")
LARGE = replace(PREMIUM, constants="N=168")  # a million states
DANGER = Case("embedded", "MAX_COUNT=8", 'R{"danger"}=? [F "down"]', "down", reward="danger")
FAILURE = Case("embedded", "MAX_COUNT=8", 'P=? [!"down" U "fail_io"]', "fail_io", "down")
DROP = Case("cluster", "N=64", 'P=? [F<=2000 !"minimum"]', "!minimum", time=2000)
OUTAGE = Case("cluster", "N=64", 'R{"time_not_min"}=? [C<=2000]', reward="time_not_min", time=2000)

PUBLISHED = [
    Case("brp", "N=64,MAX=5", "P=? [F s=5]", "s=5", published="4.482058790996953e-08"),
    replace(CROWDS, published="0.09216125204017474"),
    replace(DANGER, published="0.3317273488638775"),
    replace(FAILURE, published="0.10959657935293707"),
    replace(TANDEM, constants="c=31", published="31.81500388515128"),
    replace(WAITING, model="polling.8", published="0.14378276964032002"),
    replace(FIRST, model="polling.8", published="0.5405546705445088"),
    replace(PREMIUM, published="0.9979378911", error="1e-10"),
    replace(DROP, constants="N=128", published="0.0010724025", error="2e-10"),
    replace(OUTAGE, published="0.0042194438", error="2e-10"),
]


@contextmanager
def _quietly() -> Iterator[None]:
    """Storm writes its warnings to the process's standard output."""
    sys.stdout.flush()
    saved = os.dup(1)
    with open(os.devnull, "w") as sink:
        os.dup2(sink.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


@cache
def exported(case: Case, models: Path) -> Path:
    """The model as DRN, with the labels and the rewards that the formula needs."""
    import stormpy

    path = Path(mkdtemp(dir=_FOLDER.name), "model.drn")
    options = stormpy.io.DirectEncodingExporterOptions()
    options.output_precision = 17
    with _quietly():
        stormpy.io.export_to_drn(storm_model(case, models)[0], str(path), options=options)
    return path


@lru_cache(maxsize=1)
def storm_model(case: Case, models: Path) -> tuple[Any, Any]:  # stormpy has no types
    import stormpy

    with _quietly():
        source = str(models / f"{case.model}.prism")
        program = stormpy.parse_prism_program(source, prism_compatibility=True)
        if case.constants:
            program = stormpy.instantiate_constants(program, case.constants)[0]
        formulas = stormpy.parse_properties(case.formula, program)
        return stormpy.build_model(program, formulas), formulas[0]


@lru_cache(maxsize=1)
def our_model(case: Case, models: Path) -> mk.Chain:
    return mk.formats.read_chain(exported(case, models))


def prepare(case: Case, models: Path) -> None:
    our_model(case, models)
    storm_model(case, models)


def storm_solve(case: Case, models: Path, sound: bool) -> float:
    import stormpy

    model, formula = storm_model(case, models)
    mode = stormpy.environments.sound() if sound else stormpy.Environment()
    result = stormpy.model_checking(model, formula, only_initial_states=True, environment=mode)
    return result.get_value(model.initial_states[0])


def storm_read(case: Case, models: Path) -> int:
    import stormpy

    return stormpy.build_model_from_drn(str(exported(case, models))).nr_states


def our_solve(case: Case, models: Path) -> float:
    """On a new chain with the same arrays, so that nothing is remembered from an earlier call."""
    read = our_model(case, models)
    graph = replace(read.graph)
    matrix = replace(read.rates, jump=graph) if read.is_continuous else graph
    chain = mk.Chain.from_weights(matrix)
    chain.rewards.update(read.rewards)
    chain.names.labels.update(read.names.labels)
    return float(case.ask(chain))


def our_read(case: Case, models: Path) -> int:
    return len(mk.formats.read_chain(exported(case, models)))


def our_command(case: Case, models: Path) -> float:
    command = [sys.executable, "-m", "markovkit", "chain", str(exported(case, models)), "--json"]
    for option in ("target", "avoid", "reward", "time"):
        if value := getattr(case, option):
            command += [f"--{option}", str(value)]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    keys = ("cumulative_reward", "long_run_reward", "reward", "within", "probability")
    return float(Fraction(next(printed[key] for key in keys if key in printed)["upper"]))


def nearly(ours: float, theirs: float) -> bool:
    """Storm's default mode proves nothing, and is often off in the sixth digit."""
    return math.isclose(ours, theirs, rel_tol=1e-4)


def jobs(models: Path) -> Iterator[Job]:
    def job(title: str, case: Case, ours: Step, peer: str, theirs: Step) -> Job:
        calls: dict[str, Call] = {peer: partial(theirs, case, models)}
        first = partial(prepare, case, models)
        return Job(f"{title}: {case.name}", partial(ours, case, models), calls, nearly, first)

    sound, default = partial(storm_solve, sound=True), partial(storm_solve, sound=False)
    for case in (DANGER, FAILURE, FIRST, WAITING, TANDEM, PREMIUM):
        usual = job("Default", case, our_solve, "Storm, unproven", default)
        yield replace(usual, group="Against Storm's default, in continuous time")
        yield job("Sound", case, our_solve, "Storm, sound", sound)
    yield job("Command", PREMIUM, our_command, "Storm's sound solve alone", sound)
    yield job("Default", CROWDS, our_solve, "Storm, unproven", default)
    yield job("Sound", CROWDS, our_solve, "Storm, sound", sound)
    yield job("Read DRN", LARGE, our_read, "Storm", storm_read)
    for case in (DROP, OUTAGE):
        yield job("Bounded", case, our_solve, "Storm, unproven", default)
        yield job("Command", case, our_command, "Storm's solve alone", default)


def check(models: Path, only: Sequence[str] = ()) -> bool:
    """Print each published value beside our bounds. Do they all agree?"""
    agreed = []
    for case in PUBLISHED:
        if only and not any(text in case.name for text in only):
            continue
        chain, start = our_model(case, models), time.process_time()
        ours, value = case.ask(chain), Fraction(case.published)
        slack = Fraction(case.error) + value * _ROUNDING
        agreed.append(ours.lower - slack <= value <= ours.upper + slack)
        print(
            f"{'agrees' if agreed[-1] else 'DISAGREES'}: {case.name}, {len(chain):,} states: "
            f"{ours}, published {case.published} ({time.process_time() - start:.2f} s of CPU)",
            flush=True,
        )
    return bool(agreed) and all(agreed)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(0 if check(Path(sys.argv[1]), sys.argv[2:]) else 1)
