"""What the transition graph alone decides: classes, periods, and what can reach what.

Two states communicate when each can reach the other. A class that cannot be left is closed, and
its states are recurrent. A class's period is the gcd of the lengths of its cycles.

SciPy's csgraph cannot halt at some states without copying the graph, and does not give the order
of its search, on which periods and the solver rely. So the search is written here.
"""

from functools import cached_property
from typing import TypeVar

import numpy as np

from markovkit.kernels import inlined, kernel
from markovkit.matrix.weights import Weights
from markovkit.prefetch import prefetch

Items = TypeVar("Items", list, tuple, np.ndarray)

_LAST = 2**31 - 1


class Structure:
    """The classes of the chain halted on the mask `stopped`, among the states that `roots` reach.

    `component[i]` is the class of state i, or -1 if i is not reached. Every transition leads to a
    class with the same or a lower number. `order` lists the reached states class by class, and
    within a class each state before the one from which the search came to it.
    """

    def __init__(
        self, graph: Weights, stopped: np.ndarray | None = None, roots: np.ndarray | None = None
    ) -> None:
        size = graph.size
        stopped = np.zeros(size, bool) if stopped is None else stopped
        # Unsigned subscripts spare the kernels Python's test for negative ones.
        self._graph = graph.indptr.view(np.uint64), graph.indices.view(np.uint32), stopped
        roots = np.arange(size, dtype=np.int32) if roots is None else roots.astype(np.int32)
        rank, lists = np.zeros(size, np.int32), np.empty((4, size), np.uint32)
        stacks = np.empty((size, 3), np.int32), np.empty(size, np.uint64)
        count, seen = _search(*self._graph, roots, rank, lists, stacks)
        self.count = int(count)
        self.component, (self.order, self._depths) = rank, lists[:2, :seen]

    @cached_property
    def closed(self) -> np.ndarray:
        """By class."""
        closed = np.ones(self.count, bool)
        if self.count > 1:
            _open_leaking(*self._graph, self.component, closed)
        return closed

    @cached_property
    def reached(self) -> np.ndarray:
        return self.component >= 0

    @cached_property
    def recurrent(self) -> np.ndarray:
        """A mask of the states in closed classes."""
        return self.closed.take(self.component) & self.reached if self.count else self.reached

    @cached_property
    def periods(self) -> np.ndarray:
        """By class; 0 for a state that cannot return to itself."""
        depth = np.empty_like(self.component)
        depth[self.order] = self._depths
        return _periods(*self._graph, self.component, depth, self.count)

    def can_reach(self, marked: np.ndarray) -> np.ndarray:
        """A mask of the states that have a path, perhaps empty, to a marked one.

        Several masks can be followed at once, as the bits of unsigned integers.
        """
        flags = np.zeros(self.count + 1, marked.dtype)  # the last stands for the states not reached
        if every := np.bitwise_or.reduce(marked):
            _spread(*self._graph, self.component, self.order, marked, every, flags)
        return flags.take(self.component)

    def classes(self, closed_only: bool = False) -> "Partition":
        return Partition(
            np.where(self.recurrent, self.component, -1) if closed_only else self.component
        )


class Partition:
    """Blocks of states, numbered in the order of their first states; -1 is in no block.

    `members` lists the states block by block, and block b is members[starts[b] : starts[b + 1]].
    """

    def __init__(self, groups: np.ndarray) -> None:
        size = len(groups)
        self.block, members = np.empty(size, np.int64), np.empty(size, np.int64)
        starts = np.zeros(size + 2, np.int32)
        self.count = _group(groups.astype(np.int32, copy=False), self.block, members, starts)
        self.members, self.starts = members[: starts[self.count]], starts[: self.count + 1]

    @cached_property
    def firsts(self) -> np.ndarray:
        return self.members[self.starts[:-1]]

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    def split(self, items: Items) -> list[Items]:
        """Cut a sequence that runs parallel to `members` into blocks."""
        starts = self.starts.tolist()
        return [items[start:end] for start, end in zip(starts, starts[1:])]


@inlined
def _edges(
    indptr: np.ndarray, stopped: np.ndarray, state: int | np.integer
) -> tuple[np.uint64, np.uint64]:
    return indptr[state], indptr[state] if stopped[state] else indptr[state + np.uint32(1)]


