"""Short text and HTML for chains and their answers."""

import html
from collections.abc import Callable, Sequence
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


def html_table(header: Sequence[str], lines: Sequence[Sequence[str]], caption: str = "") -> str:
    """All text is escaped. The classes keep a notebook from typesetting text between dollars."""
    parts = ['<table class="tex2jax_ignore mathjax_ignore">']
    if caption:
        parts.append(f"<caption>{html.escape(caption)}</caption>")
    for tag, line in [("th", header), *(("td", line) for line in lines)]:
        cells = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in line)
        parts.append(f"<tr>{cells}</tr>")
    return "".join(parts) + "</table>"
