"""The neighbourhoods that a vertex can have, numbered by a key that is linear in the tallies."""

import math
from dataclasses import dataclass
from functools import cached_property

from markovkit.process.coding import splits


@dataclass(frozen=True)
class Neighbourhood:
    """`counts` pairs each weight with the number of free neighbours that have it. `from_fixed`
    is the weight of the fixed ones by letter, and `loop` that of the vertex itself.

    For each letter but the first, a key holds the total weight of those neighbours with that
    letter, or their number for each weight if that takes fewer keys.
    """

    counts: tuple[tuple[int, int], ...]
    from_fixed: tuple[int, ...]
    loop: int

    @cached_property
    def _marks(self) -> tuple[dict[int, int], int]:
        """What a neighbour of each weight adds to its letter's part of a key; the parts' radix."""
        common = math.gcd(*(weight for weight, _ in self.counts))
        by_total = {weight: weight // common for weight, _ in self.counts}
        total = sum(by_total[weight] * count for weight, count in self.counts)
        by_number, radix = {}, 1
        for weight, count in self.counts:
            by_number[weight], radix = radix, radix * (count + 1)
        return (by_total, total + 1) if total < radix else (by_number, radix)

    @property
    def key_count(self) -> int:
        return int(self._marks[1] ** (len(self.from_fixed) - 1))

    @property
    def most_cases(self) -> int:
        others = len(self.from_fixed) - 1
        return min(self.key_count, math.prod(math.comb(n + others, others) for _, n in self.counts))

    def stride(self, weight: int, letter: int) -> int:
        marks, radix = self._marks
        return int(marks[weight] * radix ** (letter - 1)) if letter else 0

    def cases(self) -> dict[int, tuple[int, ...]]:
        """For each key that can occur, the total weight around the vertex by letter."""
        cases, letters = {0: self.from_fixed}, len(self.from_fixed)
        for weight, count in self.counts:
            tallies = splits(count, letters)
            steps = tallies @ [self.stride(weight, letter) for letter in range(letters)]
            cases = {
                key + step: tuple(total + weight * n for total, n in zip(totals, tally))
                for step, tally in zip(steps.tolist(), tallies.tolist())
                for key, totals in cases.items()
            }
        return cases
