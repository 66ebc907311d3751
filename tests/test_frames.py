"""A frame's index, names and units of time mean what its owner takes them to mean."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_core._data.reading import read_paired

START = 1_700_000_000  # seconds since 1970
SECONDS = np.array([0, 1.5, 86_400.25])
DURATIONS = np.array([0, 1500, 86_400_250], "timedelta64[ms]")
TIMES = np.datetime64(START, "s") + DURATIONS
NUMBERS = [1, 2, 3]


def series(index):
    """Each value is its own label, so that a wrong pairing shows."""
    return pd.Series(index, index=index, dtype=float)


def test_pairs_follow_the_index(rng):
    x = pd.DataFrame(rng.normal(size=(300, 1)), index=[f"id{row}" for row in range(300)])
    y = x[0] + rng.normal(size=300)
    found = dc.mutual_information(x, y.sort_values(), "ksg")
    assert found == dc.mutual_information(x.to_numpy(), y.to_numpy(), "ksg")
    assert found.value == pytest.approx(np.log(2) / 2, abs=0.1)


def test_a_shuffled_default_index_is_followed_with_a_warning():
    with pytest.warns(UserWarning, match="paired by index"):
        _, y = read_paired(series([0, 1, 2]), series([2, 0, 1]))
    assert y.values.ravel().tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("of_x", "of_y"),
    [([7, 7, 3], [7, 7, 3]), ([2, 5, 9], [0, 1, 2]), ([0, 1, 2], [4, 4, 6])],
    ids=["equal with repeats", "filtered beside reset", "reset beside sorted ids"],
)
def test_indexes_that_leave_no_doubt_go_by_position(of_x, of_y):
    assert read_paired(series(of_x), series(of_y))[1].values.ravel().tolist() == of_y


@pytest.mark.parametrize(
    ("of_x", "of_y"),
    [([7, 7, 3], [3, 7, 7]), ([9, 2, 5], [0, 1, 2]), ([1, 2, 3], [2, 3, 4])],
    ids=["repeats in another order", "shuffled beside reset", "other labels"],
)
def test_a_pairing_in_doubt_is_refused(of_x, of_y):
    with pytest.raises(ValueError, match=r"in doubt.*to_numpy"):
        dc.independence_test(series(of_x), series(of_y), "ksg")


def test_weights_and_groups_follow_the_index():
    x = series([1, 3, 4])
    weighted, _ = extend.read_pair(x, x, weights=(x[::-1], None))
    assert weighted.mass.tolist() == [1 / 8, 3 / 8, 4 / 8]
    p, q = extend.read_pair(x, x, groups=(x, x[::-1]))
    assert p.groups.tolist() == q.groups.tolist()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_matched_by_name_or_refused(frame):
    x = frame({"a": [1, 2], "b": [3, 4]})
    _, y = extend.read_pair(x, frame({"b": [7, 8], "a": [5, 6]}))
    assert y.values.tolist() == [[5, 7], [6, 8]]
    with pytest.raises(ValueError, match="same columns"):
        dc.two_sample_test(x, frame({"c": [1, 2], "d": [3, 4]}), "energy")


@pytest.mark.parametrize("column", [np.array, list, tuple, pd.Series, pl.Series])
def test_a_tuple_of_columns_is_refused(column):
    columns = column(NUMBERS), column(NUMBERS)
    with pytest.raises(TypeError, match="column_stack"):
        dc.estimate(columns, columns, "energy")
    with pytest.raises(TypeError, match="column_stack"):
        dc.fit(columns, "energy")


def test_rows_in_tuples_are_still_rows():
    assert extend.read_values((1, 2, 3), "x").shape == (3, 1)
    assert extend.read_values(tuple(zip(NUMBERS, NUMBERS, strict=True)), "x").shape == (3, 2)
    with pytest.raises(TypeError, match="column_stack"):
        extend.read_values([pd.Series(NUMBERS)] * 2, "x")


def tables(unit):
    columns = {"n": NUMBERS, "t": TIMES.astype(f"M8[{unit}]"), "d": DURATIONS.astype(f"m8[{unit}]")}
    in_pandas = pd.DataFrame(columns)
    zoned = in_pandas.assign(t=in_pandas.t.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    in_polars = pl.from_pandas(zoned)
    return [
        in_pandas,
        zoned,
        zoned.astype(object),
        zoned.convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame(columns),
        in_polars,
        in_polars.rows(),
        pa.table(columns),
        pa.Table.from_pandas(zoned),
        np.rec.fromarrays(list(columns.values()), names=list(columns)),
    ]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_times_are_seconds_in_every_unit_and_zone(unit):
    expected = np.column_stack([NUMBERS, START + SECONDS, SECONDS])
    for table in tables(unit):
        np.testing.assert_array_equal(extend.read_values(table, "x"), expected)


def test_dates_and_times_of_day_are_seconds_too():
    days = [datetime.date(1969, 12, 31), datetime.date(1970, 1, 3)]
    table = pl.DataFrame({"day": days, "hour": [datetime.time(1), datetime.time(0, 2)]})
    assert extend.read_values(table, "x").tolist() == [[-86_400, 3600], [172_800, 120]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_missing_time_is_refused(frame):
    table = frame({"n": [1, 2], "t": [datetime.datetime(2020, 1, 1), None]})
    with pytest.raises(ValueError, match=r"row 1, column 1 \('t'\)"):
        extend.read_values(table, "x")


def test_times_as_groups_are_alike_in_two_units():
    p, q = extend.read_pair(NUMBERS, NUMBERS, groups=(TIMES, TIMES.astype("M8[ns]")))
    assert p.groups.tolist() == q.groups.tolist()
