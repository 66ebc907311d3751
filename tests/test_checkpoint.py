import signal
import subprocess
import sys

import equinox as eqx
import jax
import numpy as np
import optax
import pytest

import discrepancy_core as dc

DATA = np.random.default_rng(0).normal(size=(300, 2))


def fit(data=DATA, power=2, **options):
    key = jax.random.key(0)
    objective = dc.Objective(dc.FDivergence(lambda t: (t - 1) ** power), (dc.SpectralNorm(),))
    settings = {
        "generator": dc.Pushforward(eqx.nn.MLP(2, 2, 8, 1, key=key), 2),
        "critic": eqx.nn.MLP(2, "scalar", 8, 1, key=key),
        "generator_optimiser": optax.adam(1e-3),
        "steps": 250,
        "batch_size": 16,
        "checkpoint_every": 70,
    }
    return dc.fit(data, objective, **settings | options)


def saved(model, path):
    model.save(path)
    return path.read_bytes()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_during_a_write_resumes_bit_for_bit(tmp_path):
    code = f"""
import os, runpy, signal
writes = []
def fsync(descriptor):
    writes.append(descriptor)
    if len(writes) == 3:
        os.ftruncate(descriptor, 100)
        os.kill(os.getpid(), signal.SIGKILL)
os.fsync = fsync
runpy.run_path({__file__!r})["fit"](checkpoint={str(tmp_path / "run")!r})
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGKILL
    reports = []
    resumed = fit(checkpoint=tmp_path / "run", callback=lambda f: reports.append(f.steps))
    assert reports == [200, 250]
    assert saved(resumed, tmp_path / "a") == saved(fit(), tmp_path / "b")
    assert [each.name for each in (tmp_path / "run").iterdir()] == ["checkpoint.safetensors"]


def test_ctrl_c_keeps_the_work(tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    with pytest.warns(UserWarning, match="Interrupted after 100"):
        partial = fit(checkpoint=tmp_path, callback=lambda _: signal.raise_signal(signal.SIGINT))
    assert (partial.status, partial.steps) == ("interrupted", 100)
    assert np.array_equal(fit(checkpoint=tmp_path).sample(9), fit().sample(9))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"data": DATA[::-1]}, "data"),
        ({"key": 1}, "key"),
        ({"steps": 300}, "steps"),
        ({"batch_size": 8}, "batch_size"),
        ({"power": 4}, "function"),
        ({"generator_optimiser": optax.adam(2e-3)}, "generator_optimiser"),
        (
            {"critic": eqx.nn.MLP(2, "scalar", 8, 1, jax.nn.tanh, key=jax.random.key(0))},
            "activation",
        ),
    ],
)
def test_another_run_is_refused_and_nothing_is_lost(tmp_path, change, named):
    (tmp_path / "notes.txt").write_text("mine")
    fit(checkpoint=tmp_path)
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=f"other data or settings: .*{named}"):
        fit(checkpoint=tmp_path, **change)
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before
