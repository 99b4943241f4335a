"""From a question in the user's terms to a formula, and from its numbers to the answer."""

from functools import partial
from numbers import Integral
from os import PathLike
from typing import TypeAlias, cast

import numpy as np

from markovkit.chains import conditions, hitting, long_run, matrices
from markovkit.chains.answers import Formula, Starts, evaluate
from markovkit.chains.arithmetic import Arithmetic, Vector
from markovkit.chains.kemeny import kemeny
from markovkit.chains.model import Model, start_law
from markovkit.chains.results import Number, Numbers, StateValues
from markovkit.chains.rewards import RewardLike, Rewards, RewardTable, read
from markovkit.chains.states import Start, Target, shown
from markovkit.chains.symbolic import SymbolicRates
from markovkit.errors import InputError
from markovkit.machine import require_memory
from markovkit.matrix.rates import Rates
from markovkit.matrix.structure import Structure
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.rationals import to_fraction

Answer: TypeAlias = "Number | StateValues[Number]"
"""One number for a start, or a number for each state."""


def _starts(model: Model, start: Start) -> Starts:
    if isinstance(start, int | str | tuple) and (index := model.names.find(start)) is not None:
        return Starts(np.array([index]))
    return Starts.of(start_law(model, start))


def _by_start(
    model: Model,
    formula: Formula,
    start: Start | None,
    exact: bool,
    rtol: float,
    solves: int = 1,
    rows: np.ndarray | None = None,
) -> Answer:
    """Without a start, the answer covers `rows`, by default all."""
    if start is not None:
        return evaluate(model.matrix, formula, _starts(model, start), exact, rtol, solves)[0]
    rows = np.arange(model.graph.size) if rows is None else rows
    numbers = evaluate(model.matrix, formula, Starts(rows), exact, rtol, solves)
    return StateValues(model.names, numbers, rows)


def avoided(model: Model, avoid: Target | None) -> np.ndarray | None:
    return None if avoid is None else model.names.mask(avoid, "state to avoid")


def reward_table(model: Model, given: RewardLike) -> RewardTable:
    """Text is the first that fits: a reward's name, a label, a variable, a condition, a number."""
    names = model.names
    for own in model.rewards.values():
        if given is own:
            return own
    if isinstance(given, str):
        if given in model.rewards:
            return model.rewards[given]
        if given in model.reward_names:  # a label of the same name must not stand in for it
            raise InputError(
                f"the reward {shown(given)} was not kept when this chain was made from another: "
                "jump_chain and uniformised keep none, and lump only those on states that are "
                "constant on each block"
            )
        if given in names.labels:
            return read(names, np.isin(np.arange(model.graph.size), names.labels[given]), None)
        if given in names.variables:
            return read(names, names.variables[given], None)
        if conditions.is_condition(given, names.variables):
            return read(names, names.mask(given), None)
        try:
            to_fraction(given)
        except InputError:
            raise InputError(
                f"unknown reward {shown(given)}: the chain has the rewards "
                f"{shown(list(model.rewards))} and the labels {shown(list(names.labels))}"
            ) from None
    return read(names, given, model.matrix)


def read_rewards(model: Model, given: RewardLike) -> Rewards:
    return Rewards(model.names, reward_table(model, given), model.matrix)


# Hitting


def hitting_probability(
    model: Model,
    target: Target,
    start: Start | None,
    avoid: Target | None,
    exact: bool,
    rtol: float,
) -> Answer:
    mask = model.names.mask(target)
    formula = partial(hitting.probability, target=mask, avoid=avoided(model, avoid))
    return _by_start(model, formula, start, exact, rtol)


def hitting_moment(
    model: Model,
    order: int,
    target: Target,
    start: Start | None,
    avoid: Target | None,
    conditional: bool,
    exact: bool,
    rtol: float,
) -> Answer:
    if not (isinstance(order, Integral) and 1 <= order <= hitting.MAX_ORDER):
        raise InputError(f"order must be a whole number from 1 to {hitting.MAX_ORDER}")
    moment = partial(hitting.moment, order=order)
    formula, rows = _of_time(model, moment, target, start, avoid, conditional)
    return _by_start(model, formula, start, exact, rtol, order + 2 if conditional else order, rows)


def hitting_variance(
    model: Model,
    target: Target,
    start: Start | None,
    avoid: Target | None,
    conditional: bool,
    exact: bool,
    rtol: float,
) -> Answer:
    formula, rows = _of_time(model, hitting.variance, target, start, avoid, conditional)
    return _by_start(model, formula, start, exact, rtol, 50, rows)  # room for terms to cancel


def _of_time(
    model: Model,
    formula: Formula,
    target: Target,
    start: Start | None,
    avoid: Target | None,
    conditional: bool,
) -> tuple[Formula, np.ndarray | None]:
    """The formula for this T, and the states at which its condition can hold."""
    mask, barred = model.names.mask(target), avoided(model, avoid)
    formula = partial(formula, target=mask, avoid=barred, conditional=conditional)
    if start is not None or not conditional:
        return formula, None
    return formula, np.flatnonzero(Structure(model.graph, barred).can_reach(mask))


