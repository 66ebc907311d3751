"""`discrepancy sample`."""

import secrets
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from ..io.formats import FORMATS
from ..report.terminal import printable
from .arguments import Commands, add_command, check_output
from .ending import Outcome, writing

_SEEDS = 10**9


def add_to(commands: Commands) -> ArgumentParser:
    """Declare the command."""
    parser = add_command(
        commands,
        "sample",
        "draw rows from a model",
        "model.safetensors -n 500 --out new.csv",
        "model.safetensors -n 500 --out new.csv --given sex=Female --given age=40",
    )
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file that fit wrote")
    parser.add_argument("-n", type=int, required=True, help="how many rows")
    endings = ", ".join(FORMATS)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=f"ending in {endings}"
    )
    parser.add_argument(
        "--given",
        type=_condition,
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="draw only rows with this value, or with COLUMN= an empty cell; may be repeated",
    )
    parser.add_argument(
        "--seed", type=int, help="the same seed repeats the rows; default: a new one"
    )
    parser.set_defaults(inputs=("model",))
    return parser


def run(given: Namespace) -> Outcome:
    """Write new rows, and say which seed gives them again."""
    from ..synthesis.model import load_table

    check_output("--out", given.out, given)
    seed = secrets.randbelow(_SEEDS) if given.seed is None else given.seed
    model = load_table(given.model)
    conditions = _split(given.given, [field.name for field in model.schema])
    with writing():
        model.write(given.n, given.out, given=conditions, key=seed)
    return Outcome(printable(f"Wrote {given.n:,} rows to {given.out} with --seed {seed}."))


def _condition(text: str) -> str:
    if "=" not in text:
        raise ArgumentTypeError(f"give COLUMN=VALUE, such as age=40, not {text!r}")
    return text


def _split(conditions: list[str], names: list[str]) -> dict[str, str]:
    """Each column's value. Both may hold an equals sign, as in `income=<=50K`."""
    values = {}
    for text in conditions:
        fitting = (name for name in names if text.startswith(f"{name}="))
        name = max(fitting, key=len, default=text.partition("=")[0])
        if name in values:
            raise ValueError(f"--given names {name!r} twice. Give it one value.")
        values[name] = text[len(name) + 1 :]
    return values
