import math

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

import discrepancy_core as dc

P, Q = np.array([0.5, 0.3, 0.2]), np.array([0.1, 0.3, 0.6])
JS = jensenshannon(P, Q) ** 2
BATCHES = [dc.Batch(jnp.eye(3), jnp.asarray(each)) for each in (P, Q)]


def lookup(scores):
    return lambda outcome: outcome @ jnp.asarray(scores)


def test_the_minimax_game_at_its_best_critic():
    objective, critic = dc.method("gan-minimax"), lookup(np.log(P / Q))
    loss, _ = objective.critic_loss(*objective.init(critic, BATCHES[0]), *BATCHES, key=0)
    assert -loss == pytest.approx(2 * JS - math.log(4), abs=1e-6)
    assert objective.value(*BATCHES, critic=critic) == pytest.approx(JS, abs=1e-6)


def test_the_non_saturating_loss_is_minus_log_d():
    loss = dc.method("gan").generator_loss(lookup(np.log(P / Q)), None, *BATCHES, key=0)
    assert 2 * loss + math.log(2) == pytest.approx(-Q @ np.log(P / (P + Q)), abs=1e-6)


@pytest.mark.parametrize(
    ("name", "best", "truth"),
    [
        ("lsgan", (P - Q) / (P + Q), np.sum((P - Q) ** 2 / (P + Q)) / 2),
        ("sngan", np.sign(P - Q), np.abs(P - Q).sum() / 2),
        (
            "rpgan",
            np.log(P / Q),
            jensenshannon(np.outer(P, Q).ravel(), np.outer(Q, P).ravel()) ** 2,
        ),
    ],
)
def test_each_value_reaches_its_divergence_and_no_more(name, best, truth):
    objective = dc.Objective(dc.method(name).discrepancy)
    assert objective.value(*BATCHES, critic=lookup(best)) == pytest.approx(truth, abs=1e-6)
    for noise in np.random.default_rng(0).normal(size=(10, 3)):
        assert objective.value(*BATCHES, critic=lookup(best + noise)) <= truth + 1e-6
