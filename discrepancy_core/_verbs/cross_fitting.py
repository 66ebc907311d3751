"""The one engine that trains models on some rows and reads them on others.

A model never sees its test rows: `cross_fit` hands the trainer only the other two roles, and
`Split` has checked that the roles are disjoint.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from jaxtyping import Float, PRNGKeyArray, Shaped

from .._data.sample import Subset, Subsets
from .splits import Split

_Model = TypeVar("_Model")
_Reading = TypeVar("_Reading")


@dataclass(frozen=True)
class Fold(Generic[_Model]):
    """One trained model, with its split and the key that it was trained with."""

    model: _Model
    split: Split
    key: PRNGKeyArray


@dataclass(frozen=True)
class CrossFit(Generic[_Model]):
    """Models that were each kept from some rows, as `cross_fit` returns them.

    Attributes:
        folds: For each split, its `.model`, the `.split` itself and its `.key`.
    """

    folds: tuple[Fold[_Model], ...]

    @property
    def models(self) -> list[_Model]:
        """Each fold's model."""
        return [fold.model for fold in self.folds]

    def on_test_rows(
        self, read: Callable[[_Model, Subsets, PRNGKeyArray], _Reading]
    ) -> list[_Reading]:
        """Score each model on the rows that it has not seen.

        Args:
            read: Called as `read(model, test_rows, key)`.

        Returns:
            What it gave for each fold. `Score.pooled` makes one value and interval of `Score`s.
        """
        return [read(fold.model, fold.split.test, fold.key) for fold in self.folds]


def cross_fit(
    train: Callable[[Subsets, Subsets, PRNGKeyArray], _Model],
    splits: Sequence[Split],
    keys: Iterable[PRNGKeyArray],
) -> CrossFit[_Model]:
    """Train a model on each split, to be read on rows that neither trained nor stopped it.

    Args:
        train: Called as `train(training, validation, key)`, where the first two hold a `Subset`
            of each sample. It may return anything; `train_critic` trains a network.
        splits: From `group_folds`, or made by hand, over any number of samples.
        keys: One for each split.

    Returns:
        The models, with their splits. `out_of_fold` gives their held-out predictions.

    Examples:
        >>> import jax
        >>> import numpy as np
        >>> import discrepancy_core as dc
        >>> from discrepancy_core import extend
        >>> x = dc.Sample(np.array([0.0, 10.0, 20.0]), groups=np.arange(3))
        >>> def mean(training, validation, key):
        ...     return float(training[0].read().values.mean())
        >>> splits = extend.group_folds([x], folds=3, validation=0)
        >>> fitted = extend.cross_fit(mean, splits, jax.random.split(jax.random.key(0), 3))
        >>> fitted.models
        [15.0, 10.0, 5.0]

    References:
        Chernozhukov et al. (2018), https://arxiv.org/abs/1608.00060
    """
    folds = [
        Fold(train(split.training, split.validation, key), split, key)
        for split, key in zip(splits, keys, strict=True)
    ]
    return CrossFit(tuple(folds))


def out_of_fold(
    predict: Callable[[_Model, Shaped[np.ndarray, "rows ..."]], Float[np.ndarray, "rows ..."]],
    models: Sequence[_Model],
    splits: Sequence[Split],
) -> list[Float[np.ndarray, "rows ..."]]:
    """Each row's prediction, from the model that has not seen it.

    Args:
        predict: Called as `predict(model, values)`, it gives a prediction for each row.
        models: Those of a `CrossFit`.
        splits: The splits that they were fitted on; or splits of more rows by the same groups,
            where the models learned from only a share.

    Returns:
        For each sample, the predictions in the order of its rows.

    Raises:
        ValueError: The test rows do not hold every row exactly once.
    """

    def of_sample(tests: tuple[Subset, ...]) -> Float[np.ndarray, "rows ..."]:
        sample = tests[0].sample
        rows = np.concatenate([test.rows for test in tests])
        if (np.bincount(rows, minlength=len(sample)) != 1).any():
            raise ValueError("out_of_fold needs splits that test every row exactly once.")
        pairs = zip(models, tests, strict=True)
        found = np.concatenate(
            [predict(model, sample.values[test.rows]) for model, test in pairs if len(test)]
        )
        predictions = np.empty(found.shape)
        predictions[rows] = found
        return predictions

    return [of_sample(tests) for tests in zip(*(each.test for each in splits), strict=True)]
