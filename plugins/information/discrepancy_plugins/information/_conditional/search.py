"""Forward selection of the functions of the conditions on which some targets depend.

One basis serves the targets of both variables, so what is found through either is taken out of
both: post-double selection. A needless function costs one row's worth of power, and a missed one a
false alarm, so the levels here are lax.

References:
    Belloni, Chernozhukov and Hansen (2014), https://arxiv.org/abs/1201.0224
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .basis import Column, Columns, Labels
from .conditions import Conditions
from .fit import Fit
from .pursuit import Ridge
from .radial import adapted_points, multiquadrics
from .terms import MOST_LEVELS, Coordinate, Term, principal_components

_MOST_ROUNDS = 6
_LEAST_GAIN = 0.07  # of some target's square, for another round

_LEVEL = 0.05
# A function that was itself fitted to the targets has seen their noise, and must do better.
_FITTED_LEVEL = 0.002
_PURSUIT_OVERFIT = 1.9  # what a pursued direction explains of noise, over a fixed one
_RADIAL_LEVEL = 0.2

_FEW_CONDITIONS = 3  # each of which is tried without a look
_MOST_PURSUED = 40  # conditions
_INDEX_RESOLUTION = 3
_RADIAL_PARTS = (8, 4, 2, 1)  # the radial functions are tried up to one part in so many


class Search:
    """The terms tried so far, and the order in which to try more.

    Attributes:
        fit: The regression, which grows.
        used: The columns of the conditions that proved to matter beyond a line, in order.
    """

    def __init__(self, conditions: Conditions, groups: Labels | None) -> None:
        self.conditions = conditions
        self.fit = Fit(conditions.first_basis(), groups)
        self.used: list[int] = []
        self._terms: dict[tuple[Coordinate, ...], Term] = {}
        self._refused: set[Term] = set()
        self._has_radial = False

    def explain(self, targets: Columns, leading: int, hints: Sequence[Column] = ()) -> None:
        """Grow the basis until the targets' residuals show no more dependence on the conditions.

        Args:
            targets: Columns of about unit size.
            leading: How many of the first the costlier searches read.
            hints: Functions of the conditions on which the targets are likely to depend.
        """
        fit = self.fit
        fit.aim_at(targets)
        if self.conditions.cells is not None:
            self._use(range(self.conditions.count))
            return
        for hint in hints:
            self._try_index(hint)
        for _ in range(_MOST_ROUNDS):
            before = fit.squares
            self._refused.clear()
            self._try_columns(leading)
            self._try_products(leading)
            if self.conditions.count > 1:
                self._try_directions(targets[:, :leading])
            self._refine()
            self._try_strata()
            if np.all(fit.squares >= (1 - _LEAST_GAIN) * before):
                break

    def _try_columns(self, leading: int) -> None:
        conditions = self.conditions
        if conditions.count <= _FEW_CONDITIONS:
            promising = [(each,) for each in range(conditions.count)]
        else:
            promising = conditions.singles(self.fit.residuals)
        for columns in promising:
            self._try_term_in(columns)
        if conditions.count > _FEW_CONDITIONS:
            # Many slight curves, none of which shows alone, can add up.
            self.fit.offer(conditions.light_tailed**2, _LEVEL)

    def _try_products(self, leading: int) -> None:
        for look in (self.conditions.pairs, self.conditions.triples):
            for columns in look(self.fit.residuals[:, :leading]):
                self._try_term_in(columns)

    def _try_term_in(self, columns: tuple[int, ...]) -> None:
        """Take up a term in these columns, at the first resolution that gains."""
        for coordinates in self.conditions.coordinates_of(columns):
            if coordinates in self._terms:
                continue
            term = self._gaining(Term.coarsest(coordinates), range(4), _LEVEL)
            if term is None:
                continue
            self._terms[coordinates] = term
            self._use(columns)
            if len(columns) == 1:
                # Before any fitted function can blur them.
                self._try_jumps(coordinates[0])
            else:
                # Its columns alone, and their product as one number, are worth refining too.
                product = Coordinate(np.prod([each.values for each in coordinates], axis=0))
                for each in (product, *coordinates):
                    self._terms.setdefault((each,), Term((each,), 1))

    def _try_directions(self, targets: Columns) -> None:
        """Functions of many columns at once: of a fit, along a direction, and of all the rest."""
        fit = self.fit
        spaces = [principal_components(each, each.shape[1]) for each in self._pursued()]
        for place, target in enumerate(targets.T):
            self._try_index(target - fit.residuals[:, place])
            for white in spaces:
                self._try_ridge(white, fit.residuals[:, place])
        if len(self.used) > 1 and not self._has_radial:
            self._has_radial = True
            self._try_radial(targets)

    def _pursued(self) -> Iterator[Columns]:
        """The columns among which to seek a direction: those that matter, and all."""
        points = self.conditions.light_tailed
        if 1 < len(self.used) < points.shape[1] / 2:
            yield points[:, self.used[:_MOST_PURSUED]]
        if points.shape[1] <= min(_MOST_PURSUED, self.fit.largest_block / 2):
            yield points

    def _try_ridge(self, white: Columns, residual: Column) -> None:
        ridge = Ridge.pursued(white, residual)
        by_chance = _PURSUIT_OVERFIT * white.shape[1] / len(white)
        if ridge.residual @ ridge.residual >= (1 - by_chance) * (residual @ residual):
            return
        splines = Coordinate(ridge.index).functions(_INDEX_RESOLUTION)
        block = np.hstack([splines, white * ridge.slopes[:, None]])
        if self.fit.offer(block, _LEVEL, overfit=_PURSUIT_OVERFIT):
            self._try_index(ridge.index)

    def _try_index(self, values: Column) -> None:
        """Splines of a fitted function of the conditions."""
        term = Term((self.conditions.as_coordinate(values),), 1)
        self._refined(self._gaining(term, range(3), _FITTED_LEVEL), _FITTED_LEVEL)

    def _try_radial(self, targets: Columns) -> None:
        points = adapted_points(self.conditions.light_tailed, self.used, targets)
        functions = multiquadrics(points, self.fit.largest_block * 4 // 3)
        taken = 0
        for parts in _RADIAL_PARTS:
            end = functions.shape[1] // parts
            if self.fit.offer(functions[:, taken:end], _RADIAL_LEVEL, is_finest=parts == 1):
                taken = end

    def _refine(self) -> None:
        """Give each term its jumps and then more knots, the terms of one coordinate first."""
        for term in sorted(self._terms.values(), key=lambda each: len(each.coordinates)):
            if len(term.coordinates) == 1:
                self._try_jumps(term.coordinates[0])
            self._terms[term.coordinates] = self._refined(term, _LEVEL) or term

    def _try_jumps(self, coordinate: Coordinate) -> None:
        while (jump := coordinate.jump(self.fit.residuals)) is not None:
            if not self.fit.offer(jump, _FITTED_LEVEL):
                break

    def _refined(self, term: Term | None, level: float) -> Term | None:
        """The term at a higher resolution, for as long as one of the next two gains."""
        while term and (finer := self._gaining(term, (1, 2), level)):
            term = finer
        return term

    def _gaining(self, term: Term, steps: Sequence[int], level: float) -> Term | None:
        """The first of these refinements of a term that the fit takes."""
        for finer in map(term.finer, steps):
            if finer.size > self.fit.largest_block or finer.is_redundant:
                break
            if finer in self._refused:
                continue
            is_finest = finer.finer(1).size > self.fit.largest_block
            if self.fit.offer(finer.functions(), level, is_finest=is_finest):
                return finer
            self._refused.add(finer)
        return None

    def _try_strata(self) -> None:
        """Divide the strata by each column whose values repeat, and by all with few values."""
        ranks = self.conditions.ranks
        few = np.flatnonzero(ranks.levels <= MOST_LEVELS).tolist()
        repeating = np.flatnonzero(ranks.may_be_categories | (ranks.levels == 2)).tolist()
        choices = [[each] for each in repeating if each not in few or each in self.used]
        for columns in [*choices, few]:
            if self.fit.offer_strata(ranks.codes[:, columns], _LEVEL / 5):
                self._use(columns)

    def _use(self, columns: Sequence[int]) -> None:
        self.used += [each for each in columns if each not in self.used]
