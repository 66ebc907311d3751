import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import discrepancy_core as dc
from discrepancy_plugins import gan, mmd

KEY = jax.random.key(0)
P, Q = jax.random.normal(KEY, (2, 32, 2)) + jnp.array([1.0, 0.0])[:, None, None]


def mlp(outputs="scalar"):
    return eqx.nn.MLP(2, outputs, 8, 2, key=KEY)


def penalty(constraint, critic, p=P, q=Q):
    objective = dc.Objective(dc.IPM(), (constraint,))
    return objective.critic_loss(*objective.init(critic, p), p, q, key=0)[1][1]["penalty"]


def operator_norm(layer, shape):
    jacobian = jax.jacfwd(layer)(jnp.zeros(shape))
    return np.linalg.norm(jacobian.reshape(-1, np.prod(shape)), 2)


@pytest.mark.parametrize(
    ("options", "slope", "expected"),
    [
        ({}, 3, 40),
        ({}, 0.5, 2.5),
        ({"one_sided": True}, 0.5, 0),
        ({"one_sided": True}, 3, 40),
        ({"target": 0.0}, 3, 90),
    ],
)
def test_penalty_on_a_plane_over_all_axes(options, slope, expected):
    images = jnp.ones((4, 2, 3, 6))
    found = penalty(
        dc.GradientPenalty(10.0, **options), lambda x: slope * x.sum() / 6, images, -images
    )
    assert found == pytest.approx(float(expected), rel=1e-5)


@pytest.mark.parametrize(("at", "expected"), [("real", 1), ("fake", 0), ("mixed", 1 / 5)])
def test_where_the_penalty_is_taken(at, expected):
    # The slope of (x₀x₁)^(3/2)/(3/√2) at (u, u) is u², so one weight an example gives E u⁴.
    ones = jnp.ones((20_000, 2))
    found = penalty(
        dc.GradientPenalty(1.0, 0.0, at=at),
        lambda x: x.prod() ** 1.5 * 2**0.5 / 3,
        ones,
        1e-6 * ones,
    )
    assert found == pytest.approx(expected, abs=0.007)


def test_penalty_gradient_is_finite_on_a_flat_critic():
    flat = jax.tree.map(lambda w: 0 * w if eqx.is_array(w) else w, mlp())
    gradients = eqx.filter_grad(lambda c: penalty(dc.GradientPenalty(), c))(flat)
    assert all(np.isfinite(each).all() for each in jax.tree.leaves(gradients))


def normed():
    norm = eqx.nn.BatchNorm(4, "batch", mode="batch")
    return eqx.nn.Sequential([eqx.nn.Linear(2, 4, key=KEY), norm, eqx.nn.Linear(4, 1, key=KEY)])


def test_penalty_refuses_batch_norm():
    with pytest.raises(ValueError, match="BatchNorm"):
        penalty(dc.GradientPenalty(), normed())


def test_clipping_spares_running_statistics():
    objective = dc.Objective(dc.IPM(), (dc.WeightClipping(0.01),))
    critic, state = objective.init(normed(), P)
    _, (state, _) = objective.critic_loss(critic, state, 1e4 * P, 1e4 * Q, key=0)
    critic, _ = objective.step(critic, state)
    assert np.abs(critic.layers[1].weight).max() == pytest.approx(0.01)
    assert (
        max(np.abs(each).max() for each in jax.tree.leaves(critic.layers[1].batch_state_index))
        > 0.1
    )


@pytest.mark.parametrize(
    ("constraint", "weight"), [(dc.SpectralNorm(), [0.6, 0.8]), (dc.WeightClipping(3.5), [3, 3.5])]
)
def test_value_never_skips_a_constraint(constraint, weight):
    critic = eqx.tree_at(
        lambda c: c.weight, eqx.nn.Linear(2, "scalar", key=KEY), jnp.array([[3.0, 4.0]])
    )
    expected = (P.mean(axis=0) - Q.mean(axis=0)) @ jnp.array(weight)
    assert dc.Objective(dc.IPM(), (constraint,)).value(P, Q, critic=critic) == pytest.approx(
        float(expected), rel=1e-5
    )


@pytest.mark.parametrize("stride", [1, 2])
def test_convolutions_by_their_operator_norm(stride):
    convolution = eqx.nn.Conv2d(2, 3, 3, stride, padding=1, key=KEY)
    # A positive kernel's operator norm is far above that of the flattened kernel.
    convolution = eqx.tree_at(lambda c: c.weight, convolution, jnp.abs(convolution.weight))
    critic = eqx.nn.Sequential([convolution, eqx.nn.Lambda(jnp.ravel)])
    images, truth = jax.random.normal(KEY, (4, 2, 12, 12)), operator_norm(convolution, (2, 12, 12))
    assert truth <= dc.audit(critic, images, -images).bound <= 1.1 * truth
    held = dc.Objective(mmd.MMD(), (dc.SpectralNorm(),)).constrained(critic, images)
    assert operator_norm(held, (2, 12, 12)) == pytest.approx(1, abs=0.01)


