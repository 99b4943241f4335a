"""Chain files, beside Storm's explicit reader and SciPy's Matrix Market reader and writer.

Ours reads every entry exactly and checks each row's sum; the peers round to floats.
"""

from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.io import mmread, mmwrite
from scipy.sparse import csr_array

from analysis.benchmarks import chains
from analysis.benchmarks.timing import Job
from markovkit import Chain
from markovkit.formats import read_chain, write_chain

ENTRIES_PER_ROW = 4


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory()


@cache
def _file(size: int, digits: str) -> Path:
    """A random sparse chain with a few short decimals, or with a different float in each entry."""
    random, shape = np.random.default_rng(1), (size, ENTRIES_PER_ROW)
    jumps = random.integers(1, size // (ENTRIES_PER_ROW + 1), shape).cumsum(axis=1)
    targets = np.sort((np.arange(size)[:, None] + jumps) % size, axis=1)
    if digits == "short":
        entries = random.permuted(np.tile([0.125, 0.2, 0.3, 0.375], (size, 1)), axis=1)
    else:
        entries = random.dirichlet(np.ones(ENTRIES_PER_ROW), size)
    path = Path(_folder().name) / f"{digits}{size}.tra"
    with path.open("w") as file:
        file.write("dtmc\n")
        for source, row in enumerate(zip(targets.tolist(), entries.tolist())):
            file.writelines(f"{source} {target} {entry!r}\n" for target, entry in zip(*row))
    goals = "".join(f"{state} goal\n" for state in range(1, size, 100))
    path.with_suffix(".lab").write_text(f"#DECLARATION\ninit goal\n#END\n0 init\n{goals}")
    return path


def _ours(size: int, digits: str) -> list[float]:
    chain = read_chain(_file(size, digits))
    last = chain.row_at(size - 1)
    return [len(chain), chain.weights.transitions, *(float(last[j]) for j in sorted(last))]


def _storm(size: int, digits: str) -> list[float]:
    import stormpy

    path = _file(size, digits)
    model = stormpy.build_model_from_explicit(path, path.with_suffix(".lab"))
    last = [entry.value for entry in model.transition_matrix.get_row(size - 1)]
    return [model.nr_states, model.nr_transitions, *last]


def _matrix_market_jobs(size: int) -> list[Job]:
    matrix = partial(chains.floats, "sparse", size, False)
    chain = cache(lambda: Chain(chains.counts("sparse", size), normalize=True))
    ours, theirs = (Path(_folder().name) / name for name in ("ours.mtx", "theirs.mtx"))

    def prepare() -> None:
        write_chain(chain(), ours)
        mmwrite(theirs, matrix())
        read_chain(theirs)

    def same(*matrices: csr_array) -> bool:
        return bool(abs(matrices[0] - matrices[1]).max() < 1e-12)

    return [
        Job(
            f"read .mtx, {size:,} states, 17-digit decimals",
            lambda: read_chain(theirs),
            {"SciPy": lambda: mmread(theirs).tocsr()},
            agree=lambda read, other: same(read.to_scipy(), other),
            prepare=prepare,
        ),
        Job(
            f"write .mtx, {size:,} states",
            lambda: write_chain(chain(), ours),
            {"SciPy": lambda: mmwrite(theirs, matrix())},
            agree=lambda *_: same(mmread(ours), mmread(theirs)),
            prepare=prepare,
        ),
    ]


def jobs() -> list[Job]:
    explicit = [
        Job(
            f"read .tra, {size:,} states, {digits} decimals",
            partial(_ours, size, digits),
            {"Storm": partial(_storm, size, digits)},
            prepare=partial(_ours, size, digits),
        )
        for size in (10**4, 10**6)
        for digits in ("short", "17-digit")
    ]
    return explicit + _matrix_market_jobs(200_000)
