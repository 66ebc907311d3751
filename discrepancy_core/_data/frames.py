"""What data frames know beyond their cells: names, types and an index. No library is imported."""

import re
from typing import Any

import numpy as np
from jaxtyping import Shaped

from .._backend.notices import warn
from .times import times_as_seconds

_TIME_TYPE = re.compile("date|time|duration", re.IGNORECASE)  # in the name of a column's type


def column_names(data: Any) -> list[Any]:
    """Read a table's column names.

    Args:
        data: A pandas, Polars, Arrow or structured NumPy table, or any other sample.

    Returns:
        The names in order; none for a sample that has none.
    """
    if isinstance(data, np.ndarray):
        return list(data.dtype.names or ())
    # The `columns` of an Arrow table are its arrays.
    return list(data.column_names if _is_arrow(data) else getattr(data, "columns", ()))


def as_array(data: Any) -> Shaped[np.ndarray, "..."]:
    """`np.asarray`, with times and durations as seconds."""
    names = column_names(data)
    if not names or not _needs_reading_by_column(data):
        return times_as_seconds(np.asarray(_in_utc(data)))
    # As one array, a table's times would become raw counts of whatever unit each is stored in.
    if _is_pandas(data):
        columns = [as_array(column) for _, column in data.items()]
    else:
        columns = [as_array(data[name]) for name in names]
    if any(each.dtype.kind not in "biuf" for each in columns):
        columns = [each.astype(object) for each in columns]
    return np.column_stack(columns)


def in_column_order(
    values: Shaped[np.ndarray, "rows *example"], name: str, names: list[Any], wanted: list[Any]
) -> Shaped[np.ndarray, "rows *example"]:
    """The columns `names`, put into the order `wanted`. Where either is empty, by position."""
    if names == wanted or not names or not wanted:
        return values
    if set(names) != set(wanted) or len(set(names)) < len(names):
        raise ValueError(
            f"x has the columns {wanted} but {name} has {names}. Select or rename the same "
            "columns in both, or pass arrays to match them by position."
        )
    return values[:, [names.index(name) for name in wanted]]


def in_row_order(data: Any, name: str, reference: Any, reference_name: str) -> Any:
    """`data`, with each row beside the row of `reference` that has the same pandas index label.

    Anything without an index goes by position. So does a reset index against one that still
    ascends, as after a filter. Unequal lengths are left for the caller to refuse.

    Raises:
        ValueError: The indexes differ in any other way, so the pairing is in doubt.
    """
    if not (_is_pandas(data) and _is_pandas(reference)) or len(data) != len(reference):
        return data
    own, wanted = data.index, reference.index
    if own.equals(wanted):
        return data
    one_is_reset = _is_reset(own) or _is_reset(wanted)
    if one_is_reset and own.is_monotonic_increasing and wanted.is_monotonic_increasing:
        return data

    are_unique = own.is_unique and wanted.is_unique
    if are_unique and own.nlevels == wanted.nlevels:
        places = own.get_indexer(wanted)
        if (places >= 0).all():
            if one_is_reset:
                # A shuffled frame beside a new series of its rows looks just the same.
                warn(
                    f"{name} and {reference_name} were paired by index, which is in another order "
                    f"in each. To pair them by position, pass {name} through .to_numpy()."
                )
            return data.iloc[places]
    fault = "have different labels" if are_unique else "differ, and labels repeat"
    raise ValueError(
        f"The indexes of {reference_name} and {name} {fault}, so it is in doubt which rows belong "
        f"together. Take both from one frame, or pass {name} through .to_numpy() to pair the rows "
        "by position."
    )


def check_not_columns(data: Any, name: str) -> None:
    """Refuse a tuple of columns, or a list of series, which NumPy would read as a few long rows."""
    if not isinstance(data, tuple | list) or not data:
        return
    first = data[0]
    if isinstance(first, str) or not hasattr(first, "__len__") or getattr(first, "ndim", 1) == 0:
        return
    is_wide = len(first) > len(data)
    if isinstance(data, tuple):
        # `tuple(zip(a, b))` holds rows.
        may_be_columns = is_wide or not isinstance(first, tuple)
    else:
        may_be_columns = is_wide and hasattr(first, "name")
    if may_be_columns:
        raise TypeError(
            f"{name} is a {type(data).__name__} of {len(data)} sequences, which could be columns "
            "or rows. Pass it through np.column_stack for columns, or np.stack for rows."
        )


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def _is_arrow(data: Any) -> bool:
    return hasattr(data, "column_names") and hasattr(data, "schema")


def _is_reset(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _needs_reading_by_column(table: Any) -> bool:
    if isinstance(table, np.ndarray):
        return True
    types = table.schema.types if _is_arrow(table) else getattr(table, "dtypes", ())
    return any(_TIME_TYPE.search(str(each)) for each in types)


def _in_utc(data: Any) -> Any:
    """pandas would give times with a zone as slow objects. Polars and Arrow give UTC."""
    if _is_pandas(data) and data.ndim == 1 and getattr(data.dtype, "tz", None) is not None:
        return data.dt.tz_convert(None)
    return data