def test_a_loop_of_ones_own_carries_the_state():
    objective, optimiser = dc.method("wgan-sn"), optax.adam(0.02)
    critic, state = objective.init(mlp(), P)

    @eqx.filter_jit
    def update(critic, state, moments):
        gradient = eqx.filter_grad(objective.critic_loss, has_aux=True)
        gradients, (state, _) = gradient(critic, state, P, P - jnp.array([3.0, 4.0]), key=0)
        updates, moments = optimiser.update(gradients, moments)
        return *objective.step(eqx.apply_updates(critic, updates), state), moments

    moments = optimiser.init(eqx.filter(critic, eqx.is_array))
    for _ in range(300):
        critic, state, moments = update(critic, state, moments)
    assert objective.value(
        P, P - jnp.array([3.0, 4.0]), critic=critic, state=state
    ) == pytest.approx(5, rel=0.03)
    found = dc.audit(objective.constrained(critic, P), P, Q)
    assert 0.9 < found.largest_slope <= found.bound + 1e-5
    assert found.bound == pytest.approx(1, abs=1e-4)


def test_orthonormal_holds_for_any_weights_and_refuses_what_it_cannot_prove():
    objective = dc.Objective(dc.IPM(), (dc.Orthonormal(),))
    for size in (1e-3, 1, 1e3):
        critic = jax.tree.map(lambda w, s=size: s * w if eqx.is_array(w) else w, mlp())
        assert 0.9 < dc.audit(objective.constrained(critic, P), P, Q).bound < 1 + 1e-5
    with pytest.raises(ValueError, match="cannot prove"):
        objective.init(eqx.nn.MLP(2, 1, 8, 1, jax.nn.gelu, key=KEY), P)


def test_audit_claims_no_bound_for_unknown_code():
    found = dc.audit(lambda x: (x**2).sum(), [[3.0, 4.0], [0, 0]], [[0.0, 0.0], [1, 0]])
    assert found == dc.Audit(pytest.approx(10), None)


@pytest.mark.parametrize("divergence", [dc.KL(), dc.JensenShannon(), dc.Jeffreys(), dc.ReverseKL()])
def test_an_activation_is_never_applied_twice(divergence):
    supplied = dc.Objective(divergence, (divergence.activation,)).value(P, Q, critic=mlp())
    assert supplied == pytest.approx(
        float(dc.Objective(divergence).value(P, Q, critic=mlp())), abs=1e-5
    )


def test_a_supplied_activation_replaces_the_built_in_one():
    objective = dc.Objective(dc.KL(), (dc.DomainActivation(lambda v: v),))
    expected = P[:, 0].mean() - jnp.exp(Q[:, 0] - 1).mean()
    assert objective.value(P, Q, critic=lambda x: x[0]) == pytest.approx(float(expected))
    with pytest.raises(ValueError, match="one DomainActivation"):
        dc.Objective(dc.KL(), objective.constraints * 2)


DISCREPANCIES = [
    dc.KL(),
    dc.ReverseKL(),
    dc.Pearson(),
    dc.Neyman(),
    dc.Hellinger(),
    dc.JensenShannon(),
    dc.TotalVariation(),
    dc.Jeffreys(),
    dc.Power(1.5),
    dc.FDivergence(lambda t: (t - 1) ** 2 / (t + 1)),
    dc.DonskerVaradhan(),
    dc.IPM(),
    gan.Hinge(),
    gan.LeastSquares(),
    gan.Relativistic(),
    mmd.MMD(),
]
CONSTRAINTS = (
    dc.DomainActivation(jnp.tanh),
    dc.WeightClipping(0.5),
    dc.GradientPenalty(0.1),
    dc.Orthonormal(),
    dc.SpectralNorm(),
)


@pytest.mark.parametrize(
    ("discrepancy", "constraint"),
    [
        # By default, each piece in at least one pair.
        pytest.param(one, other, marks=[pytest.mark.slow] if (i - j) % len(CONSTRAINTS) else [])
        for i, one in enumerate(DISCREPANCIES)
        for j, other in enumerate(CONSTRAINTS)
    ],
    ids=lambda each: type(each).__name__,
)
def test_every_discrepancy_with_every_constraint(discrepancy, constraint):
    narrow = dc.ReverseKL | dc.Hellinger | dc.JensenShannon | dc.TotalVariation
    if isinstance(constraint, dc.DomainActivation) and isinstance(discrepancy, narrow):
        with pytest.raises(ValueError, match=r"conjugate .* is infinite above"):
            dc.Objective(discrepancy, (constraint,))
        return
    generator = dc.Pushforward(eqx.nn.Linear(2, 2, key=KEY), 2)
    trainer = dc.Trainer(
        dc.Objective(discrepancy, (constraint,), recipe=dc.Recipe(noise=None)), 1000
    )
    start = trainer.init(generator, mlp(3 if discrepancy.reads_features else 1))
    state, terms = eqx.filter_jit(trainer.step)(start, P[None])
    assert np.isfinite(list(terms.values())).all()
    for pick in (lambda s: s.generator.network, lambda s: s.critic.network.layers[0]):
        assert 0 < np.abs(pick(state).weight - pick(start).weight).max() < 0.1


def test_senseless_objectives_are_refused():
    with pytest.raises(ValueError, match="unbounded"):
        dc.estimate(P, Q, dc.Objective(dc.IPM()))
    with pytest.raises(TypeError, match="needs critic"):
        dc.method("kl").value(P, Q)
    with pytest.raises(ValueError, match="one score"):
        dc.method("kl").value(P, Q, critic=mlp(3))
    with pytest.raises(ValueError, match="no matrix"):
        dc.method("wgan-sn").value(P, Q, critic=jnp.sum)
    with pytest.raises(TypeError, match="weights"):
        dc.method("energy").value(dc.Batch(P, jnp.ones(3)), Q)
