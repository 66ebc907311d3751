"""The ratio of two densities, from a classifier that tells their samples apart."""

from collections.abc import Mapping

import discrepancy_core as dc
from discrepancy_core import extend

from ._classifier import Classifier
from ._ratio import DensityRatio

__all__ = ["DensityRatio", "classifier", "density_ratio"]


@dc.checked
def density_ratio(
    x: dc.Data,
    y: dc.Data,
    *,
    key: dc.Seed = 0,
    weights: extend.DataPair | None = None,
    critic: dc.Critic | None = None,
) -> DensityRatio:
    """Learn p/q from x ~ P and y ~ Q. The samples' sizes do not enter the ratio.

    With both samples given equal total weight, the logit of the best classifier between them is
    log p/q. Polynomials, Gaussian models, random effects, a network and boosted trees are
    cross-fitted, and held-out rows choose, stack and calibrate them. Categories may be given as
    numeric codes in any order. Copies of a row stay in one fold.

    Args:
        x: An array, list or numeric data frame, a row an example.
        y: The same, with any number of rows.
        key: A JAX key or an integer.
        weights: A pair, the weights of x's rows and of y's; either may be `None`.
        critic: A network of your own, from one scaled example to a score. By default the
            kinds above compete.

    Returns:
        The fitted ratio, which gives `log_ratio` at any points, importance `weights` for y's
            rows, and any f-`divergence`.

    References:
        Rhodes, Xu and Gutmann (2020), https://arxiv.org/abs/2006.12204
    """
    names = tuple(getattr(x, "column_names", None) or getattr(x, "columns", ()))
    return DensityRatio.fit(*extend.read_pair(x, y, weights), critic, extend.as_key(key), names)


@dc.checked
def classifier(*, divergence: dc.AbstractFDivergence | None = None) -> dc.Estimator:
    """A calibrated classifier: a test, and any f-divergence (KL by default) from its ratio.

    An estimate is D_f(P‖Q) = E_Q[f(p/q)], with each row's held-out ratio from `density_ratio` in
    place of p/q. Its interval is for the true divergence, and is infinite above where the rows
    cannot limit it. The test trains on half of the rows. Its statistic is the difference between
    the samples' mean predicted probabilities on the other half, which it permutes.

    Args:
        divergence: The f-divergence to estimate, such as `dc.Hellinger()`; by default `dc.KL()`.

    Returns:
        A method for `estimate` or `two_sample_test`.

    References:
        Lopez-Paz and Oquab (2017), https://arxiv.org/abs/1610.06545
    """
    return Classifier(dc.KL() if divergence is None else divergence)


@dc.hookimpl
def discrepancy_methods() -> Mapping[str, dc.Factory]:
    return {"classifier": classifier}
