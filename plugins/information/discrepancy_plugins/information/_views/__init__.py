"""Ways to look at a wide pair through a few columns a side.

Each is a function of x alone and a function of y alone, so by the data processing inequality it
can only lose information. Each fails on the data that another suits, and held-out rows choose.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from jaxtyping import Int

from .._pair import Pair, Rows
from .._ranks import Ranks
from .components import FEW_COLUMNS, leading_components
from .curves import curves
from .levels import with_level_means
from .screening import screen

Columns = Int[np.ndarray, " chosen"]
View = Callable[[Rows], Pair | None]
"""From the rows that may be learned from to all the rows anew; `None` where it has nothing new."""

# So few columns in all are learned as well without screening.
_MOST_UNSCREENED = 4
# Screening must leave no more than this share of the columns to be worth another critic.
_MOST_KEPT_SHARE = 0.75
# The shares of the factors' variance that the two sets of principal components keep.
_MAIN_VARIANCE = 0.8
_ALL_VARIANCE = 0.995


@dataclass(frozen=True)
class Views:
    """The views of one pair. What several of them need is computed once."""

    pair: Pair
    _screened: dict[bytes, tuple[Columns, Columns]] = field(default_factory=dict)

    @cached_property
    def fixed(self) -> dict[str, Pair]:
        """The views that read each side alone, and so may be made from all the rows."""
        views = {"all columns": self.pair}
        for name, share in (("components", _ALL_VARIANCE), ("main components", _MAIN_VARIANCE)):
            view = _compressed(self.pair, share)
            if view.columns < _MOST_KEPT_SHARE * min(each.columns for each in views.values()):
                views[name] = view
        return views

    @property
    def by_name(self) -> dict[str, View]:
        """The views among which the critics choose."""
        fixed = {name: constant(view) for name, view in self.fixed.items()}
        return fixed | {"screened": self.screened, "level means": self._level_means}

    def screened(self, rows: Rows) -> Pair | None:
        """The columns that pass screening; their principal components, if they are still many."""
        view = self._selected(*self._columns(rows))
        if view is None or view.columns > _MOST_KEPT_SHARE * self.pair.columns:
            return None
        return _compressed(view, _ALL_VARIANCE)

    def screened_in_all(self, folds: list[Rows]) -> Pair | None:
        """The columns that pass screening on each of these sets of rows."""
        x_sets, y_sets = zip(*map(self._columns, folds), strict=True)
        x_columns, y_columns = (
            np.flatnonzero(np.bincount(np.concatenate(sets)) == len(sets))
            for sets in (x_sets, y_sets)
        )
        return self._selected(x_columns, y_columns)

    def curves_of(self, name: str) -> View:
        """Sums of curves in the columns of another view."""
        return lambda rows: curves(self.by_name[name](rows) or self.pair, rows)

    def with_curves(self, name: str) -> View:
        """Another view, with the sums of curves in its columns beside them."""

        def view(rows: Rows) -> Pair:
            plain = self.by_name[name](rows) or self.pair
            extra = curves(plain, rows)
            if extra is None:
                return plain
            x, y = (
                Ranks.of(np.hstack([side.codes for side in sides]), plain.x.weights)
                for sides in ((plain.x, extra.x), (plain.y, extra.y))
            )
            return replace(plain, x=x, y=y)

        return view

    def _columns(self, rows: Rows) -> tuple[Columns, Columns]:
        if self.pair.columns <= _MOST_UNSCREENED:
            return np.arange(self.pair.x.columns), np.arange(self.pair.y.columns)
        name = rows.tobytes()
        if name not in self._screened:
            self._screened[name] = screen(self.pair, rows)
        return self._screened[name]

    def _selected(self, x_columns: Columns, y_columns: Columns) -> Pair | None:
        if not (len(x_columns) and len(y_columns)):
            return None
        return replace(self.pair, x=self.pair.x.select(x_columns), y=self.pair.y.select(y_columns))

    def _level_means(self, rows: Rows) -> Pair | None:
        view = self._selected(*self._columns(rows))
        return view and with_level_means(view, rows)


def constant(view: Pair) -> View:
    """The view that is the same whichever rows are learned from."""
    return lambda rows: view


def _compressed(pair: Pair, share: float) -> Pair:
    """Each wide side as its leading principal components, if it has any above noise."""

    def of(side: Ranks) -> Ranks:
        components = leading_components(side.scores, share) if side.columns > FEW_COLUMNS else None
        return side if components is None else Ranks.of(components, side.weights)

    return replace(pair, x=of(pair.x), y=of(pair.y))
