import dataclasses
import json
import pickle

import equinox as eqx
import jax
import numpy as np
import pytest
import safetensors.numpy

import discrepancy_core as dc
from discrepancy_core import extend

DATA = np.random.default_rng(0).normal(size=(200, 2))


def generator(seed=0, width=8, activation=jax.nn.relu):
    return dc.Pushforward(eqx.nn.MLP(2, 2, width, 1, activation, key=jax.random.key(seed)), 2)


@pytest.fixture
def model(tmp_path):
    fit = dc.fit(DATA, "energy", steps=3, generator=generator())
    fit.save(tmp_path / "model", metadata={"note": "ü"})
    return fit, tmp_path / "model"


def test_own_modules_load_into_a_template(model):
    fit, path = model
    loaded = dc.load(path, generator=generator(seed=9))
    assert np.array_equal(loaded.sample(5, key=2), fit.sample(5, key=2))
    assert np.array_equal(loaded.history.losses["generator"], fit.history.losses["generator"])
    assert loaded.metadata == {"note": "ü"}


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (None, "template"),
        (generator(width=9), "was 8 and is now 9"),
        (generator(activation=jax.nn.tanh), "activation"),
    ],
)
def test_a_wrong_template_is_refused(model, template, cause):
    with pytest.raises(ValueError, match=cause):
        dc.load(model[1], generator=template)


def test_other_files_are_refused(model):
    path = model[1]
    for content in (
        path.read_bytes()[:-9],
        pickle.dumps(print),
        b"",
        safetensors.numpy.save({"a": DATA}),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            dc.load(path)
    header = json.dumps({"content": "model", "format_version": 99})
    safetensors.numpy.save_file({}, path, {"discrepancy": header})
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        dc.load(path)


def test_one_model_always_gives_the_same_bytes(model):
    fit, path = model
    files = set()
    for _ in range(20):
        fit.save(path)
        files.add(path.read_bytes())
    assert len(files) == 1


def test_one_changed_bit_is_refused(model):
    path = model[1]
    whole = path.read_bytes()
    for place in (len(whole) - 1, len(whole) - 40, whole.index(b"finished")):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(ValueError, match=r"damaged.*checksum"):
            dc.load(path, generator=generator())


def test_a_model_of_encoded_data_names_the_function_that_opens_it(model):
    fit, path = model
    dataclasses.replace(fit, open_with="sounds.load_sound").save(path)
    with pytest.raises(ValueError, match=r"sounds\.load_sound"):
        dc.load(path, generator=generator()).sample(3)


def test_a_failed_write_keeps_the_old_file(model):
    path = model[1]
    before = path.read_bytes()
    with pytest.raises(OSError, match="full"), extend.atomic_write(path) as file:
        file.write(b"half")
        raise OSError("disk full")
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
