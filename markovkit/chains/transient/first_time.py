"""The first time at which a falling quantity is at or below a level: a quantile, a mixing time."""

import math
from collections.abc import Callable
from fractions import Fraction

from markovkit.chains.transient.clock import Time, require_rational, time_text
from markovkit.chains.transient.questions import log2
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.numbers.bounds import Bounds

Excess = Callable[[Time, Fraction | None], Bounds | Fraction]
"""excess(ticks, tolerance) is the quantity minus the level: Bounds, or a Fraction if the tolerance
is None. As Bounds, a Fraction of a million digits would take minutes to compare with itself."""

_STEPPED = [Fraction(1, 2**bits) for bits in (24, 36, 44, 70)]  # tolerances that steps can meet
_BEYOND_STEPPING = 64  # bits of a time at which a far probe costs little more than a near one


def first_time(
    excess: Excess, states: int, exact: bool, rtol: float, rate: Fraction | None = None
) -> Bounds | int:
    """The least t ≥ 0 with excess ≤ 0, which must exist.

    In discrete time the bounds are one integer if t < 1/rtol. In continuous time the search runs
    over the multiples of a unit that is small beside t.
    """
    if _decide(excess, [0], states, has_exact=True)[1]:
        return 0 if exact else Bounds.of(0)
    require_rational(rate, exact)
    slack, unit, earliest, latest = Fraction(0 if exact else rtol), Fraction(1), 1, None
    if rate is not None:
        while _decide(excess, [unit], states, has_exact=False)[1]:
            unit = min(unit**2, unit / 16)
        slack /= 2
        parts = 2 ** (2 - log2(slack))
        unit, earliest = unit / parts, parts + 1
    while latest is None or latest - earliest > slack * earliest:
        guess = _roundest(earliest, latest, _BEYOND_STEPPING - log2(unit))
        leeway = int(slack * earliest / 4)
        # If the guess is too close to call, a time to either side of it serves as well.
        probes = dict.fromkeys((guess, guess - leeway, guess + leeway))
        times = [t * unit if rate else t for t in probes if earliest <= t < (latest or math.inf)]
        try:
            time, reached = _decide(excess, times, states, has_exact=rate is None)
        except (PrecisionError, TooLargeError):
            if latest is None or 10 * (latest - earliest) > earliest:
                raise
            raise PrecisionError(
                f"the answer is near {time_text(earliest * unit / (rate or 1))}, where the "
                "comparison is too close to decide on a chain of this size; ask for bounds with "
                f"rtol={Bounds.of(Fraction(4 * (latest - earliest), earliest)):.0e} or more"
            ) from None
        if reached:
            latest = int(time / unit)
        else:
            earliest = int(time / unit) + 1
    if rate is not None:
        return Bounds(earliest - 1, latest) * (unit / rate)
    return latest if exact else Bounds(earliest, latest)


def _roundest(earliest: int, latest: int | None, far_bits: int) -> int:
    """A time in [earliest, latest) with many trailing zero bits: a cheap power."""
    bits = (earliest - 1).bit_length()
    if latest is None:
        return 1 << (bits if bits <= far_bits else bits * 5 // 4)
    if latest > 1 << bits:
        return 1 << (bits + (latest - 1).bit_length() - 1) // 2
    free_bits = ((earliest - 1) ^ (latest - 1)).bit_length() - 1
    return (latest - 1) >> free_bits << free_bits


def _decide(excess: Excess, times: list[Time], states: int, has_exact: bool) -> tuple[Time, bool]:
    """One of the times, and whether the level is reached by then.

    Bounds are tightened until they leave out the level. A true tie is decided exactly.
    """
    time = times[0]
    words = -(-max(time.numerator, time.denominator).bit_length() // 64)
    tolerances: list[Fraction | None] = [*_STEPPED, Fraction(1, 2 ** (64 * words + 64))]
    if has_exact:  # exact steps cost about time², and dense products of balls about states³
        tolerances.insert(len(_STEPPED) if time**2 < states**3 else len(tolerances), None)
    for tolerance in tolerances:
        try:
            for probe in times:
                gap = excess(probe, tolerance)
                if isinstance(gap, Fraction) or gap.upper <= 0 or gap.lower > 0:
                    return probe, gap <= 0
        except (PrecisionError, TooLargeError):
            if tolerance == tolerances[0]:
                raise
    raise PrecisionError(
        "the comparison is too close to decide on a chain of this size; ask for bounds with a "
        "larger rtol"
    )
