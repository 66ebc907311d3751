"""Mutual information as KL between joint and mismatched pairs, read by three formulas."""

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
    """MINE: Donsker-Varadhan, trained with a moving average in its gradient."""
    return dc.Information(MINE(decay), critic=critic, negatives=negatives)


@dc.checked
def nwj(*, critic: _Critic = "separable", negatives: int | None = None) -> dc.Information:
    """The lower bound of Nguyen, Wainwright and Jordan, on a critic trained as a classifier."""
    return dc.Information(dc.KL(), critic=critic, negatives=negatives)


@dc.checked
def smile(
    *, critic: _Critic = "separable", negatives: int | None = None, clip: ScalarLike = 5.0
) -> dc.Information:
    """SMILE: Donsker-Varadhan with clipped mismatched scores; steadier, but no bound."""
    return dc.Information(SMILE(clip), critic=critic, negatives=negatives)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"mine": mine, "nwj": nwj, "smile": smile}
