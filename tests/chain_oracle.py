"""Small random chains, and textbook answers for them from dense rational matrices."""

import math
from fractions import Fraction as F

from flint import fmpq, fmpq_mat
from hypothesis import strategies as st


@st.composite
def matrices(draw, largest=6, weights=(1, 1, 2, 3, 10**30)):
    size = draw(st.integers(1, largest))
    row = st.dictionaries(
        st.integers(0, size - 1), st.sampled_from(weights), min_size=1, max_size=3
    )
    rows = draw(st.lists(row, min_size=size, max_size=size))
    return [[F(row.get(j, 0), sum(row.values())) for j in range(size)] for row in rows]


def subsets(matrix):
    return st.sets(st.integers(0, len(matrix) - 1), max_size=2)


def halted(matrix, target):
    size = len(matrix)
    return [[F(i == j) for j in range(size)] if i in target else matrix[i] for i in range(size)]


def reach(matrix):
    """reach[i] is the set of states that i can reach, itself included."""
    sets = [{i} | {j for j, p in enumerate(row) if p} for i, row in enumerate(matrix)]
    for _ in matrix:
        sets = [set().union(*(sets[j] for j in known)) for known in sets]
    return sets


def closed_classes(matrix):
    sets = reach(matrix)
    closed = {tuple(sorted(s)) for i, s in enumerate(sets) if all(i in sets[j] for j in s)}
    return [list(members) for members in sorted(closed)]


def inverse(rows):
    if not rows:
        return []
    flint = fmpq_mat([[fmpq(x.numerator, x.denominator) for x in row] for row in rows])
    return [[F(int(x.p), int(x.q)) for x in row] for row in flint.inv().tolist()]


def fundamental(matrix):
    """The mean visits to each transient state, with zeros elsewhere."""
    size = len(matrix)
    inside = sorted(set(range(size)).difference(*closed_classes(matrix)))
    block = inverse([[(i == j) - matrix[i][j] for j in inside] for i in inside])
    visits = [[F(0)] * size for _ in matrix]
    for i, row in zip(inside, block):
        for j, value in zip(inside, row):
            visits[i][j] = value
    return visits


def times(matrix, vector):
    return [sum(a * b for a, b in zip(row, vector)) for row in matrix]


def hitting_chance(matrix, target):
    stopped = halted(matrix, target)
    goal = [F(i in target) for i in range(len(matrix))]
    return [a + b for a, b in zip(goal, times(fundamental(stopped), times(stopped, goal)))]


def stationary(matrix, members):
    """Solve π(I − P + 1) = 1 on one closed class."""
    block = inverse([[(i == j) - matrix[i][j] + 1 for j in members] for i in members])
    law = dict(zip(members, map(sum, zip(*block))))
    return [law.get(i, F(0)) for i in range(len(matrix))]


def check(call, expected, rtol=1e-9):
    """call(exact=True) equals `expected`, and call(rtol=rtol) encloses it tightly."""
    exact, proven = call(exact=True), call(rtol=rtol)
    if hasattr(exact, "items") and isinstance(expected, list):
        expected = dict(enumerate(expected))
    assert exact == expected
    if hasattr(exact, "items"):
        assert list(exact) == list(proven)
        exact, proven = list(exact.values()), list(proven.values())
    elif not isinstance(exact, list):
        exact, proven = [exact], [proven]
    for value, bounds in zip(exact, proven, strict=True):
        assert isinstance(value, F) or value == math.inf
        assert value in bounds and bounds.within(rtol)


# Continuous time, straight from the generator


@st.composite
def rate_tables(draw, largest=5, rates=(1, 2, F(1, 3), F(7, 10), 10**30)):
    """Rates with no negative diagonal. A state may have none, or one to itself."""
    size = draw(st.integers(1, largest))
    row = st.dictionaries(st.integers(0, size - 1), st.sampled_from(rates), max_size=3)
    rows = draw(st.lists(row, min_size=size, max_size=size))
    return [[F(row.get(j, 0)) for j in range(size)] for row in rows]


def generator(rates):
    return [[q - (i == j) * sum(row) for j, q in enumerate(row)] for i, row in enumerate(rates)]


def stopped_rates(rates, target):
    return [[F(0)] * len(row) if i in target else row for i, row in enumerate(rates)]


def occupation(rates):
    """The mean time in each transient state: the inverse of minus the generator on those."""
    return fundamental(
        [[q + (i == j) for j, q in enumerate(row)] for i, row in enumerate(generator(rates))]
    )


def rate_chance(rates, target, avoid=()):
    stopped = stopped_rates(rates, {*target, *avoid})
    goal = [F(i in target) for i in range(len(rates))]
    return [a + b for a, b in zip(goal, times(occupation(stopped), times(stopped, goal)))]


def rate_stationary(rates, members):
    """Solve π(1 − G) = 1 on one closed class."""
    full = generator(rates)
    block = inverse([[1 - full[i][j] for j in members] for i in members])
    law = dict(zip(members, map(sum, zip(*block))))
    return [law.get(i, F(0)) for i in range(len(rates))]
