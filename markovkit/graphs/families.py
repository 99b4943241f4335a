"""Named graphs, written FAMILY:PARAMETERS, such as cycle:12 or random-regular:20,3,seed=1.

Each function states the size of its graph at once, and lists the edges only when asked.
Vertices are numbered as networkx's generator of the same family orders them.
"""

import math
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from functools import cached_property

import numpy as np

from markovkit.errors import InputError, TooLargeError
from markovkit.graphs.graph import (
    MAX_LISTED_ORDER,
    Arcs,
    Blocks,
    Graph,
    require_edges,
    sorted_edges,
)
from markovkit.numbers.rationals import to_fraction

Parameters = dict[str, int | Fraction | str]

MAX_ORDER = 10**18


class Family(Graph):
    """A simple graph that its name gives, and whose edges are listed on demand."""

    is_family = True

    def __init__(
        self,
        name: str,
        order: int,
        edge_count: int,
        list_edges: Callable[[], np.ndarray],
        *,
        blocks: Blocks | None = None,
        transitive: bool = False,
        bytes_per_edge: int = 64,
    ) -> None:
        require_edges(name, edge_count)
        self.name, self.labels, self.notes = name, range(order), ()
        self.order, self.edge_count, self.arc_count = order, edge_count, 2 * edge_count
        self.is_directed = self.is_weighted = False
        self.unit, self.loops = Fraction(1), np.empty(0, np.int64)
        self.transitive, self.bytes_per_edge = transitive, bytes_per_edge
        self._list_edges, self._blocks = list_edges, blocks

    @cached_property
    def edges(self) -> np.ndarray:
        self._require(self.bytes_per_edge * self.edge_count)
        first, second = self._list_edges().astype(np.int64, copy=False).T
        return sorted_edges(first, second, self.order)

    @cached_property
    def arcs(self) -> Arcs:
        self._require(48 * self.arc_count)
        first, second = self.edges.T
        codes = np.concatenate((first * self.order + second, second * self.order + first))
        tails, heads = np.divmod(np.sort(codes), self.order)
        return Arcs(tails, heads, np.ones(len(codes), np.int64))

    @property
    def has_blocks(self) -> bool:
        return self.is_complete or self._blocks is not None

    def blocks(self) -> Blocks:
        return super().blocks() if self.is_complete or self._blocks is None else self._blocks

    def __reduce__(self) -> tuple[Callable[[str], "Family"], tuple[str]]:
        """It travels to another process as its name."""
        return build, (self.name,)


def _complete(name: str, n: int) -> Family:
    return Family(
        name, n, math.comb(n, 2), lambda: np.transpose(np.triu_indices(n, 1)), transitive=True
    )


def _star(name: str, n: int) -> Family:
    return _bipartite(name, 1, max(n - 1, 0))


def _bipartite(name: str, a: int, b: int) -> Family:
    def edges() -> np.ndarray:
        return np.indices((a, b)).reshape(2, -1).T + (0, a)

    blocks = Blocks(np.array([a, b]), np.zeros(2, bool), np.array([[0, 1]]))
    return Family(name, a + b, a * b, edges, blocks=blocks, transitive=a == b)


