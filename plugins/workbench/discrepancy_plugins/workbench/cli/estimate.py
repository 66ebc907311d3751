"""`discrepancy estimate`."""

from argparse import ArgumentParser, Namespace

from ..io.options import Options
from ..report.json import as_json, estimate_fields
from ..report.terminal import left_out, lines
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


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    parser = add_command(
        commands,
        "estimate",
        "measure how much two tables differ",
        "a.csv b.csv --method kl",
        "a.npy b.npy --method mmd --set bandwidth=2",
    )
    add_tables(parser, "a", "b")
    add_grouping(parser)
    add_json(parser)
    add_method(parser, "energy")
    parser.add_argument("--standardise", action="store_true", help="put all columns on one scale")
    return parser


def run(given: Namespace) -> Outcome:
    """Estimate the discrepancy between the tables."""
    from ..compare.distance import estimate_tables

    method = chosen_method(given, "estimate")
    options = Options(group=given.group, **reading_options(given))
    found = estimate_tables(
        given.a,
        given.b,
        method,
        options,
        standardise=given.standardise,
        independent=given.independent,
        key=given.seed,
    )
    if given.json:
        remarks = {"set_aside": found.set_aside, "notes": found.notes}
        return Outcome(
            as_json({"method": given.method} | estimate_fields(found.estimate) | remarks)
        )
    return Outcome(
        lines([f"{given.method}: {found.estimate}", *left_out(found.set_aside), *found.notes])
    )
