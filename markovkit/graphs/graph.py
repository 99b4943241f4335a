"""Simple undirected graphs on the vertices 0 .. order - 1, whose edges are listed on demand.

The process draws an edge uniformly. So weights, parallel edges and directions are accepted
exactly when they leave that draw uniform, and are refused otherwise.
"""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from markovkit.errors import InputError
from markovkit.machine import require_memory
from markovkit.numbers.rationals import fraction_text, to_fraction

WEIGHT_NAMES = ("weight", "weights", "value")


@dataclass(frozen=True)
class Blocks:
    """A partition into twin classes. Block i is the next `sizes[i]` vertices in order.

    Inside block i every pair is an edge if `cliques[i]`, and none otherwise. For each row (i, j)
    of `edges`, every vertex of block i is joined to every vertex of block j.
    """

    sizes: np.ndarray
    cliques: np.ndarray
    edges: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        """The first vertex of each block."""
        return np.cumsum(self.sizes) - self.sizes


class Graph:
    """`name`, `order` and `edge_count` are exact and cost nothing; the rest is built on demand.

    `labels[v]` is the user's name for vertex v. `transitive` is true only if all vertices are
    known to be alike; false says nothing.
    """

    def __init__(
        self,
        name: str,
        order: int,
        edge_count: int,
        list_edges: Callable[[], Any],
        *,
        labels: Sequence[Hashable] | None = None,
        blocks: Blocks | None = None,
        transitive: bool = False,
        bytes_per_edge: int = 64,
    ) -> None:
        if edge_count == 0:
            raise InputError(f"{name} has no edges, so the process has no step to take")
        self.name, self.order, self.edge_count = name, order, edge_count
        self.labels: Sequence[Hashable] = range(order) if labels is None else labels
        self.transitive = transitive
        self._list_edges, self._blocks, self.bytes_per_edge = list_edges, blocks, bytes_per_edge

    @property
    def is_family(self) -> bool:
        """Does its name alone give it? Any other graph is already in memory."""
        return isinstance(self.labels, range)

    @property
    def is_complete(self) -> bool:
        return 2 * self.edge_count == self.order * (self.order - 1)

    @property
    def has_blocks(self) -> bool:
        """Does `blocks()` do without the list of edges?"""
        return self.is_complete or self._blocks is not None

    @cached_property
    def edges(self) -> np.ndarray:
        """One row (u, v) with u < v for each edge, in increasing order."""
        self._require(self.bytes_per_edge * self.edge_count)
        first, second = np.asarray(self._list_edges(), dtype=np.int64).reshape(-1, 2).T
        pairs = np.sort(_pair_codes(first, second, self.order))
        edges = np.column_stack(np.divmod(pairs, self.order))
        edges.flags.writeable = False
        return edges

    def blocks(self) -> Blocks:
        """The twin classes known without a search; by default, single vertices."""
        if self.is_complete:
            return Blocks(np.array([self.order]), np.array([True]), np.empty((0, 2), np.int64))
        if self._blocks is not None:
            return self._blocks
        self._require(9 * self.order)
        return Blocks(np.ones(self.order, np.int64), np.zeros(self.order, bool), self.edges)

    def to_networkx(self) -> Any:
        import networkx as nx

        self._require(500 * (self.order + self.edge_count))
        graph = nx.empty_graph(list(self.labels))
        graph.add_edges_from((self.labels[u], self.labels[v]) for u, v in self.edges.tolist())
        return graph

    def _require(self, size: int) -> None:
        job = f"listing {self.name} ({self.order:,} vertices, {self.edge_count:,} edges)"
        require_memory(size, job, "Choose a smaller graph.")

    def __reduce__(self) -> tuple[Any, ...]:
        """A family travels to another process as its name, and any other graph as its edges."""
        if self.is_family:
            return as_graph, (self.name,)
        return listed, (self.name, self.labels, self.edges)

    def __repr__(self) -> str:
        return f"Graph({self.name!r}, {self.order:,} vertices, {self.edge_count:,} edges)"


