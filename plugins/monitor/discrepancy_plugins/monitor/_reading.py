"""Users' rows, checked and matched to the reference's columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Shaped

import discrepancy_core as dc
from discrepancy_core import extend

Table = Shaped[np.ndarray, "rows columns"]
Name = str | int

_FEWEST_ROWS = 50
# Set-up and memory grow with the columns, and the reference's rows that are read shrink.
_MOST_COLUMNS = 8192
_LARGEST = 1e100  # as in the core, which words the error


@dataclass(frozen=True)
class Layout:
    """What a row looks like.

    Attributes:
        shape: That of one example.
        names: The columns' names, or none if the reference had none.
    """

    shape: tuple[int, ...]
    names: tuple[Name, ...]

    @classmethod
    def of(cls, reference: dc.Data) -> tuple[Self, Table]:
        """The reference's layout, and its rows as vectors."""
        values = extend.read_values(reference, "reference", least=1)
        if len(values) < _FEWEST_ROWS:
            raise ValueError(
                f"A monitor needs a reference of at least {_FEWEST_ROWS} rows, not {len(values)}. "
                "With 2,000 or more it finds changes much sooner."
            )
        if values[0].size > _MOST_COLUMNS:
            raise ValueError(
                f"reference has {values[0].size:,} values a row, but a monitor takes at most "
                f"{_MOST_COLUMNS:,}. Monitor an embedding or a projection of the rows."
            )
        return cls(values.shape[1:], _names(reference)), values.reshape(len(values), -1)

    def read(self, rows: Any) -> Table:
        """Any number of new rows, or one example by itself, as vectors in the columns' order."""
        if hasattr(rows, "__len__") and getattr(rows, "ndim", 1) and len(rows) == 0:
            return np.zeros((0, np.prod(self.shape)))
        if self.shape != (1,) and hasattr(rows, "iloc") and rows.ndim == 1:
            rows = rows.to_frame().T.infer_objects()  # one row of a pandas frame
        names = _names(rows)
        values = _checked(rows if names else self._as_rows(rows))
        if names and self.names and names != self.names:
            values = values[:, self._places_in(names)]
        if values.shape[1:] != self.shape:
            raise ValueError(
                f"A row of rows has shape {values.shape[1:]}, but a row of the reference has "
                f"{self.shape}. Give both the same columns."
            )
        return values.reshape(len(values), -1)

    def name(self, column: int) -> Name:
        return self.names[column] if self.names else column

    def _as_rows(self, rows: Any) -> Any:
        if isinstance(rows, list | tuple) and all(map(np.isscalar, rows)):
            rows = np.array(rows)
        if np.isscalar(rows) or getattr(rows, "shape", None) in (self.shape, ()):
            return np.asanyarray(rows).reshape(1, *(np.shape(rows) or (1,)))
        return rows

    def _places_in(self, names: tuple[Name, ...]) -> list[int]:
        if set(names) != set(self.names) or len(set(names)) < max(len(names), len(self.names)):
            missing = [each for each in self.names if each not in names]
            extra = [each for each in names if each not in self.names]
            raise ValueError(
                f"The columns differ from the reference's (missing: {missing}, extra: {extra}), "
                "or a name repeats. Select the same columns, or pass arrays to match by position."
            )
        places = {name: place for place, name in enumerate(names)}
        return [places[each] for each in self.names]


def _checked(rows: Any) -> Shaped[np.ndarray, "rows *example"]:
    """Plain floats need no more than this look, which also lets a lone row of tiny values pass."""
    is_plain = type(rows) is np.ndarray and rows.dtype.kind == "f" and rows.ndim > 1 and rows.size
    if is_plain and float(np.abs(rows).max()) <= _LARGEST:
        return rows
    return extend.read_values(rows, "rows", least=1)


def _names(data: Any) -> tuple[Name, ...]:
    """Those of a data frame or a structured array, as JSON can hold them."""
    return tuple(each if type(each) is int else str(each) for each in extend.column_names(data))
