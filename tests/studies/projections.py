"""One Gaussian fitted to a mixture through each f-GAN, beside the optimum by quadrature."""

import equinox as eqx
import jax
import numpy as np
from scipy import optimize, stats

import discrepancy_core as dc

PARTS = (0.33, -1.0, 0.25), (0.67, 2.0, 2**0.5)
F = {
    "kl": lambda t: t * np.log(t),
    "reverse-kl": lambda t: -np.log(t),
    "js": lambda t: (t * np.log(t) - (t + 1) * np.log((t + 1) / 2)) / 2,
    "jeffreys": lambda t: (t - 1) * np.log(t),
    "pearson": lambda t: (t - 1) ** 2,
    "hellinger": lambda t: (np.sqrt(t) - 1) ** 2 / 2,
}


def optimum(f):
    grid = np.linspace(-12, 16, 8001)
    p = sum(share * stats.norm.pdf(grid, mean, sd) for share, mean, sd in PARTS)

    def divergence(parameters):
        q = stats.norm.pdf(grid, *parameters)
        return np.trapezoid(q * f(p / q), grid)

    return optimize.minimize(divergence, [1.0, 1.8], method="Nelder-Mead").x


def fitted(name, seed):
    rng = np.random.default_rng(seed)
    shares, means, sds = np.array(PARTS).T
    which = rng.choice(2, 50_000, p=shares)
    gaussian = dc.Pushforward(eqx.nn.Linear(1, 1, key=jax.random.key(seed)), noise_size=1)
    fit = dc.fit(rng.normal(means[which], sds[which]), name, generator=gaussian, key=seed)
    samples = fit.sample(400_000)
    return np.array([samples.mean(), samples.std()])


if __name__ == "__main__":
    for name, f in F.items():
        best, found = optimum(f), np.array([fitted(name, seed) for seed in range(3)])
        error = np.abs(found - best).max()
        print(f"{name:12} best μ, σ {best.round(3)}, worst error of 3 fits {error:.3f}", flush=True)
