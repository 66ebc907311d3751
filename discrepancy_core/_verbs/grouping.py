"""From a verb's `groups=` to samples that carry their groups."""

from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from .._backend.checks import CHECKED_WHEN_READ
from .._data.groups import read_groups
from .._data.reading import Data, read_paired, read_weights
from .._data.sample import Sample
from .._pieces.information import Information
from .._pieces.objective import Objective
from .shuffles import take_numbered

Labels: TypeAlias = Annotated[Data | Literal["independent"], CHECKED_WHEN_READ]
"""A hashable label for each row; or `"independent"`, where every row stands alone."""


def read_grouped_pairs(
    x: Data, y: Data, weights: Data | None, groups: Labels | None
) -> tuple[Sample, Sample]:
    """Two paired variables with the same weights and groups, less the rows of weight zero."""
    p, q = read_paired(x, y)
    if groups is not None and not _says_independent(groups):
        p = replace(p, groups=read_groups(groups, len(p)))
    if weights is not None:
        p = replace(p, weights=read_weights(weights, len(p), "weights"))
        if not p.mass.all():
            rows = np.flatnonzero(p.mass)
            p, q = take_numbered(p, rows), q.take(rows)
    return p, replace(p, values=q.values)


def _says_independent(groups: Any) -> bool:
    return isinstance(groups, str) and groups == "independent"


def uses_groups(method: Any) -> bool:
    """Whether a method honours its samples' groups and weights. A plugin's own must say so."""
    return getattr(method, "uses_groups", isinstance(method, Information | Objective))
