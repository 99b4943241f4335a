"""Run the jobs that a file still lacks."""

import os
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from markovkit import progress
from markovkit.errors import InputError
from markovkit.files import PathLike
from markovkit.formats.links import Reading
from markovkit.numbers.bounds import RTOL
from markovkit.simulate.sample import check_count
from markovkit.sweep.jobs import Job, Settings
from markovkit.sweep.local import run_locally
from markovkit.sweep.plan import Axes, plan
from markovkit.sweep.rows import FORMAT, Cells, Key, Row, key_of, values_of
from markovkit.sweep.table import locked

if TYPE_CHECKING:
    from distributed.deploy import Cluster


def run(
    graphs: object,
    output: PathLike | None = None,
    *,
    kind: str = "bounds",
    quantity: str = "time",
    rules: object = "hcr",
    starts: object = None,
    until: object = None,
    given: object = None,
    fixed: object = None,
    seeds: object = 0,
    weight: str | None = "weight",
    weighted: bool | None = None,
    directed: bool | None = None,
    drop_loops: bool = False,
    rtol: float = RTOL,
    runs: int | None = None,
    max_steps: float | None = None,
    workers: int | None = None,
    scheduler: "str | Cluster | None" = None,
    retry: bool = False,
) -> list[Row]:
    """One row for each combination of graph, fixed vertices, rule, start, ends and seed.

    A job's trouble is not raised: see its row's "status" and "message".

    Args:
        graphs, fixed, rules, starts, until, given, seeds: each is one value, as `Process` takes
            it, or several. Text may hold ranges, as in "cycle:4..20" or "moran-bd:1..2..0.1".
        output: a CSV file, to which rows are saved as their jobs end. Those already there are not
            done again, except the failed and, with `retry`, the refused.
        kind: "bounds", "exact", "simulate" or "compare".
        quantity: "time" for the mean time until the end, or "fixation" for the chance of all plus
            before all minus.
        weight, weighted, directed, drop_loops: as for `markovkit.formats.read_graph`.
        rtol, runs, max_steps: as for one job.
        workers, scheduler: the number of local processes, or else a Dask scheduler.

    >>> [row["exact"] for row in run("cycle:4..5", kind="exact")]
    ['10', '1362/67']
    """
    if os.name != "posix":
        raise InputError("a sweep needs POSIX locks and pipes; on Windows, run it under WSL")
    settings = Settings(kind, rtol, runs, max_steps)
    if workers is not None:
        workers = check_count(workers, "the number of workers")
        if scheduler is not None:
            raise InputError("give a number of local workers or a scheduler, not both")
    axes = Axes(graphs, fixed, rules, starts, until, given, seeds)
    jobs = plan(axes, quantity, Reading(weight, weighted, directed, drop_loops), settings)
    keys = [job.key for job in jobs]
    if output is None:
        rows: dict[Key, Cells] = {}
        _work(jobs, lambda cells: rows.update({key_of(cells): cells}), workers, scheduler)
        return [values_of(rows[key]) for key in keys]

    # A failure may say nothing of its job: a sweep that is killed can lose a worker first.
    ours, redone = set(keys), ("failed", "refused") if retry else ("failed",)
    while True:
        with locked(output, str(settings)) as table:
            rows = table.rows
            again = {key for key in ours & rows.keys() if rows[key]["status"] in redone}
            if again or (table.format != FORMAT and ours - rows.keys()):
                table.rewrite(row for key, row in rows.items() if key not in again)
                continue  # to lock the new file
            if missing := [job for job in jobs if job.key not in rows]:
                _work(missing, table.append, workers, scheduler)
                # Jobs end in any order. Sort their rows, around those of earlier sweeps.
                in_order = iter(keys)
                table.rewrite(rows[next(in_order) if key in ours else key] for key in rows)
        return [values_of(rows[key]) for key in keys]


def _work(
    jobs: list[Job],
    save: Callable[[Cells], None],
    workers: int | None,
    scheduler: "str | Cluster | None",
) -> None:
    if scheduler is None:
        results = run_locally(jobs, workers)
    else:
        from markovkit.sweep.cluster import run_on_cluster

        results = run_on_cluster(jobs, scheduler)
    with closing(results), progress.task(f"Sweeping {len(jobs):,} jobs", len(jobs)) as report:
        for cells in results:
            save(cells)
            report(1)
