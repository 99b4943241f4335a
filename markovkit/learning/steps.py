"""The players of players.py and opponents.py in floats, for many runs at once.

The rules stand here a second time because this form is not the exact one: it rescales, clamps and
never divides by the total. The tests hold both forms to a sum over all histories.

The last axis of every array is the lane: one independent run. Each innermost loop goes over the
lanes without branching, so that it is vectorised. Lanes never meet and the arithmetic is strict,
so a run gives the same bits in any lane of a block of any width.

All players' actions share one axis. A player draws an action in proportion to its `weights`.
Even the outer functions are `inlined`: counting references to arrays would dominate a single run.
"""

import numpy as np

from markovkit.kernels import inlined
from markovkit.learning.elementary import exp, log
from markovkit.simulate.streams import draw_unit, open_stream

LEARNER, CYCLIC, MARKOV, RESPONDER, FICTITIOUS, EXPLOITER = range(6)

RULE = np.dtype(
    [(name, np.int64) for name in ("kind", "first", "size", "stride", "script", "length", "bait")]
    + [(name, float) for name in ("keep", "unplayed", "total", "growth", "threshold")]
    + [(name, float) for name in ("power", "logit", "floor", "spare", "fades")]
)

Setup = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # rules, order, rewards, scripts
Block = tuple[np.ndarray, ...]  # the state of the lanes

# A forgotten reinforcement stops here, short of the denormal numbers on which processors stall.
LEAST_LEVEL = 1e-250

# While a player earns nothing, its total stops here, which keeps the ratios of its reinforcements.
_LEAST_TOTAL = 1e-200

# A value ties with a larger one if it reaches this share of it, so that rounding splits no tie.
TIE = 1 - 2.0**-46

_FEW = 5  # up to so many actions, a vector pass over them all beats picking out the one played


@inlined
def _choose(rule: np.record, levels: np.ndarray, weights: np.ndarray, work: np.ndarray) -> None:
    """The one choice function: `ErevRoth.choose`, before the division by the total."""
    rows, lanes = range(rule.first, rule.first + rule.size), range(levels.shape[1])
    power, logit, floor, spare = rule.power, rule.logit, rule.floor, rule.spare
    if power == 1 and logit == 0:
        for row in rows:
            for lane in lanes:
                weights[row, lane] = levels[row, lane]
    else:
        _find_largest(levels, rule, work)  # its weight is 1, so that none overflows
        for row in rows:
            if logit:
                for lane in lanes:
                    weights[row, lane] = logit * (levels[row, lane] - work[0, lane])
            else:
                for lane in lanes:
                    weights[row, lane] = power * log(levels[row, lane] / work[0, lane])
            for lane in lanes:
                weights[row, lane] = exp(weights[row, lane])
    if floor:
        for lane in lanes:
            work[0, lane], work[1, lane] = 0.0, np.inf
        for row in rows:
            for lane in lanes:
                work[0, lane] += weights[row, lane]
                work[1, lane] = min(work[1, lane], weights[row, lane])
        for row in rows:
            for lane in lanes:
                weights[row, lane] += max(floor * work[0, lane] - work[1, lane], 0.0) / spare


@inlined
def _update(
    rule: np.record,
    period: int,
    player: int,
    last: np.ndarray,
    levels: np.ndarray,
    work: np.ndarray,
) -> None:
    """The one update: `ErevRoth.update`, with the rewards in work[0]."""
    first, lanes = rule.first, range(levels.shape[1])
    keep, unplayed = rule.keep, rule.unplayed
    if rule.size > _FEW and keep == 1 and unplayed == 0 and rule.growth == 0:
        for lane in lanes:
            levels[np.uint64(first + last[player, lane]), lane] += work[0, lane]
        return
    if rule.fades:
        _add_up(levels, rule, work, 1)
        for row in range(first, first + rule.size):
            for lane in lanes:
                levels[row, lane] *= max(_LEAST_TOTAL / max(keep, 1e-300) / work[1, lane], 1.0)
    for action in range(rule.size):
        for lane in lanes:
            reward = work[0, lane]
            gain = reward if last[player, lane] == action else unplayed
            level = keep * levels[first + action, lane] + gain
            levels[first + action, lane] = max(level, LEAST_LEVEL)
    if rule.growth:
        total = rule.total + rule.growth * period
        _add_up(levels, rule, work, 0)
        for row in range(first, first + rule.size):
            for lane in lanes:
                levels[row, lane] = max(levels[row, lane] / work[0, lane] * total, LEAST_LEVEL)


@inlined
def _count(rule: np.record, player: int, last: np.ndarray, counts: np.ndarray) -> None:
    first, lanes = rule.first, range(counts.shape[1])
    if rule.size > _FEW:
        for lane in lanes:
            counts[np.uint64(first + last[player, lane]), lane] += 1
        return
    for action in range(rule.size):
        for lane in lanes:
            counts[first + action, lane] += last[player, lane] == action


@inlined
def _add_up(values: np.ndarray, rule: np.record, totals: np.ndarray, place: int) -> None:
    first, lanes = rule.first, range(values.shape[1])
    for lane in lanes:
        totals[place, lane] = values[first, lane]
    for row in range(first + 1, first + rule.size):
        for lane in lanes:
            totals[place, lane] += values[row, lane]


