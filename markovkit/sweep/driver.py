"""Run the jobs that a file still lacks."""

import os
from collections.abc import Callable
from contextlib import closing
from typing import Any

from markovkit import progress
from markovkit.errors import InputError
from markovkit.files import PathLike
from markovkit.numbers.bounds import RTOL
from markovkit.simulate.sample import check_count
from markovkit.sweep.jobs import Job, Settings
from markovkit.sweep.local import run_locally
from markovkit.sweep.plan import plan
from markovkit.sweep.rows import Cells, Key, key_of, values_of
from markovkit.sweep.table import locked


def run(
    graphs: Any,
    output: PathLike | None = None,
    *,
    kind: str = "bounds",
    rules: Any = "hcr",
    starts: Any = "minus",
    seeds: Any = 0,
    rtol: float = RTOL,
    runs: int | None = None,
    max_steps: int | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    retry: bool = False,
) -> list[dict[str, Any]]:
    """One row for each combination of graph, rule, start and seed, in that order.

    Each of the four is one value or several, and text may hold ranges such as "cycle:4..20".
    `kind` is "bounds", "exact", "simulate" or "compare". Rows are saved to the CSV file `output`
    as their jobs end, and those already there are not done again, except the failed and, with
    `retry`, the refused. A job's trouble is not raised: see its row's "status" and "message".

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
    jobs = plan(graphs, rules, starts, seeds, settings)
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
            if again := {key for key in ours & rows.keys() if rows[key]["status"] in redone}:
                table.rewrite(row for key, row in rows.items() if key not in again)
                continue  # to lock the new file
            if missing := [job for job in jobs if job.key not in rows]:
                _work(missing, table.append, workers, scheduler)
                # Jobs end in any order. Sort their rows, around those of earlier sweeps.
                in_order = iter(keys)
                table.rewrite(rows[next(in_order) if key in ours else key] for key in rows)
        return [values_of(rows[key]) for key in keys]


def _work(jobs: list[Job], save: Callable[[Cells], None], workers: Any, scheduler: Any) -> None:
    if scheduler is None:
        results = run_locally(jobs, workers)
    else:
        from markovkit.sweep.cluster import run_on_cluster

        results = run_on_cluster(jobs, scheduler)
    with closing(results), progress.task(f"Sweeping {len(jobs):,} jobs", len(jobs)) as report:
        for cells in results:
            save(cells)
            report(1)
