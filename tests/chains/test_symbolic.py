from fractions import Fraction as F

import pytest
import sympy
from chain_oracle import matrices
from hypothesis import given, settings

from markovkit import Chain, InputError, TooLargeError
from markovkit.chains import metered
from markovkit.chains.symbolic import is_zero

p, q = sympy.symbols("p q")


def same(a, b):
    return sympy.simplify(a - b) == 0


def test_two_states():
    chain = Chain(sympy.Matrix([[1 - p, p], [q, 1 - q]]))
    assert chain.hitting_time(1) == {0: 1 / p, 1: 0}
    assert same(chain.hitting_time_variance(1, 0), (1 - p) / p**2)
    assert chain.stationary_distribution() == {0: q / (p + q), 1: p / (p + q)}
    assert chain.kemeny_constant() == 1 / (p + q)
    assert same(chain.expected_reward([q, 0], 1, 0), q / p)
    assert chain.is_reversible and chain.to_sympy() == sympy.Matrix([[1 - p, p], [q, 1 - q]])


def test_gamblers_ruin():
    chain = Chain(lambda i: {i: 1} if i in (0, 6) else {i + 1: p, i - 1: 1 - p}, [2])
    odds = (1 - p) / p
    assert same(chain.hitting_probability(6, 2), (1 - odds**2) / (1 - odds**6))
    assert chain.hitting_time(6, 2) == sympy.oo
    assert chain.subs({"p": "1/2"}).absorption_time(2, exact=True) == 8
    assert chain.subs({p: 1}).hitting_time(6, 2, exact=True) == 4


@settings(max_examples=15)
@given(matrices(4, (1, 2, 3)))
def test_solving_commutes_with_substituting(matrix):
    factors = [p, 1 + q, 1 / (2 + p), 1]
    weights = [
        [x * factors[(i + j) % 4] for j, x in enumerate(row)] for i, row in enumerate(matrix)
    ]
    weights.append([p, *[0] * (len(matrix) - 1)])
    chain = Chain(
        [[*row, q * int(i == len(matrix))] for i, row in enumerate(weights)], normalize=True
    )
    point, last = {p: sympy.Rational(2, 7), q: 3}, len(matrix)
    for ask in [
        lambda chain: chain.hitting_probability(last - 1, exact=True),
        lambda chain: chain.hitting_time_variance(last - 1, conditional=True, exact=True),
        lambda chain: chain.limiting_distribution({0: "1/3", last: "2/3"}, exact=True),
        lambda chain: chain.expected_visits(last, exact=True),
        lambda chain: chain.average_reward(range(-1, last), exact=True),
    ]:
        assert {s: value.subs(point) for s, value in ask(chain).items()} == ask(chain.subs(point))


def test_functions_of_symbols_and_irrational_numbers():
    flip = sympy.exp(-2 * p)
    chain = Chain([[1 - flip, flip], [0.5, F(1, 2)]])
    assert chain.hitting_time(1, 0) == sympy.exp(2 * p)
    root = 1 / sympy.sqrt(2)
    assert same(Chain([[1 - root, root], [0, 1]]).hitting_time(1, 0), sympy.sqrt(2))


def test_structure_and_lumping():
    zero = (p + 1) ** 2 - p**2 - 2 * p - 1
    chain = Chain([[p * q, p * (1 - q), 1 - p], [0, p, 1 - p], [zero, 0, 1]])
    assert chain.absorbing_states == [2] and chain.coarsest_lumping(2) == [[0, 1], [2]]
    assert chain.lump([[0, 1], [2]]).row((0, 1)) == {(0, 1): p, (2,): 1 - p}
    assert chain.lumping_witness([[0], [1, 2]]) is None
    assert chain.lumping_witness([[0, 2], [1]]).probabilities[1] == 1
    assert not Chain([[0, p, 1 - p], [1 - p, 0, p], [p, 1 - p, 0]]).is_reversible
    assert Chain([[0, p, 1 - p], [p, 0, 1 - p], [1 - p, 1 - p, 2 * p - 1]]).is_reversible


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([p, q], "row 0 sums to p \\+ q"),
        ([p, "1 - p"], "row 0, column 1 is '1 - p'"),
        ([p + 2, -1], "column 1 is negative"),
        ([p * sympy.I, 1], "not a finite real number"),
        ([p, 1 / ((p + 1) ** 2 - p**2 - 2 * p - 1)], "divides by zero"),
        ([p, sympy.nan], "row 0, column 1"),
    ],
)
def test_refused_rows(row, message):
    with pytest.raises(InputError, match=message):
        Chain([row, [0, 1]])


def test_refused_requests():
    chain = Chain([[1 - p, p], [0, 1]])
    with pytest.raises(InputError, match="has symbols"):
        chain.to_numpy()
    with pytest.raises(InputError, match="unknown symbol"):
        chain.subs({q: 1})
    with pytest.raises(InputError, match="negative"):
        chain.subs({p: 2})


