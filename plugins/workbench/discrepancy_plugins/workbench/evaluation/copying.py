"""Whether a synthetic table gives away training rows: whole, with noise, or by lying near them."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from ..compare.results import Bar
from ..compare.words import percent
from .chance import Rate, Split, is_excess
from .exact import copied_identifiers, exact_copies, has_same_counts
from .nearest import Neighbours, Pool
from .results import LEVEL, Copying, Matches, Nearer
from .tables import Tables

# How many times nearer to one real row than to the next a near copy may be. The more columns a
# table has, the lower the factor that chance does not reach.
_CLOSENESS = (1.5, 3.0, 10.0, 30.0, 100.0)
_USUAL_CLOSENESS = 10.0
# A model that fits well scores a little over 0.5 without giving a row away. Up to this is allowed.
_MOST_NEARER = 0.53
_HOLDOUT_QUERIES = 2000
_HOLDOUT_LEVEL = 1e-3
_SAME_COUNTS = (
    "Each kind of row occurs as often in the synthetic table as in the real one, more exactly than "
    "newly drawn rows could."
)


@dataclass(frozen=True)
class _Near:
    matches: Matches
    closeness: float


def split_of_training_rows(tables: Tables) -> Split:
    """Where the training rows' own nearest rows are: what a perfect generator would score."""
    pool = Pool.of(tables)
    queries = pool.rows[pool.training][: min(pool.queries, _HOLDOUT_QUERIES)]
    split = Split.of(pool.matches(pool.search(queries)), pool.training)
    # Two rows are often each other's nearest, and then count as one.
    return replace(split, size=min(split.size, len(queries)) / 2)


def is_random_holdout(own: Split) -> bool:
    """Not if the training rows themselves would seem to be copies, as after a split by date."""
    return own.p_value > _HOLDOUT_LEVEL or _at_equal_sizes(own.share, own.expected) <= _MOST_NEARER


def measure_copying(tables: Tables, pool: Pool, own: Split | None) -> Copying:
    """`own` is from `split_of_training_rows`, if there is a holdout."""
    ids = [tables.ids[rows] for rows in (tables.real, tables.synthetic, tables.holdout)]
    exact = exact_copies(*ids)
    same_counts = not exact.copied and has_same_counts(*ids[:2])
    synthetic = pool.search(tables.synthetic[: pool.queries])
    # Rows are closer in some regions than in others, so take real rows from the same ones.
    controls = pool.search(pool.rows[synthetic.controls])
    near = _near_copies(pool, synthetic, controls)
    nearer, leans = None, False
    if own is not None:
        split = Split.of(pool.matches(synthetic), pool.training)
        low, high = (_at_equal_sizes(end, split.expected) for end in split.interval)
        share = _at_equal_sizes(split.share, split.expected)
        nearer = Nearer(share, (low, high), split.share, split.expected)
        fair = max(_MOST_NEARER, _at_equal_sizes(own.share, own.expected))
        leans = split.p_value <= LEVEL and low > fair
    return Copying(
        copies=exact.copied or same_counts or near.matches.copied or leans,
        nearer=nearer,
        exact=replace(exact, copied=exact.copied or same_counts),
        near=near.matches,
        closeness=near.closeness,
        identifiers=copied_identifiers(tables),
        rows=len(synthetic.nearest),
        summary=_SAME_COUNTS if same_counts else _summary(exact, near, nearer, leans),
        bars=_bars(synthetic, controls),
    )


def _at_equal_sizes(share: float, expected: float) -> float:
    """The share with each table's matches counted for one of its rows."""
    of_training, of_holdout = share / expected, (1 - share) / (1 - expected)
    return of_training / (of_training + of_holdout)


def _near_copies(pool: Pool, synthetic: Neighbours, controls: Neighbours) -> _Near:
    """The factor with the largest significant excess, if any has one."""
    queries = len(synthetic.nearest)
    # Rows come in close pairs, and a control may serve several synthetic rows.
    distinct = len(np.unique(synthetic.controls))
    independent = distinct / (1 + distinct / len(pool.rows))
    inexact = np.isfinite(synthetic.closeness)

    def at(closeness: float) -> _Near:
        matches = pool.matches(synthetic, inexact & (synthetic.closeness >= closeness))
        # Equal real rows count here: noise on a value that many rows hold makes no copy.
        real = Rate(float(np.mean(controls.closeness >= closeness)), independent)
        copied = is_excess(matches, pool.training, queries, real, LEVEL / len(_CLOSENESS))
        share = float(matches[pool.training].sum() / queries)
        alike = np.isfinite(controls.closeness) & (controls.closeness >= closeness)
        return _Near(Matches(share, float(alike.mean() * pool.training.mean()), copied), closeness)

    copied = [each for each in map(at, _CLOSENESS[::-1]) if each.matches.copied]
    if not copied:
        return at(_USUAL_CLOSENESS)
    return max(copied, key=lambda each: each.matches.share - 2 * each.matches.expected)


def _bars(synthetic: Neighbours, controls: Neighbours) -> tuple[Bar, ...]:
    edges = (1.0, *_CLOSENESS)
    ranges = [f"{low:g} to {high:g}" for low, high in itertools.pairwise(edges)]
    labels = [*ranges, f"over {edges[-1]:g}", "equal"]
    real, made = (
        np.bincount(np.digitize(each.closeness, [*_CLOSENESS, np.inf]), minlength=len(labels))
        / len(each.closeness)
        for each in (controls, synthetic)
    )
    return tuple(map(Bar, labels, real.tolist(), made.tolist()))


def _summary(exact: Matches, near: _Near, nearer: Nearer | None, leans: bool) -> str:
    """The evidence of copying if there is any, and otherwise the two usual figures."""
    others = "held-out" if nearer else "other real"
    copies = exact.copied or near.matches.copied or leans
    sentences = [] if copies else ["No copying found." if nearer else "No plain copying found."]
    if exact.copied or not copies:
        sentences.append(
            f"{percent(exact.share)} of the synthetic rows equal a training row, against "
            f"{percent(exact.expected)} of {others} rows."
        )
    if near.matches.copied:
        sentences.append(
            f"{percent(near.matches.share)} of the synthetic rows are near copies, at least "
            f"{near.closeness:g} times nearer to one training row than to the next real row, "
            f"against {percent(near.matches.expected)} of real rows."
        )
    if nearer and (leans or not copies):
        low, high = nearer.interval
        sentences.append(
            f"The share of synthetic rows nearer to the training rows than to held-out ones, at "
            f"equal sizes, is {nearer.share:.2f} ({low:.2f} to {high:.2f}); 0.5 is perfect."
        )
    return " ".join(sentences)
