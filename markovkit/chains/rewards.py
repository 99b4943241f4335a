"""Rewards, of either sign. A state's is earned in each step or unit of time spent there, and a
transition's each time that it fires. A rate from a state to itself fires too.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias, TypeGuard

import numpy as np

from markovkit.chains import matrices
from markovkit.chains.arithmetic import Arithmetic, Vector
from markovkit.chains.matrices import Matrix
from markovkit.chains.rows import repeats
from markovkit.chains.states import (
    Keyed,
    Names,
    OrbitStates,
    Real,
    StateFunction,
    is_list,
    shown,
)
from markovkit.chains.symbolic import is_zero
from markovkit.errors import InputError
from markovkit.matrix.vectors import ExactVector
from markovkit.matrix.weights import Weights
from markovkit.numbers.rationals import to_fraction

StateRewards: TypeAlias = Keyed | Iterable[Real] | StateFunction | Real
TransitionRewards: TypeAlias = Keyed | Callable[..., object] | Iterable[Iterable[Real]] | Real


@dataclass(frozen=True)
class Reward:
    """A reward on states, on transitions, or on both.

    `states` is a mapping from states or labels (0 elsewhere), a list, a function or one number.
    `transitions` is a mapping from pairs (state, successor), a function of the two, a square
    matrix or one number.

    >>> from markovkit import Chain
    >>> cost = Reward(states={0: 1}, transitions={(0, 1): 10})
    >>> Chain([["1/2", "1/2"], [0, 1]]).expected_reward(cost, target=1, start=0, exact=True)
    Fraction(12, 1)
    """

    states: StateRewards | None = None
    transitions: TransitionRewards | None = None


@dataclass(frozen=True)
class RewardTable:
    """A reward as one chain holds it: by row, and by entry of the chain's `graph`."""

    states: ExactVector | None = None
    transitions: ExactVector | None = None

    def __repr__(self) -> str:
        parts = [name for name in ("states", "transitions") if getattr(self, name) is not None]
        return f"<reward on {' and '.join(parts) or 'nothing'}>"


RewardLike: TypeAlias = Reward | RewardTable | StateRewards


class Rewards:
    """What each state earns in a step or a unit of time, with its transitions' rewards folded in.

    `matrix` is needed only for rewards on transitions.
    """

    def __init__(self, names: Names, given: RewardLike, matrix: Matrix | None = None) -> None:
        table = given if isinstance(given, RewardTable) else read(names, given, matrix)
        self._states = table.states or ExactVector.constant(0, len(names.states))
        self._transitions, self._matrix = table.transitions, matrix
        # Solves are made this much tighter, which leaves room for gains and losses to cancel.
        self.margin = 50 if self.earns(-1).any() else 1

    def earns(self, sign: int) -> np.ndarray:
        """A mask of the states with a reward of this sign, their own or a transition's."""
        mask = self._states.signs() == sign
        if self._transitions is not None and self._matrix is not None:
            mask[matrices.graph(self._matrix).sources()[self._transitions.signs() == sign]] = True
        return mask

    def parts(self, arithmetic: Arithmetic[Vector]) -> list[Vector]:
        """r_i + q_i·Σ_j P_ij·r_ij, split as by `Arithmetic.parts`."""
        parts = arithmetic.parts(self._states)
        if self._transitions is None or self._matrix is None:
            return parts
        own = arithmetic.on(self._matrix)  # the caller's may be that of the uniformised chain
        entries = np.flatnonzero(self._transitions.signs())
        chances, sources = own.chances(entries), own.graph.sources()[entries]
        for k, amounts in enumerate(own.parts(self._transitions.take(entries))):
            earned = own.sums(chances * amounts, sources, own.size)
            if own.is_continuous:
                earned = earned * own.rates
            if k < len(parts):
                parts[k] = parts[k] + earned
            else:
                parts.append(earned)
        return parts


def read(names: Names, given: RewardLike, matrix: Matrix | None) -> RewardTable:
    """A float means its shortest decimal."""
    if isinstance(given, RewardTable):
        raise InputError(
            "this reward belongs to another chain, which holds it by row; give it by state"
        )
    if not isinstance(given, Reward):
        return RewardTable(_by_state(names, given))
    states = None if given.states is None else _by_state(names, given.states)
    if given.transitions is None:
        return RewardTable(states)
    if matrix is None:
        raise InputError("this question takes rewards on states only")
    return RewardTable(states, _by_transition(names, given.transitions, matrix))


def on_transitions(
    graph: Weights,
    sources: np.ndarray,
    targets: np.ndarray,
    amounts: ExactVector,
    fires: np.ndarray | None = None,
    name: Callable[[int], object] = int,
) -> ExactVector:
    """From rewards on pairs of rows to a reward for each entry of `graph`, 0 where none is given.

    Off the mask `fires`, a state's loop is no transition. `name` names a row in a message.
    """
    keys = sources.astype(np.int64) << 32 | targets
    order = keys.argsort(kind="stable")
    keys = np.append(keys[order], np.iinfo(np.int64).max)

    def fault(place: int, problem: str) -> InputError:
        source, target = (shown(name(int(ends[order[place]]))) for ends in (sources, targets))
        return InputError(f"the reward from state {source} to state {target} {problem}")

    if (repeated := keys[1:] == keys[:-1]).any():
        raise fault(int(repeated.argmax()), "is given twice")
    entries = _keys(graph)
    places = keys.searchsorted(entries)
    is_given = keys[places] == entries
    if fires is not None:
        is_given &= fires[graph.sources()]
    unused = amounts.signs()[order] != 0
    unused[places[is_given]] = False
    if unused.any():
        raise fault(int(unused.argmax()), "is on a transition that the chain does not have")
    zero = len(amounts.values)
    codes = np.where(is_given, np.append(amounts.codes[order].astype(np.int64), zero)[places], zero)
    return ExactVector(np.append(amounts.values, 0), codes)


