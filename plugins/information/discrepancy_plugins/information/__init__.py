"""Mutual information with nothing to tune, and by nearest neighbours."""

from collections.abc import Mapping

import discrepancy_core as dc

from ._automatic import Automatic
from ._ksg import KSG

__all__ = ["ksg", "mi"]


def mi() -> dc.InformationEstimator:
    """The mutual information to use first: nothing to tune, for any mix of columns.

    It estimates I(X; Y) = E[log p(x, y)/(p(x) p(y))] in several ways. Each errs low on data that
    does not suit it, so the largest is reported, and `diagnostics["source"]` names it:

    - `critic`: InfoNCE on held-out rows.
    - `linear`: -½ Σ log(1 - ρ²) over the canonical correlations ρ of the normal scores.
    - `neighbours`: `ksg`, where at most four columns matter.
    - `nearest neighbour`: the same with one neighbour, for fine detail and many categories.
    - `density`: E[log q(y | x) - log q(y)] for two fitted densities, from two nats on.
    - `columns`: the sum of `ksg` over matched columns that are independent of each other.

    Many columns are first screened, or compressed to principal components. The interval is for the
    truth: its upper end allows for what the learners miss, and is infinite where that is unknown.

    With `given=`, both variables are first regressed on the conditions. The estimate is then
    I(Y; X, Z) - I(Y; Z), and the test the generalised covariance measure. Both assume that the
    regression finds whatever moves x and y alike.

    Returns:
        A method for `mutual_information` or `independence_test`.

    References:
        van den Oord, Li and Vinyals (2018), https://arxiv.org/abs/1807.03748

        Kraskov, Stögbauer and Grassberger (2004), https://arxiv.org/abs/cond-mat/0305641

        McAllester and Stratos (2020), https://arxiv.org/abs/1811.04251

        Shah and Peters (2020), https://arxiv.org/abs/1804.07203
    """
    return Automatic()


def ksg(*, neighbours: int = 5) -> dc.InformationEstimator:
    """Kraskov, Stögbauer and Grassberger's estimator: fast and sharp, in a few columns.

    The value is ψ(k) + ψ(N) - E[ψ(n_x + 1) + ψ(n_y + 1)] on the normal scores of N rows, where ψ
    is the digamma function. For each row, n_x and n_y count the others that are nearer, in x alone
    and in y alone, than its k-th neighbour in both together. Distances are in the maximum norm.

    Args:
        neighbours: The number k. More give less variance and more bias.

    Returns:
        A method for `mutual_information` or `independence_test`.

    References:
        Kraskov, Stögbauer and Grassberger (2004), https://arxiv.org/abs/cond-mat/0305641
    """
    return KSG(dc.whole("neighbours", neighbours))


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"mi": mi, "ksg": ksg}
