import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import discrepancy_core as dc
from discrepancy_plugins.mine import mine, nwj, smile

values = jax.jit(lambda x, y: [each.value(x, y) for each in (mine(), nwj(), smile(clip=1.0))])


@given(st.integers(0, 99))
def test_each_is_its_formula_and_nwj_is_never_above_mine(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 12, 3))
    scores = x @ y.T
    joint, apart = np.diag(scores).mean(), scores[~np.eye(12, dtype=bool)]
    expected = [
        joint - np.log(np.exp(apart).mean()),
        joint + 1 - np.exp(apart).mean(),
        joint - np.log(np.exp(apart.clip(-1, 1)).mean()),
    ]
    found = values(x, y)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
    assert found[1] <= found[0] + 1e-5


def test_mine_divides_its_gradient_by_the_moving_average(rng):
    x, y = rng.normal(size=(2, 10, 1))
    method, apart = mine(decay=0.75), (x @ y.T)[~np.eye(10, dtype=bool)]

    def loss(weight, state):
        return method.critic_loss(lambda a, b: weight * a @ b, state, x, y, key=0)

    state, average = method.init(lambda a, b: a @ b, (x, y))[1], 1.0
    for _ in range(2):
        gradient, (state, _) = jax.jit(jax.grad(loss, has_aux=True))(1.0, state)
        average = 0.75 * average + 0.25 * np.exp(apart).mean()
        expected = (apart * np.exp(apart)).mean() / average - (x * y).mean()
        assert float(gradient) == pytest.approx(expected, rel=1e-4)
        assert float(jnp.exp(state.memory)) == pytest.approx(average, rel=1e-4)


def test_only_nwj_calls_itself_a_bound():
    kinds = [each().objective.kind for each in (mine, nwj, smile)]
    assert kinds == ["estimate", "lower-bound", "estimate"]


def test_a_joint_critic_finds_an_interaction(rng):
    x = rng.choice([-1.0, 1.0], size=(1500, 2))
    result = dc.mutual_information(x, x.prod(axis=1), mine(critic="joint"))
    assert result.value == pytest.approx(np.log(2), abs=0.05)
