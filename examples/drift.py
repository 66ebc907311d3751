"""Drift in a table of orders: the app's deliveries slow down, and a broken join cuts a tie."""

import numpy as np
import polars as pl
from _shared import panels, save

from discrepancy_plugins.workbench import compare

rng = np.random.default_rng(0)


def orders(first_id: int, rows: int = 3000) -> pl.DataFrame:
    weight = rng.lognormal(0, 0.5, rows)
    return pl.DataFrame(
        {
            "order_id": first_id + np.arange(rows),
            "weight": weight.round(2),
            "postage": (2 + 3 * weight + rng.normal(0, 0.8, rows)).round(2),
            "days": rng.gamma(6, 0.5, rows).round(1),
            "channel": rng.choice(["web", "app", "phone"], rows, p=[0.6, 0.3, 0.1]),
        }
    )


march = orders(0)
delay = 1.5 * (pl.col("channel") == "app")
april = orders(3000).with_columns(pl.col("days") + delay, pl.col("postage").shuffle(0))
result = compare(march, april)
print(result)
result.save_report("out/drift.html", ("March", "April"))

moved, cut = panels(2)
column, pair = result.changed[0], result.relationship_results[0]
first, second = pair.names
for table, month in ((march, "March"), (april, "April")):
    moved.hist(table[column.name], np.arange(0.05, 10, 0.3), alpha=0.55, label=month)
    cut.plot(table[first][:700], table[second][:700], ".", markersize=3)
moved.set(title=f"{column.name}: {column.summary}")
cut.set(title=pair.summary, xlabel=first, ylabel=second)
save(moved, "drift")
