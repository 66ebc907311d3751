"""Which object a verb on two samples hands them to."""

from dataclasses import replace

from .._objective import Objective
from .._protocols import Critic, Discrepancy
from .._registry import Method
from .._samples import Sample


def algorithm_of(method: Method, critic: Critic | None) -> Method | Discrepancy:
    """The objective where a critic must be trained; otherwise what reads the rows themselves."""
    if isinstance(method, Objective):
        return method if critic is not None or method.needs_critic else method.discrepancy
    if critic is not None:
        raise ValueError(f"{type(method).__name__} trains no critic. Leave critic= out.")
    return method


def as_features(sample: Sample) -> Sample:
    """Each example as a vector."""
    return replace(sample, values=sample.values.reshape(len(sample), -1))
