"""Which object a verb on two samples hands them to."""

from .._pieces.objective import Objective
from .._pieces.protocols import Critic, Discrepancy
from .registry import Method


def algorithm_of(method: Method, critic: Critic | None) -> Method | Discrepancy:
    """The objective where a critic must be trained; otherwise what reads the rows themselves."""
    if isinstance(method, Objective):
        return method if critic is not None or method.needs_critic else method.discrepancy
    if critic is not None:
        raise ValueError(f"{type(method).__name__} trains no critic. Leave critic= out.")
    return method
