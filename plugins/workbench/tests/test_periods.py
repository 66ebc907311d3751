"""Two good months pass, whatever their dates; what else the dates say is still compared."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from discrepancy_plugins.workbench import compare


def month(number, *, hour=9, delay=3, rows=1500):
    rng = np.random.default_rng(number)
    seconds = 86_400 * rng.integers(30, size=rows) + 3600 * (hour + 3 * rng.random(rows))
    ordered = np.datetime64(f"2026-{number:02}-01", "ms") + seconds.astype(int).astype("m8[s]")
    return pl.DataFrame(
        {
            "ordered": ordered,
            "delivered": ordered + (86_400 * rng.exponential(delay, rows)).astype("m8[s]"),
            "born": pl.Series(rng.integers(-9000, 12_000, rows)).cast(pl.Date),
            "price": rng.lognormal(size=rows),
        }
    )


@pytest.mark.parametrize("delay", [3, 20])
def test_two_good_months_pass_and_their_ranges_are_reported(delay):
    a, b = month(3, delay=delay), month(4, delay=delay)
    result = compare(a, b)
    assert not result.fails() and [each.name for each in result.columns] == ["born", "price"]
    period = next(each for each in result.periods if each.name == "ordered")
    assert period.b == (str(b["ordered"].min()), str(b["ordered"].max()))
    assert period.b[0] in str(result)


@pytest.mark.parametrize(
    "spelling",
    [
        pl.col("ordered").dt.date().alias("day"),
        pl.col("ordered").dt.strftime("%Y-%m").alias("month"),
        pl.col("ordered").dt.strftime("%B").alias("label"),
        pl.col("ordered").dt.month().alias("month"),
        pl.col("ordered").dt.strftime("%Y%m%d").cast(int).alias("partition"),
        pl.col("ordered").dt.epoch("s").alias("created_at"),
    ],
)
def test_a_period_however_it_is_written(spelling):
    result = compare(*(month(n).select("price", spelling) for n in (3, 4)))
    assert not result.fails() and len(result.periods) == 1


def test_slower_deliveries_and_later_hours_are_found():
    [slower] = compare(month(3), month(4, delay=5)).changed[:1]
    assert slower.name == "delivered (days after ordered)"
    assert slower.effect_size == pytest.approx(2, abs=0.4)
    later = compare(month(3), month(4, hour=18)).changed[0]
    assert later.name == "ordered (time of day)" and later.effect_size == pytest.approx(9, abs=0.2)


def test_times_of_day_that_move_from_morning_to_evening():
    a, b = (
        month(n, hour=hour).select(at=pl.col("ordered").dt.strftime("%H:%M"))
        for n, hour in ((3, 8), (4, 19))
    )
    [column] = compare(a, b).changed
    assert (column.unit, column.effect_size) == ("hours", pytest.approx(11, abs=0.2))


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("born", pl.col("born").dt.offset_by("100y")),
        ("ordered", pl.when(pl.col("price") > 9).then(datetime(1970, 1, 1)).otherwise("ordered")),
        ("ordered", pl.when(pl.col("price") < 3).then("ordered")),
        ("ordered", pl.lit(date(1970, 1, 1))),
    ],
)
def test_broken_dates_are_not_taken_for_another_period(name, broken):
    result = compare(month(3), month(4).with_columns(broken.alias(name)))
    assert result.fails(min_effect=0.2)
    assert name in [each.column for each in result.findings] + [
        each.name for each in result.changed
    ]


def test_a_period_is_compared_on_request():
    assert compare(month(3), month(4), columns=["ordered"]).changed[0].name == "ordered"
