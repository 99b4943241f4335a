"""One benchmark job: our call and each peer's, timed side by side on the same input."""

import multiprocessing
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from statistics import median
from typing import Any

import numpy as np

Call = Callable[[], object]

_WARM_UP = 3.0  # seconds; a first call that is shorter is not counted
_RUN = 0.2  # seconds; a shorter call is repeated for this long, and the median counts


def close(ours: object, theirs: object) -> bool:
    """Agreement to six digits, for numbers, Bounds, or equally long sequences of them."""
    mine, other = np.array(ours, dtype=float), np.array(theirs, dtype=float)
    return mine.shape == other.shape and bool(np.allclose(mine, other, rtol=1e-6, atol=0))


@dataclass(frozen=True)
class Job:
    """Each call does the whole job and returns its answer.

    A call imports its peer itself, so a peer that is missing is only reported as missing.
    """

    name: str
    ours: Call
    peers: dict[str, Call]
    agree: Callable[[Any, Any], bool] = close  # each job has its own kind of answer
    prepare: Call | None = None  # untimed: build inputs, compile kernels
    group: str = ""  # the ratios of a group get a geometric mean


class Runner:
    """A process that times one call whenever it is asked, so a crash or a hang costs one row."""

    def __init__(self, call: Call, timeout: float) -> None:
        self.times: list[float] = []
        self.answer: object = None
        self.failure = ""
        self._timeout = timeout
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(call, theirs))
        self._process.start()
        theirs.close()

    def run(self) -> None:
        """Add one time, or note why there is none."""
        try:
            self._pipe.send(None)
            reply = self._pipe.recv() if self._pipe.poll(self._timeout) else None
        except (EOFError, OSError):
            reply = "crashes"
        if isinstance(reply, tuple):
            self.times.append(reply[0])
            self.answer = reply[1]
        else:
            self.failure = reply or f"over {self._timeout:g} s"
            self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(call: Call, pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # peers' logs would break up the table
    pipe.recv()
    try:
        first = _timed(call)
        pipe.send(first if first[0] > _WARM_UP else _typical(call))
        while True:
            pipe.recv()
            pipe.send(_typical(call))
    except ImportError:
        pipe.send("not installed")
    except Exception as error:
        pipe.send(f"fails ({type(error).__name__})")


def _timed(call: Call) -> tuple[float, object]:
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def _typical(call: Call) -> tuple[float, object]:
    times: list[float] = []
    while sum(times) < _RUN:
        seconds, answer = _timed(call)
        times.append(seconds)
    return median(times), answer
