"""The simulator's compiled loop. A vertex holds 1 for minus and 0 for plus.

Steps are drawn a batch at a time and then played. Neither loop has a branch that depends on the
state, and the first can wait for many edges from memory at once.

A step is an edge and a *move*: a function from the pair at the edge's ends to a new pair. Lay the
coin and the outcomes of each row of the rule along the unit interval. The cuts between them
divide it into at most 26 pieces, on each of which the move is one function. A uniform point picks
the piece; its first 12 bits nearly always suffice, and 64 more are drawn when they do not.
"""

from bisect import bisect_right
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy import int64, uint64

from markovkit.kernels import inlined, kernel
from markovkit.process.rules import PAIRS, Rule
from markovkit.simulate.sample import CUT_OFF, STUCK
from markovkit.simulate.streams import Stream, draw_bits, open_stream

BATCH = 512
RUN, STEPS, MINUSES, POSITION, DRAWN, NEXT_CHECK, LAST_LENGTH = range(7)  # entries of `place`

_FIRST_BITS = 12
_UNDECIDED = 255


class Moves(NamedTuple):
    results: np.ndarray  # at 4 * move + 2a + b: c + (d << 8) + ((c + d - a - b) << 16)
    by_first_bits: np.ndarray  # 4 * move, or _UNDECIDED
    cuts: np.ndarray  # a row for each cut: its first 12 bits and its next 64
    changes: np.ndarray  # at 2a + b: can an edge with these ends change?


@lru_cache(maxsize=64)
def moves_of(rule: Rule) -> Moves:
    ends = {pair: list(accumulate(row.values())) for pair, row in rule.table.items()}
    points = sorted({Fraction(0)} | {end for row in ends.values() for end in row if end < 1})
    starts: list[int] = []
    moves: list[list[int]] = []
    for coin, way in enumerate((1, -1)):
        for point in points:
            move = []
            for pair in PAIRS:
                seen: Any = pair[::way]
                outcome = list(rule.table[seen])[bisect_right(ends[seen], point)][::way]
                c, d = (int(sign < 0) for sign in outcome)
                move.append(c + (d << 8) + ((c + d - pair.count(-1)) << 16))
            if not moves or move != moves[-1]:
                moves.append(move)
                starts.append(int((coin + point) * 2 ** (_FIRST_BITS + 63)))
    cuts = np.array([divmod(start, 2**64) for start in starts[1:]], np.uint64).reshape(-1, 2)
    by_first_bits = 4 * np.searchsorted(cuts[:, 0], np.arange(2**_FIRST_BITS), side="right")
    by_first_bits[cuts[cuts[:, 1] > 0, 0]] = _UNDECIDED
    results = np.array(moves, np.int32)
    changes = (results != (0, 256, 1, 257)).any(axis=0)
    return Moves(results.ravel(), by_first_bits.astype(np.uint8), cuts, changes)


@inlined
def _draw_below(stream: Stream, bound: Any, unfair: Any) -> tuple[Stream, Any, Any]:
    """Two uniform numbers below `bound` < 2**32, by Lemire's multiply-shift with rejection."""
    while True:
        stream, bits = draw_bits(stream)
        first, second = (bits >> uint64(32)) * bound, uint64(np.uint32(bits)) * bound
        if np.uint32(first) >= unfair and np.uint32(second) >= unfair:
            return stream, first >> uint64(32), second >> uint64(32)


@kernel
def _draw_edges(stream: Stream, edges: Any, bound: Any, unfair: Any, batch: Any, size: int) -> Any:
    i = uint64(0)
    if len(edges):
        while i < uint64(size):
            stream, first, second = _draw_below(stream, bound, unfair)
            batch[i], batch[i + uint64(1)] = edges[first], edges[second]
            i += uint64(2)
    else:  # the complete graph: any two distinct vertices
        while i < uint64(size):
            stream, first, second = _draw_below(stream, bound, unfair)
            batch[i] = (first << uint64(32)) | second
            i += uint64(first != second)
    return stream


