"""The `discrepancy` command. Each subcommand imports what it needs, so --help is instant."""

import argparse
import io
import json
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from ._compare import compare
from ._display import aligned, left_out, printable, report
from ._options import Options

_ERROR, _INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _complain("warning", message)
        try:
            return given.run(given) or 0
        except (ValueError, TypeError, OSError, FloatingPointError) as error:
            _complain("error", error)
            return _ERROR
        except KeyboardInterrupt:
            return _INTERRUPTED


def _complain(kind: str, message: object) -> None:
    print(f"discrepancy: {kind}: {printable(' '.join(str(message).splitlines()))}", file=sys.stderr)


def _options(given: argparse.Namespace) -> Options:
    return Options(given.ignore, given.categories, given.decimal, given.dates)


def _check_out(out: Path, source: Path) -> None:
    """Before any long work."""
    if out.is_dir():
        raise ValueError(f"--out {out} is a folder. Give the path of a file.")
    if out.exists() and source.exists() and out.samefile(source):
        raise ValueError(f"--out {out} is the input file. Choose another name.")


def _compare(given: argparse.Namespace) -> None:
    result = compare(given.a, given.b, key=given.seed, **asdict(_options(given)))
    print(json.dumps(asdict(result), indent=2) if given.json else report(result))


def _fit(given: argparse.Namespace) -> int:
    from ._models import fit_table

    _check_out(given.out, given.data)
    fit, set_aside = fit_table(
        given.data, _options(given), given.method, given.steps, given.seed, given.out
    )
    saved = printable(f"Saved the model to {given.out} after {fit.steps:,} steps.")
    print(saved, *left_out(set_aside), sep="\n")
    return _INTERRUPTED if fit.status == "interrupted" else 0


def _sample(given: argparse.Namespace) -> None:
    from ._models import sample_table

    _check_out(given.out, given.model)
    sample_table(given.model, given.n, given.seed, given.out)
    print(printable(f"Wrote {given.n:,} rows to {given.out}."))


def _methods(given: argparse.Namespace) -> None:
    import discrepancy_core as dc

    rows = [
        (name, each.distribution, " ".join(each.verbs).replace("two_sample_", ""), each.summary)
        for name, each in dc.methods().items()
    ]
    print(aligned([("method", "plugin", "verbs", "summary"), *rows]))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="discrepancy", description="Compare tables, and fit generators to them."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    seed = argparse.ArgumentParser(add_help=False)
    seed.add_argument("--seed", type=int, default=0, help="the same seed repeats a result")
    reading = argparse.ArgumentParser(add_help=False, parents=[seed])
    for flag, effect in (("--ignore", "leave out"), ("--categories", "read as categories")):
        reading.add_argument(
            flag, action="append", default=[], metavar="COLUMN", help=f"{effect}; may be repeated"
        )
    reading.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="point or comma, where a file leaves it open",
    )
    reading.add_argument(
        "--dates", choices=["day-first", "month-first"], help="where a file leaves it open"
    )

    def command(
        run: Callable[[argparse.Namespace], int | None],
        summary: str,
        example: str,
        *parents: argparse.ArgumentParser,
    ) -> argparse.ArgumentParser:
        name = run.__name__.lstrip("_")
        epilog = f"example: discrepancy {name} {example}"
        own = commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, parents=parents
        )
        own.set_defaults(run=run)
        return own

    own = command(_compare, "say whether two tables differ, and where", "old.csv new.csv", reading)
    own.add_argument("a", type=Path, metavar="A", help="a CSV file")
    own.add_argument("b", type=Path, metavar="B", help="another")
    own.add_argument("--json", action="store_true", help="print the result as JSON")

    own = command(_fit, "train a generator on a table", "data.csv --out model.safetensors", reading)
    own.add_argument("data", type=Path, metavar="DATA", help="a CSV file")
    own.add_argument("--method", default="wgan-gp", metavar="NAME", help="default: %(default)s")
    own.add_argument("--steps", type=int, help="default: the method's own")
    own.add_argument("--out", type=Path, required=True, metavar="MODEL", help="the file to write")

    own = command(_sample, "draw rows from a model", "model.safetensors -n 500 --out new.csv", seed)
    own.add_argument("model", type=Path, metavar="MODEL", help="a file that fit wrote")
    own.add_argument("-n", type=int, required=True, help="how many rows")
    own.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="the CSV file to write"
    )

    command(_methods, "list the installed methods", "")
    return parser
