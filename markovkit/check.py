"""Recheck a certificate for a mean time or a probability:  python -I -S check.py FILE

It exits 0 if the claim is proved, 1 if the proof fails, and 2 if the file is malformed or too
large. It needs only the standard library, and computes only with integers and fractions.

From state s the chain moves to t with probability, or at the rate, r(s, t)/b(s). For a vector x,
let Ax(s) = Σ r(s, t) (x(s) − x(t)). Suppose that h ≥ 0 everywhere, and Ah > 0 on a set of states.
Then the chain surely leaves the set, and any x with Ax ≥ 0 on it and x ≥ 0 off it is ≥ 0.

- The mean time m has Am = b until the target, and is 0 there. So a multiple of h is at least m if
  A takes it to at least b, and at most m if A takes it to at most b.
- The probability p has Ap = 0 until it is settled at 0 or 1. If v equals p there, then v + εh is
  at least p if A takes it to at least 0, and at most p if A takes it to at most 0.

The certificate gives h and v. The multiples, and the ε, are those that the claim needs.
"""

import os
import sys

if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
    del sys.path[0]  # a folder beside this file must not stand in for a standard module

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import factorial, lcm, prod
from operator import itemgetter, mul
from typing import Any

Json = Any
Row = tuple[int, list[tuple[int, int]]]  # b(s), and each (t, r(s, t))

MAX_BYTES, MAX_EDGES, MAX_VERTICES, MAX_CLASSES = 10**8, 10**6, 10**5, 64
MAX_STATES, MAX_ARRANGEMENTS = 2**19, 2**22  # those listed, and those that they stand for
MAX_WORK = 25 * 10**7  # listed states × kinds of move
UNIFORM, WORST = {"any": "uniform"}, {"any": "worst"}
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


def multinomial(counts: Sequence[int]) -> int:
    return factorial(sum(counts)) // prod(map(factorial, counts))


