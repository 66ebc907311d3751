"""`discrepancy compare`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import asdict
from pathlib import Path

from ..report.json import as_json
from .arguments import Commands, add_command, add_json, add_tables, check_output, reading_options
from .ending import DIFFERENT, SUCCESS, Outcome, writing
from .grouping import add_grouping


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    parser = add_command(
        commands,
        "compare",
        "say whether two tables differ, and where",
        "old.csv new.csv --report drift.html",
        "train.parquet live.parquet --group user --fail --min-effect 0.2",
    )
    add_tables(parser, "a", "b")
    add_json(parser)
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page with charts"
    )
    add_grouping(parser)
    parser.add_argument("--level", type=float, default=0.05, help="of significance; default: 0.05")
    parser.add_argument(
        "--fail", action="store_true", help="exit with status 1 if the tables differ"
    )
    parser.add_argument(
        "--min-effect",
        type=_size,
        metavar="SIZE",
        help="fail only if B looks broken, or from this many standard deviations; implies --fail",
    )
    return parser


def run(given: Namespace) -> Outcome:
    """Compare the tables, write the report, and apply the gate."""
    from ..api import compare

    if given.report:
        check_output("--report", given.report, given)
    options = reading_options(given)
    result = compare(
        given.a,
        given.b,
        key=given.seed,
        level=given.level,
        group=given.group,
        independent=given.independent,
        **options,
    )
    if given.report:
        with writing():
            result.save_report(given.report, (given.a.name, given.b.name))
    gated = given.fail or given.min_effect is not None
    status = DIFFERENT if gated and result.fails(given.min_effect or 0) else SUCCESS
    return Outcome(as_json(asdict(result)) if given.json else str(result), status)


def _size(text: str) -> float:
    if not float(text) >= 0:
        raise ArgumentTypeError(f"give a number from 0 up, not {text}")
    return float(text)
