import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from discrepancy_plugins.workbench import watch
from discrepancy_plugins.workbench.cli.main import main
from discrepancy_plugins.workbench.watch.kalman import Dynamics, State

pytestmark = pytest.mark.filterwarnings("error")

START = datetime(2024, 1, 1)  # a Monday
DAY = (pl.col("at").dt.date() - START.date()).dt.total_days()


def orders(days, rows=60, seed=0, persistence=0.0, trend=0.0):
    """Weekends have half the rows at higher prices, and every day has a price level of its own."""
    rng = np.random.default_rng(seed)
    weekend = np.arange(days) % 7 > 4
    day = np.repeat(np.arange(days), rng.poisson(rows * np.where(weekend, 0.5, 1)))
    own = rng.normal(0, 0.2, days)
    for place in range(1, days):
        own[place] = persistence * own[place - 1] + np.sqrt(1 - persistence**2) * own[place]
    weight = rng.normal(10, 1, len(day))
    seconds = np.sort(day + rng.random(len(day))) * 86_400
    return pl.DataFrame(
        {
            "at": np.datetime64(START, "us") + (seconds * 1e6).astype("timedelta64[us]"),
            "id": [f"o-{seed}-{each:07}" for each in range(len(day))],
            "price": 20 + (own + 2 * weekend)[day] + trend * day + rng.normal(size=len(day)),
            "weight": weight,
            "postage": weight + rng.normal(0, 0.4, len(day)),
            "items": rng.poisson(5, len(day)),
            "channel": rng.choice(["web", "app", "phone"], len(day), p=[0.5, 0.3, 0.2]),
        }
    )


def split(table, day):
    return table.filter(day > DAY), table.filter(day <= DAY)


def on(day, name, value):
    return pl.when(day == DAY).then(value).otherwise(name).alias(name)


def some(every):
    return pl.int_range(pl.len()) % every == 0


def kinds(period):
    return [each.kind for each in (*period.findings, *period.changes)]


def test_each_fault_is_named_on_its_day():
    past, new = split(orders(112, rows=120), 70)
    price, items = pl.col("price"), pl.col("items")
    faults = {
        71: ("price", price + 3, "level"),
        73: ("weight", pl.col("weight") * 2.2, "level"),
        77: ("price", pl.lit(20.5), "stuck"),
        79: ("price", pl.when(some(20)).then(-999).otherwise(price), "placeholder"),
        81: ("price", pl.when(some(50)).then(price * 2).otherwise(price), "wild"),
        84: ("channel", pl.when(some(8)).then(pl.lit("fax")).otherwise("channel"), "unseen"),
        86: ("items", pl.when(some(4)).then(None).otherwise(items), "emptied"),
        88: ("items", items + 0.5 * some(15), "fractions"),
        91: ("id", pl.when(some(5)).then(pl.lit("o-1")).otherwise("id"), "repeated"),
        93: ("price", pl.when(some(8)).then(20.25).otherwise(price), "placeholder"),
        95: ("items", pl.when(some(15)).then(pl.lit("unknown")).otherwise(items), "text"),
    }
    for day, (name, value, _) in faults.items():
        new = new.with_columns(on(day, name, value))
    new = new.with_columns(on(98, "postage", pl.col("postage").shuffle(0).over(DAY)))
    new = pl.concat([new.filter(DAY != 100, (DAY != 102) | some(3)), new.filter(DAY == 105)])
    periods = dict(enumerate(watch(past, new, time="at").periods, 70))

    assert [each.period for each in periods.values()] == [
        str((START + timedelta(day)).date()) for day in range(70, 112)
    ]
    for day, (name, _, kind) in faults.items():
        assert (periods[day].columns[0], kinds(periods[day])[0]) == (name, kind), day
    assert periods[79].findings[0].values == (-999,)
    assert periods[84].findings[0].values == ("fax",)
    assert set(periods[98].columns[:2]) == {"weight", "postage"}
    assert (periods[100].rows, kinds(periods[100])) == (0, ["missing"])
    assert "half-empty" in kinds(periods[102])
    assert "duplicates" in kinds(periods[105])
    sound = periods.keys() - {*faults, 98, 100, 102, 105}
    assert sum(periods[day].alarm for day in sound) <= 5  # of 27


@pytest.mark.slow
@pytest.mark.parametrize(
    ("days", "level", "settings"),
    [
        (21, 0.05, {}),
        (60, 0.05, {"persistence": 0.8}),
        (60, 0.05, {"trend": 0.05}),
        (60, 0.2, {}),
        (200, 0.01, {}),
    ],
)
def test_ordinary_days_alarm_at_the_level(days, level, settings):
    alarms = [
        each.alarm
        for seed in range(30)
        for each in watch(
            *split(orders(days + 70, seed=seed, **settings), days), time="at", level=level
        ).periods
    ]
    assert level / 2 < np.mean(alarms) < 1.7 * level


