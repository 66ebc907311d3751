"""Files in format version 1 must open, whole, in every later release. Never rewrite them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import discrepancy_core as dc

FOLDER = Path(__file__).parent / "format-1"
RECIPE = dc.Recipe(4, 8, 2, 1e-3, 1e-3, (0.0, 0.99), 1.0, None, 4, 2)
DATA = (np.arange(400) * 37 % 101).reshape(200, 2)


def run(folder, callback):
    objective = dc.Objective(dc.KL(), (dc.SpectralNorm(),), recipe=RECIPE)
    return dc.fit(DATA, objective, checkpoint=folder, report_every=1, callback=callback)


@pytest.mark.parametrize(
    ("name", "shape"), [("table", (2,)), ("certified", (2,)), ("conditional-images", (8, 9, 3))]
)
def test_models_open_whole(name, shape, tmp_path):
    fit = dc.load(FOLDER / f"{name}.safetensors")
    assert fit.steps == 4 and fit.sample(3).shape == (3, *shape)
    fit.save(tmp_path / "again")
    np.testing.assert_equal(
        load_file(tmp_path / "again"), load_file(FOLDER / f"{name}.safetensors")
    )


@pytest.mark.parametrize(("prefix", "slope"), [("generator.network", 0), ("critic", 0.01)])
def test_default_networks_still_compute_the_same(prefix, slope):
    arrays, fit = load_file(FOLDER / "table.safetensors"), dc.load(FOLDER / "table.safetensors")
    network = fit.critic if slope else fit.generator.network
    start = x = np.linspace(-2, 3, network.in_size, dtype=np.float32)
    for layer in range(4):
        x = arrays[f"{prefix}.layers.{layer}.weight"] @ x + arrays[f"{prefix}.layers.{layer}.bias"]
        x = np.maximum(x, slope * x) if layer < 3 else x
    np.testing.assert_allclose(network(start), x, atol=1e-5)


def test_a_checkpoint_resumes(tmp_path):
    shutil.copy(FOLDER / "checkpoint.safetensors", tmp_path)
    steps = []
    assert run(tmp_path, lambda fit: steps.append(fit.steps)).status == "finished"
    assert steps == [3, 4]


def test_weights_that_are_not_finite_are_refused(tmp_path):
    arrays = load_file(FOLDER / "table.safetensors")
    arrays["generator.network.layers.1.bias"][0] = np.nan
    with safe_open(FOLDER / "table.safetensors", "numpy") as file:
        save_file(arrays, tmp_path / "damaged", file.metadata())
    with pytest.raises(ValueError, match="damaged"):
        dc.load(tmp_path / "damaged")
