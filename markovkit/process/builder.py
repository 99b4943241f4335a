"""The transition weights between orbits.

Row i lists, for each way in which one step can change state i, the number of edges on which it
can happen times the rule's weight for it. The steps that stay in the orbit share one last entry.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from markovkit import progress
from markovkit.errors import TooLargeError
from markovkit.kernels import inlined, kernel
from markovkit.machine import in_parallel, thread_count
from markovkit.process.orbits import SIMULATE, Coding, Orbits, least, least_after, move_to
from markovkit.process.rules import PAIRS, Rule

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices and values

_MOST_DIGITS = 5


@lru_cache(maxsize=64)
def rule_matrix(rule: Rule) -> np.ndarray:
    """The rule on one edge, as a 4 × 4 matrix of objects: whole weights, or else its formulas.

    A pair is numbered by two bits, set for a minus. Every row has the same sum.
    """
    rows = [
        [rule.unoriented[pair].get(outcome, Fraction(0)) for outcome in PAIRS] for pair in PAIRS
    ]
    if not rule.is_symbolic:
        scale = math.lcm(*(chance.denominator for row in rows for chance in row))
        rows = [[int(chance * scale) for chance in row] for row in rows]
    matrix = np.array(rows, object)
    matrix.flags.writeable = False
    return matrix


def entries_per_state(orbits: Orbits, matrix: np.ndarray) -> float:
    """About the mean length of a row."""
    sizes, joined = orbits.twins.sizes, orbits.twins.joined
    present = sizes / (sizes + 1)  # how often a class holds a given sign
    allowed = matrix != 0
    singles = int(allowed[[0, 1], [2, 3]].any()) + int(allowed[[2, 3], [0, 1]].any())
    doubles = allowed[[0, 1, 2, 3], [3, 2, 1, 0]].sum()
    return 1 + singles * present.sum() + doubles * (present @ np.triu(joined) @ present)


def entry_bytes(row_sum: int, edge_count: int) -> int:
    """The memory of one transition, with the solver's copy where it needs one."""
    if row_sum < 2**53:
        return 4 + _value_type(row_sum).itemsize
    return 56 * len(_digit_places(row_sum, edge_count)) or 150 + row_sum.bit_length() // 7


def _value_type(row_sum: int) -> np.dtype:
    return np.min_scalar_type(row_sum) if row_sum < 2**16 else np.dtype(np.float64)


