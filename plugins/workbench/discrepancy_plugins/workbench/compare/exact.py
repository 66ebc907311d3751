"""Exact chances under relabelling, which reach any level with no shuffle drawn."""

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import gammaln

import discrepancy_core as dc

_SMALLEST = 1e-300


def log_choose(total: int, chosen: Int[np.ndarray, "*n"] | int) -> Float[np.ndarray, "*n"]:
    """The logarithm of a binomial coefficient; minus infinity where more are chosen than exist."""
    return gammaln(total + 1) - gammaln(np.add(chosen, 1)) - gammaln(np.subtract(total + 1, chosen))


def all_in_b(marked: Int[np.ndarray, "*n"] | int, rows: tuple[int, ...]) -> Float[np.ndarray, "*n"]:
    """The chance that `marked` given rows all fall in the second table."""
    return np.exp(log_choose(rows[1], marked) - log_choose(sum(rows), marked))


def fisher_tail(marked: tuple[int, int], rows: tuple[int, int]) -> float:
    """Fisher's one-sided p-value: the chance that B holds at least its count of the marked rows."""
    return max(float(_hypergeometric(sum(marked), rows)[marked[1] :].sum()), _SMALLEST)


def excess_in_b(marked: Bool[np.ndarray, " rows"], units: "dc.Units") -> float:
    """The chance that B holds at least as many units with a marked row as it does.

    A unit is a row or a group. Groups that both tables have enter as in McNemar's test: each that
    is marked on one side only is so on either with even odds.
    """
    by_unit = np.bincount(units.of_row[marked], minlength=len(units)) > 0
    in_a, in_b, halves_a, halves_b = np.split(
        by_unit, np.cumsum([units.in_x, units.in_y, units.pairs])
    )
    singles = _hypergeometric(int(in_a.sum() + in_b.sum()), (units.in_x, units.in_y))
    discordant = int((halves_a != halves_b).sum())
    pairs = np.exp(log_choose(discordant, np.arange(discordant + 1)) - discordant * np.log(2))
    observed = int(in_b.sum() + (halves_b & ~halves_a).sum())
    at_least = np.append(singles[::-1].cumsum()[::-1], 0)
    needed = (observed - np.arange(discordant + 1)).clip(0, len(singles))
    return float(np.clip(pairs @ at_least[needed], _SMALLEST, 1))


def _hypergeometric(marked: int, rows: tuple[int, int]) -> Float[np.ndarray, " counts"]:
    """The chance of each count of marked rows in B, from none to all."""
    in_b = np.arange(marked + 1)
    ways = log_choose(rows[0], marked - in_b) + log_choose(rows[1], in_b)
    return np.exp(ways - log_choose(sum(rows), marked))
