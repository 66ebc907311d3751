"""The U-statistic of HSIC under each shuffle of y, up to a common factor.

A shuffle of the Gram matrix costs n² and no matrix product helps, so a large sample shuffles the
kernels' principal components instead. The observed order is scored in the same way, and so the
level is exact either way. This runs on the host: XLA gathers several times more slowly on a CPU.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from jaxtyping import Float, Int

from .features import most_components, principal_components
from .sums import Sums
from .variable import Variable

Order = Int[np.ndarray, " rows"]
Orders = Int[np.ndarray, "orders rows"]
Matrix = Float[np.ndarray, "n n"]
# The statistic of each order, and the error within which two are tied.
Statistics = tuple[Float[np.ndarray, " orders"], float]

# Two Gram matrices of this many rows take 64 MiB each.
_MOST_ROWS_OF_A_MATRIX = 4096
# Up to here a matrix stays in the cache, and Python's cost for each shuffle would dominate.
_MOST_ROWS_IN_BATCHES = 256
# Moving one entry of a matrix takes as long as this many multiplications in a product.
_PRODUCTS_AN_ENTRY = 16
# The rows of a matrix, and of features, that are moved at once and stay in the cache.
_STRIP, _CHUNK = 64, 2048
# Of float32 sums: in a correlation, and relative to a sum of squares.
_ROUNDING, _RELATIVE_ROUNDING = 1e-6, 1e-5


def shuffled_statistics(
    x: Variable, y: Variable, sums: Sums, batches: Iterable[Orders]
) -> Statistics:
    """By whole matrices where that is the quicker way, and else by components."""
    break_even = most_components(x) * most_components(y) // _PRODUCTS_AN_ENTRY
    orders = chain.from_iterable(batches)
    if len(x.rows) > min(break_even, _MOST_ROWS_OF_A_MATRIX):
        return _of_features(principal_components(x), principal_components(y), orders)
    of_x, of_y = map(_u_centred, (x, y), sums.of_rows)
    if len(x.rows) > _MOST_ROWS_IN_BATCHES:
        return _of_matrices(of_x, of_y, orders), _ROUNDING
    return np.concatenate([_of_small_matrices(of_x, of_y, each) for each in batches]), _ROUNDING


def _u_centred(variable: Variable, row_sums: Float[np.ndarray, " n"]) -> Matrix:
    """The Gram matrix in float32, with a zero diagonal, rows that sum to zero, and norm one."""
    n = len(row_sums)
    effects = (row_sums - row_sums.sum() / (2 * (n - 1))) / (n - 2)
    matrix = np.concatenate(list(variable.gram_strips(variable.rows, variable.rows)))
    matrix -= effects
    matrix -= effects[:, None]
    np.fill_diagonal(matrix, 0)
    matrix /= np.linalg.norm(matrix)
    return matrix.astype(np.float32)


def _of_small_matrices(x: Matrix, y: Matrix, orders: Orders) -> Float[np.ndarray, " orders"]:
    """The inner product of x with y in each order, for all orders at once."""
    places = np.ascontiguousarray(orders.T)
    totals = np.zeros(len(orders))
    for i in range(len(x) - 1):
        totals += x[i, i + 1 :] @ y.take(places[i] * len(y) + places[i + 1 :], mode="wrap")
    return 2 * totals


def _of_matrices(x: Matrix, y: Matrix, orders: Iterable[Order]) -> Float[np.ndarray, " orders"]:
    """The same, an order at a time. By symmetry, a strip of rows is read from the diagonal on."""
    strips = {at: 2 * np.triu(x[at : at + _STRIP, at:]) for at in range(0, len(x), _STRIP)}

    def statistic(order: Order) -> float:
        total = 0.0
        for at, strip in strips.items():
            moved = y.take(order[at : at + _STRIP], axis=0).take(order[at:], axis=1, mode="wrap")
            total += float(np.vdot(strip, moved))
        return total

    return np.fromiter(map(statistic, orders), float)


def _of_features(
    x: Float[np.ndarray, "n r"], y: Float[np.ndarray, "n s"], orders: Iterable[Order]
) -> Statistics:
    """The squared norm of the features' covariance, less what each row adds with itself."""
    n = len(x)
    x_norms, y_norms = (np.einsum("ij,ij->i", each, each, dtype=np.float64) for each in (x, y))

    def terms(order: Order) -> tuple[float, float]:
        covariance = np.zeros((x.shape[1], y.shape[1]))
        for at in range(0, n, _CHUNK):
            covariance += x[at : at + _CHUNK].T @ y.take(order[at : at + _CHUNK], axis=0)
        return float(np.vdot(covariance, covariance)), float(x_norms @ y_norms.take(order))

    squares, own = np.array(list(map(terms, orders))).T
    return squares - n / (n - 2) * own, _RELATIVE_ROUNDING * max(squares[0], np.median(squares))
