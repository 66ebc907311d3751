"""A plugin's own algorithm for `fit`, with the example's mixture of Gaussians as that plugin."""

import json
import runpy
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import safetensors
from sklearn import mixture

import discrepancy_core as dc
from discrepancy_core import extend, testing
from discrepancy_core._data.files import read_file, write_file

EXAMPLE = Path(__file__).parents[1] / "examples/learner.py"
GaussianMixture = runpy.run_path(str(EXAMPLE))["GaussianMixture"]
RNG = np.random.default_rng(0)
DATA = RNG.normal(np.where(RNG.random((1000, 1)) < 0.3, [0, 100], [3, 140]), [1, 15])


@pytest.fixture
def uninstall(install):
    return install("mixtures", EXAMPLE.read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Means(extend.Model):
    """Every sample is its class's mean."""

    means: np.ndarray

    def sample(self, n, *, key, labels=None):
        return self.means[np.zeros(n, int) if labels is None else labels]

    def arrays(self):
        return {"means": self.means}


class Halving(extend.Training):
    """Each step halves the way to the classes' means, in JAX. Step `poisoned` gives NaN."""

    steps = 40

    def __init__(self, task, poisoned):
        codes = np.zeros(len(task.sample), int) if task.labels is None else task.labels
        rows = task.sample.values
        self.target = np.array([rows[codes == each].mean(axis=0) for each in np.unique(codes)])
        self.poisoned = poisoned

    def init(self):
        return jnp.zeros(self.target.shape)

    def advance(self, state, steps):
        losses = []
        for step in steps:
            losses.append(np.nan if step + 1 == self.poisoned else self.held_out(state))
            state = (state + self.target) / 2
        return state, {"gap": np.array(losses)}

    def held_out(self, state):
        return float(np.abs(state - self.target).max())

    def model(self, state):
        return Means(np.asarray(state))


class Halver:
    options = ("labels",)

    def __init__(self, poisoned=None, training=Halving):
        self.poisoned = poisoned
        self.training = training

    def start(self, task, *, key):
        return self.training(task, self.poisoned)

    def restore(self, arrays, description):
        return Means(arrays["means"])


def test_it_finds_the_mixture_that_scikit_learn_does_and_stops_early():
    fit = dc.fit(DATA, GaussianMixture())
    peer = mixture.GaussianMixture(2, covariance_type="diag", tol=1e-9, random_state=0).fit(DATA)
    ours, theirs = (np.sort(each, axis=0) for each in (fit.generator.means, peer.means_))
    np.testing.assert_allclose(ours, theirs, atol=0.02)
    assert fit.status == "finished" and 5 < fit.steps < 500 and fit.critic is None
    in_data_units = fit.history.losses["nll"][-1] + np.log(DATA.std(axis=0)).sum()
    assert in_data_units == pytest.approx(-peer.score(DATA), abs=1e-5)


def test_weights_reach_it(rng):
    weights = rng.random(len(DATA))
    fit = dc.fit(DATA, GaussianMixture(1), weights=weights)
    np.testing.assert_allclose(fit.generator.means[0], np.average(DATA, 0, weights))


def test_labels_reach_it_and_its_samples(tmp_path):
    labels = np.where(DATA[:, 0] > 1.5, "high", "low")
    dc.fit(DATA, Halver(), labels=labels).save(tmp_path / "model")
    fit = dc.load(tmp_path / "model", learner=Halver())
    for label in ("high", "low"):
        expected = DATA[labels == label].mean(axis=0)
        np.testing.assert_allclose(fit.sample(1, labels=label)[0], expected, rtol=1e-5)


@pytest.mark.parametrize(
    "option",
    [
        {"labels": np.arange(1000) % 2},
        {"batch_size": 8},
        {"critic": lambda x: x[0]},
        {"generator_optimiser": optax.adam(1e-3)},
        {"scale": False},
        {"precision": "bfloat16"},
    ],
    ids=lambda option: next(iter(option)),
)
def test_an_argument_that_it_would_ignore_is_refused(option):
    with pytest.raises(ValueError, match=f"GaussianMixture does not take {next(iter(option))}="):
        dc.fit(DATA, GaussianMixture(), **option)


def test_other_verbs_and_data_functions_are_refused():
    with pytest.raises(ValueError, match="does not support estimate, only fit"):
        dc.estimate(DATA, DATA, GaussianMixture())
    with pytest.raises(ValueError, match="not from a function"):
        dc.fit(lambda step, key: DATA, GaussianMixture())


def test_an_installed_learner_passes_the_kit(uninstall):
    cases = testing.cases("mixtures")
    assert testing.check_fit_resumes in [check for _, check in cases]
    for name, check in cases:
        check(name)


def test_its_model_opens_through_the_registry_and_names_a_missing_plugin(uninstall, tmp_path):
    fit = dc.fit(DATA.astype(np.float32), dc.method("gaussian-mixture", components=3), steps=4)
    fit.save(path := tmp_path / "model", metadata={"note": 1})
    loaded = dc.load(path)
    assert np.array_equal(loaded.sample(7, key=2), fit.sample(7, key=2))
    assert (loaded.steps, loaded.metadata, loaded.sample(0).dtype) == (4, {"note": 1}, np.float32)
    loaded.save(tmp_path / "again")
    with safetensors.safe_open(tmp_path / "again", "numpy") as file:
        named = json.loads(file.metadata()["discrepancy"])["learner"]
    assert named == {"method": "gaussian-mixture", "distribution": "mixtures"}
    uninstall()
    with pytest.raises(
        ValueError, match=r"'gaussian-mixture' of the plugin mixtures.*not installed"
    ):
        dc.load(path)


@pytest.mark.parametrize(
    "named",
    [
        {"method": "uninvited", "distribution": "uninvited"},
        {"method": "mmd", "distribution": "discrepancy-plugins-mmd"},
    ],
)
def test_a_file_can_name_only_an_installed_learner(named, tmp_path, monkeypatch):
    (tmp_path / "uninvited.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    dc.fit(DATA, Halver()).save(path := tmp_path / "model")
    arrays, header = read_file(path, "model")
    write_file(path, "model", arrays, header | {"learner": named})
    with pytest.raises(ValueError, match="not installed or no longer offers"):
        dc.load(path)
    assert "uninvited" not in sys.modules


def test_a_learner_that_no_plugin_offers_must_be_given(tmp_path):
    dc.fit(DATA, Halver()).save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"Halver.*learner=\.\.\."):
        dc.load(tmp_path / "model")


def test_ctrl_c_then_resuming_keeps_float64_and_the_early_stop(tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it

    def run(**options):
        return dc.fit(DATA, GaussianMixture(), checkpoint=tmp_path, report_every=3, **options)

    with pytest.warns(UserWarning, match="Interrupted after 3") as caught:
        run(callback=lambda _: signal.raise_signal(signal.SIGINT))
    assert caught[0].filename == __file__
    seen, unbroken = [], dc.fit(DATA, GaussianMixture())
    resumed = run(callback=lambda fit: seen.append(fit.steps))
    assert seen[0] == 6 and seen[-1] == unbroken.steps == run().steps
    assert np.array_equal(resumed.sample(9), unbroken.sample(9))
    assert np.array_equal(resumed.history.losses["nll"], unbroken.history.losses["nll"])


@pytest.mark.parametrize(
    ("first", "second", "named"),
    [
        (GaussianMixture(2), GaussianMixture(3), "components was 2"),
        (Halver(), Halver(poisoned=99), "poisoned was None"),
        (Halver(), GaussianMixture(), "'Halver'"),
        (GaussianMixture(), "energy", "'GaussianMixture'"),
    ],
)
def test_the_checkpoint_of_another_run_is_refused(first, second, named, tmp_path):
    dc.fit(DATA, first, steps=40, checkpoint=tmp_path)
    with pytest.raises(ValueError, match=f"other data or settings: .*{named}"):
        dc.fit(DATA, second, steps=40, checkpoint=tmp_path)


def test_progress_and_reports(capsys):
    fit = dc.fit(np.array([8.0, 8.0]), Halver(), report_every=1, progress=True)
    assert "40/40" in capsys.readouterr().err
    assert fit.history.held_out[:3].tolist() == [4, 2, 1]
    assert fit.history.held_out_steps.tolist() == list(range(1, 41))


def test_a_non_finite_loss_names_its_step_and_keeps_the_one_before():
    with pytest.raises(dc.DivergedError, match="step 7: the loss 'gap'") as caught:
        dc.fit(np.array([64.0, 64.0]), Halver(poisoned=7))
    assert caught.value.fit.sample(1).item() == 63


class Counting(Halving):
    """Its count of steps is a Python number, which no checkpoint holds."""

    def init(self):
        return 0

    def advance(self, state, steps):
        return state + len(steps), {"gap": np.zeros(len(steps))}


class Silent(Halving):
    def advance(self, state, steps):
        return state, {}


class Narrow(Halving):
    def model(self, state):
        return Means(np.zeros((1, 1)))


class Restless(Halving):
    """Its result depends on how the run is cut into calls."""

    def advance(self, state, steps):
        return state + jax.random.normal(jax.random.key(steps.start)), {"gap": np.zeros(len(steps))}


def test_faults_of_a_learner_are_named(tmp_path):
    with pytest.raises(TypeError, match="Python number"):
        dc.fit(DATA, Halver(training=Counting), checkpoint=tmp_path)
    with pytest.raises(ValueError, match="at least one loss"):
        dc.fit(DATA, Halver(training=Silent))
    with pytest.raises(ValueError, match=r"Means.sample gave shape \(3, 1\)"):
        dc.fit(DATA, Halver(training=Narrow)).sample(3)
    with pytest.raises(AssertionError, match="Resuming changed"):
        testing.check_fit_resumes(Halver(training=Restless))
