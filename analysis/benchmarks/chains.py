"""Hitting times, stationary laws and classes of general chains, beside other tools.

Every call starts from the matrix and ends with the answer for all states. The exceptions say
"model built": there Storm's model is built beforehand, untimed.
PyDTMC needs NumPy 1, so it runs in the interpreter that PYDTMC_PYTHON names.
"""

import os
import pickle
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import IO, TYPE_CHECKING, TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from analysis.benchmarks.timing import Call, Job, close
from markovkit import Chain

if TYPE_CHECKING:
    from stormpy.environments import Environment
    from stormpy.models import SparseDtmc

Matrix: TypeAlias = np.ndarray | sparse.csr_array
Answer = np.ndarray | list[np.ndarray]  # numbers, or classes

SOLVED = "hitting times", "stationary law"
SIZES = {
    "dense": (100, 1_000, 4_000),
    "banded": (100, 10_000, 1_000_000),
    "sparse": (100, 10_000, 1_000_000),
}
LARGEST_FILLED = 4_000  # past this, a peer that fills in the whole matrix takes minutes


def counts(kind: str, size: int) -> Matrix:
    """Whole weights of an irreducible chain: full, symmetric with two diagonals on each side, or
    a ring with four random steps from each state.
    """
    random = np.random.default_rng(size)
    if kind == "dense":
        return random.integers(1, 10, (size, size))
    if kind == "banded":
        bands = [random.integers(1, 10, size - offset) for offset in range(3)]
        upper = sparse.diags_array(bands, offsets=range(3), dtype=int)
        return (upper + upper.T).tocsr()
    ring = np.roll(np.arange(size), -1)
    columns = np.column_stack([ring, random.integers(size, size=(size, 4))]).ravel()
    rows = np.arange(size).repeat(5)
    return sparse.csr_array((random.integers(1, 10, len(rows)), (rows, columns)))


@lru_cache(1)
def floats(kind: str, size: int, reducible: bool) -> Matrix:
    """If `reducible`, no step leads back to an earlier tenth of the states."""
    weights = counts(kind, size)
    if reducible:
        entries = sparse.coo_array(weights + sparse.eye_array(size))
        entries.data *= entries.col // (size // 10) >= entries.row // (size // 10)
        entries.eliminate_zeros()
        weights = entries.toarray() if kind == "dense" else entries.tocsr()
    if kind == "dense":
        return weights / weights.sum(axis=1, keepdims=True)
    return sparse.csr_matrix(sparse.diags_array(1 / weights.sum(axis=1)) @ weights)


