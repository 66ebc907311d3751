"""`discrepancy mi`."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..io.options import Options
from ..report.json import as_json, estimate_fields
from ..report.terminal import aligned, left_out, lines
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

if TYPE_CHECKING:
    from discrepancy_core import Estimate


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    parser = add_command(
        commands,
        "mi",
        "measure what columns tell about others",
        "data.csv --x age,income --y churned",
        "data.csv --y churned    # rank every column",
    )
    add_tables(parser, "table")
    names: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "COLUMNS"}
    parser.add_argument("--x", **names, help="taken together; by default each other column in turn")
    parser.add_argument("--y", **names, required=True, help="the target")
    parser.add_argument("--bits", action="store_true", help="in place of nats")
    add_json(parser)
    add_method(parser, "mi")
    return parser


def run(given: Namespace) -> Outcome:
    """Measure the chosen columns, or rank them all."""
    from ..ranking.information import measure

    method = chosen_method(given, "mutual_information")
    options = Options(**reading_options(given))
    found = measure(given.table, given.x, given.y, method, options, given.seed)
    estimates = {name: it.in_bits() if given.bits else it for name, it in found.estimates.items()}
    if given.json:
        ranked = [{"name": name, **estimate_fields(each)} for name, each in estimates.items()]
        result = ranked[0] if given.x else {"columns": ranked, "set_aside": found.set_aside}
        return Outcome(as_json(result | {"notes": found.notes}))
    head = "columns", f"tell about {', '.join(given.y)}"
    table = aligned([head, *((name, _without_note(each)) for name, each in estimates.items())])
    remarks = [*_method_notes(estimates), *left_out(found.set_aside), *found.notes]
    return Outcome(f"{table}\n{lines(remarks)}".rstrip())


def _without_note(estimate: "Estimate") -> str:
    return str(replace(estimate, diagnostics={**estimate.diagnostics, "note": None}))


def _method_notes(estimates: dict[str, "Estimate"]) -> list[str]:
    """Each note once, after the names of its columns unless it is about them all."""
    columns: dict[str, list[str]] = {}
    for name, estimate in estimates.items():
        if note := estimate.diagnostics.get("note"):
            columns.setdefault(note, []).append(name)
    return [
        note if len(names) == len(estimates) else f"{', '.join(names)}: {note}"
        for note, names in columns.items()
    ]
