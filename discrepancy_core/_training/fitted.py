"""A fitted model: sampling from it, saving it and loading it."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from .._backend.checks import checked, whole
from .._backend.keys import Seed, as_key
from .._backend.streams import host_rng
from .._data.files import read_file, write_file
from .._data.scaling import Scaling, working_dtype
from .._data.trees import describe, differences, fill, named_arrays
from .._networks.defaults import Blueprint
from .._pieces.modules import draw, with_fixed_statistics
from .._pieces.protocols import Critic, Generator
from .history import History
from .sources import encode, one_hot

Status = Literal["running", "finished", "stopped", "interrupted", "diverged"]
_VALUES_A_CALL = 1 << 18


@dataclass(frozen=True, repr=False)
class Fit:
    """A trained generator. Its networks work in scaled units; `sample` gives the data's own.

    Attributes:
        generator: The averaged generator.
        critic: The critic with its constraints built in, if there is one. It gives raw outputs.
        history: Losses and the held-out discrepancy.
        status: How the run ended.
        scaling: The map between the data's units and the networks'.
        classes: The labels of a conditional model, with the share of the data in each.
        metadata: The JSON that `save` was given.
        open_with: For a model of encoded data, such as a table, the name of the function that
            opens its file and decodes its samples. `sample` then refuses, and names it.
    """

    generator: Any
    critic: Any
    history: History
    status: Status
    scaling: Scaling
    classes: Mapping[Any, float]
    dtype: np.dtype
    blueprint: Blueprint
    own_networks: tuple[str, ...]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    open_with: str | None = None

    @property
    def steps(self) -> int:
        """The updates that the generator has had."""
        return len(self.history)

    def __repr__(self) -> str:
        return f"Fit({self.status} after {self.steps} steps, examples {self.blueprint.example})"

    def sample(self, n: int, *, key: Seed = 0, labels: Any = None) -> Float[np.ndarray, "n ..."]:
        """`n` new rows in the data's units: float32 if the data was, and otherwise float64.

        For a conditional model `labels` is one class or one for each row. Without it, classes
        come as often as they did in the data.
        """
        if self.open_with is not None:
            raise ValueError(
                "This model learned its data in an encoded form, which dc.load does not decode. "
                f"Open the file with {self.open_with}."
            )
        n, key, example = whole("n", n, 0), as_key(key), self.blueprint.example
        codes = self._codes(n, labels, key)
        size = int(np.clip(_VALUES_A_CALL // self.scaling.centre.size, 16, 4096))
        samples = np.empty((n, *example), self.dtype)
        for start in range(0, n, size):
            some = None if codes is None else np.resize(codes[start : start + size], size)
            hot = one_hot(some, len(self.classes), working_dtype())
            inputs = jax.device_put((hot, key, start // size))
            values = np.asarray(_draw(self.generator, size, *inputs))
            samples[start : start + size] = self.scaling.inverse(values[: n - start])
        return samples

    def _codes(self, n: int, labels: Any, key: PRNGKeyArray) -> Int[np.ndarray, " n"] | None:
        if not self.classes:
            if labels is not None:
                raise ValueError("This model is not conditional. Fit it with labels= first.")
            return None
        if labels is None:
            return host_rng(key).choice(len(self.classes), n, p=list(self.classes.values()))
        return encode([labels] * n if np.ndim(labels) == 0 else labels, tuple(self.classes), n)

    @checked
    def save(
        self, path: str | os.PathLike[str], *, metadata: Mapping[str, Any] | None = None
    ) -> None:
        """Write the model to one safetensors file, atomically, with any JSON as `metadata`."""
        arrays = named_arrays(self.generator, "generator") | named_arrays(self.critic, "critic")
        arrays |= {"centre": self.scaling.centre, "spread": self.scaling.spread}
        header = {
            "blueprint": asdict(self.blueprint),
            "own_networks": {n: describe(getattr(self, n), n) for n in self.own_networks},
            "has_critic": self.critic is not None,
            "status": self.status,
            "classes": list(self.classes.items()),
            "dtype": self.dtype.name,
            "metadata": dict(self.metadata if metadata is None else metadata),
            "open_with": self.open_with,
        }
        write_file(Path(path), "model", arrays | self.history.arrays(), header)


@eqx.filter_jit
def _draw(
    generator: Generator,
    n: int,
    labels: Float[Array, "n classes"] | None,
    key: PRNGKeyArray,
    piece: Int[Array, ""],
) -> Float[Array, "n ..."]:
    return draw(generator, n, labels, key=jax.random.fold_in(key, piece))[0].values


@checked
def load(
    path: str | os.PathLike[str],
    *,
    generator: Generator | None = None,
    critic: Critic | None = None,
) -> Fit:
    """Read a model that `Fit.save` wrote. No code in the file is run, because it holds none.

    A network of your own loads into a template: the same module, built with any key.
    """
    arrays, header = read_file(Path(path), "model")
    try:
        _check_finite(arrays, own_generator="generator" in header["own_networks"])
        return _assemble(arrays, header, generator, critic)
    except (KeyError, TypeError, FloatingPointError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Use another copy.") from error


def _check_finite(arrays: Mapping[str, np.ndarray], *, own_generator: bool) -> None:
    """The one sign of damage in format 1, which has no checksum.

    A generator of the user's own may hold an infinite bound on purpose.
    """
    checked_names = ("centre", "spread") if own_generator else ("centre", "spread", "generator.")
    for name, array in arrays.items():
        if name.startswith(checked_names) and not np.isfinite(array).all():
            raise FloatingPointError(f"{name} is not finite")


def _assemble(
    arrays: Mapping[str, np.ndarray],
    header: Mapping[str, Any],
    generator: Generator | None,
    critic: Critic | None,
) -> Fit:
    blueprint = Blueprint(**header["blueprint"] | {"example": arrays["centre"].shape})
    own = header["own_networks"]

    def network(name: str, template: Any) -> Any:
        if name not in own:
            template = eqx.filter_eval_shape(getattr(blueprint, name), as_key(0))
        elif template is None:
            raise ValueError(
                f"This model has a {name} of your own, and a file holds no code. Build the same "
                f"module, with any key, and pass it as a template: dc.load(path, {name}=...)."
            )
        elif changed := differences(own[name], describe(template, name)):
            raise ValueError(f"The template is not the {name} that was saved: {changed[0]}.")
        return with_fixed_statistics(fill(template, arrays, name))

    return Fit(
        network("generator", generator),
        network("critic", critic) if header["has_critic"] else None,
        History.from_arrays(arrays),
        header["status"],
        Scaling(arrays["centre"], arrays["spread"]),
        dict(header["classes"]),
        np.dtype(header["dtype"]),
        blueprint,
        tuple(own),
        header["metadata"],
        header["open_with"],
    )
