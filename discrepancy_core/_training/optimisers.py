"""Optimisers that do not recompile when they are built again."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import PyTree, ScalarLike

from .._pieces.protocols import Optimiser

_USUAL_WIDTH = 128  # the width for which recipes give their rates
_LAST_RATE = 0.01  # as a share of the first
_EPSILON = 1e-6  # any smaller, and a gradient that is only rounding would become a full step
_FEW_PARAMETERS = 1 << 15  # below this, one kernel on all of them beats one for each array


class Adam(eqx.Module):
    """Adam whose settings are traced. With `steps`, its rate falls along a cosine.

    It rises over the first `warm_up` updates, while Adam knows too little of the gradients' size.
    """

    rate: ScalarLike
    betas: tuple[ScalarLike, ScalarLike]
    steps: ScalarLike | None = None
    warm_up: ScalarLike = 1.0

    def _optax(self, parameters: PyTree) -> optax.GradientTransformation:
        # A narrow network has larger weights, which have further to go.
        width = max((max(w.shape, default=1) for w in jax.tree.leaves(parameters)), default=1)
        first = self.rate * max(1, _USUAL_WIDTH / width) ** 0.5

        def rate(count: ScalarLike) -> ScalarLike:
            progress = 0 if self.steps is None else count / self.steps
            rise = jnp.minimum((count + 1) / self.warm_up, 1)
            return first * rise * optax.cosine_decay_schedule(1, 1, alpha=_LAST_RATE)(progress)

        adam = optax.adam(rate, *self.betas, eps=_EPSILON)
        return optax.flatten(adam) if 0 < optax.tree.size(parameters) < _FEW_PARAMETERS else adam

    def init(self, parameters: PyTree) -> Any:
        return self._optax(parameters).init(parameters)

    def update(self, gradients: PyTree, state: Any, parameters: PyTree) -> Any:
        return self._optax(parameters).update(gradients, state, parameters)


@dataclass(frozen=True)
class Fingerprinted:
    """A user's optimiser, equal to any other that compiles to the same program."""

    init: Any = field(compare=False)
    update: Any = field(compare=False)
    digest: str


def fingerprinted(optimiser: Optimiser, parameters: PyTree) -> Fingerprinted:
    """`optimiser` with a hash of the program that it compiles to on these parameters."""

    def program(parameters: PyTree, state: Any) -> Any:
        return optimiser.init(parameters), optimiser.update(parameters, state, parameters)

    state = jax.eval_shape(optimiser.init, parameters)
    text = jax.jit(program).lower(parameters, state).as_text()
    return Fingerprinted(
        optimiser.init, optimiser.update, hashlib.sha256(text.encode()).hexdigest()
    )
