"""Columns that vanished, were emptied or changed their type, and identifiers that now repeat."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from jaxtyping import Bool

from ...schema.fields import FEWEST_SHARING, Column, Table
from ...schema.sensitivity.personal import has_personal_form, is_full_name
from ..exact import all_in_b, excess_in_b, log_choose
from ..matching import is_mostly_stray
from ..relabelling import Relabelling
from ..words import percent, quoted
from .checks import BLATANT, Check, Sign

#: A share in B is material at this many times A's.
MATERIAL_RATIO = 3
_MOST_SHOWN = 3
_MOST_FRACTIONS = 0.1
# What programs write where a number failed. These are shown however few rows hold them.
_HARMLESS = r"(?i)^([-+]?inf(inity)?|unknown|missing|error|undefined|invalid|tbd|#[\w/]+[!?]?)$"
_PLURALS = {"number": "numbers", "date": "dates", "time": "times", "boolean": "true or false"}


def vanished(a: Column, b: Table, relabelling: Relabelling) -> Check:
    """A column of A that B lacks. Only in JSON lines can chance do that, to a rare key."""
    p_value = 0.0
    if b.omits_empty_columns:
        empty = np.append(~a.filled.to_numpy(), np.ones(b.rows, bool))
        p_value = excess_in_b(empty, relabelling.faults)
    return Check(Sign("vanished", p_value, np.ones(b.rows, bool), (), "missing from B"))


def emptied(a: Column, b: Column, relabelling: Relabelling, *, compared: bool) -> Iterator[Check]:
    """A column with no value left in B; or, if it is not otherwise `compared`, with far fewer."""
    if not (a.values.has_nulls() or b.values.has_nulls()):
        return
    empty_a, empty_b = (~side.filled.to_numpy() for side in (a, b))
    share_a, share_b = empty_a.mean(), empty_b.mean()
    far_fewer = share_b > MATERIAL_RATIO * share_a or 1 - share_a > MATERIAL_RATIO * (1 - share_b)
    if share_a < share_b == 1:
        summary = "empty in B"
    elif far_fewer and not compared:
        summary = f"empty in {percent(share_b)} of B's rows, against {percent(share_a)} of A's"
    else:
        yield Check(None)
        return
    p_value = excess_in_b(np.append(empty_a, empty_b), relabelling.faults)
    yield Check(Sign("emptied", p_value, empty_b, (), summary))


def strays(a: Column, b: Column, relabelling: Relabelling) -> Iterator[Check]:
    """Cells of another type than their column's, such as `unknown` among numbers."""
    if a.strays is None and b.strays is None:
        return
    stray_a, stray_b = _stray_rows(a), _stray_rows(b)
    marked = np.append(stray_a, stray_b)
    values = _PLURALS.get(a.field.kind, "numbers")
    sign = None
    if is_mostly_stray(a) and not is_mostly_stray(b) and b.values.count():
        p_value = excess_in_b(~marked, relabelling.faults)
        sign = Sign("type", p_value, ~stray_b, (), f"holds {values} in B, but not in A")
    elif b.strays is not None and stray_b.mean() > MATERIAL_RATIO * stray_a.mean():
        p_value = excess_in_b(marked, relabelling.faults)
        if is_mostly_stray(b):
            sign = Sign("type", p_value, stray_b, (), f"holds {values} in A, but not in B")
        else:
            shown = showable(b.strays)
            such_as = f" such as {', '.join(map(quoted, shown))}" if shown else ""
            summary = (
                f"{percent(stray_b.mean())} of B's rows hold text{such_as} among the {values}, "
                f"first in data row {stray_b.argmax() + 1:,}"
            )
            sign = Sign("text", p_value, stray_b, shown, summary)
    yield Check(sign, float(all_in_b(int(marked.sum()), (len(stray_a), len(stray_b)))), BLATANT)


def fractions(a: Column, b: Column, relabelling: Relabelling) -> Iterator[Check]:
    """Numbers that were cast to integers; or a few fractions in a column of whole numbers."""
    whole_a, whole_b = a.field.spelling.integer, b.field.spelling.integer
    if a.field.kind != "number" or (whole_a and whole_b):
        return
    sign = None
    if whole_a != whole_b and a.values.count() and b.values.n_unique() > 2:
        in_a, in_b = ((side.values % 1 != 0).fill_null(False).to_numpy() for side in (a, b))
        marked = np.append(in_a, in_b)
        if whole_b and 2 * in_a.sum() > a.values.count():
            summary = "holds fractions in A, but only whole numbers in B"
            sign = Sign("type", excess_in_b(~marked, relabelling.faults), ~in_b, (), summary)
        # If most values became fractions, they were shifted or scaled, which has a size.
        elif whole_a and in_b.mean() < _MOST_FRACTIONS:
            summary = f"{percent(in_b.mean())} of B's rows hold fractions, and none of A's do"
            sign = Sign("fractions", excess_in_b(marked, relabelling.faults), in_b, (), summary)
    yield Check(sign)


def repeated(a: Column, b: Column) -> Iterator[Check]:
    """Identifiers that never repeat in A and do in B, as after a bad join or a double load."""
    ids_a, ids_b = a.values.drop_nulls(), b.values.drop_nulls()
    if ids_a.is_empty() or ids_b.n_unique() == len(ids_b) or ids_a.n_unique() < len(ids_a):
        yield Check(None)
        return
    counts = pl.concat([ids_a, ids_b]).unique_counts().to_numpy().astype(int)
    counts = counts[counts > 1]
    # The chance that A gets at most one row of each. These events are negatively associated, so
    # the product of their chances bounds that of all together.
    total = log_choose(len(ids_a) + len(ids_b), counts)
    none_or_one = np.logaddexp(
        log_choose(len(ids_b), counts), np.log(len(ids_a)) + log_choose(len(ids_b), counts - 1)
    )
    p_value = float(np.exp(np.sum(none_or_one - total)))
    rows = (~b.values.is_first_distinct() & b.values.is_not_null()).to_numpy()
    summary = f"{percent(rows.mean())} of B's rows repeat an identifier, and none of A's do"
    yield Check(Sign("repeated", p_value, rows, (), summary))


def _stray_rows(column: Column) -> Bool[np.ndarray, " rows"]:
    if column.strays is None:
        return np.zeros(len(column.values), bool)
    return column.strays.is_not_null().to_numpy()


def showable(cells: pl.Series) -> tuple[str, ...]:
    """The commonest strays. One that few rows hold may be a name that slipped a column."""
    counted = cells.drop_nulls().alias("cell").value_counts().sort("count", "cell", descending=True)
    distinct, counts = counted.head(100).get_columns()
    common = (counts >= FEWEST_SHARING) & ~has_personal_form(distinct) & ~is_full_name(distinct)
    return tuple(distinct.filter(common | distinct.str.contains(_HARMLESS)).head(_MOST_SHOWN))
