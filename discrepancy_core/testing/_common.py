"""What the checks share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from jaxtyping import Float

Rows = Float[np.ndarray, "rows 2"]


def normal_pair(shift: float = 0.0, rows: tuple[int, int] = (200, 160)) -> tuple[Rows, Rows]:
    """Two standard normal samples of two columns, the second moved by `shift` in both."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows[0], 2)), rng.normal(shift, size=(rows[1], 2))


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


@contextmanager
def refused(what: str, naming: str = "") -> Iterator[None]:
    """Expect the code inside to raise an error about `what` that matches `naming`."""
    try:
        yield
    except (TypeError, ValueError) as error:
        expect(
            re.search(naming, str(error)), f"The error for {what} does not say {naming!r}: {error}"
        )
    else:
        raise AssertionError(f"{what} was accepted.")
