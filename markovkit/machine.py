"""What this machine can hold, and how work is spread over its cores."""

import hashlib
import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TypeVar

import psutil

from markovkit.errors import TooLargeError
from markovkit.numbers.float_mode import require_standard_floats
from markovkit.numbers.rationals import decimal_text
from markovkit.progress import OWN_THREAD

Item = TypeVar("Item")
Result = TypeVar("Result")

memory_limit: ContextVar[int | None] = ContextVar("memory_limit", default=None)
"""The most bytes that this process may hold, where a supervisor such as Dask's enforces it."""

_MEMBERSHIP, _CONTROL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The files with a group's limit and use, and how its statistics begin: versions 2 and 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def free_memory() -> int:
    """Bytes that a job may still take, within the limits of `ulimit -v` and of a container."""
    this, rooms = psutil.Process(), [psutil.virtual_memory().available]
    if (limit := memory_limit.get()) is not None:
        rooms.append(limit - this.memory_info().rss)
    if sys.platform == "linux":
        cap, _ = this.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            rooms.append(cap - this.memory_info().vms)
    for group in _control_groups("memory"):
        for limit_file, use_file, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # the other version, or "max" for no limit
                room = int((group / limit_file).read_text()) - int((group / use_file).read_text())
                facts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                # Cached files count as use, but the kernel drops them before it kills anything.
                cached = (facts.get(prefix + kind, 0) for kind in ("active_file", "inactive_file"))
                rooms.append(room + sum(map(int, cached)))
    return max(min(rooms), 0)


def _control_groups(resource: str) -> list[Path]:
    """The folders of this process's Linux control group and of those above it: each can limit."""
    groups = []
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, resources, name = line.split(":", 2)
            if not resources or resource in resources.split(","):
                own = Path(name.lstrip("/"))
                groups += [_CONTROL_GROUPS / resources / each for each in (own, *own.parents)]
    return groups


def require_memory(size: float, job: str, advice: str) -> None:
    """Refuse a job of `size` bytes before it allocates anything."""
    if size > 2**26 and size > (free := free_memory()):
        needed = decimal_text(max(int(size) // 10**6, 1) * 10**6, 3)
        raise TooLargeError(
            f"{job} needs about {needed} bytes of memory, and {free / 1e9:.1f} GB is free. {advice}"
        )


def thread_count() -> int:
    """NUMBA_NUM_THREADS if it is set, or else the cores that this process may use."""
    from numba import config

    cores: int = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return cores if "NUMBA_NUM_THREADS" in os.environ else min([cores, *_core_quotas()])


@cache
def _core_quotas() -> list[int]:
    quotas = []
    for group in _control_groups("cpu"):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return quotas


def has_other_threads() -> bool:
    """Is any thread running but this one and our own, which are idle unless it gives them work?"""
    own = {each.ident for each in threading.enumerate() if each.name.startswith(OWN_THREAD)}
    return bool(sys._current_frames().keys() - own - {threading.get_ident()})


@cache
def source_digest() -> str:
    """A hash of all of markovkit's source, which tells versions apart whatever their numbers."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        if Path(name).stem.isidentifier():  # not an editor's or a notebook's copy
            digest.update(name.encode() + (package / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map a kernel over all cores, keeping order.

    Ctrl-C drops the items that have not started, so keep each under about half a second.
    Plain threads, unlike Numba's parallel layers, are safe across fork and concurrent callers.
    """
    given = list(items)
    if len(given) <= 1 or thread_count() == 1:
        require_standard_floats()
        return [work(item) for item in given]
    places, results = iter(range(len(given))), dict[int, Result]()

    def take_turns() -> None:
        try:
            require_standard_floats()  # each thread has a mode of its own
            for place in places:
                results[place] = work(given[place])
        finally:
            deque(places, maxlen=0)  # after an error, leave nothing for the others

    # The caller works too, so a short job need not wait for a thread to wake.
    pool, others = _pool(os.getpid(), thread_count() - 1), []
    try:
        for _ in range(1, min(len(given), thread_count())):
            others.append(pool.submit(take_turns))
    except RuntimeError as error:
        if "shutdown" not in str(error):  # pools close when the main thread ends; work alone then
            raise
    take_turns()
    for other in others:
        if not other.cancel():
            other.result()
    return [results[place] for place in range(len(given))]


@cache
def _pool(process_id: int, threads: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits no threads."""
    return ThreadPoolExecutor(threads, OWN_THREAD)
