"""Class labels: from the user's values to codes, and from codes to one-hot rows."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from .._backend.precision import working_dtype

_MOST_CLASSES = 1000  # a one-hot label is an input of every network

Codes = Int[np.ndarray, " rows"]


def read_classes(labels: Any) -> tuple[Any, ...]:
    """The distinct labels, sorted, as values that JSON can hold."""
    classes = set(np.asarray(labels).ravel().tolist())
    if any(each != each or not isinstance(each, str | int | float) for each in classes):
        raise ValueError("labels must be numbers or text, with none missing.")
    if len(classes) > _MOST_CLASSES:
        raise ValueError(
            f"labels has {len(classes)} classes; the limit is {_MOST_CLASSES:,}. Group them."
        )
    return tuple(sorted(classes, key=lambda each: (isinstance(each, str), each)))


def encode(labels: Any, classes: tuple[Any, ...], rows: int) -> Codes:
    """Each label's place in `classes`."""
    labels = np.asarray(labels)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"labels has shape {labels.shape}; give one for each of {rows} rows.")
    places = {label: place for place, label in enumerate(classes)}
    try:
        return np.array([places[label] for label in labels.ravel().tolist()], int)
    except KeyError as error:
        raise ValueError(f"The label {error} is not among the classes {classes}.") from None


def one_hot(codes: Codes | None, classes: int) -> Float[np.ndarray, "rows classes"] | None:
    """The labels as networks take them."""
    return None if codes is None else np.eye(classes, dtype=working_dtype())[codes]