def test_a_weekday_at_weekend_prices_alarms_and_a_lasting_shift_stays_up():
    past, new = split(orders(91), 56)
    new = new.with_columns(on(58, "price", pl.col("price") + 2))
    new = new.with_columns(pl.col("items") + 4 * (DAY >= 70))
    periods = watch(past, new, time="at").periods
    assert periods[2].columns[0] == "price"
    assert all(each.columns[0] == "items" for each in periods[14:])


def test_a_lasting_shift_stays_up_in_a_series_with_weather_of_its_own(rng):
    shocks = rng.standard_t(6, 430)
    pressure = np.convolve(shocks, 0.7 ** np.arange(30))[:430]  # its sd is 1.7
    days = np.arange(430)
    table = pl.DataFrame(
        {"at": np.datetime64(START.date()) + days, "x": pressure + 13 * (days >= 410)}
    )
    assert all(each.alarm for each in watch(*split(table, 400), time="at").periods[10:])


def test_bad_days_in_the_past_hide_nothing():
    table = orders(70).filter(DAY != 30)
    for day in (10, 24, 58):
        table = table.with_columns(on(day, "price", pl.col("price") * 100))
    table = table.with_columns(on(60, "price", pl.col("price") + 2)).filter(DAY != 64)
    periods = watch(*split(table, 56), time="at").periods
    assert periods[2].columns[0] == periods[4].columns[0] == "price"
    assert periods[8].alarm


def test_closed_weekends_are_ordinary_and_a_closed_tuesday_is_not():
    table = orders(56).filter(pl.col("at").dt.weekday() < 6, DAY != 43)
    periods = watch(*split(table, 35), time="at").periods
    assert [n for n, each in enumerate(periods, 35) if each.alarm and not each.rows] == [43]


def test_a_wrong_time_zone_shows_in_a_column_with_a_daily_course():
    hour = pl.col("at").dt.hour() + 8 * (DAY == 30)
    table = orders(32).with_columns(pl.col("price") + 2 * (hour * np.pi / 12).sin())
    period = watch(*split(table, 28), time="at").periods[2]
    assert (period.columns[0], kinds(period)[0]) == ("price", "relationship")


def test_one_row_a_day_with_a_season(rng):
    days = np.arange(1200)
    heat = 10 * np.sin(2 * np.pi * days / 365.25) + rng.normal(size=1200)
    demand = 3 * heat + rng.normal(0, 0.3, 1200)
    wind = rng.normal(size=1200)
    wind[1110] += 8
    wind[1131:1137] = wind[1130]
    demand[1150] += 4
    dates = np.datetime64(START.date()) + days
    table = pl.DataFrame({"at": dates, "heat": heat, "demand": demand, "wind": wind})
    periods = dict(
        enumerate(watch(*split(table.filter(DAY != 1170), 1100), time="at").periods, 1100)
    )
    assert periods[1110].columns[0] == "wind"
    assert "frozen" in kinds(periods[1136])
    assert set(periods[1150].columns) == {"heat", "demand"}
    assert kinds(periods[1170]) == ["missing"]
    assert sum(each.alarm for each in periods.values()) < 20


def test_columns_that_restate_the_time_are_set_aside():
    at = pl.col("at").dt
    restating = {
        "year": at.year(),
        "mm": at.month(),
        "d": at.day(),
        "local hour": at.offset_by("-5h").dt.hour(),
        "month name": at.strftime("%B"),
        "month_sin": at.month().sin(),
        "date": at.date(),
        "t": pl.int_range(pl.len()) * 0.5,
    }
    table = orders(77).with_columns(**restating, rare=some(60) * pl.col("items"))
    result = watch(*split(table, 49), time="at")
    assert result.set_aside.keys() == {*restating, "id"}
    assert restating.keys().isdisjoint(name for each in result.periods for name in each.columns)


@pytest.mark.slow
def test_the_time_may_come_in_parts_and_rows_in_any_order():
    table = orders(42).with_columns(pl.col("at").dt.truncate("1h")).drop("id")
    expected = watch(*split(table, 35), time="at")
    at = pl.col("at").dt
    for parts in (
        {"y": at.year(), "m": at.month(), "d": at.day(), "h": at.hour()},
        {"date": at.date(), "clock": at.time()},
        {"unix": at.epoch("ms")},
    ):
        sides = (each.with_columns(**parts).drop("at").reverse() for each in split(table, 35))
        found = watch(*sides, time=list(parts))
        assert [(it.period, it.rows) for it in found.periods] == [
            (it.period, it.rows) for it in expected.periods
        ]
        assert [it.score for it in found.periods] == pytest.approx(
            [it.score for it in expected.periods], abs=0.05
        )


