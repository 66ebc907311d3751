import math

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

import discrepancy_core as dc
from discrepancy_plugins.infonce import infonce

value = jax.jit(infonce().value)


def by_definition(scores):
    return np.diag(log_softmax(scores, axis=1)).mean() + math.log(len(scores))


@given(st.integers(0, 99), st.floats(0.1, 30))
def test_it_is_the_definition_and_never_exceeds_log_k(seed, size):
    x, y = size * np.random.default_rng(seed).normal(size=(2, 32, 4))
    assert float(value(x, y)) == pytest.approx(by_definition(x @ y.T), rel=1e-4, abs=1e-4)
    assert value(x, x) <= math.log(32) + 1e-5


def test_equal_rows_are_still_rivals():
    assert float(value(*np.ones((2, 32, 4)))) == pytest.approx(0, abs=1e-6)


def test_rows_of_weight_zero_are_absent(rng):
    x, y = rng.normal(size=(2, 20, 3))
    weights = jnp.arange(20) < 12
    found = infonce(temperature=0.5).value(dc.Batch(x, weights), y)
    assert float(found) == pytest.approx(by_definition(2 * x[:12] @ y[:12].T), abs=1e-5)


def test_a_large_batch_is_exact_without_the_whole_matrix(rng):
    x, y = rng.normal(size=(2, 3001, 4)).astype(np.float32)
    found, gradient = jax.jit(jax.value_and_grad(infonce().value))(x, y)
    assert float(found) == pytest.approx(by_definition(x @ y.T), abs=1e-4)
    expected = (y - np.exp(log_softmax(x @ y.T, axis=1)) @ y) / len(x)
    np.testing.assert_allclose(gradient, expected, atol=1e-7)
    huge = jax.ShapeDtypeStruct((32_768, 4), jnp.float32)
    program = jax.jit(jax.grad(infonce().value)).lower(huge, huge).compile()
    assert program.memory_analysis().temp_size_in_bytes < 32_768**2 * 4 / 20


def test_every_form_of_critic_gives_the_same_value(rng):
    x, y = rng.normal(size=(16, 3)), rng.normal(size=(16, 2))
    f, g = (eqx.nn.Linear(size, 4, key=jax.random.key(size)) for size in (3, 2))
    expected = by_definition(np.asarray(jax.vmap(f)(x) @ jax.vmap(g)(y).T))
    for critic in (dc.Separable(f, g), lambda a, b: f(a) @ g(b), lambda z: f(z[:3]) @ g(z[3:])):
        found = eqx.filter_jit(infonce().value)(x, y, critic=critic)
        assert float(found) == pytest.approx(expected, abs=1e-5)


def test_an_encoder_learns_the_shared_direction(rng):
    x = rng.normal(size=(256, 5))
    y, optimiser = x[:, 2:3] + 0.3 * rng.normal(size=(256, 1)), optax.adam(0.05)

    def step(carry, _):
        weight, state = carry
        gradient = jax.grad(lambda w: -infonce().value(x @ w, y))(weight)
        update, state = optimiser.update(gradient, state)
        return (weight + update, state), None

    start = jnp.zeros((5, 1))
    (weight, _), _ = jax.lax.scan(step, (start, optimiser.init(start)), length=100)
    assert weight[2, 0] > 0.97 * np.linalg.norm(weight)


def test_few_negatives_saturate_at_their_own_ceiling(rng):
    x = rng.normal(size=(600, 2))
    result = dc.mutual_information(x, x + 0.1 * rng.normal(size=x.shape), infonce(negatives=7))
    assert result.saturated and "saturated" in str(result) and result.kind == "lower-bound"
    assert 1.7 < result.value <= math.log(8) + 1e-5
