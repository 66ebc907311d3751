"""One Gaussian cannot match two modes. KL covers both; reverse KL picks one."""

import equinox as eqx
import jax
import numpy as np
import optax
from _shared import panels, save, size

import discrepancy_core as dc

rng = np.random.default_rng(0)
data = rng.normal(rng.choice([-2.5, 2.5], 5000, p=[0.35, 0.65]), 0.6)
start = eqx.nn.Linear(1, 1, key=jax.random.key(0))
start = eqx.tree_at(
    lambda it: (it.weight, it.bias), start, (0 * start.weight + 0.6, np.ones(1, "f") / 2)
)

axes, bins = panels(), np.linspace(-7, 7, 80)
axes.hist(data, bins, density=True, color="0.85", label="data")
for name, divergence in (("KL", dc.KL()), ("reverse KL", dc.ReverseKL())):
    # The default blur would merge the modes, and hide the choice between them.
    objective = dc.Objective(divergence, recipe=dc.Recipe(noise=None, width=32))
    fit = dc.fit(
        data,
        objective,
        generator=dc.Pushforward(start, noise_size=1),
        generator_optimiser=optax.adam(3e-3),
        steps=size(2500, 20),
    )
    samples = fit.sample(50_000)
    print(f"{name}: mean {samples.mean():.2f}, standard deviation {samples.std():.2f}")
    axes.hist(samples, bins, density=True, histtype="step", linewidth=2, label=name)
save(axes, "mode_seeking")
