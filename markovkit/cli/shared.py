"""Steps that the commands about processes and chains have in common."""

from pathlib import Path
from typing import TYPE_CHECKING

from markovkit.errors import InputError
from markovkit.machine import require_memory

if TYPE_CHECKING:
    from markovkit.chains import Chain
    from markovkit.chains.transient.hitting_law import HittingDistribution
    from markovkit.simulate.sample import Sample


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


def plot_chain(chain: "Chain", path: Path, title: str) -> None:
    """A diagram while it stays legible, and else the matrix."""
    from markovkit import plots

    draw = plots.state_diagram if len(chain) <= 20 else plots.matrix
    plots.save(draw(chain, title=title), path)


def plot_times(
    path: Path, title: str, law: "HittingDistribution | None" = None, sample: "Sample | None" = None
) -> None:
    from markovkit import plots

    plots.save(plots.distribution(law, sample, title=title), path)


def require_listable(count: int) -> None:
    require_memory(2000 * count, f"printing {count:,} numbers", "Use the Python interface.")
