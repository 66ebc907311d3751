"""The data that `fit` learns from, checked, with its weights and classes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Shaped

from .._data.chunks import chunks
from .._data.frames import in_row_order
from .._data.labels import Codes, encode, read_classes
from .._data.reading import Data, read_values, read_weights
from .._data.sample import Sample


@dataclass(frozen=True)
class Dataset:
    """Examples in their own units, with each one's class as a place in `classes`."""

    sample: Sample
    classes: tuple[Any, ...] = ()
    codes: Codes | None = None

    @classmethod
    def read(cls, data: Data, weights: Data | None, labels: Data | None) -> Self:
        """Check the arguments of `fit`."""
        values = read_values(data, "data")
        weights = in_row_order(weights, "weights", data, "data")
        labels = in_row_order(labels, "labels", data, "data")
        mass = None if weights is None else read_weights(weights, len(values), "weights")
        if labels is None:
            return cls(Sample(values, mass))
        classes = read_classes(labels)
        return cls(Sample(values, mass), classes, encode(labels, classes, len(values)))

    @property
    def example(self) -> tuple[int, ...]:
        """The shape of one example."""
        return self.sample.values.shape[1:]

    @property
    def dtype(self) -> np.dtype:
        """What a model of this data samples in."""
        return np.dtype(np.float32 if self.sample.values.dtype == np.float32 else np.float64)

    def shares(self) -> dict[Any, float]:
        """Each class with its share of the data."""
        if self.codes is None:
            return {}
        totals = np.bincount(self.codes, self.sample.mass, len(self.classes))
        return dict(zip(self.classes, totals.tolist(), strict=True))

    def contents(self) -> Iterator[Shaped[np.ndarray, "..."]]:
        """The arrays that tell this data from other data."""
        yield from (chunk for _, chunk in chunks(self.sample.values))
        yield from (each for each in (self.sample.weights, self.codes) if each is not None)
