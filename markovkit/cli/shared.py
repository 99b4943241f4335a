"""Steps that the commands about a process or a chain have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from markovkit.errors import InputError, TooLargeError
from markovkit.machine import require_memory
from markovkit.numbers.bounds import Bounds

if TYPE_CHECKING:
    from markovkit.chains import Chain
    from markovkit.process import Process
    from markovkit.simulate.sample import Sample

_SHOWN_LABELS = 40


def check_plots(*paths: Path | None) -> None:
    """Refuse a bad name now, and not after the work is done."""
    for path in filter(None, paths):
        from markovkit import plots

        plots.check_path(path)


def check_output(path: Path | None, format: str | None, sparse: bool) -> None:
    if path:
        from markovkit.formats import choose_format

        choose_format(path, format)
    elif format or sparse:
        raise InputError("--format and --sparse describe an output file; name one with -o")


def describe(process: "Process", start: str | None = None) -> dict[str, Any]:
    """What was asked, as it opens both the text and the JSON.

    For a file it says what was read, and the order that a state's letters follow.
    """
    graph = process.graph
    facts: dict[str, Any] = {"graph": graph.name}
    if not graph.is_family:
        facts |= {"vertices": graph.order, "edges": graph.edge_count}
        if graph.order <= _SHOWN_LABELS:
            facts["order"] = ", ".join(f'"{v}"' if "," in v else v for v in map(str, graph.labels))
    return facts | {"rule": process.rule.name} | ({"start": start} if start else {})


def plot_title(process: "Process", start: str) -> str:
    return "{graph}, {rule}, from {start}".format(**describe(process, start))


def state_count(process: "Process") -> int | None:
    """None if the answer needed no states, and they are too many to count."""
    try:
        return process.state_count
    except TooLargeError:
        return None


def states_fact(count: int | None) -> dict[str, str]:
    return {} if count is None else {"states": f"{count:,} after lumping"}


def mean_name(exact: bool) -> str:
    return "exact mean" if exact else "proven mean"


def why_fact(process: "Process", start: str, mean: Any) -> dict[str, Any]:
    """The reason for a mean that is infinite."""
    return {"why": process.why_infinite(start)} if Bounds.of(mean).is_infinite else {}


def plot_chain(chain: "Chain", path: Path, title: str) -> None:
    """A diagram while it stays legible, and else the matrix."""
    from markovkit import plots

    draw = plots.state_diagram if len(chain) <= 20 else plots.matrix
    plots.save(draw(chain, title=title), path)


def plot_times(path: Path, title: str, law: Any = None, sample: Any = None) -> None:
    from markovkit import plots

    plots.save(plots.distribution(law, sample, title=title), path)


def sample_facts(sample: "Sample") -> dict[str, str]:
    """The mean, or why there is none."""
    mean = str(sample) if sample.cut_off else sample.mean_text()
    name = "cut off" if sample.cut_off else "simulated mean"
    return {name: mean, "runs": f"{sample.runs:,} with seed {sample.seed}"}


def require_listable(count: int) -> None:
    require_memory(2000 * count, f"printing {count:,} numbers", "Use the Python interface.")
