import copy
import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from discrepancy_core import extend
from discrepancy_plugins.monitor import Monitor, _averages

NAMES = ["price", "weight", "count", "version"]
FIXTURE = Path(__file__).with_name("layout-1") / "monitor.safetensors"


def orders(rows, rng):
    """A heavy tail, a column that follows it, ties, and a constant."""
    level, noise = rng.normal(size=(2, rows))
    return np.column_stack([np.exp(level), level + noise / 2, rng.poisson(1, rows), np.ones(rows)])


def changed_at(onset, rows, rng):
    stream = orders(rows, rng)
    stream[onset:, 1] += 1
    return stream


@pytest.fixture(scope="module")
def monitor():
    return Monitor(pd.DataFrame(orders(2000, np.random.default_rng(1)), columns=NAMES), 10**6)


def saved(monitor, folder):
    monitor.save(folder / "monitor")
    return (folder / "monitor").read_bytes()


def run_length(monitor, streams):
    alarms = [monitor.update(rows)[1].alarm for rows in streams]
    rows = sum(alarm or streams.shape[1] for alarm in alarms)
    return rows / max(len(alarms) - alarms.count(None), 1)


def test_averages_follow_their_recursion(rng):
    rows = rng.normal(size=(48, 3)).astype(np.float32)
    found = _averages.moving_averages(_averages.in_blocks(rows), np.zeros((5, 3), np.float32))
    for scale, memory in enumerate(_averages.MEMORIES):
        decay = np.exp(-1 / memory)
        expected = lfilter([np.sqrt(1 - decay**2)], [1, -decay], rows, axis=0)
        np.testing.assert_allclose(found[:, scale], expected, atol=1e-5)


def test_an_alarm_says_when_and_where(monitor, rng):
    stream = changed_at(1500, 1700, rng)
    _, status = monitor.update(stream)
    assert 1500 < status.alarm < 1530 and abs(status.onset - 1500) <= 3
    assert status.columns == ("weight",) and status.rows == 1700 and status.score > 1
    assert f"Alarm after {status.alarm:,} rows" in str(status)
    assert monitor.update(stream[: status.alarm - 1])[1].alarm is None


def constant_moves(rows, rng):
    rows[:, 3] += 1e-4
    return {"version"}


def value_sticks(rows, rng):
    rows[:, 2] = 1
    return {"count"}


def join_breaks(rows, rng):
    rng.shuffle(rows[:, 0])
    return {"price", "weight"}


def codes_appear(rows, rng):
    rows[::10, 1] = -999
    return {"weight"}


@pytest.mark.parametrize("change", [constant_moves, value_sticks, join_breaks, codes_appear])
def test_other_changes(monitor, change, rng):
    stream = orders(700, rng)
    columns = change(stream[300:], rng)
    _, status = monitor.update(stream)
    assert 300 < status.alarm < 500 and abs(status.onset - 300) < 30
    assert status.columns[0] in columns


def test_a_small_tight_cluster_is_found_sooner_than_its_mean_shows(monitor, rng):
    stream = orders(300, rng)
    stream[::10] = [1, 1.6, 3, 1]
    assert monitor.update(stream)[1].alarm < 150


def test_batching_changes_no_bit(monitor, rng, tmp_path):
    stream = changed_at(1100, 1203, rng)
    whole, status = monitor.update(stream)
    for pieces in (stream, np.split(stream, np.sort(rng.integers(1203, size=60)))):
        moved = monitor
        for piece in pieces:
            moved, found = moved.update(piece)
        assert found == status and status.alarm
        assert saved(moved, tmp_path) == saved(whole, tmp_path)


def test_it_is_immutable_and_keeps_no_callers_array(monitor, rng, tmp_path):
    before, rows = saved(monitor, tmp_path), orders(40, rng)
    moved, _ = monitor.update(rows)
    after = saved(moved, tmp_path)
    rows[:] = 0
    moved.update(rows)
    assert (saved(monitor, tmp_path), saved(moved, tmp_path)) == (before, after)
    assert saved(copy.deepcopy(moved).restart(), tmp_path) == before
    with pytest.raises(dataclasses.FrozenInstanceError):
        monitor.run_length = 5


def test_the_first_alarm_stays_and_the_score_recovers(monitor, rng):
    alarmed, first = monitor.update(changed_at(0, 30, rng))
    _, later = alarmed.update(orders(2000, rng))
    assert later.score < 1 < first.score
    assert later == dataclasses.replace(first, rows=2030, score=later.score)


def test_memory_is_constant(monitor, rng, tmp_path):
    sizes = [len(saved(monitor.update(orders(n, rng))[0], tmp_path)) for n in (1024, 20_480)]
    assert abs(sizes[1] - sizes[0]) < 200  # the header's digits


@pytest.mark.parametrize("stop", [0, 7, 1090, 1150])
def test_it_resumes_exactly(monitor, stop, rng, tmp_path):
    stream = changed_at(1085, 1200, rng)
    monitor.update(stream[:stop])[0].save(tmp_path / "state")
    resumed, status = Monitor.load(tmp_path / "state").update(stream[stop:])
    whole, expected = monitor.update(stream)
    assert status == expected and saved(resumed, tmp_path) == saved(whole, tmp_path)


