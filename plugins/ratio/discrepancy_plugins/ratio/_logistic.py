"""Logistic regression in which both samples count alike, so that the logit is the log ratio."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.optimize import minimize
from scipy.special import expit

import discrepancy_core as dc

Rows = Float[np.ndarray, "rows ..."]
Scores = Float[np.ndarray, " rows"]
Coefficients = Float[np.ndarray, " terms"]

# With more columns than this, a quadratic model has their squares but not their products.
_MOST_PAIRED = 16
# The ridge penalty, times the effective sample size. It keeps the coefficients finite where the
# samples are separable, and fades as the rows grow.
_RIDGE = 0.05
_SOLVER_OPTIONS = {"maxiter": 200, "ftol": 1e-10, "gtol": 1e-6}


def effective_rows(mass: Scores) -> float:
    """Kish's effective sample size, (Σw)²/Σw²."""
    return float(mass.sum() ** 2 / (mass**2).sum())


def regress(p: dc.Sample, q: dc.Sample, prior: Coefficients) -> Coefficients:
    """Coefficients, the last an intercept, under a weak normal prior around `prior`."""
    # Each row of the design is multiplied by its class, +1 for P and -1 for Q.
    classes = np.repeat([1.0, -1.0], [len(p), len(q)])
    signed = np.column_stack([np.concatenate([p.values, -q.values]), classes])
    mass = np.concatenate([p.mass, q.mass])
    ridge = _RIDGE * (mass**2).sum()

    def loss_and_gradient(coefficients: Coefficients) -> tuple[float, Coefficients]:
        margins = signed @ coefficients
        deviation = coefficients - prior
        error_probabilities = expit(-margins)
        # log(1 + e^-margin), from the larger probability so that it cannot underflow.
        larger = np.maximum(error_probabilities, 1 - error_probabilities)
        losses = np.maximum(-margins, 0) - np.log(larger)
        loss = mass @ losses + ridge * deviation @ deviation / 2
        gradient = ridge * deviation - (mass * error_probabilities) @ signed
        return loss, gradient

    result = minimize(
        loss_and_gradient, prior, jac=True, method="L-BFGS-B", options=_SOLVER_OPTIONS
    )
    return result.x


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
    i, j = np.triu_indices(columns) if columns <= _MOST_PAIRED else np.diag_indices(columns)
    return np.hstack([rows, rows[:, i] * rows[:, j] - (i == j)])
