"""The stored chain: for each orbit, the weight of each move and the orbit to which it leads.

A row has an entry for each move that can happen, so it may name a column more than once. Weights
are whole numbers. One that is too long for a float is given as several entries, one for each of its
digits; where that takes too many, the rows are made in exact numbers instead.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from markovkit import progress
from markovkit.errors import TooLargeError
from markovkit.kernels import kernel
from markovkit.machine import in_parallel, thread_count
from markovkit.process.chances import Number
from markovkit.process.orbits import SIMULATE, Orbits
from markovkit.process.symmetries import Cursor, least_after, move_to
from markovkit.process.terms import Terms

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices and values

_MOST_DIGITS = 10
_EXACT_ENTRY_BYTES = 400
_SAMPLE = 256


class Builder:
    def __init__(self, orbits: Orbits, terms: Terms) -> None:
        self.orbits, self.terms, self._coding = orbits, terms, orbits.coding
        numbers = {move: number for number, move in enumerate(terms.moves)}
        rows = [
            (numbers[t.move], t.start, len(t.slots), *t.slots[0], *t.slots[-1]) for t in terms.terms
        ]
        self._terms = np.array(rows, np.int64).reshape(-1, 7)
        nothing = (0, 0, 0)
        parts = [(*move, nothing, nothing)[:2] for move in terms.moves]
        self._moves = np.array([[*map(self._coding.change_at, both)] for both in parts], np.int64)
        self._is_positive = np.arange(len(terms.values)).clip(max=1)
        work = (len(terms.moves) + terms.strides[0].size) * max(len(orbits.elements), 2**9)
        self._batch = 2**27 // work | 1  # odd, so that rows do not compete for places in the cache

    # Sizes

    @cached_property
    def entries_per_state(self) -> float:
        """About the mean number of moves that can happen."""
        spread = np.arange(_SAMPLE) * 0.618_033_988_749_895 % 1
        if self.orbits.is_whole:
            codes = (spread * (self._coding.count - 1)).astype(np.int64)
        else:
            codes = self.orbits.lowest[(spread * len(self.orbits.lowest)).astype(np.int64)]
        return np.count_nonzero(self._weigh(codes, self._is_positive)) / _SAMPLE

    @property
    def entry_bytes(self) -> int:
        """The memory for one move of one state."""
        if not self.digits:
            return _EXACT_ENTRY_BYTES
        return (4 + self._value_type.itemsize) * len(self.digits)

    @cached_property
    def digits(self) -> list[tuple[np.ndarray, float]]:
        """The whole values as a sum of terms digits × place, so that each weight is below 2**53.

        Empty if they are not whole numbers of a moderate length.
        """
        if self.terms.integers is None:
            return []
        values = np.array(self.terms.integers[0], object)
        if self.largest_weight < 2**53:
            return [(values.astype(np.int64), 1.0)]
        bits = 53 - self._largest_weight(self._is_positive).bit_length()
        places = range(0, values.max().bit_length(), max(bits, 1))
        if bits < 1 or len(places) > _MOST_DIGITS:
            return []
        return [(((values >> place) % 2**bits).astype(np.int64), 2.0**place) for place in places]

    @cached_property
    def largest_weight(self) -> int:
        """A bound on the whole weight of any move."""
        assert self.terms.integers is not None
        return self._largest_weight(np.array(self.terms.integers[0], object))

    def _largest_weight(self, values: np.ndarray) -> int:
        sizes, bounds = self._coding.sizes.tolist(), dict.fromkeys(self.terms.moves, 0)
        tables = {
            term.start: slice(term.start, term.start + term.length) for term in self.terms.terms
        }
        largest = {start: int(values[self.terms.kinds[at]].max()) for start, at in tables.items()}
        for move, slots, start, _ in self.terms.terms:
            bounds[move] += largest[start] * math.prod(sizes[c] for c, _ in slots)
        return max(bounds.values(), default=0)

    @cached_property
    def _value_type(self) -> np.dtype:
        is_short = self.largest_weight < 2**16
        return np.min_scalar_type(self.largest_weight) if is_short else np.dtype(np.float64)

    # Rows

    def rows(self) -> Rows:
        """Compressed rows of whole weights, in the unit of `terms.integers`. Needs `digits`."""
        codes, search = self.orbits.codes, _Search(self.orbits)
        indptr = np.zeros(len(codes) + 1, np.int64)

        def some_rows(first: int) -> tuple[np.ndarray, np.ndarray]:
            own = codes[first : first + self._batch]
            parts = [self._weigh(own, digits) for digits, _ in self.digits]
            lengths, successors, places = self._successors(own, sum(parts[1:], parts[0]))
            columns = search.states(successors)
            if len(parts) == 1:
                values = parts[0].take(places).astype(self._value_type)
            else:
                scaled = [part.take(places) * place for part, (_, place) in zip(parts, self.digits)]
                values = np.column_stack(scaled)
                counts = np.count_nonzero(values, axis=1)
                lengths = np.diff(np.append(0, counts.cumsum())[lengths.cumsum()], prepend=0)
                columns, values = columns.repeat(counts), values[values > 0]
            indptr[first + 1 : first + 1 + len(own)] = lengths
            return columns, values

        indices, values = np.empty(0, np.int32), np.empty(0, self._value_type)
        firsts, wave = range(0, len(codes), self._batch), 32 * thread_count()
        with progress.task("Building the chain", len(firsts)) as advance:
            for done in range(0, len(firsts), wave):
                columns, weights = zip(*in_parallel(some_rows, firsts[done : done + wave]))
                for whole, parts in ((indices, columns), (values, weights)):
                    end = len(whole)
                    whole.resize(end + sum(map(len, parts)), refcheck=False)  # grows without a copy
                    np.concatenate(parts, out=whole[end:])
                advance(len(columns))
        return np.cumsum(indptr, out=indptr), indices, values

    def exact_rows(self) -> Iterator[dict[int, Number]]:
        """Each state's weights by column, for values of any kind."""
        search = _Search(self.orbits)
        for codes in self._batches(self.orbits.codes):
            weights = self.terms.weigh(self._coding.tallies(codes))
            lengths, successors, places = self._successors(codes, (weights != 0).astype(np.int64))
            entries = zip(search.states(successors).tolist(), weights.take(places))
            for length in lengths.tolist():
                row: dict[int, Number] = {}
                for _, (column, weight) in zip(range(length), entries):
                    row[column] = row.get(column, Fraction(0)) + weight
                yield row

    def reachable(self, starts: np.ndarray, most: int) -> np.ndarray | None:
        """The lowest codes that these lead to, in order; None if there are more than `most`."""
        found = frontier = np.unique(self.orbits.lowered(starts))
        while len(frontier):
            new = frontier[:0]
            batches = self._batches(frontier)
            for done in range(0, len(batches), 32):  # stop soon after passing the limit
                met = np.concatenate([new, *in_parallel(self._onward, batches[done : done + 32])])
                new = _distinct(met)
                new = new[found.take(np.searchsorted(found, new), mode="clip") != new]
                if len(found) + len(new) > most:
                    return None
            found, frontier = np.insert(found, np.searchsorted(found, new), new), new
        return found

    def _onward(self, codes: np.ndarray) -> np.ndarray:
        return _distinct(self._successors(codes, self._weigh(codes, self._is_positive))[1])

    def _batches(self, codes: np.ndarray) -> list[np.ndarray]:
        return [codes[first : first + self._batch] for first in range(0, len(codes), self._batch)]

    def _weigh(self, codes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`Terms.weigh` for short whole values."""
        weights = np.zeros((len(self._moves), len(codes)), np.int64)
        tallies, terms = self._coding.tallies(codes), self.terms
        keys = np.zeros((len(tallies), len(codes)), np.int64)
        _add_terms(self._terms, terms.strides, terms.kinds, values, tallies, keys, weights)
        return weights

    def _successors(self, codes: np.ndarray, weights: np.ndarray) -> Rows:
        """The length of each row, and for each entry a lowest code and its place in `weights`."""
        lengths, entries = np.empty(len(codes), np.int64), np.empty((2, weights.size), np.int64)
        cursor, moves = self.orbits.symmetries.cursor(), self._moves.reshape(-1, 4)
        changes, possible = self._coding.tables.changes, np.empty(len(moves) + 1, np.uint64)
        end = _list_successors(cursor, moves, changes, codes, weights, possible, lengths, entries)
        successors, places = entries[:, :end]
        if (
            not self.orbits.is_listed
        ):  # the least image under a part of a group may be lowered again
            successors = self.orbits.lowered(successors)
        return lengths, successors, places


def _distinct(codes: np.ndarray) -> np.ndarray:
    codes = np.sort(codes)  # np.unique hashes first, which is several times slower
    return codes[np.diff(codes, prepend=-1) > 0]


class _Search:
    """From lowest codes to states.

    Unless the codes are very sparse, each 32 in a row share a word of a table. Its low half has a
    bit for each that is lowest, and its high half the number of lowest codes before them.
    """

    def __init__(self, orbits: Orbits) -> None:
        if len(orbits.lowest) >= 2**31:
            raise TooLargeError(f"{orbits.count:,} states are past the limit of 2^31. {SIMULATE}")
        self._orbits, self._table = orbits, None
        if orbits.coding.count <= max(256 * len(orbits.lowest), min(2**12 * orbits.count, 2**32)):
            self._table = np.zeros(orbits.coding.count // 32 + 1, np.int64)
            _fill_table(orbits.lowest, self._table)

    def states(self, lowest: np.ndarray) -> np.ndarray:
        places = np.empty(len(lowest), np.int32)
        if self._table is None:
            places[:] = np.searchsorted(self._orbits.lowest, lowest)
        else:
            _look_up(self._table, lowest, places)
        return self._orbits.states_at(places)


@kernel
def _fill_table(codes: np.ndarray, table: np.ndarray) -> None:
    for place in range(len(codes)):
        word = codes[place] >> 5
        table[word] = (table[word] or place << 32) | 1 << (codes[place] & 31)


@kernel
def _look_up(table: np.ndarray, codes: np.ndarray, places: np.ndarray) -> None:
    for i in range(len(codes)):
        word = table[np.uint64(codes[i] >> 5)]
        bits = word & ((1 << (codes[i] & 31)) - 1)
        bits -= bits >> 1 & 0x55555555  # count them, in pairs, fours, eights and then all
        bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333)
        bits = (bits + (bits >> 4) & 0x0F0F0F0F) * 0x01010101
        places[i] = (word >> 32) + (bits >> 24 & 0xFF)


@kernel
def _add_terms(
    terms: np.ndarray,
    strides: np.ndarray,
    kinds: np.ndarray,
    values: np.ndarray,
    tallies: np.ndarray,
    keys: np.ndarray,
    weights: np.ndarray,
) -> None:
    """`keys` and `weights` start as zeros."""
    classes, letters, states = tallies.shape
    for a in range(classes):
        for b in range(classes):
            for s in range(letters):
                stride = strides[a, b, s]
                if stride:
                    for i in range(states):
                        keys[a, i] += stride * tallies[b, s, i]
    for term in range(len(terms)):
        move, start, slots, a, s, b, t = terms[term]
        total, firsts, seconds = weights[move], tallies[a, s], tallies[b, t]
        if slots == 2:
            value, itself = values[kinds[start]], np.int64(a == b and s == t)
            for i in range(states):
                total[i] += firsts[i] * (seconds[i] - itself) * value
        else:
            itself = strides[a, a, s]
            for i in range(states):
                place = start + keys[a, i] - itself if firsts[i] else 0  # no vertex, no key
                total[i] += firsts[i] * values[np.uint32(kinds[np.uint64(place)])]


@kernel
def _list_successors(
    cursor: Cursor,
    moves: np.ndarray,
    changes: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    possible: np.ndarray,
    lengths: np.ndarray,
    entries: np.ndarray,
) -> np.int64:
    """`possible` is room for the moves of one row."""
    _, steps, digits, images = cursor
    end = np.uint64(0)
    for row in range(len(codes)):
        move_to(cursor, codes[row])
        count = np.uint64(0)
        for move in range(len(moves)):  # without branching
            possible[count] = move
            count += np.uint64(weights[move, row] > 0)
        for k in range(count):
            move = possible[k]
            a, b = np.uint64(moves[move, 0]), np.uint64(moves[move, 2])
            in_a = changes[np.uint64(moves[move, 1] + digits[a])]
            in_b = changes[np.uint64(moves[move, 3] + digits[b] + (in_a if a == b else 0))]
            entries[0, end] = least_after(images, steps, a, in_a, b, in_b)
            entries[1, end] = np.int64(move) * len(codes) + row
            end += np.uint64(1)
        lengths[row] = count
    return np.int64(end)
