"""Gradient-boosted trees, for steps, thresholds and interactions of many columns."""

from collections.abc import Callable

import numpy as np

from ._blocks import Both, Labels
from ._logistic import Scores
from ._views import Table, Views

_MOST_LEVELS = 255  # scikit-learn's limit for a category
_BINS = 128
# Small trees at a brisk rate: five are averaged, and smoother learners share the stack with them.
_SETTINGS = {
    "learning_rate": 0.15,
    "max_leaf_nodes": 12,
    "max_iter": 300,
    "l2_regularization": 5.0,
    "n_iter_no_change": 8,
    "tol": 1e-4,
}


def boosted_trees(views: Views, training: Both, validation: Both) -> Callable[[Table], Scores]:
    """From samples in the view `coded`. A category can be split by order or by any subset."""
    # The import takes a second, which a call that grows no trees should not pay.
    from sklearn.ensemble import HistGradientBoostingClassifier

    counts = enumerate(views.level_counts, views.columns)
    # With two levels, and a code for unseen ones, order already gives every subset.
    categories = [at for at, count in counts if 3 < count <= _MOST_LEVELS]
    # scikit-learn would bin the columns itself, but with weights that takes ten times the fit.
    pooled = np.concatenate([each.values[:, : views.columns] for each in training])
    edges = np.quantile(pooled, np.arange(1, _BINS) / _BINS, axis=0).T

    def binned(coded: Table) -> Table:
        bins = [np.searchsorted(own, coded[:, at]) for at, own in enumerate(edges)]
        return np.column_stack([*bins, coded[:, categories]])

    def labelled(samples: Both) -> tuple[Table, Labels, Scores]:
        p, q = samples
        rows = binned(np.concatenate([p.values, q.values]))
        weights = np.concatenate([p.mass, q.mass]) * len(rows) / 2
        return rows, np.repeat([1, 0], [len(p), len(q)]), weights

    unordered = [views.columns + at for at in range(len(categories))]
    trees = HistGradientBoostingClassifier(random_state=0)
    trees.set_params(categorical_features=unordered or None, early_stopping=True, **_SETTINGS)
    rows, classes, weights = labelled(validation)
    trees.fit(*labelled(training), X_val=rows, y_val=classes, sample_weight_val=weights)
    return lambda coded: trees.decision_function(binned(coded))
