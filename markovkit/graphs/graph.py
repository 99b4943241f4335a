"""Graphs on the vertices 0 .. order - 1.

A graph is a set of arcs (u, v), from the tail u to the head v, with weights w(u, v) > 0. An
undirected edge is two arcs, and a loop is one. The graph is directed if w(u, v) differs from
w(v, u) somewhere, weighted if two arcs differ in weight, and simple if it is neither and has no
loop.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from markovkit.errors import InputError
from markovkit.machine import require_memory
from markovkit.numbers.rationals import fraction_text

if TYPE_CHECKING:
    import networkx as nx

MAX_LISTED_ORDER = 2**31
"""Up to here, a pair of vertices has a code in 64 bits."""


@dataclass(frozen=True, eq=False)
class Arcs:
    """Arc i runs from `tails[i]` to `heads[i]`, and has the weight `weights[i] * unit`.

    The arcs are distinct, and sorted by tail and then head. The weights are positive coprime
    integers: int64 if their sum is below 2**62, and otherwise Python's own.
    """

    tails: np.ndarray
    heads: np.ndarray
    weights: np.ndarray
    unit: Fraction = Fraction(1)

    @classmethod
    def summed(
        cls, tails: np.ndarray, heads: np.ndarray, weights: np.ndarray, unit: Fraction = Fraction(1)
    ) -> "Arcs":
        """From arcs in any order with positive integer weights. Parallel arcs add up."""
        if len(tails) == 0:
            return cls(tails, heads, weights)
        span = int(max(tails.max(), heads.max())) + 1
        codes = tails.astype(np.int64) * span + heads
        by_code = np.argsort(codes)
        firsts = np.flatnonzero(np.diff(codes[by_code], prepend=-1))
        if int(weights.max()) * len(weights) >= 2**62:
            weights = weights.astype(object)
        totals = np.add.reduceat(weights[by_code], firsts)
        divisor = int(np.gcd.reduce(totals))
        totals //= divisor
        if totals.sum() < 2**62:
            totals = totals.astype(np.int64)
        tails, heads = np.divmod(codes[by_code[firsts]], span)
        return cls(tails, heads, totals, unit * divisor)

    def __len__(self) -> int:
        return len(self.tails)

    def reverse_weights(self) -> np.ndarray:
        """For each arc (u, v), the integer weight of (v, u), or 0 if there is no such arc."""
        span = int(max(self.tails.max(), self.heads.max())) + 1
        codes, reverses = self.tails * span + self.heads, self.heads * span + self.tails
        places, by_reverse = np.empty_like(codes), np.argsort(reverses)  # in order, for the cache
        places[by_reverse] = np.searchsorted(codes, reverses[by_reverse]) % len(codes)
        return np.where(codes[places] == reverses, self.weights[places], 0)


@dataclass(frozen=True)
class Blocks:
    """A partition into twin classes. Block i is the next `sizes[i]` vertices in order.

    Inside block i every pair is an edge if `cliques[i]`, and none otherwise. For each row (i, j)
    of `edges`, every vertex of block i is joined to every vertex of block j. Only a simple graph
    has blocks of several vertices.
    """

    sizes: np.ndarray
    cliques: np.ndarray
    edges: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        """The first vertex of each block."""
        return np.cumsum(self.sizes) - self.sizes


class Graph:
    """A graph with named vertices, as `markovkit.formats.read_graph` makes it.

    Attributes:
        labels: the user's name for each vertex.
        order, arc_count: the numbers of vertices and of arcs.
        edge_count: the number of edges and loops, or of arcs if the graph is directed.
        is_directed, is_weighted: as defined above, whatever the type of the source.
        loops: the vertices that have a loop.
        unit: the same as `arcs.unit`. In a graph that is not weighted, every arc's weight.
        notes: what was decided in reading it, such as "2 loops dropped".
        unit_doubt: why its source could also mean all weights times one number, or "".

    None of these lists the edges of a family.

    >>> from markovkit.formats.graph_files import read_graph
    >>> read_graph("complete:100000").description
    '100,000 vertices, 4,999,950,000 edges'
    """

    unit_doubt = ""
    is_family = False
    """Does its name alone give it? Any other graph is already in memory."""
    transitive = False
    """True only if all vertices are known to be alike; false says nothing."""
    bytes_per_edge = 64
    """What listing the edges takes."""

    def __init__(
        self, name: str, labels: Sequence[Hashable], arcs: Arcs, notes: Sequence[str] = ()
    ) -> None:
        require_edges(name, len(arcs))
        self.name, self.labels, self.notes = name, labels, tuple(notes)
        self.order, self.arc_count, self.unit = len(labels), len(arcs), arcs.unit
        self._arcs = arcs
        self.loops: np.ndarray = arcs.tails[arcs.tails == arcs.heads]
        self.is_weighted = bool((arcs.weights != 1).any())
        self.is_directed = bool((arcs.weights != arcs.reverse_weights()).any())
        self.edge_count = len(arcs) if self.is_directed else (len(arcs) + len(self.loops)) // 2

    @property
    def arcs(self) -> Arcs:
        return self._arcs

    @cached_property
    def edges(self) -> np.ndarray:
        """One row (u, v) with u < v for each pair that an arc joins, in increasing order."""
        arcs = self.arcs
        is_first = arcs.tails < arcs.heads
        if self.is_directed:
            is_first |= arcs.reverse_weights() == 0
        return sorted_edges(arcs.tails[is_first], arcs.heads[is_first], self.order)

    @property
    def is_simple(self) -> bool:
        return not (self.is_directed or self.is_weighted or len(self.loops))

    @property
    def is_complete(self) -> bool:
        """Is it simple, with every pair joined?"""
        return self.is_simple and 2 * self.edge_count == self.order * (self.order - 1)

    @property
    def has_blocks(self) -> bool:
        """Does `blocks()` do without the list of edges?"""
        return self.is_complete

    def blocks(self) -> Blocks:
        """The twin classes known without a search; by default, single vertices."""
        if self.is_complete:
            return Blocks(np.array([self.order]), np.array([True]), np.empty((0, 2), np.int64))
        self._require(9 * self.order)
        return Blocks(np.ones(self.order, np.int64), np.zeros(self.order, bool), self.edges)

    @property
    def traits(self) -> list[str]:
        """Whatever sets it apart from a plain list of edges."""
        traits = ["directed"] if self.is_directed else []
        if self.is_weighted:
            traits.append("weighted")
        elif self.unit != 1:
            traits.append(f"every weight {fraction_text(self.unit)}")
        if len(self.loops):
            traits.append(counted(len(self.loops), "loop"))
        return [*traits, *self.notes]

    @property
    def description(self) -> str:
        size = counted(self.edge_count, "arc" if self.is_directed else "edge")
        return ", ".join([f"{self.order:,} vertices", size, *self.traits])

    def to_networkx(self) -> "nx.Graph":
        """A DiGraph if it is directed. Unless all are 1, the weights are Fractions in `weight`."""
        import networkx as nx

        self._require(500 * (self.order + self.edge_count))
        graph = nx.empty_graph(list(self.labels), nx.DiGraph if self.is_directed else nx.Graph)
        arcs = self.arcs
        for u, v, weight in zip(arcs.tails.tolist(), arcs.heads.tolist(), arcs.weights.tolist()):
            if self.is_weighted or self.unit != 1:
                graph.add_edge(self.labels[u], self.labels[v], weight=weight * self.unit)
            else:
                graph.add_edge(self.labels[u], self.labels[v])
        return graph

    def require_no_loops(self) -> None:
        """For a rule that updates a pair."""
        if len(self.loops):
            raise InputError(
                f"{self.name} has a loop at {self.labels[self.loops[0]]!r}, and this rule needs "
                "two vertices for a step. Drop the loops with --drop-loops (in Python, "
                "mk.formats.read_graph(graph, drop_loops=True))"
            )

    def require_known_unit(self) -> None:
        """For a rule that feels the size of the weights, and not just their ratios."""
        if self.unit_doubt:
            raise InputError(
                f"{self.name} {self.unit_doubt}, and under this rule the size of the weights "
                "matters. Give --weighted to count that, or --unweighted for weights of 1 (in "
                "Python, mk.formats.read_graph takes weighted=True or weighted=False)"
            )

    def _require(self, size: int) -> None:
        job = f"listing {self.name} ({self.description})"
        require_memory(size, job, "Choose a smaller graph.")

    def __repr__(self) -> str:
        return f"Graph({self.name!r}, {self.description})"


def require_edges(name: str, count: int) -> None:
    if count == 0:
        raise InputError(f"{name} has no edges, so the process has no step to take")


def sorted_edges(first: np.ndarray, second: np.ndarray, order: int) -> np.ndarray:
    """The pairs as `Graph.edges` holds them. No graph that fits in memory overflows the codes."""
    codes = np.sort(np.minimum(first, second) * order + np.maximum(first, second))
    edges = np.column_stack(np.divmod(codes, order))
    edges.flags.writeable = False
    return edges


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
