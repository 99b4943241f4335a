"""What this machine can hold, and how work is spread over its cores."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import psutil

from markovkit.errors import TooLargeError
from markovkit.numbers.rationals import decimal_text

Item = TypeVar("Item")
Result = TypeVar("Result")


def free_memory() -> int:
    """Bytes that a job may still take: free memory, or what a `ulimit -v` cap leaves."""
    free = psutil.virtual_memory().available
    if sys.platform == "linux":
        this = psutil.Process()
        cap, _ = this.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - this.memory_info().vms)
    return free


def require_memory(size: float, job: str, advice: str) -> None:
    """Refuse a job of `size` bytes before it allocates anything."""
    if size > 2**26 and size > (free := free_memory()):
        needed = decimal_text(max(int(size) // 10**6, 1) * 10**6, 3)
        raise TooLargeError(
            f"{job} needs about {needed} bytes of memory, and {free / 1e9:.1f} GB is free. {advice}"
        )


def thread_count() -> int:
    """The usable cores, or NUMBA_NUM_THREADS if it is set."""
    from numba import config

    return config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map a kernel over all cores, keeping order.

    Ctrl-C drops the items that have not started, so keep each under about half a second.
    Plain threads, unlike Numba's parallel layers, are safe across fork and concurrent callers.
    """
    results: list[Any] = list(items)
    if len(results) <= 1 or thread_count() == 1:
        return [work(item) for item in results]
    places = iter(range(len(results)))

    def take_turns() -> None:
        try:
            for place in places:
                results[place] = work(results[place])
        finally:
            deque(places, maxlen=0)  # after an error, leave nothing for the others

    # The caller works too, so a short job need not wait for a thread to wake.
    pool, others = _pool(os.getpid(), thread_count() - 1), []
    try:
        for _ in range(1, min(len(results), thread_count())):
            others.append(pool.submit(take_turns))
    except RuntimeError as error:
        if "shutdown" not in str(error):  # pools close when the main thread ends; work alone then
            raise
    take_turns()
    for other in others:
        if not other.cancel():
            other.result()
    return results


@cache
def _pool(process_id: int, threads: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits no threads."""
    return ThreadPoolExecutor(threads)
