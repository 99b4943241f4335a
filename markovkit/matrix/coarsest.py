"""The coarsest lumping that refines a given partition (Lemma 23).

Blocks are split by comparing probabilities modulo a prime. Numbers that differ modulo a prime do
differ, so every split is needed. An exact test of the result then shows that none was missed;
if one was, the next prime goes on from there.
"""

from collections.abc import Callable, Iterable

import numpy as np
from flint import fmpz

from markovkit.kernels import kernel
from markovkit.matrix.structure import Partition
from markovkit.matrix.weights import Weights

FIRST_PRIME = 2**31 - 1  # products of two residues fit in int64

Residues = tuple[np.ndarray, np.ndarray]
"""Each entry's probability, as a numerator and a denominator modulo a prime."""


def coarsest(
    graph: Weights,
    kept: Iterable[np.ndarray],
    residues: Callable[[int], Residues],
    lumps: Callable[[Partition], bool],
) -> Partition:
    """Each set of rows in `kept` ends up as a union of blocks. `lumps` is the exact test."""
    from scipy.sparse import csr_array

    groups, count = np.zeros(graph.size, np.int64), 1
    for rows in kept:
        met, places = np.unique(groups[rows], return_inverse=True)
        groups[rows], count = count + places, count + len(met)
    blocks = Partition(np.unique(groups, return_inverse=True)[1])
    prime = FIRST_PRIME
    while True:
        tops, bottoms = residues(prime)
        if bottoms.all():
            entries = _quotients(tops, bottoms, prime), graph.indices, graph.indptr
            into = csr_array(entries, shape=(graph.size, graph.size)).tocsc()
            columns = into.indptr, into.indices, into.data
            blocks = Partition(
                _refine(*columns, blocks.block, blocks.members, blocks.starts, prime)
            )
            if lumps(blocks):
                return blocks
        prime = next(n for n in range(prime - 2, 2, -2) if fmpz(n).is_prime())


def weight_residues(weights: Weights, prime: int) -> Residues:
    if weights.values.dtype == object:
        tops = (weights.values % prime).astype(np.int64)
    else:
        fractions, exponents = np.frexp(weights.values.astype(np.float64))
        exponents -= exponents.min()
        powers = np.array([pow(2, k, prime) for k in range(exponents.max() + 1)])
        tops = np.ldexp(fractions, 53).astype(np.int64) % prime * powers[exponents] % prime
    totals = np.add.reduceat(tops, weights.indptr[:-1]) % prime
    return tops, totals.repeat(np.diff(weights.indptr))


@kernel
def _quotients(tops: np.ndarray, bottoms: np.ndarray, prime: int) -> np.ndarray:
    """top / bottom modulo the prime. A row's entries mostly share their bottom."""
    quotients, inverted, inverse = np.empty(len(tops), np.int32), 1, 1
    for k in range(len(tops)):
        if bottoms[k] != inverted:
            inverted = base = bottoms[k]
            inverse, power = 1, prime - 2  # Fermat
            while power:
                inverse = inverse * base % prime if power & 1 else inverse
                base, power = base * base % prime, power >> 1
        quotients[k] = tops[k] * inverse % prime
    return quotients


@kernel
def _refine(
    into: np.ndarray,
    sources: np.ndarray,
    chances: np.ndarray,
    given: np.ndarray,
    listed: np.ndarray,
    cuts: np.ndarray,
    prime: int,
) -> np.ndarray:
    """Split every block by its states' chances of entering block 0, then block 1, and so on.

    The smaller half of a split gets a new number, and so a turn of its own. The larger half needs
    no second turn: its chances are differences of ones already compared (Hopcroft's argument).
    """
    size, count = len(given), len(cuts) - 1
    block, members, where = given.copy(), listed.copy(), np.empty(size, np.int64)
    first, end = np.empty(size, np.int64), np.empty(size, np.int64)
    for b in range(count):
        first[b], end[b] = cuts[b], cuts[b + 1]
    for place in range(size):
        where[members[place]] = place
    chance, touched = np.full(size, -1, np.int64), np.empty(size, np.int64)
    keys, turn = np.empty(size, np.int64), 0
    while turn < count < size:
        found = 0
        for state in members[first[turn] : end[turn]]:
            for edge in range(into[state], into[state + 1]):
                source = sources[edge]
                if chance[source] < 0:
                    chance[source], touched[found] = 0, source
                    found += 1
                chance[source] += chances[edge]
        for k in range(found):
            keys[k] = block[touched[k]] << 32 | chance[touched[k]] % prime
            chance[touched[k]] = -1
        order = np.argsort(keys[:found], kind="mergesort")
        moved = 0
        for k in range(found):  # each run of equal keys moves to the front of its block, and parts
            state, key = touched[order[k]], keys[order[k]]
            if key & 0xFFFFFFFF == 0:
                continue  # the same as a state that was not touched
            b = block[state]
            other = members[first[b] + moved]
            members[where[state]], members[where[other]] = other, state
            where[state], where[other] = where[other], where[state]
            moved += 1
            if k + 1 < found and keys[order[k + 1]] == key:
                continue
            cut, moved = first[b] + moved, 0
            if cut < end[b]:
                if cut - first[b] <= end[b] - cut:
                    first[count], end[count], first[b] = first[b], cut, cut
                else:
                    first[count], end[count], end[b] = cut, end[b], cut
                for member in members[first[count] : end[count]]:
                    block[member] = count
                count += 1
        turn += 1
    return block
