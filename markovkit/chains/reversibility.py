"""Detailed balance: is there an x > 0 with x_i·w_ij = x_j·w_ji for all i and j?

Scaling a row of w scales x, so weights do as well as probabilities or rates.
"""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from markovkit.chains.symbolic import SymbolicMatrix
from markovkit.matrix.weights import Weights

Entry: TypeAlias = Any  # Ratios, or integers and fractions


def is_reversible(matrix: Weights | SymbolicMatrix, classes: int) -> bool:
    """`classes` is the number of communicating classes."""
    graph = matrix.graph if isinstance(matrix, SymbolicMatrix) else matrix
    pattern = graph.pattern().astype(bool)
    if (pattern != pattern.T).nnz:
        return False
    if pattern.nnz - np.count_nonzero(pattern.diagonal()) == 2 * (graph.size - classes):
        return True  # a forest has no cycle on which balance could fail
    if isinstance(matrix, SymbolicMatrix):
        return _balances(graph.size, matrix.row, matrix.field.number(1))
    return _balances(graph.size, matrix.whole_row, fmpq(1))


def _balances(size: int, row_of: Callable[[int], Mapping[int, Entry]], one: Entry) -> bool:
    """Fix x along a breadth-first tree and check the other edges. Only the frontier is kept."""
    done = [False] * size
    for root in range(size):
        if done[root]:
            continue
        frontier, queue = {root: (one, row_of(root))}, deque([root])
        while queue:
            done[state := queue.popleft()] = True
            own, row = frontier.pop(state)
            for other, weight in row.items():
                if done[other]:
                    continue
                if other not in frontier:
                    back = row_of(other)
                    frontier[other] = own * weight / back[state], back
                    queue.append(other)
                elif own * weight != frontier[other][0] * frontier[other][1][state]:
                    return False
    return True
