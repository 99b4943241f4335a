"""`markovkit check`: recheck a certificate for a number."""

from pathlib import Path
from typing import Annotated

import typer

from markovkit.check import check_file
from markovkit.cli import options
from markovkit.cli.output import print_json, print_text
from markovkit.errors import InputError


def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What --certificate wrote.")],
    as_json: options.Json = False,
) -> None:
    """Recheck a certificate for a mean or a probability, in exact arithmetic.

    Exits 0 if its claim is proved, 1 if the proof fails, and 2 if the file is malformed.
    """
    status, verdict = check_file(str(file))
    if status == 2:
        raise InputError(verdict)
    if as_json:
        print_json({"holds": status == 0, "verdict": verdict})
    else:
        print_text(verdict)
    raise typer.Exit(status)
