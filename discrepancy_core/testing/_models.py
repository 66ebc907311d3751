"""Checks of `fit`, `save` and `load`."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from .._pieces.learner import Learner
from .._verbs.fit import fit
from .._verbs.load import load
from .._verbs.registry import MethodLike, origin_of, resolve
from ._common import expect, normal_pair


def check_fit_repeats_and_reloads(method: MethodLike) -> None:
    """The same key gives the same model, and so does its file."""
    data, _ = normal_pair()
    first, second = (fit(data, method, steps=5, key=3) for _ in range(2))
    expect(np.array_equal(first.sample(9), second.sample(9)), "One key gave two models.")
    found = resolve(method)
    # A learner that a plugin offers must open by its name alone.
    unlisted = isinstance(found, Learner) and origin_of(found).distribution is None
    with tempfile.TemporaryDirectory() as folder:
        first.save(path := Path(folder, "model"))
        loaded = load(path, learner=found if isinstance(found, Learner) and unlisted else None)
    expect(np.array_equal(loaded.sample(9), first.sample(9)), "Loading changed the samples.")


def check_fit_resumes(method: MethodLike) -> None:
    """A run that is cut after every step, stopped and resumed equals one that was not."""
    data, _ = normal_pair()
    unbroken = fit(data, method, steps=6)
    with tempfile.TemporaryDirectory() as folder:
        run = partial(fit, data, method, steps=6, checkpoint=folder, report_every=1)
        run(callback=lambda so_far: so_far.steps >= 2)
        resumed = run()
    expect(
        np.array_equal(resumed.sample(9), unbroken.sample(9)),
        "Resuming changed the model. Keep all that changes in the state, and derive each step's "
        "randomness from its number.",
    )


def check_fit_keeps_units(method: MethodLike) -> None:
    """Samples come in the data's units and precision, and a constant column stays constant."""
    samples = fit(normal_pair()[0] * [1, 0] + [1.7e12, 1e-25], method, steps=5).sample(50)
    expect(np.abs(samples[:, 0] - 1.7e12).max() < 100, "The samples lost the data's offset.")
    expect(len(set(samples[:, 0])) > 10, "The samples lost the data's precision.")
    expect((samples[:, 1] == 1e-25).all(), "A constant column varies in the samples.")
