"""Answers of Python functions, kept in a hash table that kernels read.

A question is a row of totals, one for each code, with a *topic*: the own letter for a vertex rule,
or the number of letters for an end. A kernel that finds no answer leaves its question in `key` and
returns. Python then adds the answer and calls it again.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64

from markovkit.inlining import helper

MOST_BYTES = 2**27


class Memo(NamedTuple):
    keys: np.ndarray  # [slot]: the totals and then the topic, which is -1 in an empty slot
    values: np.ndarray
    key: np.ndarray
    notes: np.ndarray  # the empty slot of an open question or -1, its vertex, the number of answers


def empty_memo(codes: int, letters: int, slots: int) -> Memo:
    keys, key = np.full((slots, codes + 1), -1), np.zeros(codes + 17, np.int64)[: codes + 1]
    return Memo(keys, np.zeros((slots, letters)), key, np.array([-1, 0, 0]))


def with_answer(memo: Memo, answer: Sequence[float]) -> Memo:
    """The memo with its open question answered. A crowded one starts afresh, larger if it can."""
    slots, letters = memo.values.shape
    if 2 * memo.notes[2] > slots:
        can_grow = 8 * (memo.keys.nbytes + memo.values.nbytes) <= MOST_BYTES
        return empty_memo(len(memo.key) - 1, letters, 8 * slots if can_grow else slots)
    memo.keys[memo.notes[0]], memo.values[memo.notes[0]] = memo.key, answer
    memo.notes[0] = -1
    memo.notes[2] += 1
    return memo


@helper
def look_up(memo: Memo, topic: int, vertex: int | uint64) -> int:
    """The slot of the answer for the totals in `key`, or -1."""
    key, keys, mixed = memo.key, memo.keys, uint64(0)
    key[len(key) - 1] = topic
    for place in range(len(key)):
        mixed = (mixed + uint64(key[place])) * uint64(0x9E3779B97F4A7C15)
    slot = np.int64(mixed >> uint64(40)) & (len(keys) - 1)
    while keys[slot, len(key) - 1] >= 0:
        is_equal = True
        for place in range(len(key)):
            is_equal &= keys[slot, place] == key[place]
        if is_equal:
            return int(slot)
        slot = (slot + 1) & (len(keys) - 1)
    memo.notes[0], memo.notes[1] = slot, vertex
    return -1
