"""The arguments that say which rows belong together."""

from argparse import ArgumentParser


def add_grouping(parser: ArgumentParser) -> None:
    """`--group` and `--independent`, which exclude each other."""
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--group", metavar="COLUMN", help="rows with the same value belong together")
    rows.add_argument(
        "--independent",
        action="store_true",
        help="look for no series, repeated rows or repeating identifier",
    )
