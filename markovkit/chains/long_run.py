"""The long run: where the chain ends up, and how it then shares out its time (Lemma 21).

A closed class's stationary law π is proportional to the jump chain's stationary visits times the
mean length of a visit. One system holds all the classes at once.
"""

import numpy as np

from markovkit.chains.answers import Starts
from markovkit.chains.arithmetic import Arithmetic, Vector
from markovkit.chains.results import Numbers
from markovkit.chains.rewards import Rewards
from markovkit.matrix.structure import Partition, Structure


def stationary(arithmetic: Arithmetic[Vector], classes: Partition) -> Vector:
    """The stationary laws of the given closed classes, side by side in one vector."""
    if classes.count == len(classes.members):
        return arithmetic.integers(classes.block >= 0)
    times = arithmetic.per_visit(arithmetic.stationary_visits(classes))
    if classes.count == 1:
        return times / arithmetic.total(times)
    blocks = np.maximum(classes.block, 0)  # a state in no class adds only a zero
    law = times / arithmetic.sums(times, blocks, classes.count)[blocks]
    law[classes.firsts[classes.sizes == 1]] = arithmetic.integers(np.ones(1))
    return law


def stationary_laws(arithmetic: Arithmetic[Vector], _: None, classes: Partition) -> Numbers:
    """Class after class, parallel to `classes.members`."""
    law = stationary(arithmetic, classes)
    return arithmetic.probabilities(law if classes.sizes[0] == len(law) else law[classes.members])


def return_times(arithmetic: Arithmetic[Vector], starts: Starts, structure: Structure) -> Numbers:
    """1/π at a recurrent state (Kac), over the rate of leaving it in continuous time."""
    graph, returns = arithmetic.graph, structure.recurrent[starts.at]
    classes = Structure(graph, roots=starts.at[returns]).classes(closed_only=True)
    frequencies = stationary(arithmetic, classes)
    if arithmetic.is_continuous:
        moves = np.flatnonzero(graph.sources() != graph.indices)
        sources = graph.sources()[moves]
        leaving = arithmetic.sums(arithmetic.chances(moves), sources, graph.size)
        frequencies = frequencies * leaving * arithmetic.rates
        returns &= np.isin(starts.at, sources)
    times = arithmetic.integers(returns)
    times[returns] = times[returns] / frequencies[starts.at[returns]]
    return Numbers(times, infinite=~returns)


def _endings(arithmetic: Arithmetic[Vector], starts: Starts, classes: Partition) -> Vector:
    """The chance of ending in each closed class, given all those that the start reaches."""
    reach = Structure(arithmetic.graph, roots=starts.at)
    if reach.closed.sum() == 1:
        return arithmetic.integers(reach.reached[classes.firsts])
    start = starts.vector(arithmetic)
    visits = arithmetic.solve(reach.reached & ~reach.recurrent, start, left=True)
    entries = (start + arithmetic.step(visits, left=True))[classes.members]
    return arithmetic.sums(entries, classes.block[classes.members], classes.count)


def absorption(arithmetic: Arithmetic[Vector], starts: Starts, classes: Partition) -> Numbers:
    return arithmetic.probabilities(_endings(arithmetic, starts, classes))


def limit(arithmetic: Arithmetic[Vector], starts: Starts) -> Numbers:
    """The limit of the share of the time up to t that is spent in each state."""
    classes = Structure(arithmetic.graph, roots=starts.at).classes(closed_only=True)
    law = stationary(arithmetic, classes)
    if classes.count > 1:
        law = law * _endings(arithmetic, starts, classes)[classes.block]
    return arithmetic.probabilities(law)


def average_reward(arithmetic: Arithmetic[Vector], starts: Starts, rewards: Rewards) -> Numbers:
    """π·r in a closed class, and from elsewhere the mean of that over where the chain ends."""
    reach = Structure(arithmetic.graph, roots=starts.at)
    classes, transient = reach.classes(closed_only=True), reach.reached & ~reach.recurrent
    members, law = classes.members, stationary(arithmetic, classes)
    totals = []
    for part in rewards.parts(arithmetic):
        by_class = arithmetic.sums((law * part)[members], classes.block[members], classes.count)
        gains = by_class[classes.block]  # a transient state takes the last class's, for now
        if classes.count > 1 and transient[starts.at].any():
            onward = arithmetic.step(gains * arithmetic.integers(reach.recurrent))
            gains[transient] = arithmetic.solve(transient, onward)[transient]
        totals.append(starts.average(arithmetic, gains[starts.at]))
    return arithmetic.net(totals)
