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

_MOST_PAIRED = 16


def effective_rows(mass: Scores) -> float:
    return float(mass.sum() ** 2 / (mass**2).sum())


def regress(p: dc.Sample, q: dc.Sample, prior: Scores) -> Scores:
    """Coefficients, the last an intercept, under a weak normal prior around `prior`."""
    signed = np.concatenate([p.values, -q.values])
    signed = np.column_stack([signed, np.repeat([1.0, -1.0], [len(p), len(q)])])
    mass = np.concatenate([p.mass, q.mass])
    ridge = 0.05 * (mass**2).sum()

    def loss(coefficients: Scores) -> tuple[float, Scores]:
        margins, away = signed @ coefficients, coefficients - prior
        wrong = expit(-margins)
        losses = np.maximum(-margins, 0) - np.log(np.maximum(wrong, 1 - wrong))
        return mass @ losses + ridge * away @ away / 2, ridge * away - (mass * wrong) @ signed

    options = {"maxiter": 200, "ftol": 1e-10, "gtol": 1e-6}
    return minimize(loss, prior, jac=True, method="L-BFGS-B", options=options).x


@dataclass(frozen=True)
class Polynomial:
    """A log ratio of degree one or two, as between any two normal distributions."""

    degree: int
    coefficients: Scores

    @classmethod
    def fit(cls, degree: int, p: dc.Sample, q: dc.Sample) -> Self:
        p, q = (dc.Sample(_terms(each.values, degree), each.weights) for each in (p, q))
        return cls(degree, regress(p, q, np.zeros(p.values.shape[1] + 1)))

    def __call__(self, rows: Rows) -> Scores:
        return _terms(rows, self.degree) @ self.coefficients[:-1] + self.coefficients[-1]


def _terms(rows: Rows, degree: int) -> Float[np.ndarray, "rows terms"]:
    rows = rows.reshape(len(rows), -1)
    if degree == 1:
        return rows
    columns = rows.shape[1]
    i, j = np.triu_indices(columns) if columns <= _MOST_PAIRED else np.diag_indices(columns)
    return np.hstack([rows, rows[:, i] * rows[:, j] - (i == j)])
