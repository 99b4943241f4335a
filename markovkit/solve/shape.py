"""Quick looks at the pattern of a system, which suggest a method and prove nothing."""

from typing import Any, NamedTuple

import numpy as np

from markovkit.kernels import kernel
from markovkit.solve.sparse import SparseMatrix

_STATES, _ENTRIES = 4096, 100_000  # where the search stops


class Neighbourhood(NamedTuple):
    """What a short breadth-first search from one state finds."""

    is_deep: bool  # it takes many steps to reach few states, as on a lattice
    is_thin: bool  # and so few that the system is a band in some order, or else it is a tree

    @classmethod
    def of(cls, matrix: SparseMatrix) -> "Neighbourhood":
        root = matrix.states[len(matrix.states) // 2]
        found, depth, is_tree = _explore(*matrix.arrays[:2], matrix.diagonal, root)
        is_thin = depth > 10 and found < 30 * depth or is_tree and found > 20
        return cls(depth > 10 or is_thin, is_thin)


@kernel
def _explore(indptr: Any, indices: Any, diagonal: Any, root: int) -> tuple[int, int, bool]:
    """The number of states found, their distance, and whether each led back only to its parent."""
    queue, is_seen = np.empty(_STATES, np.int64), np.zeros(len(diagonal), np.bool_)
    queue[0], is_seen[root] = root, True
    done, found, level_end, depth, entries, is_tree = 0, 1, 1, 1, 0, True
    while done < found < _STATES and entries < _ENTRIES:
        if done == level_end:
            level_end, depth = found, depth + 1
        state, returns = queue[done], 0
        for entry in range(indptr[state], indptr[state + 1]):
            j, entries = np.int64(indices[entry]), entries + 1
            returns += is_seen[j] and j != state
            if diagonal[j] > 0 and not is_seen[j] and found < _STATES:
                queue[found], is_seen[j], found = j, True, found + 1
        is_tree &= returns == min(done, 1)
        done += 1
    return found, depth, is_tree


@kernel
def bandwidth(indptr: Any, indices: Any, inside: Any, limit: int) -> int:
    """How far entries lie from the diagonal; the search stops once that passes `limit`."""
    width = 0
    for i in range(len(inside)):
        for entry in range(indptr[i], indptr[i + 1]):
            j: Any = np.int64(indices[entry])
            if inside[i] and inside[j]:
                width = max(width, abs(i - j))
        if width > limit:
            break
    return width
