"""Two ways in which a critic misleads: it overshoots on its own rows, or is too weak to see."""

import equinox as eqx
import jax
import numpy as np
from _shared import panels, save, size

import discrepancy_core as dc

rng = np.random.default_rng(0)
left, right = panels(2)

counts = size([100, 300, 1000, 3000, 10_000], [100])
found = [
    dc.estimate(rng.normal(0.25, size=(n, 16)), rng.normal(size=(n, 16)), "js") for n in counts
]
left.semilogx(
    counts, [each.diagnostics["training_score"] for each in found], "o-", label="on its own rows"
)
left.semilogx(counts, [each.value for each in found], "o-", label="held out")
left.set(xlabel="rows a side", ylabel="Jensen-Shannon, nats", title="A critic overshoots")

# Equal means and unequal spreads: no straight line tells them apart.
x, y = rng.normal(0, [[[1]], [[3]]], size=(2, size(3000, 100), 2))
critics = {"linear": eqx.nn.Linear(2, "scalar", key=jax.random.key(0)), "network": None}
scores = [dc.estimate(x, y, "js", critic=each).value for each in critics.values()]
right.bar_label(right.bar(list(critics), scores), fmt="%.2f")
right.set(title="A weak critic scores zero")
save(left, "critics")
