"""What keeps the code portable: strict promotion, no leaked tracers, no recompiling."""

import contextlib

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_core._networks.defaults import Blueprint, critic_for

FITTING = [name for name, info in dc.methods().items() if "fit" in info.verbs]
GAMES = [name for name in FITTING if isinstance(dc.method(name), dc.Objective)]


@contextlib.contextmanager
def strictly():
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        yield


def one_step(name):
    objective, key = dc.method(name), jax.random.key(0)
    blueprint = Blueprint.of(objective, (3,))
    trainer = dc.Trainer(objective, 10.0)

    def step(data):
        state = trainer.init(blueprint.generator(key), critic_for(objective, None, blueprint, key))
        return eqx.filter(trainer.step(state, data), eqx.is_array)

    return jax.jit(step).trace(jax.ShapeDtypeStruct((2, 16, 3), jnp.result_type(float)))


# The network simplex exists only on the host.
@pytest.mark.parametrize("name", sorted(set(GAMES) - {"wasserstein"}))
def test_training_is_strict_and_never_leaves_an_accelerator(name):
    with strictly():
        text = one_step(name).lower(lowering_platforms=("cuda",)).as_text()
    assert "callback" not in text


@pytest.mark.parametrize("name", ["wgan-gp", "sngan", "mmd", "sinkhorn"])
def test_no_tracer_leaks(name):
    with jax.checking_leaks():
        assert one_step(name).jaxpr.eqns


CALLS = [
    (dc.estimate, "mmd"),
    (dc.estimate, "kl"),
    (dc.two_sample_test, "energy"),
    (dc.two_sample_test, "mmd-fuse"),
    (dc.two_sample_test, "mmd-adaptive"),
    (dc.mutual_information, "mi"),
    (dc.independence_test, "mine"),
]


@pytest.mark.parametrize(("verb", "name"), CALLS)
def test_verbs_are_strict_and_new_rows_compile_nothing(verb, name, rng, compilations):
    x, y = rng.normal(size=(2, 600, 2))
    with strictly():
        verb(x, x + y, name)
        with compilations() as seen:
            verb(x[:570], 3 * x[:570] + y[:570], name, key=7)
    assert seen == []


def test_distances_ask_for_full_precision():
    x = jnp.ones((8, 3))
    for name in ("mmd", "sinkhorn", "sliced-wasserstein"):
        lines = jax.jit(dc.method(name).value).lower(x, x).as_text().splitlines()
        products = [line for line in lines if "dot_general" in line]
        assert products and all("HIGHEST" in line for line in products)


def test_an_accelerators_tiles_give_the_same_test(rng, monkeypatch):
    x, y = rng.normal(size=(2, 2200, 2))
    expected = dc.two_sample_test(x, y, "energy", permutations=99)
    monkeypatch.setattr(extend, "on_cpu", lambda: False)
    found = dc.two_sample_test(x, y, "energy", permutations=99)
    assert found.p_value == expected.p_value
    assert found.statistic == pytest.approx(expected.statistic, rel=1e-3)


def test_bfloat16_networks_learn_and_keep_float32_weights(rng):
    data = rng.normal(size=(2000, 1)) * [1, 1] + 0.3 * rng.normal(size=(2000, 2))
    fit = dc.fit(data, "energy", steps=300, precision="bfloat16")
    assert np.corrcoef(fit.sample(2000).T)[0, 1] == pytest.approx(1 / 1.09, abs=0.05)
    assert not np.array_equal(fit.sample(9), dc.fit(data, "energy", steps=300).sample(9))
    assert fit.generator.network.layers[0].weight.dtype == jnp.result_type(float)
