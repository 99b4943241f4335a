"""Which small graphs fix a random mutant more often than the complete graph does?

Every connected graph is compared with the complete graph of its size, under the same Moran rule
and fitness. Proven bounds decide each case, and an exact answer decides those that they leave open.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from fractions import Fraction
from functools import cache
from itertools import combinations, product

import networkx as nx
import pandas as pd

import markovkit as mk
from analysis.study import Row, Study, ends

FITNESSES = "1/2", "11/10", "2", "5"
RULES = [moran(r) for moran in (mk.Rule.moran_bd, mk.Rule.moran_db) for r in FITNESSES]
_ATLAS_ORDER = 7  # networkx lists every graph up to this size


def connected_graphs(order: int) -> Iterator[nx.Graph]:
    """One of each kind, up to 8 vertices: each is a smaller one plus a vertex of least degree."""
    atlas = nx.graph_atlas_g()
    if order <= _ATLAS_ORDER:
        yield from (graph for graph in atlas if len(graph) == order and nx.is_connected(graph))
        return
    seen: dict[Hashable, list[nx.Graph]] = defaultdict(list)
    for smaller in (graph for graph in atlas if len(graph) == order - 1):
        for degree in range(1, order):
            for neighbours in combinations(smaller, degree):
                if any(d + (v in neighbours) < degree for v, d in smaller.degree):
                    continue
                graph = smaller.copy()
                graph.add_edges_from((order - 1, v) for v in neighbours)
                alike = seen[_fingerprint(graph)]
                if nx.is_connected(graph) and not any(nx.is_isomorphic(graph, g) for g in alike):
                    alike.append(graph)
                    yield graph


def _fingerprint(graph: nx.Graph) -> tuple[tuple[int, ...], ...]:
    triangles = nx.triangles(graph)
    marks = ((triangles[v], *sorted(graph.degree[u] for u in graph[v])) for v in graph)
    return tuple(sorted(marks))


@cache
def well_mixed(order: int, rule: mk.Rule) -> Fraction:
    return mk.Process(f"complete:{order}", rule).fixation_probability(exact=True)


def against_complete(graph: nx.Graph, rule: mk.Rule) -> str:
    """Is the chance of fixation "more" than on the complete graph, "less", or "equal"?"""
    process, baseline = mk.Process(graph, rule), well_mixed(len(graph), rule)
    chance = process.fixation_probability()
    if baseline in chance:
        chance = mk.Bounds.of(process.fixation_probability(exact=True))
    return "more" if chance > baseline else "less" if chance < baseline else "equal"


def census(largest: int) -> Iterator[Row]:
    for order in range(2, largest + 1):
        for graph in connected_graphs(order):
            row = {"graph6": nx.to_graph6_bytes(graph, header=False).decode().strip()}
            row |= {"vertices": order, "regular": nx.is_regular(graph)}
            yield row | {rule.name: against_complete(graph, rule) for rule in RULES}


def counts(table: pd.DataFrame) -> Iterator[Row]:
    for rule, (order, graphs) in product(RULES, table.groupby("vertices")):
        found = {side: int((graphs[rule.name] == side).sum()) for side in ("more", "equal", "less")}
        yield {"rule": rule.name, "vertices": order, **found}


def stars(largest: int) -> Iterator[Row]:
    """The size of the effect, on the graph that is best known for it."""
    for rule in RULES:
        ratio = mk.Process(f"star:{largest}", rule).fixation_probability() / well_mixed(
            largest, rule
        )
        yield {"rule": rule.name, "vertices": largest, **ends(ratio, "ratio_")}


def main(arguments: list[str] | None = None) -> None:
    study = Study.from_options(__doc__, arguments)
    largest = 5 if study.quick else 8
    table = study.table("fixation-census", census(largest))
    study.report("fixation-counts", counts(table))
    study.report("fixation-stars", stars(largest))


if __name__ == "__main__":
    main()
