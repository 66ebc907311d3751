"""Train on synthetic rows, test on real ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from ..compare.words import percent
from ..io.options import name_key
from ..schema.coded import Coded
from ..schema.tables import check_named
from .auc import Z_95, auc_with_influence
from .distances import Space
from .results import Metric, Usefulness
from .tables import FEWEST_ROWS, Rows, Tables
from .trees import affordable_rows, boosted_trees, features

# Each class costs a tree a round. The rarest share the last.
_MOST_CLASSES = 10
# Early stopping sets a tenth of the rows aside, which must have room for every class.
_FEWEST_OF_A_CLASS = 10
_FEWEST_LEAVES = 15
_FEWEST_TO_LEARN = FEWEST_ROWS // 2


@dataclass(frozen=True)
class _Scored:
    """One model's two metrics, and each test row's influence on the first."""

    first: float
    second: float
    influence: Float[np.ndarray, " test"]


def find_target(tables: Tables, name: str) -> Coded:
    """The column to predict.

    Raises:
        ValueError: There is none of that name, or it cannot be predicted.
    """
    if not isinstance(name, str):
        raise TypeError(f"target is the name of one column, not {type(name).__name__}.")
    check_named([name], (each for table in tables.read for each in table.header))
    target = next((it for it in tables.columns if name_key(it.name) == name_key(name)), None)
    if target is None:
        reasons = {name_key(each): reason for each, reason in tables.set_aside.items()}
        reason = reasons.get(name_key(name), "by --ignore or --columns, or not in the real table")
        raise ValueError(f"The target {name!r} was left out ({reason}). Name another.")
    if len(tables.columns) == 1:
        raise ValueError(f"No other column is left to predict {name!r} from. Leave --target out.")
    for rows in (tables.real, tables.holdout):
        filled = target.codes[_filled(target, rows)]
        if len(rows) and (len(filled) < FEWEST_ROWS or filled.min() == filled.max()):
            raise ValueError(
                f"The target {name!r} needs two different values, and {FEWEST_ROWS} filled cells, "
                "in the real table and in any holdout. Name another."
            )
    return target


def measure_usefulness(tables: Tables, target: Coded, rng: np.random.Generator) -> Usefulness:
    """Predict `target` in real rows from the other columns, after training on each table."""
    inputs = [each for each in tables.columns if each is not target]
    real, synthetic, test = _split(tables, target, inputs, rng)
    classify = not target.ordered or np.count_nonzero(target.counts[0, 1:]) <= 2
    task = (_Classes if classify else _Quantity)(target, inputs, real, test)
    of_real, of_synthetic = task.trained_on(real, rng), task.trained_on(synthetic, rng)
    baseline = task.trained_on(real[:0], rng)

    gap = of_synthetic.first - of_real.first
    from_test = np.sum((of_synthetic.influence - of_real.influence) ** 2)
    from_real, from_synthetic = (_training_variance(task, rows, rng) for rows in (real, synthetic))
    margin = Z_95 * float(np.sqrt(from_test + from_real + from_synthetic))
    gain = of_real.first - baseline.first
    predictable = gain > Z_95 * np.sqrt(
        np.sum((of_real.influence - baseline.influence) ** 2) + from_real
    )
    retained = (of_synthetic.first - baseline.first) / gain if predictable else None
    metrics = (
        Metric(task.names[0], of_synthetic.first, of_real.first, baseline.first),
        Metric(task.names[1], of_synthetic.second, of_real.second, baseline.second),
    )
    rows = {"synthetic": len(synthetic), "real": len(real), "test": len(test)}
    summary = _summary(target.name, metrics[0], retained)
    return Usefulness(target.name, metrics, (gap - margin, gap + margin), retained, rows, summary)


def _training_variance(task: "_Classes | _Quantity", rows: Rows, rng: np.random.Generator) -> float:
    """How much the score depends on which rows were drawn, by a model on each half of them."""
    first, second = (task.trained_on(half, rng).first for half in np.array_split(rows, 2))
    return (first - second) ** 2 / 4


def _leaf_size(rows: Rows) -> int:
    """scikit-learn's 20 would leave a small table's trees without a split."""
    return int(np.clip(len(rows) // _FEWEST_LEAVES, 2, 20))


def _filled(target: Coded, rows: Rows) -> Rows:
    return rows[target.codes[rows] > 0]


def _split(
    tables: Tables, target: Coded, inputs: Sequence[Coded], rng: np.random.Generator
) -> tuple[Rows, Rows, Rows]:
    """The real and the synthetic training rows, and the test rows."""
    most = affordable_rows(tables.columns)
    real, synthetic, holdout = (
        _filled(target, rows)[:most] for rows in (tables.real, tables.synthetic, tables.holdout)
    )
    if len(holdout):
        return real, synthetic, holdout
    # The generator saw the test rows. Drop what lies nearest to one, as it may be a copy.
    tested = len(real) // 3
    nearest = [
        rng.choice(np.flatnonzero(distances == distances.min()))
        for distances in Space.by_range(inputs).distances(synthetic, real)
    ]
    return real[tested:], synthetic[np.array(nearest, int) >= tested], real[:tested]


class _Classes:
    """A target of classes. The AUC is each class's against the rest, weighted by its rows."""

    names = "AUC", "accuracy"

    def __init__(self, target: Coded, inputs: Sequence[Coded], real: Rows, test: Rows) -> None:
        self._inputs, self._test = inputs, test
        self._labels = _classes(target)[target.codes]
        self._shares = np.bincount(self._labels[real], minlength=_MOST_CLASSES) / len(real)

    def trained_on(self, rows: Rows, rng: np.random.Generator) -> _Scored:
        """With no rows to learn from, the model gives the real rows' shares."""
        counts = np.bincount(self._labels[rows], minlength=_MOST_CLASSES)
        # Trees cannot learn a class from one row, nor stop early on it.
        rows = rows[counts[self._labels[rows]] > 1]
        classes = np.flatnonzero(counts > 1)
        shares = counts / counts.sum() if counts.any() else self._shares
        chances = np.tile(shares, (len(self._test), 1))
        if len(classes) > 1:
            stops = len(rows) >= _FEWEST_OF_A_CLASS * len(classes)
            model = boosted_trees(self._inputs, rng, classify=True, early_stopping=stops)
            model.set_params(min_samples_leaf=_leaf_size(rows))
            model.fit(features(self._inputs, rows), self._labels[rows])
            chances[:, classes] = model.predict_proba(features(self._inputs, self._test))

        truth = self._labels[self._test]
        auc, influence = 0.0, np.zeros(len(truth))
        for label in np.unique(truth):
            own_auc, own_influence = auc_with_influence(chances[:, label], truth == label)
            weight = np.mean(truth == label)
            auc += weight * own_auc
            influence += weight * own_influence
        return _Scored(float(auc), float(np.mean(chances.argmax(axis=1) == truth)), influence)


