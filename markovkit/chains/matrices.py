"""The four kinds of matrix that a chain can hold: steps or rates, of numbers or of symbols.

Each has a jump chain, which for a chain of steps is the chain itself, and a graph of transitions.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from markovkit.chains.symbolic import Field, Ratio, SymbolicMatrix, SymbolicRates
from markovkit.errors import InputError
from markovkit.matrix.rates import Rates
from markovkit.matrix.weights import Weights
from markovkit.matrix.whole_rows import select_rows
from markovkit.numbers.rationals import to_fraction

if TYPE_CHECKING:
    from sympy import Expr

Steps = Weights | SymbolicMatrix
Matrix = Steps | Rates | SymbolicRates
Entry: TypeAlias = "Fraction | Expr"


def is_continuous(matrix: Matrix) -> bool:
    return isinstance(matrix, Rates | SymbolicRates)


def is_symbolic(matrix: Matrix) -> bool:
    return isinstance(matrix, SymbolicMatrix | SymbolicRates)


def jump_chain(matrix: Matrix) -> Steps:
    return matrix.jump if isinstance(matrix, Rates | SymbolicRates) else matrix


def graph(matrix: Matrix) -> Weights:
    """The transitions of the jump chain, with their weights unless it has symbols."""
    jump = jump_chain(matrix)
    return jump.graph if isinstance(jump, SymbolicMatrix) else jump


def fires(matrix: Matrix) -> np.ndarray:
    """A mask of the states that have transitions: all but those whose total rate is zero."""
    if isinstance(matrix, SymbolicRates):
        return matrix.totals.astype(bool)
    return matrix.fires if isinstance(matrix, Rates) else np.ones(graph(matrix).size, bool)


def numeric(matrix: Matrix) -> Weights | Rates:
    if isinstance(matrix, SymbolicMatrix | SymbolicRates):
        raise InputError("this needs numbers, but the chain has symbols; use chain.subs(...)")
    return matrix


def discrete(matrix: Matrix) -> Weights:
    if isinstance(weights := numeric(matrix), Rates):
        raise InputError(
            "this needs a chain of steps, but this one has rates; use chain.jump_chain() or "
            "chain.uniformised()"
        )
    return weights


def continuous(matrix: Matrix) -> Rates | SymbolicRates:
    if not isinstance(matrix, Rates | SymbolicRates):
        raise InputError("this needs a chain in continuous time, as made by Chain.from_rates")
    return matrix


def numeric_rates(matrix: Matrix) -> Rates:
    rates = numeric(continuous(matrix))
    assert isinstance(rates, Rates)
    return rates


def row(matrix: Matrix, state: int) -> dict[int, Entry]:
    """A row's exact probabilities or rates, by column."""
    if isinstance(matrix, Weights | Rates):
        return matrix.row(state)
    field = field_of(matrix)
    return {column: field.expression(ratio) for column, ratio in ratios(matrix, state).items()}


def square_row(matrix: Matrix, state: int) -> dict[int, Entry]:
    """A row of the transition matrix, or of the generator."""
    entries = row(matrix, state)
    if is_continuous(matrix):
        entries.pop(state, None)
        entries[state] = -sum(entries.values(), Fraction(0))
    return entries


def reordered(matrix: Matrix, order: np.ndarray) -> Matrix:
    """The matrix whose state k is order[k]. Each row keeps the order of its entries."""
    if isinstance(matrix, Rates):
        return Rates(_reordered(matrix.jump, order)[0], matrix.units.take(order))
    if isinstance(matrix, Weights):
        return _reordered(matrix, order)[0]
    jump = matrix.jump if isinstance(matrix, SymbolicRates) else matrix
    pattern, entries = _reordered(jump.graph, order)
    jump = SymbolicMatrix(pattern, jump.probabilities[entries], jump.field)
    return SymbolicRates(jump, matrix.totals[order]) if isinstance(matrix, SymbolicRates) else jump


def _reordered(weights: Weights, order: np.ndarray) -> tuple[Weights, np.ndarray]:
    indptr, entries = select_rows(weights, order)
    columns = order.argsort().astype(np.int32)[weights.indices[entries]]
    return Weights(indptr, columns, weights.values[entries]), entries


def uniformised(matrix: Rates | SymbolicRates, rate: object = None) -> tuple[Steps, Entry]:
    """I + (generator)/Λ, and Λ. For symbols it is by default the sum of the distinct totals."""
    if isinstance(matrix, Rates):
        return matrix.uniformised(None if rate is None else to_fraction(rate, "the rate"))
    field = field_of(matrix)
    zero, one = field.number(0), field.number(1)
    if rate is None:
        clock = reduce(add, dict.fromkeys(matrix.totals)) or one
    elif not (clock := field.number(rate, "the rate")):
        raise InputError("the rate must be positive")
    rows = []
    for i in range(len(matrix.totals)):
        moves = {j: value / clock for j, value in ratios(matrix, i).items() if j != i}
        rows.append(moves | {i: one - sum(moves.values(), zero)})
        if rate is not None and any(field.expression(p).is_negative for p in rows[i].values()):
            raise InputError("the rate must be at least the fastest at which a state is left")
    return from_ratios(rows, field), field.expression(clock)


# Symbols


def field_of(matrix: SymbolicMatrix | SymbolicRates) -> Field:
    return matrix.jump.field if isinstance(matrix, SymbolicRates) else matrix.field


def ratios(matrix: SymbolicMatrix | SymbolicRates, state: int) -> dict[int, Ratio]:
    if isinstance(matrix, SymbolicMatrix):
        return matrix.row(state)
    total = matrix.totals[state]
    return {column: chance * total for column, chance in matrix.jump.row(state).items() if total}


def from_ratios(rows: Sequence[Mapping[int, Ratio]], field: Field) -> SymbolicMatrix:
    """Each row sums to 1. Zeros are dropped."""
    rows = [{column: value for column, value in row.items() if value} for row in rows]
    pattern = Weights.from_rows(dict.fromkeys(row, 1) for row in rows)
    chances = np.fromiter((value for row in rows for value in row.values()), object)
    return SymbolicMatrix(pattern, chances, field)


def rates_from_ratios(rows: Sequence[Mapping[int, Ratio]], field: Field) -> SymbolicRates:
    totals = np.fromiter((sum(row.values(), field.number(0)) for row in rows), object)
    jumps = [
        {j: value / total for j, value in row.items()} if total else {i: field.number(1)}
        for i, (row, total) in enumerate(zip(rows, totals))
    ]
    return SymbolicRates(from_ratios(jumps, field), totals)
