"""`markovkit tail`: the probability of not yet being absorbed after so many steps."""

from functools import partial
from typing import Annotated, Any

from typer import Option

from markovkit.cli import options
from markovkit.cli.output import print_facts, print_json
from markovkit.cli.shared import check_plots, describe
from markovkit.errors import InputError
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.numbers.rationals import precision

_THEOREM = "Theorem 1's bound"


def tail(
    graph: options.Graph,
    steps: Annotated[
        str | None,
        Option("--steps", metavar="T", help="A whole number, such as 2250, 1e20 or 10^20."),
    ] = None,
    start: options.Start = "minus",
    rule: options.Rule = "hcr",
    quantile: Annotated[
        list[str] | None,
        Option(metavar="Q", help="Find when the chance of absorption reaches Q. Can be repeated."),
    ] = None,
    exact: options.Exact = False,
    rtol: options.Rtol = RTOL,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """The probability of not being absorbed after T steps, or the time of a quantile."""
    from markovkit.chains.transient.clock import read_time, time_text
    from markovkit.process import Process

    if steps is None and not quantile:
        raise InputError("give --steps T, --quantile Q, or both")
    count = None if steps is None else read_time(steps)
    check_rtol(rtol)
    check_plots(plot)
    process = Process(graph, rule)
    law = process.absorption_distribution(start)
    bound = partial(_theorem_1, process.graph.order) if _is_hcr_cycle(process) else None
    found = None if count is None else law.tail(count, exact=exact, rtol=rtol)
    theorem = bound(count) if bound and count is not None else None
    quantiles = {level: law.quantile(level, exact=exact, rtol=rtol) for level in quantile or ()}
    job = describe(process, start)
    if as_json:
        print_json(
            {
                **job,
                "steps": steps if count and count >= 10**300 else count,
                "states": process.state_count,
                "tail": found,
                "theorem_1_bound": theorem,
                "quantiles": {level: Bounds.of(time) for level, time in quantiles.items()},
            }
        )
    else:
        facts = {
            **job,
            "states": f"{process.state_count:,}",
            "steps": None if count is None else time_text(count),
            "P(not absorbed)": found,
            _THEOREM: theorem,
            **{f"quantile {level}": time for level, time in quantiles.items()},
        }
        print_facts({name: value for name, value in facts.items() if value is not None})
    if plot:
        from markovkit import plots

        title = "{graph}, {rule}, from {start}".format(**job)
        plots.save(plots.tail(law, count, bound, bound_label=_THEOREM, title=title), plot)


def _theorem_1(order: int, steps: int) -> Bounds:
    """Dyer et al.: the tail at (49/2) n log(7n/4ε) steps is at most 14ε/47. Solve that for ε."""
    from flint import arb

    from markovkit.chains.transient.balls import enclosure, floored

    with precision(128):
        epsilon = arb(7 * order) / 4 * (arb(-2 * steps) / (49 * order)).exp()
        return floored(enclosure((14 * epsilon / 47).min(arb(1))))


def _is_hcr_cycle(process: Any) -> bool:
    """Decided from the edges and the table, so that a cycle read from a file counts too."""
    from markovkit.process.rules import as_rule

    graph = process.graph
    if not graph.edge_count == graph.order >= 4:
        return False
    neighbours: list[list[int]] = [[] for _ in range(graph.order)]
    for a, b in graph.edges.tolist():
        neighbours[a].append(b)
        neighbours[b].append(a)
    if any(len(set(pair)) != 2 for pair in neighbours):
        return False
    before, here, length = 0, neighbours[0][0], 1
    while here != 0:
        before, here, length = here, sum(neighbours[here]) - before, length + 1
    return length == graph.order and process.rule.unoriented == as_rule("hcr").unoriented
