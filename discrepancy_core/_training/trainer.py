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
from .updates import CriticState, descend, start_critic, update_critic

_WARM_UP = 50.0  # steps over which the learning rates rise
_AVERAGE_DELAY = 20  # the step at which the moving average's decay rate reaches one half


class TrainState(eqx.Module):
    """Everything that changes in training. Checkpoints hold its arrays by these names.

    Attributes:
        step: The updates that the generator has had.
        key: Folded with the step, it gives each step's randomness.
        generator: The generator with its latest parameters.
        optimiser: The state of the generator's optimiser.
        average: The moving average of the generator's parameters.
        critic: The critic as `.network`, with its optimiser's and its objective's state.
    """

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
    """The pure core of `fit`: alternating gradient steps on a critic and a generator.

    `init` and `step` work under `jit`, `scan` and `vmap`. They do no scaling and draw no batches.

    Attributes:
        objective: The game.
        steps: The planned length of the run, over which rates and penalties decay.
        generator_optimiser: Any optax optimiser; by default Adam with the objective's recipe.
        critic_optimiser: The same for the critic.
        average: The highest decay rate of the generator's moving average; 0 keeps no average.
        varying: Which entries of an example the generator models. The rest are held at zero.
        least_noise: The share of the recipe's noise that never fades.

    References:
        Goodfellow et al. (2014), https://arxiv.org/abs/1406.2661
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
        """Start a run.

        Args:
            generator: Any `Generator`.
            critic: Any module of one example; none where the objective needs none.
            key: It fixes every step's randomness.
            classes: The length of a one-hot label; 0 for none.

        Returns:
            The state before the first step.
        """
        if critic is None and self.objective.needs_critic:
            raise TypeError("This objective needs a critic.")
        critic_key, own_key = jax.random.split(as_key(key))
        parameters, _ = split_parameters(generator)
        critic_state = None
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

        Args:
            state: From `init` or the last step.
            data: A stack of real batches, one for each update of the critic.
            labels: A one-hot class for each of their rows, if the model is conditional.

        Returns:
            The new state, and the `"critic"`, `"penalty"` and `"generator"` losses that exist.
        """
        fake_key, critic_key, draw_key, loss_key, *noise_keys = jax.random.split(
            jax.random.fold_in(state.key, state.step), 7
        )
        done = state.step.astype(float)
        progress = jnp.minimum(done / self.steps, 1)
        real = self._with_noise(Batch(data, labels=labels), progress, noise_keys[0])
        critic = state.critic
        terms = {}
        if critic is not None:
            fake, _ = self._fakes_for(real, state.generator, 2, fake_key)
            critic, terms = update_critic(
                self.objective,
                self._for_critic(len(real)),
                critic,
                real,
                self._with_noise(fake, progress, noise_keys[1]),
                critic_key,
                self.objective.recipe.penalty_decay**progress,
            )
        last = jax.tree.map(lambda each: each[-1], real)
        network = None if critic is None else critic.network
        objective_state = None if critic is None else critic.objective

        def loss(generator: Generator) -> tuple[Scalar, Any]:
            fake, statistics = self._fakes_for(last, generator, 1, draw_key)
            fake = self._with_noise(fake, progress, noise_keys[2])
            value = self.objective.generator_loss(
                network, objective_state, last, fake, key=loss_key
            )
            return value, (value, statistics)

        generator, moments, (terms["generator"], statistics) = descend(
            loss, state.generator, self._for_generator(), state.optimiser
        )
        # Early on the average is short, so that it forgets the random start.
        decay = jnp.minimum(self.average, done / (done + _AVERAGE_DELAY))
        average = optax.incremental_update(split_parameters(generator)[0], state.average, 1 - decay)
        average = optax.tree.cast_like(average, state.average)
        generator = with_state(generator, statistics)
        return TrainState(state.step + 1, state.key, generator, moments, average, critic), terms

    def _fakes_for(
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

    def _with_noise(self, batch: Batch, progress: Scalar, key: PRNGKeyArray) -> Batch:
        """Instance noise, which fades as the cube of the share of the run that is left."""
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
