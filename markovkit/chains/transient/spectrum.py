"""The spectral gap: 1 − max |λ| over the eigenvalues λ of P other than 1 (Lemma 18).

For a chain that is stepped at a rate Λ it is Λ·(1 − max Re λ). The eigenvalues of P are those of
its communicating classes. The transient ones are led by their decay rate. A closed class is tried
by `symmetric_spectrum`, then by Gershgorin's discs, and then by its characteristic polynomial.
"""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from typing import cast

import numpy as np
from flint import acb, acb_mat, arb, fmpz, fmpz_mat, fmpz_poly, nmod_mat

from markovkit import progress
from markovkit.chains.transient.balls import enclosure
from markovkit.chains.transient.merging import restricted
from markovkit.chains.transient.quasi_stationary import decay_rate
from markovkit.chains.transient.squaring import dense
from markovkit.chains.transient.symmetric_spectrum import reversible_gap
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import RTOL, Bounds, check_rtol
from markovkit.numbers.rationals import precision

MAX_REVERSIBLE_STATES = 8192
MAX_GENERAL_STATES = 600

_POLYNOMIAL_WORK = 5 * 10**10  # primes × states³, which is about a minute
_MAX_BITS = 2**16


def spectral_gap(weights: Weights, rtol: float = RTOL, *, rate: Fraction | None = None) -> Bounds:
    """With no eigenvalue but 1, the gap is 1, or infinite in continuous time."""
    check_rtol(rtol)
    structure = Structure(weights)
    if rate is None and (structure.periods[structure.closed] > 1).any():
        return Bounds.of(0)
    classes = structure.classes(closed_only=True)
    if (largest := classes.sizes.max()) > MAX_REVERSIBLE_STATES:
        raise TooLargeError(
            f"the spectral gap takes classes of at most {MAX_REVERSIBLE_STATES:,} states, and this "
            f"chain has one of {largest:,}; lump it first, or ask for a mixing time from one start"
        )
    gaps = [
        _of_class(restricted(weights, classes.block == block), rate is not None, rtol)
        for block in np.flatnonzero(classes.sizes > 1)
    ]
    if not structure.recurrent.all():
        gaps.append(decay_rate(weights, ~structure.recurrent, rtol))
    if not gaps:
        return Bounds.of(1 if rate is None else math.inf)
    return Bounds(min(gap.lower for gap in gaps), min(gap.upper for gap in gaps)) * (rate or 1)


def _of_class(weights: Weights, is_continuous: bool, rtol: float) -> Bounds:
    width = math.inf
    with progress.task("Finding the spectral gap"):
        for gap in _attempts(weights, is_continuous):
            if gap.within(rtol):
                return gap if is_continuous else Bounds(gap.lower, min(gap.upper, Fraction(1)))
            if gap.upper < 2 * gap.lower:
                width = min(width, float(gap.upper / gap.lower - 1))
    if width == math.inf and weights.size > MAX_GENERAL_STATES:
        raise TooLargeError(
            f"no spectral gap could be proved for this class of {weights.size:,} states: past "
            f"{MAX_GENERAL_STATES} states it must be reversible, with a gap above about 1e-20"
        )
    advice = f"; try rtol={3 * width:.0e}" if width < 0.1 else ""
    raise PrecisionError(
        f"the spectral gap could not be proved within rtol={rtol:g}: it is too small or too "
        f"sensitive for floats, and {weights.size:,} states are too many for exact work{advice}"
    )


def _attempts(weights: Weights, is_continuous: bool) -> Iterator[Bounds]:
    if (gap := reversible_gap(weights, is_continuous)) is not None:
        yield gap
    if weights.size > MAX_GENERAL_STATES:
        return
    yield from _by_discs(weights, is_continuous)
    if (polynomial := _characteristic_polynomial(weights)) is None:
        return
    bits = 64
    while bits <= _MAX_BITS:
        with precision(bits):
            found = polynomial.complex_roots()  # pairs with multiplicities, whatever the stubs say
            roots = [1 + root for root, _ in cast(list[tuple[acb, int]], found)]
            gap = enclosure(1 - reduce(arb.max, (_size(root, is_continuous) for root in roots)))
        yield gap
        bits *= 2


def _size(eigenvalue: acb, is_continuous: bool) -> arb:
    return eigenvalue.real if is_continuous else abs(eigenvalue)


def _by_discs(weights: Weights, is_continuous: bool) -> list[Bounds]:
    """P(i, j) − P(0, j) for i, j ≥ 1 has the eigenvalues of P but for 1. In a basis of rough
    eigenvectors it is nearly diagonal, and a group of discs apart from the rest holds one of them.
    """
    first, *others = dense(weights).tolist()
    rows = [[a - b for a, b in zip(row[1:], first[1:])] for row in others]
    _, vectors = np.linalg.eig(np.array([list(map(float, row)) for row in rows]))
    with precision(128):
        basis = acb_mat(vectors.astype(complex).tolist())
        try:
            similar = basis.solve(acb_mat(rows) * basis, algorithm="precond").tolist()
        except ZeroDivisionError:  # the eigenvectors are dependent
            return []
        discs = []
        for i, row in enumerate(similar):
            centre, radius = _size(row.pop(i), is_continuous), sum(map(abs, row), arb(0))
            discs.append(((centre + radius).upper(), (centre - radius).lower()))
        discs.sort(reverse=True)
        top, bottom = discs[0]
        for upper, lower in discs:
            if upper >= bottom:
                bottom = min(bottom, lower)
        return [enclosure(1 - top.union(bottom))]


def _characteristic_polynomial(weights: Weights) -> fmpz_poly | None:
    """det(xD + D − W)/x, whose roots are λ − 1, from its values modulo primes; None if too slow.

    W holds the weights as integers, and D their row sums. No coefficient is above Π 3D(i).
    """
    size, rows = weights.size, [weights.whole_row(i) for i in range(weights.size)]
    totals = [sum(row.values()) for row in rows]
    bound, leading = math.prod(3 * total for total in totals), math.prod(totals)
    if bound.bit_length() // 61 * (size**3 + 10 * bound.bit_length()) > _POLYNOMIAL_WORK:
        return None
    moves = fmpz_mat([[row.get(j, 0) for j in range(size)] for row in rows])
    for i, total in enumerate(totals):
        moves[i, i] -= total
    coefficients, modulus, prime = np.zeros(size + 1, object), 1, 2**62 + 1
    while modulus <= 2 * bound:
        prime -= 2
        if not fmpz(prime).is_prime() or leading % prime == 0:
            continue
        inverses = nmod_mat(size, size, prime)
        for i, total in enumerate(totals):
            inverses[i, i] = pow(total, -1, prime)
        found = (inverses * nmod_mat(moves, prime)).charpoly() * (leading % prime)
        misses = np.array(list(map(int, found.coeffs())), object) - coefficients % prime
        coefficients += misses * pow(modulus, -1, prime) % prime * modulus
        modulus *= prime
    return fmpz_poly(
        [value - modulus if 2 * value > modulus else value for value in coefficients[1:]]
    )
