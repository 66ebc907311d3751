"""From two tables to all their signals, and the reasons why some columns give few."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from ..io.options import Options
from ..schema.coded import Coded
from ..schema.fields import DAY, HOUR, UNUSED, Column, Table
from ..schema.tables import THREADS
from .of_cells import duplicates, of_cells, row_counts
from .of_labels import Labels
from .of_numbers import Numbers
from .of_pairs import balances, correlations, rows_to_read
from .restating import Calendar
from .signals import Signal
from .timeline import Timeline

_RESTATES = "the time, restated"


@dataclass(frozen=True)
class _Measured:
    """What one column gives, and why its values are not followed if they are not."""

    signals: list[Signal]
    features: list[Float[np.ndarray, " rows"]] = field(default_factory=list)
    set_aside: str | None = None


def measure(
    past: Table, new: Table, time: Collection[str], timeline: Timeline, options: Options
) -> tuple[list[Signal], dict[str, str]]:
    """The signals, of which the first counts the rows; and each column set aside, with the reason.

    `time` has the keys of the columns that hold the time.
    """
    calendar = Calendar.of(timeline)
    rows = rows_to_read(timeline)

    def measured(key: str) -> _Measured:
        before, after = past.columns[key], new.columns.get(key)
        signals = list(of_cells(timeline, before, after))
        if after is None:
            return _Measured(signals)
        if before.field.kind in UNUSED:
            return _Measured(signals, set_aside=UNUSED[before.field.kind])
        if not options.chose(key) and calendar.is_restated_by(before, after):
            return _Measured(signals, set_aside=_RESTATES)
        column = _along(timeline, before, after)
        if column is None:
            return _Measured(signals, set_aside=_RESTATES)
        features = [each.astype(np.float32) for each in column.features(rows)]
        return _Measured([*signals, *column.signals()], features)

    keys = sorted(key for key in past.columns if key not in time)
    with ThreadPoolExecutor(THREADS) as pool:
        columns = dict(zip(keys, pool.map(measured, keys), strict=True))
    names = {key: past.columns[key].field.name for key in keys}
    own = [signal for each in columns.values() for signal in each.signals]
    features = np.array([feature for each in columns.values() for feature in each.features])
    of_feature = [names[key] for key, each in columns.items() for _ in each.features]
    compared = [
        (past.columns[key], new.columns[key])
        for key, each in columns.items()
        if key in new.columns and each.set_aside != _RESTATES
    ]
    signals = [
        row_counts(timeline),
        *duplicates(timeline, compared),
        *own,
        *correlations(timeline, rows, features, of_feature),
        *balances(timeline, [each for each in own if each.kind == "level"]),
    ]
    set_aside = {names[key]: each.set_aside for key, each in columns.items() if each.set_aside}
    for key in sorted(new.columns.keys() - past.columns.keys()):
        set_aside[new.columns[key].field.name] = f"only in {new.name}"
    return signals, set_aside


def _along(timeline: Timeline, past: Column, new: Column) -> Labels | Numbers | None:
    """The column along the timeline. `None` if it is the rows' own time again."""
    kind = past.field.kind
    if kind not in ("number", "date", "time"):
        return Labels(timeline, Coded.of(past, new))
    values = timeline.arranged(past.values, new.values).to_numpy()
    if kind == "number":
        return Numbers(timeline, past.field, values, "")
    if kind == "time":
        return Numbers(timeline, past.field, values / HOUR, "hours after midnight")
    # Dates move on with the rows' time, as deliveries do with orders, or stay, as births do.
    delays = (values - timeline.seconds) / DAY
    known = np.flatnonzero(~np.isnan(values[: timeline.past_rows]))
    if len(known) == 0:
        return Numbers(timeline, past.field, delays, "days after the row's time")
    width_of_delays, width_of_dates = (
        np.ptp(np.quantile(each[known], [0.05, 0.95])) for each in (delays, values / DAY)
    )
    if width_of_dates == 0:
        return Numbers(timeline, past.field, values / DAY, "days since 1970")
    if width_of_delays == 0:
        return None
    return Numbers(timeline, past.field, delays, "days after the row's time")
