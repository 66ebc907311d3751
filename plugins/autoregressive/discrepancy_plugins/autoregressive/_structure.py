"""All that is settled before training: margins, rules, the order, and each network's inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped

from ._columns import Column
from ._conditionals import Conditional, features_of
from ._dependence import Precedence, mutual_informations
from ._discovery import confirm_equation, find_exclusion, find_formulas, find_lookups, find_orders
from ._formulas import Formula, Table
from ._margins import Margin
from ._offsets import Offset, choose_offsets
from ._profiles import profiles_of, seriation
from ._quantiles import widened
from ._rules import Cells, Lookup, Rule

# Margins and rules come from all rows up to the first limit, and networks train on the second.
_MOST_CELLS_READ = 30_000_000
_MOST_CELLS_TRAINED = 4_000_000
_MOST_ROWS_TRAINED = 250_000
# Rows that suggest rules and offsets, and measure dependence.
_SAMPLE_ROWS = 4000
_MOST_INPUTS = 128
# Every earlier column gives one feature, up to this many. The most related then give them all.
_MOST_BRIEF_PARENTS = 48
_MOST_EXCLUSION_PARENTS = 12


class Structure(NamedTuple):
    """A table, ready for training.

    Attributes:
        conditionals: The columns, in the order in which they are drawn.
        table: The rows to train on, in random order.
        features: What those rows' columns tell later ones, in the order of drawing; then zeros.
    """

    conditionals: list[Conditional]
    table: Table
    features: Float[np.ndarray, "features rows"]


def find_structure(
    data: Shaped[np.ndarray, "rows columns"], columns: Sequence[Column], rng: np.random.Generator
) -> Structure:
    """Study the data. Its time and memory are bounded, however many rows there are."""
    rows = rng.choice(len(data), min(len(data), _MOST_CELLS_READ // len(columns)), replace=False)
    trained = min(len(rows), _MOST_ROWS_TRAINED, _MOST_CELLS_TRAINED // len(columns))
    table, margins, profiles = _encode(data, rows, columns, trained)
    cells = Cells(
        table, np.array([m.tokens(v).astype(np.int8) for m, v in zip(margins, table, strict=True)])
    )
    sample = table[:, :_SAMPLE_ROWS].copy()
    information = mutual_informations(sample, margins)
    related = [
        [other for other in np.argsort(-own, stable=True).tolist() if other != column]
        for column, own in enumerate(information)
    ]
    precedence = Precedence(len(columns))
    rules, formulas = _directed_rules(table, sample, margins, columns, related, precedence)

    conditionals: list[Conditional] = []
    features: dict[int, Float[np.ndarray, "features rows"]] = {}
    for column in precedence.order(margins, information):
        margin = margins[column]
        own = [each for each in rules if set(each.columns) - set(features) == {column}]
        lookups = (each for each in own if isinstance(each, Lookup) and not each.of_emptiness)
        lookup = next((each for each in lookups if each.target == column), None)
        parents = [each for each in related[column] if each in features]
        exclusions = (
            find_exclusion(cells, each, column, margins)
            for each in parents[:_MOST_EXCLUSION_PARENTS]
        )
        own += filter(None, exclusions)
        offsets: tuple[Offset, ...] = ()
        if not margin.is_category:
            numbers = [each for each in parents if not margins[each].is_category]
            own += find_orders(table, sample, column, numbers)
            chosen = choose_offsets(sample, column, numbers, margin, formulas.get(column))
            fewest = max(columns[column].fewest, Column.fewest)
            found = (Offset.of(each, table[:, :trained], column, margin, fewest) for each in chosen)
            offsets = tuple(filter(None, found))
        inputs = _inputs(parents, {each: len(block) for each, block in features.items()})
        conditional = Conditional(column, margin, offsets, lookup, tuple(own), inputs)
        conditionals.append(conditional)
        bases = conditional.bases(table[:, :trained])
        features[column] = features_of(margin, offsets, table[column, :trained], bases)
        if column in profiles:
            features[column][: len(profiles[column])] = profiles[column]
    stacked = np.concatenate([*features.values(), np.zeros((1, trained), np.float32)])
    return Structure(conditionals, table[:, :trained].copy(), stacked)


def _encode(
    data: Shaped[np.ndarray, "all columns"],
    rows: Int[np.ndarray, " rows"],
    columns: Sequence[Column],
    trained: int,
) -> tuple[Table, list[Margin], dict[int, Float[np.ndarray, "traits trained"]]]:
    """The rows in the plugin's own numbers, the margins, and training rows' profiles by column."""
    table = np.empty((len(columns), len(rows)))
    margins = []
    for place, column in enumerate(columns):
        cells = widened(data[:, place])
        if (cells == column.missing).all():
            raise ValueError(f"Column {place} has only empty cells. Leave it out.")
        margins.append(Margin.of(cells, column))
        table[place] = margins[place].encode(cells[rows])
    profiles = {}
    plain = list(margins)
    plain_table = table[:, :trained].copy()
    for place, margin in enumerate(plain):
        if margin.is_category and margin.is_smooth:
            found = profiles_of(plain_table, place, plain)
            order = seriation(found)
            cells = widened(data[:, place])
            margin = Margin.of(cells, columns[place], margin.labels[order])
            margins[place] = margin.with_profiles(found.of_labels[:, order], found.is_large[order])
            table[place] = margin.encode(cells[rows])
            profiles[place] = found.of_rows
    return table, margins, profiles


def _directed_rules(
    table: Table,
    sample: Table,
    margins: Sequence[Margin],
    columns: Sequence[Column],
    related: Sequence[Sequence[int]],
    precedence: Precedence,
) -> tuple[list[Rule], dict[int, Formula]]:
    """Equations and lookups, and the formula of each column that has one. They set `precedence`."""
    rules: list[Rule] = []
    formulas: dict[int, Formula] = {}
    for target, formula in find_formulas(sample, margins, related):
        if target not in formulas and precedence.require(formula.columns, target):
            formulas[target] = formula
            rules += filter(None, [confirm_equation(table, target, formula, margins[target])])
    for lookup in find_lookups(table, sample, margins, columns):
        precedence.require([lookup.source], lookup.target)
        rules.append(lookup)
    # A given result is met by solving for its last part, which had best not be a formula itself.
    for formula in formulas.values():
        free = [each for each in formula.columns if each not in formulas]
        if free:
            precedence.require([each for each in formula.columns if each in formulas], free[-1])
    return rules, formulas


def _inputs(parents: Sequence[int], sizes: dict[int, int]) -> Int[np.ndarray, " inputs"]:
    """The features that a network reads. `sizes` has how many each earlier column gives."""
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    brief = [starts[each] for each in parents[:_MOST_BRIEF_PARENTS]]
    full = [starts[each] + place for each in parents for place in range(1, sizes[each])]
    return np.array([*brief, *full][:_MOST_INPUTS], int)
