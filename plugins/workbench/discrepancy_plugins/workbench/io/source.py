"""From whatever a user gives as a table to the reader for it."""

import gzip
import io
import os
import re
import sys
import zlib
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias

import numpy as np
import polars as pl
from jaxtyping import Shaped

from .binary import read_arrow, read_npy, read_parquet, read_parquet_folder
from .cells import MOST_BYTES, Cells, check_bytes
from .delimited import read_delimited
from .formats import FORMATS, Format, format_suffix
from .frames import from_array, from_pandas, from_polars
from .options import Options
from .records import read_records
from .workbook import read_workbook


class ArrowStream(Protocol):
    """A table that speaks Arrow's C interface, as pandas', Polars' and pyarrow's do."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = (
    str | os.PathLike[str] | ArrowStream | pl.LazyFrame | Shaped[np.ndarray, "rows ..."]
)

STANDARD_INPUT = "-"
_GZIP_SIGNATURE = b"\x1f\x8b"
_SIGNATURES: dict[Format, bytes] = {
    "parquet": b"PAR1",
    "arrow": b"ARROW1",
    "workbook": b"PK\x03\x04",
    "npy": b"\x93NUMPY",
    "jsonl": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
}


def source_name(source: Source, otherwise: str) -> str:
    """What messages call a table: its path, or `otherwise` for one in memory."""
    if not isinstance(source, str | os.PathLike):
        return otherwise
    return "standard input" if str(source) == STANDARD_INPUT else str(source)


def read_cells(source: Source, name: str, options: Options) -> Cells:
    """The cells of a file, a folder of Parquet parts, standard input, a frame or an array."""
    if isinstance(source, str | os.PathLike):
        try:
            return _read_path(source, name, options)
        except pl.exceptions.PanicException as error:
            raise ValueError(f"{name} is damaged ({error}). Export it again.") from error
    if isinstance(source, np.ndarray):
        return from_array(source, name)
    if isinstance(source, pl.LazyFrame):
        return from_polars(source.collect(), name)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return from_pandas(source, name)
    if hasattr(source, "__arrow_c_stream__"):
        return from_polars(pl.DataFrame(source), name)
    raise TypeError(
        f"{name} must be a path or a data frame, an Arrow table or a NumPy array, not "
        f"{type(source).__name__}."
    )


def _read_path(source: str | os.PathLike[str], name: str, options: Options) -> Cells:
    path = Path(source)
    if str(source) == STANDARD_INPUT:
        content = _read_all(sys.stdin.buffer, name)
    elif path.is_dir():
        return read_parquet_folder(path, name)
    elif not path.exists():
        raise FileNotFoundError(f"There is no file at {path}.")
    else:
        check_bytes(name, path.stat().st_size)
        with path.open("rb") as file:
            content = _read_all(file, name)
    if content.startswith(_GZIP_SIGNATURE):
        content = _unpacked(content, name)
    match _format_of(path, content):
        case "parquet":
            return read_parquet(content, name)
        case "arrow":
            return read_arrow(content, name)
        case "npy":
            return read_npy(content, name)
        case "workbook":
            return read_workbook(content, name, options)
        case "json" | "jsonl":
            return read_records(content, name, options)
        case "csv" | "tsv":
            return read_delimited(content, name, options)


def _read_all(file: IO[bytes] | gzip.GzipFile, name: str) -> bytes:
    content = file.read(MOST_BYTES + 1)
    check_bytes(name, len(content))
    return content


def _unpacked(content: bytes, name: str) -> bytes:
    try:
        return _read_all(gzip.GzipFile(fileobj=io.BytesIO(content)), name)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{name} is not a whole gzip file ({error}). Copy it again.") from error


def _format_of(path: Path, content: bytes) -> Format:
    """By the suffix, or by the first bytes where there is none to go by, as on a pipe."""
    suffix = format_suffix(path)
    if suffix in FORMATS:
        return FORMATS[suffix]
    for found, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return found
    return "csv"
