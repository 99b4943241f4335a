"""`markovkit sweep`: many jobs into one CSV file."""

import json
import math
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from markovkit.cli import options, shared
from markovkit.cli.output import print_json, print_table, print_text, printable
from markovkit.cli.processes import fixed_letters
from markovkit.errors import InputError, MarkovkitError
from markovkit.numbers.bounds import RTOL, Bounds

if TYPE_CHECKING:
    from markovkit.sweep.rows import Row

_SHOWN_ROWS = 80
_SHOWN_PROBLEMS = 5
_SHOWN_DIGITS = 40


def sweep(
    graphs: Annotated[
        list[str],
        Argument(
            metavar="GRAPH...",
            help="Families with ranges, such as cycle:4..20, graph files, or graph6 files of many.",
            show_default=False,
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="The CSV file to write or carry on.")
    ],
    rule: Annotated[
        list[str] | None,
        Option(metavar="RULE", help="Repeat it, or give a range: noisy-hcr:0..0.1..0.02."),
    ] = None,
    start: Annotated[
        list[str] | None,
        Option("--start", metavar="START", help="Repeat it, or give a range of pluses: 0..10."),
    ] = None,
    until: Annotated[
        list[str] | None,
        Option("--until", metavar="END", help="Repeat it, or give a range: 'C>=5..10'."),
    ] = None,
    given: Annotated[
        list[str] | None,
        Option("--given", metavar="END", help="Count only the runs that end so. Repeats."),
    ] = None,
    fixation: Annotated[
        bool, Option("--fixation", help="Give the chance of fixation instead of the mean time.")
    ] = False,
    seed: Annotated[
        list[str] | None,
        Option(metavar="S", help="For simulations and random graphs; 0, or a range such as 1..20."),
    ] = None,
    exact: options.Exact = False,
    simulate: options.Simulate = False,
    compare: Annotated[bool, Option("--compare", help="Give bounds and a simulation.")] = False,
    runs: Annotated[
        int | None, Option(parser=options.count, metavar="N", help="Runs in each simulation.")
    ] = None,
    max_steps: options.MaxSteps = None,
    rtol: options.Rtol = RTOL,
    workers: Annotated[
        int | None, Option(metavar="N", help="Local processes; by default, one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    retry: Annotated[
        bool, Option("--retry", help="Redo refused jobs, as well as failed ones.")
    ] = False,
    plot: options.Plot = None,
    as_json: options.Json = False,
    fix: options.Fix = None,
    weight: options.Weight = "weight",
    weighted: options.Weighted = None,
    directed: options.Directed = None,
    drop_loops: options.DropLoops = False,
) -> None:
    """Run many jobs, saving a row as each ends. After a crash, the same command carries on.

    A range is 4..20, or 0..1..0.25 with a step, or 8..1024..*2 with a factor.
    """
    from markovkit.graphs.graph import counted
    from markovkit.sweep import run

    flags = {"exact": exact, "simulate": simulate, "compare": compare}
    kinds = [kind for kind, wanted in flags.items() if wanted] or ["bounds"]
    if len(kinds) > 1:
        raise InputError("give only one of --exact, --simulate and --compare")
    shared.check_plots(plot)
    if plot and plot.resolve() == output.resolve():
        raise InputError("the plot would replace the results; give it another name")
    try:
        rows = run(
            graphs,
            output,
            kind=kinds[0],
            rules=rule or "hcr",
            quantity="fixation" if fixation else "time",
            starts=start or None,
            until=until or None,
            given=given or None,
            fixed=fixed_letters(fix),
            weight=weight,
            weighted=weighted,
            directed=directed,
            drop_loops=drop_loops,
            seeds=seed or 0,
            rtol=rtol,
            runs=runs,
            max_steps=max_steps,
            workers=workers,
            scheduler=scheduler,
            retry=retry,
        )
    except KeyboardInterrupt:
        print(printable(f"Stopped. Run it again to carry on from {output}."), file=sys.stderr)
        raise
    counts = Counter(row["status"] for row in rows)
    if as_json:
        print_json({"file": str(output), "counts": counts, "rows": list(map(_for_json, rows))})
    else:
        if len(rows) <= _SHOWN_ROWS:
            _print_rows(rows)
        summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        print_text(printable(f"{counted(len(rows), 'job')} ({summary}), saved in {output}"))
    unanswered = [row for row in rows if row["status"] not in ("ok", "disagree")]
    if plot and len(unanswered) < len(rows):
        from markovkit import plots

        plots.save(plots.sweep(rows), plot)
    if unanswered:
        count = f"{len(unanswered):,} of {len(rows):,} jobs gave no answer; their rows say why."
        reasons = dict.fromkeys(f"  {row['graph']}: {row['message']}" for row in unanswered)
        raise MarkovkitError("\n".join([count, *list(reasons)[:_SHOWN_PROBLEMS]]))
    if counts["disagree"]:
        raise Exit(1)


def _for_json(row: "Row") -> dict[str, object]:
    if row["lower"] is None:
        return {**row}
    lower, upper = (
        str(end).lower().replace("infinity", "inf") for end in (row["lower"], row["upper"])
    )
    return {**row, "lower": lower, "upper": upper}


def _print_rows(rows: "list[Row]") -> None:
    noun = "probability" if rows[0]["quantity"] == "fixation" else "mean"
    shown = [_for_reading(row, noun) for row in rows]
    asked = ("rule", "start", "until", "given", "seed")
    varied = [key for key in asked if len({row.get(key) for row in rows}) > 1]
    found = ["reading", f"proven {noun}", "exact", f"simulated {noun}", "stderr", "agrees"]
    filled = [key for key in found if any(row[key] is not None for row in shown)]
    columns = ["graph", *varied, *filled, "status"]
    print_table(
        columns, (["" if row[key] is None else row[key] for key in columns] for row in shown)
    )


def _for_reading(row: "Row", noun: str) -> dict[str, object]:
    """The proven digits in place of two bounds, and a rule's name in place of its table."""
    lower, upper, exact = row["lower"], row["upper"], row["exact"]
    answer = None
    if lower is not None and upper is not None:
        answer = Bounds(Fraction(lower), Fraction(upper)) if upper.is_finite() else math.inf
    return {
        **row,
        f"proven {noun}": answer,
        f"simulated {noun}": row["simulated"],
        "exact": "in the file" if exact and len(exact) > _SHOWN_DIGITS else exact,
        "rule": json.loads(row["rule"])["name"] if row["rule"].startswith("{") else row["rule"],
    }
