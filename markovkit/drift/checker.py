"""The whole check of a window certificate, in exact arithmetic. It imports nothing of markovkit.

Rings and words are strings over "+-". `moves[ab][cd]` is the chance that a drawn edge turns from
ab into cd. With e edges, the claim E[ψ'] ≤ (1 - rate/e) ψ says that e E[ψ' - ψ] + rate ψ ≤ 0.
A lower bound reverses the inequality.

On a ring with n ≥ K + 2, only K + 1 edges touch a window of K sites, and they lie within K + 2
sites. So the left side is a sum of costs, one for each of the ring's n words of K + 2 letters.
Read a word as an arc from its prefix to its suffix: rings are then exactly the closed walks.
The claim holds for every such n if and only if no cycle of arcs has a positive total cost.

A path is closed into a ring by K + 1 copies of the letter END, and a pair with an END never moves.
"""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from itertools import product
from typing import NamedTuple, cast

# FLINT's rationals and SymPy's expressions may stand in for Fractions.
Weights = Mapping[str, Fraction]
Moves = Mapping[str, Weights]
Potential = Callable[[str], Fraction]

END = "|"


def words(length: int) -> list[str]:
    return ["".join(letters) for letters in product("+-", repeat=length)]


class Claim(NamedTuple):
    """The kind of a certificate: its K, "cycle" or "path", and the direction of its inequality."""

    window: int
    graph: str = "cycle"
    lower: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.lower else 1

    @property
    def shortest(self) -> int:
        """The least n that the windows cover. Short paths end too fast for a good lower bound."""
        if self.graph == "cycle":
            return self.window + 2
        return self.window + 1 if self.lower else 2

    def words(self, length: int) -> list[str]:
        """The words of this length, at most K + 2, in the rings that the claim covers."""
        if self.graph == "cycle":
            return words(length)
        return [END * length] + [
            END * left + word + END * (length - size - left)
            for size in range(1, length + 1)
            for left in range(length - size + 1)
            if size >= self.shortest or left in (0, length - size)
            for word in words(size)
        ]


def total(terms: Iterable[Fraction]) -> Fraction:
    return cast(Fraction, sum(terms))


def rotations(ring: str) -> list[str]:
    return [ring[i:] + ring[:i] for i in range(len(ring))]


def outcomes(text: str, edge: int, moves: Moves) -> Weights:
    """The law of the text after the sites `edge` and `edge + 1` are drawn."""
    head, pair, tail = text[:edge], text[edge : edge + 2], text[edge + 2 :]
    return {} if END in pair else {head + new + tail: p for new, p in moves[pair].items()}


def change(text: str, edge: int, value: Potential, moves: Moves) -> Fraction:
    """The expected change in `value` when that edge is drawn."""
    now = value(text)
    return total(p * (value(new) - now) for new, p in outcomes(text, edge, moves).items())


def ring_drift(ring: str, potential: Potential, moves: Moves) -> Fraction:
    """e E[ψ' - ψ], for a potential that rotation leaves alone."""
    return total(change(turned, 0, potential, moves) for turned in rotations(ring))


def word_drift(word: str, weights: Weights, moves: Moves) -> Fraction:
    """e times the expected change in the weight of the word's inner K letters."""
    return total(change(word, i, lambda w: weights[w[1:-1]], moves) for i in range(len(word) - 1))


def positive_cycle(costs: Weights) -> str | None:
    """A ring, no shorter than a word, whose words have a positive total cost (Bellman and Ford)."""
    height: dict[str, Fraction | int] = {word[1:]: 0 for word in costs}
    parent: dict[str, str] = {}
    while True:
        node = None
        for word, cost in costs.items():
            if (reached := height[word[:-1]] + cost) > height[word[1:]]:
                node = word[1:]
                height[node], parent[node] = reached, word[:-1]
        if node is None:
            return None  # no cost exceeds the rise in height, which sums to 0 round any ring
        trail: dict[str, int] = {}
        while node in parent and node not in trail:
            trail[node], node = len(trail), parent[node]
        if node in trail:  # a cycle of parents has a positive cost
            ring = "".join(step[0] for step in reversed(list(trail)[trail[node] :]))
            return ring * (len(node) // len(ring) + 1)


def false_long_ring(claim: Claim, rate: Fraction, weights: Weights, moves: Moves) -> str | None:
    """A ring with at least K + 2 letters that breaks the claim, if there is one."""
    arcs = claim.words(claim.window + 2)
    return positive_cycle(
        {w: claim.sign * (word_drift(w, weights, moves) + rate * weights[w[1:-1]]) for w in arcs}
    )


def false_short_ring(rate: Fraction, values: Weights, moves: Moves) -> str | None:
    """A listed ring that breaks the claim. `values` gives ψ at one rotation of each ring."""
    potential = {turned: value for ring, value in values.items() for turned in rotations(ring)}
    for ring, value in values.items():
        if ring_drift(ring, potential.__getitem__, moves) + rate * value > 0:
            return ring
    return None


def jump_and_fall(claim: Claim, weights: Weights, moves: Moves) -> tuple[Fraction, Fraction]:
    """J and F such that always |ψ' - ψ| ≤ J and e E[max(ψ - ψ', 0)] ≤ F ψ."""
    zero = weights["+" * claim.window]
    jumps, fall = [zero] * (claim.window + 1), zero
    for word in claim.words(claim.window + 2):
        now, lost = weights[word[1:-1]], zero
        for edge in range(claim.window + 1):
            for new, p in outcomes(word, edge, moves).items():
                if step := weights[new[1:-1]] - now:
                    jumps[edge] = max(jumps[edge], abs(step))
                if step < 0:
                    lost -= p * step / now
        fall = max(fall, lost)
    return total(jumps), fall
