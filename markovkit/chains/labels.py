"""What the labels of a table mean: which are the same state, and which look like slips."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from fractions import Fraction

from markovkit.chains.states import shown
from markovkit.errors import InputError

Labels = Sequence[Hashable]

_SIDES = (
    "from|to|source|target|origin|destination|before|after|start|end|old|new|current|previous|prev"
    r"|next|initial|final|row|col|t[-+]?[01]?"
)
_AFFIX = re.compile(
    rf"^(?:(?i:{_SIDES})(?:[\s_.:-]+|(?=[A-Z0-9]))|X(?=[0-9]))|[\s_.(-]+(?i:{_SIDES})\)?$"
)
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,99})(?:[.,]0+)?")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]{1,30})?[eE]\+[0-9]{2}")
_TOTAL = re.compile(r"((row|column|col|grand)[ _.]?)?(totals?|sums?):?|all|\(all\)", re.IGNORECASE)
_CORNER = re.compile(r"state|status|from|unnamed|^row|[/\\]", re.IGNORECASE)
_MISSING = re.compile(r"nan?|n/a|<na>|#n/a|#[a-z/0]+[!?]|nat|\?|\(blank\)", re.IGNORECASE)


def is_total(label: Hashable) -> bool:
    return isinstance(label, str) and _TOTAL.fullmatch(label) is not None


def is_missing(label: Hashable) -> bool:
    """Is it what programs write for a value that they do not have?"""
    return label is None or _MISSING.fullmatch(str(label)) is not None


def as_integer(label: Hashable) -> Hashable:
    """7 for the text 7, 7.0 or 7.00e+00, and any other label as it is."""
    if not isinstance(label, str):
        return label
    if _SCIENTIFIC.fullmatch(label) and Fraction(label).denominator == 1:
        return int(Fraction(label))
    return int(found[1]) if (found := _INTEGER.fullmatch(label)) else label


def likeness(label: Hashable) -> Hashable:
    """Equal for a row's and a column's label that might be matched."""
    return _spelling(as_integer(_AFFIX.sub("", label) if isinstance(label, str) else label))


def labels_the_rows(headings: list[str], place: int, column: list[str], has_rival: bool) -> bool:
    """Does the column under headings[place] hold the rows' labels?

    It `has_rival` if the table also makes sense with that column as one state's entries. A count
    can equal a label by chance, so one match is then not enough.
    """
    heading, others = headings[place], headings[:place] + headings[place + 1 :]
    own, across = list(map(likeness, column)), set(map(likeness, others))
    shared = across.intersection(own)
    if not shared or len(set(column)) < len(column) or heading in column:
        return False
    has_word = any(cell[:1].isalpha() and not is_missing(cell) for cell in column)
    if has_word or not has_rival or _CORNER.search(heading):
        return True
    is_likely = shared == set(own) or own == sorted(x for x in own if isinstance(x, int))
    if is_likely and place == 0:
        return True
    if is_likely or shared == across:
        raise InputError(
            f"the column {shown(heading)} could hold the rows' labels or entries; put the rows' "
            "labels in a first column with the heading 'from'"
        )
    return False


def matched(rows: Labels, columns: Labels) -> tuple[Labels, Labels]:
    """Both lists, spelled alike where they name one state. Exact matches come first."""
    if set(columns) <= set(rows):
        return rows, columns
    if set(rows).isdisjoint(columns):
        bare_rows, bare_columns = _without_affix(rows), _without_affix(columns)
        if not set(map(_spelling, bare_rows)).isdisjoint(map(_spelling, bare_columns)):
            rows, columns = bare_rows, bare_columns
    integers = list(map(as_integer, rows))
    unmatched = map(as_integer, set(columns) - set(rows))
    if len(set(integers)) == len(rows) and not set(integers).isdisjoint(unmatched):
        rows, columns = integers, list(map(as_integer, columns))
    for down, across in ((_as_r_names_it, str), (_spelling, _spelling)):
        spare_rows, spare_columns = _spare(rows, columns, down), _spare(columns, rows, across)
        renamed = {
            spare_columns[common][0]: own[0]
            for common, own in spare_rows.items()
            if len(own) == len(spare_columns[common]) == 1
        }
        columns = [renamed.get(label, label) for label in columns]
    return rows, columns


def _without_affix(labels: Labels) -> Labels:
    """Without the From_ or the (t+1) that all of them have."""
    affixes = {found and found[0] for found in map(_AFFIX.search, map(str, labels))}
    bare = [as_integer(_AFFIX.sub("", str(label), count=1)) for label in labels]
    return bare if len(affixes) == 1 and None not in affixes else labels


def _spelling(label: Hashable) -> Hashable:
    """The same in any case, and after R has made a column's name of it."""
    if not isinstance(label, str | float) or (isinstance(label, float) and label.is_integer()):
        return label
    text = re.sub(r"[\s_.]+", " ", unicodedata.normalize("NFKC", str(label)))
    return as_integer(re.sub(r"^X(?=[0-9])", "", text).casefold())