def test_rows_with_no_sound_time_are_left_out():
    past, new = split(orders(42), 35)
    wild = pl.Series([None, datetime(1970, 1, 1), datetime(9999, 12, 31), datetime(2042, 2, 7)])
    result = watch(past, pl.concat([new, new.head(4).with_columns(at=wild)]), time="at")
    assert len(result.periods) == 7
    assert "left out 4 rows" in " ".join(result.notes)


def test_a_week_that_is_cut_off_is_not_half_empty():
    table = orders(7 * 33 + 2, rows=30)
    result = watch(*split(table, 7 * 30 + 4), time="at", every="week")
    assert [each.partial for each in result.periods] == [True, False, False, True]
    assert not result.periods[0].alarm and not result.periods[-1].alarm


@pytest.mark.slow
def test_a_gap_has_no_missing_periods_and_an_overlap_is_not_learned():
    table = orders(70)
    assert len(watch(table.filter(DAY < 35), table.filter(DAY >= 63), time="at").periods) == 7
    table = table.with_columns(pl.col("price") + 3 * (DAY >= 56))
    result = watch(table, table.filter(DAY >= 56), time="at")
    assert len(result.past) == 56
    assert all(each.columns[0] == "price" for each in result.periods)


@pytest.mark.parametrize("written", [False, True])
def test_periods_follow_the_wall_clock_through_daylight_saving(rng, written):
    ends = datetime(2024, 9, 29, 22, tzinfo=UTC), datetime(2024, 10, 29, 22, 30, tzinfo=UTC)
    at = pl.datetime_range(*ends, "30m", eager=True).dt.convert_time_zone("Europe/Berlin")
    table = pl.DataFrame({"at": at.dt.to_string("%FT%T%:z") if written else at})
    table = table.with_columns(x=rng.normal(size=len(at)))
    past, new = table[: 26 * 48], table[26 * 48 :]
    days = watch(past, new, time="at").periods
    assert [(each.period, each.rows) for each in days[:2]] == [
        ("2024-10-26", 48),
        ("2024-10-27", 50),
    ]
    assert "rows" not in kinds(days[1])
    hours = watch(past, new, time="at", every="hour").periods
    assert [each.period for each in hours[26:28]] == [
        "2024-10-27T02:00+02:00",
        "2024-10-27T02:00+01:00",
    ]
    assert {each.rows for each in hours} == {2}


def test_a_vanished_column_alarms_every_day_and_a_new_one_never():
    past, new = split(orders(31), 28)
    result = watch(past, new.rename({"price": "cost"}), time="at")
    assert all(kinds(each)[0] == "vanished" and "price" in each.columns for each in result.periods)
    assert result.set_aside["cost"] == "only in new"


@pytest.mark.parametrize(
    ("days", "settings", "message"),
    [
        (10, {}, "has 10 days with rows, and at least 20 are needed"),
        (30, {"level": 0.01}, "at least 100 are needed"),
        (30, {"every": "month"}, "1 month with rows, and at least 20"),
        (30, {"every": "year"}, "every is one of"),
        (30, {"time": "price"}, "no dates in price"),
        (30, {"time": "att"}, "Did you mean 'at'"),
    ],
)
def test_errors_say_what_is_needed(days, settings, message):
    with pytest.raises(ValueError, match=message):
        watch(*split(orders(days + 2, rows=9), days), **{"time": "at"} | settings)


def test_no_personal_value_is_shown(tmp_path, rng):
    table = orders(35).with_columns(
        email=pl.format("user{}@example.com", pl.col("items")),
        account=4_711_000_123 + 1_000_003 * pl.int_range(pl.len()).mod(15),
    )
    table = table.with_columns(
        on(30, "channel", pl.lit("jane.doe@example.com")),
        on(31, "account", pl.lit(4_711_000_123)),
        on(32, "email", None),
    )
    result = watch(*split(table, 28), time="at")
    assert result.periods[2].columns[0] == "channel"
    result.save_report(tmp_path / "report.html")
    shown = str(result) + json.dumps(result.as_dict()) + (tmp_path / "report.html").read_text()
    assert not any(each in shown for each in ("example.com", "4711", "4,711"))


