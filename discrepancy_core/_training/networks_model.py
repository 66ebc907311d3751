"""The model that the game trains: a generator and a critic that work in scaled units."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .._backend.keys import as_key
from .._data.labels import Codes, one_hot
from .._data.scaling import Scaling
from .._data.trees import describe, differences, fill, named_arrays
from .._networks.defaults import Blueprint
from .._pieces.learner import Model
from .._pieces.modules import draw, with_fixed_statistics
from .._pieces.protocols import Critic, Generator

# Samples are drawn in calls of one size, so that any number of them compiles one program.
_VALUES_A_CALL = 1 << 18
_ROWS_A_CALL = (16, 4096)  # the fewest and the most


@dataclass(frozen=True)
class NetworksModel(Model):
    """A generator and its critic, with all that is needed to build them again.

    Attributes:
        generator: The averaged generator.
        critic: The critic with its constraints built in, if there is one.
        scaling: The map between the data's units and the networks'.
        blueprint: The sizes of the default networks.
        own_networks: Which of `"generator"` and `"critic"` the user gave.
        dtype: What samples come in.
    """

    generator: Any
    critic: Any
    scaling: Scaling
    blueprint: Blueprint
    own_networks: tuple[str, ...]
    dtype: np.dtype

    def sample(
        self, n: int, *, key: PRNGKeyArray, labels: Codes | None = None
    ) -> Float[np.ndarray, "n *example"]:
        size = int(np.clip(_VALUES_A_CALL // self.scaling.centre.size, *_ROWS_A_CALL))
        samples = np.empty((n, *self.blueprint.example), self.dtype)
        for call, start in enumerate(range(0, n, size)):
            codes = None if labels is None else np.resize(labels[start : start + size], size)
            inputs = jax.device_put((one_hot(codes, self.blueprint.classes), key, call))
            values = np.asarray(_draw(self.generator, size, *inputs))
            samples[start : start + size] = self.scaling.inverse(values[: n - start])
        return samples

    def arrays(self) -> dict[str, np.ndarray]:
        networks = named_arrays(self.generator, "generator") | named_arrays(self.critic, "critic")
        return networks | {"centre": self.scaling.centre, "spread": self.scaling.spread}

    def description(self) -> dict[str, Any]:
        own = {name: describe(getattr(self, name), name) for name in self.own_networks}
        return {
            "blueprint": asdict(self.blueprint),
            "own_networks": own,
            "has_critic": self.critic is not None,
            "dtype": self.dtype.name,
        }

    @classmethod
    def restore(
        cls,
        arrays: Mapping[str, np.ndarray],
        header: Mapping[str, Any],
        generator: Generator | None,
        critic: Critic | None,
    ) -> Self:
        """The model in a file. Networks of the user's own are loaded into these templates."""
        own = header["own_networks"]
        _check_finite(arrays, own_generator="generator" in own)
        blueprint = Blueprint(**header["blueprint"] | {"example": arrays["centre"].shape})

        def network(name: str, template: Any) -> Any:
            if name in own:
                _check_template(name, template, own[name])
            else:
                template = eqx.filter_eval_shape(getattr(blueprint, name), as_key(0))
            return with_fixed_statistics(_on_device(fill(template, arrays, name)))

        return cls(
            network("generator", generator),
            network("critic", critic) if header["has_critic"] else None,
            Scaling(arrays["centre"], arrays["spread"]),
            blueprint,
            tuple(own),
            np.dtype(header["dtype"]),
        )


@eqx.filter_jit
def _draw(
    generator: Generator,
    n: int,
    labels: Float[Array, "n classes"] | None,
    key: PRNGKeyArray,
    call: Int[Array, ""],
) -> Float[Array, "n ..."]:
    batch, _ = draw(generator, n, labels, key=jax.random.fold_in(key, call))
    return batch.values


def _on_device(network: Any) -> Any:
    """A template may hold NumPy arrays, but a trained network never does."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf) if eqx.is_array(leaf) else leaf, network)


def _check_template(name: str, template: Any, saved: Mapping[str, Any]) -> None:
    if template is None:
        raise ValueError(
            f"This model has a {name} of your own, and a file holds no code. Build the same "
            f"module, with any key, and pass it as a template: dc.load(path, {name}=...)."
        )
    if changed := differences(saved, describe(template, name)):
        raise ValueError(f"The template is not the {name} that was saved: {changed[0]}.")


def _check_finite(arrays: Mapping[str, np.ndarray], *, own_generator: bool) -> None:
    """The one sign of damage in format 1, which has no checksum.

    A generator of the user's own may hold an infinite bound on purpose.
    """
    checked_names = ("centre", "spread") if own_generator else ("centre", "spread", "generator.")
    for name, array in arrays.items():
        if name.startswith(checked_names) and not np.isfinite(array).all():
            raise FloatingPointError(f"{name} is not finite")
