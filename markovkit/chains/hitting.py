"""First passage. T is the first time t ≥ 0 at which the chain is in the target.

Q is the matrix among the states that are still under way, and N = (I − Q)⁻¹. Whether an answer
is 0, 1 or infinite is read from the graph before anything is solved.
"""

import math
from typing import Any

import numpy as np

from markovkit.chains.answers import Starts
from markovkit.chains.arithmetic import Arithmetic
from markovkit.chains.results import Numbers
from markovkit.chains.rewards import Rewards
from markovkit.errors import InputError
from markovkit.matrix.structure import Structure


def outlook(arithmetic: Arithmetic, target: np.ndarray, starts: Starts) -> tuple[Any, Any]:
    """Masks of the states, among those reached, from which T can be finite, and surely is."""
    halted = Structure(arithmetic.graph, target, starts.at)
    doubtful = halted.can_reach(halted.recurrent & ~target)
    sure = halted.reached & ~doubtful
    return halted.can_reach(target) if doubtful.any() else sure, sure


def _chance(arithmetic: Arithmetic, possible: Any, sure: Any, at: Any = None) -> Any:
    """P(T < ∞) = N·P·1_sure on the states in doubt."""
    certain, inside = sure if at is None else sure[at], possible & ~sure
    if not inside.any():
        return arithmetic.whole(certain)
    chance = arithmetic.solve(inside, arithmetic.step(arithmetic.whole(sure)), at)
    chance[certain] = arithmetic.whole(certain[certain])
    return chance


def probability(arithmetic: Arithmetic, starts: Starts, target: np.ndarray) -> Numbers:
    possible, sure = outlook(arithmetic, target, starts)
    if not (doubtful := starts.meet(~sure)).any():
        return Numbers(arithmetic.whole(~doubtful))
    chance = _chance(arithmetic, possible, sure, starts.at)
    return arithmetic.probabilities(starts.average(arithmetic, chance))


def return_probability(arithmetic: Arithmetic, starts: Starts) -> Numbers:
    """The chance of hitting the one start again after a first step."""
    graph, target = arithmetic.graph, np.zeros(arithmetic.graph.size, bool)
    target[starts.at] = True
    onward = graph.indices[graph.indptr[starts.at[0]] : graph.indptr[starts.at[0] + 1]]
    possible, sure = outlook(arithmetic, target, Starts(onward))
    if sure[onward].all():
        return Numbers(arithmetic.whole(np.ones(1)))
    return arithmetic.probabilities(arithmetic.step(_chance(arithmetic, possible, sure))[starts.at])


def _moments(
    arithmetic: Arithmetic, starts: Starts, target: np.ndarray, order: int, conditional: bool
) -> tuple[list[Any], np.ndarray | None]:
    """E[T^k] for k = 1, ..., order, and a mask of where they are infinite instead.

    M_k = E[T^k; T < ∞] obeys M_k = N·(M_0 + P·Σ_{0<j<k} C(k, j)·M_j), which has no subtraction.
    """
    possible, sure = outlook(arithmetic, target, starts)
    infinite = None if conditional else starts.meet(~sure)
    if conditional and not starts.meet(possible).all():
        raise InputError("the target cannot be reached from this start, so there is no such time")
    if infinite is not None and infinite.all():
        return [arithmetic.whole(~infinite)] * order, infinite
    weighted = conditional and (possible != sure).any()
    inside = (possible if weighted else sure) & ~target
    chance = _chance(arithmetic, possible, sure) if weighted else None
    moments: list[Any] = []
    for k in range(1, order + 1):
        rhs = chance
        if moments:
            earlier = arithmetic.whole(np.zeros(len(target)))
            for j, moment in enumerate(moments, 1):
                earlier = earlier + moment * arithmetic.whole(np.full(len(target), math.comb(k, j)))
            rhs = arithmetic.step(earlier) + (arithmetic.whole(inside) if rhs is None else rhs)
        moments.append(arithmetic.solve(inside, rhs, starts.at if k == order else None))
    found = [moment[starts.at] for moment in moments[:-1]] + moments[-1:]
    found = [starts.average(arithmetic, moment) for moment in found]
    if conditional and not sure[starts.at].all():
        reached = arithmetic.whole(sure) if chance is None else chance
        found = [moment / starts.average(arithmetic, reached[starts.at]) for moment in found]
    return found, infinite


MAX_ORDER = 50  # keeps the binomial coefficients exact as floats


def moment(
    arithmetic: Arithmetic, starts: Starts, target: np.ndarray, order: int, conditional: bool
) -> Numbers:
    moments, infinite = _moments(arithmetic, starts, target, order, conditional)
    return Numbers(moments[-1], infinite=infinite)


def variance(
    arithmetic: Arithmetic, starts: Starts, target: np.ndarray, conditional: bool
) -> Numbers:
    (mean, square), infinite = _moments(arithmetic, starts, target, 2, conditional)
    spread = arithmetic.difference(square, mean * mean)
    spread.infinite = infinite
    return spread


def reward(arithmetic: Arithmetic, starts: Starts, target: np.ndarray, rewards: Rewards) -> Numbers:
    """E[Σ_{t<T} r(X_t)] = N·r. A closed class that misses the target collects for ever."""
    halted = Structure(arithmetic.graph, target, starts.at)
    trapped = halted.recurrent & ~target
    if (trapped & (rewards.signs < 0)).any():
        raise InputError(
            "the expected reward does not converge: the chain can miss the target for ever, "
            "among states with negative rewards"
        )
    endless = halted.can_reach(trapped & (rewards.signs > 0))
    inside = halted.reached & ~halted.recurrent & ~endless
    totals = [
        starts.average(arithmetic, arithmetic.solve(inside, part, starts.at))
        for part in rewards.parts(arithmetic)
    ]
    net = arithmetic.difference(*totals) if len(totals) == 2 else Numbers(totals[0])
    net.infinite = starts.meet(endless)
    return net


def visits(arithmetic: Arithmetic, starts: Starts, target: np.ndarray) -> Numbers:
    """The mean number of times t < T spent in each state: start·N."""
    halted = Structure(arithmetic.graph, target, starts.at)
    inside = halted.reached & ~halted.recurrent
    counts = arithmetic.solve(inside, starts.vector(arithmetic), left=True)
    return Numbers(counts, infinite=halted.recurrent & ~target)
