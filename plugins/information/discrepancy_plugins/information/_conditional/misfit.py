"""How much of a variable's residual may be the regression's own error, and not noise."""

import numpy as np
from jaxtyping import Float

from .basis import Basis, Columns
from .fit import Fit
from .variable import DETERMINED_SHARE, Variable

_LAST_SHARE = 0.25  # of the functions
_LARGE_SHARE = 0.2  # functions for each row, from which a fit is large
# Shares of a column's variance. A large fit of a function with no noise was seen to leave up to
# the first. Below the second, taken in squared interquartile ranges, it is seldom anything else.
_SMALL, _UNRESOLVED = 1e-3, 2e-5


def misfit(fit: Fit, variable: Variable) -> float:
    """That share, for the variable's worst column. It is zero for a fit with room to spare."""
    basis = fit.basis
    share = _still_to_gain(basis, variable.leading).max() if fit.has_run_out else 0.0
    if fit.has_run_out or basis.functions.shape[1] >= _LARGE_SHARE * basis.rows:
        # Such a fit has not shown that a very small residual is noise at all.
        variances = variable.noise(basis).var(axis=0)
        is_small = (variances > 0) & (variances < _SMALL)
        values = variable.values[:, is_small]
        # Heavy tails would make any noise look small beside the variance.
        spreads = np.subtract(*np.quantile(values, [0.75, 0.25], axis=0))
        unresolved = (_UNRESOLVED * spreads**2 / variances[is_small]) ** 2
        share = max(share, (_still_to_gain(basis, values) + unresolved).max(initial=0))
    return min(float(share), 1.0)


def _still_to_gain(basis: Basis, targets: Columns) -> Float[np.ndarray, " targets"]:
    """The square of what the last functions gained beyond chance, over what they left.

    That is next to nothing for a slight gain, and one if they halved the residual's square.
    """
    last = basis.functions[:, round((1 - _LAST_SHARE) * basis.functions.shape[1]) :]
    left = (basis.residuals(targets) ** 2).sum(axis=0) + DETERMINED_SHARE
    gained = ((last.T @ targets) ** 2).sum(axis=0)
    by_chance = last.shape[1] / (basis.rows - basis.dimension)
    return (gained / left - by_chance).clip(0, 1) ** 2
