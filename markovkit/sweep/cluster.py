"""Jobs on a Dask scheduler, which places them and repeats those of a worker that is lost.

A simulation is split into consecutive ranges of runs. Each run has its own random stream, so the
joined sample is the one that a single machine would give.
"""

from collections import deque
from collections.abc import Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from markovkit.errors import InputError, MarkovkitError
from markovkit.process.simulator import default_runs
from markovkit.simulate.sample import Sample
from markovkit.sweep.jobs import Job, sample_cells
from markovkit.sweep.rows import Cells

CONNECT_SECONDS = 10
PARTS_PER_THREAD = 4
LARGE_SIMULATION = 10**6  # runs times vertices
OPEN_TASKS = 2000  # more would only burden the scheduler


def run_on_cluster(jobs: list[Job], scheduler: Any) -> Generator[Cells, None, None]:
    """Yield each row as its job ends. `scheduler` is an address, or a cluster with one."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError(
            "a scheduler needs Dask: install markovkit with its cluster extra"
        ) from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error

    with client:
        parts = PARTS_PER_THREAD * max(sum(client.nthreads().values()), 2)
        waiting, finished = deque(jobs), as_completed(loop=client.loop)
        owners: dict[Any, tuple[Job, list[Any]]] = {}
        # Dask blames a death on every task that the worker held, even those that had not begun.
        # So a job that it gives up on gets one more try at the end, alone.
        suspects: deque[Job] = deque()
        alone = False
        while waiting or owners or suspects:
            if not waiting and not owners:
                waiting.append(suspects.popleft())
                alone = True
            while waiting and len(owners) < max(OPEN_TASKS, 2 * parts):
                job = waiting.popleft()
                calls: list[Any] = [(Job.simulate, job, *r) for r in _ranges(job, parts, len(jobs))]
                futures = [client.submit(*call, pure=False) for call in calls or [(Job.run, job)]]
                owners.update(dict.fromkeys(futures, (job, futures)))
                finished.update(futures)
            job, futures = owners.pop(next(finished))
            if any(future in owners for future in futures):
                continue
            try:
                yield _joined(job, client.gather(futures))
            except Exception as error:
                if isinstance(error, CancelledError) or client.status != "running":
                    raise MarkovkitError(
                        "the scheduler was lost. The finished rows are saved; run the sweep again"
                    ) from error
                if isinstance(error, KilledWorker) and not alone:
                    suspects.append(job)
                else:
                    yield job.failure(error)


def _ranges(job: Job, parts: int, job_count: int) -> list[tuple[int, int]]:
    """The first run and the number of runs of each part; none for a job that stays whole."""
    if job.settings.kind == "simulate" and job.start != "worst":
        with suppress(MarkovkitError):
            graph = job.built_graph()
            runs = job.settings.runs or default_runs(graph)
            # A small graph can be slow too, so split anything while workers would be idle.
            if runs * graph.order >= LARGE_SIMULATION or job_count < parts:
                size = -(-runs // parts)
                return [(first, min(size, runs - first)) for first in range(0, runs, size)]
    return []


def _joined(job: Job, results: list[Any]) -> Cells:
    if isinstance(results[0], Sample):
        return job.row(sample_cells(Sample.joined(results)))
    return results[0]
