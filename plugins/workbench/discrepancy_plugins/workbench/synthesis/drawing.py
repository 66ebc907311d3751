"""The learned columns of new rows, from either kind of generator, with or without conditions."""

from collections.abc import Mapping

import numpy as np
import polars as pl

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins.autoregressive import AutoregressiveModel, UnmetConditionError

from ..schema.decoding import spelled
from .conditions import Conditions
from .numbering import from_numbers, to_number
from .scores import Scorer

Learned = Mapping[int, Scorer]
"""The columns that a generator has, by their place in the table."""

_TYPICAL_ROWS = 20_000
_TYPICAL_KEY = 2**31 - 1
_REJECTION_STREAM = 9
# Any other generator meets conditions by rejection: in lots of this many scores, of which at
# least this share of the rows must pass.
_SCORES_A_LOT = 4_000_000
_LEAST_ACCEPTED = 1e-3


def draw(
    fit: dc.Fit, columns: Learned, n: int, key: dc.Seed, conditions: Conditions
) -> dict[int, pl.Series]:
    """The values of `n` rows.

    Raises:
        ValueError: The model has no rows, or too few, that meet the conditions.
    """
    if isinstance(fit.generator, AutoregressiveModel):
        return _by_likelihood(fit.generator, columns, n, key, conditions)
    if conditions and n:
        return _by_rejection(fit, columns, n, key, conditions)
    return _from_scores(fit, columns, n, key)


def _by_likelihood(
    model: AutoregressiveModel, columns: Learned, n: int, key: dc.Seed, conditions: Conditions
) -> dict[int, pl.Series]:
    places = list(columns)
    given = {places.index(p): to_number(columns[p], value) for p, value in conditions.items()}
    try:
        numbers = model.sample(n, key=key, given=given)
    except UnmetConditionError as error:
        if error.column is None:
            raise
        column = columns[places[error.column]]
        ends = spelled(column.field, column.marginal.at(np.array([0.0, 1.0])))
        raise ValueError(
            f"The model never gives column {column.field.name!r} that value. Give one like those "
            f"in the table, from {ends[0]} to {ends[1]}."
        ) from None
    return {p: from_numbers(columns[p], own) for p, own in zip(places, numbers.T, strict=True)}


def _from_scores(fit: dc.Fit, columns: Learned, n: int, key: dc.Seed) -> dict[int, pl.Series]:
    scores = fit.sample(n, key=key)
    typical = fit.sample(_TYPICAL_ROWS, key=_TYPICAL_KEY)
    drawn = {}
    start = 0
    for place, column in columns.items():
        own = slice(start, start + column.width)
        start += column.width
        drawn[place] = column.decode(scores[:, own], typical[:, own])
    return drawn


def _by_rejection(
    fit: dc.Fit, columns: Learned, n: int, key: dc.Seed, conditions: Conditions
) -> dict[int, pl.Series]:
    rng = extend.host_rng(key, _REJECTION_STREAM)
    rows = _SCORES_A_LOT // sum(each.width for each in columns.values())
    rows = min(rows, max(20 * n, _TYPICAL_ROWS))
    lots: list[pl.DataFrame] = []
    while (accepted := sum(map(len, lots))) < n:
        if accepted < _LEAST_ACCEPTED * rows * len(lots):
            raise ValueError(
                "Under one in a thousand of the model's rows have the given values. Give fewer of "
                "them, or fit with the method autoregressive, which can meet rare conditions."
            )
        drawn = _from_scores(fit, columns, rows, int(rng.integers(2**31)))
        lot = pl.DataFrame({str(place): values for place, values in drawn.items()})
        lots.append(lot.filter(*(drawn[p].eq_missing(value) for p, value in conditions.items())))
    return dict(zip(columns, pl.concat(lots).head(n), strict=True))
