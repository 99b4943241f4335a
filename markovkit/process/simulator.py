"""Play the process on the graph itself. Only the rule's table is shared with the exact solver.

Run i depends on the seed and on i alone, so threads and machines can share the runs in any way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from markovkit.errors import InputError, TooLargeError
from markovkit.graphs.graph import Graph, as_graph
from markovkit.machine import require_memory, thread_count
from markovkit.process import stepping
from markovkit.process.rules import as_rule
from markovkit.process.starts import parse_start
from markovkit.process.stepping import RUN, STEPS
from markovkit.simulate.sample import CUT_OFF, Sample, check_count, check_runs
from markovkit.simulate.scheduler import GiveUp, play_runs
from markovkit.simulate.streams import choose_seed

SLICE = 2**22  # steps between returns to Python
LISTED_CLIQUE_EDGES = 2**16  # a larger complete graph is played without a list of its edges


def default_runs(graph: Graph) -> int:
    return min(1000, max(10, 10**7 // graph.order))


def default_max_steps(graph: Graph) -> int:
    """A few seconds of play, plus ample room for the n log n steps of a fast process."""
    return 10**9 + 100 * graph.order * graph.order.bit_length()


def simulate(
    graph: Any,
    rule: Any = "hcr",
    start: Any = "minus",
    *,
    runs: int | None = None,
    seed: int | None = None,
    max_steps: int | None = None,
    first_run: int = 0,
) -> Sample:
    """The times to reach all plus in the runs numbered from `first_run` on.

    With `max_steps`, every run is played up to that limit. Without it, the sample ends at the first
    run to hit the default limit: there is then no mean, and the job is probably hopeless.
    """
    graph = as_graph(graph)
    runs = default_runs(graph) if runs is None else check_runs(runs)
    limit = default_max_steps(graph) if max_steps is None else check_count(max_steps, "max_steps")
    seed, first_run = choose_seed(seed), check_count(first_run, "first_run", least=0)
    times = np.zeros(runs, np.int64)
    job = (*_prepare(graph, rule, start), seed, first_run, limit, times)

    def play(share: range) -> Iterator[int]:
        lane, run = _Lane(job, graph.order), share.start
        while run < share.stop:
            reached = lane.advance(run, share.stop, SLICE)
            if max_steps is None and reached > run and times[reached - 1] == CUT_OFF:
                raise GiveUp(reached - 1)
            yield reached - run
            run = reached

    return Sample.from_runs(
        times, seed, limit, play_runs(play, runs, f"Simulating {graph.name}"), False
    )


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Snapshots of one run: `states[i, v]` is +1 or -1, the sign of v after `steps[i]` steps."""

    steps: np.ndarray
    states: np.ndarray
    seed: int

    @property
    def absorbed(self) -> bool:
        return bool((self.states[-1] > 0).all())


def trajectory(
    graph: Any,
    rule: Any = "hcr",
    start: Any = "minus",
    *,
    steps: int | None = None,
    frames: int = 500,
    seed: int | None = None,
) -> Trajectory:
    """Up to `frames` evenly spaced snapshots of the first run of `simulate` with this seed.

    They end when the run does, or after `steps` steps: by default, a small multiple of n log n.
    """
    graph, seed = as_graph(graph), choose_seed(seed)
    frames = check_count(frames, "the number of frames", least=2)
    if steps is None:
        steps = 10**4 + 20 * graph.order * graph.order.bit_length()
    steps = check_count(steps, "the number of steps")
    job_name = f"keeping {frames:,} frames of {graph.name}"
    require_memory(min(frames, steps + 1) * (graph.order + 16), job_name, "Ask for fewer frames.")
    job = (*_prepare(graph, rule, start), seed, 0, steps, np.zeros(1, np.int64))

    # Play the run twice: first to learn its length, and then to stop at each snapshot.
    lane = _Lane(job, graph.order)
    while lane.advance(0, 1, SLICE) == 0:
        pass
    length = int(lane.place[stepping.LAST_LENGTH])
    count = min(frames, length + 1)
    marks = [length * frame // max(count - 1, 1) for frame in range(count)]
    states = np.empty((count, graph.order), np.int8)
    lane = _Lane(job, graph.order)
    lane.advance(0, 1, 0)
    for frame, mark in enumerate(marks):
        while lane.place[RUN] == 0 and lane.place[STEPS] < mark:
            lane.advance(0, 1, min(SLICE, mark - int(lane.place[STEPS])))
        states[frame] = 1 - 2 * lane.state.view(np.int8)
    return Trajectory(np.array(marks), states, seed)


class _Lane:
    """What one thread needs to break off a run and take it up again."""

    def __init__(self, job: tuple[Any, ...], order: int) -> None:
        # The padding keeps two threads' small states out of one cache line.
        self.state = np.empty(order + 256, np.uint8)[128:-128]
        self.place = np.full(7, -1, np.int64)
        batch = np.empty(stepping.BATCH, np.uint64), np.zeros(stepping.BATCH, np.uint8)
        arguments: Any = (*job, self.state, *batch, np.zeros(4, np.uint64), self.place)
        self._advance: Any = partial(stepping.advance, *arguments)

    def advance(self, run: int, last_run: int, budget: int) -> int:
        """Start or resume `run`, go on for `budget` steps, and return the first unfinished run."""
        self.place[RUN] = run
        self._advance(last_run, budget)
        return int(self.place[RUN])


def _prepare(graph: Graph, rule: Any, start: Any) -> tuple[Any, ...]:
    """The edges, the isolated vertices, the moves and the start, as the kernel takes them."""
    rule, start = as_rule(rule), parse_start(start, graph)
    rule.require_numbers()
    if start.kind == "worst":
        raise InputError("only the exact solver can find the worst start; give a state to simulate")
    if start.needs_symmetry(graph):
        raise start.ambiguity(graph)
    unlisted = graph.is_complete and graph.edge_count > LISTED_CLIQUE_EDGES
    if graph.order >= 2**31 or (graph.edge_count >= 2**31 and not unlisted):
        raise TooLargeError(
            f"{graph.name} has {graph.order:,} vertices and {graph.edge_count:,} edges; the "
            "simulator takes fewer than 2**31 of each. Choose a smaller graph."
        )
    job_name = f"simulating {graph.name} ({graph.order:,} vertices)"
    require_memory((thread_count() + 3) * graph.order, job_name, "Choose a smaller graph.")
    edges = np.empty((0, 2), np.int64) if unlisted else graph.edges
    alone = np.full(graph.order, not unlisted)
    alone[edges] = False
    minus = np.empty(0, bool) if start.kind == "random" else start.state(graph.order) < 0
    words = (edges[:, 0] << 32 | edges[:, 1]).view(np.uint64)
    return words, np.flatnonzero(alone), stepping.moves_of(rule), minus.view(np.uint8)
