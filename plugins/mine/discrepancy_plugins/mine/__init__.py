"""Mutual information as KL between joint and mismatched pairs, read by three formulas.

I(X; Y) = KL(P‖Q), where P is the joint distribution and Q the product of its marginals. Below, v
is the critic's score for a pair.
"""

from collections.abc import Mapping
from typing import Literal

from jaxtyping import ScalarLike

import discrepancy_core as dc

from ._bounds import MINE, SMILE

__all__ = ["MINE", "SMILE", "mine", "nwj", "smile"]

_Critic = Literal["separable", "joint"]


@dc.checked
def mine(
    *, critic: _Critic = "separable", negatives: int | None = None, decay: ScalarLike = 0.9
) -> dc.Information:
    """MINE: Donsker-Varadhan, trained with a moving average in its gradient.

    The value is E_P[v] - log E_Q[e^v]. The logarithm of a sample mean biases it upward even on
    held-out rows, so it is an estimate and no bound.

    Args:
        critic: The default network. `"separable"` scores a pair by the dot product of two
            embeddings. `"joint"` reads the pair whole, which is more flexible and slower.
        negatives: The most mismatched pairs for each row; by default all in the batch.
        decay: The share of the moving average of E_Q[e^v] that each update keeps, from 0 to
            below 1.

    Returns:
        A method for `mutual_information` or `independence_test`, with a differentiable `value`.

    References:
        Belghazi et al. (2018), https://arxiv.org/abs/1801.04062
    """
    return dc.Information(MINE(decay), critic=critic, negatives=negatives)


@dc.checked
def nwj(*, critic: _Critic = "separable", negatives: int | None = None) -> dc.Information:
    """The lower bound of Nguyen, Wainwright and Jordan, on a critic trained as a classifier.

    The value is E_P[v] + 1 - E_Q[e^v], which equals the mutual information at v = log(p/q).

    Args:
        critic: The default network. `"separable"` scores a pair by the dot product of two
            embeddings. `"joint"` reads the pair whole, which is more flexible and slower.
        negatives: The most mismatched pairs for each row; by default all in the batch.

    Returns:
        A method for `mutual_information` or `independence_test`, with a differentiable `value`.

    References:
        Nguyen, Wainwright and Jordan (2010), https://arxiv.org/abs/0809.0853
    """
    return dc.Information(dc.KL(), critic=critic, negatives=negatives)


@dc.checked
def smile(
    *, critic: _Critic = "separable", negatives: int | None = None, clip: ScalarLike = 5.0
) -> dc.Information:
    """SMILE: Donsker-Varadhan with clipped mismatched scores; steadier, but no bound.

    The value is E_P[v] - log E_Q[e^clip(v, -τ, τ)].

    Args:
        critic: The default network. `"separable"` scores a pair by the dot product of two
            embeddings. `"joint"` reads the pair whole, which is more flexible and slower.
        negatives: The most mismatched pairs for each row; by default all in the batch.
        clip: The limit τ. A smaller one gives less variance and more bias.

    Returns:
        A method for `mutual_information` or `independence_test`, with a differentiable `value`.

    References:
        Song and Ermon (2020), https://arxiv.org/abs/1910.06222
    """
    return dc.Information(SMILE(clip), critic=critic, negatives=negatives)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"mine": mine, "nwj": nwj, "smile": smile}
