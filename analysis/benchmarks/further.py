"""Questions about times, and other features."""

from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import expm_multiply

import markovkit as mk
from analysis.benchmarks import chains, process
from analysis.benchmarks.timing import Job, close

_FOLDER = TemporaryDirectory()


def storm_tail(graph: nx.Graph, steps: int) -> float:
    import stormpy

    program, _ = process.storm_query(*process.prism_model(graph, "hcr"))
    query = stormpy.parse_properties(f'P=? [F<={steps} "goal"]', program)
    model = stormpy.transformations.perform_bisimulation(stormpy.build_model(program, query), query)
    return 1 - process.storm_answer(model, query, stormpy.environments.Environment())


def scipy_law(matrix: sparse.csr_array, steps: int) -> np.ndarray:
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


def tandem(room: int) -> sparse.csr_array:
    """The generator of two queues in a row."""
    states = np.arange(room**2)
    first, second = divmod(states, room)
    moves = (
        (first < room - 1, room, 1.0),
        ((first > 0) & (second < room - 1), 1 - room, 2.0),
        (second > 0, -1, 4.0),
    )
    rates = sum(
        sparse.csr_array(
            (np.full(can.sum(), rate), (states[can], states[can] + step)), (room**2,) * 2
        )
        for can, step, rate in moves
    )
    return sparse.csr_array(rates - sparse.diags_array(sparse.csr_array(rates).sum(axis=1)))


def law_at_a_time(room: int, time: int) -> Job:
    generator = tandem(room)
    return Job(
        f"Law at time {time}, two queues with {room**2:,} states",
        lambda: np.asarray(mk.Chain.from_rates(generator).distribution(time, 0)),
        {
            "SciPy expm_multiply, unproven": lambda: expm_multiply(
                generator.T * time, np.eye(1, room**2)[0]
            )
        },
        agree=lambda ours, theirs: np.allclose(ours, theirs, rtol=0, atol=1e-10),
        prepare=lambda: mk.Chain.from_rates(generator).distribution(1, 0),
    )


def queue(size: int) -> mk.Chain:
    stay = np.r_[7, np.full(size - 2, 2), 5]
    weights = sparse.diags_array(
        [5.0, stay, 3.0], offsets=[-1, 0, 1], shape=(size, size), dtype=float
    )
    return mk.Chain(weights, normalize=True)


def glauber(spins: int, beta: float) -> mk.Chain:
    """The Ising model on a ring."""
    states, matrix = np.arange(2**spins), sparse.lil_array((2**spins,) * 2)
    for k in range(spins):
        left, own, right = (2 * (states >> (k + d) % spins & 1) - 1 for d in (-1, 0, 1))
        matrix[states, states ^ 1 << k] = 1 / (1 + np.exp(2 * beta * own * (left + right))) / spins
    matrix.setdiag(1 - matrix.sum(axis=1))
    return mk.Chain(matrix.tocsr())


def late_times() -> list[Job]:
    """Jobs that no peer can do."""

    def median(graph: str | nx.Graph) -> mk.Bounds:
        return mk.Process(graph).absorption_distribution().quantile(0.5)

    calls = {
        "Law after 1e13 steps, a queue of 100,000": lambda: queue(10**5).distribution(10**13, 0)[0],
        "Median time to fill a queue of 10,000": lambda: (
            queue(10**4).hitting_distribution(9999, 0).quantile(0.5)
        ),
        "Quasi-stationary law, a queue of 10,000": lambda: queue(
            10**4
        ).quasi_stationary_distribution(0)[1],
        "Median, complete:5000": lambda: median("complete:5000"),
        "Median, erdos-renyi:18,0.7": lambda: median("erdos-renyi:18,0.7,seed=1"),
        "Median, a barbell of two cliques of 30": lambda: median(nx.barbell_graph(30, 2)),
        "Worst mixing time, Glauber dynamics on 4,096 states": lambda: glauber(
            12, 0.4
        ).mixing_time(),
        "Spectral gap, Glauber dynamics on 4,096 states": lambda: glauber(12, 0.4).spectral_gap(),
    }
    return [Job(name, call, {}) for name, call in calls.items()]


def jobs() -> list[Job]:
    ladder, wheel = (
        process.shuffled(nx.circular_ladder_graph(9)),
        process.shuffled(nx.wheel_graph(17)),
    )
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
        law_at_a_time(316, 10),
        law_at_a_time(316, 100),
        *late_times(),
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
