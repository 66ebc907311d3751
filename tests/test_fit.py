import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import discrepancy_core as dc

KEY = jax.random.key(0)


def small():
    return {
        "generator": dc.Pushforward(eqx.nn.MLP(2, 2, 16, 1, key=KEY), 2),
        "critic": eqx.nn.MLP(2, "scalar", 16, 1, key=KEY),
        "batch_size": 32,
    }


def test_a_second_fit_compiles_nothing(rng, compilations):
    def fit(rows, penalty, steps):
        method = dc.method("wgan-gp", penalty=penalty)
        data = rng.normal(size=(rows, 2))
        dc.fit(
            data, method, steps=steps, key=steps, critic_optimiser=optax.adam(1e-3), **small()
        ).sample(rows)

    with compilations() as seen:
        fit(300, 10.0, 3)
    assert seen
    with compilations() as seen:
        fit(417, 2.0, 130)
    assert not seen


def test_another_learning_rate_is_not_mistaken_for_a_compiled_one(rng):
    data = rng.normal(size=(50, 2))
    first = small()["generator"].network.layers[0].weight
    for rate in (0.01, 0.0):
        fit = dc.fit(
            data,
            "energy",
            steps=1,
            generator=small()["generator"],
            generator_optimiser=optax.adam(rate),
        )
        assert np.abs(fit.generator.network.layers[0].weight - first).max() == pytest.approx(
            rate, abs=1e-6
        )


def test_history_and_callback(rng):
    seen = []
    data = rng.normal(size=(3000, 2)).astype(np.float32)
    fit = dc.fit(
        data,
        "energy",
        steps=1000,
        callback=lambda f: seen.append(f.steps) or f.steps >= 60,
        report_every=3,
    )
    assert (fit.status, fit.steps, fit.critic) == ("stopped", 60, None)
    assert seen == fit.history.held_out_steps.tolist() == list(range(3, 61, 3))
    assert fit.history.held_out[-1] < fit.history.held_out[0] / 5
    assert fit.sample(3).dtype == np.float32 and fit.sample(0).shape == (0, 2)
    assert len(np.unique(fit.sample(9000), axis=0)) == 9000


def test_weights_and_labels(rng):
    labels = rng.choice(["low", "high"], 2000, p=[0.8, 0.2])
    data = np.where(labels == "high", 10, -10) + rng.normal(size=2000)
    fit = dc.fit(data, "energy", steps=400, labels=labels)
    assert fit.sample(500, labels="high").mean() == pytest.approx(10, abs=0.7)
    assert np.sign(fit.sample(2, labels=["low", "high"])).ravel().tolist() == [-1, 1]
    assert (fit.sample(4000) > 0).mean() == pytest.approx(0.2, abs=0.04)
    with pytest.raises(ValueError, match="not among the classes"):
        fit.sample(1, labels="middle")
    weighted = dc.fit(data, "energy", steps=400, weights=np.where(labels == "high", 4, 1))
    assert (weighted.sample(4000) > 0).mean() == pytest.approx(0.5, abs=0.06)


def test_a_conditional_critic(rng):
    labels = rng.integers(2, size=1000)
    fit = dc.fit(6 * labels + rng.normal(size=1000), "gan", steps=400, batch_size=64, labels=labels)
    assert [fit.sample(500, labels=each).mean() for each in (0, 1)] == pytest.approx(
        [0, 6], abs=0.7
    )


def test_memory_maps_and_functions(rng, tmp_path):
    np.save(tmp_path / "data.npy", data := rng.normal(size=(500, 2)))
    mapped = np.load(tmp_path / "data.npy", mmap_mode="r")
    assert np.array_equal(*(dc.fit(each, "energy", steps=3).sample(5) for each in (data, mapped)))
    fit = dc.fit(lambda step, key: 50 + 3 * jax.random.normal(key, (256, 2)), "energy", steps=300)
    assert fit.sample(4000).mean(axis=0) == pytest.approx([50, 50], abs=0.4)
    assert fit.sample(4000).std(axis=0) == pytest.approx([3, 3], abs=0.4)


@pytest.mark.parametrize("shape", [pytest.param((9, 10), marks=pytest.mark.slow), (9, 10, 3)])
def test_images_get_convolutions_and_keep_their_range(rng, shape, tmp_path):
    images = rng.integers(10, 200, (40, *shape), np.uint8)
    fit = dc.fit(images, "sngan", steps=2, batch_size=4, labels=np.arange(40) % 2)
    samples = fit.sample(3, labels=1)
    assert samples.shape == (3, *shape) and 10 <= samples.min() < samples.max() <= 199
    assert any(isinstance(layer, eqx.nn.Conv2d) for layer in fit.generator.network.layers)
    fit.save(tmp_path / "model")
    assert np.array_equal(dc.load(tmp_path / "model").sample(3, labels=1), samples)