def _classes(target: Coded) -> Int[np.ndarray, " codes"]:
    """Each code's class. Where the real rows hold two numbers, any other counts as the nearer."""
    if target.ordered:
        middle = target.levels[target.counts[0, 1:] > 0].mean()
        return np.append(0, target.levels > middle)
    by_real_rows = np.argsort(-target.counts[0, 1:], stable=True).argsort()
    return np.append(0, np.minimum(by_real_rows, _MOST_CLASSES - 1))


class _Quantity:
    """A target of numbers, dates or times. Its errors are in its own units, days or hours."""

    names = "R²", "mean absolute error"

    def __init__(self, target: Coded, inputs: Sequence[Coded], real: Rows, test: Rows) -> None:
        self._inputs, self._test = inputs, test
        # Centred and scaled, since the trees' gradients have single precision.
        levels = np.append(0, target.levels / target.unit[1])
        known = levels[target.codes[real]]
        self._scale = float(np.abs(known - known.mean()).mean()) or 1.0
        self._values = ((levels - known.mean()) / self._scale).clip(-1e15, 1e15)[target.codes]

    def trained_on(self, rows: Rows, rng: np.random.Generator) -> _Scored:
        """With too few rows to learn from, the model gives the real rows' mean."""
        truth = errors = self._values[self._test]
        if len(rows) >= _FEWEST_TO_LEARN:
            model = boosted_trees(self._inputs, rng, classify=False, early_stopping=True)
            model.set_params(min_samples_leaf=_leaf_size(rows))
            model.fit(features(self._inputs, rows), self._values[rows])
            errors = truth - model.predict(features(self._inputs, self._test))
        spread = (truth - truth.mean()) ** 2
        total = spread.sum() or 1.0
        unexplained = np.sum(errors**2) / total
        influence = (unexplained * spread - errors**2) / total
        return _Scored(
            float(1 - unexplained), self._scale * float(np.abs(errors).mean()), influence
        )


def _summary(target: str, metric: Metric, retained: float | None) -> str:
    scores = (
        f"A model trained on synthetic rows predicts {target} in real ones with {metric.name} "
        f"{metric.synthetic:.2f}, against {metric.real:.2f} if trained on real rows and "
        f"{metric.baseline:z.2f} for a constant guess"
    )
    if retained is None:
        return f"{scores}. Real rows do no better than that guess, so this target tells little."
    return f"{scores}: it keeps {percent(round(max(retained, 0), 2))} of the gain."
