"""Ways to divide rows into training, validation and test rows."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Int, PRNGKeyArray

from .._backend.streams import host_rng
from .._data.groups import renumbered
from .._data.sample import Sample, Subset, Subsets
from .resampling import Units

Indices = Int[np.ndarray, " rows"]

_FEWEST_A_PART = 2  # units of each sample
_FEWEST_PAIRS = 20
_FEWEST_PAIRED_GROUPS = 3 * _FEWEST_A_PART

# More folds train each critic on more of a small sample; fewer save time on a large one.
_FOLDS = 5
_FOLDS_FOR_MANY = 3
_MANY_PAIRS = 8000
_ENOUGH_VALIDATION_ROWS = 256
MOST_VALIDATION_ROWS = 2048


@dataclass(frozen=True)
class Split:
    """Three disjoint sets of rows, each a `Subset` of every sample.

    Attributes:
        training: The rows that a model learns from.
        validation: The rows that stop its training and calibrate it.
        test: The rows that score it.

    Raises:
        ValueError: A row or a group has two of these roles.
    """

    training: Subsets
    validation: Subsets
    test: Subsets

    def __post_init__(self) -> None:
        roles = (self.training, self.validation, self.test)
        for subsets in zip(*roles, strict=True):
            _check_disjoint("row", [each.rows for each in subsets])
        # Samples number their groups alike, so a group must keep to one role in all of them.
        _check_disjoint("group", [_groups_in(role) for role in roles])


def _groups_in(subsets: Subsets) -> Indices:
    found = [each.sample.groups[each.rows] for each in subsets if each.sample.groups is not None]
    return np.concatenate([np.zeros(0, int), *found])


def _check_disjoint(what: str, roles: list[Indices]) -> None:
    size = 1 + max(each.max(initial=0) for each in roles)
    uses = np.sum([np.bincount(each, minlength=size) > 0 for each in roles], axis=0)
    if uses.max() > 1:
        raise ValueError(
            f"The {what} {uses.argmax()} is in more than one of training, validation and test, so "
            "a model would be scored on what it has seen. Give each one role."
        )


def split(
    x: Sample, y: Sample, shares: tuple[float, ...], key: PRNGKeyArray
) -> list[tuple[Sample, Sample]]:
    """Divide two samples at random into parts. Groups stay whole.

    Args:
        x: A sample.
        y: Another, with groups if x has them.
        shares: The share of each sample that goes to each part. They sum to one.
        key: It fixes the division.

    Returns:
        For each share, its rows of x and of y, in random order.

    Raises:
        ValueError: A part would have fewer than two rows or groups of a sample.
    """
    return [(of_x.read(), of_y.read()) for of_x, of_y in random_parts(x, y, shares, key)]


def random_parts(
    x: Sample, y: Sample, shares: tuple[float, ...], key: PRNGKeyArray
) -> list[Subsets]:
    """`split`, without copying any row."""
    units = Units.of(x, y)
    of_pairs = _deal(units.pairs, shares, key)
    part_of_unit = np.concatenate(
        [_deal(units.in_x, shares, key), _deal(units.in_y, shares, key), of_pairs, of_pairs]
    )
    sides = []
    for sample, unit_of_row in zip((x, y), np.split(units.of_row, [len(x)]), strict=True):
        own_units = np.flatnonzero(np.bincount(unit_of_row))
        if np.bincount(part_of_unit[own_units], minlength=len(shares)).min() < _FEWEST_A_PART:
            raise ValueError(
                f"Too few {'rows' if x.groups is None else 'groups'} for a critic, which needs 2 "
                "a side each to train, stop and be scored. Use a method without a critic."
            )
        rows = host_rng(key, 1).permutation(len(sample))
        part_of_row = part_of_unit[unit_of_row[rows]]
        sides.append([Subset(sample, rows[part_of_row == part]) for part in range(len(shares))])
    return list(zip(*sides, strict=True))


def _deal(count: int, shares: tuple[float, ...], key: PRNGKeyArray) -> Indices:
    """A part for each of `count` units. Equal counts get equal deals, so a copy shares its part."""
    least = _FEWEST_A_PART if count >= _FEWEST_A_PART * len(shares) else 0
    sizes = least + np.array(shares) * (count - least * len(shares))
    return np.searchsorted(np.cumsum(sizes).round(), host_rng(key).permutation(count), side="right")


def deal_groups(x: Sample, y: Sample, most: int, key: PRNGKeyArray) -> list[Indices]:
    """Deal the groups of two samples evenly and at random into parts, as for a jackknife.

    Args:
        x: A sample, with or without groups.
        y: Another, with groups if x has them. A group that both have goes to one part.
        most: How many parts; fewer, if a sample has fewer groups.
        key: It fixes the deal.

    Returns:
        For x and for y, the part of each row, from 0. Every part has rows of both.
    """
    units = Units.of(x, y)
    count = min(most, min(units.in_x, units.in_y) + units.pairs)
    rng = host_rng(key)
    pairs = rng.permutation(units.pairs)
    of_x, of_y = (units.pairs + rng.permutation(each) for each in (units.in_x, units.in_y))
    return np.split(np.concatenate([of_x, of_y, pairs, pairs])[units.of_row] % count, [len(x)])


def rotating_thirds(x: Sample, y: Sample, key: PRNGKeyArray) -> list[Split]:
    """Three splits, in which each third of the rows has each role once.

    In a cycle, no two thirds train each other's critics, so the three scores barely correlate.
    """
    a, b, c = random_parts(x, y, (1 / 3, 1 / 3, 1 / 3), key)
    return [Split(a, b, c), Split(b, c, a), Split(c, a, b)]


def pair_folds(samples: Sequence[Sample], key: PRNGKeyArray) -> list[Split]:
    """The folds over which paired samples are cross-fitted: five, or three from 8,000 rows.

    Args:
        samples: Any number of samples, paired row by row. The first one's groups stay whole.
        key: It fixes the folds.

    Returns:
        Splits whose test rows together hold every row once. Within each role the rows are in
        random order, and the same for every sample.

    Raises:
        ValueError: There are fewer than 20 rows, or fewer than 6 groups.
    """
    deck = _Deck.of(samples, key)
    rows = len(samples[0])
    folds = min(_FOLDS if rows < _MANY_PAIRS else _FOLDS_FOR_MANY, deck.units // _FEWEST_A_PART)
    validation = max(_validation_rows(rows) * deck.units // rows, 1)
    edges = [fold * deck.units // folds for fold in range(folds + 1)]
    return [deck.cut(start, stop - start, validation) for start, stop in itertools.pairwise(edges)]


def pair_halves(samples: Sequence[Sample], key: PRNGKeyArray) -> Split:
    """One split of paired samples: half for the test, an eighth to validate, the rest to train."""
    deck = _Deck.of(samples, key)
    test = deck.units // 2
    return deck.cut(0, test, max(5 * deck.units // 8 - test, _FEWEST_A_PART))


def _validation_rows(rows: int) -> int:
    """A tenth; or up to a fifth of a small sample, where a wrong stop costs more than the rows."""
    return min(max(rows // 10, min(rows // 5, _ENOUGH_VALIDATION_ROWS)), MOST_VALIDATION_ROWS)


@dataclass(frozen=True)
class _Deck:
    """The rows of paired samples in random order, and their units, groups or rows, in another.

    Attributes:
        samples: The samples.
        order: The rows.
        places: For each of `order`, the place of its unit.
        units: How many units there are.
    """

    samples: Sequence[Sample]
    order: Indices
    places: Indices
    units: int

    @classmethod
    def of(cls, samples: Sequence[Sample], key: PRNGKeyArray) -> Self:
        rows = len(samples[0])
        _check_enough(rows, _FEWEST_PAIRS, "rows")
        order = host_rng(key).permutation(rows)
        if samples[0].groups is None:
            return cls(samples, order, np.arange(rows), rows)
        groups = renumbered(samples[0].groups)
        count = int(groups.max()) + 1
        _check_enough(count, _FEWEST_PAIRED_GROUPS, "groups")
        return cls(samples, order, host_rng(key, 2).permutation(count)[groups[order]], count)

    def cut(self, start: int, test: int, validation: int) -> Split:
        """From the unit at `start`, round the deck: `test` units, `validation` units, the rest."""
        order = np.roll(self.order, -start)
        places = (np.roll(self.places, -start) - start) % self.units

        def between(low: int, high: int) -> Subsets:
            rows = order[(low <= places) & (places < high)]
            return tuple(Subset(sample, rows) for sample in self.samples)

        return Split(
            training=between(test + validation, self.units),
            validation=between(test, test + validation),
            test=between(0, test),
        )


def _check_enough(count: int, least: int, what: str) -> None:
    if count < least:
        raise ValueError(
            f"{count} {what} are too few to train a critic, stop it and score it. Give at least "
            f"{least}, or use a method without a critic."
        )


def group_folds(samples: Sequence[Sample], folds: int, validation: int) -> list[Split]:
    """K-fold splits that keep groups whole: fold k tests the groups k, k + folds, and so on.

    Args:
        samples: Any number of samples, whose groups are numbered alike from 0. To split plain
            rows, first deal them into groups at random.
        folds: How many splits.
        validation: How many of the other groups validate each fold. The rest train it.

    Returns:
        Splits whose test rows together hold every row once. Rows keep their order.

    Raises:
        ValueError: A sample has no groups, or there are too few to fill every role.
    """
    groups = [each.groups for each in samples if each.groups is not None]
    if len(groups) < len(samples):
        raise ValueError("group_folds needs samples with groups. Deal the rows into some first.")
    count = 1 + max(int(each.max()) for each in groups)
    if count < folds or count - math.ceil(count / folds) <= validation:
        raise ValueError(
            f"{count} groups are too few for {folds} folds with {validation} to validate each. "
            "Ask for fewer of either."
        )

    def rows_in(chosen: Bool[np.ndarray, " groups"]) -> Subsets:
        pairs = zip(samples, groups, strict=True)
        return tuple(Subset(sample, np.flatnonzero(chosen[own])) for sample, own in pairs)

    numbers = np.arange(count)
    splits = []
    for fold in range(folds):
        tests = numbers % folds == fold
        following = np.roll(numbers, -fold)
        validates = np.isin(numbers, following[~tests[following]][:validation])
        splits.append(Split(rows_in(~tests & ~validates), rows_in(validates), rows_in(tests)))
    return splits
