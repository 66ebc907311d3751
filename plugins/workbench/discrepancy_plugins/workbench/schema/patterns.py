"""The `strftime` pattern that a date or a time was written with, worked out from its parts.

A parser of single dates, such as dateutil's, would not do: it takes `1.5` and `May` for dates,
decides between day and month anew for each cell, and gives no pattern to write new dates with.
"""

import re

from ..io.options import DateOrder

_CLOCK = re.compile(
    r"(?<![\d/])(?P<hour>\d{1,2}):\d\d(?P<second>:\d\d(\.(?P<fraction>\d+))?)?"
    r"(?P<half> ?[AaPp][Mm])?(?![\d:])"
)
_COMPACT = {
    r"\d{8}": "%Y%m%d",
    r"\d{14}": "%Y%m%d%H%M%S",
    r"\d{8}T\d{4}": "%Y%m%dT%H%M",
    r"\d{8}T\d{6}": "%Y%m%dT%H%M%S",
    r"\d{8}T\d{6}\.\d+": "%Y%m%dT%H%M%S%.f",
    r"(19|20)\d{4}": "%Y%m",
}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NAMES = {
    **dict.fromkeys(_MONTHS, "%B"),
    **dict.fromkeys(_WEEKDAYS, "%A"),
    **{month[:3]: "%b" for month in _MONTHS},
    **{day[:3]: "%a" for day in _WEEKDAYS},
}
_ORDERS = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}
_CLOCK_MARK = "\0"


def time_pattern(cell: str) -> str | None:
    """The pattern of a time of day such as `08:59` or `1:05:30 PM`."""
    clock = _CLOCK.fullmatch(cell)
    return clock and _clock_pattern(clock)


def date_pattern(cell: str, order: DateOrder) -> str | None:
    """The pattern of a date or a timestamp. `order` decides only what the cell leaves open."""
    for shape, pattern in _COMPACT.items():
        if re.fullmatch(shape, cell):
            return pattern
    if "%" in cell:
        return None
    clock = _CLOCK.search(cell)
    day = cell[: clock.start()] + _CLOCK_MARK + cell[clock.end() :] if clock else cell
    parts: list[str] = re.findall(r"\d+|[^\W\d]+|\W", day)
    # A zone's abbreviation, the T of ISO 8601 and "at" stand for themselves beside a clock.
    words = [part for part in parts if part.isalpha() and part.lower() not in _NAMES]
    if any(not (clock and re.fullmatch("T|at|[A-Z]{2,4}T|UTC", word)) for word in words):
        return None
    named = [_NAMES.get(part.lower(), part) for part in parts]
    roles = _roles(day, [part for part in parts if part.isdigit()], {"%b", "%B"} & {*named}, order)
    if roles is None:
        return None
    remaining = iter(roles)
    pattern = "".join(_directive(next(remaining), n) if n.isdigit() else n for n in named)
    # ctime pads a day with a space.
    pattern = pattern.replace("  %-d", " %e")
    return pattern.replace(_CLOCK_MARK, _clock_pattern(clock)) if clock else pattern


def _roles(day: str, numbers: list[str], month_names: set[str], order: DateOrder) -> str | None:
    """Which of the day, the month and the year each number is, as letters such as `dmy`."""
    lengths = "".join("4" if len(n) == 4 else "2" if len(n) <= 2 else "?" for n in numbers)
    if month_names:
        spreadsheet_month = lengths == "2" and re.fullmatch(r"\w{3}-\d\d", day)
        return (
            "y"
            if spreadsheet_month
            else {"24": "dy", "22": "dy", "42": "yd", "4": "y"}.get(lengths)
        )
    if re.fullmatch(r"\d{4}[-/]\d\d|\d\d/\d{4}", day):
        return "ym" if lengths == "42" else "my"
    joined = re.search(r"\d+([-/.]) ?\d+\1 ?\d+", day)
    if joined is None:
        return None
    dotted = joined[1] == "."
    if lengths == "422":
        return "ymd"
    if lengths == "224" and order != "year-first":
        return "dmy" if dotted else _ORDERS[order]
    # Unpadded numbers between points are more often a version, such as 1.2.10.
    if lengths == "222" and len(numbers[-1]) == 2 and not (dotted and len(joined[0]) < 8):
        return "dmy" if dotted else _ORDERS[order]
    return None


def _directive(role: str, number: str) -> str:
    if role == "y":
        return "%Y" if len(number) == 4 else "%y"
    return f"%-{role}" if len(number) == 1 else f"%{role}"


def _clock_pattern(clock: re.Match[str]) -> str:
    pattern = _directive("I" if clock["half"] else "H", clock["hour"]) + ":%M"
    if clock["second"]:
        pattern += ":%S"
    if clock["fraction"]:
        digits = len(clock["fraction"])
        pattern += f"%.{digits}f" if digits in (3, 6, 9) else "%.f"
    if clock["half"]:
        pattern += clock["half"][:-2] + ("%p" if clock["half"].isupper() else "%P")
    return pattern
