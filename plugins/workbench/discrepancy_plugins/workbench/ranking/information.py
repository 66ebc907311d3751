"""From a table and a question to an answer: grouping the rows, and choosing the estimator."""

from collections.abc import Sequence

import numpy as np

import discrepancy_core as dc
from discrepancy_core import extend

from ..io.options import Options, name_key
from ..io.source import Source
from ..schema.coded import Coded
from ..schema.fields import Column, Table
from ..schema.notes import reading_notes
from ..schema.tables import check_named, read_tables
from .dependence import Grouping, allowing_for_copies, by_column, by_identifier, by_rows
from .question import Question, names_of
from .results import Ranked, RankedColumn
from .single import check_rows, information
from .variables import Variable

_RANDOM_STREAM = 30
_MOST_CONDITIONAL = 500  # columns, each of which takes networks of its own


def measure(
    source: Source,
    options: Options,
    *,
    y: Sequence[str],
    x: Sequence[str] = (),
    given: Sequence[str] = (),
    stepwise: bool = False,
    method: "dc.MethodLike | None" = None,
    independent: bool = False,
    key: "dc.Seed" = 0,
) -> Ranked:
    """What the columns `x` together tell about `y`; or with no `x`, each other column in turn."""
    if independent and options.group is not None:
        raise ValueError("Rows are either independent or in groups. Give only one of the two.")
    [table] = read_tables({"table": source}, options)
    check_rows(table.rows, table.name)
    question = Question.of(table, x, y, given)
    is_own = method is None and len(question.target) == 1
    is_own &= not question.together or (len(question.candidates) == 1 and not question.given)
    if stepwise and (question.together or not is_own):
        raise ValueError(
            "A stepwise ranking has its own estimator, and ranks all columns against one target. "
            "Name one column in --y, and leave out --x and --method."
        )
    rng = extend.host_rng(key, _RANDOM_STREAM)
    grouping = Grouping() if independent else _named_groups(table, question, options, rng)
    question = question.without_groups(grouping.column)
    if not question.candidates:
        raise ValueError(f"{table.name} has no other column to rank. Name one with --x.")

    if is_own:
        columns, grouping = _rank(question, grouping, stepwise, independent, rng)
    else:
        from .methods import by_method

        groups = "independent" if independent else grouping.groups
        columns = by_method(question, "mi" if method is None else method, groups, key)
    notes = *reading_notes(table), *filter(None, [grouping.note])
    roles = names_of(question.target), names_of(question.given)
    return Ranked(*roles, tuple(columns), grouping.facts, question.set_aside, notes)


def _named_groups(
    table: Table, question: Question, options: Options, rng: np.random.Generator
) -> Grouping:
    """The groups of the column that the user named, or of a repeating identifier."""
    if options.group is not None:
        check_named([options.group], table.header)
        return by_column(table.columns[name_key(options.group)])
    asked = names_of([*question.target, *question.given, *question.candidates * question.together])
    others = [
        column
        for column in table.columns.values()
        if column.field.name not in asked and not options.chose(column.field.name)
    ]
    found = (by_identifier(others, _variable(each), rng) for each in question.target)
    return next((each for each in found if each.groups is not None), Grouping())


def _rank(
    question: Question,
    grouping: Grouping,
    stepwise: bool,
    independent: bool,
    rng: np.random.Generator,
) -> tuple[list[RankedColumn], Grouping]:
    """By the workbench's own estimators. The grouping gains any series or copies found."""
    given, count = names_of(question.given), len(question.candidates)
    if (given or stepwise) and count > _MOST_CONDITIONAL:
        raise ValueError(
            f"What columns add to others is measured for at most {_MOST_CONDITIONAL}, not "
            f"{count:,}. Rank them one at a time first, and name the best in --columns."
        )
    target = _variable(question.target[0])
    variables = {it.field.name: _variable(it) for it in [*question.candidates, *question.given]}
    if grouping.groups is None and not independent:
        grouping = by_rows(list(variables.values()), [target])
    alone = {
        name: allowing_for_copies(variables[name], target, rng)
        if grouping.groups is None and not independent
        else information(variables[name], target, grouping.groups, rng)
        for name in names_of(question.candidates)
    }
    if not (given or stepwise):
        names = sorted(alone, key=lambda name: -alone[name].value)
        return [RankedColumn(name, alone[name]) for name in names], grouping

    from . import conditional
    from .gains import Gains

    gains = Gains(variables, target, grouping.groups, rng)
    if stepwise:
        return conditional.stepwise(gains, alone, given, rng), grouping
    return conditional.by_gain(gains, alone, given), grouping


def _variable(column: Column) -> Variable:
    return Variable.of(Coded.of(column))