@kernel
def _draw_moves(stream: Stream, by_first_bits: Any, cuts: Any, batch: Any, size: int) -> Any:
    for group in range(size // 4):
        stream, bits = draw_bits(stream)
        for member in range(4):
            point = (bits >> uint64(16 * member)) & uint64(2**_FIRST_BITS - 1)
            move = by_first_bits[point]
            if move == _UNDECIDED:
                stream, rest = draw_bits(stream)
                passed = 0
                while passed < len(cuts) and (cuts[passed, 0], cuts[passed, 1]) <= (point, rest):
                    passed += 1
                move = np.uint8(4 * passed)
            batch[uint64(4 * group + member)] = move
    return stream


@kernel
def _play(
    state: Any, minuses: int, results: Any, edges: Any, moves: Any, begin: int, end: int
) -> tuple[int, int]:
    """The steps played, which stop at all plus, and the new number of minuses."""
    for i in range(uint64(begin), uint64(end)):
        u, v = edges[i] >> uint64(32), np.uint32(edges[i])
        result = results[uint64(moves[i] + 2 * state[u] + state[v])]
        state[u], state[v] = np.uint8(result), np.uint8(result >> 8)
        minuses += result >> 16
        if minuses == 0:
            return int(int64(i)) + 1 - begin, 0
    return end - begin, minuses


@inlined
def _is_stuck(state: Any, minuses: int, edges: Any, isolated: Any, changes: Any) -> bool:
    """Is a minus out of every edge's reach, or can no edge change at all?"""
    for vertex in isolated:
        if state[vertex]:
            return True
    if len(edges) == 0:  # the complete graph
        pluses = len(state) - minuses
        return not (
            (changes[0] and pluses > 1) or (changes[1] and pluses) or (changes[3] and minuses > 1)
        )
    for edge in edges:
        if changes[2 * state[edge >> uint64(32)] + state[np.uint32(edge)]]:
            break
    else:
        return True
    return False


@kernel
def advance(
    edges: np.ndarray,
    isolated: np.ndarray,
    moves: Moves,
    start: np.ndarray,
    seed: int,
    first_run: int,
    max_steps: int,
    times: np.ndarray,
    state: np.ndarray,
    batch_edges: np.ndarray,
    batch_moves: np.ndarray,
    saved_stream: np.ndarray,
    place: np.ndarray,
    last_run: int,
    budget: int,
) -> None:
    """Play `budget` steps, or until `place[RUN]` reaches `last_run`, and record `times`.

    An edge (u, v) is the word (u << 32) + v; no edges means the complete graph. An empty `start`
    means a random one. `place[STEPS]` is negative between runs. The result does not depend on
    where the calls break off. The call also returns after any run that hits `max_steps`.
    """
    results, by_first_bits, cuts, changes = moves
    run, steps, minuses = place[RUN], place[STEPS], place[MINUSES]
    position, drawn, next_check = place[POSITION], place[DRAWN], place[NEXT_CHECK]
    stream = (saved_stream[0], saved_stream[1], saved_stream[2], saved_stream[3])
    bound = uint64(len(edges) if len(edges) else len(state))
    unfair = np.uint32(uint64(2**32) % bound)

    while run < last_run:
        if steps < 0:
            stream = open_stream(seed, first_run + run)
            steps = minuses = position = drawn = 0
            next_check = len(edges) + 256
            if len(start):
                for vertex in range(len(state)):
                    state[vertex] = start[vertex]
                    minuses += start[vertex]
            else:
                for vertex in range(len(state)):
                    stream, bits = draw_bits(stream)
                    state[vertex] = bits >> uint64(63)
                    minuses += state[vertex]

        stuck = False
        if minuses and steps >= next_check:
            stuck = _is_stuck(state, minuses, edges, isolated, changes)
            next_check *= 2
        if minuses == 0 or stuck or steps == max_steps:
            times[run] = steps if minuses == 0 else STUCK if stuck else CUT_OFF
            place[LAST_LENGTH] = steps
            run, steps, budget = run + 1, -1, budget - len(state)
            if budget <= 0 or (minuses and not stuck):
                break
            continue
        if budget <= 0:
            break

        if position == drawn:
            # Batches grow with the run, so that a short run wastes few draws.
            position, drawn = 0, min(BATCH, 32 + steps // 16 * 4)
            stream = _draw_edges(stream, edges, bound, unfair, batch_edges, drawn)
            if len(cuts):
                stream = _draw_moves(stream, by_first_bits, cuts, batch_moves, drawn)

        stop = position + min(drawn - position, budget, min(max_steps, next_check) - steps)
        played, minuses = _play(state, minuses, results, batch_edges, batch_moves, position, stop)
        position, steps, budget = position + played, steps + played, budget - played

    place[RUN], place[STEPS], place[MINUSES] = run, steps, minuses
    place[POSITION], place[DRAWN], place[NEXT_CHECK] = position, drawn, next_check
    saved_stream[0], saved_stream[1], saved_stream[2], saved_stream[3] = stream
