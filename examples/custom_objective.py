"""An objective that no plugin has: Le Cam's divergence, with a penalty on the critic's slope."""

import numpy as np
from _shared import panels, save, size

import discrepancy_core as dc

le_cam = dc.Objective(
    dc.FDivergence(lambda t: (t - 1) ** 2 / (2 * (t + 1))),
    constraints=(dc.GradientPenalty(0.01, target=0.0, at="real"),),
)

rng = np.random.default_rng(0)
angles = rng.uniform(0, 2 * np.pi, 4000)
ring = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.06, (4000, 2))
samples = dc.fit(ring, le_cam, steps=size(4000, 20)).sample(1000)
print("What is left:", dc.estimate(ring, samples, size(le_cam, dc.method("energy"))))

axes = panels()
axes.plot(*ring[:1000].T, ".", markersize=3, color="0.75", label="data")
axes.plot(*samples.T, ".", markersize=3, label="generated")
axes.set(aspect="equal")
save(axes, "custom_objective")
