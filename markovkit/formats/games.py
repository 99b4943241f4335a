"""Games in files: JSON with the arguments of `Game`, or a table with a row for each profile.

A table has a column of action names for each player, and a column headed "payoff..." for each
player who is paid. With one player, a "probability" column makes each action a lottery.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from unicodedata import normalize

import numpy as np

from markovkit.errors import InputError
from markovkit.files import PathLike, parse_json, read_text
from markovkit.formats.tables import Row, is_number, split_rows, with_decimal_point
from markovkit.learning import Game
from markovkit.numbers.rationals import to_fraction

VERSION = 1

_PAYOFF = re.compile(r"pay.?offs?", re.IGNORECASE)
_JSON_KEY = re.compile(r'"payoffs"\s*:')
_NOTE = re.compile(r"(note|comment|remark)s?", re.IGNORECASE)


def read_game(path: PathLike) -> Game:
    text = read_text(path)
    is_json = text.lstrip().startswith(("{", "[")) or _JSON_KEY.search(text)
    rows = None if is_json else split_rows(text, str(path))
    try:
        return _from_json(text) if rows is None else _from_table(rows)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _from_json(text: str) -> Game:
    content = parse_json(text, "the game")
    if not isinstance(content, dict) or not isinstance(content.get("payoffs"), list):
        raise InputError('a game is an object whose "payoffs" lists an array for each player')
    if to_fraction(content.get("version", VERSION), "the version") != VERSION:
        raise InputError(f"this markovkit reads games of version {VERSION} only")
    actions = content.get("actions")
    if actions is not None and not (
        isinstance(actions, list) and all(isinstance(own, list) for own in actions)
    ):
        raise InputError('"actions" must hold a list of names for each player')
    return Game(*content["payoffs"], actions=actions)


def _from_table(rows: list[Row]) -> Game:
    headers = [i for i, row in enumerate(rows[:-1]) if _is_header(row, rows[i + 1])]
    headers = headers or [i for i, row in enumerate(rows[:-1]) if _is_header(row)]
    if not headers:
        raise InputError(
            "expected a header such as `row,column,row payoff,column payoff`, "
            "and then a line for each combination of actions"
        )
    header, body = rows[headers[0]].cells, rows[headers[0] + 1 :]
    named = [column for column, name in enumerate(header) if name and not _NOTE.fullmatch(name)]
    paid = [column for column in named if _PAYOFF.search(header[column])]
    odds = [column for column in named if header[column].lower().startswith("prob")]
    players = [column for column in named if column not in paid + odds]
    if (len(players), len(paid), len(odds)) not in [
        (len(paid), len(paid), 0),
        (2, 1, 0),
        (1, 1, 1),
    ]:
        raise InputError(
            f"the header has {len(players)} action, {len(paid)} payoff and {len(odds)} probability "
            "columns; give each player one action and one payoff column, and use probabilities "
            "only with one player"
        )
    players, paid = _in_order(header, players, paid)
    spellings: dict[tuple[int, str], str] = {}
    entries: dict[tuple[str, ...], Sequence[object]] = {}
    lotteries: dict[tuple[str, ...], dict[Fraction, Fraction]] = {}
    for row in body:
        if len(row.cells) <= named[-1] or not all(row.cells[column] for column in named):
            raise InputError(f"line {row.line} does not fill all {len(named)} columns")
        if any(row.cells[len(header) :]):
            raise InputError(f"line {row.line} has more cells than the header")
        profile = tuple(
            spellings.setdefault((k, normalize("NFC", row.cells[k]).casefold()), row.cells[k])
            for k in players
        )
        numbers = [_number(row, column) for column in paid + odds]
        if odds:
            lottery = lotteries.setdefault(profile, defaultdict(Fraction))
            lottery[numbers[0]] += numbers[1]
            entries[profile] = [lottery]
        elif entries.setdefault(profile, numbers) is not numbers:
            raise InputError(f"line {row.line} repeats the actions {', '.join(profile)}")
    actions = [list(dict.fromkeys(own)) for own in zip(*entries)]
    if missing := next((cell for cell in product(*actions) if cell not in entries), None):
        raise InputError(f"no line gives the payoffs for the actions {', '.join(missing)}")
    table = np.array([entries[cell] for cell in product(*actions)], dtype=object)
    return Game(*table.T.reshape(len(paid), *map(len, actions)), actions=actions)


def _is_header(row: Row, following: Row | None = None) -> bool:
    """A title may speak of payoffs too, but it has no numbers under those words."""
    below = following.cells if following else ["0"] * len(row.cells)
    payoffs = [cell for name, cell in zip(row.cells, below) if _PAYOFF.search(name)]
    return sum(map(bool, row.cells)) > 1 and any(map(is_number, payoffs))


def _in_order(
    header: list[str], players: list[int], paid: list[int]
) -> tuple[list[int], list[int]]:
    """Columns go from left to right, unless their names give a player's number or owner."""

    def owner(column: int) -> str:
        return re.sub(r"pay.?offs?|player|action|strategy|\W|_", "", header[column].lower())

    ranks = {"row": "1", "column": "2", "col": "2"}
    numbers = {column: ranks.get(owner(column), owner(column)) for column in players}
    if all(len(number) == 1 and number.isdigit() for number in numbers.values()):
        players = sorted(players, key=numbers.__getitem__)
    owners, found = list(map(owner, players)), list(map(owner, paid))
    if len(set(owners)) < len(owners) or not set(found) <= set(owners):
        return players, paid
    if sorted(found) != sorted(owners[: len(found)]):
        raise InputError("each payoff column needs its own player, and nature's actions go last")
    return players, [paid[found.index(name)] for name in owners[: len(found)]]


def _number(row: Row, column: int) -> Fraction:
    cell = row.cells[column]
    if re.fullmatch(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}", cell):
        raise InputError(f"line {row.line}: is {cell} a decimal or thousands? Drop the comma")
    return to_fraction(with_decimal_point(cell), f"line {row.line}: the number")
