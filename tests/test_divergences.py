"""Known values, and the laws that every f-divergence obeys."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from scipy.spatial.distance import jensenshannon

import discrepancy_core as dc

INF, LOG2 = math.inf, math.log(2)
# Each with its f and its values on (.8, .2)‖(.2, .8), (.5, .5)‖(.8, .2) and disjoint supports.
TABLE = [
    (dc.KL(), lambda t: t * jnp.log(t), 0.831777, 0.223144, INF),
    (dc.ReverseKL(), lambda t: -jnp.log(t), 0.831777, 0.192745, INF),
    (dc.Pearson(), lambda t: (t - 1) ** 2, 2.25, 0.5625, INF),
    (dc.Neyman(), lambda t: (t - 1) ** 2 / t, 2.25, 0.36, INF),
    (dc.Hellinger(), lambda t: (t**0.5 - 1) ** 2 / 2, 0.2, 0.051317, 1),
    (
        dc.JensenShannon(),
        lambda t: (t * jnp.log(t) - (t + 1) * jnp.log((t + 1) / 2)) / 2,
        0.192745,
        0.050672,
        LOG2,
    ),
    (dc.TotalVariation(), lambda t: jnp.abs(t - 1) / 2, 0.6, 0.3, 1),
    (dc.Jeffreys(), lambda t: (t - 1) * jnp.log(t), 1.663553, 0.415888, INF),
]
NAMED = [row[0] for row in TABLE] + [dc.Power(alpha) for alpha in (-1, 0, 0.3, 1, 3)]
every = pytest.mark.parametrize("divergence", NAMED, ids=lambda d: type(d).__name__)
table = pytest.mark.parametrize("row", TABLE, ids=lambda row: type(row[0]).__name__)
seeds = given(st.integers(0, 2**32))


def simplex(seed, count, outcomes=4):
    return np.random.default_rng(seed).dirichlet(np.full(outcomes, 2.0), count)


def bound(divergence, p, q, raw):
    raw = jnp.asarray(raw, jnp.float32)
    batches = (dc.Batch(raw, jnp.asarray(each, jnp.float32)) for each in (p, q))
    return float(divergence.value(*batches, key=jax.random.key(0)))


@table
def test_exact_values_named_and_from_f_alone(row):
    named, f, *expected = row
    pairs = ([0.8, 0.2], [0.2, 0.8]), ([0.5, 0.5, 0], [0.8, 0.2, 0]), ([1, 0], [0, 1])
    for divergence in (named, dc.FDivergence(f)):
        found = [divergence.exact(*pair) for pair in pairs]
        assert found == pytest.approx(expected, abs=1e-6)
        assert found[0].kind == "exact"


def test_the_singular_part():
    p, q = [0.5, 0.3, 0.2, 0], [0.6, 0, 0.1, 0.3]
    assert dc.JensenShannon().exact(p, q) == pytest.approx(jensenshannon(p, q) ** 2)
    assert dc.KL().exact([1, 0], [0.5, 0.5]) == pytest.approx(LOG2)
    assert dc.KL().exact([0.5, 0.5], [1, 0]) == INF


@pytest.mark.parametrize(
    ("p", "cause"),
    [
        ([1.2, -0.2], "negative"),
        ([0.5, 0.25, 0.25], "outcomes"),
        ([3, 1], "sums to 4"),
        ([np.nan, 1], "NaN"),
    ],
)
def test_exact_refuses(p, cause):
    with pytest.raises(ValueError, match=cause):
        dc.KL().exact(p, [0.5, 0.5])


@seeds
def test_power_family_and_renyi(seed):
    p, q = simplex(seed, 2)
    for alpha in (1, 1 + 1e-9):
        assert dc.Power(alpha).exact(p, q) == pytest.approx(stats.entropy(p, q))
    for alpha in (0, 1e-9):
        assert dc.Power(alpha).exact(p, q) == pytest.approx(stats.entropy(q, p))
    for alpha in (0.5, 2.5):
        expected = np.log(np.sum(p**alpha * q ** (1 - alpha))) / (alpha - 1)
        assert dc.Power(alpha).exact_renyi(p, q) == pytest.approx(expected)
    assert dc.Power(0.5).exact_renyi([1, 0], [0, 1]) == INF


@every
@seeds
def test_positive_and_zero_only_at_equality(divergence, seed):
    p, q = simplex(seed, 2)
    assert divergence.exact(p, q) > 0
    assert divergence.exact(p, p) == pytest.approx(0, abs=1e-12)


@table
@pytest.mark.parametrize("a", [-2.0, 0.7])
def test_a_linear_term_changes_nothing(row, a):
    named, f = row[:2]
    tilted = dc.FDivergence(lambda t: f(t) + a * (t - 1))
    for p, q in [*simplex(0, 10).reshape(5, 2, 4), ([0.5, 0.5, 0], [0, 0.5, 0.5])]:
        assert tilted.exact(p, q) == pytest.approx(named.exact(p, q))


@every
@seeds
def test_data_processing_and_bijections(divergence, seed):
    p, q, *channel = simplex(seed, 6)
    order = np.random.default_rng(seed).permutation(4)
    assert divergence.exact(p @ np.array(channel), q @ np.array(channel)) <= divergence.exact(p, q)
    assert divergence.exact(p[order], q[order]) == pytest.approx(divergence.exact(p, q))


@every
@given(st.integers(0, 2**32), st.floats(0, 1))
def test_joint_convexity(divergence, seed, share):
    p, q, r, s = simplex(seed, 4)
    mixed = divergence.exact(share * p + (1 - share) * r, share * q + (1 - share) * s)
    assert mixed <= share * divergence.exact(p, q) + (1 - share) * divergence.exact(r, s) + 1e-12


@every
def test_fenchel_inequality_is_tight_at_the_best_critic(divergence, rng):
    t, other = jnp.exp(jnp.asarray(rng.uniform(-2, 2, (2, 200)), jnp.float32))
    s = divergence.best_critic(other) - jnp.asarray(rng.exponential(size=200), jnp.float32)
    assert jnp.all(divergence.f(t) + divergence.conjugate(s) >= s * t - 1e-3)
    best = divergence.best_critic(t)
    np.testing.assert_allclose(divergence.f(t) + divergence.conjugate(best), best * t, 1e-3, 1e-4)
    if divergence.smooth:
        np.testing.assert_allclose(divergence.ratio(best), t, 1e-3)
    if math.isfinite(top := divergence.domain[1]):
        assert divergence.conjugate(jnp.array(top + 0.1)) == INF


@every
@seeds
def test_saddle_point(divergence, seed):
    p, q, other = simplex(seed, 3)
    raw = np.log(other / q)
    truth = divergence.exact(p, q)
    assert bound(divergence, p, q, np.log(p / q)) == pytest.approx(truth, rel=1e-3, abs=1e-5)
    assert bound(divergence, p, q, raw) <= truth * (1 + 1e-3) + 1e-5
    # At Q = P no critic gains, and against the zero critic no generator does.
    assert bound(divergence, p, p, raw) <= 1e-5
    assert bound(divergence, p, q, np.zeros(4)) == pytest.approx(0, abs=1e-6)


def test_two_coins():
    assert dc.KL().best_critic([0.5 / 0.8, 0.5 / 0.2]) == pytest.approx([0.530, 1.916], abs=1e-3)
    assert dc.Pearson().conjugate(jnp.array([-5.0, -2.0, 0.0])).tolist() == [-1, -1, 0]


@seeds
def test_donsker_varadhan_is_nwj_at_its_best_shift(seed):
    p, q, other = simplex(seed, 3)
    raw = np.log(other) + 3
    shift = -special.logsumexp(raw, b=q)
    found = bound(dc.DonskerVaradhan(), p, q, raw)
    assert found == pytest.approx(bound(dc.KL(), p, q, raw + shift), abs=1e-5)
    assert found >= bound(dc.KL(), p, q, raw)


@table
def test_pieces_derived_from_f_match_the_closed_forms(row):
    named, derived = row[0], dc.FDivergence(row[1])
    raw = jnp.linspace(-4, 4, 40)
    s = named.activation(raw) - 0.05
    np.testing.assert_allclose(derived.activation(raw), named.activation(raw), 1e-3, 1e-4)
    np.testing.assert_allclose(derived.conjugate(s), named.conjugate(s), 1e-3, 1e-3)
    assert derived.smooth == named.smooth


@table
@pytest.mark.parametrize("loss", ["minimax", "non-saturating"])
def test_losses_and_gradients_stay_finite_in_float32(row, loss):
    raw, key = jnp.array([-1e4, -200, -45, -0.2, 0, 0.2, 45, 200, 1e4]), jax.random.key(0)
    for d in (
        type(row[0])(loss=loss, training="bound"),
        dc.FDivergence(row[1], loss=loss, training="bound"),
    ):
        for function in (d.value, d.critic_loss, d.generator_loss):
            value, gradient = jax.value_and_grad(
                lambda v, f=function: f(dc.Batch(v), dc.Batch(v), key=key)
            )(raw)
            assert np.isfinite(value) and np.isfinite(gradient**2).all()
        assert gradient[3] < 0, "the generator must be drawn to higher scores"


@pytest.mark.parametrize(
    ("f", "cause"),
    [
        (lambda t: t**2, r"f\(1\) must be 0"),
        (jnp.log, "convex"),
        (lambda t: jnp.minimum((t - 1) ** 2, 25), "convex"),
        (lambda t: t * np.log(t), "jax.numpy"),
    ],
)
def test_a_bad_f_is_refused(f, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        dc.FDivergence(f)


def test_monte_carlo_from_log_densities(rng):
    p, q = stats.norm(0, 1), stats.norm(1, 1)
    x, y = p.rvs(40_000, rng), q.rvs(30_000, rng)
    for divergence, truth in ((dc.KL(), 0.5), (dc.Hellinger(), 1 - math.exp(-1 / 8))):
        found = divergence.monte_carlo(p.logpdf, q.logpdf, x, y)
        assert found.value == pytest.approx(truth, rel=0.02)
    p, q = stats.uniform(0, 1), stats.uniform(0.25, 1)
    x, y = p.rvs(20_000, rng), q.rvs(20_000, rng)
    assert dc.TotalVariation().monte_carlo(p.logpdf, q.logpdf, x, y).value == pytest.approx(
        0.25, abs=0.01
    )
    assert dc.KL().monte_carlo(p.logpdf, q.logpdf, x, y).value == INF
