"""The one place where users' samples come in."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Protocol, TypeAlias

import jax
import numpy as np
from jaxtyping import Float, Int, Shaped

from .._backend.checks import CHECKED_WHEN_READ
from .chunks import chunks, over_chunks
from .frames import as_array, check_not_columns, column_names, in_column_order, in_row_order
from .groups import check_two_groups, read_groups
from .sample import Sample

# Squares and sums of squares of such values still fit in float64.
_LARGEST = 1e100
_SMALLEST = 1e-100


class _SupportsArray(Protocol):
    def __array__(self) -> np.ndarray: ...


Data: TypeAlias = Annotated[_SupportsArray | Sequence[Any], CHECKED_WHEN_READ]
"""A NumPy or JAX array, a memory map, a list or a numeric data frame, with one example a row."""

DataPair: TypeAlias = Annotated[Sequence[Data | None], CHECKED_WHEN_READ]
"""A value for each row of x, and one for each row of y."""


def read_values(
    data: Data, name: str, least: int = 2, columns: Sequence[Any] = ()
) -> Shaped[np.ndarray, "rows *example"]:
    """Check one sample as the verbs do, without copying an array or a memory map.

    Args:
        data: An array, list or numeric data frame, a row an example. Shape (n,) means (n, 1).
            Times become seconds since 1970 in UTC, and durations seconds.
        name: What an error calls it.
        least: The fewest rows allowed.
        columns: Names, into whose order a data frame's columns are put.

    Returns:
        Finite real numbers, in the precision that they came in.

    Raises:
        TypeError: A cell is not a real number, or `data` is a tuple of columns.
        ValueError: A value is missing, infinite or of extreme size, or there are too few rows.
    """
    values = _numbers(data, name)
    if values.ndim == 0:
        raise ValueError(f"{name} is a single value. Give an array with one example a row.")
    if len(values) < least:
        found = "is empty" if len(values) == 0 else f"has only {len(values)} row"
        raise ValueError(f"{name} {found}; at least {least} are needed, one example a row.")
    if values.size == 0:
        raise ValueError(f"{name} has no columns: its shape is {values.shape}.")
    values = values[:, None] if values.ndim == 1 else values
    if values.dtype.kind == "f":
        _check_range(values, name, column_names(data))
    return in_column_order(values, name, column_names(data), list(columns))


def read_weights(weights: Data, rows: int, name: str) -> Float[np.ndarray, " rows"]:
    """Non-negative weights that sum to one."""
    values = read_values(weights, name).astype(np.float64)
    if values.shape != (rows, 1):
        raise ValueError(
            f"{name} has shape {np.asarray(weights).shape}; give one for each of {rows} rows."
        )
    if values.min() < 0:
        raise ValueError(f"{name} is negative at row {values.argmin()}. Weights start at zero.")
    if np.count_nonzero(values) < 2:
        raise ValueError(f"{name} must be above zero for at least 2 rows.")
    return values[:, 0] / values.sum()


def read_pair(
    x: Data, y: Data, weights: DataPair | None = None, groups: DataPair | None = None
) -> tuple[Sample, Sample]:
    """Check two samples of the same kind of example, as `estimate` and `two_sample_test` do.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows. Two data frames are matched by column name.
        weights: The weights of x's rows and of y's; either may be `None`. Rows of weight zero are
            dropped. A pandas series is matched to its sample by index, as it is in `groups`.
        groups: An id for each row of x and of y.

    Returns:
        The two samples.
    """
    first = read_values(x, "x")
    second = read_values(y, "y")
    if first.shape[1:] != second.shape[1:]:
        raise ValueError(
            f"x and y have different widths: a row of x has shape {first.shape[1:]} and a row "
            f"of y {second.shape[1:]}. Give both the same columns."
        )
    second = in_column_order(second, "y", column_names(y), column_names(x))
    for_x, for_y = _each_side(weights, "weights", x, y)
    labels = _each_side(groups, "groups", x, y)
    of_x = of_y = None
    if groups is not None:
        numbers: dict[Any, int] = {}
        of_x = read_groups(labels[0], len(first), "the labelling of x", numbers)
        of_y = read_groups(labels[1], len(second), "the labelling of y", numbers)
    return _sample(first, for_x, of_x, "x"), _sample(second, for_y, of_y, "y")


def read_paired(x: Data, y: Data) -> tuple[Sample, Sample]:
    """Two variables, observed together row by row. Two pandas objects are paired by index."""
    first = read_values(x, "x")
    return Sample(first), Sample(read_beside(y, "y", x, "x", len(first)))


def read_beside(
    data: Data, name: str, partner: Data, partner_name: str, rows: int
) -> Shaped[np.ndarray, "rows *example"]:
    """A variable with a row for each of the `rows` of `partner`, in the order of those."""
    # Read before it is moved, so that an error names the row where the caller has it.
    values = read_values(data, name)
    if len(values) != rows:
        raise ValueError(
            f"{partner_name} has {rows:,} rows and {name} {len(values):,}, but their rows must be "
            "paired. Give row i of each for the same observation."
        )
    moved = in_row_order(data, name, partner, partner_name)
    return values if moved is data else read_values(moved, name)


def _each_side(pair: Any, name: str, x: Data, y: Data) -> tuple[Any, Any]:
    """A value for each row of x, and one for each row of y, in the order of those rows."""
    if pair is None:
        return None, None
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"{name} must be a pair: ({name} of x, {name} of y).")
    of_x = in_row_order(pair[0], f"the {name} of x", x, "x")
    of_y = in_row_order(pair[1], f"the {name} of y", y, "y")
    return of_x, of_y


def _sample(
    values: Shaped[np.ndarray, "rows *example"],
    weights: Any,
    groups: Int[np.ndarray, " rows"] | None,
    name: str,
) -> Sample:
    if weights is None:
        return Sample(values, groups=groups)
    mass = read_weights(weights, len(values), f"the weights of {name}")
    check_two_groups(groups, mass, f"the weights of {name}")
    sample = Sample(values, mass, groups)
    return sample if mass.all() else sample.take(np.flatnonzero(mass))


def _numbers(data: Any, name: str) -> Shaped[np.ndarray, "..."]:
    if isinstance(data, jax.core.Tracer):  # pyright: ignore[reportAttributeAccessIssue]
        raise TypeError(f"{name} is traced. Under jit, grad or vmap use the method's .value(p, q).")
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    check_not_columns(data, name)
    try:
        values = as_array(data)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length. Give all the same.") from error
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind not in "OV":
        raise TypeError(f"{name} holds {values.dtype} values, not real numbers. Encode text first.")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        for index, cell in np.ndenumerate(np.atleast_1d(values)):
            if not hasattr(cell, "__float__"):
                place = _place(index, column_names(data))
                raise TypeError(
                    f"{name} holds {cell!r:.40} at {place}, which is not a number. "
                    "Encode text, and drop or fill missing values."
                ) from error
        raise


def _place(index: tuple[int, ...], columns: list[Any]) -> str:
    """A cell's place, in words."""
    row, *rest = map(int, index)
    column = rest[0] if len(rest) == 1 else tuple(rest) or 0
    return f"row {row}, column {column}" + (f" ({columns[rest[0]]!r})" if columns else "")


def _check_range(values: Float[np.ndarray, "rows *example"], name: str, columns: list[Any]) -> None:
    sizes = over_chunks(lambda _, chunk: max(float(chunk.max()), -float(chunk.min())), values)
    for (start, chunk), size in zip(chunks(values), sizes, strict=True):
        if not math.isfinite(size):
            row, *rest = np.argwhere(~np.isfinite(chunk))[0]
            found = "NaN" if np.isnan(chunk[row, *rest]) else "infinity"
            raise ValueError(
                f"{name} holds {found} at {_place((start + row, *rest), columns)}. "
                "Drop such rows or fill the values in."
            )
    largest = float(sizes.max())
    if largest > _LARGEST or 0 < largest < _SMALLEST:
        raise ValueError(
            f"The largest value in {name} has size {largest:g}, outside {_SMALLEST:g} to "
            f"{_LARGEST:g}. Change its units."
        )
