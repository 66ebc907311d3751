"""Training a generator to match data."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, SupportsIndex

import equinox as eqx
import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import PRNGKeyArray
from tqdm import tqdm

from .._backend.checks import checked, whole
from .._backend.devices import off_mesh
from .._backend.hosts import host_place
from .._backend.keys import Seed, as_key
from .._backend.precision import in_bfloat16
from .._data.scaling import Scaling
from .._networks.images import is_image
from .._pieces.modules import split_parameters, trace_floats
from .._pieces.objective import Objective
from .._pieces.protocols import Critic, Generator, Optimiser
from .._training.checkpoint import Checkpoint, settings_of
from .._training.fitted import Fit
from .._training.history import History
from .._training.optimisers import fingerprinted
from .._training.run import Run
from .._training.sources import Rows, Source, Stream
from .._training.trainer import Trainer
from .drive import drive, model_of
from .networks import blueprint_for, critic_for
from .on_mesh import on_mesh
from .registry import resolve


@checked
def fit(
    data: Any,
    method: Any,
    *,
    steps: SupportsIndex | None = None,
    key: Seed = 0,
    generator: Any = None,
    critic: Critic | None = None,
    batch_size: SupportsIndex | None = None,
    critic_steps: SupportsIndex | None = None,
    generator_optimiser: Any = None,
    critic_optimiser: Any = None,
    weights: Any = None,
    labels: Any = None,
    scale: bool = True,
    average: float = 0.999,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: SupportsIndex = 500,
    callback: Callable[[Fit], Any] | None = None,
    report_every: SupportsIndex | None = None,
    progress: bool | None = None,
    precision: Literal["float32", "bfloat16"] = "float32",
    mesh: Mesh | None = None,
) -> Fit:
    """Train a generator whose samples match `data`.

    Ctrl-C ends the run and returns the model so far, with the status `"interrupted"`.

    Args:
        data: An array, memory map or numeric data frame, a row an example; or a deterministic
            function from step and key to a batch.
        method: A name or an `Objective`, whose `Recipe` gives the settings left as `None`.
        steps: Updates of the generator.
        key: A JAX key or an integer.
        generator: A `Generator`, such as `Pushforward(network, noise_size)`.
        critic: Any module that takes one example.
        batch_size: Rows a side in each update.
        critic_steps: Updates of the critic before each update of the generator.
        generator_optimiser: Any optax optimiser.
        critic_optimiser: Any optax optimiser.
        weights: One for each row.
        labels: A class for each row, which makes the model conditional. With a data function,
            the list of classes; the function then returns `(batch, labels)`.
        scale: Whether the networks see standardised columns, or images from -1 to 1.
        average: The decay rate of the generator's moving average; 0 keeps the last weights.
        checkpoint: A folder. The same call resumes from it, bit for bit.
        checkpoint_every: Steps between checkpoints.
        callback: Called with the model so far at each report. Return `True` to stop.
        report_every: Steps between measurements of the held-out discrepancy.
        progress: Whether to show a progress bar; by default, on a terminal.
        precision: With `"bfloat16"` the networks compute in it, and keep float32 weights.
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.

    Raises:
        DivergedError: A loss or a weight stopped being finite.
    """
    objective = resolve(method, "fit")
    assert isinstance(objective, Objective)
    if generator is not None and not isinstance(generator, Generator):
        raise TypeError(
            "generator needs a method sample(n, *, key). Wrap a network of noise in "
            "dc.Pushforward(network, noise_size)."
        )
    if not 0 <= average < 1:
        raise ValueError(f"average is a decay rate from 0 to below 1, not {average}.")
    steps = _count("steps", steps, objective.recipe.steps)
    report_every = _count("report_every", report_every, 100 * max(1, steps // 5000))
    checkpoint_every = whole("checkpoint_every", checkpoint_every)
    batches = _count("critic_steps", critic_steps, objective.recipe.critic_steps)
    objective, generator, critic, key = off_mesh((objective, generator, critic, as_key(key)))
    data_key, generator_key, critic_key, train_key = jax.random.split(key, 4)

    with on_mesh(mesh, objective, key, data), in_bfloat16(precision == "bfloat16"):
        source = _source(data, weights, labels, batch_size, objective, steps, data_key)
        scaling = _scaling(source, scale)
        blueprint = blueprint_for(objective, scaling.centre.shape, len(source.classes))
        own = {
            n: net for n, net in (("generator", generator), ("critic", critic)) if net is not None
        }
        generator = blueprint.generator(generator_key) if generator is None else generator
        critic = critic_for(objective, critic, blueprint, critic_key)
        trainer = Trainer(
            objective,
            float(steps),
            _optimiser(generator_optimiser, generator),
            _optimiser(critic_optimiser, critic),
            float(average),
            jax.device_put(scaling.spread > 0),
            # Any sharper than the rows' spacing, and the critic would learn single rows.
            min(0.3, len(source.sample) ** (-1 / scaling.centre.size)) if source.complete else 0.0,
        )

        traced = trace_floats(trainer)
        state = eqx.filter_jit(Trainer.init)(
            traced, generator, critic, key=train_key, classes=blueprint.classes
        )
        run = Run(traced, state, source, scaling, 1 if critic is None else batches)
        store = None
        if checkpoint is not None:
            given = {"steps": steps, "critic_steps": batches, "scale": scale}
            store = Checkpoint(
                Path(checkpoint),
                lambda: given | settings_of(off_mesh(trainer), source, own, train_key),
            )
            run.position = store.resume(run.position)

        dtype = np.dtype(np.float32 if source.sample.values.dtype == np.float32 else np.float64)
        blank = Fit(
            None, None, History(), "running", scaling, source.shares(), dtype, blueprint, tuple(own)
        )
        snapshot = partial(model_of, blank, traced.objective, run)
        quiet = True if host_place() else None if progress is None else not progress
        with tqdm(total=steps, initial=run.position.step, unit="step", disable=quiet) as bar:
            return drive(run, snapshot, bar, report_every, callback, store, checkpoint_every)


def _count(name: str, given: SupportsIndex | None, default: int) -> int:
    return whole(name, default if given is None else given)


def _source(
    data: Any,
    weights: Any,
    labels: Any,
    batch_size: SupportsIndex | None,
    objective: Objective,
    steps: int,
    key: PRNGKeyArray,
) -> Source:
    if callable(data):
        if weights is not None:
            raise ValueError("weights need rows to belong to. Weight inside the data function.")
        source = Stream(data, labels, steps, key)
        if batch_size not in (None, source.batch_size):
            raise ValueError(
                f"batch_size is {batch_size}, but the data function gives {source.batch_size} "
                "rows. Leave batch_size out."
            )
        return source
    source = Rows(data, weights, labels, objective.recipe.batch_size, key)
    if batch_size is not None:
        source.batch_size = whole("batch_size", batch_size, 2)
    elif is_image(source.sample.values.shape[1:]):
        source.batch_size = min(source.batch_size, 64)
    return source


def _scaling(source: Source, scale: bool) -> Scaling:
    values = source.sample.values
    if not scale:
        return Scaling.identity(values.shape[1:])
    image = is_image(values.shape[1:])
    scaling = Scaling.unit_range(values) if image else Scaling.standard(values, source.sample.mass)
    if source.complete:
        return scaling
    # A column that is constant in a preview may vary later.
    return Scaling(scaling.centre, np.where(scaling.spread > 0, scaling.spread, 1.0))


def _optimiser(given: Any, network: Any) -> Optimiser | None:
    if given is None or network is None:
        return None
    if not (hasattr(given, "init") and hasattr(given, "update")):
        raise TypeError(f"An optimiser is one of optax's, such as optax.adam(1e-3), not {given!r}.")
    return fingerprinted(given, split_parameters(network)[0])
