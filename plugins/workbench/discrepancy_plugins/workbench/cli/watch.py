"""`discrepancy watch`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..report.json import as_json
from .arguments import Commands, add_command, add_json, add_tables, check_output, reading_options
from .ending import DIFFERENT, SUCCESS, Outcome, writing


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    parser = add_command(
        commands,
        "watch",
        "say which hours, days, weeks or months are unusual against the past's",
        "past.csv new.csv --time ordered_at --every day --report watch.html",
        "history.parquet today.parquet --time year,month,day,hour --level 0.01 --fail",
    )
    add_tables(parser, "past", "new")
    parser.add_argument(
        "--time",
        required=True,
        metavar="COLUMN",
        help="when each row happened; or its parts, as in date,time or year,month,day",
    )
    parser.add_argument(
        "--every",
        choices=("hour", "day", "week", "month"),
        default="day",
        help="the length of a period; default: %(default)s",
    )
    add_json(parser)
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page with timelines"
    )
    parser.add_argument(
        "--level",
        type=float,
        default=0.05,
        help="the share of ordinary periods that may alarm; default: 0.05",
    )
    parser.add_argument("--fail", action="store_true", help="exit with status 1 at any alarm")
    return parser


def run(given: Namespace) -> Outcome:
    """Judge the periods, write the report, and apply the gate."""
    from ..watching import watch

    if given.report:
        check_output("--report", given.report, given)
    result = watch(
        given.past,
        given.new,
        time=given.time.split(","),
        every=given.every,
        level=given.level,
        **reading_options(given),
    )
    if given.report:
        with writing():
            result.save_report(given.report, (given.past.name, given.new.name))
    status = DIFFERENT if given.fail and result.fails() else SUCCESS
    return Outcome(as_json(result.as_dict()) if given.json else str(result), status)
