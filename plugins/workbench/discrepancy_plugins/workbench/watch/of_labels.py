"""Signals of a column of categories."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from ..compare.words import quoted
from ..schema.coded import HIDDEN, Coded
from .signals import Series, Signal, share
from .timeline import Timeline

_MOST_FOLLOWED = 20
_MOST_FLAGS = 3
# The share of rows that a category needs for a signal of its own, and for correlations.
_LEAST_FOLLOWED, _LEAST_FLAGGED = 0.02, 0.1
_MOST_SHOWN = 3
# Where categories come and go, a new one stays news only if it arrives this many times as large
# as those that the past saw arrive.
_LARGE_ARRIVAL = 3


@dataclass(frozen=True)
class Labels:
    """A coded column of both tables, along a timeline."""

    timeline: Timeline
    column: Coded

    @cached_property
    def codes(self) -> Int[np.ndarray, " rows"]:
        """Those of the timeline's rows."""
        return self.column.codes[self.timeline.rows]

    @cached_property
    def commonest(self) -> Int[np.ndarray, " followed"]:
        """The codes that the past holds most."""
        totals = np.bincount(self.codes[: self.timeline.past_rows], minlength=2)[1:]
        order = np.argsort(-totals, stable=True)[:_MOST_FOLLOWED]
        return order[totals[order] > _LEAST_FOLLOWED * totals.sum()] + 1

    def features(self, rows: Int[np.ndarray, " rows"]) -> list[Float[np.ndarray, " rows"]]:
        """Flags of the commonest categories in these rows, NaN where a cell is empty."""
        codes = self.codes[rows]
        flagged = self.commonest[: _MOST_FLAGS if len(self.commonest) > 2 else 1]
        flags = [np.where(codes == 0, np.nan, codes == code) for code in flagged]
        least = _LEAST_FLAGGED * np.count_nonzero(codes)
        return [it for it in flags if min(np.sum(it == 0), np.sum(it == 1)) > least]

    def signals(self) -> Iterator[Signal]:
        """The shares of the commonest categories, of the others, and of new ones."""
        if not self.codes[: self.timeline.past_rows].any():
            return
        timeline, names = self.timeline, (self.column.name,)
        places = np.full(len(self.column.levels) + 1, len(self.commonest) + 1)
        places[np.append(0, self.commonest)] = np.arange(len(self.commonest) + 1)
        width = len(self.commonest) + 2
        cells = timeline.of_row * width + places[self.codes]
        counts = np.bincount(cells, minlength=len(timeline.counts) * width).reshape(-1, width).T
        present = (timeline.counts - counts[0]).astype(float)
        measures = [self._measure(code) for code in self.commonest]
        if counts[-1, : timeline.past].any():
            measures.append("share of rarer values")
        elif len(measures) == 2:
            measures.pop()
        for measure, own in zip(measures, counts[1:], strict=False):
            yield share(names, "share", measure, own, present, weight=min(3 / len(measures), 1))
        yield self._unseen(present)

    def _measure(self, code: int) -> str:
        value = self.column.shown(code)
        return f"share of {'a hidden value' if value == HIDDEN else quoted(value)}"

    def _unseen(self, present: Series) -> Signal:
        unseen = self._unseen_rows(present)

        def examples(period: int) -> tuple[Any, ...]:
            rows = self.timeline.rows_of(period)
            codes, counts = np.unique(self.codes[rows][unseen[rows]], return_counts=True)
            shown = map(self.column.shown, codes[np.argsort(-counts, stable=True)[:_MOST_SHOWN]])
            return tuple(each for each in shown if each != HIDDEN)

        marked = self.timeline.sums(unseen)
        # At first every category is new. A later arrival is judged as a new period's is.
        settled = np.arange(len(present)) >= self.timeline.past // 4
        names = (self.column.name,)
        return share(
            names, "unseen", "new values", marked, present * settled, side=1, examples=examples
        )

    def _unseen_rows(self, present: Series) -> Bool[np.ndarray, " rows"]:
        """Rows of a category that is in no earlier period, or that came in large after the past."""
        of_row, past = self.timeline.of_row, self.timeline.past
        arrival = np.full(len(self.column.levels) + 1, len(present) - 1)
        np.minimum.at(arrival, self.codes, of_row)
        arriving = (arrival[self.codes] == of_row) & (self.codes > 0)
        sizes = np.bincount(self.codes[arriving], minlength=len(arrival)) / present[arrival].clip(1)
        usual = sizes[(arrival >= past // 2) & (arrival < past)]
        lasting = arrival >= past
        if len(usual) > _MOST_SHOWN:
            lasting &= sizes > _LARGE_ARRIVAL * np.quantile(usual, 0.9)
        lasting[0] = False
        return arriving | lasting[self.codes]
