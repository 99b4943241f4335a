"""Features with no target of their own, on inputs that were not used for tuning."""

from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import numpy as np

import markovkit as mk
from analysis.benchmarks import chains, process
from analysis.benchmarks.timing import Job, close

_FOLDER = TemporaryDirectory()


def storm_tail(graph: Any, steps: int) -> float:
    import stormpy

    program, _ = process.storm_query(*process.prism_model(graph, "hcr"))
    query = stormpy.parse_properties(f'P=? [F<={steps} "goal"]', program)
    model = stormpy.transformations.perform_bisimulation(stormpy.build_model(program, query), query)
    return 1 - process.storm_answer(model, query, stormpy.environments.Environment())


def scipy_law(matrix: Any, steps: int) -> np.ndarray:
    law, backward = np.eye(1, matrix.shape[0])[0], matrix.T.tocsr()
    for _ in range(steps):
        law = backward @ law
    return law


@cache
def edge_list() -> Path:
    path = Path(_FOLDER.name, "named.edges")
    nx.write_edgelist(
        nx.relabel_nodes(nx.gnm_random_graph(10**5, 5 * 10**5, 1), "v{}".format), path
    )
    return path


@cache
def dense_csv() -> Path:
    path = Path(_FOLDER.name, "dense.csv")
    np.savetxt(path, chains.floats("dense", 1000, False), "%.17g", ",")
    return path


def shuffled(graph: Any) -> Any:
    names = {v: f"v{k}" for v, k in zip(graph, np.random.default_rng(1).permutation(len(graph)))}
    renamed = nx.relabel_nodes(graph, names)
    return nx.Graph(sorted(renamed.edges))


def jobs() -> list[Job]:
    ladder, wheel = shuffled(nx.circular_ladder_graph(9)), shuffled(nx.wheel_graph(17))
    return [
        Job(
            "Bounds, a shuffled prism with 18 named vertices",
            lambda: process.ours(ladder),
            {
                "Storm, sound": lambda: process.storm_sound(ladder),
                "SciPy BiCGSTAB, unproven": lambda: process.scipy_bicgstab(ladder),
            },
            prepare=process.compile_kernels,
        ),
        Job(
            "Tail after 2,000 steps, a shuffled wheel with 17 vertices",
            lambda: mk.Process(wheel).tail(2000),
            {"Storm, unproven": lambda: storm_tail(wheel, 2000)},
            prepare=lambda: mk.Process("cycle:14").tail(2000),
        ),
        Job(
            "Law after 200 steps, sparse 100,000",
            lambda: np.asarray(
                mk.Chain(chains.floats("sparse", 10**5, False)).distribution(200, 0)
            ),
            {"SciPy, unproven": lambda: scipy_law(chains.floats("sparse", 10**5, False), 200)},
            prepare=lambda: mk.Chain(chains.floats("sparse", 10**5, False)).distribution(20, 0),
        ),
        Job(
            "Read a list of 500,000 edges",
            lambda: mk.Process(edge_list()).graph.edge_count,
            {"networkx": lambda: nx.read_edgelist(edge_list()).number_of_edges()},
            prepare=edge_list,
        ),
        Job(
            "Read a dense CSV, 1,000 states, 17-digit decimals",
            lambda: mk.formats.read_chain(dense_csv()),
            {
                "NumPy, inexact": lambda: np.loadtxt(dense_csv(), delimiter=","),
                "pandas, inexact": lambda: import_module("pandas").read_csv(
                    dense_csv(), header=None
                ),
            },
            agree=lambda chain, matrix: close(chain.to_numpy(), matrix),
            prepare=lambda: mk.formats.read_chain(dense_csv()),
        ),
    ]
