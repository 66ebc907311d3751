"""f-divergences as lower bounds, tests and f-GANs.

For a convex f with f(1) = 0, the divergence D_f(P‖Q) = E_Q[f(p/q)] is at least
E_P[T] - E_Q[f*(T)] for every critic T, where f* is the convex conjugate of f. The two are equal
at T = f'(p/q). Each method here is that bound for one f.

References:
    Nguyen, Wainwright and Jordan (2010), https://arxiv.org/abs/0809.0853

    Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
"""

from collections.abc import Mapping
from typing import Literal

import discrepancy_core as dc

__all__ = ["hellinger", "jeffreys", "js", "kl", "neyman", "pearson", "power", "reverse_kl", "tv"]

Loss = Literal["minimax", "non-saturating"]


def kl(*, loss: Loss = "minimax") -> dc.Objective:
    """Kullback-Leibler divergence KL(P‖Q); a fit covers every mode.

    It is ∫ p log(p/q), in nats, from f(t) = t log t.

    Args:
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.KL(loss=loss))


def reverse_kl(*, loss: Loss = "minimax") -> dc.Objective:
    """Reverse Kullback-Leibler divergence KL(Q‖P); a fit avoids empty regions.

    It is ∫ q log(q/p), in nats, from f(t) = -log t.

    Args:
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.ReverseKL(loss=loss))


def pearson(*, loss: Loss = "minimax") -> dc.Objective:
    """Pearson's χ² divergence.

    It is ∫ (p - q)²/q, from f(t) = (t - 1)².

    Args:
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.Pearson(loss=loss))


def neyman(*, loss: Loss = "minimax") -> dc.Objective:
    """Neyman's χ² divergence.

    It is ∫ (p - q)²/p, from f(t) = (t - 1)²/t.

    Args:
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.Neyman(loss=loss))


def hellinger(*, loss: Loss = "minimax") -> dc.Objective:
    """Squared Hellinger distance, from 0 to 1.

    It is ½ ∫ (√p - √q)², from f(t) = (√t - 1)²/2. The f-GAN paper's is twice this.

    Args:
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.Hellinger(loss=loss))


def js(*, loss: Loss = "minimax") -> dc.Objective:
    """Jensen-Shannon divergence, from 0 to log 2.

    It is KL(P‖M)/2 + KL(Q‖M)/2 with M = (P + Q)/2, in nats, from
    f(t) = (t log t - (t + 1) log((t + 1)/2))/2. The f-GAN paper's is twice this.

    Args:
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.JensenShannon(loss=loss))


def tv(*, loss: Loss = "minimax") -> dc.Objective:
    """Total variation distance, from 0 to 1.

    It is ½ ∫ |p - q|, from f(t) = |t - 1|/2.

    Args:
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.TotalVariation(loss=loss))


def jeffreys(*, loss: Loss = "minimax") -> dc.Objective:
    """Jeffreys' divergence, KL in both directions.

    It is KL(P‖Q) + KL(Q‖P), in nats, from f(t) = (t - 1) log t.

    Args:
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.Jeffreys(loss=loss))


@dc.checked
def power(*, alpha: float = 0.5, loss: Loss = "minimax") -> dc.Objective:
    """Power divergence of order alpha: reverse KL at 0 and KL at 1.

    It is (∫ p^α q^(1 - α) - 1)/(α(α - 1)), from f(t) = (t^α - αt + α - 1)/(α(α - 1)).

    Args:
        alpha: The order α. At 1/2 the divergence is four times `hellinger`, and at 2 half
            of `pearson`.
        loss: The generator's loss. `"minimax"` descends the divergence itself, and
            `"non-saturating"` a surrogate that keeps its gradient far from the data.

    Returns:
        An objective for `fit`, `estimate` or `two_sample_test`. Its value is a lower bound.

    References:
        Nowozin, Cseke and Tomioka (2016), https://arxiv.org/abs/1606.00709
    """
    return dc.Objective(dc.Power(alpha, loss=loss))


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    family = (kl, reverse_kl, pearson, neyman, hellinger, js, tv, jeffreys, power)
    return {each.__name__.replace("_", "-"): each for each in family}
