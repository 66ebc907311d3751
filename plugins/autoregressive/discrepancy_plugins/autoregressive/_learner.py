"""The method, as the core sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import PRNGKeyArray

from discrepancy_core import extend

from ._columns import Column
from ._model import AutoregressiveModel
from ._saving import unflatten
from ._structure import find_structure
from ._training import MaximumLikelihood, Settings

_MOST_COLUMNS = 1000


@dataclass(frozen=True)
class Autoregressive:
    """What `autoregressive` returns, with its settings as attributes."""

    columns: tuple[Column, ...] | None
    width: int
    members: int | None
    options = ("batch_size",)

    def start(self, task: extend.Task, *, key: PRNGKeyArray) -> MaximumLikelihood:
        """Find the data's margins and rules, and prepare to train its networks."""
        data = task.sample.flat().values
        count = data.shape[1]
        if count > _MOST_COLUMNS:
            raise ValueError(
                f"autoregressive takes up to {_MOST_COLUMNS:,} columns, not {count:,}. Leave some "
                "out, or use an adversarial method such as wgan-gp."
            )
        columns = (Column(),) * count if self.columns is None else self.columns
        if len(columns) != count:
            raise ValueError(
                f"columns describes {len(columns)} columns, but the data has {count}. Give a "
                "Column for each."
            )
        structure = find_structure(data, columns, extend.host_rng(key, 0))
        return MaximumLikelihood(structure, task, Settings(self.width, self.members), key)

    def restore(
        self, arrays: Mapping[str, np.ndarray], description: Mapping[str, Any]
    ) -> AutoregressiveModel:
        """Rebuild a saved model."""
        return AutoregressiveModel(**unflatten(arrays, description))
