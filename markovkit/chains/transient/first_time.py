"""The first time at which a falling quantity is at or below a level: a quantile, a mixing time."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from markovkit.chains.transient.powers import steps_text
from markovkit.errors import PrecisionError, TooLargeError
from markovkit.numbers.bounds import Bounds

Excess = Callable[[int, Fraction | None], Any]
"""excess(t, tolerance) is the quantity minus the level: Bounds, or a Fraction if the tolerance is
None. As Bounds, a Fraction of a million digits would take minutes to compare with itself."""

_STEPPED = [Fraction(1, 2**bits) for bits in (24, 40, 70)]  # tolerances that stepping can meet
_BEYOND_STEPPING = 64  # bits of a time at which a far probe costs little more than a near one


def first_time(excess: Excess, states: int, exact: bool, rtol: float) -> Bounds | int:
    """The least t ≥ 0 with excess ≤ 0, which must exist. Bounds are one integer if t < 1/rtol."""
    slack = Fraction(0 if exact else rtol)
    earliest, latest = 0, None
    while latest is None or latest - earliest > slack * earliest:
        guess = _roundest(earliest, latest)
        leeway = int(slack * earliest / 4)
        # If the guess is too close to call, a time to either side of it serves as well.
        probes = dict.fromkeys((guess, guess - leeway, guess + leeway))
        times = [t for t in probes if earliest <= t < (latest or t + 1)]
        time, reached = _decide(excess, times, states)
        if reached:
            latest = time
        else:
            earliest = time + 1
    return latest if exact else Bounds(earliest, latest)


def _roundest(earliest: int, latest: int | None) -> int:
    """A time in [earliest, latest) with many trailing zero bits: a cheap power."""
    if earliest == 0:
        return 0
    bits = (earliest - 1).bit_length()
    if latest is None:
        return 1 << (bits if bits <= _BEYOND_STEPPING else bits * 5 // 4)
    if latest > 1 << bits:
        return 1 << (bits + (latest - 1).bit_length() - 1) // 2
    free_bits = ((earliest - 1) ^ (latest - 1)).bit_length() - 1
    return (latest - 1) >> free_bits << free_bits


def _decide(excess: Excess, times: list[int], states: int) -> tuple[int, bool]:
    """One of the times, and whether the level is reached by then.

    Bounds are tightened until they leave out the level. A true tie is decided exactly.
    """
    time = times[0]
    fine = Fraction(1, 2 ** (-(-time.bit_length() // 64) * 64 + 64))
    # Exact steps cost about time², and dense products of balls about states³.
    last_resorts = [None, fine] if time**2 < states**3 else [fine, None]
    tolerances = [*_STEPPED, *last_resorts]
    for tolerance in tolerances:
        try:
            for probe in times:
                gap = excess(probe, tolerance)
                if tolerance is None or gap.upper <= 0 or gap.lower > 0:
                    return probe, gap <= 0
        except (PrecisionError, TooLargeError):
            if tolerance == tolerances[0]:
                raise
    raise PrecisionError(
        f"the answer is near {steps_text(time)} steps, where the comparison is too close to "
        "decide on a chain of this size; ask for bounds with a larger rtol"
    )
