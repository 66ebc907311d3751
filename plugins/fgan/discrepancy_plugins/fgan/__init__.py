"""f-divergences as lower bounds, tests and f-GANs.

`loss` is the generator's: `"minimax"` descends the divergence that the method names, and
`"non-saturating"` is a surrogate that keeps its gradient far from the data.
"""

from collections.abc import Mapping
from typing import Literal

import discrepancy_core as dc

__all__ = ["hellinger", "jeffreys", "js", "kl", "neyman", "pearson", "power", "reverse_kl", "tv"]

Loss = Literal["minimax", "non-saturating"]


def kl(*, loss: Loss = "minimax") -> dc.Objective:
    """Kullback-Leibler divergence KL(P‖Q); a fit covers every mode."""
    return dc.Objective(dc.KL(loss=loss))


def reverse_kl(*, loss: Loss = "minimax") -> dc.Objective:
    """Reverse Kullback-Leibler divergence KL(Q‖P); a fit avoids empty regions."""
    return dc.Objective(dc.ReverseKL(loss=loss))


def pearson(*, loss: Loss = "minimax") -> dc.Objective:
    """Pearson's χ² divergence."""
    return dc.Objective(dc.Pearson(loss=loss))


def neyman(*, loss: Loss = "minimax") -> dc.Objective:
    """Neyman's χ² divergence."""
    return dc.Objective(dc.Neyman(loss=loss))


def hellinger(*, loss: Loss = "minimax") -> dc.Objective:
    """Squared Hellinger distance, from 0 to 1."""
    return dc.Objective(dc.Hellinger(loss=loss))


def js(*, loss: Loss = "minimax") -> dc.Objective:
    """Jensen-Shannon divergence, from 0 to log 2."""
    return dc.Objective(dc.JensenShannon(loss=loss))


def tv(*, loss: Loss = "minimax") -> dc.Objective:
    """Total variation distance, from 0 to 1."""
    return dc.Objective(dc.TotalVariation(loss=loss))


def jeffreys(*, loss: Loss = "minimax") -> dc.Objective:
    """Jeffreys' divergence, KL in both directions."""
    return dc.Objective(dc.Jeffreys(loss=loss))


@dc.checked
def power(*, alpha: float = 0.5, loss: Loss = "minimax") -> dc.Objective:
    """Power divergence of order alpha: reverse KL at 0 and KL at 1."""
    return dc.Objective(dc.Power(alpha, loss=loss))


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    family = (kl, reverse_kl, pearson, neyman, hellinger, js, tv, jeffreys, power)
    return {each.__name__.replace("_", "-"): each for each in family}
