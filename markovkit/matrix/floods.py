"""What can reach a target, by sweeps up and down the rows until nothing changes.

Where paths mostly follow the order of the rows, a few sweeps are enough, and they take a fraction
of the time and memory of `Structure`'s search. Otherwise the flood gives up.
"""

import numpy as np

from markovkit.kernels import kernel
from markovkit.matrix.weights import Weights

_SWEEPS = 12


def reach(
    graph: Weights, stopped: np.ndarray, target: np.ndarray, roots: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray] | None:
    """In the chain halted on `stopped`, masks of the states that the roots reach and from which the
    target can come, and surely does; or None. No roots means every state.
    """
    rows = graph.indptr.view(np.uint64), graph.indices.view(np.uint32)
    reached = np.zeros(graph.size, bool)
    reached[slice(None) if roots is None else roots] = True
    if not reached.all():
        _flood_forward(*rows, stopped, reached)
    moving, possible = reached & ~stopped, reached & target
    if not _flood_back(*rows, moving, possible):
        return None
    can_miss = reached & ~possible
    if can_miss.any() and not _flood_back(*rows, moving, can_miss):
        return None
    return possible, reached & ~can_miss


@kernel
def _flood_forward(
    indptr: np.ndarray, indices: np.ndarray, stopped: np.ndarray, reached: np.ndarray
) -> None:
    """One pass down the rows. A state that is found behind the pass is followed at once."""
    stack = np.empty(len(reached), np.uint32)
    for row in range(len(reached)):
        stack[0], waiting = row, 1 if reached[row] else 0
        while waiting:
            waiting -= 1
            state = stack[waiting]
            if stopped[state]:
                continue
            for successor in indices[indptr[state] : indptr[state + 1]]:
                if not reached[successor]:
                    reached[successor] = True
                    if successor < row:
                        stack[waiting] = successor
                        waiting += 1


@kernel
def _flood_back(
    indptr: np.ndarray, indices: np.ndarray, moving: np.ndarray, marked: np.ndarray
) -> bool:
    """Mark each moving state that has a marked successor. Is the result complete?"""
    size = len(marked)
    for sweep in range(_SWEEPS):
        changed = False
        for k in range(size):
            state = k if sweep % 2 else size - 1 - k
            if moving[state] and not marked[state]:
                for entry in range(indptr[state], indptr[state + 1]):
                    if marked[indices[entry]]:
                        marked[state] = changed = True
                        break
        if not changed:
            return True
    return False