def absorption_probabilities(
    model: Model, start: Start | None, exact: bool, rtol: float
) -> list[Answer]:
    classes, size = model.structure.classes(closed_only=True), model.graph.size
    if start is None:
        job = f"A table of {size:,} states by {classes.count:,} classes"
        require_memory(32 * size * classes.count, job, "Give a start.")
        ends = (classes.block == block for block in range(classes.count))
        return [hitting_probability(model, end, None, None, exact, rtol) for end in ends]
    formula = partial(long_run.absorption, classes=classes)
    chances = evaluate(model.matrix, formula, _starts(model, start), exact, rtol)
    return [chances[block] for block in range(classes.count)]


def expected_visits(
    model: Model, start: Start, target: Target, exact: bool, rtol: float
) -> StateValues[Number]:
    formula = partial(hitting.visits, target=model.names.mask(target))
    numbers = evaluate(model.matrix, formula, _starts(model, start), exact, rtol)
    return StateValues(model.names, numbers)


def expected_reward(
    model: Model, given: RewardLike, target: Target, start: Start | None, exact: bool, rtol: float
) -> Answer:
    rewards = read_rewards(model, given)
    formula = partial(hitting.reward, target=model.names.mask(target), rewards=rewards)
    return _by_start(model, formula, start, exact, rtol, rewards.margin)


def return_time(model: Model, state: object, exact: bool, rtol: float) -> Answer:
    formula = partial(long_run.return_times, structure=model.structure)
    if state is None:
        return _by_start(model, formula, None, exact, rtol, 2)
    return evaluate(model.matrix, formula, _one(model, state), exact, rtol, 2)[0]


def return_probability(model: Model, state: object, exact: bool, rtol: float) -> Number:
    return evaluate(model.matrix, hitting.return_probability, _one(model, state), exact, rtol)[0]


def _one(model: Model, state: object) -> Starts:
    return Starts(np.array([model.names.index(state)]))


def certify(
    model: Model,
    path: str | PathLike[str],
    quantity: str,
    target: Target,
    start: Start,
    avoid: Target | None,
    rtol: float,
) -> Bounds:
    from markovkit.chains import certificate

    matrix, law = matrices.numeric(model.matrix), start_law(model, start)
    masks = model.names.mask(target), avoided(model, avoid)
    return certificate.certify(
        path, matrix, model.names.states, law, *masks, quantity=quantity, rtol=rtol
    )


# The long run


def stationary_distributions(model: Model, exact: bool, rtol: float) -> list[StateValues[Number]]:
    classes = model.structure.classes(closed_only=True)
    formula = partial(long_run.stationary_laws, classes=classes)
    numbers, cuts = evaluate(model.matrix, formula, None, exact, rtol, 2), classes.starts.tolist()
    spans = [slice(first, end) for first, end in zip(cuts, cuts[1:])]
    return [
        StateValues(model.names, numbers.take(span), classes.members[span], padded=True)
        for span in spans
    ]


def stationary_distribution(model: Model, exact: bool, rtol: float) -> StateValues[Number]:
    if (count := model.structure.closed.sum()) > 1:
        raise InputError(
            f"the chain has {count:,} closed classes, each with its own stationary law; "
            "use stationary_distributions() or limiting_distribution(start)"
        )
    return stationary_distributions(model, exact, rtol)[0]


def limiting_distribution(
    model: Model, start: Start, exact: bool, rtol: float
) -> StateValues[Number]:
    numbers = evaluate(model.matrix, long_run.limit, _starts(model, start), exact, rtol, 3)
    return StateValues(model.names, numbers)


def average_reward(
    model: Model, given: RewardLike, start: Start | None, exact: bool, rtol: float
) -> Answer:
    rewards = read_rewards(model, given)
    formula = partial(long_run.average_reward, rewards=rewards)
    return _by_start(model, formula, start, exact, rtol, 3 * rewards.margin)


def kemeny_constant(model: Model, exact: bool, rtol: float) -> Number:
    """For rates it is the uniformised chain's over its rate, as each mean hitting time is."""
    if model.structure.count > 1:
        raise InputError(
            "Kemeny's constant needs an irreducible chain, but this one has "
            f"{model.structure.count:,} communicating classes"
        )
    matrix, rate = model.matrix, None
    if isinstance(matrix, Rates | SymbolicRates):
        matrix, rate = matrices.uniformised(matrix)

    def formula(arithmetic: Arithmetic[Vector], _: None) -> Numbers:
        steps = kemeny(arithmetic, None, model.structure.classes(), rtol)
        if rate is not None:
            steps.values = cast(Vector, steps.values) / arithmetic.constant(rate)
        return steps

    return evaluate(matrix, formula, None, exact, rtol, 10 * model.graph.size)[0]
