"""`markovkit simulate`: play the process on the graph itself."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from markovkit.cli import options, shared
from markovkit.cli.output import print_facts, print_json
from markovkit.errors import MarkovkitError


def simulate(
    graph: options.Graph,
    start: options.Start = "minus",
    rule: options.Rule = "hcr",
    runs: Annotated[
        int | None,
        Option(
            parser=options.count,
            metavar="N",
            help="How many runs. By default 1,000, or fewer if GRAPH is huge.",
        ),
    ] = None,
    seed: options.Seed = None,
    max_steps: Annotated[
        int | None,
        Option(parser=options.count, metavar="T", help="Cut each run off after so many steps."),
    ] = None,
    quantile: Annotated[
        list[str] | None,
        Option(metavar="Q", help="Estimate when the chance of absorption reaches Q. Repeats."),
    ] = None,
    as_json: options.Json = False,
    plot: options.Plot = None,
    space_time: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw the first run, vertex by vertex.")
    ] = None,
) -> None:
    """Estimate the absorption time by simulation.

    Takes graphs far too large to solve. If any run is cut off, no mean is given: the runs that
    finished are the short ones. The plot is the histogram of the times.
    """
    from markovkit.process import Process

    shared.check_plots(plot, space_time)
    process = Process(graph, rule)
    sample = process.simulate(start, runs=runs, seed=seed, max_steps=max_steps)
    job, title = shared.describe(process, start), shared.plot_title(process, start)
    quantiles = {level: sample.quantile(level) for level in quantile or ()}
    if as_json:
        found = {level: asdict(each) for level, each in quantiles.items()}
        print_json({**job, **sample.to_json(), "quantiles": found})
    else:
        facts = {f"simulated quantile {level}": each for level, each in quantiles.items()}
        print_facts({**job, **shared.sample_facts(sample), **facts})
    if plot:
        shared.plot_times(plot, title, sample=sample)
    if space_time:
        from markovkit import plots
        from markovkit.process.simulator import trajectory

        with suppress(MarkovkitError):  # a random start is no one state, and a huge graph has none
            start = process.state_of(start, lump=False)
        run = trajectory(process.graph, process.rule, start, steps=max_steps, seed=sample.seed)
        plots.save(plots.space_time(run.states, run.steps, title=title), space_time)
