"""First passage. T is the first time t ≥ 0 at which the chain is in the target, or infinity if
before that it is in a state to avoid.

Whether an answer is 0, 1 or infinite is read from the graph before anything is solved. The
formulas are those of Lemma 20, in the notation of `arithmetic`.
"""

import math

import numpy as np

from markovkit.chains.answers import Starts
from markovkit.chains.arithmetic import Arithmetic, Rows, Vector
from markovkit.chains.results import Numbers
from markovkit.chains.rewards import Rewards
from markovkit.errors import InputError
from markovkit.matrix.structure import Structure

MAX_ORDER = 50


def probability(
    arithmetic: Arithmetic[Vector],
    starts: Starts,
    target: np.ndarray,
    avoid: np.ndarray | None = None,
) -> Numbers:
    """P(T < ∞)."""
    possible, sure = arithmetic.reach(target, avoid, starts.roots)
    if not (can_miss := starts.meet(~sure)).any():
        return Numbers(arithmetic.integers(~can_miss))
    chance = _chance(arithmetic, possible, sure, starts.at)
    return arithmetic.probabilities(starts.average(arithmetic, chance))


def _chance(
    arithmetic: Arithmetic[Vector], possible: np.ndarray, sure: np.ndarray, at: Rows = None
) -> Vector:
    certain, inside = sure if at is None else sure[at], possible & ~sure
    if not (inside if at is None else inside[at]).any():
        return arithmetic.integers(certain)
    chance = arithmetic.exit_probability(inside, sure, at)
    chance[certain] = arithmetic.integers(certain[certain])
    return chance


def return_probability(arithmetic: Arithmetic[Vector], starts: Starts) -> Numbers:
    """The chance of hitting the one start again after a step; in continuous time, after leaving."""
    graph, state = arithmetic.graph, starts.at[0]
    entries = np.arange(graph.indptr[state], graph.indptr[state + 1])
    if arithmetic.is_continuous:
        entries = entries[graph.indices[entries] != state]
    if not len(entries):
        return Numbers(arithmetic.integers(np.zeros(1)))
    onward = graph.indices[entries]
    possible, sure = arithmetic.reach(np.arange(graph.size) == state, None, onward)
    if sure[onward].all():
        return Numbers(arithmetic.integers(np.ones(1)))
    steps = arithmetic.chances(entries)
    returns = steps * _chance(arithmetic, possible, sure)[onward]
    return arithmetic.probabilities(arithmetic.total(returns) / arithmetic.total(steps))


def moment(
    arithmetic: Arithmetic[Vector],
    starts: Starts,
    target: np.ndarray,
    order: int = 1,
    conditional: bool = False,
    avoid: np.ndarray | None = None,
) -> Numbers:
    """E[T^order], or the same given T < ∞."""
    moments, infinite = _moments(arithmetic, starts, target, order, conditional, avoid)
    return Numbers(moments[-1], infinite=infinite)


def variance(
    arithmetic: Arithmetic[Vector],
    starts: Starts,
    target: np.ndarray,
    conditional: bool = False,
    avoid: np.ndarray | None = None,
) -> Numbers:
    (mean, square), infinite = _moments(arithmetic, starts, target, 2, conditional, avoid)
    spread = arithmetic.difference(square, mean * mean)
    spread.infinite = infinite
    return spread


def _moments(
    arithmetic: Arithmetic[Vector],
    starts: Starts,
    target: np.ndarray,
    order: int,
    conditional: bool,
    avoid: np.ndarray | None,
) -> tuple[list[Vector], np.ndarray | None]:
    """E[T^k] for k = 1, ..., order, and a mask of where they are infinite instead."""
    possible, sure = arithmetic.reach(target, avoid, starts.roots)
    infinite = None if conditional else starts.meet(~sure)
    if conditional and not starts.meet(possible).all():
        raise InputError("the target cannot be reached from this start, so there is no such time")
    if infinite is not None and infinite.all():
        return [arithmetic.integers(~infinite)] * order, infinite
    in_doubt = conditional and (possible != sure).any()
    inside = (possible if in_doubt else sure) & ~target
    chance = _chance(arithmetic, possible, sure) if in_doubt else None
    moments: list[Vector] = []
    for k in range(1, order + 1):
        rate = _growth(arithmetic, inside, chance, moments) if moments else chance
        moments.append(arithmetic.accumulate(inside, rate, starts.at if k == order else None))
    found = [moment[starts.at] for moment in moments[:-1]] + moments[-1:]
    found = [starts.average(arithmetic, moment) for moment in found]
    if conditional and not sure[starts.at].all():
        reached = arithmetic.integers(sure[starts.at]) if chance is None else chance[starts.at]
        found = [moment / starts.average(arithmetic, reached) for moment in found]
    return found, infinite


def _growth(
    arithmetic: Arithmetic[Vector], inside: np.ndarray, chance: Vector | None, moments: list[Vector]
) -> Vector:
    """What M_k = E[T^k; T < ∞] gains in a unit of time, given M_1, ..., M_(k−1).

    For rates it is k·M_(k−1). For steps it is M_0 + P·Σ_{0<j<k} C(k, j)·M_j.
    """
    k = len(moments) + 1
    if arithmetic.is_continuous:
        return moments[-1] * arithmetic.constant(k)
    terms = [moment * arithmetic.constant(math.comb(k, j)) for j, moment in enumerate(moments, 1)]
    onward = arithmetic.step(sum(terms[1:], terms[0]))
    return onward + (arithmetic.integers(inside) if chance is None else chance)


def reward(
    arithmetic: Arithmetic[Vector], starts: Starts, target: np.ndarray, rewards: Rewards
) -> Numbers:
    """The mean reward before T. A closed class that misses the target collects for ever."""
    _, inside = arithmetic.reach(target, None, starts.at)
    endless = np.zeros(arithmetic.size, bool)
    if not inside[starts.at].all():
        halted = Structure(arithmetic.graph, target, starts.at)
        trapped = halted.recurrent & ~target
        if (trapped & rewards.earns(-1)).any():
            raise InputError(
                "the expected reward does not converge: the chain can miss the target for ever, "
                "among states with negative rewards"
            )
        endless = halted.can_reach(trapped & rewards.earns(1))
        inside = halted.reached & ~halted.recurrent & ~endless
    inside = inside & ~target
    totals = [arithmetic.accumulate(inside, part, starts.at) for part in rewards.parts(arithmetic)]
    net = arithmetic.net([starts.average(arithmetic, total) for total in totals])
    net.infinite = starts.meet(endless)
    return net


def visits(arithmetic: Arithmetic[Vector], starts: Starts, target: np.ndarray) -> Numbers:
    """The mean time before T that is spent in each state: start·N visits."""
    halted = Structure(arithmetic.graph, target, starts.at)
    inside = halted.reached & ~halted.recurrent
    counts = arithmetic.solve(inside, starts.vector(arithmetic), left=True)
    return Numbers(arithmetic.per_visit(counts), infinite=halted.recurrent & ~target)
