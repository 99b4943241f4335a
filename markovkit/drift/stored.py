"""What every kind of certificate shares: its verdict, and its JSON file.

Version 1 holds an upper bound on cycles. Version 2 names its `graph`, so that no release that knows
only version 1 can mistake another claim for that one. Every release must read every version.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, Self, TypeVar

from markovkit.drift.rings import Counterexample, numeric_rule
from markovkit.errors import InputError, MarkovkitError
from markovkit.files import PathLike, parse_json, read_text, replacing
from markovkit.numbers.rationals import to_fraction
from markovkit.process.rules import NAMED, Rule

Proved = TypeVar("Proved", covariant=True)


class NoCertificateError(MarkovkitError):
    """The search found no certificate. That does not prove that there is none."""


@dataclass(frozen=True)
class Verdict(Generic[Proved]):
    """The theorem if the certificate is true, and where it breaks if not."""

    theorem: Proved | None
    counterexample: Counterexample | str | None

    @property
    def holds(self) -> bool:
        return self.counterexample is None

    def __bool__(self) -> bool:
        return self.holds


class Stored:
    """A certificate that can be kept in a file."""

    def to_json(self) -> dict[str, object]:
        raise NotImplementedError

    @classmethod
    def from_json(cls, document: object) -> Self:
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write the certificate as JSON."""
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(self.to_json(), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file of this kind, without checking its claim."""
        return cls.from_json(read_document(path))


def read_document(path: PathLike) -> Mapping[str, object]:
    return read_table(parse_json(read_text(path), f"the certificate {path}"), "a certificate")


def version_of(document: Mapping[str, object]) -> int:
    if (version := str(document.get("version", 1))) not in ("1", "2"):
        raise InputError(
            f"the certificate has format version {version:.20}, and this release reads "
            "versions 1 and 2; a later release of markovkit may read it"
        )
    # Otherwise a file that forgets its version would be checked as a claim that it does not make.
    if version == "1" and (
        document.get("bound") == "lower" or document.get("graph") in ("path", "complete")
    ):
        raise InputError('only an upper bound on cycles has format version 1; write "version": 2')
    return int(version)


def is_about_complete_graphs(document: Mapping[str, object]) -> bool:
    return version_of(document) == 2 and document.get("graph") == "complete"


def require_keys(document: Mapping[str, object], needed: Sequence[str]) -> None:
    # Otherwise "Rule" would be ignored, and hcr checked in its place.
    known = *needed, "rule", "short_cycles", "version"
    if miscased := [key for key in document if key not in known and key.lower() in known]:
        raise InputError(f"write the certificate's key {miscased[0]!r} in lower case")
    if missing := [key for key in needed if key not in document]:
        raise InputError(f"the certificate has no {' and no '.join(map(repr, missing))}")


def read_number(value: object, what: str) -> Fraction:
    if isinstance(value, bool):
        raise InputError(f"{what} must be a number, not {value}")
    return to_fraction(value, what)


def read_table(value: object, what: str) -> Mapping[str, object]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise InputError(f"{what} must be a JSON object, with text for keys")
    return value


def read_rule(document: Mapping[str, object]) -> Rule:
    """A built-in name or a table; never a path, since a certificate stands alone."""
    stored = document.get("rule", "hcr")
    if isinstance(stored, str):
        if _family(stored) not in NAMED:
            raise InputError(f"the certificate's rule {stored!r:.60} is unknown; give its table")
        return numeric_rule(stored)
    rule = Rule.from_json(stored)
    # Otherwise a proof about one rule could be passed off under the name of another.
    if _family(rule.name) in NAMED and not rule.is_built_in:
        rule.name = f"custom (the table is not known to be {rule.name})"
    return rule


def _family(name: str) -> str:
    return name.partition(":")[0].strip().lower().replace("_", "-")
