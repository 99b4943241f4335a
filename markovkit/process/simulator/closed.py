"""The closed classes of a small model, by brute force.

A state's number is Σ (letter of v) × (place value of v), in which the free vertices are the digits.
A large model has no such list, and the only closed classes that a run can recognise are the single
states in which it freezes.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from markovkit.errors import InputError, TooLargeError
from markovkit.process.model import Model

MOST_MOVES = 2**21  # states × arcs
MOST_NEIGHBOURHOODS = 2000  # for each vertex, each of which costs a call of the rule's function

Move = tuple[np.ndarray, dict[int, int]]  # a mask of states, and the letters that they can take


def place_values(model: Model) -> np.ndarray:
    values = np.zeros(model.graph.order, np.int64)
    free = np.delete(np.arange(model.graph.order), list(model.fixed))
    values[free] = len(model.letters) ** np.arange(model.free)
    return values


def closed_states(model: Model) -> np.ndarray | None:
    """A mask of the states in closed classes, or None if the model is too large."""
    letters = len(model.letters)
    if model.free > 21 or letters**model.free * model.graph.arc_count > MOST_MOVES:
        return None
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    numbers, values = np.arange(letters**model.free), place_values(model)
    held = [
        np.full(len(numbers), model.fixed[v]) if v in model.fixed else numbers // value % letters
        for v, value in enumerate(values)
    ]
    moves = _pair_moves(model, held) if model.rule.updates_pair else _vertex_moves(model, held)
    befores, afters = [numbers], [numbers]
    try:
        for mask, new in moves:
            befores.append(numbers[mask])
            afters.append(
                numbers[mask] + sum((c - held[v][mask]) * values[v] for v, c in new.items())
            )
    except (InputError, TooLargeError):  # a function may fail on a state that no run reaches
        return None
    before, after = np.concatenate(befores), np.concatenate(afters)
    _, classes = connected_components(
        coo_array((np.ones(len(before)), (before, after))), connection="strong"
    )
    return ~np.isin(classes, classes[before[classes[before] != classes[after]]])


def _pair_moves(model: Model, held: list[np.ndarray]) -> Iterator[Move]:
    arcs = model.graph.arcs
    changes = [(old, new) for old, row in model.rule.pairs.items() for new in row if new != old]
    for tail, head in zip(arcs.tails.tolist(), arcs.heads.tolist()):
        for (a, b), (c, d) in changes:
            yield (held[tail] == a) & (held[head] == b), {tail: c, head: d}


def _vertex_moves(model: Model, held: list[np.ndarray]) -> Iterator[Move]:
    arcs, letters = model.graph.arcs, len(model.letters)
    for vertex in set(range(model.graph.order)) - set(model.fixed):
        into = np.flatnonzero(arcs.heads == vertex)
        totals = np.zeros((letters, len(held[vertex])), arcs.weights.dtype)
        for tail, weight in zip(arcs.tails[into], arcs.weights[into]):
            totals[held[tail], np.arange(len(held[tail]))] += weight
        kinds: dict[tuple[int, ...], int] = {}
        rows = zip(held[vertex].tolist(), *totals.tolist())
        kind = np.array([kinds.setdefault(row, len(kinds)) for row in rows])
        if len(kinds) > MOST_NEIGHBOURHOODS:
            raise TooLargeError("too many neighbourhoods")
        outcomes = [
            model.rule.outcomes(own, [Fraction(total) * arcs.unit for total in around])
            for own, *around in kinds
        ]
        for letter in range(letters):
            yield np.array([letter in row for row in outcomes])[kind], {vertex: letter}
