"""Simulating a given chain: one long path, and many hitting times.

Each call starts from the matrix, so it pays for checking it and for building its tables. Paths
agree when they spend about the same share of time in a fixed half of the states.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import TypeAlias

import numba
import numpy as np
from scipy import sparse

import markovkit as mk
from analysis.benchmarks.timing import Call, Job

Matrix: TypeAlias = "np.ndarray | sparse.csr_matrix"

STEPS = 5_000_000
RUNS = 20_000
TIMED_RUNS = 200_000


def dense(size: int) -> np.ndarray:
    weights = np.random.default_rng(1).random((size, size))
    return weights / weights.sum(axis=1, keepdims=True)


def _sparse(columns: np.ndarray) -> sparse.csr_matrix:
    size, degree = columns.shape
    weights = np.random.default_rng(2).random(columns.shape) + 0.1
    values = (weights / weights.sum(axis=1, keepdims=True)).ravel()
    rows = np.repeat(np.arange(size), degree)
    return sparse.csr_matrix((values, (rows, columns.ravel())), shape=(size, size))


def banded(size: int) -> sparse.csr_matrix:
    return _sparse((np.arange(size)[:, None] + np.arange(-2, 4)) % size)


def scattered(size: int) -> sparse.csr_matrix:
    return _sparse(np.random.default_rng(3).integers(size, size=(size, 8)))


def _rates(build: Callable[[int], Matrix], size: int) -> sparse.csr_matrix:
    rates = sparse.diags(1.0 + np.arange(size) % 5) @ build(size)
    return (sparse.triu(rates, 1) + sparse.tril(rates, -1)).tocsr()


def our_path(matrix: Callable[[], Matrix]) -> np.ndarray:
    return np.asarray(mk.Chain(matrix()).sample_path(STEPS, 0, seed=1))


def quantecon_path(matrix: Callable[[], Matrix]) -> np.ndarray:
    from quantecon import MarkovChain

    return MarkovChain(matrix()).simulate_indices(STEPS + 1, init=0, random_state=1)


def deeptime_path(matrix: Callable[[], Matrix]) -> np.ndarray:
    from deeptime.markov.msm import MarkovStateModel

    return MarkovStateModel(matrix(), reversible=False).simulate(STEPS + 1, start=0, seed=1)


def our_times(matrix: Callable[[], Matrix]) -> np.ndarray:
    return mk.Chain(matrix()).simulate(_target(matrix()), 0, runs=RUNS, seed=1).times


def deeptime_times(matrix: Callable[[], Matrix]) -> np.ndarray:
    from deeptime.markov.msm import MarkovStateModel

    model, stop = MarkovStateModel(matrix(), reversible=False), _target(matrix()).tolist()
    paths = (model.simulate(5000, start=0, stop=stop, seed=run) for run in range(RUNS))
    return np.array([len(path) - 1 for path in paths])


def quantecon_times(matrix: Callable[[], Matrix]) -> np.ndarray:
    """QuantEcon cannot stop at a target, so play the unfinished runs in short stretches."""
    from quantecon import MarkovChain

    chain, random = MarkovChain(matrix()), np.random.default_rng(1)
    is_target = np.isin(np.arange(chain.n), _target(matrix()))
    states, elapsed, times = np.zeros(RUNS, int), 0, []
    while len(states):
        paths = chain.simulate_indices(33, init=states, random_state=random)
        hits = is_target[paths]
        finished = hits.any(axis=1)
        times.append(elapsed + hits[finished].argmax(axis=1))
        states, elapsed = paths[~finished, -1], elapsed + 32
    return np.concatenate(times)


def our_real_times(matrix: Callable[[], Matrix]) -> np.ndarray:
    return (
        mk.Chain.from_rates(matrix()).simulate(_target(matrix()), 0, runs=TIMED_RUNS, seed=1).times
    )


@numba.njit
def _gillespie(
    indptr: np.ndarray, indices: np.ndarray, rates: np.ndarray, is_target: np.ndarray, runs: int
) -> np.ndarray:
    totals = np.array([rates[indptr[i] : indptr[i + 1]].sum() for i in range(len(is_target))])
    times = np.zeros(runs)
    for run in range(runs):
        state, time = 0, 0.0
        while not is_target[state]:
            time += np.random.exponential(1 / totals[state])
            point, entry = np.random.random() * totals[state], indptr[state]
            while entry < indptr[state + 1] - 1 and point >= rates[entry]:
                point, entry = point - rates[entry], entry + 1
            state = indices[entry]
        times[run] = time
    return times


def plain_real_times(matrix: Callable[[], sparse.csr_matrix], runs: int = TIMED_RUNS) -> np.ndarray:
    rates = matrix()
    is_target = np.isin(np.arange(rates.shape[0]), _target(rates))
    return _gillespie(rates.indptr, rates.indices, rates.data, is_target, runs)


def _target(matrix: Matrix) -> np.ndarray:
    return np.arange(99, matrix.shape[0], 100)


def paths_agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return len(ours) == len(theirs) and abs(np.mean(ours % 2) - np.mean(theirs % 2)) < 0.01


def times_agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    spread = np.sqrt((np.var(ours) + np.var(theirs)) / len(ours))
    return bool(abs(np.mean(ours) - np.mean(theirs)) < 5 * spread)


def jobs() -> list[Job]:
    cases = [(dense, 100), (dense, 2000), (banded, 100), (banded, 10**4), (banded, 10**6)]
    cases += [(scattered, 100), (scattered, 10**4), (scattered, 10**6)]
    found = []
    for build, size in cases:
        matrix, name = cache(partial(build, size)), f"{build.__name__}, {size:,} states"
        for job, agree, ours, quantecon, deeptime in (
            (f"Path of {STEPS:,} steps", paths_agree, our_path, quantecon_path, deeptime_path),
            (f"{RUNS:,} hitting times", times_agree, our_times, quantecon_times, deeptime_times),
        ):
            peers: dict[str, Call] = {"QuantEcon": partial(quantecon, matrix)}
            if size <= 100:  # deeptime's time for each step grows with the number of states
                peers["deeptime"] = partial(deeptime, matrix)
            call = partial(ours, matrix)
            found.append(Job(f"{job}, {name}", call, peers, agree=agree, prepare=matrix))
    for build, size in (banded, 100), (scattered, 10**4), (scattered, 10**6):
        matrix = cache(partial(_rates, build, size))
        name = f"{TIMED_RUNS:,} hitting times with rates, {build.__name__}, {size:,} states"
        peers = {"plain Numba loop": partial(plain_real_times, matrix)}
        prepare = partial(plain_real_times, matrix, 1)
        found.append(Job(name, partial(our_real_times, matrix), peers, times_agree, prepare))
    return found
