"""How each verb takes up its mesh."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from .._backend.devices import spread
from .._backend.hosts import check_hosts_agree
from .._backend.keys import Seed, as_key
from .._pieces.information import Information
from .._pieces.objective import Objective
from .registry import Method


@contextmanager
def on_mesh(mesh: Mesh | None, method: Method, key: Seed, *data: Any) -> Iterator[None]:
    objective = method.objective if isinstance(method, Information) else method
    words = None if mesh is None else np.asarray(jax.random.key_data(as_key(key)))
    with spread(mesh, objective.discrepancy if isinstance(objective, Objective) else objective):
        if mesh is not None:
            check_hosts_agree(words, *data)
        yield
