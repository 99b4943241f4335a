"""Recheck a certificate for a mean time or a probability:  python -I -S check.py FILE

It exits 0 if the claim is proved, 1 if the proof fails, and 2 if the file is malformed or too
large. It needs only the standard library, and computes only with integers and fractions.

From state s the chain moves to t with probability, or at the rate, r(s, t)/b(s). For a vector x,
let Ax(s) = Σ r(s, t) (x(s) − x(t)). Until it is settled, the answer y has Ay = g, where g = b for
the mean time and g = 0 for the probability. The certificate gives two vectors:

- h ≥ 0, with Ah > 0 where y is not settled. So the chain surely leaves those states, and any x
  with Ax ≥ 0 on them and x ≥ 0 off them is ≥ 0 everywhere.
- v, which equals y where y is settled; h is 0 there. For a mean, v is 0 everywhere.

So v + εh is at least y if ε·Ah ≥ g − Av, and at most y if ε·Ah ≤ g − Av. `prove` takes the two ε
for which v + εh, at the start, is an end of the claim. All the rest of this file makes r and b.
This is Lemma 32 of docs/bounds.md.
"""

import os
import sys

if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
    del sys.path[0]  # a folder beside this file must not stand in for a standard module

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, product
from math import comb, lcm, prod
from operator import itemgetter, mul
from typing import Any

Json = Any
Row = tuple[int, list[tuple[int, int]]]  # b(s), and each (t, r(s, t))

MAX_BYTES, MAX_EDGES, MAX_VERTICES, MAX_CLASSES = 10**8, 10**6, 10**5, 64
MAX_STATES, MAX_ARRANGEMENTS = 2**19, 2**22  # those listed, and those that they stand for
MAX_WORK = 25 * 10**7  # listed states × kinds of move
UNIFORM, WORST = {"any": "uniform"}, {"any": "worst"}
ALONE = -1  # the slot of the tail in a move that needs none; its count is always 1
DRAWS = {
    "arc": "each step draws an arc by weight",
    "tail": "each step draws a tail by fitness, and then one of its arcs by weight",
    "head": "each step draws a head uniformly, and then an arc into it by fitness times weight",
    "clocks": "in continuous time, each arc fires at its weight times the table's rate",
}


class Unproved(Exception):
    """The file is well formed, but its proof fails."""


def need(condition: object, problem: str, error: type[Exception] = ValueError) -> None:
    if not condition:
        raise error(problem)


def whole(value: Json, below: int | None = None) -> int:
    is_whole = type(value) is int and value >= 0 and (below is None or value < below)
    need(is_whole, "an entry is not a whole number in its range")
    return value


@lru_cache(maxsize=2**16, typed=True)
def number(value: Json) -> Fraction:
    """A number ≥ 0: an integer, or text such as "2/3" or "1.5e-8"."""
    is_plain = re.fullmatch(r"[0-9]+(/[0-9]+|(\.[0-9]+)?([eE][-+]?[0-9]{1,4})?)", str(value))
    need(is_plain, f"{value!a:.40} is not a number that is at least 0")
    return Fraction(value)


def common_denominator(numbers: Iterable[Fraction]) -> int:
    common = 1
    for denominator in {x.denominator for x in numbers}:
        common = lcm(common, denominator)
        need(common.bit_length() < 20_000, "the numbers have too many digits")
    return common


def multinomial(counts: Sequence[int]) -> int:
    return prod(map(comb, accumulate(counts), counts))


def shown(value: Json) -> str:
    text = json.dumps(value)
    return text if len(text) <= 300 else f"{text[:300]}... (the file has the rest)"


