"""One column across slices of the rows, in its own units, for words and for charts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from ..quantiles import Quantiles
from ..results import Profile, Slice, Span, Statistic
from .aspects import FEW_VALUES, Aspect, aspects_of
from .conditions import Condition, Cuts, Members, Rows
from .search import FEWEST_ROWS, standardised

#: The ranges or categories that a column is drawn in.
SLICES = 8
_BAND, _FEW_FOR_A_BAND = (0.1, 0.9), 6
# Outliers rule a column if it has under half of its standard deviation without this share at each
# end. Its median is then given for its mean, unless a tie this common would pin the median.
_TAIL, _PINNING_TIE = 0.01, 0.1
_MOST_SHARES = 12
_QUANTITY_BONUS = 2  # a quantity's level is the easiest to read


@dataclass(frozen=True)
class Gauge:
    """An aspect as people measure it, on some pooled `rows`."""

    aspect: Aspect
    rows: Rows

    @cached_property
    def values(self) -> Float[np.ndarray, " rows"]:
        """Flags, or the column's own values; NaN where none applies."""
        column = self.aspect.column
        if self.aspect.is_share:
            return self.aspect.values(self.rows)
        return np.append(np.nan, column.levels)[column.codes[self.rows]]

    @cached_property
    def tamed(self) -> Float[np.ndarray, " rows"]:
        """The values winsorised, in their standard deviations."""
        column = self.aspect.column
        quantiles = Quantiles(column.levels, column.totals.cumsum())
        low, high = quantiles.at(_TAIL), quantiles.at(1 - _TAIL)
        winsorised = self.values.clip(low, high) if low < high else self.values
        return standardised(winsorised / self._size)

    @cached_property
    def centre(self) -> str:
        """The name of the measure of its level."""
        if self.aspect.is_share:
            return self.aspect.kind
        totals = self.aspect.column.totals
        if totals.max() > _PINNING_TIE * totals.sum():
            return "mean"
        plain = standardised(self.values / self._size)
        low, high = np.nanquantile(plain, [_TAIL, 1 - _TAIL])
        return "median" if np.nanstd(plain.clip(low, high)) < 1 / 2 else "mean"

    @property
    def title(self) -> str:
        """What is measured, in words."""
        column = self.aspect.column
        if self.aspect.kind == "share":
            return f"share with {column.name} = {Cuts(column).value(self.aspect.code)}"
        if self.aspect.kind == "empty":
            return f"share of empty cells in {column.name}"
        return f"{self.centre} of {column.name}"

    def sides(self, inside: Members) -> list[Members]:
        """Which of these rows have a value, in A and in B."""
        known = inside & np.isfinite(self.values)
        in_a = self.rows < self.aspect.column.sizes[0]
        return [known & in_a, known & ~in_a]

    def measured(self, inside: Members, measure: str | None = None) -> tuple[float, float]:
        """The centre of these rows in A and in B, or their `"standard deviation"`."""
        a, b = (self._measured(self.values[own], measure) for own in self.sides(inside))
        return a, b

    def slice(self, label: str, inside: Members, named: bool, span: Span | None = None) -> Slice:
        """These rows in each table that has enough of them."""
        a, b = (self._statistic(self.values[own]) for own in self.sides(inside))
        return Slice(label, a, b, span, named)

    def profile(self, by: str, by_kind: str, slices: Iterable[Slice]) -> Profile:
        """Of those slices that either table has enough rows in."""
        kind = "share" if self.aspect.is_share else self.aspect.column.field.kind
        return Profile(self.title, kind, by, by_kind, tuple(it for it in slices if it.a or it.b))

    def across(self, cuts: Cuts, named: Condition | None = None) -> Profile:
        """Across the ranges or categories of another column, with the rows of `named` marked."""
        slices = [
            self.slice(
                each.label,
                each.holds(self.rows),
                span=_span(each),
                named=bool(named and named.start <= each.start and each.stop <= named.stop),
            )
            for each in cuts.slices(SLICES, named)
        ]
        return self.profile(cuts.column.name, cuts.column.field.kind, slices)

    @cached_property
    def _size(self) -> float:
        """Values are divided by this, so that one such as 1e300 can be squared."""
        return 1.0 if self.aspect.is_share else float(np.abs(self.aspect.column.levels).max())

    def _measured(self, values: Float[np.ndarray, " some"], measure: str | None = None) -> float:
        if len(values) == 0:
            return np.nan
        of = {"median": np.median, "standard deviation": np.std}.get(
            measure or self.centre, np.mean
        )
        return float(of(values / self._size)) * self._size

    def _statistic(self, values: Float[np.ndarray, " some"]) -> Statistic | None:
        if len(values) < FEWEST_ROWS:
            return None
        if self.aspect.is_share or len(self.aspect.column.levels) <= _FEW_FOR_A_BAND:
            return Statistic(self._measured(values))
        return Statistic(self._measured(values), *np.quantile(values, _BAND).tolist())


def telling_view(first: Cuts, second: Cuts, rows: Rows) -> tuple[Gauge, Cuts] | None:
    """The aspect of one column whose course across the other changed most, if any may be shown."""

    def merit(view: tuple[Aspect, Cuts]) -> float:
        aspect, by = view
        is_quantity = aspect.kind == "level" and len(aspect.column.levels) > FEW_VALUES
        return _heterogeneity(aspect, by, rows) * (_QUANTITY_BONUS if is_quantity else 1)

    pairs = (first, second), (second, first)
    views = [(it, by) for by, of in pairs for it in aspects_of(of.column, _MOST_SHARES)]
    if not views or merit(best := max(views, key=merit)) == 0:
        return None
    return Gauge(best[0], rows), best[1]


def _heterogeneity(aspect: Aspect, by: Cuts, rows: Rows) -> float:
    """Cochran's Q: how unlike the aspect's changes are in the slices of another column."""
    values = standardised(aspect.values(rows))
    known = np.isfinite(values)
    cells = (2 * by.strata(rows, SLICES) + (rows >= by.column.sizes[0]))[known]
    count = 2 * len(by.slices(SLICES))
    sizes, sums = (np.bincount(cells, it, count)[:count] for it in (None, values[known]))
    enough = sizes.reshape(-1, 2).min(axis=1) >= FEWEST_ROWS
    sizes, sums = sizes.reshape(-1, 2)[enough], sums.reshape(-1, 2)[enough]
    if len(sizes) < 2:
        return 0.0
    changes, weights = np.diff(sums / sizes)[:, 0], 1 / (1 / sizes).sum(axis=1)
    return float(weights @ (changes - np.average(changes, weights=weights)) ** 2)


def _span(condition: Condition) -> Span | None:
    """The ends of a range of a quantity."""
    if not condition.is_range or len(condition.column.levels) <= FEW_VALUES:
        return None
    cuts, last = condition.cuts, len(condition.column.levels)
    low = cuts.at(condition.start) if condition.start > 1 else None
    return low, cuts.at(condition.stop) if condition.stop <= last else None
