"""Training a generator to match data."""

import os
from collections.abc import Callable
from typing import Annotated, Any, Literal, SupportsIndex

from jax.sharding import Mesh

from .._backend.checks import CHECKED_WHEN_READ, checked, whole
from .._backend.devices import off_mesh
from .._backend.keys import Seed
from .._backend.precision import in_bfloat16
from .._data.reading import Data
from .._pieces.protocols import Critic, Generator, Optimiser
from .._training.fitted import Fit
from .._training.loop import Supervision, run_training
from .algorithms.fit_options import BatchFunction, FitOptions
from .dispatch import dispatch
from .registry import MethodLike


@checked
def fit(
    data: Data | BatchFunction,
    method: MethodLike,
    *,
    steps: SupportsIndex | None = None,
    key: Seed = 0,
    generator: Annotated[Generator, CHECKED_WHEN_READ] | None = None,
    critic: Critic | None = None,
    batch_size: SupportsIndex | None = None,
    critic_steps: SupportsIndex | None = None,
    generator_optimiser: Annotated[Optimiser, CHECKED_WHEN_READ] | None = None,
    critic_optimiser: Annotated[Optimiser, CHECKED_WHEN_READ] | None = None,
    weights: Data | None = None,
    labels: Data | None = None,
    scale: bool = True,
    average: float = FitOptions.average,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: SupportsIndex = 500,
    callback: Callable[[Fit], Any] | None = None,
    report_every: SupportsIndex | None = None,
    progress: bool | None = None,
    precision: Literal["float32", "bfloat16"] = "float32",
    mesh: Mesh | None = None,
) -> Fit:
    """Train a generator Q to match the distribution P of `data`, by minimising D(P, Q).

    An `Objective` is trained as a game, in which updates of its critic alternate with updates of
    the generator. A `Learner` brings its own algorithm, and refuses the arguments that it has no
    use for. Ctrl-C ends either and returns the model so far, with the status `"interrupted"`.

    Args:
        data: An array, memory map or numeric data frame, a row an example; or a deterministic
            function from step and key to a batch.
        method: A name, a `Learner`, or an `Objective`, whose `Recipe` gives the settings left as
            `None`.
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
        report_every: Steps between measurements on held-out rows.
        progress: Whether to show a progress bar; by default, on a terminal.
        precision: With `"bfloat16"` the networks compute in it, and keep float32 weights.
        mesh: A `jax.sharding.Mesh` over whose devices and hosts the work is spread.

    Returns:
        The model, which can `sample` and `save`, with the history of its training.

    Raises:
        DivergedError: A loss or a weight stopped being finite.

    Examples:
        >>> import numpy as np
        >>> import discrepancy_core as dc
        >>> data = np.random.default_rng(0).normal(50, 1, size=(1000, 2))
        >>> fit = dc.fit(data, "energy", steps=200)
        >>> fit.sample(1000).mean(axis=0).round().tolist()
        [50.0, 50.0]

    References:
        Goodfellow et al. (2014), https://arxiv.org/abs/1406.2661
    """
    call = dispatch("fit", method, key)
    options = FitOptions(
        steps=_count("steps", steps),
        batch_size=_count("batch_size", batch_size, least=2),
        weights=weights,
        labels=labels,
        generator=off_mesh(generator),
        critic=off_mesh(critic),
        critic_steps=_count("critic_steps", critic_steps),
        generator_optimiser=generator_optimiser,
        critic_optimiser=critic_optimiser,
        scale=scale,
        average=average,
        precision=precision,
    )
    supervision = Supervision(
        checkpoint=checkpoint,
        checkpoint_every=whole("checkpoint_every", checkpoint_every),
        callback=callback,
        report_every=_count("report_every", report_every),
        progress=progress,
    )
    with call.on(mesh, data), in_bfloat16(precision == "bfloat16"):
        plan = call.algorithm(data, options, key=call.key)
        return run_training(plan, supervision)


def _count(name: str, given: SupportsIndex | None, least: int = 1) -> int | None:
    return None if given is None else whole(name, given, least)