class Chain:
    """A chain that is listed row by row. A state with an empty row is never left."""

    def __init__(self, file: Json) -> None:
        self.states, self.rows, self.is_continuous = itemgetter("states", "rows", "continuous")(
            file
        )
        size = len(self.states)
        need(size <= MAX_STATES, "there are too many states")
        need(size == len(set(self.states)) == len(self.rows), "each state needs a name and a row")
        need(type(self.is_continuous) is bool, "continuous must be true or false")
        self.ends = {end: {whole(s, size) for s in file[end]} for end in ("target", "avoid")}
        self.start = {whole(s, size): whole(weight) for s, weight in file["start"]}
        need(len(self.start) == len(file["start"]) and all(self.start.values()), "bad start")

    def law(self) -> dict[int, int]:
        return self.start

    def is_in(self, end: str, state: int) -> bool:
        return state in self.ends[end]

    def row(self, state: int) -> Row:
        entries = [(whole(t, len(self.states)), number(r)) for t, r in self.rows[state]]
        clock = common_denominator(rate for _, rate in entries)
        moves = [(t, int(rate * clock)) for t, rate in entries if rate]
        if not self.is_continuous and moves and sum(rate for _, rate in moves) != clock:
            raise Unproved(f"the row of state {shown(self.states[state])} does not sum to 1")
        return clock, moves

    def __str__(self) -> str:
        def named(states: Iterable[int]) -> str:
            names = [self.states[s] for s in states]
            return f"{len(names):,} state(s) {shown(names)}"

        time = "continuous" if self.is_continuous else "discrete"
        lines = [f"the listed chain of {len(self.states):,} states, in {time} time"]
        lines.append(f"from {named(self.start)}, by the weights {shown([*self.start.values()])}")
        lines.append(f"until any of {named(sorted(self.ends['target']))}")
        if self.ends["avoid"]:
            lines.append(f"before any of {named(sorted(self.ends['avoid']))}")
        return "\n  ".join(lines)


