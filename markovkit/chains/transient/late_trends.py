"""Trends that take no steps: the solver bounds the step by which the chain has settled (Lemma 14).

A chain has settled when it has mixed, or when the runs that survive have mixed, or when next to no
run survives.
"""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from markovkit.chains.transient.clock import Count
from markovkit.chains.transient.contraction import steps_to_mix
from markovkit.chains.transient.merging import jump_chain
from markovkit.chains.transient.questions import log2
from markovkit.chains.transient.shapes import Shapes, Trend, repeated, slowest_mode, stationary_laws
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.numbers.bounds import Bounds
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rounding import allowance

SETTLED_BITS = 48


def late_trends(shapes: Shapes) -> list[Trend]:
    found = []
    for argument in (_mixed, _survivors_mixed, _drained):
        with suppress(PrecisionError, TooLargeError):  # only a shortcut is lost
            if trend := argument(shapes):
                found.append(trend)
    return found


def _mixed(shapes: Shapes) -> Trend | None:
    question, vector = shapes.question, shapes.question.vector.bounds
    if shapes.structure.count > 1 or shapes.period > 1 or not vector.nonzero().any():
        return None
    if (limit := shapes.limit) is None:
        return None
    if (steps := steps_to_mix(question.weights, limit, SETTLED_BITS)) is None:
        return None
    entries = limit if question.left else repeated((limit * vector).total(), len(limit))
    return _from_step(shapes, steps, entries.widened(2.0**-SETTLED_BITS), Bounds.of(1), limit)


def _survivors_mixed(shapes: Shapes) -> Trend | None:
    """Qˢv/x is nearly constant if the chain tilted by the slowest mode x has mixed. A left mode y
    tells which constant, since y·Qˢv is known.
    """
    question, moving = shapes.question, shapes.moving
    component = shapes.structure.component[moving]
    if question.left or not shapes.is_fading or np.ptp(component):
        return None
    if shapes.structure.periods[component[0]] != 1 or not shapes.mode:
        return None
    x, ratio = shapes.mode
    sources, targets, rates = shapes.perron.tilted(x)
    tilted = jump_chain(sources, targets, rates)
    # π is a ratio of sums of products of fewer than n rates (Lemma 5), and a conductance has two
    # more.
    limit = stationary_laws(tilted, 1e-3).widened(allowance(0, 2 * (len(x) + 1) * rates.width()))
    if (steps := steps_to_mix(tilted, limit, SETTLED_BITS)) is None or ratio.lower <= 0:
        return None
    y, left_ratio = slowest_mode(shapes.perron.mirrored(), shapes.accuracy)
    drift = float(min(steps * (ratio.upper / ratio.lower - 1), Fraction(1)))
    if (growth := Count(steps, False).growth(left_ratio, 0, 1)) is None:
        return None
    constant = growth[0] * (y * question.vector.bounds[moving]).total() / (y * x).total()
    entries = BoundsArray(np.zeros(len(moving)))
    entries[moving] = x * constant.widened(allowance(0, 2 * 2.0**-SETTLED_BITS + drift))
    return _from_step(shapes, steps, entries, ratio, y)


def _from_step(
    shapes: Shapes, steps: int, vector: BoundsArray, ratio: Bounds, y: BoundsArray
) -> Trend:
    """y·Mⁿv never rises, which bounds the terms of a running sum before that step."""
    question, moving = shapes.question, shapes.moving
    if not question.is_cumulative:
        return Trend.of(steps, ratio, vector[question.states], None)
    terms = BoundsArray(np.zeros(len(vector)))
    most = (y * question.vector.bounds[moving]).total() / y
    terms[moving] = terms[moving].up_to(most.clip(upper=1))
    return Trend.of(steps, ratio, vector[question.states], terms[question.states] * steps)


def _drained(shapes: Shapes) -> Trend | None:
    """Let z = v + Qv + Q²v + ..., and let z/(I − Q)⁻¹z lie in [a, b]. What is left of that sum
    after s steps is Qˢz ≤ (b/a)(1 − a)ˢz, by Lemma 13.
    """
    question, moving = shapes.question, shapes.moving
    if not shapes.is_fading or shapes.circulating.any():
        return None
    vector, zeros = question.vector.bounds, BoundsArray(np.zeros(len(moving)))
    sums = zeros[:]
    sums[moving] = shapes.perron.solve(vector[moving], shapes.accuracy)
    z = sums[moving].upper_ends()
    rates = z / shapes.perron.solve(z, 0.01)
    least, most = min(rates.min().lower, Fraction(1, 2)), rates.max().upper
    steps = math.ceil((SETTLED_BITS + 2 + log2(most / least)) / least)  # (1 − a)ˢ ≤ 2**(−as)
    steady, left_over = zeros, zeros.up_to(sums.scaled(-SETTLED_BITS))
    if question.is_cumulative:
        steady, left_over = sums, zeros
    elif question.left:
        steady = (vector + question.weights.step(sums, left=True)).masked(~moving)
    parts = (steady.widened(2.0**-SETTLED_BITS), left_over, zeros)
    steady, fading, inflow = (part[question.states] for part in parts)
    return Trend(steps, Bounds.of(1 - least), steady, fading, inflow)