def _digit_places(row_sum: int, edge_count: int) -> range:
    """Where to cut the rule's weights so that each entry is below 2**53.

    An edge adds at most four digits to a row, one for each outcome, and several may share an entry.
    Empty if that takes so many digits that Python's integers do better.
    """
    digit_bits = 53 - (4 * edge_count).bit_length()
    places = range(0, (row_sum // edge_count).bit_length(), max(digit_bits, 1))
    return places if len(places) <= _MOST_DIGITS and digit_bits > 0 else range(0)


def build(orbits: Orbits, matrix: np.ndarray, edge_count: int) -> Rows:
    """Compressed rows under a rule with whole weights.

    A weight too long for a float is given as several entries, one for each of its digits.
    """
    row_sum = edge_count * sum(matrix[0])
    if row_sum < 2**53:
        return _build(orbits, matrix, _value_type(row_sum))
    if not (places := _digit_places(row_sum, edge_count)):
        return build_objects(orbits, matrix)
    digits = [((matrix >> place) % 2**places.step, 2.0**place) for place in places]
    return _combination(orbits, digits, np.float64)


def build_objects(orbits: Orbits, matrix: np.ndarray) -> Rows:
    """Compressed rows for weights of any kind."""
    weights = dict.fromkeys(matrix[matrix != 0])
    return _combination(orbits, [(matrix == weight, weight) for weight in weights], object)


def _combination(orbits: Orbits, terms: list[tuple[np.ndarray, Any]], dtype: Any) -> Rows:
    """The rows of a sum of terms matrix × factor: they are linear in the rule's matrix."""
    sources, targets, values = [], [], []
    for matrix, factor in terms:
        indptr, indices, counts = _build(orbits, matrix, np.int64)
        sources.append(np.repeat(np.arange(orbits.count, dtype=np.int32), np.diff(indptr)))
        targets.append(indices)
        values.append(counts.astype(dtype) * factor)
    rows = np.concatenate(sources)
    order = np.argsort(rows, kind="stable")
    indptr = np.append(0, np.bincount(rows).cumsum())
    return indptr, np.concatenate(targets)[order], np.concatenate(values)[order]


def _build(orbits: Orbits, matrix: np.ndarray, dtype: Any) -> Rows:
    if orbits.count >= 2**31:
        raise TooLargeError(f"{orbits.count:,} states are past the limit of 2^31. {SIMULATE}")
    codes, coding, matrix = orbits.codes, orbits.coding, matrix.astype(np.int64)
    joined = np.ascontiguousarray(orbits.twins.joined[orbits.classes][:, orbits.classes], np.int64)
    links = np.ascontiguousarray(np.argwhere(np.triu(joined)), np.uint64)
    # Codes that agree above the lowest `shift` bits share a bucket, which shortens each search.
    shift = (orbits.code_count // len(codes)).bit_length() - 1
    buckets = _bucket_starts(codes, shift)
    depth = int(np.diff(buckets).max() - 1).bit_length()
    widest = 2 * len(coding.sizes) + 4 * len(links) + 1
    batch = max(1, min(2**19 // widest, 2**27 // widest // coding.steps.shape[1]))

    def rows(first: int) -> tuple[Any, Any, Any]:
        own, lengths = codes[first : first + batch], indptr[first + 1 : first + batch + 1]
        successors, weights = np.empty((2, len(own) * widest), np.int64)
        end = _rows(coding, joined, links, matrix, own, lengths, successors, weights)
        columns = np.empty(end, np.int32)
        _find(codes, buckets, shift, depth, successors, columns)
        return columns, weights[:end].astype(dtype), len(own)

    indptr = np.zeros(len(codes) + 1, np.int64)
    indices, values = np.empty(0, np.int32), np.empty(0, dtype)
    firsts, wave = range(0, len(codes), batch), 32 * thread_count()
    with progress.task("Building the chain", len(codes)) as advance:
        for done in range(0, len(firsts), wave):
            columns, weights, counts = zip(*in_parallel(rows, firsts[done : done + wave]))
            for whole, parts in ((indices, columns), (values, weights)):
                end = len(whole)
                whole.resize(end + sum(map(len, parts)), refcheck=False)  # grows without a copy
                np.concatenate(parts, out=whole[end:])
            advance(sum(counts))
    return np.cumsum(indptr, out=indptr), indices, values


@kernel
def _bucket_starts(codes: Any, shift: int) -> Any:
    starts = np.empty((codes[-1] >> shift) + 2, np.int32)
    state = 0
    for bucket in range(len(starts)):
        while state < len(codes) and codes[state] >> shift < bucket:
            state += 1
        starts[bucket] = state
    return starts


@kernel
def _find(codes: Any, buckets: Any, shift: int, depth: int, wanted: Any, states: Any) -> None:
    """Binary searches, all advanced one level at a time so that the processor overlaps them."""
    last = len(codes) - 1
    for i in range(len(states)):
        states[i] = buckets[np.uint64(wanted[i] >> shift)]
    for level in range(depth - 1, -1, -1):
        for i in range(len(states)):
            probe = min(states[i] + (1 << level), last)
            states[i] += (probe - states[i]) * (codes[np.uint64(probe)] <= wanted[i])


@inlined
def _list_moves(
    sizes: Any, joined: Any, links: Any, matrix: Any, digits: Any, moves: Any
) -> tuple[int, int]:
    """Fill `moves` with rows (class, change, class, change, weight), without branching.

    Returns their number and the weight of changing nothing. Signs s and t are 1 for a minus.
    """
    idle = 0
    count: Any = np.uint64(0)
    for a in range(len(sizes)):  # flip one vertex of class a, through any of its edges
        minuses = degree = 0
        for b in range(len(sizes)):
            minuses += joined[a, b] * digits[b]
            degree += joined[a, b] * sizes[b]
        for s in range(2):
            own = digits[a] if s else sizes[a] - digits[a]
            to_minus = own * (minuses - joined[a, a] * s)
            to_plus = own * (degree - minuses - joined[a, a] * (1 - s))
            pair = 2 * s
            idle += to_plus * matrix[pair, pair] + to_minus * matrix[pair + 1, pair + 1]
            weight = to_plus * matrix[pair, pair ^ 2] + to_minus * matrix[pair + 1, pair ^ 3]
            moves[count, 0], moves[count, 1], moves[count, 3] = a, 1 - 2 * s, 0
            moves[count, 4] = weight
            count += np.uint64(weight > 0)
    for pair in range(4):  # flip both ends of an edge
        s, t, weight = pair >> 1, pair & 1, matrix[pair, pair ^ 3]
        for link in range(len(links) if weight else 0):
            a, b = links[link, 0], links[link, 1]
            own = digits[a] if s else sizes[a] - digits[a]
            others = digits[b] if t else sizes[b] - digits[b]
            edges = own * others
            if a == b:  # each edge of a clique once
                edges = own * (own - 1) // 2 if s == t else edges * s
            moves[count, 0], moves[count, 1] = a, 1 - 2 * s
            moves[count, 2], moves[count, 3], moves[count, 4] = b, 1 - 2 * t, edges * weight
            count += np.uint64(edges > 0)
    return count, idle // 2  # an idle edge was counted from both ends


@kernel
def _rows(
    coding: Coding,
    joined: Any,
    links: Any,
    matrix: Any,
    codes: Any,
    lengths: Any,
    successors: Any,
    weights: Any,
) -> int:
    """Write a row for each of `codes`, with its successors' codes; count their entries."""
    steps = coding.steps
    digits, images = np.zeros_like(coding.sizes), np.zeros_like(steps[0])
    spare_digits, spare_images = np.zeros_like(digits), np.zeros_like(images)
    moves = np.zeros((2 * len(digits) + 4 * len(links), 5), np.int64)
    end = 0
    for row in range(len(codes)):
        start = end
        move_to(coding, digits, images, codes[row])
        count, idle = _list_moves(coding.sizes, joined, links, matrix, digits, moves)
        for move in range(count):
            a, b = np.uint64(moves[move, 0]), np.uint64(moves[move, 2])
            code = least_after(images, steps, a, moves[move, 1], b, moves[move, 3])
            while not coding.closed and code != spare_images[0]:
                move_to(coding, spare_digits, spare_images, code)
                code = least(spare_images)
            if code == codes[row]:
                idle += moves[move, 4]
            else:
                successors[end], weights[end] = code, moves[move, 4]
                end += 1
        if idle:
            successors[end], weights[end] = codes[row], idle
            end += 1
        lengths[row] = end - start
    return end
