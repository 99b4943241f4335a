"""Twin classes: sets of vertices that have the same neighbours, apart from one another.

Any permutation of a class is a symmetry of the graph, so only the number of minuses in each
class matters. K_n is one class; a star or a complete bipartite graph is two.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from markovkit.graphs.graph import Blocks, Graph


@dataclass(frozen=True, eq=False)
class Twins:
    """A partition into sets of twins, numbered by their first vertices.

    `joined[a, b]` says that every vertex of class a is adjacent to every other of class b; if it
    is false, none is. The vertices, in order, fall into runs: `run_sizes[i]` of class
    `run_classes[i]`.
    """

    sizes: np.ndarray
    joined: np.ndarray
    run_classes: np.ndarray
    run_sizes: np.ndarray

    @classmethod
    def singletons(cls, graph: Graph) -> "Twins":
        """Each vertex in a class of its own."""
        ones = np.ones(graph.order, np.int64)
        return cls._of(Blocks(ones, ones == 0, graph.edges), np.arange(graph.order))

    @classmethod
    def find(cls, graph: Graph, limit: int) -> "Twins | None":
        """The largest classes, or None if there are more than `limit` of them."""
        blocks = graph.blocks()
        classes = _merge(blocks, limit)
        return None if classes is None else cls._of(blocks, classes)

    @classmethod
    def _of(cls, blocks: Blocks, classes: np.ndarray) -> "Twins":
        sizes = np.zeros(classes.max() + 1, np.int64)
        np.add.at(sizes, classes, blocks.sizes)
        joined = np.zeros((len(sizes), len(sizes)), bool)
        joined[tuple(classes[blocks.edges].T)] = True
        cliques = classes[blocks.cliques & (blocks.sizes > 1)]
        joined[cliques, cliques] = True
        return cls(sizes, joined | joined.T, classes, blocks.sizes)

    @property
    def isolated(self) -> np.ndarray:
        """Which classes have no edges."""
        return self.joined.sum(axis=1) == 0

    @cached_property
    def vertex_classes(self) -> np.ndarray:
        return np.repeat(self.run_classes, self.run_sizes)

    def minuses(self, signs: np.ndarray) -> np.ndarray:
        """How many minuses each class holds."""
        return np.bincount(self.vertex_classes[signs < 0], minlength=len(self.sizes))

    def signs(self, minuses: np.ndarray) -> np.ndarray:
        """A state with these counts, or one for each row of them. A class's pluses come first."""
        is_plus = self._ranks < (self.sizes.cumsum() - minuses)[..., self.vertex_classes]
        return np.where(is_plus, 1, -1).astype(np.int8)

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Each vertex's place when they are sorted by class."""
        return np.argsort(np.argsort(self.vertex_classes, kind="stable"))


def _merge(blocks: Blocks, limit: int) -> np.ndarray | None:
    """The class of each block. Twins share their open or their closed neighbourhood."""
    count = len(blocks.sizes)
    ends = np.concatenate((blocks.edges, blocks.edges[:, ::-1]))
    ends = ends[np.argsort(ends[:, 0] * count + ends[:, 1], kind="stable")]
    bounds = np.searchsorted(ends[:, 0], np.arange(count + 1))
    known: dict[Hashable, int] = {}
    classes, found = np.empty(count, np.int64), 0
    for block in range(count):
        neighbours = ends[bounds[block] : bounds[block + 1], 1]
        keys: list[Hashable] = []
        if blocks.sizes[block] == 1 or not blocks.cliques[block]:
            keys.append(("open", neighbours.tobytes()))
        if blocks.sizes[block] == 1 or blocks.cliques[block]:
            keys.append(("closed", np.sort(np.append(neighbours, block)).tobytes()))
        classes[block] = next((known[key] for key in keys if key in known), found)
        if classes[block] == found:
            known |= dict.fromkeys(keys, found)
            if (found := found + 1) > limit:
                return None
    return classes
