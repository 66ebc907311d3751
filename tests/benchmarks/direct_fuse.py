"""The peer of the many-kernel tests: MMD-FUSE from its definition, a whole Gram matrix a kernel."""

import jax
import jax.numpy as jnp


@jax.jit
def p_value(x, y, permutations=2000):
    pooled, n, m = jnp.concatenate([x, y]), len(x), len(y)
    observed = jnp.arange(n + m) < n
    shuffled = jax.random.permutation(
        jax.random.key(0), jnp.tile(observed, (permutations, 1)), 1, True
    )
    u = jnp.vstack([observed, shuffled]).T.astype(float)
    pairs = min(n, m) * (min(n, m) - 1)

    def score(gram):
        gram = gram * (1 - jnp.eye(n + m))
        within_x, of_x = (u * (gram @ u)).sum(axis=0), gram.sum(axis=0) @ u
        within_y = gram.sum() - 2 * of_x + within_x
        value = (
            within_x / (n * (n - 1)) + within_y / (m * (m - 1)) - 2 * (of_x - within_x) / (n * m)
        )
        return pairs * value / jnp.sqrt((gram**2).sum() / pairs)

    def family(order, profile):
        distances = jax.lax.map(lambda row: jnp.linalg.norm(pooled - row, order, axis=1), pooled)
        low, high = jnp.quantile(distances[jnp.triu_indices(n + m, 1)], jnp.array([0.05, 0.95]))
        return jax.lax.map(
            lambda h: score(profile(distances / h)), jnp.linspace(low / 2, 2 * high, 10)
        )

    scores = [
        family(2, lambda r: jnp.exp(-(r**2) / 2)),
        family(1, lambda r: jnp.exp(-(2**0.5) * r)),
    ]
    statistics = jax.nn.logsumexp(jnp.concatenate(scores), axis=0)
    return (statistics >= statistics[0]).mean()
