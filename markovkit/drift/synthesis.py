"""Find the best window potential by linear programming. Floats only propose: the checker decides.

By the argument in `checker`, weights achieve a rate when there are heights with
cost(word) ≤ height(suffix) - height(prefix) for every word. For a fixed rate that is linear in the
weights and heights. Two reductions each halve the program:

- An edge that enters a window from outside involves only K + 1 letters, so the same total can be
  shared among words of K + 1 letters.
- The fair coin makes the process symmetric under reflection. So a word and its mirror image may
  have equal weights and opposite heights.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from markovkit import progress
from markovkit.drift import checker
from markovkit.drift.certificate import SHORTEST_CYCLE, Certificate
from markovkit.drift.checker import Moves, rotations, words
from markovkit.drift.rings import canonical, moves_of, necklaces, numeric_rule
from markovkit.errors import MarkovkitError, PrecisionError, TooLargeError
from markovkit.numbers.rationals import decimal_text, whole_number

MAX_WINDOW = 11
SMALLEST_RATE = 1e-4
_TOLERANCE = 1e-8  # a smaller slack may be the solver's rounding
_HIGHS = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}  # not 1e-7
_MARGINS = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)  # the share of the rate that is given up to rounding

Terms = Iterable[tuple[str, float]]


class NoCertificateError(MarkovkitError):
    """The search found no potential. That does not prove that there is none."""


def find_certificate(window: int, rule: Any = "hcr") -> Certificate:
    """The checked certificate whose rate is the best for this window, to about four digits."""
    window, rule = whole_number(window, 1, "the window"), numeric_rule(rule)
    if window > MAX_WINDOW:
        raise TooLargeError(f"the search is limited to windows of at most {MAX_WINDOW} sites")
    moves = moves_of(rule)
    if set(moves["++"]) != {"++"}:
        raise NoCertificateError(
            f"under {rule.name} the ring {'+' * (window + 2)} can gain a minus, so no potential "
            "that vanishes there can satisfy E[ψ'] ≤ (1 - rate/n) ψ"
        )
    if set(moves["--"]) == {"--"}:
        raise NoCertificateError(
            f"under {rule.name} a ring of minuses never changes, so no window has a potential"
        )
    with progress.task(f"searching windows of {window} sites"):
        program = _window_program(window, moves)
        if not (best := program.best_rate()):
            raise NoCertificateError(
                f"no potential on windows of {window} sites was found for {rule.name} with a rate "
                f"of {SMALLEST_RATE} or more; a wider window may have one"
            )
        for margin in _MARGINS:
            rate = Fraction(decimal_text(Fraction(best * (1 - margin)), 5, "down"))
            if weights := _window_weights(program, window, rate, margin, moves):
                return Certificate(window, rate, weights, rule, _short(window, rate, moves))
    raise PrecisionError(f"no rounding of the weights for a rate near {best:.4g} passed the check")


def _window_weights(
    program: "_Program", window: int, rate: Fraction, margin: float, moves: Moves
) -> dict[str, Fraction]:
    guess = program.flattest(float(rate) * (1 + margin / 2))
    return _rounded(
        {word: guess.get(_mirror_class(word), 0) for word in words(window)} if guess else {},
        float(rate) * margin,
        lambda weights: checker.false_long_ring(window, rate, weights, moves),
    )


def _short(window: int, rate: Fraction, moves: Moves) -> dict[str, Fraction]:
    """A potential for each shorter cycle, down to the first that has none at this rate."""
    values: dict[str, Fraction] = {}
    for n in range(window + 1, SHORTEST_CYCLE - 1, -1):
        guess = _cycle_program(n, moves).flattest(float(rate) * (1 + _MARGINS[0]))
        found = _rounded(
            {"+" * n: 0.0} | guess if guess else {},
            float(rate) * _MARGINS[0],
            lambda potential: checker.false_short_ring(rate, potential, moves),
        )
        if not found:
            break
        values |= found
    return values


def _rounded(
    guess: Mapping[str, float], slack: float, fault: Callable[[Any], str | None]
) -> dict[str, Fraction]:
    """Decimals fine enough to stay within the slack; nothing if the exact check rejects them."""
    scale = 10 ** (2 - math.floor(math.log10(slack)))
    exact = {key: Fraction(round(value * scale), scale) for key, value in guess.items()}
    return exact if exact and fault(exact) is None else {}


class _Program:
    """Rows (drift + rate · mass) @ weights + rise @ heights ≤ 0, with free heights.

    Terms that name no key are those of all plus, whose weight is zero.
    """

    def __init__(self, keys: list[str], drift: list[Terms], mass: list[Terms], rise: list[Terms]):
        self.keys = keys
        self.drift, self.mass, self.rise = (self._matrix(rows) for rows in (drift, mass, rise))

    def _matrix(self, rows: list[Terms]) -> Any:
        from scipy.sparse import dok_array

        column = {key: index for index, key in enumerate(self.keys)}
        matrix = dok_array((len(rows), len(column)))
        for row, terms in enumerate(rows):
            for key, coefficient in terms:
                if key in column:
                    matrix[row, column[key]] += float(coefficient)
        return matrix.tocsr()

    def _solve(self, blocks: list[list[Any]], limits: Any, least: float) -> Any:
        """Minimise the last variable. The weights, each at least `least`, come first."""
        from scipy.optimize import linprog
        from scipy.sparse import block_array

        matrix, count = block_array(blocks), len(self.keys)
        bounds = [(least, None)] * count + [(None, None)] * (count + 1)
        objective = np.append(np.zeros(2 * count), 1)
        return linprog(objective, matrix, limits, bounds=bounds, method="highs-ipm", options=_HIGHS)

    def slack(self, rate: float) -> float:
        """The most by which every row can hold, for weights ≥ 0 that average 1."""
        rows, count = self.drift.shape
        blocks = [
            [self.drift + rate * self.mass, self.rise, -np.ones((rows, 1))],
            [np.outer([1, -1], np.ones(count)), None, None],
        ]
        result = self._solve(blocks, np.append(np.zeros(rows), [count, -count]), 0)
        if not result.success:
            raise PrecisionError(f"the linear program for rate {rate} failed: {result.message}")
        return -result.fun - _TOLERANCE

    def best_rate(self) -> float:
        """Where the slack runs out, or 0 if there is none to start with."""
        from scipy.optimize import brentq

        slack = cache(self.slack)
        left, right = SMALLEST_RATE, 2 * SMALLEST_RATE
        if slack(left) <= 0:
            return 0
        # The slack is nearly linear up to its root and flat beyond, so approach from the left.
        # No rate exceeds 2, since a given site is drawn with chance 2/n.
        while slack(right) > 0:
            fall = max((slack(left) - slack(right)) / (right - left), _TOLERANCE)
            left, right = right, min((right + slack(right) / fall) * (1 + 1e-6), 2.001)
        return brentq(slack, left, right, xtol=1e-10, rtol=2e-6)

    def flattest(self, rate: float) -> dict[str, float]:
        """Weights of at least 1 with the least maximum, which gives the theorem's constant."""
        from scipy.sparse import eye_array

        count = len(self.keys)
        blocks = [
            [self.drift + rate * self.mass, self.rise, None],
            [eye_array(count), None, -np.ones((count, 1))],
        ]
        result = self._solve(blocks, np.zeros(self.drift.shape[0] + count), 1)
        return dict(zip(self.keys, result.x)) if result.success else {}


