"""The cells of a graph's table as vertices and weights. What is probably a slip is refused."""

import re
from collections.abc import Hashable
from decimal import Decimal
from itertools import count

import numpy as np

from markovkit.errors import InputError
from markovkit.formats.table_arrays import Cells
from markovkit.formats.tables import is_number, with_decimal_point

_NUMERAL = re.compile(r"[+-]?[0-9]+([.,][0-9]*)?([eE][+-]?[0-9]{1,2})?")
_OTHER_MEANING = re.compile(r"0[0-9]|[1-9][0-9]{0,2}[.,]000$")  # a word in digits, or thousands
_MISSING = re.compile("nan|n/?a|null|none|inf|[-?]|#.*", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


def as_vertices(cells: Cells, ends: np.ndarray, name: str) -> tuple[list[Hashable], np.ndarray]:
    """The labels in order of first appearance, and the position of each end among them."""
    codes, places = cells.first_seen(ends.ravel())
    words = cells.texts(codes)
    labels: list[Hashable] = [*(as_integers(words, name) or _as_names(words, name))]
    position = dict(zip(dict.fromkeys(labels), count()))  # 5 and 5.0 are one vertex
    positions = np.array([position[label] for label in labels], np.int64)
    return list(position), positions[places].reshape(ends.shape)


def as_integers(words: list[str], name: str) -> list[int] | None:
    """None unless all are whole numbers."""
    if not all(map(_NUMERAL.fullmatch, words)):
        return None
    values = [Decimal(word.replace(",", ".")) for word in words]
    if (integers := list(map(int, values))) != values:
        return None
    if len(set(integers)) < len(words):
        spellings: dict[int, str] = {}
        for word, value in zip(words, integers):
            other = spellings.setdefault(value, word)
            if other != word and any(map(_OTHER_MEANING.match, (word, other))):
                raise _two_spellings(name, other, word)
    return integers


def as_weights(words: list[str], name: str) -> list[str]:
    """With decimal points. No sum checks a weight, so 1,250 alone could be either of two."""
    distinct = dict.fromkeys(words)
    for mark in ",.":
        marked = [word for word in distinct if mark in word]
        is_padded = mark == "." and len(marked) == len(distinct)  # 1.500 and 2.000
        if marked and all(map(_THOUSANDS.fullmatch, marked)) and not is_padded:
            raise InputError(
                f"in {name}, the weight {marked[0]} may hold a decimal mark or a thousands "
                "separator. Write thousands without one, and decimals with a fourth place"
            )
    return [with_decimal_point(word) if "," in word else word for word in words]


def _as_names(words: list[str], name: str) -> list[str]:
    """A slip would add a vertex: NaN, Bob beside bob, or the 1] and [1 of a program's output."""
    if (gap := next(filter(_MISSING.fullmatch, words), None)) and any(map(is_number, words)):
        raise InputError(f"{name} has the missing value {gap!r} in place of a vertex")
    spellings: dict[str, str] = {}
    for word in words:
        other = spellings.setdefault(word.casefold().rstrip(".\0\N{ZERO WIDTH SPACE}"), word)
        if other != word and sum(map(str.isalpha, word)) > 1:
            raise _two_spellings(name, other, word)
    bare: dict[str, str] = {}
    for word in words:
        if (other := bare.setdefault(word.strip("[]():;") or word, word)) != word:
            raise _two_spellings(name, other, word)
    return words


def _two_spellings(name: str, first: str, second: str) -> InputError:
    return InputError(
        f"{name} has both {first!r} and {second!r}. Spell them alike if they are one vertex, "
        "and rename one if they are two"
    )
