"""What the caller may say about a column of an array."""

from dataclasses import dataclass
from typing import Literal

import discrepancy_core as dc
from discrepancy_core import extend


@dataclass(frozen=True)
class Column:
    """How to read one column of the data.

    Attributes:
        kind: A `"category"` has values with no order. A `"timestamp"` counts seconds, and may
            follow the days of the week and the hours of the day.
        missing: The number that stands for an empty cell, in the data and in samples.
        withheld: A category that is learned from but never drawn.
        fewest: How many rows must share a number before the model may store it.
        private: Whether no number of the column may be stored, however many rows share it.
    """

    kind: Literal["number", "timestamp", "category"] = "number"
    missing: float | None = None
    withheld: float | None = None
    fewest: int = 5
    private: bool = False

    def __post_init__(self) -> None:
        extend.one_of("kind", self.kind, ("number", "timestamp", "category"))
        dc.whole("fewest", self.fewest)
        if self.withheld is not None and self.kind != "category":
            raise ValueError('Only a category can be withheld. Give kind="category".')
