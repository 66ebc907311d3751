"""The file formats, by the suffixes that name them."""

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
