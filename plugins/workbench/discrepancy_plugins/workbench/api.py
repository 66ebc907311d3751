"""`compare`, which joins reading, judging and reporting."""

from typing import Unpack

import discrepancy_core as dc

from .compare.grouping import Grouping, find_grouping
from .compare.matching import read_both
from .compare.verdict import judge
from .io.options import Options, ReadingOptions
from .io.source import Source
from .report.comparison import Comparison

# The tests of how columns go together need some millions of shuffles to get this far.
_LOWEST_LEVEL = 1e-6


def compare(
    a: Source,
    b: Source,
    *,
    key: "dc.Seed" = 0,
    level: float = 0.05,
    group: str | None = None,
    independent: bool = False,
    **options: Unpack[ReadingOptions],
) -> Comparison:
    """Test whether two tables differ, say where, and check the second for signs of breakage.

    Columns match by name, in any order or case.

    Args:
        a: The reference: the path of a file or of a folder of Parquet parts, a pandas or Polars
            data frame, an Arrow table or a NumPy array.
        b: The table to check, likewise.
        key: A JAX key or an integer.
        level: The p-value up to which a change counts as significant.
        group: A column that says which rows belong together, such as those of one user. Without
            it, a series, repeated rows or a repeating identifier are noticed and grouped.
        independent: Take every row as independent, whatever the rows show.

    Keyword Args:
        columns (Sequence[str]): The only columns to compare, whatever they look like.
        ignore (Sequence[str]): Columns to leave out.
        keep (Sequence[str]): Columns to compare and to show, though they look like identifiers,
            personal data or the period that a table covers.
        categories (Sequence[str]): Columns to read as categories, though they look like numbers
            or dates.
        decimal (str): `"."` or `","`, for files where the decimal mark is ambiguous.
        dates (str): `"day-first"`, `"month-first"` or `"year-first"`, likewise.
        sheet (str): The sheet to read, for workbooks with several.
        header (bool): Whether the files have a header, where that is ambiguous.
        encoding (str): That of text files, where it is not detected rightly.

    Returns:
        The p-value, the findings, how each column and each relationship changed, and the
        segments in which a change is concentrated.

    Raises:
        ValueError: A table cannot be read in one way, or has too few rows or groups for any
            change to reach `level`.
    """
    if not _LOWEST_LEVEL <= level < 1:
        raise ValueError(
            f"level is a chance such as 0.05, below 1 and at least {_LOWEST_LEVEL:g}, which is as "
            f"far as the tests reach; not {level:g}."
        )
    if independent and group is not None:
        raise ValueError("Rows are either independent or in groups. Give only one of the two.")
    settings = Options(group=group, **options)
    tables = read_both(a, b, settings)
    grouping = Grouping(tables.groups)
    if group is None and not independent:
        tables, grouping = find_grouping(tables, settings)
    return Comparison(**vars(judge(tables, grouping, level, key)))
