"""A sweep of many small jobs, saved to a file, against a plain loop over the same calls."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx

import markovkit as mk
from analysis.benchmarks.timing import Job


def job(name: str, graphs: list[str], rules: list[str]) -> Job:
    def swept() -> list[Any]:
        with TemporaryDirectory() as folder:
            rows = mk.sweep.run(graphs, Path(folder, "results.csv"), rules=rules)
        return [row["upper"] for row in rows]

    def looped() -> list[mk.Bounds]:
        return [mk.Process(graph, rule).absorption_time() for graph, rule in product(graphs, rules)]

    return Job(f"Sweep, {name}", swept, {"plain loop": looped}, prepare=looped)


def jobs() -> list[Job]:
    connected = [g for g in nx.graph_atlas_g()[2:] if nx.is_connected(g)]
    codes = [f"graph6:{nx.to_graph6_bytes(g, header=False).decode().strip()}" for g in connected]
    trees = [f"random-tree:12,seed={seed}" for seed in range(100)]
    return [
        job("every connected graph with 2 to 7 vertices", codes, ["hcr"]),
        job("100 random trees, 5 noise levels", trees, [f"noisy-hcr:{k}/100" for k in range(5)]),
    ]
