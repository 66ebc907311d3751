"""The information in each column, as a score function for scikit-learn's feature selectors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from jaxtyping import Float, Shaped
from scipy import sparse

import discrepancy_core as dc
from discrepancy_core import extend

from ..io.options import Options
from ..schema.coded import Coded
from ..schema.fields import UNUSED
from ..schema.tables import read_tables
from .dependence import by_rows
from .single import check_rows, information
from .variables import Labels, Variable

_RANDOM_STREAM = 31


def information_scores(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    key: "dc.Seed" = 0,
) -> Float[np.ndarray, " columns"]:
    """The mutual information between each column and a target, for `SelectKBest` and its kin.

    One function serves classes and numbers, and needs no list of the discrete columns. NaN is a
    value of its own.

    Args:
        X: A row an example: an array, a SciPy sparse matrix, or a pandas or Polars frame. A frame
            may hold text and dates; text that identifies rows, and free text, score 0.
        y: A class or a number for each row.
        groups: A label for each row, alike for rows that depend on each other. By default a series
            or repeated rows are noticed, unless `X` is sparse; `"independent"` turns that off.
        key: A JAX key or an integer.

    Returns:
        Nats, in the order of the columns.

    Raises:
        ValueError: `X` is not a table, has under 20 rows, or has another number than `y`.

    Examples:
        >>> import numpy as np
        >>> from sklearn.feature_selection import SelectKBest
        >>> X = np.random.default_rng(0).normal(size=(500, 3))
        >>> SelectKBest(information_scores, k=1).fit(X, abs(X[:, 2]) > 1).get_support().tolist()
        [False, False, True]
    """
    X = X if sparse.issparse(X) or hasattr(X, "columns") else np.asarray(X)
    if len(X.shape) != 2 or X.shape[1] == 0:
        raise ValueError(f"X has shape {X.shape}. Give a row an example and a column a feature.")
    rows = X.shape[0]
    check_rows(rows, "X")
    target = _of_cells(_one_a_row(y, rows, "y"))
    # The columns of a sparse matrix are made dense one at a time.
    columns = _columns(X) if sparse.issparse(X) else list(_columns(X))
    labels = None
    if groups is None and isinstance(columns, list):
        labels = by_rows(columns, [target]).groups
    elif groups is not None and not (isinstance(groups, str) and groups == "independent"):
        labels = _group_labels(groups, rows)
    if target.values < 2:
        raise ValueError("y is constant, or is text that never repeats. Give classes or numbers.")
    rng = extend.host_rng(key, _RANDOM_STREAM)
    return np.array([information(each, target, labels, rng).value for each in columns])


def _one_a_row(cells: Any, rows: int, name: str) -> Shaped[np.ndarray, " rows"]:
    array = np.asarray(cells)
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"{name} has shape {array.shape}. Give one value for each of {rows} rows.")
    return array.ravel()


def _group_labels(groups: Any, rows: int) -> Labels:
    texts = _one_a_row(groups, rows, "groups").astype(str)
    distinct, labels = np.unique(texts, return_inverse=True)
    if len(distinct) < 2:
        raise ValueError("groups puts all rows in one group; at least 2 groups are needed.")
    return labels


def _columns(X: Any) -> Iterator[Variable]:
    if sparse.issparse(X):
        matrix = sparse.csc_array(X)
        for place in range(X.shape[1]):
            yield Variable.of_numbers(matrix[:, [place]].toarray().ravel())
    elif isinstance(X, np.ndarray):
        yield from map(_of_cells, X.T)
    else:
        columns = (each for _, each in X.items()) if hasattr(X, "iloc") else pl.DataFrame(X)
        yield from (_of_cells(np.asarray(each)) for each in columns)


def _of_cells(cells: Shaped[np.ndarray, " rows"]) -> Variable:
    """Numbers as they are, and anything else as a table's text would be read."""
    if cells.dtype.kind in "biuf":
        return Variable.of_numbers(cells)
    if cells.dtype.kind in "mM":
        return Variable.of_numbers(np.where(np.isnat(cells), np.nan, cells.astype(np.int64)))
    texts = [None if each is None else str(each) for each in cells.tolist()]
    [table] = read_tables({"X": pl.DataFrame({"x": texts}, {"x": pl.String})}, Options())
    [column] = table.columns.values()
    if column.field.kind in UNUSED:
        return Variable(np.ones(table.rows, np.int32))
    return Variable.of(Coded.of(column))