def _lattice(name: str, sides: tuple[int, ...], wrap: bool) -> Family:
    order = _checked(name, math.prod(sides))

    def edges() -> np.ndarray:
        vertices, parts = np.arange(order).reshape(sides), []
        for axis in range(len(sides)):
            pairs = np.stack((vertices, np.roll(vertices, -1, axis)), axis=-1)
            parts.append((pairs if wrap else np.delete(pairs, -1, axis)).reshape(-1, 2))
        return np.concatenate(parts)

    count = order and sum(order if wrap else order - order // side for side in sides)
    return Family(name, order, count, edges, transitive=wrap or max(sides, default=0) == 2)


def _grid(name: str, *sides: int) -> Family:
    return _lattice(name, sides, wrap=False)


def _torus(name: str, *sides: int) -> Family:
    if min(sides) < 3:
        raise InputError(f"{name} is too small: closing a ring takes at least 3 vertices")
    return _lattice(name, sides, wrap=True)


def _hypercube(name: str, dimension: int) -> Family:
    return _grid(name, *[2] * min(dimension, 64))  # 64 is already past MAX_ORDER


def _tree(name: str, order: int, parent: Callable[[np.ndarray], np.ndarray]) -> Family:
    def edges() -> np.ndarray:
        children = np.arange(1, order)
        return np.column_stack((parent(children), children))

    return Family(name, _checked(name, order), max(order - 1, 0), edges)


def _balanced_tree(name: str, branches: int, height: int) -> Family:
    levels = range(min(height, 64) + 1)
    order = height + 1 if branches == 1 else sum(branches**level for level in levels)
    return _tree(name, order, lambda v: (v - 1) // branches)


def _caterpillar(name: str, spine: int, legs: int) -> Family:
    return _tree(
        name, spine * (legs + 1), lambda v: np.where(v < spine, v - 1, (v - spine) // max(legs, 1))
    )


def _drawn(name: str, order: int, count: int, generator: str, *values: float, seed: int) -> Family:
    def edges() -> np.ndarray:
        import networkx as nx

        return np.array(list(getattr(nx, generator)(*values, seed=seed).edges))

    return Family(name, order, count, edges, bytes_per_edge=1000)


def _random_regular(name: str, n: int, degree: int, seed: int) -> Family:
    if degree >= n or n * degree % 2:
        raise InputError(f"{name} does not exist: DEGREE must be below N, and N times it even")
    return _drawn(name, n, n * degree // 2, "random_regular_graph", degree, n, seed=seed)


def _random_tree(name: str, n: int, seed: int) -> Family:
    return _drawn(name, n, max(n - 1, 0), "random_labeled_tree", n, seed=seed)


def _small_world(name: str, n: int, degree: int, p: Fraction, seed: int) -> Family:
    if degree >= n or degree % 2:
        raise InputError(f"{name} does not exist: DEGREE must be even and below N")
    return _drawn(name, n, n * degree // 2, "watts_strogatz_graph", n, degree, float(p), seed=seed)


def _erdos_renyi(name: str, n: int, p: Fraction, seed: int) -> Family:
    """Draw the number of edges first, so that it is known before they are listed."""
    pairs = math.comb(_checked(name, n, MAX_LISTED_ORDER), 2)
    count = int(np.random.default_rng([seed, 0]).binomial(pairs, float(p)))

    def edges() -> np.ndarray:
        chosen = np.random.default_rng([seed, 1]).choice(pairs, count, replace=False)
        gap, first = np.divmod(chosen, n)  # each pair is (u, u + gap + 1 mod n) exactly once
        return np.column_stack((first, (first + gap + 1) % n))

    return Family(name, n, count, edges, bytes_per_edge=500)


# P is a probability, and every other parameter a whole number.
FAMILIES: dict[str, tuple[Callable[..., Family], str]] = {
    "cycle": (_torus, "N"),
    "path": (_grid, "N"),
    "complete": (_complete, "N"),
    "star": (_star, "N"),
    "grid": (_grid, "ROWSxCOLUMNS"),
    "torus": (_torus, "ROWSxCOLUMNS"),
    "bipartite": (_bipartite, "AxB"),
    "hypercube": (_hypercube, "DIMENSION"),
    "tree": (_balanced_tree, "BRANCHESxHEIGHT"),
    "caterpillar": (_caterpillar, "SPINExLEGS"),
    "random-regular": (_random_regular, "N,DEGREE,seed=SEED"),
    "random-tree": (_random_tree, "N,seed=SEED"),
    "erdos-renyi": (_erdos_renyi, "N,P,seed=SEED"),
    "small-world": (_small_world, "N,DEGREE,P,seed=SEED"),
}
_ALIASES = {
    "ring": "cycle",
    "complete-bipartite": "bipartite",
    "balanced-tree": "tree",
    "regular": "random-regular",
    "gnp": "erdos-renyi",
    "watts-strogatz": "small-world",
}
_PARAMETER = re.compile("[A-Z]+")


def family_of(spec: str) -> str:
    """The standard spelling of the part before the colon."""
    plain = unicodedata.normalize("NFKD", spec.partition(":")[0]).encode("ascii", "ignore").decode()
    family = plain.strip().lower().replace("_", "-")
    return _ALIASES.get(family, family)


def parse(spec: str, default_seed: int | str = 0) -> tuple[str, Parameters]:
    """The family and its parameters by name."""
    family = family_of(spec)
    if family not in FAMILIES:
        near = get_close_matches(family, [*FAMILIES, *_ALIASES], n=1)
        hint = f" Did you mean {family_of(near[0])}?" if near else ""
        raise InputError(
            f"{spec!r} is neither a file nor a known family.{hint} "
            f"The families are {', '.join(FAMILIES)}."
        )
    usage = FAMILIES[family][1]
    keys = _PARAMETER.findall(usage)
    sizes = spec.partition(":")[2].lower()
    words = [word.strip() for word in re.split("[x\N{MULTIPLICATION SIGN},:]", sizes)]
    if seedless := keys[-1] == "SEED" and len(words) == len(keys) - 1:
        keys.pop()
    if len(words) != len(keys):
        raise InputError(f"cannot read the size of {spec!r}; write {family}:{usage}")
    values: Parameters = {}
    for key, word in zip(keys, words):
        word = word.removeprefix(f"{key.lower()}=")
        if key == "P":
            values[key] = chance = to_fraction(word, f"P in {family}:{usage}")
            if not 0 <= chance <= 1:
                raise InputError(f"the probability in {spec!r} is outside [0, 1]")
        elif not re.fullmatch("[0-9]+(e[0-9]{1,6})?", word):
            is_range = re.search(r"\d(\.\.|-)", word)
            hint = ". A range, such as 4..9, is for a sweep" if is_range else ""
            raise InputError(
                f"in {spec!r}, {key} must be a whole number; write {family}:{usage}{hint}"
            )
        elif Decimal(word) >= MAX_ORDER:
            raise TooLargeError(f"{key} in {family}:{usage} is limited to 18 digits")
        else:
            values[key] = int(Decimal(word))
    if seedless:
        values["SEED"] = default_seed
    return family, values


def standard_name(family: str, values: Parameters) -> str:
    return f"{family}:" + _PARAMETER.sub(lambda key: str(values[key[0]]), FAMILIES[family][1])


def build(spec: str) -> Family:
    family, values = parse(spec)
    return FAMILIES[family][0](standard_name(family, values), *values.values())


def _checked(name: str, order: int, limit: int = MAX_ORDER) -> int:
    if order > limit:
        raise TooLargeError(f"{name} has more than {limit:,} vertices; choose a smaller graph")
    return order
