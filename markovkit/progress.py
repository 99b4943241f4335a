"""Progress reports from long jobs. They show in a notebook, or on a display that is installed."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from shutil import get_terminal_size
from typing import Protocol, TypeVar

OWN_THREAD = "markovkit"  # how the name of each of our threads begins
QUIET_SECONDS = 1.0
REDRAW_SECONDS = 0.2
LOG_SECONDS = 5.0  # between lines, when stderr is a file or a pipe
COMPILING = "markovkit is compiling its kernels. This takes some seconds, and only on first use."

Handle = TypeVar("Handle")


class Display(Protocol[Handle]):
    """The part of `rich.progress.Progress` that is used."""

    def add_task(self, description: str, *, total: float | None) -> Handle: ...

    def advance(self, task: Handle, amount: float, /) -> None: ...

    def remove_task(self, task: Handle, /) -> None: ...


@dataclass(eq=False)
class _Task:
    description: str
    total: float | None
    done: float = 0
    started: float = field(default_factory=time.monotonic)
    ended: threading.Event = field(default_factory=threading.Event)

    def __str__(self) -> str:
        if not self.total:
            return self.description
        return f"{self.description} {min(self.done / self.total, 1):.0%}"


class StatusLine:
    """One line on stderr, redrawn by a thread. Work that ends within a second shows nothing."""

    def __init__(self) -> None:
        self._tasks: list[_Task] = []
        self._lock = threading.Lock()
        self._drawn = 0

    def add_task(self, description: str, *, total: float | None) -> _Task:
        task = _Task(description, total)
        with self._lock:
            self._tasks.append(task)
            if len(self._tasks) == 1:  # a notebook shows a thread's output where it was started
                threading.Thread(
                    target=self._redraw, args=(task,), name=OWN_THREAD, daemon=True
                ).start()
        return task

    def advance(self, task: _Task, amount: float) -> None:
        with self._lock:
            task.done += amount

    def remove_task(self, task: _Task) -> None:
        with self._lock:
            self._tasks.remove(task)
            task.ended.set()
            if self._drawn and not self._tasks:
                self._draw("")

    def _redraw(self, first: _Task) -> None:
        while not first.ended.wait(REDRAW_SECONDS if is_watched() else LOG_SECONDS):
            with self._lock:
                elapsed = time.monotonic() - first.started
                if self._tasks and elapsed >= QUIET_SECONDS:
                    self._draw(f"[{elapsed:.0f} s] {' > '.join(map(str, self._tasks))}")

    def _draw(self, line: str) -> None:
        if is_watched():
            line = line[: get_terminal_size().columns - 1]
            print(f"\r{line:{self._drawn}}\r", end="", file=sys.stderr, flush=True)
            self._drawn = len(line)
        else:
            print(line, file=sys.stderr, flush=True)


display: ContextVar[Display | None] = ContextVar("display")
"""Set it to a `rich.progress.Progress` or a `StatusLine`, or to None for silence in a notebook."""

_NOTEBOOK_LINE = StatusLine()


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yield a function that reports that so much more of `total` is done, from any thread."""
    shown = display.get(_NOTEBOOK_LINE if in_notebook() else None)
    if shown is None:
        yield lambda amount: None
        return
    description = printable(description)
    if "rich.progress" in sys.modules and isinstance(shown, sys.modules["rich.progress"].Progress):
        from rich.markup import escape

        description = escape(description)
    handle = shown.add_task(description, total=total)
    try:
        yield lambda amount: shown.advance(handle, amount)
    finally:
        shown.remove_task(handle)


class _Notice:
    """Says once that kernels are being compiled. A sweep's worker passes that on instead."""

    def __init__(self) -> None:
        self.is_given = False
        self.say: Callable[[str], None] = _say

    def give(self) -> None:
        if not self.is_given:
            self.is_given = True
            self.say(COMPILING)


def _say(text: str) -> None:
    if is_watched():
        print(f"\r{text}", file=sys.stderr, flush=True)


compiling = _Notice()


def in_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def is_watched() -> bool:
    """Does a person read stderr as it is written?"""
    return in_notebook() or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def printable(text: str) -> str:
    """Spell out control characters, so that a label in a file cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
