"""Ranking features by information, which sees what correlation misses, and by what each adds."""

import numpy as np
import polars as pl
from _shared import panels, save, size

from discrepancy_plugins.workbench import rank_columns

rng = np.random.default_rng(0)
straight, bent, spread, idle, blur, noise = rng.normal(size=(6, size(5000, 600)))
target = straight + bent**2 + 0.5 * np.exp(spread) * noise
features = {"straight": straight, "U-shaped": bent, "sets the noise": spread, "idle": idle}
features["near-copy"] = straight + 0.2 * blur

ranking = rank_columns(pl.DataFrame({**features, "target": target}), "target", stepwise=True)
print(ranking)

columns, names = ranking.columns[::-1], ranking.names[::-1]
correlation, alone, added = panels(3)
sizes = [abs(np.corrcoef(features[name], target)[0, 1]) for name in names]
correlation.barh(names, sizes, color="0.6")
correlation.set(xlabel="size of the correlation")
alone.barh(names, [each.alone.value for each in columns if each.alone])
alone.set(xlabel="information alone, nats", yticks=[])
added.barh(names, [each.estimate.value for each in columns])
added.set(xlabel="what it adds to those above, nats", yticks=[])
save(added, "rank_features")
