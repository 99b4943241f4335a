"""Playing every tick of a rule that draws an arc and looks up its two codes in a table.

Ticks are drawn a batch at a time and then played, so the draws can wait for many arcs from memory
at once. A tick's outcome is picked by a uniform point. Its first 8 bits nearly always suffice, and
more are drawn when they do not.

In continuous time the ticks come as a Poisson process. A batch draws its whole duration at once,
and places its ticks within that only if their times are needed (Lemma 31).
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from markovkit.inlining import helper, never_inline
from markovkit.kernels import inlined
from markovkit.process.simulator import lanes
from markovkit.process.simulator.lanes import Job, Lane
from markovkit.simulate.alias import AliasTable, draw_column, scaled_draw
from markovkit.simulate.streams import (
    Stream,
    draw_bits,
    draw_exponential,
    draw_gamma,
    draw_unit,
    open_stream,
)

BATCH, POINTS = 512, 256

OUTCOME = np.dtype(
    [("tail", "u1"), ("head", "u1"), ("is_undecided", "?"), ("tally", "i4")], align=True
)
"""The two new codes, and the tick's tally."""

STEP, CHANGE, GAIN = 1, 2**10, 2**20
"""A *tally* holds three sums over a batch in one word: steps, changes, and the counted letter."""


class ArcTable(NamedTuple):
    """[a, b] is for a tail with the code a and a head with b. Its changes come first."""

    outcomes: np.ndarray
    cuts: np.ndarray  # the chance of each outcome and those before it
    change_chances: np.ndarray
    step_chances: np.ndarray  # by the tail's code
    by_point: np.ndarray  # [point, a, b], flattened with `code_bits` for each code: the outcome
    code_bits: int
    is_random: bool


class ArcDraw(NamedTuple):
    """A tick is (nobody, a uniform vertex) with `lone_chance`, and otherwise one of the `arcs`."""

    arcs: np.ndarray  # each is (tail << 32) + head; none means any two distinct vertices
    aliases: AliasTable  # has no cells if the arcs are equally likely
    lone_chance: float


class Batch(NamedTuple):
    arcs: np.ndarray
    points: np.ndarray
    point_words: np.ndarray  # the same memory, eight points at a time
    times: np.ndarray
    lone: np.ndarray  # room for the place and the vertex of each tick that draws no arc


