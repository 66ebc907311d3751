"""Ranking features by information, which sees what correlation misses."""

import numpy as np
from _shared import panels, save, size

import discrepancy_core as dc

rng = np.random.default_rng(0)
straight, bent, spread, idle, noise = rng.normal(size=(5, size(5000, 600)))
target = 0.6 * straight + bent**2 + 0.5 * np.exp(spread) * noise
features = {"straight": straight, "U-shaped": bent, "sets the noise": spread, "idle": idle}

found = {name: dc.mutual_information(each, target, "mi") for name, each in features.items()}
names = sorted(found, key=lambda name: found[name].value)
for name in reversed(names):
    print(f"{name:15} {found[name]}")

information, correlation = panels(2)
information.barh(names, [found[name].value for name in names])
information.set(xlabel="mutual information, nats")
correlation.barh(
    names, [abs(np.corrcoef(features[name], target)[0, 1]) for name in names], color="0.6"
)
correlation.set(xlabel="size of the correlation", yticklabels=[], yticks=range(len(names)))
save(information, "rank_features")
