"""`markovkit matrix`: show or export the exact transition matrix."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import Option

from markovkit.cli import options, shared
from markovkit.cli.output import print_facts, print_json, print_table, print_text
from markovkit.cli.processes import Facts, about_a_process, describe
from markovkit.errors import InputError
from markovkit.files import plain_suffix

if TYPE_CHECKING:
    from markovkit.chains import Chain
    from markovkit.process import Process

SQUARE_STATES = 16  # a larger matrix is listed row by row
LISTED_STATES = 1024


@about_a_process
def matrix(
    process: "Process",
    full: Annotated[bool, Option("--full", help="Every word as a state, without lumping.")] = False,
    output: options.Output = None,
    format: options.Format = None,
    sparse: options.Sparse = False,
    start: Annotated[
        str | None,
        Option("--start", metavar="START", help="The file's initial state, if not the rule's."),
    ] = None,
    until: options.Until = None,
    latex: Annotated[bool, Option("--latex", help="Print the matrix as a LaTeX array.")] = False,
    exact: Annotated[bool, Option("--exact", hidden=True)] = True,  # the entries always are
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Show or export the exact transition matrix.

    A state is a word with a letter for each vertex, and stands for its orbit: all the words that
    the graph's symmetries make of it. On a complete graph with two letters it is a count. The plot
    is the state diagram, or a picture of the matrix if that is large.
    """
    from markovkit import formats

    shared.check_plots(plot)
    shared.check_output(output, format, sparse)
    suffix = plain_suffix(output) if output else ""
    if start is not None and suffix not in (".tra", ".drn", ".mtx"):
        raise InputError(
            "--start marks the initial state of a .tra, .drn or .mtx file; name one with -o"
        )
    count = (
        len(process.rule.letters) ** min(process.model.free, 64) if full else process.state_count
    )
    if latex:
        formats.require_writable(count, "latex")
    if output:
        formats.require_writable(count, formats.choose_format(output, format), sparse)
    chain = process.chain(lump=not full, until=until)
    if output and chain.is_symbolic and formats.choose_format(output, format) != "latex":
        raise InputError("this rule has irrational entries, which only a .tex file holds exactly")
    if start is not None:
        state = process.state_of(start, lump=not full, until=until)
        chain.names.labels["init"] = chain.names.select([state])
    written = formats.write_chain(chain, output, format, sparse=sparse) if output else []
    job, files = describe(process), list(map(str, written))
    if as_json:
        found = {"lumped": not full, "continuous": chain.is_continuous, "states": len(chain)}
        print_json({**job, **found, "files": files, **({} if output else _matrix_json(chain))})
    elif latex:
        print_text(formats.to_latex(chain).rstrip())
    else:
        print_facts(job | _facts(chain, files, needs_start=suffix in (".tra", ".drn")))
        if not output:
            _print_matrix(chain)
    if plot:
        shared.plot_chain(chain, plot, "{graph}, {rule}".format(**job))


def _facts(chain: "Chain", files: list[str], needs_start: bool) -> Facts:
    facts: Facts = {"states": f"{len(chain):,}"}
    if chain.orbit_sizes is not None:
        facts["states"] = f"{len(chain):,} after lumping; each stands for its whole orbit"
    if chain.is_continuous:
        facts["entries"] = "rates, in continuous time"
    if needs_start and "init" not in chain.names.labels:
        facts["initial state"] = (
            f"{chain.states[0]}, as the rule's start is not one state; choose another with --start"
        )
    if files:
        facts["written to"] = ", ".join(files)
    return facts


def _text_rows(chain: "Chain") -> Iterator[list[tuple[int, str]]]:
    from markovkit.formats import cells

    if not chain.is_symbolic:
        return cells.text_rows(chain)
    rows = map(chain.row_at, range(len(chain)))
    return ([(column, str(row[column])) for column in sorted(row)] for row in rows)


def _matrix_json(chain: "Chain") -> Facts:
    from markovkit.formats.stored_orbits import written_sizes

    shared.require_listable(len(chain.graph.indices) // 4)
    names = list(map(str, chain.states))
    rows = zip(names, _text_rows(chain))
    found: Facts = {"matrix": {name: {names[j]: text for j, text in row} for name, row in rows}}
    if sizes := written_sizes(chain):
        found["orbit_sizes"] = dict(zip(names, sizes))
    return found


def _print_matrix(chain: "Chain") -> None:
    from markovkit.formats.stored_orbits import written_sizes

    size, states = len(chain), chain.states
    shown = size if size <= LISTED_STATES else 20
    rows = list(islice(_text_rows(chain), shown))
    if size <= SQUARE_STATES:
        header = ["from \\ to", *states]
        table = [[dict(row).get(column, "0") for column in range(size)] for row in rows]
    else:
        header = ["from", "to, with rate" if chain.is_continuous else "to, with probability"]
        table = [[", ".join(f"{states[j]} {text}" for j, text in row)] for row in rows]
    lines: list[list[object]] = [[states[number], *row] for number, row in enumerate(table)]
    if sizes := written_sizes(chain):
        header.insert(0, "orbit size")
        lines = [[count, *line] for count, line in zip(sizes, lines)]
    print_text()
    print_table(header, lines)
    if shown < size:
        print_text(f"... and {size - shown:,} more rows; write them all with -o FILE")
