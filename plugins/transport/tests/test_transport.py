"""Against SciPy, POT and closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import ot
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist

import discrepancy_core as dc
from discrepancy_plugins import transport
from discrepancy_plugins.transport import _problem

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 3)), RNG.normal(0.4, 1.3, size=(45, 3))
A, B = RNG.dirichlet(np.ones(60)), RNG.dirichlet(np.ones(45))
weightings = pytest.mark.parametrize("weights", [(None, None), (A, B)], ids=["equal", "weighted"])


def masses(weights):
    return [ot.unif(len(rows)) if w is None else w for rows, w in zip((X, Y), weights, strict=True)]


def batches(x, y, weights):
    return dc.Batch(x, weights[0]), dc.Batch(y, weights[1])


def manhattan(a, b):
    return jnp.abs(a - b).sum()


def entropic(x, y, a, b, epsilon, metric="sqeuclidean"):
    costs = cdist(x, y, metric)
    plan = ot.sinkhorn(a, b, costs, epsilon, "sinkhorn_log", 3000, 1e-5, warn=False)
    return (plan * costs).sum() + epsilon * special.rel_entr(plan, np.outer(a, b)).sum(), plan


def debiased(a, b, *settings):
    problems = (1, X, Y, a, b), (-0.5, X, X, a, a), (-0.5, Y, Y, b, b)
    return sum(share * entropic(*problem, *settings)[0] for share, *problem in problems)


@weightings
@pytest.mark.parametrize("p", [1, 2.5])
def test_exact_distances(p, weights):
    for x, y in ((X, Y), (X[:, :1], Y[:, :1])):
        expected = ot.emd2(*masses(weights), cdist(x, y) ** p) ** (1 / p)
        method = transport.wasserstein(p=p)
        assert dc.estimate(x, y, method, weights=weights).value == pytest.approx(expected, rel=1e-9)
        assert method.value(*batches(x, y, weights)) == pytest.approx(expected, rel=1e-4)


@weightings
def test_sliced_on_a_line_is_exact(weights):
    expected = stats.wasserstein_distance(X[:, 0], Y[:, 0], *weights)
    found = dc.estimate(X[:, 0], Y[:, 0], "sliced-wasserstein", weights=weights)
    assert found.value == pytest.approx(expected, rel=1e-6)


def test_sliced_of_a_shift_and_against_pot():
    # A shift δ is seen as δ·u, whose mean square over unit directions is |δ|²/d.
    many = RNG.normal(size=(30_000, 3))
    found = transport.sliced_wasserstein(p=2, projections=99).value(
        many, many + np.array([1, 2, 2])
    )
    assert found == pytest.approx(3 / 3**0.5, rel=1e-4)
    expected = ot.sliced_wasserstein_distance(X, Y, n_projections=20_000, p=1, seed=0)
    assert transport.sliced_wasserstein(projections=3000).value(X, Y) == pytest.approx(
        expected, rel=0.02
    )


@weightings
@pytest.mark.parametrize("epsilon", [2.0, 0.02])
def test_sinkhorn_against_pot(epsilon, weights):
    expected, method = debiased(*masses(weights), epsilon), transport.sinkhorn(epsilon=epsilon)
    assert method.value(*batches(X, Y, weights)) == pytest.approx(expected, rel=2e-3)


def test_sinkhorn_without_a_stored_kernel(monkeypatch):
    monkeypatch.setattr(_problem, "_limits", lambda: _problem.Limits(block=400, stored=0))
    method = transport.sinkhorn(epsilon=0.3, max_iterations=999)  # a setting not yet compiled
    assert method.value(X, Y) == pytest.approx(debiased(*masses((None, None)), 0.3), rel=1e-3)


def test_a_cost_of_ones_own():
    expected = ot.emd2(A, B, cdist(X, Y, "cityblock"))
    found = dc.estimate(X, Y, transport.wasserstein(cost=manhattan), weights=(A, B))
    assert found.value == pytest.approx(expected)
    found = transport.sinkhorn(epsilon=0.5, cost=manhattan).value(*batches(X, Y, (A, B)))
    assert found == pytest.approx(debiased(A, B, 0.5, "cityblock"), rel=1e-3)


def test_sinkhorn_on_points_far_clouds_and_zero_weights():
    method = transport.sinkhorn(epsilon=1e-3)
    assert method.value([[0.0, 0.0]], [[3.0, 4.0]]) == pytest.approx(25)
    assert transport.sinkhorn().value([[0.0, 0.0]], [[3.0, 4.0]]) == pytest.approx(25)
    assert method.value(X, X + 1000) == pytest.approx(3e6, rel=1e-5)
    kept = np.arange(60) < 50, np.arange(45) < 40
    found = method.value(*batches(X, Y, kept))
    assert found == pytest.approx(ot.emd2([], [], cdist(X[:50], Y[:40], "sqeuclidean")), rel=5e-3)


@pytest.mark.slow
def test_sinkhorn_converges_or_says_so():
    hurried = transport.sinkhorn(epsilon=1e-3, max_iterations=5)
    for call in (
        hurried.value,
        lambda x, y: dc.estimate(x, y, hurried),
        lambda x, y: transport.plan(x, y, hurried),
    ):
        with pytest.raises(transport.ConvergenceError, match="did not converge"):
            call(X, Y)
    assert not jax.jit(hurried.solve)(X, Y).converged and np.isnan(jax.jit(hurried.value)(X, Y))
    solution = jax.jit(transport.sinkhorn().solve)(X, Y)
    assert solution.converged and solution.marginal_error <= 1e-4
    assert solution.epsilon == pytest.approx(0.05 * (X.var(0) + Y.var(0)).sum(), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        transport.wasserstein(p=2),
        transport.sliced_wasserstein(p=2),
        transport.sinkhorn(epsilon=0.1, tolerance=1e-9),
    ],
    ids=["exact", "sliced", "sinkhorn"],
)
def test_gradients_agree_with_finite_differences(method):
    move, tilt = RNG.normal(size=Y.shape), A * RNG.normal(size=60)

    def value(t):
        return method.value(dc.Batch(X, A + t * tilt), dc.Batch(Y + t * move))

    with jax.enable_x64(True):
        expected = float(value(jnp.array(1e-6)) - value(jnp.array(-1e-6))) / 2e-6
        assert jax.grad(value)(jnp.array(0.0)) == pytest.approx(expected, rel=1e-3)


def test_plans_and_potentials():
    a = np.r_[0, A[1:] / A[1:].sum()]
    matrix, (f, g) = transport.plan(X, Y, weights=(a, B))
    np.testing.assert_allclose(matrix, ot.emd(a, B, cdist(X, Y)), atol=1e-9)
    assert a[1:] @ f[1:] + B @ g == pytest.approx((matrix * cdist(X, Y)).sum())
    assert (f[1:, None] + g <= cdist(X[1:], Y) + 1e-9).all()

    matrix, (f, g) = transport.plan(X, Y, transport.sinkhorn(epsilon=0.5), weights=(A, B))
    assert np.abs(matrix - entropic(X, Y, A, B, 0.5)[1]).sum() < 1e-3
    rebuilt = np.outer(A, B) * np.exp((f[:, None] + g - cdist(X, Y, "sqeuclidean")) / 0.5)
    np.testing.assert_allclose(rebuilt, matrix, atol=1e-9)


@pytest.mark.parametrize(("shift", "columns"), [(0, 1), (1, 1), (1, 5)])
def test_the_interval_covers_the_populations_distance(shift, columns):
    rng, offset = np.random.default_rng(0), shift * np.eye(columns)[0]
    found = [
        dc.estimate(*(rng.normal(mean, size=(160, columns)) for mean in (0, offset)), "wasserstein")
        for _ in range(100)
    ]
    assert np.mean([each.interval[0] <= shift <= each.interval[1] for each in found]) >= 0.88
    # Width alone must not do it. The margin is Student's, on eight blocks, and a difference of
    # two means has the standard error √(2/160).
    margin = stats.t.ppf(0.975, 7) * np.sqrt(2 / 160)
    assert np.median([each.interval[1] - each.value for each in found]) < 1.2 * margin
    if (shift, columns) == (1, 1):
        assert np.median([each.value - each.interval[0] for each in found]) < 1.5 * margin


def test_exact_transport_refuses_large_problems():
    with pytest.raises(ValueError, match=r"sinkhorn.*sliced"):
        dc.estimate(np.zeros((20_000, 2)), np.zeros((20_000, 2)), "wasserstein")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sinkhorn", "sliced-wasserstein"])
def test_a_generator_covers_a_ring_of_eight(name):
    rng, angles = np.random.default_rng(0), np.arange(8) * np.pi / 4
    centres = 2 * np.c_[np.cos(angles), np.sin(angles)]
    samples = dc.fit(rng.choice(centres, 4000) + 0.1 * rng.normal(size=(4000, 2)), name).sample(
        4000
    )
    shares = (cdist(samples, centres) < 0.3).mean(axis=0)
    # A fair share is 0.125; a ring without modes would give each under 0.05.
    assert shares.min() > 0.06
