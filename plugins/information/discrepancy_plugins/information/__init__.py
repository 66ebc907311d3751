"""Mutual information with nothing to tune, and by nearest neighbours."""

from collections.abc import Mapping

import discrepancy_core as dc

from ._automatic import Automatic
from ._ksg import KSG

__all__ = ["ksg", "mi"]


def mi() -> dc.InformationEstimator:
    """The mutual information to use first: nothing to tune, for any mix of columns."""
    return Automatic()


def ksg(*, neighbours: int = 5) -> dc.InformationEstimator:
    """Kraskov, Stögbauer and Grassberger's estimator: fast and sharp, in a few columns."""
    return KSG(dc.whole("neighbours", neighbours))


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"mi": mi, "ksg": ksg}