class Process:
    """A rule on a graph. A state is a word, and "." in a pattern stands for any letter.

    Twins are not told apart: slot c·k + a counts the vertices of class c that hold letter a, out
    of k letters. A state's code is the sum of its counts times the slots' `units`.
    """

    def __init__(self, file: Json) -> None:
        self.file, self.rule, self.fixed = file, file["rule"], file["fixed"]
        self.letters, self.classes = self.rule["letters"], file["twins"]
        n, self.k = len(self.fixed), len(self.letters)
        need(n <= MAX_VERTICES and len(file["edges"]) <= MAX_EDGES, "the graph is too large")
        need(len(self.classes) <= MAX_CLASSES, "there are too many classes of twins")
        need(2 <= len(set(self.letters) - {"."}) == self.k <= 64, "bad letters")
        self.home = {whole(v, n): c for c, members in enumerate(self.classes) for v in members}
        self.sizes = [len(members) for members in self.classes]
        need(len(self.home) == sum(self.sizes) == n and all(self.sizes), "twins must partition")
        radices = [size + 1 for size in self.sizes for _ in self.letters]
        self.units = list(accumulate(radices[:-1], mul, initial=1))
        free = [len(members) for members in self.classes if self.fixed[members[0]] == "."]
        arrangements = prod(comb(size + self.k - 1, size) for size in free)
        need(arrangements <= MAX_ARRANGEMENTS, "there are too many states")
        images = len(file["symmetries"]) * len(self.units)  # the work to apply them to one state
        need(images <= 25_000 and arrangements * images <= 16 * MAX_WORK, "too many symmetries")
        self.weights, self.marks = self._read_edges(), self._read_marks()
        self.symmetries = [self._read_symmetry(image) for image in file["symmetries"]]
        self._read_rule()
        self.most_states = min(MAX_STATES, MAX_WORK // (1 + sum(map(len, self.moves))))
        self.states: list[str] = []
        self.orbit_sizes: list[int] = []
        self.index: dict[int, int] = {}  # from the code of each state of a listed orbit

    def _heads(self, c: int, d: int, is_loop: bool) -> int:
        """How many loops a vertex of class c can have, or how many other arcs into class d."""
        return 1 if is_loop else self.sizes[d] - int(c == d)

    def _read_edges(self) -> dict[tuple[int, int, bool], Fraction]:
        """The one weight that all arcs from class c to class d have, or all loops in a class."""
        n, arcs = len(self.fixed), {}
        need(type(self.file["directed"]) is bool, "directed must be true or false")
        for u, v, *weight in self.file["edges"]:
            w = number(*weight) if weight else 1
            need(w and (u, v) not in arcs, "an edge is listed twice, or weighs 0", Unproved)
            arcs[whole(u, n), whole(v, n)] = w
            if not self.file["directed"]:
                arcs[v, u] = w
        found = Counter((self.home[u], self.home[v], u == v, w) for (u, v), w in arcs.items())
        for (c, d, is_loop, _), count in found.items():
            is_full = count == self.sizes[c] * self._heads(c, d, is_loop)
            need(is_full, f"the edges from class {c} to class {d} differ", Unproved)
        return {(c, d, is_loop): Fraction(w) for c, d, is_loop, w in found}

    def _read_marks(self) -> list[set[tuple[str, ...]]]:
        """For each class, what `fixed` and the ends' patterns say of its vertices."""
        patterns = [self.fixed]
        for end in self.file["target"], self.file["avoid"]:
            if isinstance(end, str):
                patterns.append(end)
            elif end is not None:
                need(type(end) is list and len(end) <= 100 and all(end), "bad end")
                for letter, (least, most) in (pair for box in end for pair in box.items()):
                    need(
                        letter in set(self.letters) and type(least) is type(most) is int, "bad end"
                    )
        need(all(len(p) == len(self.fixed) for p in patterns), "a pattern has the wrong length")
        need(set("".join(patterns)) <= set(self.letters + "."), "a pattern has a wrong letter")
        marks = [{tuple(p[v] for p in patterns) for v in members} for members in self.classes]
        need(all(len(mark) == 1 for mark in marks), "twins are fixed or asked apart", Unproved)
        return marks

    def _read_symmetry(self, image: Json) -> "itemgetter[Any]":
        """Verify a permutation of the classes, and return its action on the slots' counts."""
        need(sorted(map(whole, image)) == list(range(len(self.classes))), "bad permutation")
        moved = {(image[c], image[d], is_loop): w for (c, d, is_loop), w in self.weights.items()}
        kinds = list(zip(self.sizes, self.marks))
        is_kept = moved == self.weights and [kinds[c] for c in image] == kinds
        need(is_kept, f"{image} is not a symmetry", Unproved)
        return itemgetter(*(c * self.k + a for c in image for a in range(self.k)))

    def _read_table(self) -> list[tuple[str, str, Fraction]]:
        """Each (old letters, new letters, probability or rate) that is not 0."""
        entries, has_rates = [], self.rule["draw"] == "clocks"
        for old, row in self.rule["table"].items():
            need(len(old) == 2 or (has_rates and len(old) == 1), "bad row of the rule")
            need(set("".join([old, *row])) <= set(self.letters), "the rule has a wrong letter")
            need(all(len(new) == len(old) for new in row), "bad row of the rule")
            scale = common_denominator(map(number, row.values()))
            total = sum(number(p) * scale for p in row.values())
            need(has_rates or total == scale, f"row {shown(old)} of the rule does not sum to 1")
            entries += [(old, new, number(p)) for new, p in row.items() if number(p)]
        return entries

    def _slot(self, c: int, letter: str) -> int:
        return c * self.k + self.letters.index(letter)

    def _shift(self, c: int, old: str, new: str) -> int:
        """What the code gains if the rule gives a vertex of class c a new letter."""
        if self.fixed[self.classes[c][0]] != ".":
            return 0
        return self.units[self._slot(c, new)] - self.units[self._slot(c, old)]

    def _read_rule(self) -> None:
        """Make three lists by slot, in whole multiples of 1/`scale`.

        moves: each (slot of the tail, gain in the code, r) for a head in this slot.
        pulls: if the head is drawn first, each (slot of the tail, fitness × weight) of its arcs.
        ticks: what a vertex adds to b. So the r of a step, idle ones included, sum to b.
        """
        draw, fitness = (
            self.rule["draw"],
            {x: number(self.rule["fitness"][x]) for x in self.letters},
        )
        need(draw in DRAWS and all(fitness.values()), "bad draw or fitness")
        need(draw in ("tail", "head") or set(fitness.values()) == {1}, "this draw has no fitness")
        need(len(self.weights) * self.k**4 <= MAX_WORK // 100, "the rule is too large")
        common_denominator(self.weights.values())  # refuses weights that are too long to add
        out = [Fraction(0)] * len(self.classes)
        for (c, d, is_loop), w in self.weights.items():
            out[c] += w * self._heads(c, d, is_loop)

        moves: list[list[tuple[int, int, Fraction]]] = [[] for _ in self.units]
        for old, new, p in self._read_table():
            if len(old) == 1:
                for c in range(len(self.classes)):
                    if gain := self._shift(c, old, new):
                        moves[self._slot(c, old)].append((ALONE, gain, p))
                continue
            for (c, d, is_loop), w in self.weights.items():
                need(not is_loop or old[0] != old[1] or new == old, "a loop has one end")
                gains = self._shift(c, old[0], new[0]), self._shift(d, old[1], new[1])
                if any(gains) and not is_loop:
                    rate = p * fitness[old[0]] * (w / out[c] if draw == "tail" else w)
                    moves[self._slot(d, old[1])].append((self._slot(c, old[0]), sum(gains), rate))

        pulls: list[list[tuple[int, Fraction]]] = [[] for _ in self.units]
        if draw == "head":
            for ((c, d, is_loop), w), x, y in product(self.weights.items(), fitness, fitness):
                if x == y or not is_loop:
                    tail = ALONE if is_loop else self._slot(c, x)
                    pulls[self._slot(d, y)].append((tail, fitness[x] * w))

        share = Fraction(1, len(self.fixed))
        ticks = [
            {"arc": w, "tail": f, "head": Fraction(1), "clocks": share}[draw]
            for w, f in product(out, fitness.values())
        ]
        numbers = [r for row in moves for _, _, r in row] + [p for row in pulls for _, p in row]
        self.scale = scale = common_denominator(numbers + ticks)
        self.moves = [[(s, gain, int(r * scale)) for s, gain, r in row] for row in moves]
        self.pulls = [[(s, int(pull * scale)) for s, pull in row] for row in pulls]
        self.ticks = [int(tick * scale) for tick in ticks]

    def counts(self, word: str) -> tuple[int, ...]:
        need(isinstance(word, str) and len(word) == len(self.fixed), "a state must be a word")
        counts = [0] * len(self.units)
        for v, (x, fixed) in enumerate(zip(word, self.fixed)):
            if fixed not in (x, "."):
                raise Unproved(f"state {shown(word)} changes a fixed vertex")
            counts[self._slot(self.home[v], x)] += 1
        return tuple(counts)

    def code(self, counts: tuple[int, ...]) -> int:
        return sum(map(mul, counts, self.units))

    def add(self, word: str) -> None:
        """List a state. It stands for all those to which the symmetries take it."""
        counts = self.counts(word)
        need(self.code(counts) not in self.index, f"state {shown(word)} is listed twice", Unproved)
        orbit, self.index[self.code(counts)] = [counts], len(self.states)
        for member in orbit:
            for image in (symmetry(member) for symmetry in self.symmetries):
                if (code := self.code(image)) not in self.index:
                    self.index[code] = len(self.states)
                    orbit.append(image)
        twins = [counts[c * self.k :][: self.k] for c, size in enumerate(self.sizes) if size > 1]
        self.orbit_sizes.append(len(orbit) * prod(map(multinomial, twins)))
        self.states.append(word)

    def successors(self, word: str) -> Row:
        """As `row`, but with the successors' codes."""
        counts = (*self.counts(word), 1)
        code, heads = self.code(counts), [t for t, count in enumerate(counts[:ALONE]) if count]
        # A head shares out its turn among its pulls, if it has any. It is not its own tail.
        pulls = {t: sum([p * (counts[s] - (s == t)) for s, p in self.pulls[t]]) for t in heads}
        common, found = lcm(*filter(None, pulls.values())), []
        for t in heads:
            factor = counts[t] * (common * self.scale // pulls[t] if pulls[t] else common)
            for s, gain, rate in self.moves[t]:
                if tails := counts[s] - (s == t):
                    found.append((code + gain, factor * tails * rate))
        return common * sum(map(mul, counts, self.ticks)), found

    def row(self, state: int) -> Row:
        clock, moves = self.successors(self.states[state])
        try:
            return clock, [(self.index[code], rate) for code, rate in moves]
        except KeyError:
            raise Unproved(f"state {shown(self.states[state])} has an unlisted successor") from None

    def free_counts(self, word: str) -> dict[str, int]:
        return {x: word.count(x) - self.fixed.count(x) for x in self.letters}

    def is_in(self, end: str, state: int) -> bool:
        """An end is a pattern, a list of ranges for the counts, or null: nothing can change."""
        word, given = self.states[state], self.file[end]
        if given is None:
            return not self.successors(word)[1]
        if isinstance(given, str):
            return all(wanted in (x, ".") for x, wanted in zip(word, given))
        counts = self.free_counts(word)
        return any(all(lo <= counts[x] <= hi for x, (lo, hi) in box.items()) for box in given)

    def law(self) -> dict[int, int]:
        """Each listed state's weight at the start. Together they must cover every such word."""
        ((kind, start),) = self.file["start"].items()
        free = self.fixed.count(".")
        if kind == "word":
            state = self.index.get(self.code(self.counts(start)))
            law, total = {} if state is None else {state: 1}, 1
        elif kind == "counts":
            need(sum(map(whole, start.values())) == free, "the start's counts have a wrong sum")
            alike = [s for s, word in enumerate(self.states) if self.free_counts(word) == start]
            law, total = {s: self.orbit_sizes[s] for s in alike}, multinomial([*start.values()])
        else:
            need({kind: start} in (UNIFORM, WORST), "bad start")
            law, total = dict(enumerate(self.orbit_sizes)), self.k**free
        need(sum(law.values()) == total, "a state of the start is not listed", Unproved)
        return law

    def __str__(self) -> str:
        def count(letter: str, least: int, most: int) -> str:
            return f"{letter} = {most}" if least == most else f"{least} <= {letter} <= {most}"

        def end(given: Json) -> str:
            if isinstance(given, list):
                ranges = [[count(x, *ends) for x, ends in box.items()] for box in given]
                return f"the free vertices have {shown(' or '.join(map(' and '.join, ranges)))}"
            return "nothing can change" if given is None else f"the state matches {shown(given)}"

        file, rule, n = self.file, self.rule, len(self.fixed)
        edges = f"{len(file['edges']):,} {'arcs' if file['directed'] else 'edges'}"
        weights = "of weight 1" if set(self.weights.values()) <= {1} else "with weights"
        lines = [f"the graph of {n:,} vertices and {edges} {weights}: {shown(file['edges'][:99])}"]
        if fixed := n - self.fixed.count("."):
            lines.append(f"of which {fixed:,} vertices are fixed, as in {shown(self.fixed)}")
        lines.append(f"where the letters are {shown(self.letters)}, and {DRAWS[rule['draw']]}")
        if rule["draw"] in ("tail", "head"):
            lines.append(f"with the fitness {json.dumps(rule['fitness'])}")
        lines.append(f"and (tail, head), or a vertex alone, changes by {json.dumps(rule['table'])}")
        ((kind, start),) = file["start"].items()
        starts = {"word": "the state", "counts": "a uniform state whose free vertices count"}
        origin = f"{starts[kind]} {shown(start)}" if kind in starts else f"the {start} start"
        lines.append(f"from {origin}")
        lines.append(f"until {end(file['target'])}")
        if file["avoid"] != []:
            lines.append(f"before {end(file['avoid'])}")
        return "\n  ".join(lines)


def prove(model: Chain | Process, file: Json, h: list[int], v: list[int], is_mean: bool) -> None:
    """The argument at the top of this file. In v, a probability of 1 is written as `one`."""
    law, is_target = model.law(), [model.is_in("target", s) for s in range(len(h))]
    if file["start"] == WORST:
        law = {max(law, key=lambda s: h[s]): 1}
    one = max([1, *(v[s] for s in range(len(v)) if is_target[s])])
    h0, v0 = (Fraction(sum(w * x[s] for s, w in law.items()), sum(law.values())) for x in (h, v))
    below, above = (number(file[end]) * one - v0 for end in ("lower", "upper"))
    if h0 == 0 and not below <= 0 <= above:
        raise Unproved(f"at the start, state {shown(model.states[min(law)])}, it is {v0 / one}")
    # The two ε are low/scale and high/scale. If the start is settled, no ε is needed.
    scale = h0.numerator * below.denominator * above.denominator
    low, high = (int(gap * scale / h0) if h0 else 0 for gap in (below, above))
    for s, name in enumerate(model.states):
        if is_target[s]:
            holds = h[s] == 0 and (is_mean or v[s] == one)
        elif model.is_in("avoid", s):
            holds = h[s] == v[s] == 0
        elif h[s] == 0:  # settled at probability 0: these lead only to each other, or are avoided
            holds = not is_mean and v[s] == 0 and not any(h[t] or v[t] for t, _ in model.row(s)[1])
        else:
            clock, moves = model.row(s)
            fall = sum([rate * (h[s] - h[t]) for t, rate in moves])  # Ah
            wanted = clock if is_mean else sum([rate * (v[t] - v[s]) for t, rate in moves])
            holds = fall > 0 and low * fall <= wanted * scale <= high * fall
        if not holds:
            raise Unproved(f"the proof fails at state {shown(name)}")


def check(file: Json) -> str:
    """The claim in words, if the certificate proves it."""
    need("window" not in file and "growth" not in file, "it is for markovkit drift --check")
    need(file["version"] == 1, "only version 1 is read")
    need(file["quantity"] in ("mean", "probability"), "the quantity is a mean or a probability")
    is_mean = file["quantity"] == "mean"
    need(file["avoid"] == [] if is_mean else file["start"] != WORST, "no such claim is covered")
    h = list(map(whole, file["h"]))
    v = [0] * len(h) if is_mean else list(map(whole, file["v"]))
    need(len(h) == len(v) == len(file["states"]), "one entry is needed for each state")
    need(("edges" in file) != ("rows" in file), "it needs either edges or rows")
    model = Process(file) if "edges" in file else Chain(file)
    if isinstance(model, Process):
        need(len(h) <= model.most_states, "there are too many states")
        for word in file["states"]:
            model.add(word)
    prove(model, file, h, v, is_mean)
    what = "mean time" if is_mean else "probability"
    return f"the {what} lies between {file['lower']} and {file['upper']}\n  for {model}"


def without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """Or a reader could trust one entry while the other is checked."""
    need(len(dict(pairs)) == len(pairs), "a key is given twice")
    return dict(pairs)


def check_file(path: str) -> tuple[int, str]:
    """The exit status and the verdict."""
    try:
        need(os.path.getsize(path) <= MAX_BYTES, f"it has over {MAX_BYTES:,} bytes")
        with open(path, encoding="utf-8-sig") as source:
            text = source.read(MAX_BYTES)
        file = json.loads(text, parse_float=str, object_pairs_hook=without_repeats)
        return 0, f"proved: {check(file)}"
    except Unproved as error:
        return 1, f"not proved: {error}"
    except (LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        return 2, f"malformed certificate: a part is missing or of the wrong kind ({error!a:.200})"
    except (OSError, ValueError) as error:
        return 2, f"malformed certificate: {error!s:.200}"


if __name__ == "__main__":
    status, verdict = check_file(sys.argv[1]) if len(sys.argv) == 2 else (2, "usage: check.py FILE")
    print(verdict)
    sys.exit(status)
