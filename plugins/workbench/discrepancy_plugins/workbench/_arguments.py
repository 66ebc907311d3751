"""The command's arguments and its help."""

import argparse
import json
from pathlib import Path
from typing import Any

_TABLE = "a CSV, TSV, Parquet, xlsx or npy file"


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"give NAME=VALUE, such as bandwidth=2, not {text!r}")
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value


def _size(text: str) -> float:
    if not float(text) >= 0:
        raise argparse.ArgumentTypeError(f"give a number from 0 up, not {text}")
    return float(text)


def _seed(own: argparse.ArgumentParser) -> None:
    own.add_argument("--seed", type=int, default=0, help="the same seed repeats a result")


def _reading(own: argparse.ArgumentParser) -> None:
    _seed(own)
    group = own.add_argument_group("reading tables")
    effects = {
        "--columns": "use only these",
        "--ignore": "leave out",
        "--categories": "read as categories",
    }
    for flag, effect in effects.items():
        group.add_argument(
            flag, action="append", default=[], metavar="COLUMN", help=f"{effect}; may be repeated"
        )
    open_ = "where a file leaves it open"
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help=f"point or comma, {open_}"
    )
    group.add_argument("--dates", choices=["day-first", "month-first"], help=open_)
    group.add_argument("--sheet", metavar="NAME", help="where a workbook has several")


def _two_tables(own: argparse.ArgumentParser) -> None:
    own.add_argument("a", type=Path, metavar="A", help=_TABLE)
    own.add_argument("b", type=Path, metavar="B", help="another")
    _json(own)


def _json(own: argparse.ArgumentParser) -> None:
    own.add_argument("--json", action="store_true", help="print the result as JSON")


def _method(own: argparse.ArgumentParser, default: str) -> None:
    own.add_argument(
        "--method",
        default=default,
        metavar="NAME",
        help="one that `discrepancy methods` lists; default: %(default)s",
    )
    own.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of the method; may be repeated",
    )


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="discrepancy",
        description="Compare tables, measure what columns tell, and fit generators.",
        epilog="example: discrepancy compare old.csv new.csv --report drift.html",
    )
    commands = top.add_subparsers(required=True, dest="command", metavar="COMMAND")

    def command(name: str, summary: str, *examples: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog="examples:" + "".join(f"\n  discrepancy {name} {each}" for each in examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    own = command(
        "compare",
        "say whether two tables differ, and where",
        "old.csv new.csv --report drift.html",
        "train.parquet live.parquet --group user --fail --min-effect 0.2",
    )
    _two_tables(own)
    own.add_argument(
        "--report", type=Path, metavar="FILE.html", help="also write a page with charts"
    )
    own.add_argument("--group", metavar="COLUMN", help="rows with the same value belong together")
    own.add_argument("--level", type=float, default=0.05, help="of significance; default: 0.05")
    own.add_argument("--fail", action="store_true", help="exit with status 1 if the tables differ")
    own.add_argument(
        "--min-effect",
        type=_size,
        metavar="SIZE",
        help="fail only from this many standard deviations; implies --fail",
    )
    _reading(own)

    own = command(
        "estimate",
        "measure how much two tables differ",
        "a.csv b.csv --method kl",
        "a.npy b.npy --method mmd --set bandwidth=2",
    )
    _two_tables(own)
    _method(own, "energy")
    own.add_argument("--standardise", action="store_true", help="put all columns on one scale")
    _reading(own)

    own = command(
        "mi",
        "measure what columns tell about others",
        "data.csv --x age,income --y churned",
        "data.csv --y churned    # rank every column",
    )
    own.add_argument("table", type=Path, metavar="TABLE", help=_TABLE)
    names: dict[str, Any] = {"action": "extend", "nargs": "+", "default": [], "metavar": "COLUMNS"}
    own.add_argument("--x", **names, help="taken together; by default each other column in turn")
    own.add_argument("--y", **names, required=True, help="the target")
    own.add_argument("--bits", action="store_true", help="in place of nats")
    _json(own)
    _method(own, "mi")
    _reading(own)

    own = command("fit", "train a generator on a table", "data.csv --out model.safetensors")
    own.add_argument("data", type=Path, metavar="DATA", help=_TABLE)
    own.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the file to write")
    own.add_argument("--steps", type=int, help="default: the method's own")
    _method(own, "wgan-gp")
    _reading(own)

    own = command("sample", "draw rows from a model", "model.safetensors -n 500 --out new.csv")
    own.add_argument("model", type=Path, metavar="MODEL", help="a file that fit wrote")
    own.add_argument("-n", type=int, required=True, help="how many rows")
    own.add_argument("--out", type=Path, required=True, metavar="FILE", help=f"{_TABLE} to write")
    _seed(own)

    command("methods", "list the installed methods", "")
    return top
