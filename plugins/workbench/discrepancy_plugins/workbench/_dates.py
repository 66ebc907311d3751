"""Dates as people write them, as seconds since 1970."""

import polars as pl

_PLAIN = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%B %d, %Y",
    "%B %d %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %b %y",
]
_ORDERED = {
    order: [mark.join([*parts, year]) for mark in marks for year in ("%Y", "%y")]
    for order, parts, marks in (
        ("day-first", ("%d", "%m"), "/.-"),
        ("month-first", ("%m", "%d"), "/-"),
    )
}
_TIMES = ["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z", " %H:%M%#z"]
_LOOKS_LIKE = (
    r"^(\d{1,4}[-/. ](\d{1,2}|[[:alpha:]]{3,9})[-/. ]\d{1,4}|[[:alpha:]]{3,9} \d{1,2},? \d{4})"
)
_YEAR_1000 = -30_610_224_000


def read_dates(cells: pl.Series) -> dict[str, pl.Series]:
    """The cells under each order of day and month, null where they are not dates that way."""
    blank = cells.clear(len(cells)).cast(pl.Float64)
    if cells.str.contains(_LOOKS_LIKE).sum() * 2 <= cells.count():
        return dict.fromkeys(_ORDERED, blank)
    cells = cells.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r" ?(Z|UTC)$", "+00:00")
    plain = _fill(blank, cells, _PLAIN)
    return {order: _fill(plain, cells, formats) for order, formats in _ORDERED.items()}


def from_serials(days: pl.Series) -> pl.Series:
    """Spreadsheets count days from 30 December 1899."""
    return ((days - 25_569) * 86_400).round()


def _fill(found: pl.Series, cells: pl.Series, days: list[str]) -> pl.Series:
    for spelling in (day + time for day in days for time in _TIMES):
        waiting = cells.filter(found.is_null() & cells.is_not_null())
        if waiting.is_empty():
            break
        # Trying a spread of cells first spares most spellings a pass over the column.
        if _seconds(waiting.gather_every(len(waiting) // 200 + 1), spelling).count():
            found = found.fill_null(_seconds(cells, spelling))
    return found


def _seconds(cells: pl.Series, spelling: str) -> pl.Series:
    seconds = cells.str.to_datetime(spelling, time_unit="us", strict=False).dt.epoch("us") / 1e6
    # %Y would read a year of two digits as one in the first century.
    return pl.select(pl.when(seconds >= _YEAR_1000).then(seconds)).to_series()
