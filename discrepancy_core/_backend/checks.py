"""Checks of arguments at the public boundary."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args

import jax
from beartype import BeartypeConf, beartype
from jaxtyping import jaxtyped

_Function = TypeVar("_Function", bound=Callable[..., Any])
_beartype = beartype(conf=BeartypeConf(is_pep484_tower=True))

# Marks an `Annotated` type that `checked` leaves to the code that reads such a value, which can
# name the cell or the method at fault.
CHECKED_WHEN_READ = "checked when read"


def checked(function: _Function) -> _Function:
    """Turn a function's annotations, jaxtyping's shapes included, into checks on each call.

    Args:
        function: The function to decorate. Under `jit` it is checked only while it is traced.

    Returns:
        The same function, which now raises `TypeError` for a wrong type or shape.
    """
    return cast(_Function, jaxtyped(typechecker=_typechecker)(function))


def _typechecker(function: Callable[..., Any]) -> Callable[..., Any]:
    # jaxtyping passes a copy of the signature, so the function's own annotations stay as written.
    function.__annotations__ = {
        name: Any if _is_checked_when_read(hint) else hint
        for name, hint in function.__annotations__.items()
    }
    return _beartype(function)


def _is_checked_when_read(hint: Any) -> bool:
    return hint is CHECKED_WHEN_READ or any(map(_is_checked_when_read, get_args(hint)))


def whole(name: str, value: Any, least: int = 1) -> int:
    """Check a setting that is a count.

    Args:
        name: What an error calls the setting.
        value: A Python, NumPy or JAX integer.
        least: The smallest count allowed.

    Returns:
        `value` as an `int`.

    Raises:
        TypeError: It is not a whole number.
        ValueError: It is below `least`.
    """
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return operator.index(value)


def positive(name: str, value: Any, *, or_zero: bool = False) -> None:
    """Check a setting that is a finite number above zero.

    Args:
        name: What an error calls the setting.
        value: The setting. A traced value passes unchecked.
        or_zero: Whether zero is allowed too.

    Raises:
        TypeError: It is not a number.
        ValueError: It is out of range.
    """
    if isinstance(value, jax.core.Tracer):  # pyright: ignore[reportAttributeAccessIssue]
        return
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (math.isfinite(value) and (value > 0 or (or_zero and value == 0))):
        least = "zero or more" if or_zero else "above zero"
        raise ValueError(f"{name} must be finite and {least}, not {value}.")


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> None:
    """Check a setting that is one of a few words.

    Args:
        name: What an error calls the setting.
        value: The setting.
        choices: The words allowed.

    Raises:
        ValueError: It is none of them.
    """
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
