"""Adding up columns of a matrix, which is all that lumping needs.

A partition lumps a chain if, for all blocks A and B, every state of A has the same probability of
stepping into B. The block that the chain is in is then a Markov chain itself.
"""

from collections.abc import Callable

import numpy as np

from markovkit.matrix.structure import Partition
from markovkit.matrix.weights import Weights
from markovkit.matrix.whole_rows import select_rows, whole_weights


def add_columns(
    graph: Weights, values: np.ndarray, rows: np.ndarray, column: np.ndarray
) -> Weights:
    """The given rows with column j added into column[j], sorted. `values` replace the graph's own,
    and are of any type that adds exactly.
    """
    indptr, entries = select_rows(graph, rows)
    keys = np.arange(len(rows)).repeat(np.diff(indptr)) << 32 | column[graph.indices[entries]]
    order = keys.argsort(kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    columns = (keys[order[firsts]] & (2**32 - 1)).astype(np.int32)
    sums = np.add.reduceat(values[entries[order]], firsts)
    return Weights(firsts.searchsorted(indptr), columns, sums)


def merge_columns(weights: Weights, rows: np.ndarray, column: np.ndarray) -> Weights:
    """The same in coprime integers, so that equal distributions are equal rows."""
    indptr, entries = select_rows(weights, rows)
    chosen = Weights(indptr, weights.indices[entries], weights.values[entries])
    merged = add_columns(chosen, whole_weights(chosen), np.arange(len(rows)), column)
    common = np.gcd.reduceat(merged.values, merged.indptr[:-1])
    sums = merged.values // common.repeat(np.diff(merged.indptr))
    sums = sums.astype(np.float64 if sums.max() < 2**53 else object)
    return Weights(merged.indptr, merged.indices, sums)


def disagreement(
    merge: Callable[[np.ndarray, np.ndarray], Weights], blocks: Partition
) -> tuple[int, int] | None:
    """Two states of one block that differ in merge(rows, column); None if the blocks lump."""
    rows = np.flatnonzero((blocks.sizes > 1)[blocks.block])
    if not len(rows):
        return None
    merged = merge(rows, blocks.block)
    leaders = rows.searchsorted(blocks.firsts[blocks.block[rows]])
    indptr, entries = select_rows(merged, leaders)
    if (differs := indptr != merged.indptr).any():
        place = differs.argmax() - 1
    else:
        differs = merged.indices != merged.indices[entries]
        differs |= merged.values != merged.values[entries]
        if not differs.any():
            return None
        place = indptr.searchsorted(differs.argmax(), side="right") - 1
    return int(rows[leaders[place]]), int(rows[place])
