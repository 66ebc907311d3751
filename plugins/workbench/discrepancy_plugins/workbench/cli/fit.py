"""`discrepancy fit`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..report.terminal import lines
from .arguments import (
    Commands,
    add_command,
    add_method,
    add_tables,
    check_output,
    chosen_method,
    reading_options,
)
from .ending import Outcome, writing


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    parser = add_command(
        commands, "fit", "train a generator on a table", "data.csv --out model.safetensors"
    )
    add_tables(parser, "data")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="MODEL", help="the file to write"
    )
    parser.add_argument("--steps", type=int, help="the most steps; default: the method's own")
    add_method(parser, "autoregressive")
    return parser


def run(given: Namespace) -> Outcome:
    """Fit a model and judge it, and only then save it."""
    from ..evaluation.quick import judge_on_training_rows
    from ..io.options import Options
    from ..schema.tables import read_tables
    from ..synthesis.fitting import fit_read_table

    check_output("--out", given.out, given)
    method = chosen_method(given, "fit")
    [table] = read_tables({"table": given.data}, Options(**reading_options(given)))
    model = fit_read_table(table, given.data, method, given.steps, given.seed)
    quality = judge_on_training_rows(model, table, given.seed)
    with writing():
        model.save(given.out)
    saved = f"Saved the model to {given.out} after {model.fit.steps:,} steps."
    return Outcome(lines([saved, *model.notes, quality]))
