"""`discrepancy evaluate`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from ..report.json import as_json
from .arguments import Commands, add_command, add_json, add_tables, check_output, reading_options
from .ending import Outcome, writing


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    parser = add_command(
        commands,
        "evaluate",
        "judge a synthetic table: is it like the real one, useful, and no copy?",
        "train.csv synthetic.csv --holdout test.csv --report quality.html",
        "train.csv synthetic.csv --target churned --json",
    )
    add_tables(parser, "real", "synthetic")
    parser.add_argument(
        "--holdout", type=Path, metavar="FILE", help="real rows that the generator never saw"
    )
    parser.add_argument(
        "--target",
        metavar="COLUMN",
        help="predict it in real rows after training on synthetic ones",
    )
    add_json(parser)
    parser.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page with charts"
    )
    return parser


def run(given: Namespace) -> Outcome:
    """Judge the synthetic table, and write the report."""
    from ..evaluating import evaluate

    if given.holdout:
        given.inputs = (*given.inputs, "holdout")
    if given.report:
        check_output("--report", given.report, given)
    options = reading_options(given)
    result = evaluate(
        given.real, given.synthetic, given.holdout, target=given.target, key=given.seed, **options
    )
    if given.report:
        with writing():
            result.save_report(given.report, (given.real.name, given.synthetic.name))
    return Outcome(as_json(asdict(result)) if given.json else str(result))
