"""A model's records as named arrays and JSON, and back.

The names of these classes and of their fields are the file format. To rename or add one, raise
`_LAYOUT`, and translate the older layouts in `unflatten` or by a default.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._conditionals import Conditional
from ._critic import Critic
from ._formulas import Formula
from ._margins import Margin
from ._network import Baseline, Network, Weights
from ._offsets import Offset
from ._quantiles import Grid, Quantiles
from ._rules import Equation, Exclusion, Lookup, Order
from ._week import Week

# Layout 2 added an equation's flags for empty cells, whose defaults are what layout 1 meant.
_LAYOUT = 2
_RECORDS = {
    each.__name__: each
    for each in (
        *(Conditional, Margin, Grid, Quantiles, Week, Offset, Formula),
        *(Lookup, Equation, Order, Exclusion, Network, Baseline, Weights, Critic),
    )
}


def flatten(parts: Mapping[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays by their paths, and a description in which each is `{"array": path}`."""
    arrays = {}

    def described(node: Any, path: str) -> Any:
        if isinstance(node, np.ndarray):
            arrays[path] = node
            return {"array": path}
        if type(node).__name__ in _RECORDS:
            names = getattr(node, "_fields", None) or [f.name for f in dataclasses.fields(node)]
            fields = {name: described(getattr(node, name), f"{path}.{name}") for name in names}
            return {"record": type(node).__name__, **fields}
        if isinstance(node, tuple):
            return [described(each, f"{path}.{place}") for place, each in enumerate(node)]
        return node.item() if isinstance(node, np.generic) else node

    return arrays, {"layout": _LAYOUT} | {name: described(parts[name], name) for name in parts}


def unflatten(arrays: Mapping[str, np.ndarray], description: Mapping[str, Any]) -> dict[str, Any]:
    """What `flatten` was given."""
    if description["layout"] > _LAYOUT:
        raise ValueError(
            f"The model has layout {description['layout']}, but this release reads up to "
            f"{_LAYOUT}. Upgrade discrepancy-plugins-autoregressive."
        )

    def built(node: Any) -> Any:
        match node:
            case {"array": path}:
                return arrays[path]
            case {"record": name, **fields}:
                return _RECORDS[name](**{field: built(each) for field, each in fields.items()})
            case list():
                return tuple(map(built, node))
        return node

    return {name: built(each) for name, each in description.items() if name != "layout"}
