"""The ratio of two densities, from a classifier that tells their samples apart."""

from collections.abc import Mapping
from typing import Any

import discrepancy_core as dc

from ._classifier import Classifier
from ._ratio import DensityRatio

__all__ = ["DensityRatio", "classifier", "density_ratio"]


@dc.checked
def density_ratio(
    x: Any, y: Any, *, key: dc.Seed = 0, weights: Any = None, critic: dc.Critic | None = None
) -> DensityRatio:
    """Learn p/q from x ~ P and y ~ Q. The samples' sizes do not enter the ratio.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        key: A JAX key or an integer.
        weights: A pair, the weights of x's rows and of y's; either may be `None`.
        critic: A network of your own, from one scaled example to a score.
    """
    names = tuple(getattr(x, "columns", ()))
    return DensityRatio.fit(*dc.read_pair(x, y, weights), critic, dc.as_key(key), names)


@dc.checked
def classifier(*, divergence: dc.AbstractFDivergence | None = None) -> dc.Estimator:
    """A calibrated classifier: a test, and any f-divergence (KL by default) from its ratio."""
    return Classifier(dc.KL() if divergence is None else divergence)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"classifier": classifier}
