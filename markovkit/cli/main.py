"""The `markovkit` program: its commands, and how each kind of ending becomes an exit status.

0 is done, 1 a claim or comparison that failed, 2 bad or oversized input, 130 Ctrl-C.
"""

import gc
import io
import logging
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from markovkit import progress
from markovkit.cli.output import print_text, printable
from markovkit.errors import MarkovkitError

COMMANDS = (
    "compare",
    "time",
    "fixation",
    "share",
    "tail",
    "simulate",
    "matrix",
    "drift",
    "chain",
    "fit",
    "learn",
    "sweep",
    "check",
)

REFUSED, INTERRUPTED = 2, 130
_GRACE_SECONDS = 1.5


def main() -> None:
    """The entry point."""
    _enforce_interrupts()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack ± or a user's label
        sys.stdout.reconfigure(errors="backslashreplace")
    # Importing makes many lasting objects. Searching them for garbage again and again, and once
    # more at exit, would take a good part of a small command's time.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command in this process, and return its exit status."""
    installed = progress.display.set(progress.StatusLine())
    try:
        _program(arguments).main(list(arguments) or ["--help"], prog_name="markovkit")
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except SystemError as error:  # how Numba reports Ctrl-C while it returns a tuple of arrays
        if "KeyboardInterrupt" not in "".join(traceback.format_exception(error)):
            raise
        return INTERRUPTED
    except MarkovkitError as error:
        return _refuse(str(error))
    except OSError as error:  # such as a full disk behind stdout
        return _refuse(str(error))
    except MemoryError:
        return _refuse("the job ran out of memory; try a smaller one")
    finally:
        progress.display.reset(installed)
    return 0


def _program(arguments: Sequence[str]) -> typer.core.TyperGroup:
    """Load only the command that is asked for, so that it pays for no other's imports."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_markovkit)
    for name in [arguments[0]] if arguments and arguments[0] in COMMANDS else COMMANDS:
        command = getattr(import_module(f"markovkit.cli.{name}"), name)
        # Left to itself, the list of commands cuts this line short.
        app.command(name, short_help=(command.__doc__ or "").partition("\n")[0])(command)
    return typer.main.get_group(app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print_text(f"markovkit {version('markovkit')}")
        raise typer.Exit


def _markovkit(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Say on stderr which methods run, and why.")
    ] = False,
) -> None:
    """Markov-chain analysis in which every number is exact, proven, or labelled as a simulation.

    Start with: markovkit compare cycle:12

    Exit status: 0 done, 1 a claim or comparison failed, 2 bad or oversized input.
    """
    if verbose:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("markovkit").setLevel(logging.INFO)


def _refuse(message: str) -> int:
    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    return REFUSED


def _enforce_interrupts() -> None:
    """After Ctrl-C, allow a moment to clean up, and then end the process whatever it is doing.

    Python cannot raise KeyboardInterrupt inside a compiled call, and Numba's compiler can lose it.
    """
    listener, alarm = socket.socketpair()
    alarm.setblocking(False)
    signal.set_wakeup_fd(alarm.detach())

    def watch() -> None:
        while listener.recv(1) != bytes([signal.SIGINT]):
            pass
        time.sleep(_GRACE_SECONDS)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, name=progress.OWN_THREAD, daemon=True).start()