def as_graph(graph: Any) -> Graph:
    """A Graph from a family such as "cycle:12", a file's path, or a networkx graph."""
    from markovkit.formats import graph_files
    from markovkit.graphs import families

    if isinstance(graph, Graph):
        return graph
    if isinstance(graph, str) and not graph_files.names_a_file(graph):
        return families.build(graph)
    if isinstance(graph, str | os.PathLike):
        return graph_files.read_graph(graph)
    if hasattr(graph, "is_multigraph"):
        return from_networkx(graph, str(graph.name) or "the graph")
    raise InputError(
        f"a graph is a family such as cycle:12, a file or a networkx graph, "
        f"not {type(graph).__name__}"
    )


def listed(name: str, labels: list[Any], edges: np.ndarray) -> Graph:
    """The graph with these distinct edges between positions in `labels`."""
    return Graph(name, len(labels), len(edges), lambda: edges, labels=labels)


def weight_in(attributes: Mapping[Any, Any], default: Any = 1) -> Any:
    """The attribute with the earliest of the `WEIGHT_NAMES`, in any case."""
    if not attributes:
        return default
    plain = {str(key).lower(): value for key, value in attributes.items()} | dict(attributes)
    return next((plain[key] for key in WEIGHT_NAMES if key in plain), default)


def from_networkx(graph: Any, name: str) -> Graph:
    usual = weight_in(graph.graph.get("edge_default", {}))  # networkx's GraphML reader sets this
    position = {label: index for index, label in enumerate(graph)}
    ends, weights = list[int](), []
    for u, v, attributes in graph.edges(data=True):
        ends += position[u], position[v]
        weights.append(weight_in(attributes, usual))
    return from_links(name, list(graph), ends, weights, graph.is_directed())


def from_links(
    name: str, labels: list[Any], ends: Any, weights: list[Any], directed: bool
) -> Graph:
    """The graph of these links between positions in `labels`, if they amount to a uniform draw."""
    order = len(labels)

    def shown(pair: int) -> str:
        return f"{labels[pair // order]!r}-{labels[pair % order]!r}"

    def checked(weight: Any, pair: int) -> Fraction:
        if (value := to_fraction(weight, f"the weight of {shown(pair)} in {name}")) <= 0:
            raise InputError(f"the edge {shown(pair)} of {name} has weight {weight}")
        return value

    first, second = np.asarray(ends, np.int64).reshape(-1, 2).T
    if len(loops := first[first == second]):
        raise InputError(f"{name} has a loop at {labels[loops[0]]!r}; a step needs two vertices")
    links = first * order + second if directed else _pair_codes(first, second, order)
    pairs, counts = np.unique(links, return_counts=True)
    if _all_alike(weights):
        unit, totals = checked(weights[0], links[0]), counts
    else:
        unit, totals = Fraction(1), np.zeros(len(pairs), object)
        values = np.array(list(map(checked, weights, links.tolist())), object)
        np.add.at(totals, np.searchsorted(pairs, links), values)
    first, second = np.divmod(pairs, order)
    if directed and len(lone := pairs[~np.isin(second * order + first, pairs)]):
        raise InputError(
            f"{name} is directed, and {shown(lone[0])} has no reverse. The process orients edges "
            "by a fair coin: give an undirected graph (networkx: graph.to_undirected())"
        )
    if (totals != totals[:1]).any():
        heavy, light = (
            f"{shown(pairs[i])} counts {fraction_text(unit * to_fraction(totals[i]))}"
            for i in (totals.argmax(), totals.argmin())
        )
        raise InputError(
            f"{name} has unequal weights or parallel edges: {heavy} and {light}. The process draws "
            "edges uniformly: list each edge once and drop the weights, which in a table are any "
            "further column of numbers (networkx: graph = "
            "nx.Graph(graph); nx.set_edge_attributes(graph, 1, 'weight'))"
        )
    return listed(name, labels, np.column_stack((first, second))[first < second])


def _pair_codes(first: np.ndarray, second: np.ndarray, order: int) -> np.ndarray:
    """One number for each unordered pair. Graphs that fit in memory do not overflow it."""
    return np.minimum(first, second) * order + np.maximum(first, second)


def _all_alike(weights: list[Any]) -> bool:
    try:
        return len(set(weights)) == 1
    except TypeError:  # a list in place of a number
        return False
