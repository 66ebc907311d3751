"""The core's way to fit: setting up the game between a generator and a critic."""

from importlib.metadata import version
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from ..._backend.checks import whole
from ..._backend.tracing import trace_floats
from ..._data.images import is_image
from ..._data.reading import Data
from ..._data.scaling import Scaling
from ..._data.trees import describe, named_arrays
from ..._networks.defaults import Blueprint, critic_for
from ..._pieces.modules import split_parameters
from ..._pieces.objective import Objective
from ..._pieces.protocols import Generator, Optimiser
from ..._pieces.recipe import Recipe
from ..._training.checkpoint import common_settings, digest
from ..._training.dataset import Dataset
from ..._training.game import Game
from ..._training.loop import Plan
from ..._training.networks_model import NetworksModel
from ..._training.optimisers import Fingerprinted, fingerprinted
from ..._training.sources import Rows, Source, Stream
from ..._training.trainer import Trainer
from .fit_options import BatchFunction, FitOptions

_NETWORKS = ("generator", "critic")
_MOST_IMAGES_A_BATCH = 64
_MOST_LASTING_NOISE = 0.3  # as a share of the recipe's noise


def plan_game(
    objective: Objective, data: Data | BatchFunction, options: FitOptions, *, key: PRNGKeyArray
) -> Plan:
    """Read and scale the data, choose the networks, and start them."""
    _check(options)
    data_key, generator_key, critic_key, train_key = jax.random.split(key, 4)
    steps = options.steps or whole("steps", objective.recipe.steps)
    critic_steps = options.critic_steps or whole("critic_steps", objective.recipe.critic_steps)

    source = _source(data, options, objective.recipe, steps, data_key)
    dataset = source.dataset
    scaling = _scaling(source) if options.scale else Scaling.identity(dataset.example)
    blueprint = Blueprint.of(objective, dataset.example, len(dataset.classes))
    generator = options.generator
    if generator is None:
        generator = blueprint.generator(generator_key)
    critic = critic_for(objective, options.critic, blueprint, critic_key)
    own_networks = tuple(name for name in _NETWORKS if getattr(options, name) is not None)
    untrained = NetworksModel(generator, critic, scaling, blueprint, own_networks, dataset.dtype)

    trainer = Trainer(
        objective,
        steps=float(steps),
        generator_optimiser=_optimiser(options.generator_optimiser, generator),
        critic_optimiser=_optimiser(options.critic_optimiser, critic),
        average=float(options.average),
        varying=jax.device_put(scaling.spread > 0),
        least_noise=_least_noise(source),
    )
    traced = trace_floats(trainer)
    state = eqx.filter_jit(Trainer.init)(
        traced, generator, critic, key=train_key, classes=blueprint.classes
    )
    game = Game(traced, state, untrained, source, batches=1 if critic is None else critic_steps)

    def settings() -> dict[str, Any]:
        return {
            "steps": steps,
            "critic_steps": critic_steps,
            "scale": options.scale,
            "batch_size": source.batch_size,
            "average": trainer.average,
            **common_settings(objective, dataset, train_key),
            **_network_settings("generator", options.generator, trainer.generator_optimiser),
            **_network_settings("critic", options.critic, trainer.critic_optimiser),
        }

    return Plan(game, game.model, dataset.shares(), settings)


def _check(options: FitOptions) -> None:
    if options.generator is not None and not isinstance(options.generator, Generator):
        raise TypeError(
            "generator needs a method sample(n, *, key). Wrap a network of noise in "
            "dc.Pushforward(network, noise_size)."
        )
    if not 0 <= options.average < 1:
        raise ValueError(f"average is a decay rate from 0 to below 1, not {options.average}.")


def _source(
    data: Data | BatchFunction, options: FitOptions, recipe: Recipe, steps: int, key: PRNGKeyArray
) -> Source:
    if not callable(data):
        dataset = Dataset.read(data, options.weights, options.labels)
        usual = recipe.batch_size
        if is_image(dataset.example):
            usual = min(usual, _MOST_IMAGES_A_BATCH)
        return Rows(dataset, options.batch_size or usual, key)
    if options.weights is not None:
        raise ValueError("weights need rows to belong to. Weight inside the data function.")
    stream = Stream(data, options.labels, steps, key)
    if options.batch_size not in (None, stream.batch_size):
        raise ValueError(
            f"batch_size is {options.batch_size}, but the data function gives {stream.batch_size} "
            "rows. Leave batch_size out."
        )
    return stream


def _scaling(source: Source) -> Scaling:
    sample = source.dataset.sample
    if is_image(source.dataset.example):
        scaling = Scaling.unit_range(sample.values)
    else:
        scaling = Scaling.standard(sample.values, sample.mass)
    if source.complete:
        return scaling
    # A column that is constant in a preview may vary later.
    return Scaling(scaling.centre, np.where(scaling.spread > 0, scaling.spread, 1.0))


def _least_noise(source: Source) -> float:
    """The spacing of n rows in d columns, n^(-1/d). With less, the critic learns single rows."""
    if not source.complete:
        return 0.0
    sample = source.dataset.sample
    return min(_MOST_LASTING_NOISE, len(sample) ** (-1 / sample.values[0].size))


def _optimiser(given: Optimiser | None, network: Any) -> Optimiser | None:
    if given is None or network is None:
        return None
    if not (hasattr(given, "init") and hasattr(given, "update")):
        raise TypeError(f"An optimiser is one of optax's, such as optax.adam(1e-3), not {given!r}.")
    parameters, _ = split_parameters(network)
    return fingerprinted(given, parameters)


def _network_settings(name: str, own: Any, optimiser: Optimiser | None) -> dict[str, Any]:
    """What a checkpoint records of a network and its optimiser. Files hold these names."""
    settings = describe(own, name)
    settings[f"{name}'s first weights"] = digest(named_arrays(own, name).values())
    settings[f"{name}_optimiser"] = "default" if optimiser is None else "given"
    if isinstance(optimiser, Fingerprinted):
        # Programs can be compared only between equal versions.
        versions = f"jax {jax.__version__}, optax {version('optax')}"
        settings[f"{name}_optimiser ({versions})"] = optimiser.digest[:16]
    return settings
