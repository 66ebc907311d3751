"""`rank_columns`, which joins reading, measuring and reporting."""

from collections.abc import Sequence
from typing import Unpack

import discrepancy_core as dc

from .io.options import Options, ReadingOptions
from .io.source import Source
from .ranking.information import measure
from .report.ranking import Ranking


def rank_columns(
    table: Source,
    y: str | Sequence[str],
    *,
    given: str | Sequence[str] = (),
    stepwise: bool = False,
    method: "dc.MethodLike | None" = None,
    group: str | None = None,
    independent: bool = False,
    key: "dc.Seed" = 0,
    **options: Unpack[ReadingOptions],
) -> Ranking:
    """Rank a table's columns by their mutual information with a target.

    Args:
        table: A path, a data frame, an Arrow table or an array, as for `compare`.
        y: The name of the target. Several are taken together, by the `mi` method.
        given: Columns that are known. The others are ranked by what each adds, I(X; Y | Z).
        stepwise: Rank by what each column adds to those chosen before it. A near-copy then comes
            last, and a pair that matters only together is found.
        method: A method of `mutual_information` to use in place of the ranking's own estimators.
        group: A column that says which rows belong together. Without it, a series, repeated rows
            or a repeating identifier are noticed and grouped.
        independent: Take every row as independent, whatever the rows show.
        key: A JAX key or an integer.
        **options: `columns`, `ignore`, `keep` and the other reading options of `compare`.

    Returns:
        The columns, the most telling first, each with an estimate in nats and its interval.

    Raises:
        ValueError: The table cannot be read, lacks a column that is named, or has under 20 rows.
            With `given` or `stepwise`: it has under 50 rows or 4 groups, or over 500 columns.

    References:
        Ma and Mao (2019), Fisher exact scanning for dependency, https://arxiv.org/abs/1608.07885
    """
    found = measure(
        table,
        Options(group=group, **options),
        y=_listed(y, "y"),
        given=_listed(given, "given"),
        stepwise=stepwise,
        method=method,
        independent=independent,
        key=key,
    )
    return Ranking(**vars(found))


def _listed(names: str | Sequence[str], role: str) -> Sequence[str]:
    listed = [names] if isinstance(names, str) else names
    if not isinstance(listed, Sequence) or not all(isinstance(each, str) for each in listed):
        raise TypeError(
            f"{role} is the name of a column in the table, or a list of names, not "
            f"{type(names).__name__}. For arrays of values, use information_scores."
        )
    return listed