def _mirror_class(word: str) -> str:
    return min(word, word[::-1])


def _window_program(window: int, moves: Moves) -> _Program:
    def drift(word: str) -> Terms:
        for part in (slice(None, -1), slice(1, None)):
            for edge in range(window):
                # An edge inside a window is met twice: with the window as prefix, and as suffix.
                enters = edge == (window - 1 if part.start is None else 0)
                for new, p in moves[word[edge : edge + 2]].items():
                    share = p if enters else p / 2
                    yield _mirror_class((word[:edge] + new + word[edge + 2 :])[part]), share
                    yield _mirror_class(word[part]), -share

    def height(word: str, sign: int) -> tuple[str, int]:
        return _mirror_class(word), sign * ((word < word[::-1]) - (word > word[::-1]))

    arcs = [word for word in words(window + 1)[1:] if word == _mirror_class(word)]
    return _Program(
        [word for word in words(window)[1:] if word == _mirror_class(word)],
        [drift(word) for word in arcs],
        [[(_mirror_class(word[:-1]), 0.5), (_mirror_class(word[1:]), 0.5)] for word in arcs],
        [[height(word[:-1], 1), height(word[1:], -1)] for word in arcs],
    )


def _cycle_program(n: int, moves: Moves) -> _Program:
    def drift(ring: str) -> Terms:
        yield ring, -n
        for turned in rotations(ring):
            yield from ((canonical(new + turned[2:]), p) for new, p in moves[turned[:2]].items())

    rings = necklaces(n)[1:]
    return _Program(
        rings, [drift(ring) for ring in rings], [[(ring, 1)] for ring in rings], [[]] * len(rings)
    )
