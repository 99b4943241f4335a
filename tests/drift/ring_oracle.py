"""Brute force on rings, sharing nothing with markovkit.drift."""

import re
from fractions import Fraction
from itertools import product

from hypothesis import strategies as st

from markovkit import Rule

PAIRS = ["++", "+-", "-+", "--"]


def rings(n):
    return map("".join, product("+-", repeat=n))


def run_lengths(ring):
    if "+" not in ring:
        return []
    start = ring.index("+")
    return [len(run) for run in re.findall("-+", ring[start:] + ring[:start])]


def paper_potential(ring, beta, gamma, delta):
    runs = run_lengths(ring)
    return ring.count("-") + sum(beta + gamma * (k == 1) + delta * (k == 2) for k in runs)


def step_law(ring, rule, graph="cycle"):
    """Every edge, both ways round, through the rule's own table."""
    n, law = len(ring), {}
    edges = [(i, (i + 1) % n) for i in range(n if graph == "cycle" else n - 1)]
    for edge in edges:
        for u, v in edge, edge[::-1]:
            row = rule.table[tuple(1 if ring[site] == "+" else -1 for site in (u, v))]
            for outcome, p in row.items():
                letters = list(ring)
                letters[u], letters[v] = ("+" if sign > 0 else "-" for sign in outcome)
                after = "".join(letters)
                law[after] = law.get(after, 0) + p
    return {after: p / (2 * len(edges)) for after, p in law.items()}


def expected(ring, potential, rule, graph="cycle"):
    return sum(p * potential(after) for after, p in step_law(ring, rule, graph).items())


@st.composite
def absorbing_rules(draw, noisy=False):
    table = {"++": "++"}
    for pair in PAIRS if noisy else PAIRS[1:]:
        odds = draw(st.lists(st.integers(0, 3), min_size=4, max_size=4).filter(any))
        table[pair] = {outcome: Fraction(k, sum(odds)) for outcome, k in zip(PAIRS, odds)}
    return Rule(table)


any_rules = absorbing_rules() | absorbing_rules(noisy=True)