@kernel
def _search(
    indptr: np.ndarray,
    indices: np.ndarray,
    stopped: np.ndarray,
    roots: np.ndarray,
    rank: np.ndarray,
    lists: np.ndarray,
    stacks: tuple[np.ndarray, np.ndarray],
) -> tuple[np.uint64, np.uint64]:
    """Tarjan's strong components, without recursion. Returns the counts of classes and states.

    `rank` is 0 before a state is seen, then the number of its visit, and _LAST − c once it is in
    class c. It ends as c. `low` is the earliest open visit that a state is known to reach.
    """
    order, depths, waiting, waiting_depths = lists[0], lists[1], lists[2], lists[3]
    path, resume = stacks
    one, is_large = np.uint64(1), len(rank) > 2**16
    count = done = waiters = level = np.uint64(0)
    for root in roots:
        state, enter = np.uint32(root), True
        if rank[state]:
            continue
        while True:
            if enter:
                waiting[waiters], waiting_depths[waiters] = state, level
                waiters += one
                rank[state] = visit = low = np.int32(done + waiters)
                edge, end = _edges(indptr, stopped, state)
                for ahead in range(edge, min(end, edge + np.uint64(16 * is_large))):
                    prefetch(rank, indices[ahead])
                    prefetch(indptr, indices[ahead])
            while edge < end and rank[indices[edge]]:
                low = min(low, rank[indices[edge]])
                edge += one
            enter = bool(edge < end)
            if enter:
                path[level, 0], path[level, 1], path[level, 2] = state, visit, low
                resume[level], state = edge + one, indices[edge]
                level += one
                continue
            if low == visit:
                while rank[state] == visit:
                    waiters -= one
                    order[done], depths[done] = waiting[waiters], waiting_depths[waiters]
                    rank[order[done]] = _LAST - count
                    done += one
                count += one
            if level == 0:
                break
            level -= one
            state, visit, low = np.uint32(path[level, 0]), path[level, 1], min(low, path[level, 2])
            edge, end = resume[level], indptr[state + np.uint32(1)]
    for i in range(len(rank)):
        rank[i] = _LAST - rank[i] if rank[i] else -1
    return count, done


@kernel
def _open_leaking(
    indptr: np.ndarray,
    indices: np.ndarray,
    stopped: np.ndarray,
    component: np.ndarray,
    closed: np.ndarray,
) -> None:
    for state, own in enumerate(component):
        if own > 0 and closed[own]:  # class 0 has none below it to lead to
            for edge in range(*_edges(indptr, stopped, state)):
                closed[own] &= component[indices[edge]] == own


@kernel
def _spread(
    indptr: np.ndarray,
    indices: np.ndarray,
    stopped: np.ndarray,
    component: np.ndarray,
    order: np.ndarray,
    marked: np.ndarray,
    every: np.generic,
    flags: np.ndarray,
) -> None:
    """`order` puts each class after all that it leads to, so one pass is enough."""
    for state in order:
        own = component[state]
        flags[own] |= marked[state]
        if flags[own] != every:
            for edge in range(*_edges(indptr, stopped, state)):
                flags[own] |= flags[component[indices[edge]]]


@kernel
def _periods(
    indptr: np.ndarray,
    indices: np.ndarray,
    stopped: np.ndarray,
    component: np.ndarray,
    depth: np.ndarray,
    count: int,
) -> np.ndarray:
    """A class is a subtree of the search, so each of its edges closes a cycle modulo the period."""
    periods = np.zeros(count, np.int64)
    for state, own in enumerate(component):
        if own >= 0 and periods[own] != 1:
            for edge in range(*_edges(indptr, stopped, state)):
                if component[indices[edge]] == own:
                    gap = abs(depth[state] + 1 - depth[indices[edge]])
                    periods[own] = np.gcd(periods[own], gap)
    return periods


@kernel
def _group(groups: np.ndarray, block: np.ndarray, members: np.ndarray, starts: np.ndarray) -> int:
    """A counting sort that returns the number of blocks. No group exceeds the last state."""
    number, count = members, 0  # each group's block, until the members overwrite it
    number[:] = -1
    for state, group in enumerate(groups):
        if group >= 0 and number[group] < 0:
            number[group], count = count, count + 1
        block[state] = number[group] if group >= 0 else -1
        starts[block[state] + 2] += group >= 0
    for b in range(count):
        starts[b + 2] += starts[b + 1]
    for state, own in enumerate(block):
        if own >= 0:
            members[starts[own + 1]] = state
            starts[own + 1] += 1
    return count
