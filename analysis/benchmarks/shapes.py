"""Chains as models give them, beside a direct and an iterative solve in SciPy."""

from collections.abc import Callable
from functools import lru_cache, partial

import networkx as nx
import numpy as np
from scipy import sparse, stats

from analysis.benchmarks import chains
from analysis.benchmarks.chains import Matrix
from analysis.benchmarks.timing import Job


def lattice(side: int, dimensions: int) -> Matrix:
    line = grid = sparse.diags_array([np.ones(side - 1)] * 2, offsets=[-1, 1])
    for _ in range(dimensions - 1):
        grid = sparse.kronsum(grid, line)
    return grid


def communities(count: int, size: int, leak: float) -> Matrix:
    """Six random steps within a community, and an unlikely one to anywhere."""
    random, states = np.random.default_rng(2), np.arange(count * size)
    own = states - states % size
    steps = [own + (states + 1) % size, *(own + random.integers(size, size=(5, len(states))))]
    columns = np.concatenate([*steps, random.permutation(states)])
    weights = np.repeat([1] * 6 + [leak], len(states))
    return sparse.csr_array((weights, (np.tile(states, 7), columns)))


def two_queues(capacity: int) -> Matrix:
    same, up = sparse.eye_array(capacity), sparse.eye_array(capacity, k=1)
    return 19 * sparse.kron(up, same) + 20 * sparse.kron(up.T, up) + 21 * sparse.kron(same, up.T)


def wright_fisher(genes: int) -> Matrix:
    shares = np.linspace(0.002, 0.998, genes + 1)
    return stats.binom.pmf(np.arange(genes + 1), genes, shares[:, None])


def band(size: int, width: int) -> Matrix:
    random = np.random.default_rng(3)
    diagonals = [random.random(size - offset) for offset in range(width + 1)]
    upper = sparse.diags_array(diagonals, offsets=range(width + 1))
    return upper + upper.T


def walk(family: Callable[..., nx.Graph], *arguments: float) -> Matrix:
    return nx.to_scipy_sparse_array(family(*arguments, seed=4))


LU, BICGSTAB = "LU", "BiCGSTAB"

# A peer is left out where it would fill in the matrix, or where it does not converge.
SHAPES: dict[str, tuple[Callable[[], Matrix], list[str]]] = {
    "square lattice 160,000": (partial(lattice, 400, 2), [LU, BICGSTAB]),
    "square lattice 1,600,225": (partial(lattice, 1265, 2), [LU]),
    "cubic lattice 216,000": (partial(lattice, 60, 3), [BICGSTAB]),
    "band of 41 diagonals 50,000": (partial(band, 50_000, 20), [LU]),
    "random tree 200,000": (partial(walk, nx.random_labeled_tree, 200_000), [LU]),
    "scale-free 200,000": (partial(walk, nx.barabasi_albert_graph, 200_000, 4), [BICGSTAB]),
    "small world 200,000": (partial(walk, nx.watts_strogatz_graph, 200_000, 6, 0.1), [BICGSTAB]),
    "30 communities 90,000": (partial(communities, 30, 3000, 1e-3), [BICGSTAB]),
    "two queues 62,500": (partial(two_queues, 250), [LU]),
    "Wright-Fisher 1,501": (partial(wright_fisher, 1500), [LU]),
}


@lru_cache(1)
def matrix(shape: str) -> Matrix:
    weights = SHAPES[shape][0]()
    return sparse.diags_array(1 / weights.sum(axis=1)) @ weights


def shape_job(question: str, shape: str) -> Job:
    def prepare() -> None:
        for small in lattice(150, 2), band(3000, 20), walk(nx.random_labeled_tree, 3000):
            chains.markovkit(question, sparse.diags_array(1 / small.sum(axis=1)) @ small)
        matrix(shape)

    def peer(method: str) -> np.ndarray:
        return chains.scipy_solve(question, matrix(shape), iterate=method == BICGSTAB)

    peers = {f"SciPy {method}": partial(peer, method) for method in SHAPES[shape][1]}
    return Job(
        f"{question}, {shape}",
        lambda: chains.markovkit(question, matrix(shape)),
        dict(peers),
        prepare=prepare,
    )


def jobs() -> list[Job]:
    return [shape_job(question, shape) for shape in SHAPES for question in chains.SOLVED]
