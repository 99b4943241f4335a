"""Find the best window potential by linear programming. Floats only propose: the checker decides.

By the argument in `checker`, weights achieve a rate when there are heights with
cost(word) ≤ height(suffix) - height(prefix) for every word. For a fixed rate that is linear in the
weights and heights. Two reductions each halve the program:

- An edge that enters a window from outside involves only K + 1 letters, so the same total can be
  shared among words of K + 1 letters.
- The fair coin makes the process symmetric under reflection. So a word and its mirror image may
  have equal weights and opposite heights.

A lower bound changes the sign of every cost, and paths only bring more words.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from markovkit import progress
from markovkit.drift import checker
from markovkit.drift.certificate import SHORTEST_CYCLE, Certificate, read_claim
from markovkit.drift.checker import Claim, Moves, Weights, outcomes, rotations
from markovkit.drift.rings import RuleLike, canonical, moves_of, necklaces, numeric_rule
from markovkit.drift.stored import NoCertificateError
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.numbers.rationals import decimal_text

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult
    from scipy.sparse import csr_array

MAX_WINDOW = {"cycle": 11, "path": 9}
SMALLEST_RATE = 1e-4
LARGEST_RATE = 2.001  # a given site is drawn with chance at most 2/e
_TOLERANCE = 1e-8  # a smaller slack may be the solver's rounding
_HIGHS = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}  # not 1e-7
_MARGINS = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)  # the share of the rate that is given up to rounding

Terms = Iterable[tuple[str, float | Fraction]]


def find_certificate(
    window: int, rule: RuleLike = "hcr", *, graph: str = "cycle", lower: bool = False
) -> Certificate:
    """The checked certificate whose rate is the best for this window, to about four digits.

    window: K, the number of sites that each weight sees.
    rule: a pair rule in two letters, as a name, a table, a file or a Rule.
    graph: "cycle" or "path".
    lower: bound the time from below. The best rate is then the least.

    >>> find_certificate(4)
    Certificate('hcr', window=4, rate=823/6250)
    """
    claim, rule = read_claim(window, graph, lower), numeric_rule(rule)
    if claim.window > (most := MAX_WINDOW[graph]):
        raise TooLargeError(f"on {graph}s the search is limited to windows of at most {most} sites")
    moves = moves_of(rule)
    if not lower and set(moves["++"]) != {"++"}:
        raise NoCertificateError(
            f"under {rule.name} a {graph} of pluses can gain a minus, so no potential "
            "that vanishes there can satisfy E[ψ'] ≤ (1 - rate/n) ψ"
        )
    if not lower and set(moves["--"]) == {"--"}:
        raise NoCertificateError(
            f"under {rule.name} a {graph} of minuses never changes, so no window has a potential"
        )
    with progress.task(f"searching windows of {claim.window} sites"):
        program = _window_program(claim, moves)
        if not (best := program.best_rate()):
            raise NoCertificateError(
                f"no potential on windows of {claim.window} sites was found for {rule.name} with a "
                f"rate from {SMALLEST_RATE} to 2; a wider window may have one"
            )
        for margin in _MARGINS:
            safe = Fraction(best * (1 - claim.sign * margin))
            rate = Fraction(decimal_text(safe, 5, "up" if lower else "down"))
            if weights := _window_weights(program, claim, rate, margin, moves):
                short = _short(claim.window, rate, moves) if graph == "cycle" and not lower else {}
                return Certificate(claim.window, rate, weights, rule, short, graph, lower)
    raise PrecisionError(f"no rounding of the weights for a rate near {best:.4g} passed the check")


def _window_weights(
    program: "_Program", claim: Claim, rate: Fraction, margin: float, moves: Moves
) -> dict[str, Fraction]:
    guess = program.flattest(float(rate) * (1 + claim.sign * margin / 2))
    windows = claim.words(claim.window)
    return _rounded(
        {word: guess.get(_mirror_class(word), 0) for word in windows} if guess else {},
        float(rate) * margin,
        lambda weights: checker.false_long_ring(claim, rate, weights, moves),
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
    guess: Mapping[str, float], slack: float, fault: Callable[[Weights], str | None]
) -> dict[str, Fraction]:
    """Decimals fine enough to stay within the slack; nothing if the exact check rejects them."""
    scale = 10 ** (2 - math.floor(math.log10(slack)))
    exact = {key: Fraction(round(value * scale), scale) for key, value in guess.items()}
    return exact if exact and fault(exact) is None else {}


class _Program:
    """Rows sign · (drift + rate · mass) @ weights + rise @ heights ≤ 0, with free heights.

    Terms that name no key are those of words with no minus, whose weight is zero.
    """

    def __init__(
        self,
        keys: list[str],
        drift: list[Terms],
        mass: list[Terms],
        rise: list[Terms],
        sign: int = 1,
    ) -> None:
        self.keys, self.sign = keys, sign
        self.drift, self.mass = sign * self._matrix(drift), sign * self._matrix(mass)
        self.rise = self._matrix(rise)

    def _matrix(self, rows: list[Terms]) -> "csr_array":
        from scipy.sparse import dok_array

        column = {key: index for index, key in enumerate(self.keys)}
        matrix = dok_array((len(rows), len(column)))
        for row, terms in enumerate(rows):
            for key, coefficient in terms:
                if key in column:
                    matrix[row, column[key]] += float(coefficient)
        return matrix.tocsr()

    def _solve(
        self, blocks: list[list[object]], limits: np.ndarray, least: float
    ) -> "OptimizeResult":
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
        easy, hard = SMALLEST_RATE, LARGEST_RATE
        if self.sign < 0:
            easy, hard = hard, easy
        if slack(easy) <= 0:
            return 0
        # The slack is nearly linear up to its root and flat beyond, so start from the easy side.
        last, rate = easy, easy + self.sign * SMALLEST_RATE
        while slack(rate) > 0:
            if rate == hard:
                return rate
            fall = max((slack(last) - slack(rate)) / abs(rate - last), _TOLERANCE)
            guess = rate + self.sign * (slack(rate) / fall + 1e-6 * rate)
            last, rate = rate, min(max(guess, SMALLEST_RATE), LARGEST_RATE)
        return brentq(slack, last, rate, xtol=1e-10, rtol=2e-6)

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


def _window_program(claim: Claim, moves: Moves) -> _Program:
    window = claim.window

    def drift(word: str) -> Terms:
        for part in (slice(None, -1), slice(1, None)):
            for edge in range(window):
                # An edge inside a window is met twice: with the window as prefix, and as suffix.
                enters = edge == (window - 1 if part.start is None else 0)
                for new, p in outcomes(word, edge, moves).items():
                    share = p if enters else p / 2
                    yield _mirror_class(new[part]), share
                    yield _mirror_class(word[part]), -share

    def height(word: str, sign: int) -> tuple[str, int]:
        return _mirror_class(word), sign * ((word < word[::-1]) - (word > word[::-1]))

    def classes(length: int) -> list[str]:
        return [word for word in claim.words(length) if "-" in word and word == _mirror_class(word)]

    arcs = classes(window + 1)
    return _Program(
        classes(window),
        [drift(word) for word in arcs],
        [[(_mirror_class(word[:-1]), 0.5), (_mirror_class(word[1:]), 0.5)] for word in arcs],
        [[height(word[:-1], 1), height(word[1:], -1)] for word in arcs],
        claim.sign,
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
