import numpy as np
import pytest
from scipy import stats

import discrepancy_core as dc


def test_wgan_gp_covers_both_modes():
    rng = np.random.default_rng(1)
    data = rng.normal(rng.choice([2, 8], 4000), 0.5)
    samples = dc.fit(data, "wgan-gp", steps=2000).sample(4000)
    for centre in (2, 8):
        assert 0.35 <= np.mean(np.abs(samples - centre) < 1.5) <= 0.65


@pytest.mark.parametrize("name", ["wgan", "wgan-gp", "wgan-sn"])
def test_a_shift_is_measured_in_the_units_of_the_data(name):
    rng = np.random.default_rng(0)
    found = dc.estimate(rng.normal(0, 50, (3000, 2)), rng.normal([30, 40], 50, (3000, 2)), name)
    # A clipped critic is known to reach only about a third of W1.
    assert (0.2 if name == "wgan" else 0.85) <= found.value / 50 <= 1.15
    assert (found.kind, found.unit) == ("estimate", "data units")


@pytest.mark.parametrize("change", ["shift", "scale", "fold"])
def test_the_certified_bound_is_nearly_tight(change):
    x, z = np.random.default_rng(0).normal(size=(2, 6000, 8))
    y, truth = {
        "shift": (z + 8**-0.5, 1),
        "scale": (1.5 * z, 0.5 * stats.chi(8).mean()),
        "fold": (z + np.sign(z) * np.eye(8)[0], 1),
    }[change]
    found = dc.estimate(1e3 * x, 1e3 * y, "wgan-certified")
    assert 0.9 <= found.value / (1e3 * truth) <= 1.05
    assert found.interval[0] <= 1e3 * truth and found.kind == "lower-bound"
    assert found.diagnostics["slope_bound"] == pytest.approx(1, abs=1e-4)
