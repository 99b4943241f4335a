"""The tables that a notebook shows."""

import html
from collections.abc import Sequence


def html_table(header: Sequence[str], lines: Sequence[Sequence[str]], caption: str = "") -> str:
    """All text is escaped. The classes keep a notebook from typesetting text between dollars."""
    parts = ['<table class="tex2jax_ignore mathjax_ignore">']
    if caption:
        parts.append(f"<caption>{html.escape(caption)}</caption>")
    for tag, line in [("th", header), *(("td", line) for line in lines)]:
        cells = "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in line)
        parts.append(f"<tr>{cells}</tr>")
    return "".join(parts) + "</table>"
