"""Exact solutions of (I − Q)x = c, one strongly connected block at a time.

Narrow blocks go to fraction-free elimination, wide ones to lifting, and those that are too stiff
for lifting to flint's dense solver.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from flint import fmpq, fmpz, fmpz_mat

from markovkit import progress
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.machine import require_memory
from markovkit.matrix.weights import Weights
from markovkit.numbers.rationals import from_flint, to_flint
from markovkit.solve import lifting
from markovkit.solve.direct import Layout, as_guess, banded_order, iteration_cost
from markovkit.solve.iteration import iterative
from markovkit.solve.ring_elimination import solve_over_ring
from markovkit.solve.sparse import SparseMatrix

Rows = list[dict[int, int]]

_NARROW = 6
_MAX_DENSE_WORK = 2e12  # states² × bits of the determinant


def solve_exact(
    weights: Weights, inside: np.ndarray, rhs: Sequence[Any] | None, at: list[int], left: bool
) -> list[Fraction]:
    require_memory(300 * len(weights.indices), "an exact solve", lifting.BOUNDS_INSTEAD)
    states = np.flatnonzero(inside).tolist()
    equations, totals = _equations(weights, states, left)
    given = {i: fmpq(1) if rhs is None else to_flint(rhs[i]) for i in states}
    known: dict[int, fmpq] = {}
    blocks = _blocks(equations, [i for i in at if inside[i]])
    with progress.task("solving exactly", len(blocks)) as advance:
        for done, (block, wanted) in enumerate(blocks, 1):
            place = {state: k for k, state in enumerate(block)}
            rows, b = [], []
            for i in block:
                rows.append({place[j]: entry for j, entry in equations[i].items() if j in place})
                inflow = sum(
                    entry * known[j] for j, entry in equations[i].items() if j not in place
                )
                b.append((given[i] if left else given[i] * totals[i]) - inflow)
            known.update(zip(wanted, _solve_block(rows, b, [place[i] for i in wanted])))
            lifting.require_room_to_grow(2 * known[wanted[0]].height_bits(), done, len(blocks))
            advance(1)
    return [
        from_flint(known[i] * totals[i] if left else known[i]) if i in known else Fraction(0)
        for i in at
    ]


def _equations(
    weights: Weights, states: list[int], left: bool
) -> tuple[dict[int, dict[int, int]], dict[int, fmpq]]:
    """The rows (or columns) of diag(totals)·(I − Q), in the smallest whole numbers."""
    equations: dict[int, dict[int, int]] = {i: {} for i in states}
    totals = {}
    for i in states:
        row = weights.whole_row(i)
        total = sum(row.values())
        row.pop(i, None)
        common = math.gcd(*row.values())
        totals[i] = fmpq(total, common)
        equations[i][i] = sum(row.values()) // common
        for j, weight in row.items():
            if j in equations:
                equations[j if left else i][i if left else j] = -weight // common
    return equations, totals


def _blocks(
    equations: dict[int, dict[int, int]], at: list[int]
) -> list[tuple[list[int], list[int]]]:
    """The blocks that `at` depends on, each after those it needs, with its states that are used."""
    from scipy.sparse import csr_array

    if not at:
        return []
    states = np.array(list(equations))
    columns = np.searchsorted(states, [j for row in equations.values() for j in row])
    starts = np.cumsum([0, *map(len, equations.values())])
    graph = csr_array((np.ones(len(columns)), columns.astype(np.int32), starts.astype(np.int32)))
    order, _, labels = banded_order(graph)
    block_of = dict(zip(equations, labels.tolist()))
    members: dict[int, list[int]] = {}
    for state in states[order].tolist():
        members.setdefault(block_of[state], []).append(state)
    used, needs, pending = set(at), {}, [block_of[i] for i in at]
    while pending:
        if (block := pending.pop()) not in needs:
            others = {j for i in members[block] for j in equations[i] if block_of[j] != block}
            used |= others
            needs[block] = {block_of[j] for j in others}
            pending += needs[block]
    ordered = [
        _better_order(members[b], equations) for b in TopologicalSorter(needs).static_order()
    ]
    return [(block, [i for i in block if i in used]) for block in ordered]


def _better_order(block: list[int], equations: dict[int, dict[int, int]]) -> list[int]:
    """The order that leaves the least to eliminate below the diagonal."""

    def envelope(order: list[int]) -> int:
        place = {state: k for k, state in enumerate(order)}
        return sum(k - min(place.get(j, k) for j in equations[i]) for k, i in enumerate(order))

    if len(block) <= 2:
        return block
    return min(sorted(block), sorted(block, reverse=True), block, key=envelope)


def _solve_block(rows: Rows, b: list[fmpq], at: list[int]) -> list[fmpq]:
    if len(rows) == 1:
        return [b[0] / rows[0][0]]
    scale = fmpz(1)
    for value in b:
        if scale % value.q:
            scale = scale.lcm(value.q)
    whole = [value.p * (scale // value.q) for value in b]
    if sum(i - min(row) for i, row in enumerate(rows)) <= _NARROW * len(rows):
        entries = [{j: fmpz(entry) for j, entry in row.items()} for row in rows]
        numerators, determinant = solve_over_ring(entries, whole, at)
        return [fmpq(numerator, determinant * scale) for numerator in numerators]
    if len(rows) > 40 and max(row[i] for i, row in enumerate(rows)) < 2**32:
        with suppress(PrecisionError):
            return [value / scale for value in _lifted(rows, whole, at)]
    return [value / scale for value in _dense(rows, whole, at)]


def _lifted(rows: Rows, b: list[Any], at: list[int]) -> list[fmpq]:
    diagonal = np.array([row[i] for i, row in enumerate(rows)], np.float64)
    lifting.require_exact_size(len(rows), sum(map(len, rows)), 2 ** np.log2(diagonal).mean())
    others = [[(j, -entry) for j, entry in row.items() if j != i] for i, row in enumerate(rows)]
    indices, values = np.array([pair for row in others for pair in row]).T
    indptr = np.cumsum([0, *map(len, others)], dtype=np.int64)
    matrix = SparseMatrix(
        indptr, indices.astype(np.int32), values.astype(np.float64), diagonal, 0 * diagonal
    )
    layout = Layout(matrix)
    # Hundreds of solves share one factorisation, so what counts is the cost of using it.
    patience = min(len(rows), 8 * layout.width) * len(rows) * 2e-10 / iteration_cost(matrix)
    with suppress(PrecisionError):
        guess = iterative(matrix, lambda done, _: done > patience)
        return lifting.solve_exactly(matrix, b, diagonal, at, guess)
    return lifting.solve_exactly(
        matrix, b, diagonal, at, as_guess(layout.factors(), matrix.states, left=False)
    )


def _dense(rows: Rows, b: list[Any], at: list[int]) -> list[fmpq]:
    size = len(rows)
    if size**2 * sum(row[i].bit_length() for i, row in enumerate(rows)) > _MAX_DENSE_WORK:
        raise TooLargeError(
            f"{size:,} linked states are too many for an exact answer when the chain is this slow "
            f"or its probabilities have this many digits. {lifting.BOUNDS_INSTEAD}"
        )
    matrix = fmpz_mat(size, size)
    for i, row in enumerate(rows):
        for j, entry in row.items():
            matrix[i, j] = entry
    solution = matrix.solve(fmpz_mat(size, 1, b))
    return [solution[i, 0] for i in at]
