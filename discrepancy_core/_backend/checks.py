"""Checks of arguments at the public boundary."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
from beartype import BeartypeConf, beartype
from jaxtyping import jaxtyped

_Function = TypeVar("_Function", bound=Callable[..., Any])
_typechecker = beartype(conf=BeartypeConf(is_pep484_tower=True))


def checked(function: _Function) -> _Function:
    """Check a function's types and shapes on each call; under `jit`, only while tracing."""
    return cast(_Function, jaxtyped(typechecker=_typechecker)(function))


def whole(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an `int`, or say why it is not a count."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return operator.index(value)


def positive(name: str, value: Any, *, or_zero: bool = False) -> None:
    """Refuse a setting that is not a finite number above zero. Traced values pass."""
    if isinstance(value, jax.core.Tracer):  # pyright: ignore[reportAttributeAccessIssue]
        return
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (math.isfinite(value) and (value > 0 or (or_zero and value == 0))):
        least = "zero or more" if or_zero else "above zero"
        raise ValueError(f"{name} must be finite and {least}, not {value}.")


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> None:
    """Refuse a setting that is not among `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
