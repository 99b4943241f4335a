"""Dyer, Goldberg, Greenhill, Istrate and Jerrum, "Convergence of the Iterated Prisoner's Dilemma
game" (2000)."""

from collections.abc import Iterator

from markovkit import Rule
from verify import tails
from verify.dyer import sharper
from verify.dyer.complete import Complete
from verify.dyer.cycles import Cycles
from verify.dyer.printed import Printed
from verify.rows import Row


def rows() -> Iterator[Row]:
    rule, printed = Rule.hcr(), Printed()
    yield from Cycles(rule, printed).rows()
    yield from Complete(rule, printed).rows()
    yield from tails.rows()
    yield from sharper.rows(rule)
