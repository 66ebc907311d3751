"""The container of models and checkpoints: safetensors with a JSON header."""

import glob
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors
import safetensors.numpy

FORMAT_VERSION = 1


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once all of it is on disk."""
    path = Path(path).resolve()
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file. Give the path of a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def leftovers(path: Path) -> list[Path]:
    """What writers of `path` left behind when they were killed."""
    return list(path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.partial"))


def write_file(
    path: Path, content: str, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]
) -> None:
    text = json.dumps({"content": content, "format_version": FORMAT_VERSION, **header})
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic_write(path) as file:
        file.write(safetensors.numpy.save(contiguous, {"discrepancy": text}))


def read_file(path: Path, content: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no {content} file at {path}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["discrepancy"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        found, newer = header["content"], header["format_version"] > FORMAT_VERSION
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged or is not a Discrepancy {content} ({error}). Use another copy."
        ) from error
    if newer:
        raise ValueError(
            f"{path} has format version {header['format_version']}, but this release reads up to "
            f"{FORMAT_VERSION}. Upgrade discrepancy-core."
        )
    if found != content:
        raise ValueError(f"{path} holds a {found}, not a {content}.")
    return arrays, header
