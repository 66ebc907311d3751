"""Warnings that point at the user's own line."""

import inspect
import warnings

_WRAPPERS = ("discrepancy_core", "contextlib", "jaxtyping", "beartype")


def warn(message: str) -> None:
    """Warn at the nearest caller outside the core, however deep in it the cause arose."""
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").split(".")[0] in _WRAPPERS:
        frame = frame.f_back
        level += 1
    warnings.warn(message, stacklevel=level)
