"""Each column is read as the kind that it is, however its values are written."""

from datetime import UTC, date, datetime, timedelta, timezone
from email.utils import format_datetime

import pandas as pd
import polars as pl
import pytest

from discrepancy_plugins.workbench.io.options import Options
from discrepancy_plugins.workbench.schema.decoding import spelled
from discrepancy_plugins.workbench.schema.tables import read_tables

MOMENTS = [datetime(2024, 3, 1, 10, 15, tzinfo=UTC) + n * timedelta(37, 4271) for n in range(30)]
INDIA = timezone(timedelta(hours=5, minutes=30))


def column(cells, name="x", **options):
    frame = cells if isinstance(cells, pd.DataFrame) else pl.DataFrame({name: cells})
    [table] = read_tables({"a": frame}, Options(**options))
    [found] = table.columns.values()
    return found


@pytest.mark.parametrize(
    "write",
    [
        datetime.ctime,
        format_datetime,
        datetime.isoformat,
        lambda it: it.astimezone(INDIA).isoformat(),
        lambda it: it.astimezone(INDIA).strftime("%d/%b/%Y:%H:%M:%S %z"),
        lambda it: it.strftime("%Y%m%dT%H%M%S"),
        lambda it: it.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        lambda it: it.strftime("%d.%m.%Y %H:%M:%S"),
        lambda it: it.strftime("%B %d, %Y at %I:%M:%S %p"),
        lambda it: f"{it.month}/{it.day}/{it.year} {it.hour}:{it:%M:%S}",
    ],
)
def test_timestamps_are_read_and_written_back(write):
    cells = list(map(write, MOMENTS))
    found = column(cells)
    assert found.values.to_list() == [each.timestamp() for each in MOMENTS]
    assert spelled(found.field, found.values).to_list() == cells


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1970-01", "1970-02"], "date", [0, 31 * 86_400]),
        (["Jan-70", "Feb-70"], "date", [0, 31 * 86_400]),
        (["1st January 1970", "2nd January 1970"], "date", [0, 86_400]),
        (["01-JAN-70", "02-JAN-70"], "date", [0, 86_400]),
        ([19700101, 19700102, 19700201], "date", [0, 86_400, 31 * 86_400]),
        (["08:59", "1:05:30 PM"], "time", [32_340, 47_130]),
        (["USD 12.50", "USD 1,000.00"], "number", [12.5, 1000]),
        (["12,50 €", "1.000,00 €"], "number", [12.5, 1000]),
        ([f"{n} kg" for n in range(10)], "number", list(range(10))),
        (["7.3%", "(2%)"], "number", [0.073, -0.02]),
        (["1.5", "***", "2.5"], "number", [1.5, None, 2.5]),
        (["Yes", "no", "NA"], "boolean", [1, 0, None]),
        (["00501", "80331"], "code", ["00501", "80331"]),
        (["007", *map(str, range(20))], "number", [7, *range(20)]),
        ([0, *range(19700101, 19700121)], "date", [None, *range(0, 20 * 86_400, 86_400)]),
        (["ZA", "NA", ""], "category", ["ZA", "NA", None]),
        (["red", "NA", "?"], "category", ["red", None, "?"]),
        (["1", "2", "3+"], "category", ["1", "2", "3+"]),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
    ],
)
def test_kinds(cells, kind, values):
    found = column(cells)
    assert (found.field.kind, found.values.to_list()) == (kind, values)


@pytest.mark.parametrize(
    ("name", "years"),
    [("birth_date", (1930, 1935)), ("x", (1935, 2006)), ("x", (1995, 2029)), ("due", (2027, 2057))],
)
def test_years_of_two_digits_get_the_century_that_fits(name, years):
    days = [date(year, 1 + year % 12, 13 + year % 15) for year in range(*years)]
    found = column([f"{day:%d/%m/%y}" for day in days], name)
    assert found.values.to_list() == [(day - date(1970, 1, 1)).total_seconds() for day in days]


def test_a_year_that_comes_first_is_not_taken_for_a_day():
    cells = [f"24-03-{day:02}" for day in range(1, 29)]
    with pytest.raises(ValueError, match="--dates year-first"):
        column(cells)
    assert (
        column(cells, dates="year-first").values[0] == datetime(2024, 3, 1, tzinfo=UTC).timestamp()
    )


@pytest.mark.parametrize("dtype", ["int64", "Int64", "uint64", "object", "category"])
def test_large_integers_stay_exact(dtype):
    numbers = [2**53 + n for n in (0, 1, 2)]
    frame = pd.DataFrame({"x": pd.Series(numbers).astype(dtype)})
    for options in ({}, {"group": "x"}, {"categories": ["x"]}):
        assert column(frame, **options).values.to_list() == list(map(str, numbers))


def test_pandas_periods_zones_and_lists():
    months = pd.DataFrame({"x": pd.period_range("1970-01", periods=2, freq="M")})
    assert column(months).values.to_list() == [0, 31 * 86_400]
    for zone in ("Europe/Paris", INDIA):
        zoned = pd.DataFrame({"x": pd.to_datetime(MOMENTS).tz_convert(zone)})
        assert column(zoned).values.to_list() == [each.timestamp() for each in MOMENTS]
    assert column(pd.DataFrame({"x": [[1], [2, 3], None]})).field.kind == "nested"


def test_what_one_table_shows_settles_the_other():
    frames = {
        "a": pl.DataFrame({"day": ["13/01/1970", "14/01/1970"], "zip": ["00501", "80331"]}),
        "b": pl.DataFrame({"day": ["02/01/1970", "03/01/1970"], "zip": [501, 80331]}),
    }
    _, b = read_tables(frames, Options())
    assert b.columns["day"].values.to_list() == [86_400, 172_800]
    assert b.columns["zip"].values.to_list() == ["00501", "80331"] and len(b.notes) == 2
