"""`markovkit chain`: any chain from a file. Without a question, it gives a summary."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from markovkit.cli import options, shared
from markovkit.errors import InputError
from markovkit.numbers.bounds import RTOL, check_rtol


def chain(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A .csv, .tsv, .mtx or .tra file.", show_default=False)
    ],
    target: Annotated[
        list[str] | None,
        Option(metavar="STATE", help="A state or a label to reach. Repeat it to name several."),
    ] = None,
    start: Annotated[
        str | None,
        Option(metavar="STATE", help="By default the state labelled init, or else the first."),
    ] = None,
    all_starts: Annotated[
        bool, Option("--all", help="Also list the probability and the mean from every state.")
    ] = False,
    variance: Annotated[
        bool, Option("--variance", help="The variance of the time to the target.")
    ] = False,
    quantile: Annotated[
        list[str] | None,
        Option(metavar="Q", help="When the chance of having hit the target reaches Q. Repeats."),
    ] = None,
    steps: Annotated[
        str | None,
        Option(
            metavar="T", help="The chance of hitting the target by step T, or else the law then."
        ),
    ] = None,
    visits: Annotated[
        bool, Option("--visits", help="The mean visits to each state, before any target.")
    ] = False,
    absorption: Annotated[
        bool, Option("--absorption", help="The chance of each closed class, and the time to one.")
    ] = False,
    stationary: Annotated[
        bool, Option("--stationary", help="One stationary distribution for each closed class.")
    ] = False,
    limit: Annotated[
        bool, Option("--limit", help="The long-run share of time in each state, from the start.")
    ] = False,
    mixing: Annotated[
        str | None,
        Option(metavar="EPS", help="The steps until the law is within EPS of the stationary one."),
    ] = None,
    normalize: Annotated[
        bool, Option("--normalize", "--normalise", help="Divide each row by its sum.")
    ] = False,
    transpose: Annotated[
        bool, Option("--transpose", help="The file's columns, not its rows, sum to 1.")
    ] = False,
    output: options.Output = None,
    format: options.Format = None,
    sparse: options.Sparse = False,
    exact: options.Exact = False,
    rtol: options.Rtol = RTOL,
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Summarise, question or convert a chain from a file.

    With --target, gives the probability of reaching it and the mean time. The plot is then the
    distribution of that time, and otherwise the state diagram or the matrix.
    """
    from markovkit.cli.chain_report import Report
    from markovkit.formats import read_chain

    check_rtol(rtol)
    shared.check_plots(plot)
    shared.check_output(output, format, sparse)
    for option, given in (
        ("--all", all_starts),
        ("--variance", variance),
        ("--quantile", quantile),
    ):
        if given and not target:
            raise InputError(f"{option} is about the time to a target; name one with --target")
    read = read_chain(file, normalize=normalize, transpose=transpose)
    report = Report(file, read, target or [], start, exact, rtol)
    if target:
        report.hitting(variance, all_starts)
    if quantile:
        report.quantiles(quantile)
    if steps is not None:
        report.after(steps)
    if visits:
        report.visits()
    if absorption or (start is not None and report.is_empty and not (limit or mixing)):
        report.absorption()
    if stationary:
        report.stationary()
    if limit:
        report.limit()
    if mixing is not None:
        report.mixing(mixing)
    if output:
        report.write(output, format, sparse)
    if report.is_empty:
        report.summary(in_full=as_json)
    report.print(as_json)
    if plot and target:
        shared.plot_times(plot, f"{file.name}, to {', '.join(target)}", report.law)
    elif plot:
        shared.plot_chain(read, plot, file.name)
