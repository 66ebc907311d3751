"""Files in format version 2 must open, whole, in every later release. Never rewrite them."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import safetensors
from safetensors.numpy import load_file

import discrepancy_core as dc
from discrepancy_core import extend

FOLDER = Path(__file__).parent / "format-2"
RECIPE = dc.Recipe(steps=4, batch_size=8, critic_steps=2, noise=None, width=4)
GAME = dc.Objective(dc.IPM(), (dc.SpectralNorm(),), recipe=RECIPE)
DATA = (np.arange(400) * 37 % 101).reshape(200, 2)
PLUGIN = f"""
import runpy
import discrepancy_core as dc
Summing = runpy.run_path({__file__!r})["Summing"]
@dc.hookimpl
def discrepancy_methods():
    return {{"summing": Summing}}
"""


@dataclass(frozen=True)
class Total(extend.Model):
    total: np.ndarray
    factor: float

    def sample(self, n, *, key, labels=None):
        return np.tile(self.factor * self.total, (n, 1))

    def arrays(self):
        return {"total": self.total}

    def description(self):
        return {"factor": self.factor}


@dataclass(frozen=True)
class Sum(extend.Training):
    """Each step adds the next row."""

    rows: np.ndarray
    factor: float
    steps = 4

    def init(self):
        return {"total": np.zeros(2)}

    def advance(self, state, steps):
        return {"total": state["total"] + self.rows[steps].sum(axis=0)}, {"step": np.array(steps)}

    def model(self, state):
        return Total(state["total"], self.factor)


@dataclass(frozen=True)
class Summing:
    factor: float = 1.0

    def start(self, task, *, key):
        return Sum(task.sample.values, self.factor)

    def restore(self, arrays, description):
        return Total(arrays["total"], description["factor"])


@pytest.mark.parametrize("name", ["networks", "encoded", "learner"])
def test_models_open_whole(name, install, tmp_path):
    install("sums", PLUGIN)
    fit = dc.load(FOLDER / f"{name}.safetensors")
    assert (fit.status, fit.steps, fit.metadata) == ("finished", 4, {"name": name})
    fit.save(tmp_path / "again")
    np.testing.assert_equal(
        load_file(tmp_path / "again"), load_file(FOLDER / f"{name}.safetensors")
    )


def test_each_model_samples_as_it_did(install):
    networks = dc.load(FOLDER / "networks.safetensors")
    assert networks.classes == pytest.approx({"even": 0.5, "odd": 0.5})
    np.testing.assert_allclose(networks.scaling.centre, DATA.mean(axis=0))
    assert networks.sample(3, labels="odd").shape == (3, 2)
    with pytest.raises(ValueError, match=r"sounds\.load_sound"):
        dc.load(FOLDER / "encoded.safetensors").sample(3)
    install("sums", PLUGIN)
    assert (dc.load(FOLDER / "learner.safetensors").sample(3) == DATA[:4].sum(axis=0) / 2).all()


@pytest.mark.parametrize(("name", "method"), [("game", GAME), ("learner", Summing(0.5))])
def test_checkpoints_resume(name, method, tmp_path):
    shutil.copy(FOLDER / f"{name}-checkpoint.safetensors", tmp_path / "checkpoint.safetensors")
    steps = []
    fit = dc.fit(
        DATA, method, checkpoint=tmp_path, report_every=1, callback=lambda f: steps.append(f.steps)
    )
    assert fit.status == "finished" and steps == [3, 4]
    if name == "learner":
        assert (fit.sample(1) == DATA[:4].sum(axis=0) / 2).all()


def test_the_checksum_is_the_one_that_the_manual_describes():
    path = FOLDER / "learner.safetensors"
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["discrepancy"])
        checksum = header.pop("sha256")
    message = json.dumps(header).encode()
    for name, array in sorted(load_file(path).items()):
        message += f"{name} {array.dtype} {array.shape}".encode() + array.tobytes()
    assert checksum == hashlib.sha256(message).hexdigest()