def moved(amounts: ExactVector, old: Weights, new: Matrix) -> ExactVector:
    """Rewards on the entries of `old`, for a matrix that may have lost some of its transitions."""
    keys, entries = np.unique(_keys(old), return_index=True)
    entries = entries[np.isin(keys, _firing_keys(new))]
    sources, targets = old.sources()[entries], old.indices[entries]
    return on_transitions(matrices.graph(new), sources, targets, amounts.take(entries))


def _keys(graph: Weights) -> np.ndarray:
    """Each entry's row and column in one integer."""
    return graph.sources() << 32 | graph.indices


def _firing_keys(matrix: Matrix) -> np.ndarray:
    graph = matrices.graph(matrix)
    return np.unique(_keys(graph)[matrices.fires(matrix)[graph.sources()]])


def _by_state(names: Names, given: StateRewards) -> ExactVector:
    size = len(names.states)
    values: Iterable[object]
    if isinstance(given, Keyed):
        values = _spread(names, given)
    elif _is_function(given):
        values = names.evaluate(given, "reward")
    elif isinstance(given, str) or not isinstance(given, Iterable):
        return exact([given], lambda _: "the reward").take(np.zeros(size, np.int32))
    elif isinstance(given, set | frozenset):
        raise InputError("a set has no order; give a list of rewards, or a mapping from states")
    else:
        values = given
    listed = values if isinstance(values, np.ndarray) else list(values)
    if getattr(listed, "ndim", 1) != 1 or len(listed) != size:
        raise InputError(f"rewards must have one number for each of the {size} states")
    return exact(listed, lambda row: f"the reward of state {shown(names.states[row])}")


def _spread(names: Names, given: Keyed) -> list[object]:
    rewards: dict[int, object] = {}
    for key, value in given.items():
        if isinstance(key, tuple) and names.find(key) is None and key not in names.labels:
            raise InputError(
                f"{shown(key)} in the rewards is not a state; give rewards on transitions as "
                "Reward(transitions=...), and name a set of states by a label"
            )
        for index in names.select(key, "state in the rewards").tolist():
            if (first := rewards.setdefault(index, value)) is not value and first != value:
                raise InputError(
                    f"state {shown(names.states[index])} is given two rewards, {shown(first)} and "
                    f"{shown(value)}; give each state one, or use a function"
                )
    return [rewards.get(index, 0) for index in range(len(names.states))]


def _by_transition(names: Names, given: TransitionRewards, matrix: Matrix) -> ExactVector:
    graph, fires = matrices.graph(matrix), matrices.fires(matrix)
    if isinstance(names.states, OrbitStates):
        raise InputError(
            "the states are orbits, and a step between two configurations of one orbit looks like "
            "a stay; rewards on transitions need the chain that is not lumped"
        )
    if isinstance(given, Keyed):
        pairs, values = [], []
        for pair, value in given.items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise InputError(f"a transition is a pair (state, successor), not {shown(pair)}")
            pairs.append([names.index(state, "state in the rewards") for state in pair])
            values.append(value)
        sources, targets = np.array(pairs, np.int64).reshape(-1, 2).T
    else:
        keys = _firing_keys(matrix)
        sources, targets = keys >> 32, keys & (2**32 - 1)
        if _is_function(given):
            values = list(map(given, names.at(sources), names.at(targets)))
        elif not is_list(given):
            values = [given] * len(keys)
        elif (square := np.asarray(given, object)).shape == (graph.size, graph.size):
            values = square[sources, targets].tolist()
        else:
            raise InputError(f"a matrix of rewards must be dense, and {graph.size} by {graph.size}")

    def place(k: int) -> str:
        source, target = map(shown, names.at(np.array([sources[k], targets[k]])))
        return f"the reward from state {source} to state {target}"

    amounts = exact(values, place)
    return on_transitions(graph, sources, targets, amounts, fires, names.states.__getitem__)


def _is_function(value: object) -> TypeGuard[Callable[..., object]]:
    """A SymPy symbol can be called too."""
    return callable(value) and not hasattr(value, "free_symbols")


def _zero_or_formula(formula: object) -> object:
    """A zero in disguise would count as a loss, since it is not known to be positive."""
    with suppress(InputError):  # it may still be decided once its symbols have values
        return 0 if is_zero(formula) else formula
    return formula


def exact(values: list[object] | np.ndarray, place: Callable[[int], str]) -> ExactVector:
    """Equal values are converted once. `place(k)` names value k in a message."""
    if isinstance(values, list) and set(map(type, values)) <= {float}:
        values = np.array(values, np.float64)
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        if values.dtype.kind != "f" and np.abs(values.astype(np.float64)).max() < 2**53:
            values = values.astype(np.float64)
        if values.dtype == np.float64 and np.isfinite(values).all():
            return ExactVector(*np.unique(values, return_inverse=True))
    codes, firsts = repeats(values)
    numbers = []
    for k in firsts.tolist():
        value = bool(values[k]) if isinstance(values[k], np.bool_) else values[k]
        if hasattr(value, "free_symbols") and not getattr(value, "is_Number", False):
            numbers.append(_zero_or_formula(value))
            continue
        try:
            numbers.append(to_fraction(value))
        except InputError:  # naming the place is slow, so it waits for a fault
            to_fraction(value, place(k))
    return ExactVector.of(numbers, codes)
