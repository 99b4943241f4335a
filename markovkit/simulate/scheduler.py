"""How the runs of any simulation are shared among threads, reported and broken off.

A *share* is a range of consecutive runs. A run depends only on the seed and on its own number, so
no result depends on the size of a share or on which thread plays it.
"""

from collections.abc import Callable, Iterator

from markovkit import progress
from markovkit.machine import in_parallel, thread_count


class GiveUp(Exception):
    """This run is the last one wanted. The earlier runs of its share must have been played."""

    def __init__(self, run: int) -> None:
        self.run = run


def play_runs(
    play: Callable[[range], Iterator[float]], runs: int, title: str, share: int | None = None
) -> int | None:
    """Call `play` on every share. Returns the first run that gave up, if any did.

    `play` yields a few times a second, with the number of runs done since, which may be a fraction.
    """
    size = share or max(1, runs // (16 * thread_count()))
    gave_up: list[int] = []

    def take(first: int) -> None:
        slices = play(range(first, min(first + size, runs)))
        try:
            while first <= min(gave_up, default=runs):
                report(next(slices))
        except StopIteration:
            pass
        except GiveUp as signal:
            gave_up.append(signal.run)

    with progress.task(title, runs) as report:
        try:
            in_parallel(take, range(0, runs, size))
        except BaseException:  # such as Ctrl-C: the other threads stop at their next yield
            gave_up.append(-1)
            raise
    return min(gave_up, default=None)
