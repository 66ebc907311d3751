"""How each verb takes up its mesh."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from .._devices import spread
from .._hosts import check_hosts_agree
from .._information import Information
from .._objective import Objective
from .._random import Seed, as_key
from .._registry import Method


@contextmanager
def on_mesh(mesh: Mesh | None, method: Method, key: Seed, *data: Any) -> Iterator[None]:
    objective = method.objective if isinstance(method, Information) else method
    words = None if mesh is None else np.asarray(jax.random.key_data(as_key(key)))
    with spread(mesh, objective.discrepancy if isinstance(objective, Objective) else objective):
        if mesh is not None:
            check_hosts_agree(words, *data)
        yield
