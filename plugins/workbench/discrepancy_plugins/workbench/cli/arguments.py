"""The arguments that several commands share, and what they are turned into."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast, get_args

from ..io.options import DateOrder, DecimalMark, ReadingOptions

if TYPE_CHECKING:
    from discrepancy_core import MethodLike

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_TABLE = "a CSV, TSV, JSON lines, Parquet, Arrow, xlsx or npy file, a folder of Parquet parts, or -"


def add_command(
    commands: Commands, name: str, summary: str, *examples: str
) -> argparse.ArgumentParser:
    """A command's parser, with examples below its help."""
    parser = commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog="examples:" + "".join(f"\n  discrepancy {name} {each}" for each in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(inputs=())
    return parser


def add_tables(parser: argparse.ArgumentParser, *names: str) -> None:
    """The tables that a command reads, how it reads them, and its seed."""
    for place, name in enumerate(names):
        parser.add_argument(
            name, type=Path, metavar=name.upper(), help="another" if place else _TABLE
        )
    parser.set_defaults(inputs=names)
    parser.add_argument("--seed", type=int, default=0, help="the same seed repeats a result")
    group = parser.add_argument_group("reading tables")
    lists = {
        "--columns": "use only these, whatever they look like",
        "--ignore": "leave out",
        "--keep": "use, show and store, though it looks personal",
        "--categories": "read as categories",
    }
    for flag, effect in lists.items():
        group.add_argument(
            flag, action="append", default=[], metavar="COLUMN", help=f"{effect}; may be repeated"
        )
    if_open = "where a file leaves it open"
    group.add_argument(
        "--decimal",
        choices=get_args(DecimalMark),
        metavar="MARK",
        help=f"point or comma, {if_open}",
    )
    group.add_argument("--dates", choices=get_args(DateOrder), help=if_open)
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help=if_open)
    group.add_argument("--sheet", metavar="NAME", help="where a workbook has several")
    group.add_argument("--encoding", metavar="NAME", help="of a text file, such as cp1250")


def reading_options(given: argparse.Namespace) -> ReadingOptions:
    """What `add_tables` asked for."""
    return cast(
        ReadingOptions, {name: getattr(given, name) for name in ReadingOptions.__annotations__}
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    """The flag for machine-readable output."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_method(parser: argparse.ArgumentParser, default: str) -> None:
    """The choice of a method and of its settings."""
    parser.add_argument(
        "--method",
        default=default,
        metavar="NAME",
        help="one that `discrepancy methods` lists; default: %(default)s",
    )
    parser.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of the method; may be repeated",
    )


def chosen_method(given: argparse.Namespace, verb: str) -> "MethodLike":
    """What `add_method` asked for, if it serves `verb`."""
    import discrepancy_core as dc

    method = dc.method(given.method, **dict(given.set))
    installed = dc.methods()
    if verb not in installed[given.method].verbs:
        others = ", ".join(name for name, info in installed.items() if verb in info.verbs)
        raise ValueError(f"{given.method} does not support {given.command}. These do: {others}.")
    return method


def check_output(flag: str, output: Path, given: argparse.Namespace) -> None:
    """Refuse, before any long work, to write over a folder or over one of the command's inputs."""
    if output.is_dir():
        raise ValueError(f"{flag} {output} is a folder. Give the path of a file.")
    for source in (getattr(given, name) for name in given.inputs):
        if not (output.exists() and source.exists()):
            continue
        if output.samefile(source) or source.resolve() in output.resolve().parents:
            raise ValueError(f"{flag} {output} is the input file. Choose another name.")


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"give NAME=VALUE, such as bandwidth=2, not {text!r}")
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value
