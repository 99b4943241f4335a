"""A chain's simulated runs, in terms of its states."""

import numpy as np

from markovkit.chains import matrices
from markovkit.chains.model import Model, start_law
from markovkit.chains.states import Names, Real, Start
from markovkit.matrix.rates import Rates
from markovkit.simulate.walks import Sampler, TimedPath


def sampler(model: Model) -> Sampler:
    matrix = matrices.numeric(model.matrix)
    return Sampler(matrix.jump, matrix.totals) if isinstance(matrix, Rates) else Sampler(matrix)


def path(
    model: Model, sampler: Sampler, length: Real, start: Start, seed: int | None
) -> np.ndarray | TimedPath:
    law = start_law(model, start)
    if not matrices.is_continuous(model.matrix):
        return _states_at(model.names, sampler.path(law, length, seed))
    run = sampler.timed_path(law, length, seed)
    return run._replace(states=_states_at(model.names, run.states))


def _states_at(names: Names, rows: np.ndarray) -> np.ndarray:
    if names.states == range(len(names.states)):
        return rows
    states, visited = np.empty(len(names.states), object), np.flatnonzero(np.bincount(rows))
    states[visited] = np.fromiter(names.at(visited), object, len(visited))
    return states[rows]
