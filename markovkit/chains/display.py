"""Short text for chains and their answers."""

from collections.abc import Callable
from fractions import Fraction

from markovkit.numbers.rationals import fraction_text


def number_text(value: object) -> str:
    text = fraction_text(value) if isinstance(value, Fraction) else str(value)
    return text if len(text) <= 200 else f"{text[:60]}... ({len(text):,} characters)"


def preview(size: int, most: int, line: Callable[[int], list[str]]) -> list[list[str]]:
    """At most `most` lines: all of them, or the first few and the last three."""
    if size <= most:
        return [line(place) for place in range(size)]
    return [*map(line, range(most - 4)), ["..."], *map(line, range(size - 3, size))]
