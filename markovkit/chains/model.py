"""What a `Chain` holds, and the chains that are made from one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np

from markovkit.chains import inputs, lumping, matrices, rewards
from markovkit.chains.display import number_text, preview
from markovkit.chains.exported_orbits import ExportedOrbits, is_marked
from markovkit.chains.matrices import Entry, Matrix
from markovkit.chains.rates_input import read_rates
from markovkit.chains.rewards import RewardLike, RewardTable
from markovkit.chains.rows import to_weights
from markovkit.chains.states import Labels, Names, OrbitStates, Start, State, shown
from markovkit.chains.symbolic import SymbolicMatrix, SymbolicRates, has_symbols, to_symbolic
from markovkit.errors import InputError
from markovkit.matrix.rates import Rates
from markovkit.matrix.structure import Partition, Structure
from markovkit.matrix.vectors import ExactVector
from markovkit.matrix.weights import Weights
from markovkit.matrix.whole_rows import select_rows
from markovkit.notebooks import html_table
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.rationals import to_fraction

NamedRewards: TypeAlias = Mapping[str, RewardLike] | None


@dataclass(eq=False)
class Model:
    """A matrix, the names of its states, and its named rewards.

    `reward_names` are those of the chains that it was made from, which it may not have kept.
    """

    matrix: Matrix
    names: Names
    rewards: dict[str, RewardTable] = field(default_factory=dict)
    reward_names: frozenset[str] = frozenset()
    gaps: dict[float, Bounds] = field(default_factory=dict)  # spectral gaps so far, by rtol

    @property
    def graph(self) -> Weights:
        return matrices.graph(self.matrix)

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.graph)

    @cached_property
    def stepped(self) -> tuple[Weights, Fraction | None]:
        """The chain itself and no rate, or else the uniformised chain and its rate."""
        matrix = matrices.numeric(self.matrix)
        return matrix.uniformised() if isinstance(matrix, Rates) else (matrix, None)


def named(
    matrix: Matrix, states: Sequence[State] | None, labels: Labels, given: NamedRewards = None
) -> Model:
    names = Names(range(matrices.graph(matrix).size) if states is None else states, labels)
    if given is not None and not (
        isinstance(given, Mapping) and all(isinstance(name, str) for name in given)
    ):
        raise InputError("rewards maps names to rewards, as in rewards={'cost': {state: 2}}")
    tables = {name: rewards.read(names, reward, matrix) for name, reward in (given or {}).items()}
    return Model(matrix, names, tables)


def read(source: object, states: Iterable[State] | None, rates: bool = False) -> inputs.Table:
    """Orbits that were exported stay orbits."""
    table = inputs.read(source, states, rates)
    return table._replace(states=ExportedOrbits(table.states)) if is_marked(source) else table


def from_steps(
    table: inputs.Table, normalize: bool, labels: Labels, given: NamedRewards = None
) -> Model:
    entries, states = table
    convert = to_symbolic if has_symbols(entries.values) else to_weights
    return named(convert(entries, normalize), states, labels, given)


def from_rates(table: inputs.Table, labels: Labels, given: NamedRewards = None) -> Model:
    entries, states = table
    return named(read_rates(entries), states, labels, given)


def start_law(model: Model, start: Start) -> Weights:
    """A state or a distribution, as a single row of weights."""
    law = to_weights(inputs.read_start(model.names, start))
    if len(np.unique(law.indices)) < len(law.indices):  # two names for one state
        return Weights.from_rows([law.whole_row(0)])
    return law


def periods(model: Model, rows: np.ndarray) -> list[int]:
    """In continuous time a state can be held for any time, so each period is 1."""
    if matrices.is_continuous(model.matrix):
        return [1] * len(rows)
    return model.structure.periods[model.structure.component[rows]].tolist()


def summary(model: Model) -> str:
    still = np.count_nonzero(~matrices.fires(model.matrix))  # their loops are no transitions
    states = "orbits as states" if isinstance(model.names.states, OrbitStates) else "states"
    kind = "rates" if matrices.is_continuous(model.matrix) else "transitions"
    if matrices.is_symbolic(model.matrix):
        kind = f"symbolic {kind}"
    return f"Chain({model.graph.size:,} {states}, {model.graph.transitions - still:,} {kind})"


def to_html(model: Model) -> str:
    """The first and last few states, each with its first few successors."""
    states = model.names.states
    sizes = states.orbit_sizes if isinstance(states, OrbitStates) else ()

    def line(state: int) -> list[str]:
        row = sorted(matrices.row(model.matrix, state).items())
        moves = [f"{shown(states[column])}: {number_text(value)}" for column, value in row[:6]]
        if len(row) > 6:
            moves.append(f"... ({len(row):,} in all)")
        size = [number_text(Fraction(int(sizes[state])))] if len(sizes) else []
        return [shown(states[state]), *size, ", ".join(moves)]

    entries = "rates" if matrices.is_continuous(model.matrix) else "probabilities"
    header = [model.names.kind, "size", entries] if len(sizes) else [model.names.kind, entries]
    return html_table(header, preview(len(states), 12, line), summary(model))


# Chains that are made from another


def jump_chain(model: Model) -> Model:
    return _with_matrix(model, matrices.continuous(model.matrix).jump)


def uniformised(model: Model, rate: object) -> tuple[Model, Entry]:
    steps, rate = matrices.uniformised(matrices.continuous(model.matrix), rate)
    return _with_matrix(model, steps), rate


def _with_matrix(model: Model, matrix: Matrix) -> Model:
    names = Names(model.names.states)
    names.labels, names.variables = dict(model.names.labels), dict(model.names.variables)
    return _made_from(model, matrix, names, {})


def _made_from(old: Model, matrix: Matrix, names: Names, kept: dict[str, RewardTable]) -> Model:
    return Model(matrix, names, kept, old.reward_names.union(old.rewards))


def canonical_form(model: Model) -> Model:
    structure, old = model.structure, model.names
    transient = np.flatnonzero(~structure.recurrent)
    order = np.append(transient, structure.classes(closed_only=True).members)
    names, places = Names(old.reordered(order)), order.argsort()
    names.labels = {name: np.sort(places[rows]) for name, rows in old.labels.items()}
    names.variables = {name: values[order] for name, values in old.variables.items()}
    entries = select_rows(model.graph, order)[1]
    tables = {
        name: RewardTable(_take(table.states, order), _take(table.transitions, entries))
        for name, table in model.rewards.items()
    }
    return _made_from(model, matrices.reordered(model.matrix, order), names, tables)


def _take(vector: ExactVector | None, indices: np.ndarray) -> ExactVector | None:
    return None if vector is None else vector.take(indices)


def lump(model: Model, partition: lumping.Blocks) -> Model:
    """Labels, variables and rewards on states are kept if they are constant on each block."""
    old = model.names
    blocks, keys = lumping.read_partition(old, partition)
    if witness := lumping.witness(model.matrix, old, blocks):
        raise InputError(f"the partition does not lump the chain: {witness}")
    names = Names(tuple(keys) if keys else old.grouped(blocks))
    for label, rows in old.labels.items():
        inside = np.bincount(blocks.block[rows], minlength=blocks.count)
        if ((inside == 0) | (inside == blocks.sizes)).all():
            names.labels[label] = np.flatnonzero(inside)
    for name, values in old.variables.items():
        if _is_constant(values, blocks):
            names.variables[name] = values[blocks.firsts]
    tables = {
        name: RewardTable(table.states.take(blocks.firsts))
        for name, table in model.rewards.items()
        if table.states is not None
        and table.transitions is None
        and _is_constant(table.states.values[table.states.codes], blocks)
    }
    matrix = lumping.quotient(model.matrix, blocks.firsts, blocks.block, np.arange(blocks.count))
    return _made_from(model, matrix, names, tables)


def _is_constant(values: np.ndarray, blocks: Partition) -> bool:
    return bool((values == values[blocks.firsts][blocks.block]).all())


def coarsest_lumping(model: Model, keep: Iterable[object]) -> Partition:
    kept = [model.names.select(target) for target in keep] or model.names.labels.values()
    if not kept:
        raise InputError("name the states to keep apart, or the answer is a single block")
    return lumping.coarsest(model.matrix, kept)


def subs(model: Model, values: Mapping[State, object]) -> Model:
    old = model.matrix
    if not isinstance(old, SymbolicMatrix | SymbolicRates):
        raise InputError("this chain has no symbols")
    put = matrices.field_of(old).substitution(values)
    ratios = (matrices.ratios(old, state) for state in range(model.graph.size))
    rows = [{column: put(ratio) for column, ratio in row.items()} for row in ratios]
    table = inputs.from_rows(rows, model.names.states)
    if isinstance(old, SymbolicRates):
        for i, row in enumerate(rows):  # a negative diagonal would be read as a generator's
            if i in row and row[i].is_negative:
                raise InputError(f"{table.entries.place(i, i)} is negative: {row[i]}")
        new = _with_matrix(model, read_rates(table.entries))
    else:
        new = _with_matrix(model, from_steps(table, False, None).matrix)
    for name, reward in model.rewards.items():
        moved = None
        if reward.transitions is not None:
            moved = rewards.moved(_put_in(reward.transitions, values), model.graph, new.matrix)
        states = None if reward.states is None else _put_in(reward.states, values)
        new.rewards[name] = RewardTable(states, moved)
    return new


def _put_in(vector: ExactVector, values: Mapping[State, object]) -> ExactVector:
    from sympy import Expr, Rational

    by_name = {
        str(key): value
        if isinstance(value, Expr) and not value.is_Number
        else Rational(to_fraction(value))
        for key, value in values.items()
    }
    amounts = vector.values.tolist()
    for k, amount in enumerate(amounts):
        if isinstance(amount, Expr):
            amounts[k] = amount.xreplace({s: by_name.get(str(s), s) for s in amount.free_symbols})
    return rewards.exact(amounts, lambda _: "a reward").take(vector.codes)
