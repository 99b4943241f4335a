"""`markovkit compare`: the solver's mean beside a simulation."""

from typing import Annotated

from typer import Exit, Option

from markovkit.cli import options, shared
from markovkit.cli.output import print_facts, print_json
from markovkit.numbers.bounds import RTOL


def compare(
    graph: options.Graph,
    start: options.Start = "minus",
    rule: options.Rule = "hcr",
    runs: Annotated[
        int | None,
        Option(
            parser=options.count,
            metavar="N",
            help="How many runs. By default, enough for a sharp test.",
        ),
    ] = None,
    seed: options.Seed = None,
    exact: options.Exact = False,
    rtol: options.Rtol = RTOL,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """The exact absorption time beside a simulation.

    Exits 1 if they disagree, a false alarm rarer than 1 in 100,000. Where simulation
    is hopeless, the exact answer is still given. The plot is the exact law over the histogram.
    """
    from markovkit.process import Process

    shared.check_plots(plot)
    process = Process(graph, rule)
    found = process.compare(start, exact=exact, rtol=rtol, runs=runs, seed=seed)
    job, states = shared.describe(process, start), shared.state_count(process)
    why = shared.why_fact(process, start, found.mean)
    if as_json:
        print_json({**job, "states": states, **found.to_json(), **why})
    else:
        facts = {**job, **shared.states_fact(states), shared.mean_name(exact): found.mean} | why
        if found.simulated:
            facts |= shared.sample_facts(found.simulated)
        print_facts({**facts, "verdict": found.verdict})
    if plot:
        law = process.absorption_distribution(start)
        shared.plot_times(plot, shared.plot_title(process, start), law, found.simulated)
    if found.agrees is False:
        raise Exit(1)
