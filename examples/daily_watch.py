"""Orders day by day: weekends and slow growth are ordinary; a lost day and pounds for kilos not."""

import numpy as np
import polars as pl
from _shared import panels, save

from discrepancy_plugins.workbench import watch

DAYS, PAST = 112, 70
rng = np.random.default_rng(0)
weekend = np.arange(DAYS) % 7 > 4
day = np.repeat(np.arange(DAYS), rng.poisson(np.where(weekend, 120, 300)))
usual_weight = 0.002 * np.arange(DAYS) + 0.3 * weekend + rng.normal(0, 0.04, DAYS)
orders = pl.DataFrame(
    {
        "date": np.datetime64("2026-01-05") + day,
        "weight": rng.lognormal(usual_weight[day], 0.5) * np.where(day >= 104, 2.2, 1),
        "channel": rng.choice(["web", "app", "phone"], len(day), p=[0.6, 0.3, 0.1]),
    }
)

past, new = orders.filter(day < PAST), orders.filter((day >= PAST) & (day != 85))
result = watch(past, new, time="date", every="day")
print(result)
result.save_report("out/daily_watch.html", ("ten weeks", "the next six"))

days = np.arange(DAYS)
rows, weight = panels(2)
for axes, columns in ((rows, ()), (weight, ("weight",))):
    track = next(each for each in result.tracks if each.columns == columns)
    axes.fill_between(days[7:], track.low[7:], track.high[7:], color="0.88", label="ordinary")
    axes.plot(days, track.values)
    axes.plot(days[track.alarms], track.values[track.alarms], "o", color="C3", label="alarm")
    axes.axvline(PAST - 0.5, color="0.5", linestyle=":")
    axes.set(xlabel="day", ylabel=" ".join([*columns, track.measure]))
save(rows, "daily_watch")
