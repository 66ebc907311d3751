"""The game between generator and critic, as two pure functions."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree, Scalar, ScalarLike

from .._backend.checks import checked
from .._backend.devices import replicated, split_rows
from .._backend.keys import Seed, as_key
from .._data.batch import Batch
from .._pieces.modules import draw, split_parameters, with_fixed_statistics, with_state
from .._pieces.objective import Objective
from .._pieces.protocols import Critic, Generator, Optimiser
from .optimisers import Adam
from .updates import CriticState, descend, start_critic, train_critic

_WARM_UP = 50.0  # steps


class TrainState(eqx.Module):
    """Everything that changes in training."""

    step: Int[Array, ""]
    key: PRNGKeyArray
    generator: Any
    optimiser: PyTree
    average: PyTree
    critic: CriticState | None

    @property
    def averaged_generator(self) -> Any:
        """The generator to sample from: averaged parameters, latest running statistics."""
        return with_fixed_statistics(eqx.combine(self.average, self.generator))


class Trainer(eqx.Module):
    """The pure core of `fit`: `init` and `step` work under `jit`, `scan` and `vmap`.

    Attributes:
        objective: The game.
        steps: The planned length of the run, over which rates and penalties decay.
        generator_optimiser: Any optax optimiser; by default Adam with the objective's recipe.
        critic_optimiser: The same for the critic.
        average: The highest decay rate of the generator's moving average; 0 keeps no average.
        varying: Which entries of an example the generator models. The rest are held at zero.
        least_noise: The share of the recipe's noise that never fades.
    """

    objective: Objective
    steps: ScalarLike
    generator_optimiser: Optimiser | None = None
    critic_optimiser: Optimiser | None = None
    average: ScalarLike = 0.999
    varying: Bool[Array, "*example"] | None = None
    least_noise: ScalarLike = 0.0

    @checked
    def init(
        self,
        generator: Generator,
        critic: Critic | None = None,
        *,
        key: Seed = 0,
        classes: int = 0,
    ) -> TrainState:
        """The state before the first step. `classes` is the length of a one-hot label."""
        if critic is None and self.objective.needs_critic:
            raise TypeError("This objective needs a critic.")
        critic_key, own_key = jax.random.split(as_key(key))
        parameters, critic_state = split_parameters(generator)[0], None
        if critic is not None:
            examples, _ = draw(generator, 2, jnp.eye(2, classes) if classes else None, key=own_key)
            critic_state = start_critic(
                self.objective, self._for_critic(1), critic, examples, critic_key
            )
        moments = self._for_generator().init(parameters)
        return TrainState(
            jnp.zeros((), jnp.int32), own_key, generator, moments, parameters, critic_state
        )

    @checked
    def step(
        self,
        state: TrainState,
        data: Float[Array, "critic_steps batch *example"],
        labels: Float[Array, "critic_steps batch classes"] | None = None,
    ) -> tuple[TrainState, dict[str, Scalar]]:
        """Update the critic on each batch of `data`, then the generator on the last.

        Returns the new state and the terms of the losses by name.
        """
        fake_key, critic_key, draw_key, loss_key, *blur_keys = jax.random.split(
            jax.random.fold_in(state.key, state.step), 7
        )
        done = state.step.astype(float)
        progress = jnp.minimum(done / self.steps, 1)
        real = self._blur(Batch(data, labels=labels), progress, blur_keys[0])
        critic, terms = state.critic, {}
        if critic is not None:
            fake, _ = self._like(real, state.generator, 2, fake_key)
            critic, terms = train_critic(
                self.objective,
                self._for_critic(len(real)),
                critic,
                real,
                self._blur(fake, progress, blur_keys[1]),
                critic_key,
                self.objective.recipe.penalty_decay**progress,
            )
        last = jax.tree.map(lambda each: each[-1], real)
        judge = (None, None) if critic is None else (critic.network, critic.objective)

        def loss(generator: Generator) -> tuple[Scalar, Any]:
            fake, statistics = self._like(last, generator, 1, draw_key)
            fake = self._blur(fake, progress, blur_keys[2])
            value = self.objective.generator_loss(*judge, last, fake, key=loss_key)
            return value, (value, statistics)

        generator, moments, (terms["generator"], statistics) = descend(
            loss, state.generator, self._for_generator(), state.optimiser
        )
        # Early on the average is short, so that it forgets the random start.
        decay = jnp.minimum(self.average, done / (done + 20))
        average = optax.incremental_update(split_parameters(generator)[0], state.average, 1 - decay)
        average = optax.tree.cast_like(average, state.average)
        generator = with_state(generator, statistics)
        return TrainState(state.step + 1, state.key, generator, moments, average, critic), terms

    def _like(
        self, real: Batch, generator: Generator, axes: int, key: PRNGKeyArray
    ) -> tuple[Batch, eqx.nn.State | None]:
        """A fake for each real row, all in one pass. The first `axes` axes count rows."""
        rows = jax.tree.map(lambda each: jax.lax.collapse(each, 0, axes), real)
        fake, statistics = draw(generator, len(rows), rows.labels, key=key)
        if fake.values.shape != rows.values.shape:
            raise ValueError(
                f"The generator makes examples of shape {fake.values.shape[1:]}, but the data's "
                f"have shape {rows.values.shape[1:]}. Change the size of its last layer."
            )
        values = (
            fake.values if self.varying is None else jnp.where(self.varying[None], fake.values, 0)
        )
        # Gathered whole first: a share of all the rows is not a share of each batch.
        values = replicated(values) if axes > 1 else values
        return real.holding(split_rows(values.reshape(real.values.shape), axes - 1)), statistics

    def _blur(self, batch: Batch, progress: Scalar, key: PRNGKeyArray) -> Batch:
        if self.objective.recipe.noise is None:
            return batch
        size = self.objective.recipe.noise * jnp.maximum((1 - progress) ** 3, self.least_noise)
        return batch.holding(batch.values + size * jax.random.normal(key, batch.values.shape))

    def _for_generator(self) -> Optimiser:
        recipe = self.objective.recipe
        return self.generator_optimiser or Adam(
            recipe.generator_rate, recipe.betas, self.steps, _WARM_UP
        )

    def _for_critic(self, updates: int) -> Optimiser:
        recipe = self.objective.recipe
        return self.critic_optimiser or Adam(
            recipe.critic_rate, recipe.betas, updates * self.steps, updates * _WARM_UP
        )
