"""Running a command, and turning every way in which it can end into an exit status."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from ..report.terminal import printable
from . import compare, estimate, evaluate, fit, methods, mi, sample, watch
from .ending import ERROR, INTERRUPTED, Outcome, stop_at_once_on_ctrl_c


def program() -> NoReturn:
    """The installed command."""
    stop_at_once_on_ctrl_c()
    status = main()
    # Python's own shutdown would flush a broken pipe again, and wait for XLA's threads.
    os._exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    outcome = _run(_parser().parse_args(arguments))
    try:
        print(outcome.text, end="\n" if outcome.text else "", flush=True)
    except BrokenPipeError:
        pass  # The reader, such as `head`, has all that it wants.
    except OSError as error:
        _complain("error", f"The result could not be printed: {error}")
        return ERROR
    return outcome.status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="discrepancy",
        description="Compare tables, measure what columns tell, and fit and judge generators.",
        epilog="example: discrepancy compare old.csv new.csv --report drift.html",
    )
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for command in (compare, watch, estimate, mi, fit, sample, evaluate, methods):
        command.add_to(commands).set_defaults(run=command.run)
    return parser


def _run(given: argparse.Namespace) -> Outcome:
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
        try:
            return given.run(given)
        except KeyboardInterrupt:
            return Outcome("", INTERRUPTED)
        # Python's own status would be 1, which here means a difference. A panic in a library
        # written in Rust is not even an `Exception`.
        except BaseException as error:
            if os.environ.get("DISCREPANCY_TRACEBACK"):
                sys.excepthook(type(error), error, error.__traceback__)
            if isinstance(error, ValueError | TypeError | OSError | FloatingPointError):
                _complain("error", error)
            else:
                files = " and ".join(str(getattr(given, name)) for name in given.inputs)
                _complain(
                    "error", f"{error!r} on {files}. Set DISCREPANCY_TRACEBACK=1 to see where."
                )
            return Outcome("", ERROR)


def _complain(kind: str, message: object) -> None:
    line = printable(" ".join(str(message).splitlines()))
    with suppress(BrokenPipeError):
        print(f"discrepancy: {kind}: {line}", file=sys.stderr, flush=True)
