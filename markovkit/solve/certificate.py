"""The integer vectors of a certificate, and the claim that they prove. See `markovkit/check.py`.

The checker's own rows define the system A. Each solution is refined on its exact residual, or
found exactly if the chain is too stiff for that.
"""

import json
import math
from collections.abc import Iterable
from fractions import Fraction
from operator import mul

import numpy as np

from markovkit import check
from markovkit.errors import InputError, PrecisionError, TooLargeError
from markovkit.files import PathLike, replacing
from markovkit.matrix.structure import Structure
from markovkit.matrix.weights import Weights
from markovkit.numbers.bounds import Bounds, check_rtol
from markovkit.numbers.bounds_array import BoundsArray
from markovkit.numbers.rationals import decimal_text
from markovkit.solve.system import System

MAX_DIGITS = 4000  # Python reads no longer integer from text
_LEAST_BITS = 44  # enough for the twelve digits that bounds print


class Equations:
    """The rows of A, with repeated successors merged. A settled state has an empty row."""

    def __init__(self) -> None:
        self.columns: list[list[int]] = []
        self.rates: list[list[int]] = []
        self.clocks: list[int] = []
        self.is_target: list[bool] = []

    def add(self, is_target: bool, clock: int, moves: Iterable[tuple[int, int]]) -> None:
        """Add the next state's row."""
        row: dict[int, int] = {}
        for successor, rate in moves:
            row[successor] = row.get(successor, 0) + rate
        row.pop(len(self.clocks), None)
        self.columns.append(list(row))
        self.rates.append(list(row.values()))
        self.clocks.append(clock)
        self.is_target.append(is_target)

    def jump_chain(self) -> Weights:
        rows = (dict(zip(columns, rates)) for columns, rates in zip(self.columns, self.rates))
        return Weights.from_rows(row or {state: 1} for state, row in enumerate(rows))

    def inflow(self, x: list[int]) -> list[int]:
        """Σ r(s, t) x(t), for each s."""
        rows = zip(self.columns, self.rates)
        return [sum(map(mul, rates, map(x.__getitem__, columns))) for columns, rates in rows]


class _Solver:
    """Solves A x = g on the states `inside`, with x = 0 elsewhere."""

    def __init__(self, equations: Equations, jumps: Weights, inside: np.ndarray) -> None:
        self._equations, self._system = equations, System(jumps, inside)
        self._inside = np.flatnonzero(inside).tolist()
        self.totals = [sum(rates) or 1 for rates in equations.rates]

    def rough(self, g: list[int]) -> BoundsArray:
        rhs = BoundsArray.of(g) / BoundsArray.of(self.totals)
        return self._system.solve(rhs.upper_ends(), rtol=1e-13)

    def precise(self, g: list[int], yardstick: list[int], bits: int) -> tuple[list[int], int]:
        """Integers x and a unit, such that |A x/unit − g| ≤ yardstick / 2**bits inside."""
        # Rounding x to integers moves A x by at most twice the row's total.
        shift = max(bits + _excess_bits(self.totals, yardstick, self._inside) + 3, 0)
        x, residual, previous = [0] * len(g), [value << shift for value in g], math.inf
        while (excess := _excess_bits(residual, yardstick, self._inside)) > shift - bits:
            if excess > previous - 4:
                return self._exact(g, shift), 2**shift
            for sign in (1, -1):
                part = self.rough([max(sign * value, 0) for value in residual])
                x = [old + sign * int(bounds.upper) for old, bounds in zip(x, part)]
            rows = zip(g, self.totals, x, self._equations.inflow(x))
            residual = [(b << shift) - total * own + inflow for b, total, own, inflow in rows]
            previous = excess
        return x, 2**shift

    def _exact(self, g: list[int], shift: int) -> list[int]:
        solution = self._system.solve_exact(list(map(Fraction, g, self.totals)))
        return [(value.numerator << shift) // value.denominator for value in solution]


def _excess_bits(values: list[int], yardstick: list[int], states: list[int]) -> int:
    """A k with |value| ≤ 2**k × yardstick at each of the states."""
    return max((values[s].bit_length() - yardstick[s].bit_length() + 1 for s in states), default=0)


def finish(
    file: dict[str, object], equations: Equations, law: dict[int, int], path: PathLike, rtol: float
) -> Bounds:
    """Add the vectors and the claim to a file that states the question; check it, and save it."""
    check_rtol(rtol)
    bits = max(_LEAST_BITS, 4 - math.floor(math.log2(rtol)))
    if file["quantity"] == "mean":
        claim, vectors = _mean(equations, None if file["start"] == check.WORST else law, bits)
    else:
        claim, vectors = _probability(equations, law, bits)
    if max(max(vector) for vector in vectors.values()) >= 10**MAX_DIGITS:
        raise TooLargeError(f"a certificate's numbers are limited to {MAX_DIGITS:,} digits")
    digits = math.ceil(bits * math.log10(2)) + 2
    lower, upper = (
        decimal_text(claim.lower, digits, "down"),
        decimal_text(claim.upper, digits, "up"),
    )
    file = {"version": 1, "lower": lower, "upper": upper, **file, **vectors}
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in file.items())
    with replacing(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        if scratch.stat().st_size > check.MAX_BYTES:
            raise TooLargeError(f"a certificate is limited to {check.MAX_BYTES:,} bytes")
        status, verdict = check.check_file(str(scratch))
        if status:
            raise PrecisionError(f"the checker rejects the certificate that was found: {verdict}")
    return Bounds(Fraction(lower), Fraction(upper))


def _mean(
    equations: Equations, law: dict[int, int] | None, bits: int
) -> tuple[Bounds, dict[str, list[int]]]:
    """No law means the worst start."""
    jumps, target = equations.jump_chain(), np.array(equations.is_target)
    if not Structure(jumps).can_reach(target).all():
        raise InputError("the end may never come, so there is no finite mean to certify")
    h, unit = _Solver(equations, jumps, ~target).precise(equations.clocks, equations.clocks, bits)
    mean = (Fraction(max(h)) if law is None else _average(h, law)) / unit
    error = Fraction(1, 2**bits)
    return Bounds(mean / (1 + error), mean / (1 - error)), {"h": h}


def _probability(
    equations: Equations, law: dict[int, int], bits: int
) -> tuple[Bounds, dict[str, list[int]]]:
    """A h is about each state's own flow of probability, so tiny answers keep their digits."""
    jumps, target = equations.jump_chain(), np.array(equations.is_target)
    inside = Structure(jumps).can_reach(target) & ~target
    solver, entering = _Solver(equations, jumps, inside), equations.inflow(target.tolist())
    rough = solver.rough(entering)
    scale = 2 ** (8 - math.floor(rough.log2()[inside].min(initial=0)))
    chances = [int(bounds.upper * scale) for bounds in rough]
    flows = list(map(mul, chances, solver.totals))
    h, unit = solver.precise(flows, flows, 1)
    spread = 2 * _average(h, law) / unit  # at least A⁻¹ flows, at the start
    bits += math.ceil(spread / (_average(chances, law) or 1)).bit_length()
    v, one = solver.precise([rate * scale for rate in entering], flows, bits)
    one *= scale
    v = [one if has_arrived else x for has_arrived, x in zip(equations.is_target, v)]
    chance, error = _average(v, law) / one, spread / 2**bits / scale
    return Bounds(chance - error, chance + error), {"h": h, "v": v}


def _average(vector: list[int], law: dict[int, int]) -> Fraction:
    return Fraction(sum(weight * vector[s] for s, weight in law.items()), sum(law.values()))
