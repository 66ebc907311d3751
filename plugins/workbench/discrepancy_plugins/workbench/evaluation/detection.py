"""A classifier two-sample test: the cross-validated AUC of boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from ..schema.coded import Coded
from .auc import Z_95, auc_with_influence
from .results import Detection, Interval
from .tables import Rows, Tables
from .trees import affordable_rows, boosted_trees, features
from .twins import equal_twins, near_twins

_FOLDS = 3
# Each row helps to score the others, so the folds' errors go together. Where the tables are alike
# the AUC is a degenerate U-statistic, and that doubles its variance.
_SHARED_TRAINING = 2
# The rule of three: where no row is misplaced, up to this many in as many new rows may be.
_UNSEEN_ERRORS = 3
_FEWEST_OF_A_CLASS = 6  # for the trees to set some aside for early stopping
_STALLED = 4  # standard errors, which chance all but never gives
_TELLING_CELLS, _FEWEST_TELLING_ROWS = 40_000, 400
_MOST_TELLING = 5
_LEAST_TELLING = 0.01  # of AUC
# How the tables are told apart, each from its least AUC.
_WORDS = {"easily": 0.8, "often": 0.6, "only just": 0.5}


@dataclass(frozen=True)
class _Fold:
    """A model, if there were rows to train one, and its score on the rows that it did not see."""

    model: Any
    test: Bool[np.ndarray, " rows"]
    auc: float
    influence: Float[np.ndarray, " test"]

    @property
    def rounds(self) -> int:
        return 0 if self.model is None else self.model.n_iter_

    def stalled(self, best: "_Fold") -> bool:
        """Whether it stopped sooner than the best fold, and scores far less."""
        error = np.hypot(np.linalg.norm(self.influence), np.linalg.norm(best.influence))
        return self.rounds < best.rounds and best.auc - self.auc > _STALLED * error


def detect(
    tables: Tables, real: Rows, rng: np.random.Generator, *, held_out: bool, explain: bool
) -> Detection:
    """Tell some real rows from as many synthetic ones.

    Args:
        tables: The tables.
        real: The real rows to use, in random order.
        rng: For the folds and the trees.
        held_out: Whether the generator never saw `real`, and so cannot have copied them.
        explain: Whether to find the columns that the trees rely on.
    """
    count = min(len(real), len(tables.synthetic), affordable_rows(tables.columns))
    rows = np.concatenate([real[:count], tables.synthetic[:count]])
    order = rng.permutation(len(rows))
    rows, synthetic = rows[order], order >= count
    groups = equal_twins(tables.ids[rows]) if held_out else near_twins(tables.columns, rows)
    fold_of = (rng.permutation(groups.max() + 1) % _FOLDS)[groups]
    x = features(tables.columns, rows)
    folds = _cross_validate(tables.columns, x, synthetic, fold_of, rng)

    auc = float(np.mean([fold.auc for fold in folds]))
    margin = max(Z_95 * _standard_error(folds, groups), _UNSEEN_ERRORS / count)
    # Rows that repeat too often to stay in one fold can still make the trees worse than a coin.
    if auc + margin < 0.5:
        auc = 0.5
    interval = max(auc - margin, 0.0), min(auc + margin, 1.0)
    explain = explain and interval[0] > 0.5
    telling = _telling(tables.columns, x, synthetic, folds[0], rng) if explain else {}
    return Detection(auc, interval, count, held_out, _summary(auc, interval, held_out), telling)


def _cross_validate(
    columns: Sequence[Coded],
    x: Float[np.ndarray, "rows columns"],
    synthetic: Bool[np.ndarray, " rows"],
    fold_of: Int[np.ndarray, " rows"],
    rng: np.random.Generator,
) -> list[_Fold]:
    """The folds, the best first."""

    def fitted(test: Bool[np.ndarray, " rows"], rounds: int | None = None) -> _Fold:
        if not test.any() or np.bincount(synthetic[~test], minlength=2).min() < _FEWEST_OF_A_CLASS:
            return _Fold(None, test, 0.5, np.zeros(test.sum()))
        model = boosted_trees(columns, rng, classify=True, early_stopping=rounds is None)
        model.set_params(max_iter=rounds or model.max_iter).fit(x[~test], synthetic[~test])
        scores = model.decision_function(x[test])
        return _Fold(model, test, *auc_with_influence(scores, synthetic[test]))

    folds = [fitted(fold_of == each) for each in range(_FOLDS)]
    best, *others = sorted(folds, key=lambda each: -each.auc)
    # A broken relationship shows in no single column, so the trees may stop before they find it.
    return [best, *(fitted(it.test, best.rounds) if it.stalled(best) else it for it in others)]


def _standard_error(folds: Sequence[_Fold], groups: Int[np.ndarray, " rows"]) -> float:
    """By the rows, by the groups of twins, or by the spread of the folds: the largest.

    Twins in one table err together, but a copy cancels its original.
    """
    influence = np.zeros(len(groups))
    for fold in folds:
        influence[fold.test] = fold.influence / len(folds)
    variance = max(np.sum(influence**2), np.sum(np.bincount(groups, influence) ** 2))
    between_folds = np.var([fold.auc for fold in folds], ddof=1) / len(folds)
    return float(np.sqrt(max(_SHARED_TRAINING * variance, between_folds)))


def _telling(
    columns: Sequence[Coded],
    x: Float[np.ndarray, "rows columns"],
    synthetic: Bool[np.ndarray, " rows"],
    fold: _Fold,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Permutation importance, on some of one fold's test rows."""
    if fold.model is None:
        return {}
    rows = np.flatnonzero(fold.test)[: max(_TELLING_CELLS // len(columns), _FEWEST_TELLING_ROWS)]
    auc, influence = auc_with_influence(fold.model.decision_function(x[rows]), synthetic[rows])
    lost = {}
    for place, column in enumerate(columns):
        shuffled = x[rows]
        shuffled[:, place] = rng.permutation(shuffled[:, place])
        less, own = auc_with_influence(fold.model.decision_function(shuffled), synthetic[rows])
        if auc - less > max(_LEAST_TELLING, Z_95 * np.linalg.norm(influence - own)):
            lost[column.name] = auc - less
    return dict(sorted(lost.items(), key=lambda each: -each[1])[:_MOST_TELLING])


def _summary(auc: float, interval: Interval, held_out: bool) -> str:
    low, high = interval
    real = "held-out real" if held_out else "real"
    if low > 0.5:
        how = next(words for words, least in _WORDS.items() if auc >= least)
        claim = f"{how} tell synthetic rows from {real} ones"
    else:
        claim = f"do no better than chance at telling synthetic rows from {real} ones"
    return f"Boosted trees {claim}: AUC {auc:.2f} ({low:.2f} to {high:.2f}), where 0.5 is perfect."
