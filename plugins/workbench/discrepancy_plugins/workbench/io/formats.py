"""The file formats, by the suffixes that name them."""

from pathlib import Path
from typing import Literal

Format = Literal["csv", "tsv", "json", "jsonl", "parquet", "arrow", "workbook", "npy"]

FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".xlsx": "workbook",
    ".npy": "npy",
}


def format_suffix(path: Path) -> str:
    """The suffix that names a file's format: in lower case, and before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
