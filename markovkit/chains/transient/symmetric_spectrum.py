"""The spectral gap of an irreducible chain that is reversible, or nearly so (Lemma 18).

Give the edge ij the conductance c = (π(i)P(i, j) + π(j)P(j, i))/2. Under π, the symmetric part of
I ∓ P has the quadratic form Σ c·(f(i) ∓ f(j))², a sum of squares in which nothing cancels. So its
small eigenvalues are as accurate, relatively, as c and π. LAPACK only proposes eigenvectors.

If the two flows on each edge are within a share δ of c, the rest K of I − P is skew, and
‖Kf‖² ≤ 2δ²·Σ c·(f(i) − f(j))². That bounds how far it moves the eigenvalues.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from markovkit.chains.arithmetic import Proven
from markovkit.chains.long_run import stationary
from markovkit.chains.reversibility import is_reversible
from markovkit.machine import require_memory
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.rounding import allowance, rounded_up

_VECTORS = 40  # the most that are proposed
_SEPARATION = 1e-9  # of two eigenvalues, that a Cholesky factor can show
_BLOCK = 2**13  # edges in one sum
_UNDERFLOW = 1e-140  # covers every underflow, and its square root
_FEW_ENTRIES = 200_000  # for an exact test of reversibility


class _Network(NamedTuple):
    """π(i) is (masses[i]·2**powers[i])², and the edge from tails[e] to heads[e] has the conductance
    (roots[e]·2**powers[tails[e]])². The true eigenvalues are within a share `error` of this one's.
    """

    masses: np.ndarray
    powers: np.ndarray
    tails: np.ndarray
    heads: np.ndarray
    roots: np.ndarray
    error: float
    skew: Fraction  # at least δ√2


def reversible_gap(weights: Weights, is_continuous: bool) -> Bounds | None:
    """None if the chain is far from reversible, or too stiff."""
    if (network := _network(weights)) is None or (gap := _Form(network, -1).least()) is None:
        return None
    if is_continuous:
        return gap
    loops = np.flatnonzero(weights.sources() == weights.indices)
    staying = weights.probabilities[loops].sums(weights.indices[loops], weights.size).min()
    # No real part is below 2·min P(i, i) − 1 (Gershgorin).
    other = Bounds(2 * staying.lower, 2)
    if other.lower < gap.upper and (found := _Form(network, 1).least()) is not None:
        other = found
    # An eigenvalue 1 − x − iy has y² ≤ skew²·x, and its square modulus is convex in x.
    ends = gap.lower, 2 - other.lower
    square = max((1 - x) ** 2 + network.skew**2 * x for x in ends)
    lower = (1 - square) / (1 + Bounds.of(square).sqrt().upper)
    return Bounds(max(lower, Fraction(0)), min(gap.upper, other.upper))


def _network(weights: Weights) -> _Network | None:
    size, pattern = weights.size, weights.pattern().astype(bool)
    if (pattern != pattern.T).nnz or weights.probabilities.log2().min() < -400:
        return None
    require_memory(48 * size**2 + 250 * len(weights.indices), "The spectral gap", "Lump the chain.")
    limit = stationary(Proven(weights, 2e-14), Structure(weights).classes(closed_only=True))
    rows, columns = weights.sources(), weights.indices
    keys = np.minimum(rows, columns) * size + np.maximum(rows, columns)
    keys, edges = np.unique(keys, return_inverse=True)
    tails, heads = np.divmod(keys, size)
    flows = limit[rows] * weights.probabilities
    out, back = (
        flows.masked(way).sums(edges, len(keys)) for way in (rows <= columns, rows >= columns)
    )
    skew = Fraction(3, 2) * (out.difference(back)[0] / (out + back))[tails != heads].max().upper
    if skew > 1e-3:
        return None
    if len(columns) <= _FEW_ENTRIES and is_reversible(weights, 1):
        skew = Fraction(0)
    conductances = (out + back).scaled(np.where(tails == heads, -2, -1))  # a loop is half an edge
    powers = (limit.log2() // 2).astype(np.int64)
    masses = np.sqrt(limit.scaled(-2 * powers).floats()[1])
    roots = np.sqrt(conductances.scaled(-2 * powers[tails]).floats()[1])
    error = allowance(4, limit.width() + conductances.width())
    return _Network(masses, powers, tails, heads, roots, error, skew)


class _Form:
    """A = BᵀB, where B takes √π·f to the edges' √c·(f(i) + sign·f(j)). Its norm is about 2."""

    def __init__(self, network: _Network, sign: int) -> None:
        from scipy.sparse import csr_array

        self._network, self._size = network, len(network.masses)
        self._index = 1 if sign < 0 else 0  # the constant function has no energy
        masses, powers, tails, heads, roots, *_ = network
        self._factors = np.ldexp(float(sign), (powers[tails] - powers[heads]).astype(np.int32))
        entries = np.column_stack((roots / masses[tails], roots * self._factors / masses[heads]))
        places = np.column_stack((tails, heads)).ravel(), 2 * np.arange(len(roots) + 1)
        self._edges = csr_array((entries.ravel(), *places), (len(roots), self._size))
        self._matrix = (self._edges.T @ self._edges).toarray()

    def least(self) -> Bounds | None:
        """The least real part of an eigenvalue of I + sign·P, other than the zero of I − P."""
        from scipy.linalg import eigh

        index, size = self._index, self._size
        values, vectors = eigh(self._matrix, subset_by_index=[0, min(size - 1, _VECTORS)])
        values = np.append(values, [4.0] if len(values) == size else [])
        count = int(np.searchsorted(values, values[index] + _SEPARATION))
        if is_apart := count < len(values):
            floor = self._floor(
                vectors := self._rotated(vectors[:, :count]), values[count] - _SEPARATION / 4
            )
        else:
            vectors, count = vectors[:, : index + 1], index
            floor = self._floor(vectors[:, :index], values[index] - 8 * allowance(size))
        if (ritz := self._ritz(vectors)) is None or floor is None:
            return None
        value, largest, residual = ritz
        if not is_apart:
            lower = floor
        elif floor > value.upper:
            lower = value.lower - residual**2 / (floor - value.upper)
        else:
            return None
        error = Fraction(self._network.error)
        upper, floor = value.upper * (1 + error), floor * (1 - error)
        shift = self._shift(upper, largest * (1 + error), floor, count)
        return Bounds(max(lower * (1 - error), Fraction(0)), upper + shift)

    def _shift(self, value: Fraction, largest: Fraction, floor: Fraction, count: int) -> Fraction:
        """How far past `value` the skew part can take the least real part.

        `count` eigenvalues of the symmetric part are at most `largest`, the rest at least `floor`.
        """
        skew = self._network.skew
        is_lone = self._index == 1 and count == 2 and floor >= 3 * value and floor > 4 * skew**2
        if is_lone:  # a skew part has no effect of first order on one eigenvalue
            return 2 * skew**2 * value / floor
        # The disc about an eigenvalue x of I − P has the radius skew·√x.
        near, far = (
            skew * Bounds.of(x if self._index else 2).sqrt().upper for x in (largest, abs(floor))
        )
        if value + 2 * count * near < floor - far and floor > skew**2:
            return 2 * count * near
        return 3 * self._size * skew

    def _rotated(self, vectors: np.ndarray) -> np.ndarray:
        """A guess: the same space, in the basis that makes the form diagonal."""
        return vectors @ np.linalg.eigh(self._energies(vectors)[0])[1]

    def _energies(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(BV)ᵀBV and AV, where V is exactly masses × the floats vectors/masses.

        Each entry of BV then has two roundings, however small it is.
        """
        masses, _, tails, heads, roots, *_ = self._network
        f = vectors / masses[:, None]
        gram, product = np.zeros((f.shape[1],) * 2), np.zeros(f.shape)
        for first in range(0, len(roots), _BLOCK):
            span = slice(first, first + _BLOCK)
            sums = f[tails[span]] + self._factors[span, None] * f[heads[span]]
            terms = roots[span, None] * sums
            gram += terms.T @ terms
            product += self._edges[span].T @ terms
        return gram, product

    def _ritz(self, vectors: np.ndarray) -> tuple[Bounds, Fraction, Fraction] | None:
        """For A on the span of V: its wanted eigenvalue, its largest, and the residual."""
        (gram, product), count = self._energies(vectors), vectors.shape[1]
        values, blocks = np.diag(gram), len(self._network.roots) // _BLOCK + 1
        spread = _norm(gram - np.diag(values)) + allowance(_BLOCK + blocks + 4) * values.sum()
        tilt = _norm(vectors.T @ vectors - np.eye(count)) + 2 * count * allowance(self._size + 2)
        if not tilt < 0.01:
            return None
        residual = _norm(product - vectors * values)
        residual += 4 * allowance(self._size + blocks + 6) * np.sqrt(values.sum())
        off, share = (Fraction(rounded_up(x, count + 4)) for x in (spread, allowance(0, tilt)))
        wanted, largest = (
            (Bounds(-off, off) + value) * Bounds(1 - share, 1 + share)
            for value in (np.sort(values)[self._index], values.max())
        )
        return wanted, largest.upper, Fraction(rounded_up(residual, count + 4)) * (1 + share)

    def _floor(self, vectors: np.ndarray, guess: float) -> Fraction | None:
        """A lower bound on A at right angles to the vectors, if A + 5VVᵀ − guess·I is near RᵀR."""
        size, count = vectors.shape
        shifted = 5 * vectors @ vectors.T + self._matrix
        shifted[np.diag_indices(size)] -= guess
        try:
            factor = np.linalg.cholesky(shifted)
        except np.linalg.LinAlgError:
            return None
        shifted -= factor @ factor.T
        miss = max(np.abs(shifted, out=shifted).sum(axis=axis).max() for axis in (0, 1))
        terms = (np.abs(factor, out=factor) @ factor.sum(axis=0)).max()
        rounding = allowance(size + count + 8) * (terms + 6 * count + 7)
        return Fraction(guess) - Fraction(rounded_up(miss + rounding + _UNDERFLOW, 2 * size + 4))


def _norm(matrix: np.ndarray) -> float:
    """At least the spectral norm of the exact matrix that was rounded once to this one."""
    return rounded_up(float(np.linalg.norm(matrix)), matrix.size + 2) + _UNDERFLOW
