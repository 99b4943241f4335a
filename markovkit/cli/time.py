"""`markovkit time`: the expected time until every vertex is plus."""

from typing import Annotated, Any

from typer import Option

from markovkit.cli import options, shared
from markovkit.cli.output import print_facts, print_json, print_table, print_text, shown_values
from markovkit.numbers.bounds import RTOL


def time(
    graph: options.Graph,
    start: options.Start = "minus",
    rule: options.Rule = "hcr",
    all_starts: Annotated[
        bool, Option("--all", help="Also list the time from every state of the lumped chain.")
    ] = False,
    cooperation: Annotated[
        bool,
        Option("--cooperation", help="Also give the long-run share of pluses, as play goes on."),
    ] = False,
    exact: options.Exact = False,
    rtol: options.Rtol = RTOL,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """The expected time until everyone cooperates.

    Every digit shown is proven. The plot is the distribution of that time.
    """
    from markovkit.process import Process

    shared.check_plots(plot)
    process = Process(graph, rule)
    found: dict[str, Any] = {"mean": process.absorption_time(start, exact=exact, rtol=rtol)}
    job, states = shared.describe(process, start), shared.state_count(process)
    why = shared.why_fact(process, start, found["mean"])
    if cooperation:
        found["cooperation"] = process.cooperation(start, exact=exact, rtol=rtol)
    if all_starts:
        shared.require_listable(states or 0)
        found["means"] = process.absorption_times(exact=exact, rtol=rtol)
    if as_json:
        print_json({**job, "states": states, **found, **why})
    else:
        facts = {**job, **shared.states_fact(states), shared.mean_name(exact): found["mean"]} | why
        if cooperation:
            facts["long-run share of pluses"] = found["cooperation"]
        print_facts(facts)
        if all_starts:
            print_text()
            print_table(["start", shared.mean_name(exact)], shown_values(found["means"]))
    if plot:
        law = process.absorption_distribution(start)
        shared.plot_times(plot, shared.plot_title(process, start), law)