def test_a_file_of_layout_1_goes_on(rng):
    """It was fitted to 2,000 `orders` for a run length of 10⁶, and has seen 100 more."""
    monitor = Monitor.load(FIXTURE)
    assert (monitor.run_length, monitor.status.rows, monitor.status.alarm) == (1e6, 100, None)
    _, status = monitor.update(changed_at(2000, 2100, rng))
    assert 2100 < status.alarm < 2130 and status.columns == ("weight",)


def test_bad_files_are_refused(tmp_path):
    path, whole = tmp_path / "state", FIXTURE.read_bytes()
    for content in (whole[:-9], whole[:-1] + bytes([whole[-1] ^ 1]), b"a,b\n1,2\n", b""):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            Monitor.load(path)
    for content, header, said in (("monitor", {"layout": 2}, "Upgrade"), ("model", {}, "a model")):
        extend.write_file(path, content, {}, header)
        with pytest.raises(ValueError, match=said):
            Monitor.load(path)


def test_rows_come_in_many_forms(monitor, rng):
    rows = orders(4, rng)
    frame = pd.DataFrame(rows, columns=NAMES)[NAMES[::-1]]
    expected = monitor.update(rows)[1]
    for form in (frame, rows.tolist(), frame.to_records(index=False)):
        assert monitor.update(form)[1] == expected
    for form in (rows[0], rows[0].tolist(), tuple(rows[0]), frame.iloc[0]):
        assert monitor.update(form)[1] == monitor.update(rows[:1])[1]
    for form in ([], rows[:0], frame[:0]):
        assert monitor.update(form)[1] == monitor.status


def test_bad_input_is_named(monitor, rng):
    rows = orders(60, rng)
    with pytest.raises(ValueError, match=r"shape \(3,\).*reference has \(4,\)"):
        monitor.update(rows[:, :3])
    with pytest.raises(ValueError, match=r"missing: \['price'\], extra: \['cost'\]"):
        monitor.update(pd.DataFrame(rows, columns=["cost", *NAMES[1:]]))
    with pytest.raises(ValueError, match="at least 50 rows"):
        Monitor(rows[:49])
    for asked in (0.05, np.inf, np.nan):
        with pytest.raises(ValueError, match="mean number of rows between"):
            Monitor(rows, asked)
    rows[7, 2] = np.nan
    with pytest.raises(ValueError, match="rows holds NaN at row 7, column 2"):
        monitor.update(rows)
    with pytest.raises(ValueError, match="reference holds NaN at row 7, column 2"):
        Monitor(rows)


@pytest.mark.slow
def test_units_offsets_and_the_key(rng):
    reference, stream = (rng.normal(size=(n, 2)).round(2) * 100 for n in (500, 300))
    reference, stream = reference.round(), (stream + 100 * (np.arange(300) > 99)[:, None]).round()
    plain = Monitor(reference, 1e5).update(stream)[1]
    for unit, offset in ((2.0**-80, 0), (2.0**80, 0), (1, 2.0**50)):
        moved = Monitor(reference * unit + offset, 1e5)
        assert moved.update(stream * unit + offset)[1] == plain
    assert plain.alarm and Monitor(reference, 1e5, key=1).update(stream)[1] != plain


@pytest.mark.slow
def test_a_constant_reference_and_single_values():
    monitor = Monitor(np.full(100, 0.1, np.float32))
    monitor, status = monitor.update(np.full(5000, 0.1))
    assert status.alarm is None
    for _ in range(10):
        monitor, status = monitor.update(1e-200)
    assert status.onset == 5000 and status.columns == (0,)


def cycle(rows, rng):
    return rng.normal(size=(rows, 2)) + 2 * np.sin(np.arange(rows) / 27)[:, None]


QUIET = {
    "normal": lambda rows, rng: rng.normal(size=(rows, 8)),
    "cauchy": lambda rows, rng: rng.standard_cauchy((rows, 3)),
    "flags": lambda rows, rng: rng.random((rows, 6)) < np.geomspace(0.001, 0.5, 6),
    "orders": orders,
    "series": lambda rows, rng: lfilter([1], [1, -0.8], rng.normal(size=(3, rows + 50))).T[50:],
    "cycle": cycle,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", QUIET)
def test_run_length(name, rng):
    draw = QUIET[name]
    streams = draw(60_000, rng).reshape(30, 2000, -1)
    lengths = [run_length(Monitor(draw(2000, rng), 500, key), streams) for key in range(3)]
    assert np.median(lengths) >= 400
    assert name in ("series", "cycle") or np.median(lengths) < 1500


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cauchy", "flags"])
def test_a_very_long_run_length_is_quiet_but_not_deaf(name, rng):
    monitor = Monitor(QUIET[name](2000, rng), 10**9)
    monitor, status = monitor.update(QUIET[name](1_000_000, rng))
    assert status.alarm is None
    assert monitor.update(QUIET[name](150, rng) + 2)[1].alarm


@pytest.mark.slow
def test_sorted_rows_are_no_series(rng):
    rows = rng.normal(size=(2000, 3))
    assert Monitor(rows[rows[:, 0].argsort()]).serial_memory == 1
    assert Monitor(rows + 3 * (np.arange(2000) < 900)[:, None]).serial_memory == 1


@pytest.mark.slow
def test_wide_rows_with_a_short_reference(rng):
    monitor = Monitor(rng.normal(size=(200, 20, 20)), 10**4)
    stream = rng.normal(size=(1100, 20, 20))
    stream[1000:, 3, 5] += 3
    _, status = monitor.update(stream)
    assert 1000 < status.alarm < 1030 and status.columns[0] == 65
