"""Synthetic rows that equal training rows, and identifiers that were passed on. All rows count."""

import numpy as np
import polars as pl
from jaxtyping import Int
from scipy.special import chdtr

from ..compare.words import percent
from ..schema.coded import Coded
from ..schema.fields import Column
from .chance import Rate, binomial_tail, is_excess
from .results import LEVEL, Matches
from .tables import Tables

Ids = Int[np.ndarray, " _rows"]

# How many real rows may hold a value for its repeat to be a copy. Commoner ones single nobody out.
_RARE = (1, 2, 3)
_MOST_OVERLAP = 0.05  # of the holdout's rows
# The p-value for a check that rests on an approximation, and that a true case passes by far.
_SURE = 1e-6
# Of the variance that chance gives counts. Drawing the real rows with replacement gives a half.
_MOST_DISPERSION = 0.25
_FEWEST_KINDS = 5
# Serial numbers take up at least one in this many of the numbers in their range.
_SPARSEST_SERIAL = 20


def exact_copies(real: Ids, synthetic: Ids, holdout: Ids) -> Matches:
    """Equal values have equal ids. `holdout` may be empty.

    How often a new real row would equal one that c real rows hold is Good and Turing's estimate:
    the share of rows that c + 1 hold.
    """
    pooled = np.concatenate([real, holdout])
    training = np.arange(len(pooled)) < len(real)
    cells = max(pooled.max(), synthetic.max()) + 1
    in_real, in_pooled, in_synthetic = (
        np.bincount(each, minlength=cells) for each in (real, pooled, synthetic)
    )
    holders = in_pooled[pooled]
    matches = in_synthetic[pooled] / holders
    # A generator with few possible rows also hits real ones more often. By Cauchy and Schwarz,
    # that is at most the geometric mean of how often each table hits itself.
    repeats = np.mean(in_synthetic[synthetic] > 1) * max(len(pooled) / len(synthetic), 1)

    def are_copied(held_by: int) -> bool:
        share = float(np.mean(holders == held_by + 1))
        share = max(share, float(np.sqrt(share * min(repeats, 1))))
        rate = Rate(share, len(pooled) / (held_by + 1))
        level = LEVEL if held_by == 1 else LEVEL / len(_RARE)
        return is_excess(matches * (holders == held_by), training, len(synthetic), rate, level)

    expected = np.mean(in_real[holdout] > 0) if len(holdout) else np.mean(in_real[real] > 1)
    share = float(np.mean(in_real[synthetic] > 0))
    return Matches(share, float(expected), any(map(are_copied, _RARE)))


def has_same_counts(real: Ids, synthetic: Ids) -> bool:
    """Whether each kind of row is as frequent in both tables as only a copy would make it.

    Where every row is common, as in a table of a few categories, no single row is a copy. But new
    rows would differ from the real counts by chance: this is the lower tail of Pearson's test.
    """
    synthetic = synthetic[: len(real)]
    in_both = np.bincount(np.concatenate([real, synthetic]))
    share = len(synthetic) / (len(real) + len(synthetic))
    common = in_both * share >= 1
    expected = in_both[common] * share
    observed = np.bincount(synthetic, minlength=len(in_both))[common]
    statistic = np.sum((observed - expected) ** 2 / (expected * (1 - share)))
    freedom = len(expected) - 1
    if freedom < _FEWEST_KINDS or observed.sum() < len(synthetic) / 2:
        return False
    return bool(statistic <= _MOST_DISPERSION * freedom and chdtr(freedom, statistic) <= _SURE)


def refuse_overlap(tables: Tables) -> None:
    """A holdout that shares rows with the training table would excuse every copy of them."""
    real, holdout = tables.ids[tables.real], tables.ids[tables.holdout]
    if not len(holdout):
        return
    in_real = np.bincount(real, minlength=tables.ids.max() + 1)
    shared, repeated = int(np.sum(in_real[holdout] > 0)), int(np.sum(in_real[real] > 1))
    # Repeats come in pairs, so the real rows are worth half their number.
    chance = len(holdout) / (len(holdout) + len(real) / 2)
    beyond_chance = binomial_tail(shared, shared + repeated / 2, chance) <= _SURE
    if beyond_chance and shared / len(holdout) > repeated / len(real) + _MOST_OVERLAP:
        raise ValueError(
            f"{percent(shared / len(holdout))} of the rows of {tables.read[2].name} are also in "
            f"{tables.read[0].name}. Give only the generator's training rows as the real table, "
            "and rows that it never saw as the holdout; or give no holdout."
        )


def copied_identifiers(tables: Tables) -> dict[str, float]:
    """Each column of identifiers or free text that repeats real values, with the share that do."""
    read = tables.read if len(tables.holdout) else tables.read[:2]
    found = {}
    for key, real in read[0].columns.items():
        if real.field.kind not in ("identifier", "text") or key not in read[1].columns:
            continue
        sides = [table.columns[key] for table in read if key in table.columns]
        if not (real.values.count() and sides[1].values.count()) or _is_serial(real):
            continue
        ends = np.cumsum([len(side.values) for side in sides[:2]])
        filled = [codes[codes > 0] for codes in np.split(Coded.of(*sides).codes, ends)]
        matches = exact_copies(*filled)
        if matches.copied:
            found[real.field.name] = matches.share
    return found


def _is_serial(column: Column) -> bool:
    """Whether the values only count rows, as `17` or `order-17` do. Any table may repeat those."""
    values = column.values.drop_nulls().unique()
    if values.dtype == pl.String:
        if values.str.replace(r"\d+", "").n_unique() > 1:
            return False
        values = values.str.extract(r"(\d+)").cast(pl.Float64).drop_nulls()
    return len(values) > 0 and np.ptp(values.to_numpy()) < _SPARSEST_SERIAL * len(values)