def stateful(outputs):
    first, second = jax.random.split(KEY)
    layers = (
        eqx.nn.Linear(2, 16, key=first),
        eqx.nn.BatchNorm(16, "batch", mode="batch"),
        eqx.nn.Lambda(jnp.tanh),
    )
    return eqx.nn.Sequential([*layers, eqx.nn.Dropout(0.1), eqx.nn.Linear(16, outputs, key=second)])


def test_batch_norm_and_dropout(rng, tmp_path):
    data = rng.normal([5, -5], size=(1000, 2))
    networks = {"generator": dc.Pushforward(stateful(2), 2), "critic": stateful(1)}
    fit = dc.fit(data, "gan", steps=600, batch_size=64, **networks)
    assert fit.sample(4000).mean(axis=0) == pytest.approx([5, -5], abs=0.3)
    assert fit.sample(4000).std(axis=0) == pytest.approx([1, 1], abs=0.3)
    fit.save(tmp_path / "model")
    loaded = dc.load(
        tmp_path / "model", generator=dc.Pushforward(stateful(2), 2), critic=stateful(1)
    )
    assert np.array_equal(loaded.sample(5), fit.sample(5))


def test_a_network_without_its_state_says_how_to_put_it_back(rng):
    critic, state = eqx.nn.make_with_state(stateful)(1)
    x, y = rng.normal(size=(2, 20, 2))
    with pytest.raises(ValueError, match="with_state"):
        dc.method("kl").value(x, y, critic=critic)
    restored = dc.method("kl").value(x, y, critic=dc.with_state(critic, state))
    assert restored == dc.method("kl").value(x, y, critic=stateful(1))


def test_seeds_and_settings_train_under_one_vmap(rng):
    batches = jnp.asarray(rng.normal(size=(3, 2, 16, 2)), jnp.float32)

    @eqx.filter_jit
    def train(key, penalty):
        trainer = dc.Trainer(dc.method("wgan-gp", penalty=penalty, one_sided=False), steps=3)
        state = trainer.init(small()["generator"], small()["critic"], key=key)
        for data in batches:
            state, terms = trainer.step(state, data)
        return terms["penalty"]

    keys, penalties = jax.random.split(KEY), jnp.array([1.0, 10.0])
    together = jax.vmap(train)(keys, penalties)
    np.testing.assert_allclose(together, list(map(train, keys, penalties)), rtol=1e-3)
    assert together[1] > 5 * together[0]


def test_a_non_finite_loss_names_its_step_and_keeps_the_one_before(rng):
    def run(steps):
        poison = optax.scale_by_schedule(lambda count: jnp.where(count == 36, jnp.nan, -1e-3))
        objective = dc.Objective(dc.KL(), recipe=dc.Recipe(noise=None))
        optimisers = {"generator_optimiser": optax.sgd(1e-3), "critic_optimiser": poison}
        data = np.random.default_rng(0).normal(size=(200, 2))
        return dc.fit(data, objective, steps=steps, critic_steps=1, **optimisers, **small())

    with pytest.raises(dc.DivergedError, match="step 37: the critic's weights") as caught:
        run(90)
    assert caught.value.fit.status == "diverged"
    assert np.array_equal(caught.value.fit.sample(5), run(36).sample(5))


def test_a_non_finite_penalty_is_named(rng):
    with pytest.raises(dc.DivergedError, match="step 1: the penalty"):
        objective = dc.Objective(dc.IPM(), (dc.GradientPenalty(1e38, 1e3),))
        dc.fit(rng.normal(size=(200, 2)), objective, critic_steps=1, **small())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 0}, "at least 1"),
        ({"generator": eqx.nn.Linear(2, 2, key=KEY)}, "Pushforward"),
        ({"generator": dc.Pushforward(eqx.nn.Linear(2, 3, key=KEY), 2)}, "shape"),
        ({"labels": [0, 1]}, "each of 20"),
        ({"generator_optimiser": 1e-3}, "optax"),
    ],
)
def test_bad_arguments(rng, options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        dc.fit(rng.normal(size=(20, 2)), "energy", **options)


def test_progress_shows_only_when_wanted(rng, capsys):
    data = rng.normal(size=(300, 2))
    dc.fit(data, "energy", steps=2)
    assert capsys.readouterr().err == ""
    dc.fit(data, "energy", steps=2, progress=True)
    assert "2/2" in capsys.readouterr().err
