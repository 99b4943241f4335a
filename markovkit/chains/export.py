"""The matrix in other libraries' types: the transition matrix, or for rates the generator."""

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from markovkit.chains import matrices
from markovkit.chains.exported_orbits import INDEX_NAME
from markovkit.chains.matrices import Entry, Matrix
from markovkit.chains.states import Names, OrbitStates
from markovkit.errors import PrecisionError
from markovkit.machine import require_memory
from markovkit.matrix.rates import Rates
from markovkit.matrix.weights import Weights

if TYPE_CHECKING:
    from networkx import DiGraph
    from pandas import DataFrame
    from scipy.sparse import csr_array
    from sympy import SparseMatrix


def to_fractions(matrix: Matrix) -> list[list[Entry]]:
    size, zero = _dense_size(matrix), Fraction(0)
    rows = (matrices.square_row(matrix, state) for state in range(size))
    return [[row.get(column, zero) for column in range(size)] for row in rows]


def to_sympy(matrix: Matrix) -> "SparseMatrix":
    from sympy import SparseMatrix

    size = matrices.graph(matrix).size
    entries = {(i, j): p for i in range(size) for j, p in matrices.square_row(matrix, i).items()}
    return SparseMatrix(size, size, entries)


def to_scipy(matrix: Matrix) -> "csr_array":
    from scipy.sparse import diags_array

    numbers = matrices.numeric(matrix)
    if isinstance(numbers, Weights):
        return _entries(numbers)
    moves = _entries(numbers.without_loops())
    return (moves - diags_array(_in_range(moves.sum(axis=1), False))).tocsr()


def to_numpy(matrix: Matrix) -> np.ndarray:
    _dense_size(matrix)
    return to_scipy(matrix).toarray()


def to_pandas(matrix: Matrix, names: Names, exact: bool) -> "DataFrame":
    import pandas

    is_exact = exact or matrices.is_symbolic(matrix)
    states = pandas.Index(list(names.states), tupleize_cols=False)
    entries = to_fractions(matrix) if is_exact else to_numpy(matrix)
    corner = INDEX_NAME if isinstance(names.states, OrbitStates) else "from"
    return pandas.DataFrame(entries, states.rename(corner), states.rename("to"))


def to_networkx(matrix: Matrix, names: Names, exact: bool) -> "DiGraph":
    import networkx

    states = list(names.states)
    graph = networkx.DiGraph()
    graph.add_nodes_from(states)
    if isinstance(names.states, OrbitStates):
        graph.graph["states"] = "orbits"
        networkx.set_node_attributes(
            graph, dict(zip(states, names.states.orbit_sizes)), "orbit_size"
        )
    if exact or matrices.is_symbolic(matrix):
        rows = (matrices.row(matrix, i) for i in range(len(states)))
        edges = [(i, j, weight) for i, row in enumerate(rows) for j, weight in row.items()]
    else:
        entries = _entries(matrices.numeric(matrix)).tocoo()
        edges = list(zip(entries.row.tolist(), entries.col.tolist(), entries.data.tolist()))
    graph.add_weighted_edges_from((states[i], states[j], weight) for i, j, weight in edges)
    return graph


def _dense_size(matrix: Matrix) -> int:
    size = matrices.graph(matrix).size
    require_memory(8 * size**2, f"A dense matrix of {size:,} rows", "Use to_scipy() or row().")
    return size


def _entries(matrix: Weights | Rates) -> "csr_array":
    """The probabilities or the rates, rounded to floats."""
    from scipy.sparse import csr_array

    graph = matrices.graph(matrix)
    lengths = np.diff(graph.indptr)
    bottoms: np.ndarray | int
    if isinstance(matrix, Rates):
        integers, unit = matrix.integers
        if max(unit.numerator * int(integers.max()), unit.denominator) >= 2**53:
            integers = integers.astype(object)
        tops, bottoms = integers * unit.numerator, unit.denominator
    else:
        tops = graph.values if graph.values.dtype == object else graph.values.astype(float)
        bottoms = np.add.reduceat(tops, graph.indptr[:-1]).repeat(lengths)
    try:
        data = (tops / bottoms).astype(float, copy=False)
    except OverflowError:
        data = np.full(len(tops), np.inf)
    data = _in_range(data, matrices.fires(matrix).repeat(lengths))
    entries = csr_array((data, graph.indices.copy(), graph.indptr.copy()), (graph.size,) * 2)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return entries


def _in_range(floats: np.ndarray, positive: np.ndarray | bool) -> np.ndarray:
    if (np.isinf(floats) | (positive & (floats == 0))).any():
        raise PrecisionError("an entry is outside the range of a float; use to_fractions()")
    return floats
