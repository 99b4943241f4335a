"""`markovkit fit`: a chain from observed sequences."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from markovkit.cli import options, shared
from markovkit.cli.output import print_facts, print_json, print_table, print_text
from markovkit.errors import InputError

if TYPE_CHECKING:
    from markovkit.chains.fitting import Estimate, Interval

_SHOWN_ENTRIES = 200


def fit(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A sequence on each line, or a table of id, time and state.",
            show_default=False,
        ),
    ],
    target: Annotated[
        list[str] | None,
        Option(metavar="STATE", help="Estimate the chance and the mean time to reach it. Repeats."),
    ] = None,
    start: Annotated[
        str | None, Option(metavar="STATE", help="Where to start for --target.")
    ] = None,
    level: Annotated[float, Option(help="The confidence level of the intervals.")] = 0.95,
    rates: Annotated[
        bool | None,
        Option("--rates/--steps", help="The times are those of jumps, or only give the order."),
    ] = None,
    period: Annotated[
        float | None, Option(help="The time between regular observations, if some were skipped.")
    ] = None,
    id_column: Annotated[
        str | None, Option("--id", metavar="COLUMN", help="Which sequence a line belongs to.")
    ] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="The time of a line.")] = None,
    state: Annotated[str | None, Option(metavar="COLUMN", help="The state on a line.")] = None,
    seed: Annotated[int, Option(help="For the intervals of --target.")] = 0,
    output: options.Output = None,
    format: options.Format = None,
    sparse: options.Sparse = False,
    as_json: options.Json = False,
) -> None:
    """Estimate a chain from observed sequences, with confidence intervals."""
    from markovkit.chains.fitting import CAVEAT
    from markovkit.formats import sequences, write_chain

    shared.check_output(output, format, sparse)
    if bool(target) != (start is not None):
        raise InputError("--target and --start go together")
    estimate = sequences.fit(file, rates=rates, period=period, id=id_column, time=time, state=state)
    entries, test = estimate.entries(level), estimate.order_test()
    derived = _hitting(estimate, target, start, level, seed) if target and start is not None else {}
    written = (
        list(map(str, write_chain(estimate.chain, output, format, sparse=sparse))) if output else []
    )
    facts: dict[str, object] = {
        "file": str(file),
        "estimated": "rates" if estimate.is_continuous else "probabilities",
        "sequences": estimate.sequences,
        "observations": estimate.observations,
        "missing": estimate.missing,
    }
    lines = list(zip(*entries.values()))
    if as_json:
        facts |= {"states": list(estimate.chain.states), "end_only": estimate.end_only}
        facts |= {"level": level, "entries": [dict(zip(entries, line)) for line in lines]}
        facts |= {name: asdict(interval) for name, interval in derived.items()}
        print_json(facts | {"order_test": asdict(test), "written": written})
        return
    facts["states"] = len(estimate.chain)
    if estimate.end_only:
        names = ", ".join(map(str, estimate.end_only))
        facts["seen only at an end"] = f"{names} (kept as absorbing)"
    facts["test of first order"] = test
    if target:
        goal = " or ".join(target)
        facts[f"chance of reaching {goal}"] = derived["probability"]
        facts[f"mean time to {goal}"] = derived["mean"]
    if written:
        facts["written"] = f"{', '.join(written)}; {CAVEAT}"
    print_facts(facts)
    print_text()
    title = f"Estimates, with a {100 * level:g}% confidence interval for each"
    print_table(list(entries), lines[:_SHOWN_ENTRIES], title)
    if len(lines) > _SHOWN_ENTRIES:
        print_text(f"and {len(lines) - _SHOWN_ENTRIES:,} more, which --json lists")


def _hitting(
    estimate: "Estimate", target: list[str], start: str, level: float, seed: int
) -> dict[str, "Interval"]:
    states = {str(state): state for state in estimate.chain.states}
    source, *goal = (states.get(name, name) for name in (start, *target))
    chance = estimate.interval_of(lambda c: c.hitting_probability(goal, source), level, seed=seed)
    mean = estimate.interval_of(lambda c: c.hitting_time(goal, source), level, seed=seed)
    return {
        "probability": replace(chance, low=max(chance.low, 0.0), high=min(chance.high, 1.0)),
        "mean": replace(mean, low=max(mean.low, 0.0)),
    }
