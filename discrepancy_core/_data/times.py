"""Times and durations as seconds, whatever unit and zone they were stored in."""

import datetime
from typing import Any

import numpy as np
from jaxtyping import Float, Shaped

_SECOND = np.timedelta64(1, "s")
_EPOCH = np.datetime64(0, "s")
_TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def times_as_seconds(values: Shaped[np.ndarray, "*shape"]) -> Shaped[np.ndarray, "*shape"]:
    """Times as seconds since 1970 in UTC, and durations as seconds. Other values stay as they are.

    A time with no zone is taken to be in UTC, and a missing one becomes NaN.
    """
    if values.dtype.kind in "mM":
        return _seconds(values)
    if values.dtype.kind != "O":
        return values
    if not any(issubclass(each, _TIME_TYPES) for each in set(map(type, values.flat))):
        return values
    return np.vectorize(_cell_as_seconds, otypes=[object])(values)


def _seconds(times: Shaped[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    durations = times - _EPOCH if times.dtype.kind == "M" else times
    if np.datetime_data(durations.dtype)[0] in ("Y", "M"):
        raise TypeError("Months and years have no fixed length. Give durations in days.")
    # Whole seconds apart from the rest, so that every unit rounds to the same float.
    whole = durations.astype(_SECOND.dtype)
    return whole / _SECOND + (durations - whole) / _SECOND


def _cell_as_seconds(cell: Any) -> Any:
    if not isinstance(cell, _TIME_TYPES):
        return cell
    if hasattr(cell, "to_numpy"):  # pandas, whose times have nanoseconds and may be missing
        cell = cell.to_numpy()  # pyright: ignore[reportAttributeAccessIssue]
    elif isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(_EPOCH.item(), cell)
    if isinstance(cell, datetime.datetime) and cell.tzinfo is not None:
        cell = cell.astimezone(datetime.UTC).replace(tzinfo=None)
    is_duration = isinstance(cell, datetime.timedelta | np.timedelta64)
    return float(_seconds(np.asarray(cell, "timedelta64" if is_duration else "datetime64")))
