"""Columns that say nothing about the rows' distribution."""

import re

from ._typing import Column

_KEY = re.compile(r"(?i:(^|[\W_])(id|key|uuid|guid)\.?$)|[a-z]I[dD]$")
_COUNTER = re.compile(r"(?i)^(index|idx|row|level_0|#)$|(^|[\W_])(no|nr|num|number)\.?$")
_MANY, _LONG = 50, 200


def reason_to_set_aside(column: Column) -> str | None:
    present = column.values.drop_nulls()
    keyed = bool(_KEY.search(column.name))
    if column.kind == "category":
        distinct = present.n_unique()
        if len(present) >= 20 and distinct > 0.8 * len(present):
            return "identifiers or free text"
        return "identifiers" if keyed and distinct > _MANY else None
    if column.kind != "number" or not (present == present.round()).all():
        return None
    distinct = present.n_unique()
    if keyed and distinct > _MANY:
        return "identifiers"
    # Measured whole numbers that lie this densely would repeat dozens of times.
    span = float(present.to_numpy().max() - present.to_numpy().min())
    dense = distinct >= _LONG and distinct**2 > _MANY * span
    counts_rows = keyed or dense or _COUNTER.search(column.name)
    return "identifiers" if counts_rows and distinct == len(present) else None
