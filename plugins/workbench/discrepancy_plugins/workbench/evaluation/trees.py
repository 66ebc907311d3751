"""The boosted trees that detect synthetic rows and that predict a target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from ..schema.coded import Coded
from .tables import Rows

_ROUNDS = 200
_MOST_ROWS = 12_000
# Past 80 columns there are fewer rows in proportion, down to this many.
_MOST_CELLS, _FEWEST_ROWS_WHEN_WIDE = 960_000, 2000
# scikit-learn takes 255 categories. The empty cells are one, and the rarest share the last.
_LAST_CATEGORY = 254


def affordable_rows(columns: Sequence[Coded]) -> int:
    """How many rows of one table the trees are given at most."""
    return int(np.clip(_MOST_CELLS // len(columns), _FEWEST_ROWS_WHEN_WIDE, _MOST_ROWS))


def features(columns: Sequence[Coded], rows: Rows) -> Float[np.ndarray, "rows columns"]:
    """The rows' codes. Trees read only the order of numbers, so nothing is lost."""
    codes = [
        each.codes[rows] if each.ordered else np.minimum(each.codes[rows], _LAST_CATEGORY)
        for each in columns
    ]
    return np.column_stack(codes).astype(float)


def boosted_trees(
    columns: Sequence[Coded], rng: np.random.Generator, *, classify: bool, early_stopping: bool
) -> Any:
    """An unfitted scikit-learn model for the `features` of these columns."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    settings: dict[str, Any] = {
        "max_iter": _ROUNDS,
        "early_stopping": early_stopping,
        "categorical_features": [not each.ordered for each in columns],
        "random_state": int(rng.integers(2**31)),
    }
    model = HistGradientBoostingClassifier if classify else HistGradientBoostingRegressor
    return model(**settings)