@pytest.mark.parametrize("odd", [np.inf, np.nan, np.finfo(float).max, 0.0])
def test_values_at_the_edge_of_floating_point(tmp_path, odd):
    table = orders(24, rows=20).with_columns(on(22, "price", odd), always=pl.lit(odd))
    result = watch(*split(table, 21), time="at")
    assert result.periods[1].columns[0] == "price"
    result.save_report(tmp_path / "report.html")


def test_the_command(tmp_path, capsys):
    past, new = split(orders(31).filter(DAY != 29), 28)
    past.write_csv(tmp_path / "past.csv")
    new.write_parquet(tmp_path / "new.parquet")
    command = ["watch", str(tmp_path / "past.csv"), str(tmp_path / "new.parquet"), "--time", "at"]
    assert main([*command, "--every", "day", "--json", "--columns", "price"]) == 0
    missing = json.loads(capsys.readouterr().out)["periods"][1]
    assert missing.items() >= {"period": "2024-01-30", "rows": 0, "alarm": True}.items()
    assert missing["columns"] == []
    assert main([*command, "--every", "week"]) == 2
    assert main([*command, "--fail"]) == 1


@pytest.mark.slow
def test_the_command_does_not_import_jax(tmp_path):
    paths = [str(tmp_path / name) for name in ("past.csv", "new.csv")]
    for table, path in zip(split(orders(31).filter(DAY != 29), 28), paths, strict=True):
        table.write_csv(path)
    command = ["watch", *paths, "--time", "at"]
    script = (
        "import sys; from discrepancy_plugins.workbench.cli.main import main;"
        "sys.exit(main() + 10 * ('jax' in sys.modules))"
    )
    report = ["--fail", "--report", str(tmp_path / "report.html")]
    assert subprocess.run([sys.executable, "-c", script, *command, *report]).returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize("width", [340, 1400])
def test_the_page_leads_with_the_alarm_and_keeps_text_as_text(tmp_path, browser_page, width):
    name = '<img src=x onerror="window.ran=1">' + "long" * 20
    table = orders(42).with_columns(pl.col("price") + 5 * (DAY >= 38)).rename({"price": name})
    result = watch(*split(table, 35), time="at")
    result.save_report(path := tmp_path / "report.html", ("<script>", "b"))
    browser_page.set_viewport_size({"width": width, "height": 800})
    browser_page.goto(path.as_uri())
    assert browser_page.inner_text("h1") == f"{len(result.alarms)} of 7 days alarm."
    link = browser_page.locator("#first a").first
    assert link.inner_text() == browser_page.inner_text(f"{link.get_attribute('href')} h3") == name
    assert browser_page.locator("#quiet figure").first.is_hidden()
    headings = browser_page.locator("figure h3").all_text_contents()
    assert {name, "weight", "postage", "items", "channel"} <= set(headings)
    assert browser_page.locator("script, img").count() == 0
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= width
    assert "<html" not in result._repr_html_()


def test_the_filter_agrees_with_the_joint_normal_distribution(rng):
    noise, disturbance, persistence, wander, slope, bend, level = 0.5, 2, 0.7, 0.1, 0.3, 0.05, 4
    t = np.arange(9)
    bends = (t[:, None] - t[None, 1:]).clip(0)
    covariance = level + wander * np.minimum.outer(t, t) + slope * np.outer(t, t)
    covariance += bend * bends @ bends.T + noise * np.eye(9)
    covariance += disturbance * persistence ** np.abs(np.subtract.outer(t, t))
    values, seen = rng.normal(size=9), [0, 1, 2, 5, 6]
    gains = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, 8])

    dynamics = Dynamics(*np.array([noise, disturbance, persistence, wander, slope, bend])[:, None])
    state = State.before(dynamics, np.array([level]))
    for place in range(8):
        used = np.array([place in seen])
        state = state.given(values[place] - state.mean, state.variance + noise, used).later(
            dynamics
        )
    assert state.mean == pytest.approx(gains @ values[seen])
    assert state.variance + noise == pytest.approx(covariance[8, 8] - gains @ covariance[seen, 8])


@pytest.mark.parametrize(("sales", "alarm"), [(100.0, False), (170.0, True)])
def test_the_new_table_may_be_one_row(tmp_path, sales, alarm):
    values = np.append(np.random.default_rng(0).normal(100, 5, 90).round(1), sales)
    table = pl.DataFrame({"date": np.datetime64("2026-01-05") + np.arange(91), "sales": values})
    table[90:].write_csv(tmp_path / "today.csv")
    [today] = watch(table[:90], tmp_path / "today.csv", time="date").periods
    assert (today.rows, today.alarm) == (1, alarm)
