"""The files beside NAME.tra, which PRISM and markovkit read as parts of the same model.

NAME.markovkit holds our notes, with a digest of each file that we wrote. A side file is ours if
its digest is there. We replace or delete only those, and refuse to write beside any other, since
it would be read as part of the new chain.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from markovkit.errors import InputError
from markovkit.files import read_text
from markovkit.formats import notes
from markovkit.formats.notes import Note, Notes

NOTES = ".markovkit"

Contents = dict[Path, Iterable[str] | None]
"""The text of each file to write, or None for a file that must go."""

_OLD_NAMES = "(markovkit_state_1)\n"  # version 1 kept our names in NAME.sta, under this header
# What follows NAME. PRISM numbers its rewards, and Storm's users name them.
_ENDING = r"\.(?:lab|sta|markovkit)|([0-9]*)\.[st]rew|((?:\..+)?)\.(?:state|trans)\.rew"


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in {file.name} beside it, {error}") from error


class SideFiles:
    """`found` maps each ending, such as ".lab" or "2.srew", to its file, which may be gzipped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name, self._suffix = re.split(r"(?i)(\.tra)(?:\.gz)?$", path.name)[:2]
        self.found: dict[str, Path] = {}
        pattern = re.compile(rf"{re.escape(self.name)}(?i:({_ENDING})(?:\.gz)?)")
        try:
            files = sorted(path.parent.iterdir())
        except OSError as error:
            raise InputError(f"cannot list the files beside it: {error.strerror}") from error
        for file in files:
            match = pattern.fullmatch(file.name)
            if match and not self._is_model(match[2] or match[3]):
                ending = re.sub(r"(?i)(\.state|\.trans)?\.\w+$", lambda m: m[0].lower(), match[1])
                self._add(ending, file)

    def _is_model(self, extension: str | None) -> bool:
        """NAME2.srew belongs to NAME2.tra, if there is one."""
        other = f"{self.name}{extension}{self._suffix}"
        return bool(extension) and any(self.path.with_name(other + e).exists() for e in ("", ".gz"))

    def _add(self, ending: str, file: Path) -> None:
        first = self.found.setdefault(ending, file)
        if first != file and read_text(first) != read_text(file):
            raise InputError(f"{first.name} and {file.name} beside it differ; remove one")

    def has_old_names(self) -> bool:
        return ".sta" in self.found and read_text(self.found[".sta"]).startswith(_OLD_NAMES)

    def notes(self, transitions: str) -> Notes:
        """Our notes on the model, if they were written for this text of its .tra file."""
        if NOTES in self.found:
            with blaming(self.found[NOTES]):
                found = Notes(read_text(self.found[NOTES]))
                if found.pairs("file").get(".tra") not in (None, _digest([transitions])):
                    raise InputError(
                        "the names and labels are those of an earlier .tra file. If only entries "
                        'were edited since, delete the line with ".tra" there. For another chain, '
                        "delete that file and the others that it lists."
                    )
            return found
        if self.has_old_names():
            names = re.findall(r"^[0-9]+:\((.*)\)$", read_text(self.found[".sta"]), re.MULTILINE)
            return Notes("".join(f"markovkit 1 state {name}\n" for name in names))
        return Notes()

    def replaced_by(self, texts: dict[str, list[str]], more: Iterable[Note]) -> Contents:
        """What to write, given the new texts by their endings, and our notes."""
        digests = {ending: _digest(text) for ending, text in texts.items()}
        ours = self._ours()
        for ending, file in self.found.items():
            if ending not in ours and _digest([read_text(file)]) != digests.get(ending):
                raise InputError(
                    f"{file.name} is beside it and would be overwritten, or read as part of the "
                    "new chain. markovkit did not write it as it is. Move it, or use another name."
                )
        listed = [("file", [ending, digest]) for ending, digest in digests.items()]
        files: Contents = {self.path: texts[".tra"]}
        for ending, text in {**texts, NOTES: list(notes.lines([*listed, *more]))}.items():
            if ending != ".tra":
                files[self.found.get(ending) or self._new_file(ending)] = text
        return files | {file: None for file in self.found.values() if file not in files}

    def _new_file(self, ending: str) -> Path:
        if self._is_model(extension := re.sub(r"(\.state|\.trans)?\.\w+$", "", ending)):
            raise InputError(
                f"{self.name}{ending} would be read as part of {self.name}{extension}.tra; "
                "use another name"
            )
        return self.path.with_name(self.name + ending)

    def _ours(self) -> set[str]:
        ours = {".sta", ".lab"} if self.has_old_names() else set()
        if NOTES in self.found:
            with blaming(self.found[NOTES]):
                digests = Notes(read_text(self.found[NOTES])).pairs("file")
            ours.add(NOTES)
            for ending, file in self.found.items():
                if digests.get(ending) == _digest([read_text(file)]):
                    ours.add(ending)
        return ours


def _digest(text: Iterable[str]) -> str:
    """White space does not count, since editors and version control change it."""
    digest = hashlib.sha256()
    for piece in text:
        digest.update(piece.encode().translate(None, b" \t\n"))
    return digest.hexdigest()[:16]