def _as_r_names_it(label: Hashable) -> str:
    """R makes the heading X.1 of -1, and self.employed of self-employed."""
    text = re.sub(r"[^\w.]", ".", str(label))
    if text in ("TRUE", "FALSE"):
        return text + "."
    return text if text[:1].isalpha() else "X" + text


def _spare(
    labels: Labels, others: Labels, key: Callable[[Hashable], Hashable]
) -> dict[Hashable, list[Hashable]]:
    """The labels that are not among the others, in groups with one key."""
    groups, taken = defaultdict(list), set(others)
    for label in labels:
        if label not in taken:
            groups[key(label)].append(label)
    return groups


def slips(doubtful: Collection[Hashable], labels: Labels) -> dict[Hashable, Hashable]:
    """Each doubtful label that differs from another by its case or by one keystroke, with that one.

    Labels that differ in a digit or a sign, or that are codes such as HHTH, are meant to differ.
    """
    if not (texts := [label for label in doubtful if isinstance(label, str)]):
        return {}
    marks, near = set(map(_marks, texts)), defaultdict(list)
    for label in labels:
        if _marks(str(label)) in marks:
            for key in _shortenings(str(label)):
                near[key].append(label)
    return {
        text: other
        for text in texts
        for key in _shortenings(text)
        for other in near[key]
        if other != text and _is_slip(text, str(other))
    }


def abbreviations(labels: Labels, others: Labels) -> dict[Hashable, Hashable]:
    """Each label that is the beginning of one of the others, as CCC is of CCC/C, with that one."""
    longer: dict[Hashable, Hashable] = {}
    for other in others:
        letters, marks = _letters(str(other))[:100], _marks(str(other))
        longer |= {(marks, letters[:k]): other for k in range(2, len(letters))}
    keys = {label: (_marks(str(label)), _letters(str(label))) for label in labels}
    return {label: longer[key] for label, key in keys.items() if key in longer}


def respellings(doubtful: Labels, labels: Labels) -> dict[Hashable, Hashable]:
    """The slips that differ only in case or punctuation, apart from codes such as Aa and aa."""
    uses = Counter(_letters(str(label)) for label in {*doubtful, *labels})
    suspects = [label for label in doubtful if uses[_letters(str(label))] > 1]
    return {
        text: other
        for text, other in slips(suspects, labels).items()
        if _letters(str(text)) == _letters(str(other)) and len(set(_letters(str(text)))) > 2
    }


def _marks(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[0-9]+|[+*<>=']|-(?![^\W\d])", text))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).casefold() or text


def _shortenings(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    letters, marks = _letters(text), _marks(text)
    yield marks, letters
    if len(set(letters)) > 3 and len(letters) < 100:
        yield from ((marks, letters[:k] + letters[k + 1 :]) for k in range(len(letters)))


def _is_slip(text: str, other: str) -> bool:
    """For two texts that are equal once each has lost at most one letter."""
    if _letters(text) == _letters(other):
        return True
    stems = {re.sub(r"(?<=[a-z])[A-Z]$|[\W_][^\W_]$", "", own) for own in (text, other)}
    if len(stems) == 1:  # exit A and exit B
        return False
    first, second = _letters(text), _letters(other)
    places = [k for k, (a, b) in enumerate(zip(first, second)) if a != b]
    is_swap = len(places) == 2 and places[1] == places[0] + 1 and sorted(first) == sorted(second)
    return len(first) != len(second) or len(places) == 1 or is_swap
