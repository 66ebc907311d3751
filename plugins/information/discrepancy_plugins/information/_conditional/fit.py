"""A regression of several targets that takes new functions only if they beat chance."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import chdtri

from .basis import Basis, Columns, Labels, Strata, summing

OfTargets = Float[np.ndarray, " targets"]

# Shares of the rows: the most functions in all, in one block, and the most strata.
_MOST_FUNCTIONS, _LARGEST_BLOCK, _MOST_STRATA = 0.4, 0.15, 0.6
_SMALL_SIZE, _LARGEST_SIZE = 20, 300  # of a block, whatever its share
_MOST_LEVERAGE = 0.7
_MOST_DIMENSIONS = 0.8
_TARGETS_A_TEST = 2  # targets come in near copies, so Bonferroni's correction counts fewer
_CLOSELY_TESTED = 2  # targets
_ROUNDING = 1e-12  # of a target's square in one row


class Fit:
    """Least squares that grows.

    Attributes:
        basis: The functions so far.
        residuals: What they leave of the targets.
        has_run_out: Whether it was still gaining when the rows allowed no finer functions.
    """

    def __init__(self, basis: Basis, groups: Labels | None) -> None:
        self.basis = basis
        self._groups = groups
        self._by_group = None if groups is None else summing(groups)
        self.aim_at(np.zeros((basis.rows, 0)))

    def aim_at(self, targets: Columns) -> None:
        """Judge what is offered from now on by these targets."""
        self.has_run_out = False
        self.residuals = self.basis.residuals(targets)

    @property
    def squares(self) -> OfTargets:
        return (self.residuals**2).sum(axis=0) + _ROUNDING * self.basis.rows

    @property
    def largest_block(self) -> int:
        rows = self.basis.rows
        return int(
            np.clip(_LARGEST_BLOCK * rows, min(_SMALL_SIZE, _MOST_FUNCTIONS * rows), _LARGEST_SIZE)
        )

    def offer(
        self, block: Columns, level: float, *, overfit: float = 1.0, is_finest: bool = False
    ) -> bool:
        """Add these functions, if they explain more of some target than chance would.

        Args:
            block: The functions, on the rows.
            level: How often functions that explain nothing may be taken.
            overfit: The factor by which their choice has raised what they explain of noise.
            is_finest: Whether the rows allow no finer functions of their kind.
        """
        basis = self.basis
        room = min(
            _MOST_FUNCTIONS * basis.rows - basis.functions.shape[1],
            _MOST_DIMENSIONS * basis.rows - basis.dimension,
        )
        if block.shape[1] > room:
            return False
        new = basis.new_part(block)
        if new.shape[1] == 0:
            return False
        coefficients = new.T @ self.residuals
        left = self.residuals - new @ coefficients
        explained = (coefficients**2).sum(axis=0) / overfit
        leverages = np.einsum("ij,ij->i", new, new)
        noise = _noise(self.residuals, left, leverages[:, None])
        excess = explained - self._critical(leverages @ noise**2, new.shape[1], level)
        # That test is quick, but is misled by groups, and by a few rows that hold all the noise.
        passing = [each for each in np.argsort(-excess)[:_CLOSELY_TESTED] if excess[each] > 0]
        if not passing:
            return False
        extended = basis.extended(new)
        if self._groups is not None:
            before = self.residuals[:, passing]
            of_groups = np.column_stack([extended.leverages(self._groups, it) for it in before.T])
            noise[:, passing] = _noise(before, left[:, passing], of_groups)
        critical = [self._robust_critical(new * noise[:, each, None], level) for each in passing]
        if np.all(explained[passing] <= critical):
            return False
        self.has_run_out |= is_finest or 2 * block.shape[1] > room
        self.basis = extended
        self.residuals = extended.residuals(left)
        return True

    def offer_strata(self, codes: Int[np.ndarray, "rows columns"], level: float) -> bool:
        """Divide the strata by these columns, if some target's mean differs between the parts."""
        basis = self.basis
        most = min(
            _MOST_STRATA * basis.rows, _MOST_DIMENSIONS * basis.rows - basis.functions.shape[1]
        )
        finer = basis.strata
        for column in codes.T:
            finer = finer.crossed(column)
            if finer.count > most:
                return False
        added = finer.count - basis.strata.count
        if added == 0:
            return False
        explained = (finer.means(self.residuals) ** 2).sum(axis=0)
        expected = self._expected_between(finer) * added / finer.count
        if not np.any(explained > self._critical(expected, added, level)):
            return False
        self.basis = basis.stratified(finer)
        self.residuals = self.basis.residuals(self.residuals)
        return True

    def _expected_between(self, strata: Strata) -> OfTargets:
        """What the strata's means would explain of noise like the residuals, by groups."""
        totals = self.residuals
        if self._groups is not None:
            parts = strata.crossed(self._groups)
            totals = parts.means(totals) * parts.sizes[parts.labels, None]
        return (1 / strata.sizes[strata.labels]) @ (self.residuals * totals)

    def _robust_critical(self, scores: Columns, level: float) -> float:
        """`_critical` by the sandwich covariance, with Satterthwaite's degrees of freedom."""
        if self._by_group is not None:
            scores = self._by_group @ scores
        covariance = scores.T @ scores
        mean = np.trace(covariance)
        freedom = max(mean**2 / (np.vdot(covariance, covariance) + np.finfo(float).tiny), 1)
        return float(self._critical(mean, freedom, level))

    def _critical(self, expected: OfTargets, freedom: float, level: float) -> OfTargets:
        """The explained square that chance seldom passes, where it gives `expected` on average."""
        tests = max(self.residuals.shape[1] / _TARGETS_A_TEST, 1)
        # The residuals are smaller than the noise, by what the basis has taken up.
        shrinkage = 1 - self.basis.dimension / self.basis.rows
        mean = expected / shrinkage + _ROUNDING * self.basis.rows
        return mean * chdtri(freedom, level / tests) / freedom


def _noise(before: Columns, after: Columns, leverages: Columns) -> Columns:
    """Leave-one-out residuals, which neither the signal nor an overfit sways.

    A row that the new functions all but interpolate has none, and keeps its earlier residual.
    """
    left_out = after / (1 - np.minimum(leverages, _MOST_LEVERAGE))
    return np.where(leverages < _MOST_LEVERAGE, left_out, before)
