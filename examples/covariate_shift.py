"""Importance weights: fit a model for inputs that have moved, before their labels are known."""

import numpy as np
from _shared import panels, save, size

from discrepancy_plugins.ratio import density_ratio

rng = np.random.default_rng(0)
old, new = rng.normal(0, 1, size(3000, 400)), rng.normal(1.2, 0.5, size(1000, 200))
labels = np.sin(1.5 * old) + rng.normal(0, 0.2, len(old))

ratio = density_ratio(new, old)  # its weights make the second sample stand for the first
print(ratio)

axes, line = panels(), np.linspace(-1, 2.6)
axes.plot(old[:600], labels[:600], ".", markersize=2, color="0.7", label="old, labelled rows")
axes.plot(new[:300], np.full(len(new[:300]), -1.6), "|", color="0.2", alpha=0.3, label="new inputs")
for name, weights in (("plain", np.ones(len(old))), ("weighted", ratio.weights)):
    model = np.polynomial.Polynomial.fit(old, labels, 1, w=weights**0.5)
    error = np.mean((model(new) - np.sin(1.5 * new)) ** 2)
    axes.plot(line, model(line), label=f"{name} line: error {error:.2f} on new")
save(axes, "covariate_shift")
