"""Groups of rows that depend on each other: their labels, and variances that allow for them."""

from statistics import NormalDist
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from .frames import as_array
from .results import Score
from .sample import Sample

Groups = Int[np.ndarray, " rows"]

# Student's t at 97.5% for one to three degrees of freedom, where its series in 1/ν is poor.
_FIRST_T_QUANTILES = (12.706, 4.303, 3.182)
_NORMAL_QUANTILE = NormalDist().inv_cdf(0.975)


def read_groups(
    labels: Any, rows: int, name: str = "groups", numbers: dict[Any, int] | None = None
) -> Groups:
    """Labels of any hashable type as whole numbers from 0.

    Args:
        labels: One for each row.
        rows: How many there must be.
        name: What an error calls them.
        numbers: The labels that another sample has numbered already. New ones are added.
    """
    if isinstance(labels, str) or not hasattr(labels, "__len__"):
        raise TypeError(f"{name} is {labels!r:.40}. Give a label for each row, or 'independent'.")
    # NumPy would turn a list's tuples into columns, and its numbers into text beside any text.
    is_array = hasattr(labels, "__array__")
    cells = as_array(labels) if is_array else np.fromiter(labels, object, len(labels))
    if cells.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"{name} has shape {cells.shape}; give one for each of {rows} rows.")
    distinct, places = cells.ravel(), np.arange(rows)
    if cells.dtype.kind != "O":
        distinct, places = np.unique(distinct, return_inverse=True)
    numbers = {} if numbers is None else numbers
    try:
        known = np.array([numbers.setdefault(each, len(numbers)) for each in distinct.tolist()])
    except TypeError as error:
        raise TypeError(f"{name} must be hashable, as numbers, text and tuples are.") from error
    if any(map(_is_missing, numbers)):
        raise ValueError(f"{name} has missing labels. Fill them in: every row needs a group.")
    if known.min() == known.max():
        raise ValueError(f"{name} puts all rows in one group; at least 2 groups are needed.")
    return known[places]


def check_two_groups(groups: Groups | None, mass: Float[np.ndarray, " rows"], name: str) -> None:
    """Refuse weights that leave a single group."""
    if groups is not None and np.count_nonzero(np.bincount(groups, mass)) < 2:
        raise ValueError(f"{name} must be above zero in at least 2 groups.")


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA is neither true nor false
        return True


def renumbered(groups: Groups) -> Groups:
    """The same groups, numbered from 0 with no number left out."""
    return (np.cumsum(np.bincount(groups) > 0) - 1)[groups]


def clustered_variance(
    influences: Float[np.ndarray, " rows"], mass: Float[np.ndarray, " rows"], groups: Groups | None
) -> float:
    """The variance of a statistic whose error is Σ massᵢ · influenceᵢ, by the sandwich formula.

    Args:
        influences: Each row's influence function, whose weighted mean is zero.
        mass: The rows' weights, which sum to one.
        groups: Rows of one group may depend on each other; `None` if all are independent.

    Returns:
        The sum of the groups' squared totals, each corrected for its group's share of the mean.
        It is infinite for a single group.

    References:
        Bell and McCaffrey (2002), Bias reduction in standard errors for linear regression with
        multi-stage samples, Survey Methodology 28(2)
    """
    if groups is None:
        return float(np.sum((mass * influences) ** 2) / (1 - np.sum(mass**2)))
    shares = np.bincount(groups, mass)
    if np.count_nonzero(shares) < 2:
        return float("inf")
    return float(np.sum(np.bincount(groups, mass * influences) ** 2 / (1 - shares)))


def two_sample_variance(
    x: Sample, of_x: Float[np.ndarray, " n"], y: Sample, of_y: Float[np.ndarray, " m"]
) -> float:
    """The variance of a statistic of two samples, from each row's influence on it.

    Args:
        x: A sample, of which only the weights and groups are read.
        of_x: The influence function at its rows, with a weighted mean of zero.
        y: The other sample. A group that both have counts as one, so its halves may cancel.
        of_y: The influence function at its rows.

    Returns:
        The variance. With groups it is inflated so that a normal interval is Student's.
    """
    if x.groups is None or y.groups is None:
        return clustered_variance(of_x, x.mass, None) + clustered_variance(of_y, y.mass, None)
    totals = np.zeros(1 + max(x.groups.max(), y.groups.max()))
    for sample, groups, influences in ((x, x.groups, of_x), (y, y.groups, of_y)):
        shares = np.bincount(groups, sample.mass, len(totals))
        if np.count_nonzero(shares) < 2:
            return float("inf")
        own = np.bincount(groups, sample.mass * influences, len(totals))
        totals += own * np.sqrt(few_groups_factor(sample) / (1 - shares))
    return float(totals @ totals)


def few_groups_factor(sample: Sample) -> float:
    """What a variance from few groups is multiplied by, so that a normal interval is Student's.

    Args:
        sample: Rows, with any weights and groups. Unequal groups count as fewer (Kish's number).

    Returns:
        (t / 1.96)², where t has one degree of freedom less than there are groups; 1 without groups.
    """
    if sample.groups is None:
        return 1.0
    freedom = max(1 / np.sum(np.bincount(sample.groups, sample.mass) ** 2) - 1, 1)
    z = _NORMAL_QUANTILE
    if freedom <= len(_FIRST_T_QUANTILES):
        t = np.interp(freedom, [1, 2, 3], _FIRST_T_QUANTILES)
    else:
        # The Cornish-Fisher expansion of Student's quantile.
        terms = (
            (z**3 + z) / 4,
            (5 * z**5 + 16 * z**3 + 3 * z) / 96,
            (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        )
        t = z + sum(term / freedom**power for power, term in enumerate(terms, 1))
    return float((t / z) ** 2)


def mean_score(terms: Float[np.ndarray, " rows"], sample: Sample) -> Score:
    """The weighted mean of a term for each row, with a variance that allows for the groups.

    Args:
        terms: One number for each row of `sample`, such as a held-out log ratio.
        sample: Only its weights and groups are read.

    Returns:
        The mean. With groups its `interval` is Student's, so few groups give a wide one.

    Examples:
        >>> import numpy as np
        >>> import discrepancy_core as dc
        >>> from discrepancy_core import extend
        >>> terms = np.array([1.0, 3.0])
        >>> extend.mean_score(terms, dc.Sample(terms))
        Score(value=2.0, variance=1.0)
    """
    value = float(sample.mass @ terms)
    variance = clustered_variance(terms - value, sample.mass, sample.groups)
    return Score(value, variance * few_groups_factor(sample))
