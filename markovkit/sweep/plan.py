"""From graphs, rules, starts and seeds to a list of distinct jobs.

A name that cannot be read stops the sweep here, before any work. A job that is merely impossible,
such as cycle:2, is kept, and gets a row that says why.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

from markovkit.errors import InputError
from markovkit.formats import graph_files
from markovkit.formats.networkx_graphs import to_graph6
from markovkit.graphs import families
from markovkit.graphs.graph import Graph, as_graph
from markovkit.process.rules import NAMED, SIGNS, Rule, as_rule
from markovkit.simulate.streams import choose_seed
from markovkit.sweep.jobs import Job, Settings
from markovkit.sweep.ranges import check_job_count, expand

_GRAPH6_ORDER = 200  # a larger graph's code would swamp its row


def plan(graphs: Any, rules: Any, starts: Any, seeds: Any, settings: Settings) -> list[Job]:
    axes: tuple[list[Any], ...] = (
        [found for graph in _several(graphs) for found in _graphs(graph)],
        [_rule(rule) for rule in _expanded(rules)],
        [_start(start) for start in _expanded(starts)],
        [_seed(seed) for seed in _expanded(seeds)],
    )
    if not all(axes):
        raise InputError("a sweep needs at least one graph, rule, start and seed")
    check_job_count(len(axes[0]) * len(axes[1]) * len(axes[2]) * len(axes[3]))
    jobs = {}
    for (name, data, graph), (rule_name, rule), start, seed in product(*axes):
        if graph is None and name.endswith("seed="):
            name += str(seed)
        seed = seed if settings.simulates else None
        job = Job(name, data, rule_name, start, seed, settings, graph, rule)
        jobs[job.key] = job
    return list(jobs.values())


def _several(items: Any) -> list[Any]:
    is_one = isinstance(items, str | Mapping) or hasattr(items, "is_multigraph")
    return [items] if is_one or not isinstance(items, Iterable) else list(items)


def _expanded(items: Any) -> list[Any]:
    return [
        each
        for item in _several(items)
        for each in (expand(item) if isinstance(item, str) and not os.path.isfile(item) else [item])
    ]


def _graphs(graph: Any) -> list[tuple[str, str, Graph | None]]:
    """Each graph's name; and, if the name alone does not give it, its data and itself."""
    if isinstance(graph, Graph) and graph.is_family:
        graph = graph.name
    if isinstance(graph, str) and not graph_files.names_a_file(graph):
        if families.family_of(graph) == "graph6":
            return [(graph, "", None)]
        return [(_family_name(spec), "", None) for spec in expand(graph)]
    is_path = isinstance(graph, str | os.PathLike)
    if is_path and os.fspath(graph).lower().endswith(graph_files.GRAPH6_SUFFIXES):
        return [(f"graph6:{code}", "", None) for code in graph_files.graph6_codes(graph)]
    built = as_graph(graph)
    if built.order <= _GRAPH6_ORDER:
        data = f"graph6:{to_graph6(built)}"
    else:
        digest = hashlib.sha256(b"%d " % built.order + built.edges.astype("<i8").tobytes())
        data = f"sha256:{digest.hexdigest()}"
    return [(built.name if is_path or graph.name else data, data, built)]


def _family_name(spec: str) -> str:
    """A random graph without a seed of its own ends in "seed=", to take each of the sweep's."""
    family, values = families.parse(spec, default_seed="")
    return families.standard_name(family, values)


def _rule(given: Any) -> tuple[str, Rule]:
    """The rule, with text that `as_rule` reads back: its name, or else its whole table."""
    rule = as_rule(given)
    document = rule.to_json()
    with suppress(InputError):
        if rule.name.partition(":")[0] in NAMED and as_rule(rule.name) == rule:
            return rule.name, rule
    return json.dumps(document, separators=(",", ":")), rule


def _start(start: Any) -> str:
    text = "".join(str(start).split())
    if (text.isascii() and text.isdigit()) or text.lower() in ("minus", "plus", "worst", "random"):
        return text.lower()
    with suppress(KeyError, TypeError):
        if not isinstance(start, Mapping):
            return "".join("DC"[SIGNS[s] > 0] for s in (text if isinstance(start, str) else start))
    raise InputError(
        f"cannot read the start {start!r:.60}; give minus, worst, random, a number of pluses, "
        "or one letter, C or D, for each vertex"
    )


def _seed(seed: Any) -> int:
    with suppress(ValueError):
        seed = int(seed) if isinstance(seed, str) else seed
    return choose_seed(0 if seed is None else seed)  # a fresh seed could not be resumed
