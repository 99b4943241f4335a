import contextvars
import io
import sys
import time

import pytest
from rich.console import Console
from rich.progress import Progress

from markovkit import progress


class NotebookStream(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "installed", "quiet", "expected"),
    [
        (NotebookStream, [], 0, True),
        (NotebookStream, [], 100, False),
        (NotebookStream, [None], 0, False),
        (io.StringIO, [], 0, False),
        (io.StringIO, [progress.StatusLine()], 0, True),
    ],
)
def test_where_long_work_shows(monkeypatch, stream, installed, quiet, expected):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0.005)
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0.005)
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    monkeypatch.setattr(sys, "stderr", stream())

    def work():
        for display in installed:
            progress.display.set(display)
        with progress.task("Counting\x1b", 4) as advance:
            advance(1)
            for _ in range(1000 if expected else 5):
                time.sleep(0.01)
                if "Counting\\x1b 25%" in sys.stderr.getvalue():
                    return True
        return False

    assert contextvars.Context().run(work) == expected


def test_a_name_is_not_markup():
    bar = Progress(console=Console(file=io.StringIO(), width=200))
    token = progress.display.set(bar)
    with progress.task("Simulating ring[/a]", 1):
        bar.console.print(bar)
    progress.display.reset(token)
    assert "ring[/a]" in bar.console.file.getvalue()
