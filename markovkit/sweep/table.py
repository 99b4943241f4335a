"""A sweep's CSV file: one line for each job, appended in one write under an exclusive lock.

The one line that a crash can leave unfinished is dropped. The lock is the operating system's, and
goes when its process does.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from weakref import WeakSet

from markovkit.errors import InputError
from markovkit.files import PathLike, replacing
from markovkit.sweep.rows import (
    FORMAT,
    FORMAT_OF_HEADER,
    HEADER,
    Cells,
    Key,
    is_finished,
    key_of,
    line_of,
    read_line,
)

_SYNC_SECONDS = 1.0


class Table:
    """The rows of a locked file, by job. One in an older `format` must be rewritten to grow."""

    def __init__(self, path: PathLike, file: BinaryIO, job: str) -> None:
        self.path, self._file, self._synced = path, file, time.monotonic()
        self.rows: dict[Key, Cells] = {}
        file.seek(0)
        start = file.read(2 * len(HEADER))
        header = start.decode("utf-8-sig", "replace").partition("\n")[0]
        self.format = FORMAT_OF_HEADER.get(header.strip().replace('"', ""), "") if start else FORMAT
        if not self.format:
            raise self._foreign("does not begin with a sweep's columns, separated by commas")
        content = start + file.read()
        *lines, last = content.split(b"\n")
        if lines and is_finished(last):
            lines.append(last)
            last = b""
        for number, line in enumerate(lines[1:], 2):
            if line.strip(b", \r"):
                self._take(line, number, job)
        # Only now is it certain that the file is this sweep's to change.
        if last:
            file.truncate(len(content) - len(last))
        if not lines:
            self.format = FORMAT
            self._write(HEADER + "\n")
        elif not last and not content.endswith(b"\n"):
            self._write("\n")

    def append(self, cells: Cells) -> None:
        self._write(line_of(cells))
        self.rows[key_of(cells)] = cells

    def rewrite(self, rows: Iterable[Cells]) -> None:
        """Replace the file. The lock does not pass to the new one, so this must come last."""
        with replacing(self.path) as scratch:
            scratch.write_bytes((HEADER + "\n" + "".join(map(line_of, rows))).encode())
            scratch.chmod(os.fstat(self._file.fileno()).st_mode)

    def _take(self, line: bytes, number: int, job: str) -> None:
        if (cells := read_line(line, self.format)) is None:
            raise self._foreign(
                f"was changed on line {number}, as when a spreadsheet saves rounded numbers",
                "delete the changed rows to do them again, or choose another file",
            )
        if cells["format"] != self.format:
            raise self._foreign(f"has the format {cells['format']!r}, not {self.format!r}")
        if cells["job"] != job:
            raise self._foreign(f"is from another kind of sweep ({cells['job']}, not {job})")
        self.rows[key_of(cells)] = cells

    def _write(self, text: str) -> None:
        data = text.encode()
        try:
            while data:
                data = data[self._file.write(data) :]
            if time.monotonic() > self._synced + _SYNC_SECONDS:  # against a power cut
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error

    def _foreign(self, reason: str, advice: str = "choose another file") -> InputError:
        return InputError(f"{self.path} {reason}. It was left as it is; {advice}.")


@contextmanager
def locked(path: PathLike, job: str) -> Iterator[Table]:
    """Open or create the file of a sweep whose jobs are all of this kind."""
    import fcntl

    try:
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"cannot write {path}: it is not a regular file")
        file = open(path, "ab+", buffering=0)  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with file:
        _open_files.add(file)
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                raise BlockingIOError  # another sweep replaced it just now
        except BlockingIOError:
            raise InputError(f"another sweep is writing {path}; wait for it to end") from None
        except OSError as error:
            raise InputError(f"cannot lock {path}: {error.strerror}") from error
        yield Table(path, file, job)


def _close_inherited() -> None:
    """A forked worker must not keep the lock alive after its parent is killed."""
    for file in _open_files:
        file.close()


_open_files: WeakSet[BinaryIO] = WeakSet()
if os.name == "posix":
    os.register_at_fork(after_in_child=_close_inherited)
