"""Processes by brute force, straight from their definitions. It imports nothing of markovkit.

A state is a word with a letter for each vertex. A *step* is a function of the arcs and a word that
yields (weight, {vertex: new letter}). Weights are chances, or in continuous time rates.
"""

import math
from collections import Counter
from fractions import Fraction
from itertools import permutations, product

from flint import fmpq, fmpq_mat

# Tables: from two letters to {two letters: chance}


def hcr(pair):
    return {"CC" if pair[0] == pair[1] else "DD": Fraction(1)}


def voter(pair):
    return {pair[0] * 2: Fraction(1)}


def noisy_hcr(eps):
    def rule(pair):
        (aim,) = hcr(pair)
        return {
            a + b: (1 - eps if a == aim[0] else eps) * (1 - eps if b == aim[1] else eps)
            for a, b in product("CD", repeat=2)
        }

    return rule


def rational_pavlov(p):
    after_defection = {"CC": p * p, "CD": p * (1 - p), "DC": (1 - p) * p, "DD": (1 - p) ** 2}
    return lambda pair: after_defection if pair == "DD" else hcr(pair)


# Steps


def on_an_arc(table, rates=False):
    def step(arcs, word):
        total = 1 if rates else sum(arcs.values())
        for (u, v), weight in arcs.items():
            for (c, d), chance in table(word[u] + word[v]).items():
                yield weight * chance / total, {u: c, v: d}

    return step


def birth_death(r):
    def step(arcs, word):
        fitness = [r if letter == "M" else Fraction(1) for letter in word]
        for u in range(len(word)):
            heads = {v: weight for (tail, v), weight in arcs.items() if tail == u} or {u: 1}
            for v, weight in heads.items():
                yield fitness[u] / sum(fitness) * weight / sum(heads.values()), {v: word[u]}

    return step


def death_birth(r, strong="M"):
    def step(arcs, word):
        for v in range(len(word)):
            tails = {
                u: w * (r if word[u] == strong else 1) for (u, to), w in arcs.items() if to == v
            }
            for u, pull in (tails or {v: 1}).items():
                yield Fraction(pull) / (sum(tails.values()) or 1) / len(word), {v: word[u]}

    return step


def epidemic(tau, recovered):
    def step(arcs, word):
        for (u, v), weight in arcs.items():
            if word[u] + word[v] == "IS":
                yield tau * weight, {v: "I"}
        for v in range(len(word)):
            if word[v] == "I":
                yield Fraction(1), {v: recovered}

    return step


def at_a_vertex(function, letters):
    def step(arcs, word):
        for v in range(len(word)):
            around = dict.fromkeys(letters, Fraction(0))
            for (u, head), weight in arcs.items():
                around[word[u]] += weight * (head == v)
            for letter, chance in function(word[v], around).items():
                yield Fraction(chance) / len(word), {v: letter}

    return step


# Chains: {word: {word: weight}}


def arcs_of(graph):
    place, arcs = {label: index for index, label in enumerate(graph)}, Counter()
    for u, v, weight in graph.edges(data="weight", default=1):
        for tail, head in {(u, v)} if graph.is_directed() else {(u, v), (v, u)}:
            arcs[place[tail], place[head]] += Fraction(weight)
    return arcs


def words(graph, letters, fixed):
    return ["".join(word) for word in product(*(fixed.get(label, letters) for label in graph))]


def chain(graph, step, letters="CD", fixed=None):
    fixed, arcs, rows = fixed or {}, arcs_of(graph), {}
    is_free = [label not in fixed for label in graph]
    for word in words(graph, letters, fixed):
        row = Counter()
        for weight, changes in step(arcs, word):
            after = (changes.get(v, old) if is_free[v] else old for v, old in enumerate(word))
            row["".join(after)] += weight
        rows[word] = {after: weight for after, weight in row.items() if weight}
    return rows


def transitions(graph, table):
    return chain(graph, on_an_arc(table))


def leading_to(rows, found, stopped=()):
    found = set(found)
    while more := {s for s in rows.keys() - found - set(stopped) if rows[s].keys() & found}:
        found |= more
    return found


def totals(rows, inside, gain):
    """The mean total of gain(word) for each step or unit of time until `inside` is left."""
    place = {word: i for i, word in enumerate(inside)}
    matrix, gains = fmpq_mat(len(place), len(place)), fmpq_mat(len(place), 1)
    for word, i in place.items():
        gains[i, 0] = fmpq(*Fraction(gain(word)).as_integer_ratio())
        for after, weight in rows[word].items():
            matrix[i, i] += (weight := fmpq(*weight.as_integer_ratio()))
            if after in place:
                matrix[i, place[after]] -= weight
    solved = matrix.solve(gains).entries() if place else []
    found = {word: Fraction(int(x.p), int(x.q)) for word, x in zip(place, solved)}
    return dict.fromkeys(rows, Fraction(0)) | found


def chances(rows, target, avoid=frozenset()):
    inside = leading_to(rows, target, avoid) - target
    found = totals(rows, inside, lambda word: sum(rows[word].get(to, 0) for to in target))
    return found | dict.fromkeys(target, Fraction(1))


def mean_times(rows, target=None, gain=lambda word: 1):
    """By default, until all C."""
    target = {min(rows)} if target is None else target
    infinite = leading_to(rows, rows.keys() - leading_to(rows, target), target)
    return totals(rows, rows.keys() - infinite - target, gain) | dict.fromkeys(infinite, math.inf)


def closed(rows):
    sources = {word: leading_to(rows, {word}) for word in rows}
    return {w for w in rows if all(v in sources[w] for v in rows if w in sources[v])}


def orbits(graph, letters="CD", fixed=None):
    """The orbits of the words, as sets, by trying every permutation of the vertices."""
    fixed, arcs, labels = fixed or {}, arcs_of(graph), list(graph)
    symmetries = [
        image
        for image in permutations(range(len(graph)))
        if all(arcs.get((image[u], image[v])) == weight for (u, v), weight in arcs.items())
        and all(fixed.get(labels[v]) == fixed.get(label) for v, label in zip(image, labels))
    ]
    found, seen = [], set()
    for word in words(graph, letters, fixed):
        if word not in seen:
            found.append({"".join(word[v] for v in image) for image in symmetries})
            seen |= found[-1]
    return found
