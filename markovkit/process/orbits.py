"""The states of the lumped chain: one for each orbit of the graph's symmetries.

A state's code is a mixed-radix number with one digit for each twin class, its count of minuses.
A symmetry permutes the digits, and an orbit is represented by its least code. The kernels keep a
state's images under all the symmetries in one vector. A step changes at most two digits, so the
successor's representative is the minimum of that vector plus two rows of a table.

A group too large to list is replaced by a set of its elements, and a representative is then a
code that none of them lowers. An orbit may have several, which costs states but not correctness.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from markovkit import progress
from markovkit.errors import TooLargeError
from markovkit.graphs.symmetry import Group
from markovkit.graphs.twins import Twins
from markovkit.kernels import inlined, kernel
from markovkit.machine import in_parallel, require_memory

CODE_BITS = 62
LISTED_ELEMENTS = 50_000
_EXCHANGES = 2_000
_UNLISTED_BATCHES = 32  # seconds of listing; building the chain takes some fifty times as long

SIMULATE = "Simulate it instead, or choose a smaller or more symmetric graph."


class Coding(NamedTuple):
    """Digit c runs from 0 to sizes[c]. Under symmetry g, one more minus there adds steps[c, g].

    Symmetry 0 is the identity. `closed` says that the symmetries form a group.
    """

    sizes: np.ndarray
    steps: np.ndarray
    closed: bool


class Orbits:
    """States are numbered in increasing order of code, so all plus is first and all minus last."""

    def __init__(self, twins: Twins, group: Group | None = None, listed: bool = False) -> None:
        """With `listed`, use a subgroup if need be, so that `code_counts` is available."""
        self.twins = twins
        order = np.arange(len(twins.sizes))
        closed = group is None or listed or group.order <= LISTED_ELEMENTS
        if group is None:
            symmetries = order[None]
        elif closed:
            symmetries = group.subgroup(LISTED_ELEMENTS)
        else:
            symmetries, order = group.exchanges(_EXCHANGES), group.fixing_order()
        self.group_order = len(symmetries) if group is None or closed else group.order
        self.classes = order[::-1].copy()  # the class of each digit, least significant first
        self._symmetries = np.argsort(self.classes)[symmetries[:, self.classes]]
        sizes = twins.sizes[self.classes]
        self._units = np.cumprod(sizes + 1) // (sizes + 1)
        self.code_count = math.prod((sizes + 1).tolist())
        word = np.uint32 if self.code_count <= 2**32 else np.int64  # half as wide, twice as fast
        self.coding = Coding(sizes, self._units[self._symmetries].T.astype(word, "C"), closed)

    @cached_property
    def count(self) -> int:
        """The number of states: by Burnside's lemma, or failing that by listing them."""
        if not self.coding.closed:
            return len(self.codes)
        # A symmetry fixes a code when each of its cycles holds one value. Mark each cycle's least.
        power, digits = self._symmetries, self._symmetries[0]
        least = np.minimum(power, digits)
        for _ in range(len(digits).bit_length()):
            least = np.minimum(least, np.take_along_axis(least, power, 1))
            power = np.take_along_axis(power, power, 1)
        fixed = np.where(least == digits, self.coding.sizes + 1, 1).prod(axis=1)
        return sum(fixed.tolist()) // self.group_order

    @cached_property
    def codes(self) -> np.ndarray:
        fewest = self.count if self.coding.closed else self.code_count // self.group_order
        batch = 2**27 // (self.coding.steps.shape[1] + 300)
        most = fewest if self.coding.closed else _UNLISTED_BATCHES * batch
        require_memory(16 * min(fewest, most), f"listing {fewest:,} states", SIMULATE)
        if self.group_order == 1:
            return np.arange(self.code_count)
        code, parts = self.code_count - 1, list[np.ndarray]()
        with progress.task("listing states", fewest if self.coding.closed else None) as advance:
            while code >= 0:
                if max(fewest, len(parts) * batch + 1) > most:
                    raise TooLargeError(
                        f"the graph has over {max(fewest, most):,} states after lumping, too many "
                        f"to sort under its {self.group_order:,} symmetries. {SIMULATE}"
                    )
                part = np.empty(batch, np.int64)
                found, code = _representatives(self.coding, code, part)
                parts.append(part[:found][::-1])
                advance(found)
        return np.concatenate(parts[::-1])

    def minuses(self, states: Any) -> np.ndarray:
        """The count in each twin class, along the last axis."""
        digits = self._codes_at(states)[..., None] // self._units % (self.coding.sizes + 1)
        return digits[..., np.argsort(self.classes)]

    def sums(self, tables: Sequence[np.ndarray], states: Any = slice(None)) -> np.ndarray:
        """For each state, the sum over the classes c of tables[c][minuses in c]."""
        rest = self._codes_at(states)
        total, joint = np.zeros_like(rest), np.zeros(1, np.int64)
        for c in self.classes:  # many digits at a time, through one joint table
            joint = np.add.outer(tables[c], joint).ravel()
            if len(joint) > 2**12 or c == self.classes[-1]:
                rest, digits = np.divmod(rest, len(joint))
                total += joint[digits]
                joint = np.zeros(1, np.int64)
        return total

    def _codes_at(self, states: Any) -> np.ndarray:
        if self.group_order > 1:
            return self.codes[states]
        return np.arange(self.count)[states] if isinstance(states, slice) else np.asarray(states)

    def locate(self, minuses: np.ndarray) -> int:
        """The state that stands for these counts."""
        images = minuses[self.classes] @ self.coding.steps
        while (code := images.min()) < images[0]:
            images = (code // self._units % (self.coding.sizes + 1)) @ self.coding.steps
        return int(code if self.group_order == 1 else np.searchsorted(self.codes, code))

    def code_counts(self) -> np.ndarray:
        """How many codes each state stands for. The group must be listed."""
        batch = 2**26 // (self.coding.steps.shape[1] + 30)
        parts = np.split(self.codes, range(batch, self.count, batch))
        orders = in_parallel(lambda codes: _stabiliser_orders(self.coding, codes), parts)
        return self.group_order // np.concatenate(orders)


@inlined
def move_to(coding: Coding, digits: Any, images: Any, code: int) -> None:
    """Bring a state's digits and images, which may start as zeros, to those of `code`."""
    rest, before = np.uint64(code), np.uint64(images[0])
    c = 0
    while rest != before:  # the higher digits are often the same
        radix = np.uint64(coding.sizes[c] + 1)
        _set_digit(coding, digits, images, c, np.int64(rest % radix))
        rest, before, c = rest // radix, before // radix, c + 1


@inlined
def _set_digit(coding: Coding, digits: Any, images: Any, c: int, value: Any) -> None:
    change = value - digits[c]
    if change:
        digits[c] = value
        for g in range(len(images)):
            images[g] += change * coding.steps[c, g]


@inlined
def least(images: Any) -> int:
    smallest = images[0]
    for g in range(len(images)):
        smallest = min(smallest, images[g])
    return smallest


@inlined
def least_after(images: Any, steps: Any, a: Any, in_a: int, b: Any, in_b: int) -> int:
    """The least image once digits a and b have changed by so much.

    Terms may wrap around in 32 bits. Their sum is a code, which fits, so it comes out right.
    """
    word = images.dtype.type
    x, y, smallest = word(in_a), word(in_b), word(2**63 - 1)  # all ones, if cut to 32 bits
    for g in range(len(images)):
        image = word(images[g] + word(x * steps[a, g]) + word(y * steps[b, g]))
        smallest = min(smallest, image)
    return smallest


@kernel
def _representatives(coding: Coding, code: int, found: Any) -> tuple[int, int]:
    """Fill `found` with representatives from `code` down. Returns how many, and the next or -1.

    Adding a minus to the lowest digit that has room keeps a code least (Read's orderly
    generation). So when a code that ends in full digits fails, every code with its leading
    digits fails, and the count skips them all.
    """
    digits, images = np.zeros_like(coding.sizes), np.zeros_like(coding.steps[0])
    move_to(coding, digits, images, code)
    for count in range(len(found)):
        found[count] = images[0]
        for c in range(len(digits)):
            if digits[c]:
                _set_digit(coding, digits, images, c, digits[c] - 1)
                if least(images) == images[0]:
                    break
            _set_digit(coding, digits, images, c, coding.sizes[c])
        else:
            return count + 1, -1
    return len(found), images[0]


@kernel
def _stabiliser_orders(coding: Coding, codes: Any) -> Any:
    digits, images = np.zeros_like(coding.sizes), np.zeros_like(coding.steps[0])
    orders = np.zeros_like(codes)
    for i in range(len(codes)):
        move_to(coding, digits, images, codes[i])
        for image in images:
            orders[i] += image == codes[i]
    return orders
