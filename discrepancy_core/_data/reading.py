"""The one place where users' samples come in."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int, Shaped

from .._backend.hosts import from_each_host, host_count, host_place
from .sample import Sample

# Squares and sums of squares of such values still fit in float64.
_LARGEST, _SMALLEST = 1e100, 1e-100
_PIECE = 1 << 22


def pieces(
    values: Shaped[np.ndarray, "rows *example"],
) -> Iterator[tuple[int, Shaped[np.ndarray, "piece *example"]]]:
    """Runs of rows with their offsets, so that a memory map is never copied whole."""
    size = max(1, _PIECE // math.prod(values.shape[1:]))
    for start in range(0, len(values), size):
        yield start, values[start : start + size]


def over_pieces(
    summary: Callable[[int, Shaped[np.ndarray, "piece *example"]], Any],
    values: Shaped[np.ndarray, "rows *example"],
) -> Float[np.ndarray, "pieces ..."]:
    """`summary(offset, piece)` of each piece. On several hosts, each reads only its share."""
    every = list(pieces(values))
    if len(every) < max(2, host_count()):
        return np.array([summary(*each) for each in every], np.float64)
    shares = np.array_split(np.arange(len(every)), host_count())
    own = np.array([summary(*every[place]) for place in shares[host_place()]], np.float64)
    found = from_each_host(np.resize(own, (len(shares[0]), *own.shape[1:])))
    return np.concatenate([each[: len(share)] for each, share in zip(found, shares, strict=True)])


def read_values(
    data: Any, name: str, least: int = 2, columns: Sequence[Any] = ()
) -> Shaped[np.ndarray, "rows *example"]:
    """`data` as finite real numbers, a row an example. A data frame follows `columns`' order."""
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
        _check_range(values, name, _columns(data))
    return _in_order(values, name, _columns(data), list(columns))


def read_weights(weights: Any, rows: int, name: str) -> Float[np.ndarray, " rows"]:
    """Non-negative weights that sum to one."""
    values = read_values(weights, name).astype(np.float64)
    if values.shape != (rows, 1):
        raise ValueError(f"{name} has shape {np.shape(weights)}; give one for each of {rows} rows.")
    if values.min() < 0:
        raise ValueError(f"{name} is negative at row {values.argmin()}. Weights start at zero.")
    if np.count_nonzero(values) < 2:
        raise ValueError(f"{name} must be above zero for at least 2 rows.")
    return values[:, 0] / values.sum()


def read_pair(x: Any, y: Any, weights: Any = None, groups: Any = None) -> tuple[Sample, Sample]:
    """Two samples of the same kind of example. Data frames are matched by column name."""
    first, second = read_values(x, "x"), read_values(y, "y")
    if first.shape[1:] != second.shape[1:]:
        raise ValueError(
            f"x and y have different widths: a row of x has shape {first.shape[1:]} and a row "
            f"of y {second.shape[1:]}. Give both the same columns."
        )
    second = _in_order(second, "y", _columns(y), _columns(x))
    for_x, for_y = _each_side(weights, "weights")
    if groups is None:
        return _sample(first, for_x, "x"), _sample(second, for_y, "y")
    if weights is not None:
        raise ValueError(
            "No valid test takes both weights and groups. Average each group into one row first."
        )
    of_x, of_y = _read_groups(_each_side(groups, "groups"), (len(first), len(second)))
    return Sample(first, groups=of_x), Sample(second, groups=of_y)


def read_paired(x: Any, y: Any) -> tuple[Sample, Sample]:
    """Two variables, observed together row by row."""
    first, second = read_values(x, "x"), read_values(y, "y")
    if len(first) != len(second):
        raise ValueError(
            f"x has {len(first):,} rows and y {len(second):,}, but their rows must be paired. "
            "Give row i of each for the same observation."
        )
    return Sample(first), Sample(second)


def _read_groups(pair: tuple[Any, Any], rows: tuple[int, int]) -> list[Int[np.ndarray, " rows"]]:
    numbers: dict[Any, int] = {}
    found = []
    for name, given, count in zip("xy", pair, rows, strict=True):
        ids = np.asarray(given)
        if ids.shape != (count,):
            raise ValueError(
                f"The groups of {name} have shape {ids.shape}; give one for each of {count} rows."
            )
        try:
            distinct, places = np.unique(ids, return_inverse=True)
            complete = bool(np.all(distinct == distinct))
        except TypeError as error:
            raise ValueError(
                f"The groups of {name} mix types or have gaps. Fill them in."
            ) from error
        if not complete or len(distinct) < 2:
            raise ValueError(f"{name} needs at least 2 groups, and every row needs one.")
        known = [numbers.setdefault(each, len(numbers)) for each in distinct.tolist()]
        found.append(np.array(known)[places])
    return found


def _each_side(pair: Any, name: str) -> tuple[Any, Any]:
    if pair is None:
        return None, None
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(f"{name} must be a pair: ({name} of x, {name} of y).")
    return pair[0], pair[1]


def _sample(values: Shaped[np.ndarray, "rows *example"], weights: Any, name: str) -> Sample:
    if weights is None:
        return Sample(values)
    mass = read_weights(weights, len(values), f"the weights of {name}")
    sample = Sample(values, mass)
    return sample if mass.all() else sample.take(np.flatnonzero(mass))


def _columns(data: Any) -> list[Any]:
    return list(getattr(data, "columns", ()))


def _in_order(
    values: Shaped[np.ndarray, "rows *example"], name: str, names: list[Any], wanted: list[Any]
) -> Shaped[np.ndarray, "rows *example"]:
    if names == wanted or set(names).isdisjoint(wanted):
        return values
    if set(names) != set(wanted) or len(set(names)) < len(names):
        raise ValueError(
            f"x has the columns {wanted} but {name} has {names}. Select the same columns in "
            "both, or pass arrays to match them by position."
        )
    return values[:, [names.index(name) for name in wanted]]


def _numbers(data: Any, name: str) -> Shaped[np.ndarray, "..."]:
    if isinstance(data, jax.core.Tracer):  # pyright: ignore[reportAttributeAccessIssue]
        raise TypeError(f"{name} is traced. Under jit, grad or vmap use the method's .value(p, q).")
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length. Give all the same.") from error
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind not in "OV":
        raise TypeError(
            f"{name} holds {values.dtype} values, not real numbers. Encode text and dates first."
        )
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        for index, cell in np.ndenumerate(np.atleast_1d(values)):
            if not hasattr(cell, "__float__"):
                raise TypeError(
                    f"{name} holds {cell!r:.40} at {_place(index, _columns(data))}, which is not "
                    "a number. Encode text and dates, and drop or fill missing values."
                ) from error
        raise


def _place(index: tuple[int, ...], columns: list[Any]) -> str:
    row, *rest = map(int, index)
    column = rest[0] if len(rest) == 1 else tuple(rest) or 0
    return f"row {row}, column {column}" + (f" ({columns[rest[0]]!r})" if columns else "")


def _check_range(values: Float[np.ndarray, "rows *example"], name: str, columns: list[Any]) -> None:
    sizes = over_pieces(lambda _, piece: max(float(piece.max()), -float(piece.min())), values)
    for (start, piece), size in zip(pieces(values), sizes, strict=True):
        if not math.isfinite(size):
            row, *rest = np.argwhere(~np.isfinite(piece))[0]
            found = "NaN" if np.isnan(piece[row, *rest]) else "infinity"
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
