"""Logistic regression in which both samples count alike, so that the logit is the log ratio."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

import discrepancy_core as dc

Rows = Float[np.ndarray, "rows ..."]
Scores = Float[np.ndarray, " rows"]
Coefficients = Float[np.ndarray, " terms"]

# With more columns than this, a quadratic model has their squares but not their products.
MOST_PAIRED = 16
# The ridge penalty, times the effective sample size. It keeps the coefficients finite where the
# samples are separable, and fades as the rows grow.
_RIDGE = 0.05
_SOLVER_OPTIONS = {"maxiter": 200, "ftol": 1e-8, "gtol": 1e-6}


def solve(
    design: Float[np.ndarray, "rows terms"] | sparse.csr_array,
    classes: Scores,
    mass: Scores,
    precision: Coefficients | float,
    start: Coefficients,
    curvature: Coefficients | float = 1.0,
    prior: Coefficients | float = 0.0,
) -> Coefficients:
    """Minimise the logistic loss under a normal prior. The classes are +1 for P and -1 for Q.

    `curvature` is a guess at the Hessian's diagonal, which only speeds the search.
    """
    step = 1 / np.sqrt(curvature)
    transposed = design.T

    def loss_and_gradient(position: Coefficients) -> tuple[float, Coefficients]:
        coefficients = start + step * position
        margins = classes * (design @ coefficients)
        deviation = coefficients - prior
        error_probabilities = expit(-margins)
        # log(1 + e^-margin), from the larger probability so that it cannot underflow.
        larger = np.maximum(error_probabilities, 1 - error_probabilities)
        losses = np.maximum(-margins, 0) - np.log(larger)
        loss = mass @ losses + precision * deviation @ deviation / 2
        gradient = precision * deviation - transposed @ (mass * classes * error_probabilities)
        return loss, step * gradient

    origin = np.zeros_like(start)
    result = minimize(
        loss_and_gradient, origin, jac=True, method="L-BFGS-B", options=_SOLVER_OPTIONS
    )
    return start + step * result.x


def regress(p: dc.Sample, q: dc.Sample, prior: Coefficients) -> Coefficients:
    """Coefficients, the last an intercept, under a weak normal prior around `prior`."""
    classes = np.repeat([1.0, -1.0], [len(p), len(q)])
    design = np.column_stack([np.concatenate([p.values, q.values]), np.ones(len(classes))])
    mass = np.concatenate([p.mass, q.mass])
    return solve(design, classes, mass, _RIDGE * (mass**2).sum(), start=prior, prior=prior)


@dataclass(frozen=True)
class Polynomial:
    """A log ratio of degree one or two, as between any two normal distributions."""

    degree: int
    coefficients: Coefficients

    @classmethod
    def fit(cls, degree: int, p: dc.Sample, q: dc.Sample) -> Self:
        p, q = (dc.Sample(_terms(each.values, degree), each.weights) for each in (p, q))
        return cls(degree, regress(p, q, np.zeros(p.values.shape[1] + 1)))

    def __call__(self, rows: Rows) -> Scores:
        return _terms(rows, self.degree) @ self.coefficients[:-1] + self.coefficients[-1]


def _terms(rows: Rows, degree: int) -> Float[np.ndarray, "rows terms"]:
    """The columns, and at degree two their products. Each square is less one, near its mean."""
    rows = rows.reshape(len(rows), -1)
    if degree == 1:
        return rows
    columns = rows.shape[1]
    i, j = np.triu_indices(columns) if columns <= MOST_PAIRED else np.diag_indices(columns)
    return np.hstack([rows, rows[:, i] * rows[:, j] - (i == j)])
