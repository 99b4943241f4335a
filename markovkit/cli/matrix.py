"""`markovkit matrix`: show or export the exact transition matrix."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import Option

from markovkit.cli import options, shared
from markovkit.cli.output import print_facts, print_json, print_table, print_text
from markovkit.errors import InputError
from markovkit.files import plain_suffix

if TYPE_CHECKING:
    from markovkit.chains import Chain

SQUARE_STATES = 16  # a larger matrix is listed row by row
LISTED_STATES = 1024


def matrix(
    graph: options.Graph,
    rule: options.Rule = "hcr",
    full: Annotated[bool, Option("--full", help="All 2^n states, without lumping.")] = False,
    output: options.Output = None,
    format: options.Format = None,
    sparse: options.Sparse = False,
    start: Annotated[
        str | None,
        Option("--start", metavar="START", help="The file's initial state, if not the rule's."),
    ] = None,
    latex: Annotated[bool, Option("--latex", help="Print the matrix as a LaTeX array.")] = False,
    exact: Annotated[bool, Option("--exact", hidden=True)] = True,  # the entries always are
    as_json: options.Json = False,
    plot: options.Plot = None,
) -> None:
    """Show or export the exact transition matrix.

    A state is a word with C or D for each vertex, and stands for all the states that the graph's
    symmetries make of it. On a complete graph it is the number of pluses. The plot is the state
    diagram, or a picture of the matrix if that is large.
    """
    from markovkit import formats
    from markovkit.formats import cells
    from markovkit.formats.stored_orbits import written_sizes
    from markovkit.process import Process

    shared.check_plots(plot)
    shared.check_output(output, format, sparse)
    if start is not None and not (output and plain_suffix(output) in (".tra", ".drn", ".mtx")):
        raise InputError(
            "--start marks the initial state of a .tra, .drn or .mtx file; name one with -o"
        )
    process = Process(graph, rule)
    count = 2 ** min(process.graph.order, 64) if full else process.state_count
    if latex:
        formats.require_writable(count, "latex")
    if output:
        formats.require_writable(count, formats.choose_format(output, format), sparse)
    chain = process.chain(lump=not full)
    if start is not None:
        chain.names.labels["init"] = chain.names.select([process.state_of(start, lump=not full)])
    job = shared.describe(process)
    files = (
        list(map(str, formats.write_chain(chain, output, format, sparse=sparse))) if output else []
    )
    if as_json:
        result = {**job, "lumped": not full, "states": len(chain), "files": files}
        if chain.is_continuous:
            result["continuous"] = True
        if not output:
            shared.require_listable(len(chain.weights.indices) // 4)
            labels = list(map(str, chain.states))
            rows = zip(labels, cells.text_rows(chain))
            result["matrix"] = {name: {labels[j]: p for j, p in row} for name, row in rows}
            if sizes := written_sizes(chain):
                result["orbit_sizes"] = dict(zip(labels, sizes))
        print_json(result)
    elif latex:
        print_text(formats.to_latex(chain).rstrip())
    else:
        facts = {**job, "states": f"{len(chain):,}"}
        if chain.orbit_sizes is not None:
            facts["states"] += " after lumping; each stands for its whole orbit"
        if chain.is_continuous:
            facts["entries"] = "rates, in continuous time"
        if output:
            facts["written to"] = ", ".join(files)
        print_facts(facts)
        if not output:
            _print_matrix(chain)
    if plot:
        shared.plot_chain(chain, plot, "{graph}, {rule}".format(**job))


def _print_matrix(chain: "Chain") -> None:
    from markovkit.formats import cells
    from markovkit.formats.stored_orbits import written_sizes

    size, states = len(chain), chain.states
    shown = size if size <= LISTED_STATES else 20
    rows = list(islice(cells.text_rows(chain), shown))
    if size <= SQUARE_STATES:
        header = ["from \\ to", *states]
        table = [[dict(row).get(column, "0") for column in range(size)] for row in rows]
    else:
        header = ["from", "to, with rate" if chain.is_continuous else "to, with probability"]
        table = [[", ".join(f"{states[j]} {text}" for j, text in row)] for row in rows]
    if sizes := written_sizes(chain):
        header.insert(0, "orbit size")
        lines = [[count, state, *row] for count, state, row in zip(sizes, states, table)]
    else:
        lines = [[state, *row] for state, row in zip(states, table)]
    print_text()
    print_table(header, lines)
    if shown < size:
        print_text(f"... and {size - shown:,} more rows; write them all with -o FILE")
