"""Bounded divergences given by f alone, estimated from 10,000 rows a side, beside the truth."""

import jax.numpy as jnp
import numpy as np
from scipy import stats

import discrepancy_core as dc

F = {
    "Hellinger": lambda t: (t**0.5 - 1) ** 2 / 2,
    "Le Cam": lambda t: (t - 1) ** 2 / (2 * (t + 1)),
    "total variation": lambda t: abs(t - 1) / 2,
    "Jensen-Shannon": lambda t: (t * jnp.log(t) - (t + 1) * jnp.log((t + 1) / 2)) / 2,
}
normal = stats.multivariate_normal
PAIRS = {
    "shift in 4 dimensions": (normal(np.zeros(4)), normal(np.full(4, 0.8))),
    "scale in 2 dimensions": (normal(np.zeros(2)), normal(np.zeros(2), 6)),
    "opposite correlations": (normal(cov=[[1, 0.8], [0.8, 1]]), normal(cov=[[1, -0.8], [-0.8, 1]])),
    "heavy tails": (stats.t(2), stats.t(2, loc=2)),
    "overlapping intervals": (stats.uniform(0, 1), stats.uniform(0.4, 1)),
}

if __name__ == "__main__":
    print("| Estimate / truth | " + " | ".join(F) + " |\n" + "|---" * 5 + "|")
    rng = np.random.default_rng(0)
    for name, (p, q) in PAIRS.items():
        cells = []
        for f in F.values():
            divergence = dc.FDivergence(f)
            many, few = ([each.rvs(n, random_state=rng) for each in (p, q)] for n in (10**6, 10**4))
            truth = divergence.monte_carlo(p.logpdf, q.logpdf, *many).value
            cells.append(f"{dc.estimate(*few, divergence).value:.3f} / {truth:.3f}")
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
