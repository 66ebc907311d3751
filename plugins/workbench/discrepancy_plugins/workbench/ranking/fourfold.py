"""The information in many 2 by 2 tables at once, less what chance alone puts there."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

Counts = Float[np.ndarray, "4 tables"]
EachTable = Float[np.ndarray, " tables"]

# From this expected count in every cell, Williams's correction gives G² its mean closely enough
# for a sum over a hundred thousand tables.
_ENOUGH_EXPECTED = 7
_LEAST_POWER = 1e-9
_MOST_COUNT = 22  # of a cell that expects less, as far as it matters


@dataclass(frozen=True)
class Evidence:
    """What some tables show.

    Attributes:
        nats: Each table's rows times its mutual information. Its mean is 0 for independence.
        power: Its variance for independence, relative to a large table's. A table of two rows
            has none: whatever they are, they look alike.
        room: About the most `nats` that its margins allow, where they are uneven.
    """

    nats: EachTable
    power: EachTable
    room: EachTable


def margins(counts: Counts) -> tuple[EachTable, EachTable, EachTable]:
    """Each table's rows, those on x's second side, and those on y's. A cell's place is 2x + y."""
    return counts.sum(axis=0), counts[2] + counts[3], counts[1] + counts[3]


def evidence(counts: Counts) -> Evidence:
    """Miller and Madow's estimate, centred on its exact mean given the tables' margins.

    No margin may be empty. Counts need not be whole.
    """
    rows, in_x, in_y = margins(counts)
    nats, power = _miller_madow(counts), np.ones(len(rows))
    few_x, few_y = np.minimum(in_x, rows - in_x), np.minimum(in_y, rows - in_y)
    fewest, other = np.minimum(few_x, few_y), np.maximum(few_x, few_y)
    is_small = fewest * other < _ENOUGH_EXPECTED * rows
    unevenness = (rows**2 / (in_x * (rows - in_x)) - 1) * (rows**2 / (in_y * (rows - in_y)) - 1)
    nats -= np.where(is_small, 0, unevenness / (12 * rows))
    if is_small.any():
        whole = np.rint([rows, fewest, other])[:, is_small]
        whole = np.maximum(whole, 1).astype(np.int64)
        whole[0] = np.maximum(whole[0], 2 * whole[2])
        keys = np.ravel_multi_index(tuple(whole), tuple(whole.max(axis=1) + 1))
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        mean, variance = _by_chance(*whole[:, firsts])
        nats[is_small] -= mean[places]
        power[is_small] = 2 * variance[places]
    room = fewest * np.log(rows / other)
    return Evidence(np.where(power > _LEAST_POWER, nats, 0), power, room)


def log_ratios(counts: Counts) -> Counts:
    """For each cell, the log of its count over what independence expects; 0 if it is empty."""
    rows, in_x, in_y = margins(counts)
    out_x, out_y = rows - in_x, rows - in_y
    expected = np.array([out_x * out_y, out_x * in_y, in_x * out_y, in_x * in_y]) / rows
    return np.log(np.where(counts > 0, counts / expected, 1))


def _miller_madow(counts: Counts) -> EachTable:
    filled = np.minimum(counts, 1).sum(axis=0)
    return np.sum(counts * log_ratios(counts), axis=0) - (filled - 3) / 2


def _by_chance(
    rows: Int[np.ndarray, " tables"],
    fewest: Int[np.ndarray, " tables"],
    other: Int[np.ndarray, " tables"],
) -> tuple[EachTable, EachTable]:
    """The hypergeometric mean and variance of the estimate, given the two smaller margins."""
    both = np.minimum(np.arange(min(fewest.max(), _MOST_COUNT) + 1)[:, None], fewest)
    cells = np.array([rows - fewest - other + both, other - both, fewest - both, both], float)
    steps = cells[1] * cells[2] / ((cells[0] + 1) * (cells[3] + 1))
    chances = np.cumprod(np.vstack([np.ones(len(rows)), steps[:-1]]), axis=0)
    chances /= chances.sum(axis=0)
    nats = _miller_madow(cells.reshape(4, -1)).reshape(both.shape)
    mean = np.sum(chances * nats, axis=0)
    return mean, np.sum(chances * (nats - mean) ** 2, axis=0)


def design_effects(counts: Counts, parts: Counts, tables: Int[np.ndarray, " parts"]) -> EachTable:
    """How many of each table's rows say as much about dependence as one independent row.

    It is the larger of two readings. The sandwich variance of the table's covariance holds for
    any dependence within groups, but needs several groups. Kish's 1 + (size - 1) · ρx · ρy holds
    for as few as two, if all rows of a group are equally alike.

    Args:
        counts: The tables.
        parts: The same, for each group's rows in each table.
        tables: The table of each part.
    """
    rows, in_x, in_y = margins(counts)
    sizes, own_x, own_y = margins(parts)
    p, q = in_x / rows, in_y / rows

    def total(terms: Float[np.ndarray, " parts"]) -> EachTable:
        return np.bincount(tables, terms, len(rows))

    size = total(sizes**2) / rows
    of_x = total((own_x - sizes * p[tables]) ** 2) / (rows * p * (1 - p))
    of_y = total((own_y - sizes * q[tables]) ** 2) / (rows * q * (1 - q))
    kish = 1 + np.maximum(of_x - 1, 0) * np.maximum(of_y - 1, 0) / np.maximum(size - 1, 1e-9)

    products = np.array([p * q, -p * (1 - q), -(1 - p) * q, (1 - p) * (1 - q)])
    products -= np.sum(counts * products, axis=0) / rows
    between = total(np.sum(parts * products[:, tables], axis=0) ** 2)
    within = np.sum(counts * products**2, axis=0) * (1 - size / rows)
    return np.clip(np.maximum(kish, between / np.maximum(within, 1e-9)), 1, size)
