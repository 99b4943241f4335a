"""Jobs on this machine: one process for each core, and large jobs only as memory allows.

Workers take jobs from a shared counter, so that none waits for the parent between small jobs, and
send back their rows. Before a large job, a worker sends the bytes that it needs and waits for
leave. A worker that dies costs only its own job.

On Linux the workers are forked, and so start at once with the kernels loaded. But a fork copies
the locks that other threads hold, and would wait on them for ever. So if there are any, or off
Linux, a fresh interpreter runs the workers and passes on their rows.
"""

import gc
import multiprocessing
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator
from contextlib import suppress
from ctypes import c_longlong
from multiprocessing.connection import Connection

from numba.core.serialize import dumps

from markovkit import progress
from markovkit.errors import MarkovkitError
from markovkit.machine import free_memory, has_other_threads, thread_count
from markovkit.sweep.jobs import Job
from markovkit.sweep.rows import Cells

WORKER_BYTES = 2**28  # a worker's own libraries and compiled code
SMALL_SHARE = 0.2  # of free memory, for the jobs that need not ask
NAP_SECONDS = 0.01  # waking for each tiny job's row would take a core from a worker

if sys.platform == "linux":
    _CONTEXT = multiprocessing.get_context("fork")
else:
    _CONTEXT = multiprocessing.get_context("spawn")


def run_locally(jobs: list[Job], workers: int | None) -> Generator[Cells, None, None]:
    """Yield each row as its job ends. Closing the generator ends the workers."""
    if sys.platform != "linux" or has_other_threads():
        return _run_apart(jobs, workers)
    return _run_workers(jobs, workers)


def _run_apart(jobs: list[Job], workers: int | None) -> Generator[Cells, None, None]:
    """Unlike multiprocessing's spawn, this does not run the user's script again."""
    pipe, theirs = multiprocessing.Pipe()
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _relay; _relay(0)"
    command = [sys.executable, "-c", code, *map(str, sys.path)]
    with theirs:  # in a session of its own, Ctrl-C does not reach it
        relay = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
    try:
        pipe.send_bytes(dumps((jobs, workers)))  # this pickles a notebook's own classes too
        while (reply := pipe.recv()) is not None:
            if isinstance(reply, MarkovkitError):
                raise reply
            if isinstance(reply, str):
                progress.compiling.give()
            else:
                yield reply
    except (EOFError, OSError) as error:
        raise MarkovkitError("the process that runs the sweep's workers has ended") from error
    finally:
        relay.kill()  # its workers end with it
        relay.wait()
        pipe.close()


def _relay(descriptor: int) -> None:
    pipe = Connection(descriptor)
    jobs, workers = pipe.recv()
    progress.compiling.say = pipe.send
    _end_after(lambda: pipe.poll(None))  # nothing more is sent, so this waits for the caller's end
    try:
        for cells in _run_workers(jobs, workers):
            pipe.send(cells)
        pipe.send(None)
    except MarkovkitError as error:
        pipe.send(error)


def _run_workers(jobs: list[Job], workers: int | None) -> Generator[Cells, None, None]:
    memory = free_memory()
    count = min(len(jobs), workers or max(1, min(thread_count(), memory // (4 * WORKER_BYTES))))
    queue = _Queue(jobs, small=SMALL_SHARE * memory / count)
    unfinished = set(range(len(jobs)))
    asked: dict[_Worker, float] = {}
    granted: dict[_Worker, float] = {}
    selector = selectors.DefaultSelector()
    try:
        while unfinished:
            while len(selector.get_map()) < count:
                worker = _Worker(queue)
                selector.register(worker.pipe, selectors.EVENT_READ, worker)
            for worker, size in list(asked.items()):
                if not granted or sum(granted.values()) + size <= (1 - SMALL_SHARE) * memory:
                    granted[worker] = asked.pop(worker)
                    with suppress(OSError):  # a dead worker shows at the next read
                        worker.pipe.send(True)
            if not (ready := selector.select(0)):
                time.sleep(NAP_SECONDS)
            for key, _ in ready or selector.select():
                worker = key.data
                try:
                    index, reply = worker.pipe.recv()
                except (EOFError, OSError):
                    selector.unregister(worker.pipe)
                    index, reply = worker.bury(jobs)
                if isinstance(reply, str):
                    progress.compiling.give()
                    continue
                if not isinstance(reply, dict):
                    asked[worker] = reply
                    continue
                asked.pop(worker, None)
                granted.pop(worker, None)
                if index in unfinished:
                    unfinished.remove(index)
                    yield reply
    finally:
        _end([key.data for key in selector.get_map().values()])
        selector.close()


class _Queue:
    """What the workers share: the jobs, and the number of the next one."""

    def __init__(self, jobs: list[Job], small: float) -> None:
        self.jobs, self.small = jobs, small
        self.next, self.lock = _CONTEXT.RawValue(c_longlong, 0), _CONTEXT.Lock()

    def claim(self, current: c_longlong) -> int:
        self.lock.acquire(timeout=10)  # held any longer, it belongs to a worker that was killed
        current.value = self.next.value
        self.next.value = current.value + 1
        self.lock.release()
        return current.value


class _Worker:
    def __init__(self, queue: _Queue) -> None:
        self.pipe, theirs = _CONTEXT.Pipe()
        self._current = _CONTEXT.RawValue(c_longlong, -1)
        arguments = (theirs, queue, self._current)
        self.process = _CONTEXT.Process(target=_serve, args=arguments, daemon=True)
        # Python warns of other threads' locks. Ours hold none that a worker uses.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.process.start()
        theirs.close()

    def bury(self, jobs: list[Job]) -> tuple[int, Cells]:
        """The job that the worker had last, and the row that tells of its death."""
        _end([self])
        ending = f"a worker ended with status {self.process.exitcode}"
        if (index := self._current.value) < 0:
            raise MarkovkitError(f"{ending} before its first job")
        if index >= len(jobs):
            return index, {}
        return index, jobs[index].failure(ChildProcessError(f"{ending}, perhaps out of memory"))


def _end(workers: list[_Worker]) -> None:
    for worker in workers:  # all first, so that they free their memory side by side
        worker.process.kill()
    for worker in workers:
        worker.process.join()
        worker.pipe.close()


def _serve(pipe: Connection, queue: _Queue, current: c_longlong) -> None:
    def reserve(size: float) -> None:
        if size > queue.small:
            pipe.send((index, size))
            pipe.recv()

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent ends its workers
    progress.display.set(None)
    gc.freeze()  # collecting the parent's objects would copy all their pages
    progress.compiling.say = lambda text: pipe.send((index, text))
    if parent := multiprocessing.parent_process():
        _end_after(parent.join)
    with suppress(EOFError, OSError):
        while (index := queue.claim(current)) < len(queue.jobs):
            pipe.send((index, queue.jobs[index].run(reserve)))
        pipe.recv()  # wait to be ended


def _end_after(wait: Callable[[], object]) -> None:
    def watch() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