@inlined
def _find_largest(values: np.ndarray, rule: np.record, work: np.ndarray) -> None:
    for lane in range(values.shape[1]):
        work[0, lane] = 0.0
    for row in range(rule.first, rule.first + rule.size):
        for lane in range(values.shape[1]):
            work[0, lane] = max(work[0, lane], values[row, lane])


@inlined
def weigh(
    setup: Setup,
    period: int,
    levels: np.ndarray,
    last: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    work: np.ndarray,
) -> None:
    """Set every player's weights and their totals, after `period` periods."""
    rules, order, rewards, script = setup
    lanes = range(levels.shape[1])
    for player in order:
        rule, rival = rules[player], rules[len(rules) - 1 - player]
        kind, first, size = rule.kind, rule.first, rule.size
        if kind == LEARNER:
            _choose(rule, levels, weights, work)
        elif kind == CYCLIC:
            start = rule.script + period % rule.length * size
            for action in range(size):
                weight = script[start + action]
                for lane in lanes:
                    weights[first + action, lane] = weight
        elif kind == MARKOV:
            for action in range(size):
                start = rule.script + size + action
                for lane in lanes:
                    place = np.uint64(start + last[player, lane] * size)
                    weights[first + action, lane] = script[place]
        elif kind == EXPLOITER:
            bait, threshold, seen = rule.bait, rule.threshold * TIE, rival.first
            for lane in lanes:
                held, one, other = last[player, lane], weights[seen, lane], weights[seen + 1, lane]
                action = held ^ ((one if held == bait else other) >= threshold * (one + other))
                weights[first, lane], weights[first + 1, lane] = 1 - action, action
        else:  # a best reply, by the value of each action, which is kept in `levels`
            for action in range(size if kind == RESPONDER else 0):
                for lane in lanes:
                    levels[first + action, lane] = 0.0
                for other in range(rival.size):
                    reward = rewards[player, action * rule.stride + other * rival.stride]
                    seen = rival.first + other
                    for lane in lanes:
                        levels[first + action, lane] += reward * weights[seen, lane]
            _find_largest(levels, rule, work)
            for row in range(first, first + size):
                for lane in lanes:
                    weights[row, lane] = levels[row, lane] >= TIE * work[0, lane]
        _add_up(weights, rule, totals, player)


@inlined
def _draw(
    rule: np.record,
    player: int,
    streams: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    last: np.ndarray,
    work: np.ndarray,
) -> None:
    lanes = range(weights.shape[1])
    for lane in lanes:
        stream = streams[0, lane], streams[1, lane], streams[2, lane], streams[3, lane]
        stream, unit = draw_unit(stream)
        streams[0, lane], streams[1, lane], streams[2, lane], streams[3, lane] = stream
        work[0, lane], last[player, lane] = unit * totals[player, lane], 0
    for row in range(rule.first, rule.first + rule.size - 1):
        for lane in lanes:
            work[0, lane] -= weights[row, lane]
            last[player, lane] += work[0, lane] >= 0


@inlined
def advance(
    setup: Setup,
    block: Block,
    seed: int,
    first_run: int,
    start: int,
    stop: int,
    samples: np.ndarray,
    sample: int,
    record: np.ndarray,
) -> None:
    """Play periods start + 1 to stop. Record the weights and earnings at the periods `samples`,
    which end with -1. The next of them is samples[sample].
    """
    rules, _, rewards, _ = setup
    streams, levels, last, weights, totals, counts, earned, cells, work = block
    lanes = range(levels.shape[1])
    for lane in range(levels.shape[1] if start == 0 else 0):
        stream = open_stream(seed, first_run + lane)
        streams[0, lane], streams[1, lane], streams[2, lane], streams[3, lane] = stream
    for period in range(start, stop + 1):
        weigh(setup, period, levels, last, weights, totals, work)
        if period == samples[sample]:
            for lane in range(len(record)):
                for row in range(len(weights)):
                    record[lane, sample, row] = weights[row, lane]
                for row in range(len(earned)):
                    record[lane, sample, len(weights) + row] = earned[row, lane]
            sample += 1
        if period == stop:
            break
        for player in range(len(rules)):
            rule = rules[player]
            _draw(rule, player, streams, weights, totals, last, work)
            step = rule.stride
            for lane in lanes:
                cells[lane] = (cells[lane] if player else 0) + step * last[player, lane]
        for player in range(len(rules)):
            rule = rules[player]
            first, step = rule.first, rule.stride
            for lane in lanes:
                work[0, lane] = rewards[player, np.uint64(cells[lane])]
                earned[player, lane] += work[0, lane]
            _count(rule, player, last, counts)
            if rule.kind == LEARNER:
                _update(rule, period + 1, player, last, levels, work)
            for action in range(rule.size if rule.kind == FICTITIOUS else 0):
                for lane in lanes:
                    cell = np.uint64(cells[lane] + (action - last[player, lane]) * step)
                    levels[first + action, lane] += rewards[player, cell]


@inlined
def advance_alone(setup: Setup, block: Block, *rest: int | np.ndarray) -> None:
    """`advance` for one lane. The test tells the compiler so, and it drops the loops over lanes."""
    _, levels, _, weights, _, counts, _, _, _ = block
    if levels.shape[1] == weights.shape[1] == counts.shape[1] == 1:
        advance(setup, block, *rest)  # type: ignore[arg-type]
