"""Whether two tables differ, and where."""

from collections.abc import Sequence
from typing import Any, Literal

from ._options import Options
from ._results import Comparison


def compare(
    a: Any,
    b: Any,
    *,
    key: Any = 0,
    level: float = 0.05,
    group: str | None = None,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    decimal: Literal[".", ","] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    sheet: str | None = None,
) -> Comparison:
    """Test whether two tables differ. Columns match by name, in any order or case.

    Args:
        a: The path of a CSV, TSV, Parquet, xlsx or npy file, a pandas or Polars data frame, or
            a NumPy array.
        b: The same.
        key: A JAX key or an integer.
        level: The p-value up to which a change counts as significant.
        group: A column that says which rows belong together, such as those of one user.
        columns: The columns to compare, even if they look like identifiers; by default all.
        ignore: Columns to leave out.
        categories: Columns to read as categories, though they look like numbers or dates.
        decimal: The decimal mark, for files where it is ambiguous.
        dates: The order of day and month, for files where it is ambiguous.
        sheet: The sheet to read, for workbooks with several.
    """
    if not 0 < level < 1:
        raise ValueError(f"level is a chance above 0 and below 1, such as 0.05, not {level}.")
    # Imported late, so that the command's --help stays instant.
    from ._matching import read_both
    from ._verdict import verdict

    options = Options(ignore, categories, decimal, dates, sheet, columns, group)
    return verdict(read_both(a, b, options), level, key)
