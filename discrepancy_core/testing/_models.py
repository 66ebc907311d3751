"""Checks of `fit`, `save` and `load`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from .._training.fitted import load
from .._verbs.fit import fit
from ._common import expect, normal_pair


def check_fit_repeats_and_reloads(method: Any) -> None:
    """The same key gives the same model, and so does its file."""
    first, second = (fit(normal_pair()[0], method, steps=5, key=3) for _ in range(2))
    expect(np.array_equal(first.sample(9), second.sample(9)), "One key gave two models.")
    with tempfile.TemporaryDirectory() as folder:
        first.save(path := Path(folder, "model"))
        expect(
            np.array_equal(load(path).sample(9), first.sample(9)), "Loading changed the samples."
        )


def check_fit_keeps_units(method: Any) -> None:
    """Samples come in the data's units and precision, and a constant column stays constant."""
    samples = fit(normal_pair()[0] * [1, 0] + [1.7e12, 1e-25], method, steps=5).sample(50)
    expect(np.abs(samples[:, 0] - 1.7e12).max() < 100, "The samples lost the data's offset.")
    expect(len(set(samples[:, 0])) > 10, "The samples lost the data's precision.")
    expect((samples[:, 1] == 1e-25).all(), "A constant column varies in the samples.")
