"""The long run: where the chain ends up, and how it then shares out its time.

Pin one state in a closed class. The mean visits to the others between two visits to the pin are
proportional to the class's stationary law π. One system holds all the classes at once.
"""

from typing import Any

import numpy as np

from markovkit.chains.answers import Starts
from markovkit.chains.arithmetic import Arithmetic
from markovkit.chains.results import Numbers
from markovkit.chains.rewards import Rewards
from markovkit.matrix.structure import Partition, Structure


def stationary(arithmetic: Arithmetic, classes: Partition) -> Any:
    """The stationary laws of the given closed classes, side by side in one vector."""
    pins = np.zeros(arithmetic.graph.size, bool)
    pins[classes.firsts] = True
    ones = arithmetic.whole(pins)
    if classes.count == len(classes.members):
        return ones
    inside = (classes.block >= 0) & ~pins
    counts = arithmetic.solve(inside, arithmetic.step(ones, left=True), left=True)
    one = arithmetic.whole(np.ones(1))
    counts[classes.firsts] = one
    if classes.count == 1:
        return counts / arithmetic.total(counts)
    blocks = np.maximum(classes.block, 0)  # a state in no class adds only a zero
    law = counts / arithmetic.sums(counts, blocks, classes.count)[blocks]
    law[classes.firsts[classes.sizes == 1]] = one
    return law


def stationary_laws(arithmetic: Arithmetic, _: None, classes: Partition) -> Numbers:
    """Class after class, parallel to `classes.members`."""
    law = stationary(arithmetic, classes)
    return arithmetic.probabilities(law if classes.sizes[0] == len(law) else law[classes.members])


def return_times(arithmetic: Arithmetic, starts: Starts, structure: Structure) -> Numbers:
    """1/π at a recurrent state (Kac), and infinite at a transient one."""
    recurrent = structure.recurrent[starts.at]
    times, at = arithmetic.whole(recurrent), starts.at[recurrent]
    law = stationary(arithmetic, Structure(arithmetic.graph, roots=at).classes(closed_only=True))
    times[recurrent] = times[recurrent] / law[at]
    return Numbers(times, infinite=~recurrent)


def _endings(arithmetic: Arithmetic, starts: Starts, classes: Partition) -> Any:
    """The chance of ending in each closed class, given all those that the start reaches."""
    reach = Structure(arithmetic.graph, roots=starts.at)
    if reach.closed.sum() == 1:
        return arithmetic.whole(reach.reached[classes.firsts])
    start = starts.vector(arithmetic)
    visits = arithmetic.solve(reach.reached & ~reach.recurrent, start, left=True)
    entries = (start + arithmetic.step(visits, left=True))[classes.members]
    return arithmetic.sums(entries, classes.block[classes.members], classes.count)


def absorption(arithmetic: Arithmetic, starts: Starts, classes: Partition) -> Numbers:
    return arithmetic.probabilities(_endings(arithmetic, starts, classes))


def limit(arithmetic: Arithmetic, starts: Starts) -> Numbers:
    """The limit of (start + start·P + ... + start·P^(t−1)) / t."""
    classes = Structure(arithmetic.graph, roots=starts.at).classes(closed_only=True)
    law = stationary(arithmetic, classes)
    if classes.count > 1:
        law = law * _endings(arithmetic, starts, classes)[classes.block]
    return arithmetic.probabilities(law)


def average_reward(arithmetic: Arithmetic, starts: Starts, rewards: Rewards) -> Numbers:
    """π·r in a closed class, and from elsewhere the mean of that over where the chain ends."""
    reach = Structure(arithmetic.graph, roots=starts.at)
    classes, transient = reach.classes(closed_only=True), reach.reached & ~reach.recurrent
    members, law = classes.members, stationary(arithmetic, classes)
    totals = []
    for part in rewards.parts(arithmetic):
        by_class = arithmetic.sums((law * part)[members], classes.block[members], classes.count)
        gains = by_class[classes.block]  # a transient state takes the last class's, for now
        if classes.count > 1 and transient[starts.at].any():
            onward = arithmetic.step(gains * arithmetic.whole(reach.recurrent))
            gains[transient] = arithmetic.solve(transient, onward)[transient]
        totals.append(starts.average(arithmetic, gains[starts.at]))
    return arithmetic.difference(*totals) if len(totals) == 2 else Numbers(totals[0])
