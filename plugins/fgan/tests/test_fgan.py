import equinox as eqx
import jax
import numpy as np
import pytest

import discrepancy_core as dc


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "best"), [("kl", (1.0100, 1.8304)), ("reverse-kl", (1.5841, 1.6294))]
)
def test_one_gaussian_settles_where_its_divergence_is_least(name, best):
    """The optima are by quadrature, as in tests/studies/projections.py."""
    rng = np.random.default_rng(7)
    data = np.where(
        rng.random(50_000) < 0.33, rng.normal(-1, 0.25, 50_000), rng.normal(2, 2**0.5, 50_000)
    )
    gaussian = dc.Pushforward(eqx.nn.Linear(1, 1, key=jax.random.key(7)), noise_size=1)
    samples = dc.fit(data, name, generator=gaussian).sample(100_000)
    assert (samples.mean(), samples.std()) == pytest.approx(best, abs=0.1)
