"""Spectral gaps against closed forms, and against Arb's eigenvalues of the dense matrix."""

import math
import os
import random
from fractions import Fraction as F
from functools import reduce

import numpy as np
import pytest
from flint import acb_mat, arb, ctx, fmpq, fmpq_mat

import markovkit as mk
from markovkit.chains.transient import spectrum, symmetric_spectrum
from markovkit.chains.transient.balls import enclosure
from markovkit.numbers.bounds_array import BoundsArray

SEEDS = range(int(os.environ.get("MARKOVKIT_STRESS", 60)))


def tight(bounds, value, rtol=1e-9):
    return value in bounds and bounds.within(rtol)


def oracle(chain, is_continuous):
    rows = [[fmpq(*p.as_integer_ratio()) for p in row] for row in chain.to_fractions()]
    with ctx.workprec(1500):
        values = acb_mat(fmpq_mat(rows)).eig(algorithm="approx")
        values.sort(key=lambda value: abs(value - 1).mid())
        sizes = (value.real if is_continuous else abs(value) for value in values[1:])
        return enclosure(1 - reduce(arb.max, sizes) + arb(0, 1e-100))


def random_chain(rng):
    """Irreducible, and reversible, nearly so or not at all."""
    size, span = rng.randint(2, 8), rng.choice([0, 0, 3, 9, 16, 40])
    weights = np.full((size, size), F(0))
    for i in range(size):
        for j in {(i + 1) % size, *rng.choices(range(size), k=rng.randint(0, 3))}:
            weak = 10 ** rng.choice([0, 0, span, rng.randint(0, span)])
            weights[i, j] = weights[j, i] = F(rng.randint(1, 9), weak)
    weights[0, 0] += F(1, 10 ** rng.randint(0, span))
    defect = F(rng.choice([0, 1, 1]), 10 ** rng.choice([0, 4, 4, 7, 15]))
    rows = [[w * (1 + defect * rng.randint(0, 3)) for w in row] for row in weights]
    return mk.Chain(rows, normalize=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_attempt_is_false(seed, monkeypatch):
    rng, is_continuous = random.Random(seed), seed % 2 == 1
    if seed % 3 == 0:  # as if the wanted eigenvalue were repeated many times
        monkeypatch.setattr(symmetric_spectrum, "_VECTORS", 1)
    chain = random_chain(rng)
    truth = oracle(chain, is_continuous)
    for gap in spectrum._attempts(chain.weights, is_continuous):
        assert gap.lower <= truth.upper and truth.lower <= gap.upper
        if gap.within(1e-30):
            return
    pytest.fail("the characteristic polynomial did not settle it")


@pytest.mark.parametrize("seed", range(20))
def test_poor_eigenvectors_widen_the_gap_but_do_not_falsify_it(seed, monkeypatch):
    import scipy.linalg

    eigh, noise = scipy.linalg.eigh, np.random.default_rng(seed)

    def poor(*given, **options):
        values, vectors = eigh(*given, **options)
        vectors = vectors + 1e-4 * noise.random(vectors.shape)
        return values - 1e-3 * np.arange(len(values)), np.linalg.qr(vectors)[
            0
        ] if seed % 2 else vectors

    monkeypatch.setattr(scipy.linalg, "eigh", poor)
    weights = noise.integers(1, 9, (6, 6))
    chain = mk.Chain(weights + weights.T, normalize=True)
    gap = symmetric_spectrum.reversible_gap(chain.weights, True)
    assert oracle(chain, True) in gap


def test_reversible_chains_too_large_for_exact_work(monkeypatch):
    monkeypatch.setattr(spectrum, "MAX_GENERAL_STATES", 0)
    size = 301
    ring = mk.Chain.from_rows([{(i + 1) % size: "1/2", (i - 1) % size: "1/2"} for i in range(size)])
    with ctx.workprec(200):  # the eigenvalue near -1 decides; in continuous time, that near 1
        assert tight(ring.spectral_gap(), enclosure(1 - (arb.pi() / size).cos()))
        rates = mk.Chain.from_rates(ring.to_scipy() * 6)
        assert tight(rates.spectral_gap(), enclosure(6 - 6 * (2 * arb.pi() / size).cos()))
    assert tight(mk.Chain(1 - np.eye(100), normalize=True).spectral_gap(), F(98, 99))
    leak = F(1, 10**17)  # between two cliques, state by state
    wells = np.kron([[1, 0], [0, 1]], np.full((30, 30), (1 - leak) / 30))
    wells += np.kron([[0, 1], [1, 0]], np.eye(30, dtype=int)) * leak
    assert tight(mk.Chain(wells.tolist()).spectral_gap(), 2 * leak)


def test_floats_that_are_only_nearly_reversible(monkeypatch):
    """Glauber dynamics on a ring of spins has the gap (1 - tanh 2β)/n."""
    monkeypatch.setattr(spectrum, "MAX_GENERAL_STATES", 0)
    spins, beta, matrix = 7, 1.1, np.zeros((128, 128))
    for state, k in np.ndindex(128, spins):
        left, own, right = (2 * (state >> (k + d) % spins & 1) - 1 for d in (-1, 0, 1))
        matrix[state, state ^ 1 << k] = 1 / (1 + math.exp(2 * beta * own * (left + right))) / spins
    matrix *= 1 + 1e-15 * np.random.default_rng(0).integers(0, 3, matrix.shape)
    chain = mk.Chain(matrix + np.diag(1 - matrix.sum(axis=1)))
    assert not chain.is_reversible and chain.spectral_gap().within(1e-9)
    assert float(chain.spectral_gap()) == pytest.approx((1 - math.tanh(2 * beta)) / spins, rel=1e-9)


def test_chains_that_are_not_reversible():
    size = 40
    drift = mk.Chain.from_rows([{i: "1/2", (i + 1) % size: "1/2"} for i in range(size)])
    with ctx.workprec(200):
        assert tight(drift.spectral_gap(), enclosure(1 - (arb.pi() / size).cos()))
    # A shift register forgets everything in four steps: one large Jordan block for zero.
    shift = mk.Chain.from_rows([{2 * i % 16: "1/3", (2 * i + 1) % 16: "2/3"} for i in range(16)])
    assert tight(shift.spectral_gap(), 1)


def test_classes():
    assert mk.Chain([[0, 1], [1, 0]]).spectral_gap() == 0
    assert mk.Chain(np.eye(2)).spectral_gap() == 1
    assert tight(mk.Chain([["9/10", "1/10", 0], [0, 1, 0], [0, 0, 1]]).spectral_gap(), F(1, 10))
    assert tight(mk.Chain.from_rates([[0, 1], ["3/2", 0]]).spectral_gap(), F(5, 2))
    size = 700
    drift = mk.Chain.from_rows([{i: "1/2", (i + 1) % size: "1/2"} for i in range(size)])
    with pytest.raises(mk.TooLargeError, match="must be reversible"):
        drift.spectral_gap()


def form_of(rows, sign=-1):
    network = symmetric_spectrum._network(mk.Chain(rows, normalize=True).weights)
    return symmetric_spectrum._Form(network, sign)


def test_a_rough_stationary_law_widens_the_gap(monkeypatch):
    rough = BoundsArray([0.5, 0.5], [0.5001, 0.5])
    monkeypatch.setattr(symmetric_spectrum, "stationary", lambda *_: rough)
    assert F(1, 2) in symmetric_spectrum.reversible_gap(
        mk.Chain([[3, 1], [1, 3]], normalize=True).weights, True
    )


def test_the_skew_part_moves_eigenvalues():
    """A slight drift round a triangle leaves the real parts, and changes the moduli."""
    drift = F(1, 10**4)
    rows = [[5, 1 + drift, 1 - drift], [1 - drift, 5, 1 + drift], [1 + drift, 1 - drift, 5]]
    chain = mk.Chain(rows, normalize=True)
    assert oracle(chain, False) in symmetric_spectrum.reversible_gap(chain.weights, False)


@pytest.mark.parametrize("seed", range(8))
def test_the_roundings_in_a_ritz_value_and_a_cholesky_factor(seed):
    """Against the exact form of the rounded network."""
    weights = np.random.default_rng(seed).integers(1, 99, (2, 2))
    form = form_of(weights + weights.T)
    masses, powers, tails, heads, roots, *_ = form._network
    (root,) = roots[tails != heads]
    scales = [F(mass) * F(2) ** int(power) for mass, power in zip(masses, powers)]
    truth = (F(root) * F(2) ** int(powers[0])) ** 2 * sum(1 / scale**2 for scale in scales)
    vectors = np.linalg.eigh(form._matrix)[1]
    for stretch in (1, 1.001):
        assert truth in form._ritz(vectors * stretch)[0]
    assert truth in form._ritz(vectors @ np.array([[0.8, 0.6], [-0.6, 0.8]]))[0]
    for k in range(-9, 9):
        floor = form._floor(vectors[:, :1], float(truth) + k * 1e-16)
        assert floor is None or floor <= truth


@pytest.mark.parametrize("long_sums", ["edges", "states"])
def test_long_sums_may_be_off(long_sums, monkeypatch):
    """Sums of 2**40 terms may be off by 1e-4, so a tenth of that must do no harm."""
    form, energies = form_of([[3, 1], [1, 3]]), symmetric_spectrum._Form._energies
    vectors = np.linalg.eigh(form._matrix)[1]
    gram, product = energies(form, vectors)
    form._energies = lambda _: (gram * (1 + 1e-5), product * (1 + 1e-5))
    if long_sums == "edges":
        monkeypatch.setattr(symmetric_spectrum, "_BLOCK", 2**40)
    else:
        form._size = 2**40
    value, _, residual = form._ritz(vectors)
    assert F(1, 2) in value and (long_sums == "edges" or residual > 1e-5)


def test_a_poor_cholesky_factor_proves_less(monkeypatch):
    form, cholesky = form_of([[3, 1], [1, 3]]), np.linalg.cholesky
    monkeypatch.setattr(np.linalg, "cholesky", lambda matrix: cholesky(matrix + 0.2 * np.eye(2)))
    assert form._floor(np.linalg.eigh(form._matrix)[1][:, :1], 0.6) <= F(1, 2)