@inlined
def play_counted(job: Job, lane: Lane, table: ArcTable, draw: ArcDraw, batch: Batch) -> None:
    """`play_watched` for a job that needs only the count of one letter. It plays the same runs,
    with no branch that depends on the state, and keeps no other books.
    """
    now, codes, at_count = lane.now[0], lane.codes, job.ends.at_count
    while True:
        stop = _next_stretch(job, lane, table, draw, batch)
        if stop < 0:
            return
        i, tally = now.position, lane.counts[job.ends.counted] * GAIN
        while True:
            i, tally = _play_decided(codes, at_count, table, batch, i, stop, tally)
            if i == stop or at_count[tally // GAIN]:
                break
            (tail, head), outcome = _ends(batch, i), _outcome(lane, table, batch, i)
            codes[tail], codes[head] = outcome["tail"], outcome["head"]
            i, tally = i + 1, tally + outcome["tally"]
            if at_count[tally // GAIN]:
                break
        lane.counts[job.ends.counted] = tally // GAIN
        if at_count[tally // GAIN]:
            now.stage = lanes.UNCHECKED
        _advance_clock(job, lane, batch, i, tally)


@helper
def _play_decided(
    codes: np.ndarray,
    at_count: np.ndarray,
    table: ArcTable,
    batch: Batch,
    start: int,
    stop: int,
    tally: int,
) -> tuple[int, int]:
    """Play up to `stop`, the end, or a tick that needs more bits. Gives its place and the tally."""
    never_inline()
    for i in range(uint64(start), uint64(stop)):
        tail, head = _ends(batch, i)
        if table.is_random:  # the compiler makes a loop for each case
            outcome = _by_point(table, batch.points[i], codes[tail], codes[head])
            if outcome["is_undecided"]:
                return int(np.int64(i)), tally
        else:
            outcome = _by_point(table, 0, codes[tail], codes[head])
        codes[tail], codes[head] = outcome["tail"], outcome["head"]
        tally += outcome["tally"]
        if at_count[uint64(tally) // uint64(GAIN)]:
            return int(np.int64(i)) + 1, tally
    return stop, tally


@inlined
def play_watched(job: Job, lane: Lane, table: ArcTable, draw: ArcDraw, batch: Batch) -> None:
    """Play ticks until the budget is spent, Python is needed, or a run turns to events."""
    now, codes = lane.now[0], lane.codes
    while True:
        stop = _next_stretch(job, lane, table, draw, batch)
        if stop < 0:
            return
        i, tally = now.position, 0
        while i < stop:
            (tail, head), outcome = _ends(batch, i), _outcome(lane, table, batch, i)
            i, tally = i + 1, tally + outcome["tally"]
            if outcome["tally"] & CHANGE:
                time = batch.times[i - 1] if job.tick_rate else now.clock + tally % CHANGE
                if codes[tail] != outcome["tail"]:
                    lanes.change(job, lane, tail, outcome["tail"], time)
                lanes.change(job, lane, head, outcome["head"], time)
                if lanes.has_ended(job, lane) != lanes.NO:
                    now.stage = lanes.UNCHECKED
                    break
        _advance_clock(job, lane, batch, i, tally)


@helper
def _ends(batch: Batch, i: int) -> tuple[uint64, uint64]:
    return batch.arcs[uint64(i)] >> uint64(32), uint64(np.uint32(batch.arcs[uint64(i)]))


@helper
def _outcome(lane: Lane, table: ArcTable, batch: Batch, i: int) -> np.void:
    (tail, head), point = _ends(batch, i), batch.points[uint64(i)]
    outcome = _by_point(table, point, lane.codes[tail], lane.codes[head])
    if outcome["is_undecided"]:
        stream, rest = draw_unit(lanes.load_stream(lane))
        lanes.save_stream(lane, stream)
        outcome = outcome_at(table, lane.codes[tail], lane.codes[head], (point + rest) / POINTS)
    return outcome


@helper
def _by_point(table: ArcTable, point: int, a: int, b: int) -> np.void:
    shift = uint64(table.code_bits & 15)  # shifts are quicker than an array with three axes
    return table.by_point[(uint64(point) << shift << shift) + uint64(b) + (uint64(a) << shift)]


@helper
def outcome_at(table: ArcTable, a: int, b: int, point: float) -> np.void:
    place = 0
    while table.cuts[a, b, place] <= point:
        place += 1
    return table.outcomes[a, b, place]


@helper
def _next_stretch(job: Job, lane: Lane, table: ArcTable, draw: ArcDraw, batch: Batch) -> int:
    """The position up to which the batch can be played without passing a mark, or -1 to return."""
    now = lane.now[0]
    if not lanes.is_ready(job, lane):
        return -1
    if now.position == now.drawn:
        if lanes.is_mostly_idle(job, lane):
            lanes.recount(lane)
            lanes.switch(lane, lanes.EVENTS)
            now.has_totals = False
            return -1
        _draw_batch(job, lane, table, draw, batch)
    mark = lanes.next_mark(job, lane)
    if not job.tick_rate:
        return now.position + int(min(now.drawn - now.position, mark - now.clock))
    if job.is_watched or now.batch_end > mark:
        _time_ticks(lane, batch)
    if now.batch_end <= mark:
        return now.drawn
    stop = now.position
    while batch.times[stop] <= mark:
        stop += 1
    return stop


@helper
def _advance_clock(job: Job, lane: Lane, batch: Batch, position: int, tally: int) -> None:
    now = lane.now[0]
    now.position = position
    now.batch_changes += tally % GAIN // CHANGE
    if not job.tick_rate:
        now.clock += tally % CHANGE
    elif position == now.drawn:
        now.clock = now.batch_end
    elif now.stage == lanes.UNCHECKED:
        _time_ticks(lane, batch)
        now.clock = batch.times[position - 1]
    else:
        now.clock = lanes.next_mark(job, lane)
    if position == now.drawn:
        lanes.spend(lane, now.drawn)


@helper
def _time_ticks(lane: Lane, batch: Batch) -> None:
    """This has a stream of its own, so a run is the same whether or not it is called."""
    now = lane.now[0]
    if now.is_timed:
        return
    stream, total = open_stream(now.batch_seed, 0), 0.0
    for i in range(now.drawn):
        stream, wait = draw_exponential(stream)
        total += wait
        batch.times[i] = total
    scale = (now.batch_end - now.batch_start) / total
    for i in range(now.drawn):
        batch.times[i] = min(now.batch_start + batch.times[i] * scale, now.batch_end)
    batch.times[now.drawn - 1], now.is_timed = now.batch_end, True


@helper
def _draw_batch(job: Job, lane: Lane, table: ArcTable, draw: ArcDraw, batch: Batch) -> None:
    """Batches grow with the run, so that a short run wastes few draws."""
    now, order, stream = lane.now[0], uint64(len(lane.codes) - 1), lanes.load_stream(lane)
    now.position, now.drawn = 0, min(BATCH, 32 + int(now.work) // 32 * 8)
    stream = _draw_arcs(stream, draw, order, batch.arcs, uint64(now.drawn))
    if draw.lone_chance:
        stream = _mix_in_lone(stream, draw.lone_chance, order, batch, uint64(now.drawn))
    if table.is_random:
        for i in range(now.drawn // 8):
            stream, batch.point_words[i] = draw_bits(stream)
    if job.tick_rate:
        stream, duration = draw_gamma(stream, now.drawn)
        now.batch_start, now.batch_end = now.clock, now.clock + duration / job.tick_rate
        stream, now.batch_seed = draw_bits(stream)
        now.is_timed = False
    lanes.save_stream(lane, stream)


@helper
def _draw_arcs(
    stream: Stream, draw: ArcDraw, order: uint64, drawn: np.ndarray, size: uint64
) -> Stream:
    never_inline()
    arcs, i = draw.arcs, uint64(0)
    bound = uint64(len(arcs)) if len(arcs) else order
    unfair = np.uint32(uint64(2**32) % bound)
    if len(draw.aliases[1]):
        while i < size:
            stream, bits = draw_bits(stream)
            drawn[i] = arcs[draw_column(draw.aliases, uint64(0), bits)]
            i += uint64(1)
    elif len(arcs):
        while i < size:
            stream, first, second = _draw_two(stream, bound, unfair)
            drawn[i], drawn[i + uint64(1)] = arcs[first], arcs[second]
            i += uint64(2)
    else:
        while i < size:
            stream, first, second = _draw_two(stream, bound, unfair)
            drawn[i] = (first << uint64(32)) | second
            i += uint64(first != second)
    return stream


@helper
def _mix_in_lone(
    stream: Stream, chance: float, order: uint64, batch: Batch, size: uint64
) -> Stream:
    """The places are listed first, since a branch on each would often be mispredicted."""
    never_inline()
    threshold, count = uint64(chance * 2.0**63), uint64(0)
    for place in range(size):
        stream, bits = draw_bits(stream)
        batch.lone[count, 1], rest = scaled_draw(bits, order)
        batch.lone[count, 0] = place
        count += uint64(rest >> uint64(1) < threshold)
    for i in range(count):
        batch.arcs[batch.lone[i, 0]] = order << uint64(32) | batch.lone[i, 1]
    return stream


@helper
def _draw_two(stream: Stream, bound: uint64, unfair: np.uint32) -> tuple[Stream, uint64, uint64]:
    """Two uniform numbers below `bound` < 2**32, by Lemire's multiply-shift with rejection."""
    while True:
        stream, bits = draw_bits(stream)
        first, second = (bits >> uint64(32)) * bound, uint64(np.uint32(bits)) * bound
        if np.uint32(first) >= unfair and np.uint32(second) >= unfair:
            return stream, first >> uint64(32), second >> uint64(32)