def test_a_hopeless_elimination_is_refused(monkeypatch):
    monkeypatch.setattr(metered, "MAX_PRODUCT", 10**5)
    with pytest.raises(TooLargeError, match="symbolic answer is too large"):
        Chain(sympy.symarray("a", (12, 12)), normalize=True).hitting_time(0, 1)
    rates = sympy.symbols("r:30")  # many symbols alone are no reason to refuse
    rows = [{i: 1 - rate, i + 1: rate} for i, rate in enumerate(rates)]
    time = Chain.from_rows([*rows, {30: 1}]).hitting_time(30, 0)
    assert time.xreplace(dict.fromkeys(rates, sympy.Rational(1, 2))) == 60


@pytest.mark.parametrize("entry", [p**10**9, (1 - p) ** 100_000, (1 - p - q) ** -2000])
def test_a_huge_power_is_refused(entry):
    with pytest.raises(TooLargeError, match="row 0, column 0"):
        Chain([[entry, 1 - entry], [0, 1]])


b, n = sympy.symbols("b n")
root, exp, HALF = sympy.sqrt, sympy.exp, sympy.Rational(1, 2)


@pytest.mark.parametrize(
    "zero",
    [
        (root(p) + 1) ** 2 - p - 2 * root(p) - 1,
        (p ** (HALF / 3) + 1) * (p ** (HALF * 2 / 3) - p ** (HALF / 3) + 1) - root(p) - 1,
        (exp(-b / 2) + 1) ** 2 - exp(-b) - 2 * exp(-0.5 * b) - 1,
        exp((b + 1) * (q + 1)) - exp(b * q + b) * (exp(q + 1) + 1) + exp(b * q + b),
        6**n - 2**n * (3**n + 1) + 4 ** (n / 2),
        (p**n + 1) * p - p ** (n + 1) - p,
        (1 + sympy.tanh(b)) * (1 + exp(-2 * b)) - 2,
        (root(2) + root(3)) ** 2 - 5 - 2 * root(6),
        p / (root(2) - 1) - p * root(2) - p,
        sympy.GoldenRatio**2 - sympy.GoldenRatio - 1,
        (root(sympy.pi) + 1) ** 2 - sympy.pi - 2 * root(sympy.pi) - 1,
    ],
)
def test_a_hidden_zero_is_no_transition(zero):
    assert zero != 0
    chain = Chain([[1 - zero, zero], [0, 1]])
    assert chain.hitting_probability(1, 0) == 0
    with pytest.raises(InputError, match="divides by zero"):
        Chain([[1, 1 / zero], [0, 1]], normalize=True)


@pytest.mark.parametrize(
    "entry",
    [
        sympy.sin(p) ** 2 + sympy.cos(p) ** 2 - 1,
        (root(1 - p) + 1) ** 2 + p - 2 * root(1 - p) - 2,
        sympy.log(p * q) - sympy.log(p) - sympy.log(q),
        p * (sympy.log(6) - sympy.log(2) - sympy.log(3)),
        p * (root(3 + 2 * root(2)) - 1 - root(2)),
        p * ((sympy.cbrt(2) + 1) * (sympy.cbrt(4) - sympy.cbrt(2) + 1) - 3),
        sympy.sin((p + 1) ** 2 - p**2 - 2 * p - 1),
        sympy.Abs(p) - p,
        sympy.sign(p) ** 3 - sympy.sign(p),
        sympy.E / sympy.pi,
    ],
)
def test_parts_that_may_be_related_are_refused(entry):
    with pytest.raises(InputError, match="cannot decide"):
        Chain([[1 - entry, entry], [0, 1]])


@pytest.mark.parametrize(
    "entry",
    [
        q * sympy.sin(p) ** 2,
        (1 - p) ** n * p,
        exp(-b / (1 + p)) * p,
        root(1 - p),
        sympy.Function("f")(1) * sympy.IndexedBase("a")[0],
        sympy.log(2) / root(2),
        exp(-root(2)) / sympy.E,
    ],
)
def test_independent_parts_are_accepted(entry):
    assert same(Chain([[1 - entry, entry], [0, 1]]).hitting_time(1, 0), 1 / entry)


@pytest.mark.parametrize("h", [exp(-b / 2) / 2, root(b) / 4, root(2) / 4, b / (3 + root(5))])
def test_equalities_between_related_parts(h):
    e = sympy.expand(2 * h**2)
    chain = Chain([[1 - h - e, h, e], [HALF, HALF - h, h], [HALF, HALF, 0]])
    assert chain.is_reversible
    if h.free_symbols:
        assert chain.subs({b: 1}).is_reversible
    twins = Chain([[1 - 2 * h**2, 0, 2 * h**2], [0, 1 - e, e], [0, 0, 1]])
    assert twins.coarsest_lumping(2) == [[0, 1], [2]]


def test_a_reward_is_written_in_the_chains_generators():
    chain = Chain([[1 - root(p), root(p)], [0, 1]])
    assert chain.expected_reward([p, 0], 1, 0) == root(p)
    with pytest.raises(InputError, match="not in the chain's matrix"):
        chain.expected_reward([sympy.cbrt(p), 0], 1, 0)


def test_zeros_in_disguise_are_not_taken_for_generators():
    assert is_zero(sympy.exp(sympy.Symbol("z", zero=True)) - 1)
    with pytest.raises(InputError, match="cannot decide"):
        is_zero(sympy.cos(0, evaluate=False) - 1)
