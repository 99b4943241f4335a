"""Jobs on a Dask scheduler, which places them and repeats those of a worker that is lost.

A simulation is split into consecutive ranges of runs. Each run has its own random stream, so the
joined sample is the one that a single machine would give.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from markovkit.errors import InputError, MarkovkitError
from markovkit.machine import memory_limit, source_digest
from markovkit.process.simulator import default_runs
from markovkit.simulate.sample import Sample
from markovkit.sweep.jobs import Job, sample_cells
from markovkit.sweep.rows import Cells

if TYPE_CHECKING:
    from distributed import Client, Future
    from distributed.deploy import Cluster

CONNECT_SECONDS = 10
PARTS_PER_THREAD = 4
LARGE_SIMULATION = 10**6  # runs times vertices
OPEN_TASKS = 2000  # more would only burden the scheduler
MEMORY_SHARE = 0.8  # of a worker's limit; from there Dask pauses it, and at 0.95 kills it

Versions = dict[str, str]


class _OtherVersion(MarkovkitError):
    def __str__(self) -> str:
        return (
            f"a Dask worker has another version of {self.args[0]}, and could give other rows. "
            "Install the same one on every machine, restart the workers and run the sweep again"
        )


def run_on_cluster(jobs: list[Job], scheduler: "str | Cluster") -> Generator[Cells, None, None]:
    """Yield each row as its job ends. `scheduler` is an address, or a cluster with one."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "a scheduler needs Dask: install markovkit with its cluster extra"
        ) from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with _without_tracebacks(), client:
        try:
            yield from _rows(jobs, client)
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or client.status != "running":
                raise MarkovkitError(
                    "the scheduler was lost. The finished rows are saved; run the sweep again"
                ) from error
            raise


def _rows(jobs: list[Job], client: "Client") -> Iterator[Cells]:
    from distributed import KilledWorker, as_completed

    is_drawn = any("seed=" in job.graph_name for job in jobs)  # random graphs depend on these
    versions = _versions(["networkx", "numpy"] if is_drawn else [])
    for reply in client.run(_require, versions, on_error="return").values():
        if reply is not None:  # a worker too old to have this check fails it too
            raise reply if isinstance(reply, _OtherVersion) else _OtherVersion("markovkit")

    def submit(job: Job) -> "list[Future]":
        start = partial(client.submit, _on_worker, versions, pure=False)
        ranges = _ranges(job, parts, len(jobs))
        return [start(Job.simulate, job, *runs) for runs in ranges] or [start(Job.run, job)]

    parts = PARTS_PER_THREAD * max(sum(client.nthreads().values()), 2)
    waiting, finished = deque(jobs), as_completed(loop=client.loop)
    owners: dict[Future, tuple[Job, list[Future]]] = {}
    # Dask blames a death on every task that the worker held, even those that had not begun.
    # So a job that it gives up on gets one more try at the end, alone.
    suspects: deque[Job] = deque()
    alone = False
    while waiting or owners or suspects:
        if not waiting and not owners:
            waiting.append(suspects.popleft())
            alone = True
        while waiting and len(owners) < max(OPEN_TASKS, 2 * parts):
            futures = submit(job := waiting.popleft())
            owners.update(dict.fromkeys(futures, (job, futures)))
            finished.update(futures)
        job, futures = owners.pop(next(finished))
        if any(future in owners for future in futures):
            continue
        try:
            yield _joined(job, client.gather(futures))
        except Exception as error:
            if isinstance(error, CancelledError | _OtherVersion) or client.status != "running":
                raise
            if isinstance(error, KilledWorker) and not alone:
                suspects.append(job)
            else:
                yield job.failure(error)


def _versions(libraries: list[str]) -> Versions:
    return {"markovkit": source_digest()} | {name: version(name) for name in libraries}


def _require(versions: Versions) -> None:
    here = _versions([name for name in versions if name != "markovkit"])
    for name in versions:
        if here[name] != versions[name]:
            raise _OtherVersion(name)


def _on_worker(versions: Versions, call: Callable[..., object], *arguments: object) -> object:
    from distributed import get_worker

    _require(versions)  # again, since workers can join at any time
    limit = get_worker().memory_manager.memory_limit
    token = memory_limit.set(int(MEMORY_SHARE * limit) if limit else None)
    try:
        return call(*arguments)
    finally:
        memory_limit.reset(token)


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask logs a lost connection with tracebacks, before the sweep says so in one line."""

    def is_news(record: logging.LogRecord) -> bool:
        error = record.exc_info[1] if record.exc_info else None
        is_lost = isinstance(error, OSError | asyncio.CancelledError)
        return not (is_lost or str(record.msg).startswith("Failed to reconnect"))

    loggers = [logging.getLogger(f"distributed.{name}") for name in ("client", "batched")]
    for logger in loggers:
        logger.addFilter(is_news)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_news)


def _ranges(job: Job, parts: int, job_count: int) -> list[tuple[int, int]]:
    """The first run and the number of runs of each part; none for a job that stays whole."""
    if job.settings.kind == "simulate" and job.is_plain_time and job.start != "worst":
        with suppress(MarkovkitError):
            graph = job.built_graph()
            runs = job.settings.runs or default_runs(graph)
            # A small graph can be slow too, so split anything while workers would be idle.
            if runs * graph.order >= LARGE_SIMULATION or job_count < parts:
                size = -(-runs // parts)
                return [(first, min(size, runs - first)) for first in range(0, runs, size)]
    return []


def _joined(job: Job, results: list[Cells | Sample]) -> Cells:
    if not isinstance(results[0], Sample):
        return results[0]
    return job.row(sample_cells(Sample.joined([r for r in results if isinstance(r, Sample)])))
