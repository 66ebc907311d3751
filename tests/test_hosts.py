"""Two real processes on loopback. A run starts on two devices and resumes on four."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import discrepancy_core as dc
from discrepancy_core._training.dataset import Dataset
from discrepancy_core._training.sources import Rows

SETTINGS = {
    "method": "wgan-gp",
    "steps": 10,
    "batch_size": 30,
    "checkpoint_every": 4,
    "report_every": 2,
}


@pytest.fixture
def data(tmp_path, rng):
    # Large enough that the hosts share the first pass over it.
    np.save(tmp_path / "data.npy", rng.standard_normal((2_200_000, 2), np.float32))
    (tmp_path / "settings.json").write_text(json.dumps(SETTINGS))
    return np.load(tmp_path / "data.npy", mmap_mode="r")


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


def launch(folder, task):
    """What each host found. The first is stopped if the second dies, as a scheduler would."""
    script, port = Path(__file__).with_name("host.py"), str(free_port())
    hosts = [subprocess.Popen([sys.executable, script, n, port, folder, task]) for n in "01"]
    try:
        if hosts[1].wait(600) != 0:
            return None
        assert hosts[0].wait(60) == 0
    finally:
        for host in hosts:
            host.kill()
            host.wait()
    first, second = (json.loads((folder / f"found-{n}.json").read_text()) for n in (0, 1))
    assert first == second
    return first


@pytest.mark.slow
def test_a_killed_run_resumes_on_two_hosts_and_on_one_device(data, tmp_path):
    assert launch(tmp_path, "die") is None
    alone = shutil.copytree(tmp_path / "checkpoint-0", tmp_path / "alone")
    found = launch(tmp_path, "resume")
    # From step 4, or from 6 if the first host had time to save when the second died.
    assert found["steps"] in ([6, 8, 10], [8, 10]) and not (tmp_path / "checkpoint-1").exists()
    assert "different data" in found["refusal"]
    steps, unbroken = [], dc.fit(data, **SETTINGS).sample(50)
    resumed = dc.fit(
        data, **SETTINGS, checkpoint=alone, callback=lambda fit: steps.append(fit.steps)
    )
    assert steps == found["steps"]
    np.testing.assert_allclose(found["samples"], unbroken, atol=1e-3)
    np.testing.assert_allclose(resumed.sample(50), unbroken, atol=1e-3)
    expected = dc.two_sample_test(data[:300], data[300:500], "energy").statistic
    assert found["energy"] == pytest.approx(expected, rel=1e-3)


@pytest.mark.slow
def test_the_cluster_example(data, tmp_path):
    script = Path(__file__).parents[1] / "examples/cluster.py"
    command = [sys.executable, script, tmp_path / "data.npy", tmp_path, f"127.0.0.1:{free_port()}"]
    alone = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "1"}
    hosts = [subprocess.Popen([*command, "2", place], env=alone) for place in "01"]
    try:
        assert [host.wait(120) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()
    samples = dc.load(tmp_path / "model.safetensors").sample(4000)
    np.testing.assert_allclose(samples.std(axis=0), 1, atol=0.15)


def test_a_host_draws_from_its_own_stretch_of_the_rows():
    source = Rows(Dataset.read(np.arange(10_000), None, None), 256, jax.random.key(0))
    first, second = (
        source.draw(range(20), 1, places)[0] for places in np.arange(256).reshape(2, -1)
    )
    assert np.mean(first < 5000) > 0.95 and np.mean(second >= 5000) > 0.95


@pytest.mark.slow
def test_every_verb_on_two_hosts(data, tmp_path):
    found, x, y = launch(tmp_path, "verbs"), data[:301], data[301:602] + 0.5
    for name in ("mmd", "sinkhorn", "sliced-wasserstein"):
        assert found[name] == pytest.approx(dc.estimate(x, y, name).value, rel=1e-3)
    for name, alone in (
        ("kl", dc.estimate(x, y, "kl")),
        ("mi", dc.mutual_information(x, x + y, "mi")),
    ):
        low, high = alone.diagnostics.get("score_interval", alone.interval)
        assert low < found[name] < high
    assert max(found[name] for name in ("mmd-fuse", "mmd-adaptive", "js", "infonce")) <= 0.01
