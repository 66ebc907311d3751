import equinox as eqx
import jax
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

import discrepancy_core as dc


@pytest.mark.slow
def test_wgan_gp_covers_both_modes():
    rng = np.random.default_rng(1)
    data = rng.normal(rng.choice([2, 8], 4000), 0.5)
    samples = dc.fit(data, "wgan-gp", steps=2000).sample(4000)
    for centre in (2, 8):
        assert 0.35 <= np.mean(np.abs(samples - centre) < 1.5) <= 0.65


def shifted(shift, rows=3000):
    """Normal samples of standard deviation 50, whose W1 is the length of the shift."""
    rng = np.random.default_rng(0)
    return rng.normal(0, 50, (rows, 2)), rng.normal(shift, 50, (rows, 2))


@pytest.mark.parametrize("name", ["wgan-gp", "wgan-sn"])
def test_a_shift_is_measured_in_the_units_of_the_data(name):
    found = dc.estimate(*shifted([30, 40]), name)
    standard_error = 50 * np.sqrt(2 / 3000)
    assert found.value == pytest.approx(50, abs=3 * standard_error)
    assert (found.kind, found.unit) == ("estimate", "data units")


def test_a_clipped_network_reads_a_third_of_w1_in_any_units():
    x, y = shifted([30, 40])
    found = dc.estimate(x, y, "wgan")
    # The median for clipped critics in the results of Korotin et al.'s W1 benchmark.
    assert found.value / 50 == pytest.approx(0.34, abs=0.1)
    assert (found.kind, found.unit) == ("estimate", "data units")
    assert dc.estimate(1024 * x, 1024 * y, "wgan").value == pytest.approx(1024 * found.value)


def test_a_clipped_linear_critic_ends_in_a_corner_of_its_box():
    """The best weights are ±clip, so it reads ‖shift‖₁/√2 where W1 is ‖shift‖₂, here 103."""
    critic = eqx.nn.Linear(2, "scalar", key=jax.random.key(0))
    found = dc.estimate(*shifted([100, -25], rows=12_000), "wgan", critic=critic)
    standard_error = 50 * np.sqrt(2 / 12_000)
    assert found.value == pytest.approx(125 / np.sqrt(2), abs=3 * standard_error)


@pytest.mark.slow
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


@pytest.mark.parametrize("irrelevant", [0, pytest.param(6, marks=pytest.mark.slow)])
def test_the_certified_network_learns_what_no_linear_or_radial_critic_can(irrelevant):
    """P has clusters at ±(1, 1) and Q at ±(1, -1), all of standard deviation σ.

    Negating the smaller coordinate takes P to Q at a cost of 2·E min(|a|, |b|) = 2(1 - σ/√π). The
    1-Lipschitz critic sign(ab)·min(|a|, |b|) scores the same, so that is W1.
    """
    rng, sigma, rows = np.random.default_rng(0), 0.1, 3000
    truth = 2 * (1 - sigma / np.sqrt(np.pi))

    def clusters(centre):
        centres = np.pad(rng.choice([-1, 1], (rows, 1)) * centre, ((0, 0), (0, irrelevant)))
        return rng.normal(centres, sigma)

    x, y = clusters([1, 1]), clusters([1, -1])
    best_linear = np.linalg.norm(x.mean(axis=0) - y.mean(axis=0))
    grid = np.mgrid[-3:3:25j, -3:3:25j].reshape(2, -1).T
    apexes = np.pad(grid, ((0, 0), (0, irrelevant)))
    best_radial = np.abs(cdist(apexes, x).mean(axis=1) - cdist(apexes, y).mean(axis=1)).max()
    assert max(best_linear, best_radial) < truth / 3

    found = dc.estimate(x, y, "wgan-certified")
    assert found.value == pytest.approx(truth, rel=0.02)
    assert found.interval[0] <= truth and found.kind == "lower-bound"
