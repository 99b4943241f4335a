"""`markovkit chain`: any chain from a file. Without a question, it gives a summary."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from markovkit.cli import options, shared
from markovkit.errors import InputError
from markovkit.numbers.bounds import RTOL, check_rtol


def chain(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE", help="A .csv, .tsv, .xlsx, .mtx, .tra or .drn file.", show_default=False
        ),
    ],
    target: Annotated[
        list[str] | None,
        Option(metavar="STATE", help="A state, a label or a condition such as d=6. Repeats."),
    ] = None,
    avoid: Annotated[
        list[str] | None,
        Option(metavar="STATE", help="The target counts only if it comes before these. Repeats."),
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
            metavar="N",
            help="The chance of the target, or the reward, by step N; or else the law then. "
            "A list is 1,2,5 or 0..10.",
        ),
    ] = None,
    time: Annotated[
        str | None,
        Option("--time", "--at", metavar="X", help="The same at a time, as 0.5 with rates."),
    ] = None,
    reward: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A reward, a variable, or a label that earns 1: until the target, up to a time, "
            "or else in the long run.",
        ),
    ] = None,
    instant: Annotated[
        bool, Option("--instant", help="The states' reward at that time, and not up to it.")
    ] = False,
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
        Option(metavar="EPS", help="The time until the law is within EPS of the stationary one."),
    ] = None,
    gap: Annotated[bool, Option("--gap", help="The spectral gap and the relaxation time.")] = False,
    certificate: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write a proof of the mean or the probability, for `check`."),
    ] = None,
    rates: Annotated[
        bool, Option("--rates", help="The entries are rates, though the file does not say so.")
    ] = False,
    normalize: Annotated[
        bool, Option("--normalize", "--normalise", help="Divide each row by its sum.")
    ] = False,
    transpose: Annotated[
        bool, Option("--transpose", help="The file's columns, not its rows, sum to 1.")
    ] = False,
    absorbing: Annotated[
        list[str] | None,
        Option(metavar="STATE", help="This label has no row and is no misspelling. Repeats."),
    ] = None,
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
    from markovkit.cli.chain_questions import Questions
    from markovkit.cli.chain_report import Report, some
    from markovkit.cli.time_lists import Times
    from markovkit.formats.chain_files import open_chain
    from markovkit.formats.reading import Reading

    check_rtol(rtol)
    shared.check_plots(plot)
    shared.check_output(output, format, sparse)
    if certificate and reward is not None:
        raise InputError(
            "a certificate covers a mean time or a probability, and no reward. The reward's "
            "bounds are proven without one; leave out --certificate or --reward"
        )
    about_target = {
        "--all": all_starts,
        "--variance": variance,
        "--quantile": quantile,
        "--avoid": avoid,
        "--certificate": certificate,
    }
    for option, given in about_target.items():
        if given and not target:
            raise InputError(f"{option} is about reaching a target; name one with --target")
    if avoid and (visits or reward is not None):
        raise InputError("visits and rewards take no --avoid; to stop there, add it as a --target")
    if steps is not None and time is not None:
        raise InputError("give --steps or --time, not both")
    key, when = ("time", time) if steps is None else ("steps", steps)
    times = None if when is None else Times.read(key, when)
    if instant and (reward is None or times is None):
        raise InputError("--instant is about a --reward at a --time, or after some --steps")

    read, made_absorbing = open_chain(file, Reading(normalize, transpose, rates), absorbing or [])
    report = Report(file, read, start)
    if made_absorbing:
        report.add("made_absorbing", "absorbing, with no row", made_absorbing, some(made_absorbing))
    before = len(report.json)
    ask = Questions(report, target or [], avoid or [], {"exact": exact, "rtol": rtol})
    if target:
        ask.hitting(variance, all_starts)
    if reward is not None and (target or times is None):
        ask.reward(reward)
    if quantile:
        ask.quantiles(quantile)
    if times:
        ask.at(times, reward, instant)
    if visits:
        ask.visits()
    if absorption or (start is not None and len(report.json) == before and not (limit or mixing)):
        ask.absorption()
    if stationary:
        ask.stationary()
    if limit:
        ask.limit()
    if mixing is not None:
        ask.mixing(mixing)
    if gap:
        ask.gap()
    if certificate:
        ask.certificate(certificate)
    if output:
        report.write(output, format, sparse)
    if len(report.json) == before:
        ask.summary(in_full=as_json)
    report.print(as_json)
    if plot and target:
        shared.plot_times(plot, f"{file.name}, to {', '.join(target)}", ask.law)
    elif plot:
        shared.plot_chain(read, plot, file.name)
