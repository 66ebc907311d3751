import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import discrepancy_core as dc


def paired(rng, rows=600):
    x = rng.normal(size=(rows, 2))
    return x, x[:, :1] + rng.normal(size=(rows, 1)), np.log(2) / 2


@pytest.mark.parametrize(("rows", "negatives"), [(2, None), (9, None), (9, 1), (9, 3), (9, 50)])
def test_no_row_is_mismatched_with_itself(rows, negatives):
    places, method = np.arange(rows), dc.Information(dc.KL(), negatives=negatives)
    partners = eqx.filter_jit(
        lambda key: method.outputs(places, places, critic=lambda _, b: b[0], key=key)
    )
    for seed in range(10):
        p, q = partners(jax.random.key(seed))
        assert (p.values == places).all()
        for own, found in enumerate(np.reshape(q.values, (rows, -1)).tolist()):
            assert own not in found and len(set(found)) == min(negatives or rows, rows - 1)


def test_an_objective_with_a_constraint_and_a_critic_of_ones_own(rng):
    x, y, truth = paired(rng)
    objective = dc.Objective(dc.KL(), (dc.GradientPenalty(1e-3, target=0.0),))
    critic = eqx.nn.MLP(3, "scalar", 32, 2, key=jax.random.key(0))
    result = dc.mutual_information(x, y, objective, critic=critic, baseline=1, unit="bits")
    assert result.kind == "lower-bound" and result.unit == "bits"
    assert result.value == pytest.approx(truth / np.log(2), abs=0.15)
    assert abs(result.diagnostics["baseline"]) < 0.05


def test_constraints_hold_a_critic_of_two_arguments(rng):
    class Bilinear(eqx.Module):
        weight: jax.Array

        def __call__(self, a, b):
            return a @ self.weight @ b

    x, y, _ = paired(rng, 20)
    method = dc.Information(dc.Objective(dc.KL(), (dc.WeightClipping(0.1),)))
    steep, held = (Bilinear(jnp.full((2, 1), size)) for size in (5.0, 0.1))
    assert eqx.tree_equal(method.init(steep, (x, y))[0], held, atol=1e-7)
    assert method.value(x, y, critic=steep) == dc.Information(dc.KL()).value(x, y, critic=held)


def test_stateful_encoders_carry_their_statistics(rng):
    x, y, _ = paired(rng, 16)
    norm = eqx.nn.Sequential([eqx.nn.BatchNorm(2, "batch", mode="batch")])
    method, critic = dc.Information(dc.KL()), dc.Separable(norm, lambda b: jnp.tile(b, 2))
    critic, state = method.init(critic, (x, y))
    _, (state, _) = method.critic_loss(critic, state, x + 5, y, key=0)
    assert not eqx.tree_equal(method.step(critic, state)[0], critic)


def test_what_cannot_measure_information_says_so(rng):
    x, y, _ = paired(rng)
    with pytest.raises(ValueError, match="does not support mutual_information"):
        dc.mutual_information(x, y, "wgan-gp")
    with pytest.raises(ValueError, match="geometry"):
        dc.Information(dc.IPM())
    with pytest.raises(ValueError, match="too few"):
        dc.mutual_information(x[:9], y[:9], "infonce")
    with pytest.raises(ValueError, match="Leave critic= out"):
        dc.mutual_information(x, y, "ksg", critic=lambda z: z[0])


def test_separable_samples_saturate_a_divergence(rng):
    x, y = rng.normal(size=(2, 200, 2))
    assert dc.estimate(x, y + 9, "kl").saturated and not dc.estimate(x, y + 1, "kl").saturated
