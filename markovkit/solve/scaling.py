"""Powers of two near a solution whose entries differ by more than floats can hold.

A step costs log₂ of the largest weight of its row over its own weight, and an entry is about as
small as the cheapest path that joins it to the right-hand side. Where there are many such paths,
one sweep adds up their chances. Only a guess rests on this.
"""

import numpy as np

from markovkit.certify.residual import Equations
from markovkit.kernels import kernel
from markovkit.matrix.sparse import Rows
from markovkit.solve.direct import inner_weights

_RANGE = 600  # bits that need no scaling
_HEADROOM = 400  # bits by which the solution may exceed the estimate


def needed_powers(equations: Equations) -> np.ndarray | None:
    """None if plain floats should do."""
    from scipy.sparse import block_array, csr_array, diags_array
    from scipy.sparse.csgraph import dijkstra

    forward, states = equations.system.matrix, equations.matrix.states
    if equations.source is None:
        return None
    diagonal, given = forward.diagonal[states], equations.source.log2()[states]
    given = given if equations.left else given - np.log2(diagonal)
    if given.min() > given.max() - _RANGE:
        return None
    rows = forward.indptr, forward.indices, forward.values
    steps = inner_weights(rows, equations.matrix.inside)
    largest = np.maximum(steps.max(axis=1).toarray(), diagonal - steps.sum(axis=1))
    chances = diags_array(1 / diagonal) @ steps
    steps.data = np.log2(largest).repeat(np.diff(steps.indptr)) - np.log2(steps.data) + 1e-9
    first = csr_array(np.where(given > -np.inf, given.max() - given + 1e-9, 0)[None])
    graph = block_array([[csr_array((1, 1)), first], [None, steps if equations.left else steps.T]])
    sizes = given.max() - dijkstra(graph, indices=0)[1:]
    if not -np.inf < sizes.min() < sizes.max() - _RANGE:
        return None
    onward = csr_array(chances if equations.left else chances.T)
    _add_paths((onward.indptr, onward.indices, np.log2(onward.data)), np.argsort(-sizes), sizes)
    powers = np.zeros(forward.size, np.int64)
    powers[states] = (sizes - np.log2(diagonal) if equations.left else sizes) + _HEADROOM
    return powers


@kernel
def _add_paths(onward: Rows, order: np.ndarray, sizes: np.ndarray) -> None:
    """Raise each size to what the states before it pass on. All numbers are logarithms."""
    indptr, indices, chances = onward
    gathered = np.full(len(sizes), -np.inf)
    for i in order:
        sizes[i] = max(sizes[i], gathered[i])
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[entry]
            gathered[j] = np.logaddexp2(gathered[j], sizes[i] + chances[entry])
