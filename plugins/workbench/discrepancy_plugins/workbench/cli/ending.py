"""How a command ends: its exit status, and what Ctrl-C does to it."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

SUCCESS, DIFFERENT, ERROR, INTERRUPTED = 0, 1, 2, 130


@dataclass(frozen=True)
class Outcome:
    """What a command has to print, and its exit status."""

    text: str
    status: int = SUCCESS


def stop_at_once_on_ctrl_c() -> None:
    """End the process on Ctrl-C. As an exception, that can be swallowed or crash inside JAX."""
    signal.signal(signal.SIGINT, _stop)


@contextmanager
def writing() -> Iterator[None]:
    """Within this, Ctrl-C is an exception again, so that a half-written file is removed."""
    stops_at_once = signal.getsignal(signal.SIGINT) is _stop
    if stops_at_once:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        if stops_at_once:
            stop_at_once_on_ctrl_c()


def _stop(*_: object) -> None:
    os._exit(INTERRUPTED)
