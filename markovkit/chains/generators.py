"""Writing formulas in common generators, so that a formula is zero just if it looks zero.

A *part* of a formula is what is left when its sums, products and integer powers are taken apart.
Each part is split into factors base**(c·m), with c rational and m a monomial. Factors with one base
and one m are powers of the generator base**(m/L), where L is the common denominator of their c.
So √p and p are t and t², and exp(−b/2) and exp(−b) are 1/t and 1/t².

The generators must be of these kinds, among which the only relation is (√prime)² = prime:

- a symbol or a root of one; a[i] and f(x) count as symbols;
- the square root of a prime;
- an exponential: e, a prime or a symbol, to a power that has a symbol;
- e to constant powers (Lindemann–Weierstrass), or else one other transcendental constant;
- any other elementary function of a symbol that no other generator has.

Lemma 33 in docs/bounds.md proves that.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction

import sympy
from flint import fmpz
from sympy import Add, E, Expr, Mul, Rational, S
from sympy.core.function import AppliedUndef
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from markovkit.chains.states import shown
from markovkit.errors import InputError
from markovkit.numbers.rationals import to_fraction

Key = tuple[Expr, Expr]  # the base and the monomial

_ELEMENTARY = (sympy.log, sympy.sin, sympy.cos, sympy.tan, sympy.atan)
_MAX_FACTORED = 10**40


def standard(formula: Expr, what: str) -> Expr:
    """With floats as the decimals that they print, and hyperbolic functions as exponentials."""
    exact = {x: Rational(to_fraction(x, what)) for x in formula.atoms(sympy.Float)}
    exact |= {x: S.Zero for x in formula.atoms(sympy.Symbol) if x.is_zero}
    exact[S.GoldenRatio] = (1 + sympy.sqrt(5)) / 2
    return formula.xreplace(exact).replace(
        lambda x: isinstance(x, HyperbolicFunction), lambda x: x.rewrite(sympy.exp, deep=False)
    )


def factors(part: Expr) -> Iterator[tuple[Key, Fraction]]:
    """Each base and monomial, with its c."""
    base, exponent = part.as_base_exp()
    bases = [(base, 1)]
    if base.is_Rational and 0 < base.p * base.q < _MAX_FACTORED:
        bases = [(S(int(p)), power) for p, power in fmpz(base.p).factor()]
        bases += [(S(int(p)), -power) for p, power in fmpz(base.q).factor()]
    for term in Add.make_args(exponent.expand()):
        c, monomial = term.as_coeff_Mul()
        for own, power in bases:
            yield (own, monomial), power * Fraction(c.p, c.q)


def is_plain_power(key: Key, c: Fraction) -> bool:
    """Is the factor an integer power of a rational number, a sum or a product?"""
    base, monomial = key
    return monomial == 1 and c.denominator == 1 and (base.is_Rational or base.is_Add or base.is_Mul)


def common_denominators(formulas: Iterable[Expr]) -> dict[Key, int]:
    """The L of each generator. It is an error if they are not known to be independent."""
    denominators: dict[Key, int] = {}
    waiting, seen = list(formulas), set()
    while waiting:
        if (formula := waiting.pop()) in seen or formula.is_Rational:
            continue
        seen.add(formula)
        if formula.is_Add or formula.is_Mul:
            waiting += formula.args
            continue
        for key, c in factors(formula):
            if is_plain_power(key, c):
                waiting.append(key[0])
            else:
                denominators[key] = math.lcm(denominators.get(key, 1), c.denominator)
    denominators = {
        key: denominators[key] for key in sorted(denominators, key=sympy.default_sort_key)
    }
    _require_independent(denominators)
    return denominators


def generator(key: Key, denominator: int) -> Expr:
    return key[0] ** (key[1] / denominator)


def is_square_root(key: Key, denominator: int) -> bool:
    """Is the generator the square root of a prime?"""
    return _is_prime(key[0]) and key[1] == 1 and denominator == 2


def _require_independent(denominators: dict[Key, int]) -> None:
    generators = {key: generator(key, count) for key, count in denominators.items()}
    uses = Counter(symbol for own in generators.values() for symbol in own.free_symbols)
    constants = [
        key
        for key, own in generators.items()
        if own.is_number and not is_square_root(key, denominators[key])
    ]
    for key, own in generators.items():
        if key in constants:
            are_powers_of_e = all(base == E and _is_monomial(power) for base, power in constants)
            is_known = are_powers_of_e or (len(constants) == 1 and _is_transcendental(key))
        elif _is_root_or_exponential(key) or is_square_root(key, denominators[key]):
            is_known = True
        else:
            is_known = any(uses[symbol] == 1 for symbol in _varies_with(key))
        if not is_known:
            raise InputError(
                f"cannot decide which entries are zero or equal, because {shown(own)} may be "
                "related to other parts of them. Put a symbol in its place, or a decimal"
            )


def _is_prime(base: Expr) -> bool:
    return bool(base.is_Integer and base < _MAX_FACTORED and base.is_prime)


def _is_symbol(part: Expr) -> bool:
    if isinstance(part, AppliedUndef):
        return all(argument.is_Symbol or argument.is_Rational for argument in part.args)
    if isinstance(part, sympy.Indexed | sympy.matrices.expressions.matexpr.MatrixElement):
        return all(index.is_Symbol or index.is_Rational for index in part.args[1:])
    return bool(part.is_Symbol)


def _is_monomial(term: Expr) -> bool:
    """A product of rational powers of symbols, and perhaps the square root of an integer."""
    powers = (factor.as_base_exp() for factor in Mul.make_args(term))
    return term == 1 or all(
        (_is_symbol(base) and power.is_Rational)
        or (base.is_Integer and power == S.Half and _is_square_free(int(base)))
        for base, power in powers
    )


def _is_square_free(number: int) -> bool:
    return 0 < number < _MAX_FACTORED and fmpz(number).moebius_mu() != 0


def _is_root_or_exponential(key: Key) -> bool:
    base, monomial = key
    if _is_symbol(base) and monomial == 1:
        return True
    is_simple = base == E or _is_prime(base) or _is_symbol(base)
    return is_simple and bool(monomial.free_symbols) and _is_monomial(monomial)


def _is_transcendental(key: Key) -> bool:
    base, monomial = key
    # SymPy evaluates the few values that are algebraic, such as cos(0), unless it was told not to.
    is_value = isinstance(base, _ELEMENTARY) and base.args[0].is_Rational and base.doit() == base
    return monomial == 1 and (base == S.Pi or (is_value and bool(base.is_real)))


def _varies_with(key: Key) -> set[Expr]:
    """Symbols with each of which the generator surely takes infinitely many values."""
    base, monomial = key
    if isinstance(base, _ELEMENTARY) and monomial == 1:
        base = base.args[0]
    if (power := _as_quotient(monomial)) is None or power == 0:
        return set()
    if base == E:
        return power.free_symbols
    if (inner := _as_quotient(base)) is None or (inner.is_Rational and (inner <= 0 or inner == 1)):
        return set()
    return inner.free_symbols | power.free_symbols


def _as_quotient(formula: Expr) -> Expr | None:
    """In lowest terms, if it is a quotient of polynomials with rational coefficients."""
    for node in sympy.preorder_traversal(formula):
        is_power = node.is_Pow and node.exp.is_Integer
        if not (node.is_Add or node.is_Mul or node.is_Rational or node.is_Symbol or is_power):
            return None
    reduced = sympy.cancel(formula)
    return None if reduced.has(S.ComplexInfinity, S.NaN) else reduced
