"""An option that gives one time or a list of them."""

import re
from dataclasses import dataclass

from markovkit.errors import InputError
from markovkit.numbers.rationals import whole_number

MAX_TIMES = 100_000


@dataclass(frozen=True)
class Times:
    """The value of the option --`key`: one time, or a list such as 1,2,5 or 0..10 or 0..5..0.1."""

    key: str
    texts: list[str]
    is_list: bool

    @classmethod
    def read(cls, key: str, given: str) -> "Times":
        if re.search(",0[0-9]", given):
            raise InputError(f"commas in --{key} separate a list; write one number without them")
        texts: list[str] = []
        for piece in given.split(","):
            first, is_range, last = piece.strip().partition("..")
            if ".." in last:
                from markovkit.sweep.ranges import expand

                texts += expand(piece.strip())
            elif is_range:
                low = whole_number(first, 0, "the start of a range", 10**18)
                high = whole_number(last, low, "the end of a range", low + MAX_TIMES - len(texts))
                texts += map(str, range(low, high + 1))
            else:
                texts.append(first)
        return cls(key, texts, is_list="," in given or ".." in given)
