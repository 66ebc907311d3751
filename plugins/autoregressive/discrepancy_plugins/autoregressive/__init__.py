"""A generator of tables that learns each column given the earlier ones, by maximum likelihood."""

from collections.abc import Mapping, Sequence

import discrepancy_core as dc

from ._columns import Column
from ._learner import Autoregressive
from ._model import AutoregressiveModel, UnmetConditionError
from ._quantiles import Grid, Quantiles

__all__ = [
    "Autoregressive",
    "AutoregressiveModel",
    "Column",
    "Grid",
    "Quantiles",
    "UnmetConditionError",
    "autoregressive",
]


def autoregressive(
    *, columns: Sequence[Column] | None = None, width: int = 64, members: int | None = None
) -> Autoregressive:
    """The generator to use first for tables: one column at a time, by maximum likelihood.

    It minimises KL(P‖Q) over Q(x) = Π q(xᵢ | x₁ … xᵢ₋₁). Each factor is a small network's mixture
    of frequent values, ties to earlier columns and normal components. Rules that every row obeys,
    such as a total that is the sum of its parts, are found first, and every sample obeys them.

    Args:
        columns: What each column is. By default all are numbers, with no empty cell.
        width: The hidden units in each layer of a column's network.
        members: The networks in each column's ensemble: 1, 2, 4 or 8. By default as many as the
            fixed budget of work allows. A row is drawn from one, so more cost nothing in sampling.

    Returns:
        A method for `fit`, whose `generator` is an `AutoregressiveModel`.

    References:
        Uria, Murray and Larochelle (2013), https://arxiv.org/abs/1306.0186
    """
    if columns is not None and not all(isinstance(each, Column) for each in columns):
        raise TypeError(f"columns must hold a Column for each column, not {columns!r:.80}.")
    members = None if members is None else dc.whole("members", members)
    if members not in (None, 1, 2, 4, 8):
        raise ValueError(f"members must be 1, 2, 4 or 8, not {members}.")
    return Autoregressive(
        None if columns is None else tuple(columns),
        dc.whole("width", width),
        members,
    )


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"autoregressive": autoregressive}
