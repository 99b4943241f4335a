"""Questions about given times: for `transient`, and for the simulator.

Rates go to `transient` as the uniformised chain and its rate. One time gives one answer, and a
list of times gives a list.
"""

from fractions import Fraction

import numpy as np

from markovkit.chains import matrices
from markovkit.chains.model import Model, start_law
from markovkit.chains.results import Number, Numbers, StateValues
from markovkit.chains.states import Real, Start, Target
from markovkit.chains.transient import mixing, quasi_stationary
from markovkit.chains.transient.evolution import Evolution
from markovkit.chains.transient.hitting_law import HittingDistribution
from markovkit.errors import InputError
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import Bounds


def _steps(model: Model) -> Weights:
    return matrices.discrete(model.matrix)


def _law(model: Model, start: Start | None) -> dict[int, Fraction] | None:
    return None if start is None else start_law(model, start).row(0)


def distribution(
    model: Model, steps: Real, start: Start, exact: bool, rtol: float
) -> StateValues[Number]:
    evolution = Evolution(_steps(model), start_law(model, start).row(0))
    law = Numbers(evolution.after(steps, exact, rtol), public=Fraction if exact else Bounds.of)
    return StateValues(model.names, law, evolution.rows, padded=True)


def hitting_distribution(model: Model, target: Target, start: Start | None) -> HittingDistribution:
    return HittingDistribution(_steps(model), model.names.mask(target), _law(model, start))


def mixing_time(
    model: Model, epsilon: Real, start: Start | None, exact: bool, rtol: float
) -> Number:
    return mixing.mixing_time(_steps(model), epsilon, _law(model, start), exact, rtol)


def decay_rate(model: Model, target: Target | None, exact: bool, rtol: float) -> Bounds:
    return quasi_stationary.decay_rate(_steps(model), _surviving(model, target, exact), rtol)


def quasi_stationary_distribution(
    model: Model, target: Target | None, exact: bool, rtol: float
) -> StateValues[Bounds]:
    inside = _surviving(model, target, exact)
    return StateValues(
        model.names, quasi_stationary.quasi_stationary(model.stepped[0], inside, rtol)
    )


def _surviving(model: Model, target: Target | None, exact: bool) -> np.ndarray:
    _refuse_exact(exact)
    return ~(model.structure.recurrent if target is None else model.names.mask(target))


def _refuse_exact(exact: bool) -> None:
    if exact:
        raise InputError("this answer is an eigenvalue or eigenvector, in general irrational")
