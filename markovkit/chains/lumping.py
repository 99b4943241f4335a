"""Lumping. A partition lumps the chain if, for all blocks A and B, every state of A has the same
probability of stepping into B. The block that the chain is in is then a Markov chain itself.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovkit.chains.results import number_text
from markovkit.chains.states import Names, shown
from markovkit.chains.symbolic import SymbolicMatrix
from markovkit.errors import InputError
from markovkit.matrix.structure import Partition
from markovkit.matrix.weights import Weights
from markovkit.matrix.whole_rows import select_rows, whole_weights

Matrix = Weights | SymbolicMatrix


@dataclass(frozen=True)
class Witness:
    """Two states of one block that step into `block` with different probabilities."""

    states: tuple[Any, Any]
    block: tuple[Any, ...]
    probabilities: tuple[Any, Any]

    def __str__(self) -> str:
        first, second = map(shown, self.states)
        one, other = map(number_text, self.probabilities)
        return (
            f"{first} and {second} share a block, but step into {shown(self.block)} "
            f"with probabilities {one} and {other}"
        )


def read_partition(names: Names, partition: Any) -> tuple[Partition, list[Any] | None]:
    """From a list of blocks, a mapping from names to blocks, or a function that names each
    state's block. Also the blocks' names, if they have any.
    """
    groups = np.full(len(names.states), -1)
    keys: list[Any] | None = None
    if callable(partition):
        numbers: dict[Any, int] = {}
        found = names.evaluate(partition, "partition")
        groups[:] = [numbers.setdefault(name, len(numbers)) for name in found]
        return Partition(groups), list(numbers)
    if isinstance(partition, Mapping):
        keys, partition = list(partition), partition.values()
    if isinstance(partition, str) or not isinstance(partition, Iterable):
        raise InputError("a partition is a list of blocks, a mapping to blocks, or a function")
    for number, block in enumerate(partition):
        members = names.select(block, "state in the partition")
        if not len(members):
            raise InputError(f"block {shown(keys[number] if keys else number)} is empty")
        if (taken := groups[members] >= 0).any():
            state = names.states[int(members[taken.argmax()])]
            raise InputError(f"state {shown(state)} is in two blocks of the partition")
        groups[members] = number
    if groups.min() < 0:
        state = names.states[int(groups.argmin())]
        raise InputError(f"state {shown(state)} is in no block of the partition")
    blocks = Partition(groups)
    return blocks, keys and [keys[number] for number in groups[blocks.firsts]]


def merge_columns(matrix: Matrix, rows: np.ndarray, column: np.ndarray) -> Weights:
    """The given rows with column j added into column[j], sorted, and in a form that is the same
    for equal distributions: coprime integers, or for a symbolic matrix the probabilities.
    """
    graph = matrix.graph if isinstance(matrix, SymbolicMatrix) else matrix
    indptr, edges = select_rows(graph, rows)
    if isinstance(matrix, SymbolicMatrix):
        values = matrix.probabilities[edges]
    else:
        values = whole_weights(Weights(indptr, graph.indices[edges], graph.values[edges]))
    keys = np.arange(len(rows)).repeat(np.diff(indptr)) << 32 | column[graph.indices[edges]]
    order = keys.argsort(kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    indptr, sums = firsts.searchsorted(indptr), np.add.reduceat(values[order], firsts)
    if not isinstance(matrix, SymbolicMatrix):
        sums //= np.gcd.reduceat(sums, indptr[:-1]).repeat(np.diff(indptr))
        sums = sums.astype(np.float64 if sums.max() < 2**53 else object)
    return Weights(indptr, (keys[order[firsts]] & (2**32 - 1)).astype(np.int32), sums)


def quotient(matrix: Matrix, rows: np.ndarray, column: np.ndarray) -> Matrix:
    """The chain whose state k behaves as rows[k] does, where state j now counts as column[j]."""
    merged = merge_columns(matrix, rows, column)
    if not isinstance(matrix, SymbolicMatrix):
        return merged
    graph = Weights(merged.indptr, merged.indices, np.ones(len(merged.indices)))
    return SymbolicMatrix(graph, merged.values, matrix.field)


def disagreement(matrix: Matrix, blocks: Partition) -> tuple[int, int] | None:
    """Two states of one block whose steps differ, decided exactly; None if the blocks lump."""
    rows = np.flatnonzero((blocks.sizes > 1)[blocks.block])
    if not len(rows):
        return None
    merged = merge_columns(matrix, rows, blocks.block)
    leaders = rows.searchsorted(blocks.firsts[blocks.block[rows]])
    indptr, edges = select_rows(merged, leaders)
    if (differs := indptr != merged.indptr).any():
        place = differs.argmax() - 1
    else:
        differs = (merged.indices != merged.indices[edges]) | (
            merged.values != merged.values[edges]
        )
        if not differs.any():
            return None
        place = indptr.searchsorted(differs.argmax(), side="right") - 1
    return int(rows[leaders[place]]), int(rows[place])


def witness(matrix: Matrix, names: Names, blocks: Partition) -> Witness | None:
    if (pair := disagreement(matrix, blocks)) is None:
        return None
    merged = quotient(matrix, np.array(pair), blocks.block)
    rows: list[Any] = [merged.row(0), merged.row(1)]
    if isinstance(matrix, SymbolicMatrix):
        rows = [{j: matrix.field.expression(p) for j, p in row.items()} for row in rows]
    block = min(j for j in {*rows[0], *rows[1]} if rows[0].get(j) != rows[1].get(j))
    return Witness(
        (names.states[pair[0]], names.states[pair[1]]),
        tuple(names.at(np.flatnonzero(blocks.block == block))),
        (rows[0].get(block, 0), rows[1].get(block, 0)),
    )
