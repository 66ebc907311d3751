import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

import discrepancy_core as dc
from discrepancy_plugins.transport._problem import Limits

SCALING = runpy.run_path(str(Path(__file__).parent / "studies/scaling.py"))
pytestmark = pytest.mark.skipif(
    len(jax.devices("cpu")) != 4, reason="Set JAX_NUM_CPU_DEVICES=4, as `nox -s devices` does."
)


@pytest.fixture
def mesh():
    return jax.make_mesh((2, 2), ("data", "model"), devices=jax.devices("cpu"))


@pytest.fixture
def samples(rng):
    """No size here divides by four."""
    return rng.normal(size=(201, 2)), rng.normal(0.3, size=(163, 2))


@pytest.mark.parametrize("name", ["mmd", "sinkhorn", "sliced-wasserstein"])
def test_values_without_a_critic_are_the_same(name, samples, mesh):
    alone, spread = (dc.estimate(*samples, name, mesh=each) for each in (None, mesh))
    np.testing.assert_allclose(
        [spread.value, *spread.interval], [alone.value, *alone.interval], 1e-4
    )


@pytest.mark.parametrize("name", ["energy", "mmd-fuse", "mmd-adaptive", "sliced-wasserstein"])
def test_tests_are_the_same(name, samples, mesh):
    alone, spread = (
        dc.two_sample_test(*samples, name, permutations=98, mesh=m) for m in (None, mesh)
    )
    assert spread.p_value == alone.p_value
    assert spread.statistic == pytest.approx(alone.statistic, rel=1e-3)


def test_sinkhorn_is_the_same_when_its_kernel_is_not_kept(samples, mesh, monkeypatch):
    p, q = (each[:37] for each in samples)
    alone = dc.estimate(p, q, "sinkhorn").value
    monkeypatch.setattr("discrepancy_plugins.transport._problem._limits", lambda: Limits(200, 0))
    assert dc.estimate(p, q, "sinkhorn", mesh=mesh).value == pytest.approx(alone, rel=1e-3)


@pytest.mark.parametrize(("name", "batch"), [("wgan-gp", 50), ("energy", 31), ("sinkhorn", 31)])
def test_ten_training_steps_are_the_same(name, batch, samples, mesh):
    alone, spread = (
        dc.fit(samples[0], name, steps=10, batch_size=batch, mesh=m) for m in (None, mesh)
    )
    np.testing.assert_allclose(spread.sample(100), alone.sample(100), atol=1e-3)
    np.testing.assert_allclose(spread.history.held_out, alone.history.held_out, atol=1e-3)


def test_trained_estimates_agree_within_their_intervals(samples, mesh):
    x, y = samples
    for verb, arguments in (
        (dc.estimate, (x, y, "kl")),
        (dc.mutual_information, (x[:163], x[:163] + y, "infonce")),
    ):
        low, high = verb(*arguments).diagnostics["score_interval"]
        assert low < verb(*arguments, mesh=mesh).value < high


def test_a_method_that_cannot_be_split_says_so(samples, mesh):
    with pytest.warns(UserWarning, match="Wasserstein cannot be split") as caught:
        found = dc.estimate(*samples, "wasserstein", mesh=mesh)
    assert found == dc.estimate(*samples, "wasserstein") and caught[0].filename == __file__


def test_under_the_callers_own_mesh_and_with_sharded_data(samples, mesh):
    x, y = (each[:160].astype(np.float32) for each in samples)
    expected = dc.estimate(x, y, "mmd").value
    with jax.set_mesh(mesh):
        sharded = jax.device_put((x, y), jax.P("data"))
        found = dc.estimate(*sharded, "mmd", key=jax.random.key(0), mesh=mesh)
    assert found.value == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("program", SCALING["PROGRAMS"].values(), ids=lambda each: each.__name__)
def test_work_and_memory_fall_as_devices_are_added(program):
    one, four = (SCALING["cost"](program, devices) for devices in (1, 4))
    assert four.flops < 0.4 * one.flops and four.memory < 0.6 * one.memory
    assert one.exchanged == 0 and 0 < four.exchanged < one.memory / 4
