"""Axes are marked at round values, and marks lie where the axes say."""

from datetime import UTC, datetime

import numpy as np
import pytest

from discrepancy_plugins.workbench.report.charts import Mark
from discrepancy_plugins.workbench.report.scales import Scale


def seconds(*moment):
    return datetime(*moment, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("low", "high", "measure", "labels"),
    [
        (0.05, 0.45, "number", "0.1|0.2|0.3|0.4"),
        (-1.5e6, 2.5e6, "number", "-1M|0|1M|2M"),
        (0, 0.35, "share", "0%|10%|20%|30%"),
        (0, 2, "count", "0|1|2"),
        (seconds(2026, 3, 1), seconds(2026, 3, 25), "date", "2 Mar|9 Mar|16 Mar|23 Mar"),
        (seconds(2026, 1, 20), seconds(2026, 5, 9), "date", "Feb|Mar|Apr|May"),
        (seconds(1948, 6, 1), seconds(1985, 1, 1), "date", "1950|1960|1970|1980"),
        (5 * 3600, 19 * 3600, "time", "06:00|09:00|12:00|15:00|18:00"),
    ],
)
def test_ticks_are_round(low, high, measure, labels):
    assert "|".join(each.label for each in Scale.between(low, high, "", measure).ticks) == labels


@pytest.mark.parametrize(
    "values", [[], [0], [7, 7], [np.nan, 1], [1e-300, 2e-300], [-1e308, 1e308]]
)
def test_any_values_get_an_axis(values):
    ticks = Scale.linear(values, "").ticks
    assert ticks and all(0 <= each.place <= 100 for each in ticks)


def test_a_line_follows_its_axes_and_breaks_at_a_gap():
    across, up = Scale.through([0, 1, 10, 100, 1000], ""), Scale.between(0, 4, "")
    line = Mark("line", "a", [0, 1, 10, 100], [0, 1, np.nan, 4])
    assert line.path(across, up) == "M0 100L25 75h0M75 0h0"