def full(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def markovkit(question: str, matrix: Matrix) -> Answer:
    chain = Chain(matrix)
    if question == "classes":
        return chain.communicating_class_indices
    is_hitting = question == "hitting times"
    return np.asarray(chain.hitting_time(0) if is_hitting else chain.stationary_distribution())


def quantecon(question: str, matrix: Matrix) -> Answer:
    from quantecon import MarkovChain

    chain = MarkovChain(matrix)
    if question == "classes":
        return chain.communication_classes_indices
    return chain.stationary_distributions[0]


def deeptime(question: str, matrix: Matrix) -> Answer:
    from deeptime.markov.tools import analysis, estimation

    if question == "classes":
        return estimation.connected_sets(matrix)
    if question == "hitting times":
        return analysis.mfpt(matrix, 0)
    return analysis.stationary_distribution(matrix)


def scipy_solve(question: str, matrix: Matrix, iterate: bool) -> np.ndarray:
    """The linear system without state 0, as one would write it by hand."""
    size, is_hitting, is_sparse = matrix.shape[0], question == SOLVED[0], sparse.issparse(matrix)
    matrix = sparse.csr_array(matrix) if is_sparse else matrix
    system = ((sparse.eye_array if is_sparse else np.eye)(size) - matrix)[1:, 1:]
    system, b = (system, np.ones(size - 1)) if is_hitting else (system.T, full(matrix[:1, 1:])[0])
    if iterate:
        x, _ = linalg.bicgstab(system, b, rtol=1e-10, maxiter=3000)
    else:
        x = linalg.spsolve(system, b) if is_sparse else np.linalg.solve(system, b)
    return np.append(0, x) if is_hitting else np.append(1, x) / (1 + x.sum())


PYDTMC_SERVER = """
import pickle, sys, numpy, pydtmc
question, rows = pickle.load(sys.stdin.buffer)
matrix, states = numpy.array(rows), [str(state) for state in range(len(rows))]
while sys.stdin.buffer.read(1):
    chain = pydtmc.MarkovChain(matrix, states)
    if question == "classes":
        answer = [list(map(int, members)) for members in chain.communicating_classes]
    else:
        answer = chain.hitting_times(["0"]) if question == "hitting times" else chain.pi[0]
        answer = answer.tolist()
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
"""


@lru_cache(1)
def pydtmc_server(question: str, kind: str, size: int) -> tuple[IO[bytes], IO[bytes]]:
    """The pipes of a process that holds the matrix and answers once for each byte. It ends
    with its input.
    """
    if not (python := os.environ.get("PYDTMC_PYTHON")):
        raise ImportError("PYDTMC_PYTHON is not set")
    pipe = subprocess.PIPE
    server = subprocess.Popen([python, "-c", PYDTMC_SERVER], stdin=pipe, stdout=pipe)
    assert server.stdin and server.stdout
    pickle.dump((question, full(floats(kind, size, question == "classes")).tolist()), server.stdin)
    return server.stdin, server.stdout


def pydtmc(question: str, kind: str, size: int) -> Answer:
    requests, answers = pydtmc_server(question, kind, size)
    requests.write(b"?")
    requests.flush()
    return pickle.load(answers)


def storm_model(kind: str, size: int) -> "SparseDtmc":
    from stormpy import datastructures, models

    entries = sparse.csr_array(floats(kind, size, False)).sorted_indices().tocoo()
    builder = datastructures.SparseMatrixBuilder[float](size, size, entries.nnz)
    for start in range(0, entries.nnz, 10**6):
        parts = entries.row, entries.col, entries.data
        builder.add_next_values(*(part[start : start + 10**6].tolist() for part in parts))
    labels = models.StateLabeling(size)
    for label, state in ("init", size - 1), ("goal", 0):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    steps = {"steps": models.SparseRewardModel[float]([1.0] * size)}
    components = models.SparseModelComponents[float](builder.build(), labels, steps)
    return models.SparseDtmc[float](components)


def storm_values(question: str, model: "SparseDtmc", solver: str, settings: "Environment") -> list:
    import stormpy

    kind = getattr(stormpy.environments.EquationSolverType, solver)
    settings.solver().set_linear_equation_solver_type(kind)
    if question == "stationary law":
        result = stormpy.analysis.compute_steady_state_distribution(model, environment=settings)
    else:
        formula = stormpy.parse_properties('R=? [F "goal"]')[0]
        result = stormpy.model_checking(model, formula, environment=settings)
    return result.get_value_vector()


def storm(question: str, build: Callable[[], "SparseDtmc"], solver: str) -> np.ndarray:
    import stormpy

    return np.array(storm_values(question, build(), solver, stormpy.environments.Environment()))


def same_classes(ours: Answer, theirs: Answer) -> bool:
    return [members.tolist() for members in ours] == sorted(np.sort(c).tolist() for c in theirs)


def float_job(question: str, kind: str, size: int) -> Job:
    matrix = partial(floats, kind, size, question == "classes")
    peers: dict[str, Call] = {}
    can_fill = size <= LARGEST_FILLED
    can_factor = can_fill or kind == "banded"
    # deeptime's sparse hitting times are already far behind Storm's at 10,000 states.
    if question == "classes" or can_factor and (question != "hitting times" or size <= 10_000):
        peers["deeptime"] = lambda: deeptime(question, matrix())
    if question == "classes" or (question == "stationary law" and can_fill):
        peers["QuantEcon"] = lambda: quantecon(question, matrix())
    if question != "classes" and kind != "dense":  # on a dense matrix, deeptime does just this
        iterate = not can_factor
        peers["SciPy"] = lambda: scipy_solve(question, matrix(), iterate)
    if size <= 100:
        peers["PyDTMC"] = partial(pydtmc, question, kind, size)
    model = partial(storm_model, kind, size)
    if question != "classes" and (kind != "dense" or size <= 1_000):
        peers["Storm GMRES"] = partial(storm, question, model, "GMMXX")
        if can_factor:
            peers["Storm Eigen"] = partial(storm, question, model, "EIGEN")

    def prepare() -> None:
        for tool in markovkit, quantecon, deeptime:  # load and compile
            with suppress(ImportError):
                tool(question, floats(kind, 200, question == "classes"))
        with suppress(ImportError):
            storm(question, partial(storm_model, kind, 20), "GMMXX")
        with suppress(ImportError):
            if "PyDTMC" in peers:
                peers["PyDTMC"]()
        matrix()

    return Job(
        f"{question}, {kind} {size:,}",
        lambda: markovkit(question, matrix()),
        peers,
        agree=same_classes if question == "classes" else close,
        prepare=prepare,
    )


def solve_only_job(kind: str, size: int) -> Job:
    model = lru_cache(1)(partial(storm_model, kind, size))
    chain = lru_cache(1)(lambda: Chain(floats(kind, size, False)))

    def prepare() -> None:
        chain()
        with suppress(ImportError):
            model()

    return Job(
        f"hitting times, model built, {kind} {size:,}",
        lambda: np.asarray(chain().hitting_time(0)),
        {"Storm GMRES": partial(storm, "hitting times", model, "GMMXX")},
        prepare=prepare,
    )


def jobs() -> list[Job]:
    listed = [
        float_job(question, kind, size)
        for kind, sizes in SIZES.items()
        for size in sizes
        for question in (*SOLVED, "classes")
    ]
    return listed + [solve_only_job(kind, 10_000) for kind in ("banded", "sparse")]
