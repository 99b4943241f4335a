"""Numbers for the states of a graph whose twins are counted.

A *tally* says how many vertices of a twin class hold each letter. The tallies of a class are
numbered in order, and that number is the class's *digit*. A state's *code* is the mixed-radix
number made of all its digits. A fixed class has one tally, so its digit is always 0.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from markovkit.kernels import kernel


class Tables(NamedTuple):
    """Row firsts[c] + d belongs to digit d of class c.

    `changes` is flat. In the shape [s, t, row], it has what the digit gains when a vertex of the
    class changes from letter s to t.
    """

    firsts: np.ndarray
    tallies: np.ndarray
    changes: np.ndarray


class Coding:
    """Making one lists nothing.

    sizes, fixed: each class's number of vertices, and its letter if it is fixed.
    letters: in the order in which tallies are sorted. Digit 0 gives every vertex the first.
    classes: from the least significant digit to the most.
    """

    def __init__(
        self,
        sizes: np.ndarray,
        fixed: Sequence[int | None],
        letters: Sequence[int],
        classes: np.ndarray,
    ) -> None:
        self.sizes, self.fixed, self.letters, self.classes = sizes, fixed, list(letters), classes
        self.radices = np.array(radices(sizes, fixed, len(letters)))
        self.count = math.prod(self.radices.tolist())
        self._significance = classes.argsort().tolist()
        self.units = np.empty_like(self.radices)
        self.units[classes] = np.cumprod(self.radices[classes]) // self.radices[classes]

    def tallies_of(self, twin_class: int) -> np.ndarray:
        """One row for each digit of the class."""
        first = self.tables.firsts[twin_class]
        return self.tables.tallies[first : first + self.radices[twin_class]]

    @cached_property
    def tables(self) -> Tables:
        kinds = list(zip(self.sizes.tolist(), self.fixed))
        parts = {kind: self._tables_for(*kind) for kind in dict.fromkeys(kinds)}
        tallies, changes = zip(*parts.values())
        firsts = dict(zip(parts, np.cumsum([0, *map(len, tallies)]).tolist()))
        return Tables(
            np.array([firsts[kind] for kind in kinds]),
            np.concatenate(tallies),
            np.concatenate(changes, axis=2).ravel(),
        )

    def _tables_for(self, size: int, fixed: int | None) -> tuple[np.ndarray, np.ndarray]:
        letters = range(len(self.letters))
        if fixed is not None:
            tally = [size if letter == fixed else 0 for letter in letters]
            return np.array([tally]), np.zeros((len(letters), len(letters), 1), np.int32)
        tallies = self.all_tallies(size)
        changes = np.zeros((len(letters), len(letters), len(tallies)), np.int32)
        # Taking away one s, or one t, leaves the tallies of size − 1 in the same order.
        holding = [np.flatnonzero(column) for column in tallies.T]
        for s, t in permutations(letters, 2):
            changes[s, t, holding[s]] = holding[t] - holding[s]
        return tallies, changes

    def change_at(self, change: tuple[int, int, int]) -> tuple[int, int]:
        """For (class, s, t), the significance of the digit and where its `changes` begin."""
        (twin_class, s, t), tables = change, self.tables
        first = (s * len(self.letters) + t) * len(tables.tallies) + tables.firsts[twin_class]
        return self._significance[twin_class], first

    def all_tallies(self, size: int) -> np.ndarray:
        """The tallies of so many vertices in order, with a column for each letter."""
        return np.ascontiguousarray(splits(size, len(self.letters))[:, np.argsort(self.letters)])

    def rank(self, counts: Mapping[int, np.ndarray]) -> np.ndarray:
        """The places in `all_tallies` of the tallies that have counts[s] of each letter s.

        If n_m vertices hold one of the last m letters, the place is Σ_m C(n_m + m − 1, m).
        """
        place = later = counts[self.letters[-1]]
        for m in range(2, len(self.letters)):
            term = later = later.astype(np.int64) + counts[self.letters[-m]]
            for i in range(1, m):
                term = term * (later + i) // (i + 1)
            place = place + term
        return place

    def codes(self, tallies: np.ndarray) -> np.ndarray:
        """The code of each state, from tallies[class, letter, state]."""
        digits = self.rank(dict(enumerate(tallies.swapaxes(0, 1))))
        return (self.units * (self.radices > 1)) @ digits

    def digits(self, codes: np.ndarray) -> np.ndarray:
        """digits[state, class]"""
        return codes[:, None] // self.units % self.radices

    def tallies(self, codes: np.ndarray) -> np.ndarray:
        """tallies[class, letter, state]"""
        tallies = np.empty((len(self.sizes), len(self.letters), len(codes)), np.int64)
        rest, rows = codes.astype(np.uint64), np.empty(len(codes), np.uint64)
        _decode(self.tables, self.classes, self.radices, rest, rows, tallies)
        return tallies

    def sums(self, tables: Sequence[np.ndarray], codes: np.ndarray | None) -> np.ndarray:
        """For each code, or for all in order, the sum over the classes c of tables[c][digit]."""
        joint = empty = np.zeros(1, tables[0].dtype)
        if codes is None:
            for c in self.classes:
                joint = np.add.outer(tables[c], joint).ravel()
            return joint
        total = np.zeros(len(codes), empty.dtype)
        for c in self.classes:  # many digits at a time, through one joint table
            joint = np.add.outer(tables[c], joint).ravel()
            if len(joint) > 2**12 or c == self.classes[-1] or self.radices.max() > 2**10:
                higher = codes // len(joint)  # several times faster than np.divmod
                total += joint.take(codes - higher * len(joint))
                codes, joint = higher, empty
        return total


def radices(sizes: np.ndarray, fixed: Sequence[int | None], letters: int) -> list[int]:
    """The number of tallies of each class."""
    return [
        math.comb(size + letters - 1, letters - 1) if letter is None else 1
        for size, letter in zip(sizes.tolist(), fixed)
    ]


def splits(total: int, parts: int) -> np.ndarray:
    """Each way to write `total` as so many ordered parts ≥ 0, in falling lexicographic order."""
    ways = np.array([[total]])
    for _ in range(parts - 1):  # cut the last part in two
        choices = ways[:, -1] + 1
        ways = ways.repeat(choices, axis=0)
        cut_off = np.arange(len(ways)) - (choices.cumsum() - choices).repeat(choices)
        ways = np.column_stack((ways[:, :-1], ways[:, -1] - cut_off, cut_off))
    return ways


@kernel
def _decode(
    tables: Tables,
    classes: np.ndarray,
    radices: np.ndarray,
    codes: np.ndarray,
    rows: np.ndarray,
    tallies: np.ndarray,
) -> None:
    """`codes` is used up, and `rows` is room for as many numbers."""
    one = np.uint64(1)
    for c in classes:
        radix, first = np.uint64(radices[c]), np.uint64(tables.firsts[c])
        for i in range(len(codes)):
            rest = codes[i] >> one if radix == 2 else codes[i] // radix  # division is slow
            rows[i], codes[i] = first + codes[i] - rest * radix, rest
        for letter in range(tallies.shape[1]):
            for i in range(len(codes)):
                tallies[c, letter, i] = tables.tallies[rows[i], letter]
