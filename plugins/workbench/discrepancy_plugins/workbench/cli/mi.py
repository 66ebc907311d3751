"""`discrepancy mi`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from ..io.options import Options
from ..report.json import as_json
from .arguments import (
    Commands,
    add_command,
    add_json,
    add_method,
    add_tables,
    chosen_method,
    reading_options,
)
from .ending import Outcome
from .grouping import add_grouping

# No method has this name. It stands for the ranking's own estimators, and `mi` where they end.
_OWN = "auto"


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    parser = add_command(
        commands,
        "mi",
        "measure what columns tell about others",
        "data.csv --y churned               # rank every column",
        "data.csv --y churned --stepwise    # by what each adds to those above it",
        "data.csv --y churned --given age   # by what each adds to age",
        "data.csv --x age,income --y churned",
    )
    add_tables(parser, "table")
    names: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "COLUMNS"}
    parser.add_argument("--x", **names, help="taken together; by default each other column in turn")
    parser.add_argument("--y", **names, required=True, help="the target")
    parser.add_argument("--given", **names, help="count only what these do not tell already")
    parser.add_argument(
        "--stepwise", action="store_true", help="rank by what each adds to those chosen before it"
    )
    parser.add_argument("--bits", action="store_true", help="in place of nats")
    add_grouping(parser)
    add_json(parser)
    add_method(parser, _OWN)
    return parser


def run(given: Namespace) -> Outcome:
    """Measure the chosen columns, or rank them all."""
    from ..ranking.information import measure
    from ..report.ranking import Ranking, column_fields

    if given.method == _OWN and given.set:
        given.method = "mi"
    found = measure(
        given.table,
        Options(group=given.group, **reading_options(given)),
        y=given.y,
        x=given.x,
        given=given.given,
        stepwise=given.stepwise,
        method=None if given.method == _OWN else chosen_method(given, "mutual_information"),
        independent=given.independent,
        key=given.seed,
    )
    ranking = Ranking(**vars(found))
    ranking = ranking.in_bits() if given.bits else ranking
    if not given.json:
        return Outcome(str(ranking))
    columns = list(map(column_fields, ranking.columns))
    result = columns[0] if given.x else {"columns": columns, "set_aside": ranking.set_aside}
    return Outcome(as_json(result | {"dependence": ranking.dependence, "notes": ranking.notes}))
