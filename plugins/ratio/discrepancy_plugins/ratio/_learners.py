"""The kinds of classifier that compete, each with the view of the rows that it learns from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from ._blocks import Both
from ._effects import Effects
from ._gaussian import NormalRatio
from ._logistic import MOST_PAIRED, Polynomial, Rows, Scores
from ._trees import boosted_trees
from ._views import MOST_COLUMNS, Views

Model = Callable[[Rows], Scores]
View = Callable[[Rows], Rows]
Train = Callable[[extend.Subsets, extend.Subsets, PRNGKeyArray], Model]

# Beyond this many columns, trees are worth their cost only if some may be categories.
_MOST_TREE_COLUMNS = 128
# Random effects test each category with each column, if there are no more such pairs than this.
_MOST_EFFECTS = 2**14
# On fewer rows in all, trees add nothing to the smoother learners.
_FEWEST_TREE_ROWS = 500


@dataclass(frozen=True)
class Learner:
    """One kind of classifier.

    Attributes:
        kind: Its name in `DensityRatio.models`.
        view: From rows to its inputs.
        train: From training and validation rows in that view to a model.
        flexible: Whether it can learn more than a polynomial of degree two.
        costly: Whether its training is slow enough to be worth giving up early.
    """

    kind: str
    view: View
    train: Train
    flexible: bool = False
    costly: bool = False


def learners_for(
    views: Views, rows: int, critic: dc.Critic | None, key: PRNGKeyArray
) -> list[Learner]:
    """Every learner that suits so many rows of these columns, from the simplest on."""
    if critic is not None:
        return [network(critic, views.scaled)]
    learners = polynomials(views.normal, views.columns)
    # A ratio may be simple in the columns as they came, as under an exponential tilt.
    if views.warps:
        learners.append(Learner("linear", views.scaled, _whole(partial(Polynomial.fit, 1))))
    if views.warps and views.columns <= MOST_PAIRED:
        learners.append(Learner("quadratic", views.scaled, _whole(partial(Polynomial.fit, 2))))
    if 0 < len(views.levels) * views.columns <= _MOST_EFFECTS:
        effects = _whole(partial(Effects.fit, views))
        learners.append(Learner("effects", views.coded, effects, flexible=True))
    inputs = views.indicated(views.scaling.centre[None]).shape[1]
    learners.append(network(default_critic(inputs, key), views.indicated))
    if (views.levels or views.columns <= _MOST_TREE_COLUMNS) and rows >= _FEWEST_TREE_ROWS:
        trees = partial(_train_trees, views)
        learners.append(Learner("trees", views.coded, trees, flexible=True, costly=True))
    return learners


def polynomials(view: View, columns: int) -> list[Learner]:
    """The learners of a log ratio of degree one or two."""
    fits = {
        "linear": partial(Polynomial.fit, 1),
        "sparse-gaussian": NormalRatio.sparse,
        "gaussian": NormalRatio.shrunk,
        "quadratic": partial(Polynomial.fit, 2),
    }
    if columns > MOST_COLUMNS:
        del fits["sparse-gaussian"], fits["gaussian"]
    return [Learner(kind, view, _whole(fit)) for kind, fit in fits.items()]


def default_critic(inputs: int, key: PRNGKeyArray) -> dc.Critic:
    return dc.Gated(inputs, 1, key=jax.random.fold_in(key, 1))


def network(critic: dc.Critic, view: View) -> Learner:
    def train(training: extend.Subsets, validation: extend.Subsets, key: PRNGKeyArray) -> Model:
        logistic = dc.Objective(dc.JensenShannon())
        return dc.train_critic(logistic, critic, _read(training), _read(validation), key=key)

    return Learner("network", view, train, flexible=True, costly=True)


def _whole(fit: Callable[[dc.Sample, dc.Sample], Model]) -> Train:
    """For a model with a prior. It needs no early stopping, so it learns from both sets of rows."""

    def train(training: extend.Subsets, validation: extend.Subsets, key: PRNGKeyArray) -> Model:
        pairs = zip(training, validation, strict=True)
        return fit(*(a.sample.take(np.concatenate([a.rows, b.rows])) for a, b in pairs))

    return train


def _train_trees(
    views: Views, training: extend.Subsets, validation: extend.Subsets, key: PRNGKeyArray
) -> Model:
    return boosted_trees(views, _read(training), _read(validation))


def _read(rows: extend.Subsets) -> Both:
    p, q = rows
    return p.read(), q.read()
