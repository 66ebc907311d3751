"""What only the authors of plugins need: families, learners, cross-fitting and small helpers.

The names are listed in `extend.pyi`. As in `discrepancy_core` itself, each is imported when it is
first used, so `host_rng`, `atomic_write` and the ranks never wait for JAX.
"""

import ast
import importlib
from pathlib import Path
from typing import Any

# lazy_loader serves only a package's `__init__`, where it would leave each name that it loads.
_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8"))
_MODULE_OF = {
    alias.name: f".{statement.module}"
    for statement in _STUB.body
    if isinstance(statement, ast.ImportFrom)
    for alias in statement.names
}

__all__ = sorted(_MODULE_OF)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = getattr(importlib.import_module(_MODULE_OF[name], __package__), name)
    globals()[name] = found
    return found


def __dir__() -> list[str]:
    return list(__all__)
