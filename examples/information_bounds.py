"""Even with the perfect critic, MINE grows noisy and InfoNCE stops at log K."""

import jax
import jax.numpy as jnp
import numpy as np
from _shared import panels, save, size
from jaxtyping import Array, Float, Scalar

import discrepancy_core as dc

BATCH, COLUMNS = 64, 10
truths = np.linspace(0.5, 9, size(18, 3))
x, noise = np.random.default_rng(0).normal(size=(2, size(300, 10), BATCH, COLUMNS))


def on_each_batch(name: str, correlation: Scalar) -> Float[Array, " batches"]:
    def log_ratio(a: Float[Array, " columns"], b: Float[Array, " columns"]) -> Scalar:
        conditional = jax.scipy.stats.norm.logpdf(b, correlation * a, jnp.sqrt(1 - correlation**2))
        return (conditional - jax.scipy.stats.norm.logpdf(b)).sum()

    y = correlation * x + jnp.sqrt(1 - correlation**2) * noise
    return jax.vmap(lambda a, b: dc.method(name).value(a, b, critic=log_ratio))(x, y)


axes = panels()
axes.plot(truths, truths, color="0.6", label="the truth")
axes.axhline(np.log(BATCH), color="0.6", linestyle=":", label=f"log {BATCH}")
for name in ("mine", "infonce"):
    read = jax.jit(on_each_batch, static_argnums=0)
    values = [read(name, np.sqrt(-np.expm1(-2 * truth / COLUMNS))) for truth in truths]
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], axis=1)
    (line,) = axes.plot(truths, middle, label=f"{name}, 90% of batches")
    axes.fill_between(truths, low, high, color=line.get_color(), alpha=0.2)
axes.set(xlabel="mutual information, nats", ylabel="value on one batch")
save(axes, "information_bounds")
