"""Parquet, Arrow and NumPy files, whose columns have types of their own."""

import io
from pathlib import Path

import numpy as np
import polars as pl

from .cells import Cells, check_bytes, check_size
from .formats import FORMATS
from .frames import from_array, from_polars


def read_parquet(content: bytes, name: str) -> Cells:
    """One Parquet file."""
    return _collect(pl.scan_parquet(content), name, "a whole Parquet file")


def read_parquet_folder(folder: Path, name: str) -> Cells:
    """All the parts under a folder. Subfolders such as `year=2026` become columns."""
    parts = sorted(
        path
        for path in folder.rglob("*")
        if FORMATS.get(path.suffix.lower()) == "parquet" and path.is_file()
        if not _is_bookkeeping(path.relative_to(folder))
    )
    if not parts:
        raise ValueError(f"{name} is a folder with no Parquet file in it. Give the table's file.")
    check_bytes(name, sum(part.stat().st_size for part in parts))
    # Parts may lack a column or widen its type; their union loses nothing.
    scans = [_scan_part(part, folder) for part in parts]
    return _collect(pl.concat(scans, how="diagonal_relaxed"), name, "a whole set of Parquet parts")


def _is_bookkeeping(path: Path) -> bool:
    """Spark and its kin keep logs and unfinished parts under names such as `_temporary`."""
    return any(part.startswith(("_", ".")) for part in path.parts)


def _scan_part(part: Path, folder: Path) -> pl.LazyFrame:
    partitioned = "=" in str(part.parent.relative_to(folder))
    return pl.scan_parquet(part, glob=False, hive_partitioning=partitioned)


def read_arrow(content: bytes, name: str) -> Cells:
    """One file in Arrow's IPC format, also called Feather."""
    return _collect(pl.scan_ipc(content), name, "a whole Arrow file")


def _collect(scan: pl.LazyFrame, name: str, expected: str) -> Cells:
    try:
        check_size(name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return from_polars(scan.collect(), name)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise ValueError(f"{name} is not {expected}. Export it again.") from error


def read_npy(content: bytes, name: str) -> Cells:
    """One NumPy array of numbers. Nothing is unpickled."""
    try:
        array = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    except (ValueError, MemoryError) as error:
        raise ValueError(f"{name} is not a NumPy array of numbers: {error}") from error
    return from_array(array, name)