class Chain:
    """A chain that is listed row by row, in rates or in proportion to its probabilities."""

    def __init__(self, file: Json) -> None:
        self.file, self.states = file, file["states"]
        size, self.is_continuous = len(self.states), file["continuous"]
        need(len(file["rows"]) == size and type(self.is_continuous) is bool, "bad rows or time")
        self.ends = {end: {whole(s, size) for s in file[end]} for end in ("target", "avoid")}

    def is_in(self, end: str, state: int) -> bool:
        return state in self.ends[end]

    def row(self, state: int) -> Row:
        entries = [(whole(t, len(self.states)), number(r)) for t, r in self.file["rows"][state]]
        scale = lcm(*(rate.denominator for _, rate in entries))
        moves = [(t, int(rate * scale)) for t, rate in entries if rate]
        return scale if self.is_continuous else sum(rate for _, rate in moves) or 1, moves

    def law(self) -> dict[int, int]:
        law = {whole(s, len(self.states)): whole(weight) for s, weight in self.file["start"]}
        need(len(law) == len(self.file["start"]), "the start lists a state twice")
        return law

    def __str__(self) -> str:
        def named(states: Json) -> str:
            return f"{len(states):,} state(s) {[self.states[s] for s in sorted(states)]!a:.300}"

        avoiding = f", before any of {named(self.ends['avoid'])}" if self.ends["avoid"] else ""
        return (
            f"the listed chain of {len(self.states):,} states, in "
            f"{'continuous' if self.is_continuous else 'discrete'} time, from its start law on "
            f"{named(self.law())} to any of {named(self.ends['target'])}{avoiding}"
        )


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
        need(len(self.classes) <= MAX_CLASSES and len(file["symmetries"]) <= 200, "too large")
        need(2 <= len(set(self.letters + ".")) - 1 == self.k <= 64, "bad letters")
        self.home = {whole(v, n): c for c, members in enumerate(self.classes) for v in members}
        self.sizes = [len(members) for members in self.classes]
        need(len(self.home) == sum(self.sizes) == n and all(self.sizes), "twins must partition")
        radices = [size + 1 for size in self.sizes for _ in self.letters]
        self.units = [prod(radices[:slot]) for slot in range(len(radices))]
        self._read_graph()
        self._read_rule()
        self.most_states = min(MAX_STATES, MAX_WORK // (1 + sum(map(len, self.moves))))
        self.states: list[str] = []
        self.orbit_sizes: list[int] = []
        self.index: dict[int, int] = {}  # from the code of each state of a listed orbit

    def _read_graph(self) -> None:
        """Find the weights between classes, and verify the twins and the symmetries."""
        n, arcs = len(self.fixed), defaultdict[tuple[int, int], Fraction | int](int)
        need(type(self.file["directed"]) is bool, "directed must be true or false")
        for u, v, *weight in self.file["edges"]:
            need(len(weight) <= 1, "an edge is two vertices and perhaps a weight")
            arcs[whole(u, n), whole(v, n)] += (w := number(weight[0]) if weight else 1)
            if u != v and not self.file["directed"]:
                arcs[v, u] += w
        found = Counter((self.home[u], self.home[v], u == v, w) for (u, v), w in arcs.items() if w)
        for (c, d, is_loop, _), count in found.items():
            pairs = self.sizes[c] * (1 if is_loop else self.sizes[d] - int(c == d))
            need(count == pairs, f"the edges from class {c} to class {d} differ", Unproved)
        self.weights = {(c, d, is_loop): Fraction(w) for c, d, is_loop, w in found}
        ends = self.file["target"], self.file["avoid"]
        patterns = [self.fixed, *(end for end in ends if isinstance(end, str))]
        need(all(len(p) == n and set(p) <= set(self.letters + ".") for p in patterns), "bad word")
        marks = [{tuple(p[v] for p in patterns) for v in members} for members in self.classes]
        need(all(len(mark) == 1 for mark in marks), "twins are fixed or asked apart", Unproved)
        self.symmetries = []
        for image in self.file["symmetries"]:
            need(sorted(map(whole, image)) == list(range(len(marks))), "bad permutation")
            moved = {(image[c], image[d], loop): w for (c, d, loop), w in self.weights.items()}
            kept = all((marks[c], self.sizes[c]) == (marks[d], self.sizes[d])
                       for c, d in enumerate(image))  # fmt: skip
            need(kept and moved == self.weights, f"{image} is not a symmetry", Unproved)
            slots = [c * self.k + a for c in image for a in range(self.k)]
            self.symmetries.append(itemgetter(*slots))

    def _read_rule(self) -> None:
        """For each head slot, list its `moves` (tail slot, change of code, r) and what it pulls."""
        draw, k, letter = self.rule["draw"], self.k, {x: a for a, x in enumerate(self.letters)}
        fitness = [number(self.rule["fitness"][x]) for x in self.letters]
        need(draw in DRAWS and all(fitness), "bad draw or fitness")
        need(draw in ("tail", "head") or set(fitness) == {1}, "this draw takes no fitness")
        out = [Fraction(0)] * len(self.sizes)
        for (c, d, is_loop), w in self.weights.items():
            out[c] += w * (1 if is_loop else self.sizes[d] - int(c == d))

        def shift(c: int, old: str, new: str) -> int:
            if self.fixed[self.classes[c][0]] != ".":
                return 0
            return self.units[c * k + letter[new]] - self.units[c * k + letter[old]]

        moves: list[list[tuple[int | None, int, Fraction]]] = [[] for _ in self.units]
        for word, row in self.rule["table"].items():
            need(
                all(len(new) == len(word) and set(new + word) <= set(letter) for new in row), "row"
            )
            need(draw == "clocks" or sum(map(number, row.values())) == 1, f"{word!a} sums wrongly")
            need(len(word) == 2 or (draw, len(word)) == ("clocks", 1), "bad row of the rule")
            need(len(self.weights) * k**4 <= MAX_WORK // 100, "the rule is too large")
            for new, chance in ((new, number(p)) for new, p in row.items() if number(p)):
                for c in range(len(self.sizes) if len(word) == 1 else 0):
                    if change := shift(c, word, new):
                        moves[c * k + letter[word]].append((None, change, chance))
                for (c, d, is_loop), w in self.weights.items() if len(word) == 2 else ():
                    changes = shift(c, word[0], new[0]), shift(d, word[1], new[1])
                    need(not is_loop or word[0] != word[1] or new == word, "a loop has one end")
                    rate = chance * fitness[letter[word[0]]] * w / (out[c] if draw == "tail" else 1)
                    if any(changes) and not is_loop:
                        move = c * k + letter[word[0]], sum(changes), rate
                        moves[d * k + letter[word[1]]].append(move)
        # What each vertex adds to b, so that the r of a step, idle ones included, sum to b.
        usual = Fraction(1, len(self.fixed) if draw == "clocks" else 1)
        ticks = [{"arc": w, "tail": f}.get(draw, usual) for w, f in product(out, fitness)]
        pulls: list[list[tuple[int | None, Fraction]]] = [[] for _ in self.units]
        for ((c, d, is_loop), w), a, b in product(self.weights.items(), range(k), range(k)):
            if draw == "head" and (a == b or not is_loop):
                pulls[d * k + b].append((None if is_loop else c * k + a, fitness[a] * w))
        numbers = [entry[-1] for entries in (*moves, *pulls) for entry in entries] + ticks
        self.scale = scale = lcm(*(x.denominator for x in numbers))
        need(scale.bit_length() < 20_000, "the rule and the weights have too many digits")
        self.moves = [[(s, change, int(r * scale)) for s, change, r in row] for row in moves]
        self.pulls = [[(s, int(pull * scale)) for s, pull in row] for row in pulls]
        self.ticks = [int(tick * scale) for tick in ticks]

    def counts(self, word: str) -> tuple[int, ...]:
        need(isinstance(word, str), "a state must be a word")
        counts = [0] * len(self.units)
        for v, (x, fixed) in enumerate(zip(word, self.fixed, strict=True)):
            if fixed not in (x, "."):
                raise Unproved(f"state {word!a:.200} changes a fixed vertex")
            counts[self.home[v] * self.k + self.letters.index(x)] += 1
        return tuple(counts)

    def code(self, counts: tuple[int, ...]) -> int:
        return sum(map(mul, counts, self.units))

    def add(self, word: str) -> None:
        """List a state. It stands for all those to which the symmetries take it."""
        orbit = [counts := self.counts(word)]
        need(self.code(counts) not in self.index, f"state {word:.200} is listed twice", Unproved)
        self.index[self.code(counts)] = len(self.states)
        for member in orbit:
            for image in (symmetry(member) for symmetry in self.symmetries):
                if (code := self.code(image)) not in self.index:
                    self.index[code] = len(self.states)
                    orbit.append(image)
            need(len(self.index) <= MAX_ARRANGEMENTS, "there are too many states")
        twins = [counts[c * self.k :][: self.k] for c, size in enumerate(self.sizes) if size > 1]
        self.orbit_sizes.append(len(orbit) * prod(map(multinomial, twins)))
        self.states.append(word)

    def successors(self, word: str) -> Row:
        """As `row`, but with the successors' codes."""
        counts = self.counts(word)
        code, heads = self.code(counts), [t for t, count in enumerate(counts) if count]

        def tails(s: int | None, t: int) -> int:
            return 1 if s is None else counts[s] - (s == t)

        pulls = {t: sum(pull * tails(s, t) for s, pull in self.pulls[t]) for t in heads}
        common, found = lcm(*filter(None, pulls.values())), []
        for t in heads:
            factor = counts[t] * (common * self.scale // pulls[t] if pulls[t] else common)
            for s, change, rate in self.moves[t]:
                if ways := 1 if s is None else counts[s] - (s == t):
                    found.append((code + change, factor * ways * rate))
        return common * sum(map(mul, counts, self.ticks)), found

    def row(self, state: int) -> Row:
        clock, moves = self.successors(self.states[state])
        try:
            return clock, [(self.index[code], rate) for code, rate in moves]
        except KeyError:
            raise Unproved(f"state {self.states[state]:.200} has an unlisted successor") from None

    def free_counts(self, word: str) -> list[int]:
        return [word.count(x) - self.fixed.count(x) for x in self.letters]

    def is_in(self, end: str, state: int) -> bool:
        """An end is a pattern, a list of ranges for the counts, or null: nothing can change."""
        word, given = self.states[state], self.file[end]
        if given is None:
            return not self.successors(word)[1]
        if isinstance(given, str):
            return all(wanted in (x, ".") for x, wanted in zip(word, given))
        counts = dict(zip(self.letters, self.free_counts(word)))
        return any(all(lo <= counts[x] <= hi for x, (lo, hi) in box.items()) for box in given)

    def law(self) -> dict[int, int]:
        """Each listed state's weight at the start. Together they must cover every such word."""
        start = self.file["start"]
        if "word" in start:
            state = self.index.get(self.code(self.counts(start["word"])))
            law, total = {} if state is None else {state: 1}, 1
        elif "counts" in start:
            counts = [whole(start["counts"][x], len(self.fixed) + 1) for x in self.letters]
            alike = [s for s, word in enumerate(self.states) if self.free_counts(word) == counts]
            law, total = {s: self.orbit_sizes[s] for s in alike}, multinomial(counts)
        else:
            need(start in (UNIFORM, WORST), "bad start")
            law, total = dict(enumerate(self.orbit_sizes)), self.k ** self.fixed.count(".")
        need(sum(law.values()) == total, "a state of the start is not listed", Unproved)
        return law

    def __str__(self) -> str:
        def end(given: Json) -> str:
            if isinstance(given, list):
                ranges = [[f"{lo} <= {x} <= {hi}" for x, (lo, hi) in box.items()] for box in given]
                return f"the free vertices have {' or '.join(map(', '.join, ranges))!a}"
            return "nothing can change" if given is None else f"the state matches {given!a}"

        ((kind, start),) = self.file["start"].items()
        starts = {"word": "the state", "counts": "a uniform state with the counts"}
        fitness = f", fitness {json.dumps(self.rule['fitness'])}"
        return (
            f"the listed graph of {len(self.fixed):,} vertices and {len(self.file['edges']):,} "
            f"{'arcs' if self.file['directed'] else 'edges'}, "
            f"fixed as {self.fixed!a:.200}\n  where {DRAWS[self.rule['draw']]}"
            f"{fitness if self.rule['draw'] in ('tail', 'head') else ''}\n"
            f"  and (tail, head) changes by {json.dumps(self.rule['table'])}\n"
            f"  from {starts.get(kind, 'a state that is')} {json.dumps(start):.300}\n"
            f"  until {end(self.file['target'])}"
            f"{'' if self.file['avoid'] == [] else ', before ' + end(self.file['avoid'])}"
        )


def check(file: Json) -> str:
    """The claim in words, if the certificate proves it."""
    need(
        "window" not in file and "growth" not in file,
        "it is a theorem, for markovkit drift --check",
    )
    need(file["version"] == 1, "only version 1 is read")
    need(file["quantity"] in ("mean", "probability"), "the quantity is a mean or a probability")
    is_mean, lower, upper = file["quantity"] == "mean", number(file["lower"]), number(file["upper"])
    is_worst = file["start"] == WORST
    need(file["avoid"] == [] if is_mean else not is_worst, "this question has no certificate")
    h = list(map(whole, file["h"]))
    v = h if is_mean else list(map(whole, file["v"]))
    need(len(h) == len(v) == len(file["states"]), "one entry is needed for each state")
    model = Process(file) if "edges" in file else Chain(file)
    if isinstance(model, Process):
        need(len(h) <= model.most_states, "there are too many states")
        for word in file["states"]:
            model.add(word)
    law, claim = model.law(), str(model)
    arrived = [model.is_in("target", s) for s in range(len(h))]
    one = max([1, *(x for x, is_target in zip(v, arrived) if is_target)])  # v's unit
    if is_worst:
        law = {max(law, key=h.__getitem__): 1}
    at_start = [Fraction(sum(w * x[s] for s, w in law.items()), sum(law.values())) for x in (h, v)]
    h0, v0 = at_start
    if h0 == 0 and not lower <= v0 / one <= upper:
        raise Unproved(f"at the start, state {model.states[min(law)]!a:.200}, it is {v0 / one}")
    # With the claim's multiples of h and its ε, both tests become: low·Ah ≤ wanted ≤ high·Ah.
    ends = (lower / h0, upper / h0) if is_mean and h0 else (Fraction(0), Fraction(0))
    if h0 and not is_mean:
        ends = (lower * one - v0) / h0, (upper * one - v0) / h0
    scale = lcm(*(end.denominator for end in ends))
    low, high = (int(end * scale) for end in ends)
    for s, name in enumerate(model.states):
        if arrived[s]:
            holds = h[s] == 0 and (is_mean or v[s] == one)
        elif model.is_in("avoid", s):
            holds = h[s] == v[s] == 0
        elif h[s] == 0:  # such states must lead only to each other, and to those avoided
            holds = not is_mean and v[s] == 0 and not any(h[t] or v[t] for t, _ in model.row(s)[1])
        else:
            clock, moves = model.row(s)
            fall = sum([rate * (h[s] - h[t]) for t, rate in moves])
            wanted = clock if is_mean else sum([rate * (v[t] - v[s]) for t, rate in moves])
            holds = fall > 0 and (h0 == 0 or low * fall <= wanted * scale <= high * fall)
        if not holds:
            raise Unproved(f"the proof fails at state {name!a:.200}")
    what = "mean time" if is_mean else "probability"
    return f"the {what} lies between {file['lower']} and {file['upper']}\n  for {claim}"


def check_file(path: str) -> tuple[int, str]:
    """The exit status and the verdict."""
    try:
        need(os.path.getsize(path) <= MAX_BYTES, f"it has over {MAX_BYTES:,} bytes")
        with open(path, encoding="utf-8-sig") as text:
            file = json.loads(text.read(MAX_BYTES), parse_float=str, parse_constant=str)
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
