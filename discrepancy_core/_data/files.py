"""The container of models and checkpoints: safetensors with a JSON header."""

import glob
import hashlib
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

from .migrations import migrated

FORMAT_VERSION = 3


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write a file so that a failure or a kill leaves any earlier one whole.

    Args:
        path: The file to write. Missing folders are made, and an old file's permissions kept.

    Yields:
        A binary file, which takes the place of `path` only once all of it is on disk.
    """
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
    """Write arrays and a JSON header to one safetensors file, atomically and with a checksum.

    Args:
        path: The file to write.
        content: What it holds, in a word, such as `"model"`.
        arrays: By name.
        header: Anything that JSON can hold.
    """
    # Through JSON and back, so that the checksum is of the header as a reader will find it.
    saved = json.loads(json.dumps({"content": content, "format_version": FORMAT_VERSION, **header}))
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(saved | {"sha256": _checksum(saved, contiguous)})
    with atomic_write(path) as file:
        # One key only: safetensors writes several in a random order, so equal files would differ.
        file.write(safetensors.numpy.save(contiguous, {"discrepancy": text}))


def read_file(path: Path, content: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Read what `write_file` wrote. No code is run.

    Args:
        path: The file.
        content: What it must hold.

    Returns:
        The arrays, and the header as the current format version has it.

    Raises:
        ValueError: The file is damaged, holds something else, or is from a newer release.
    """
    if not path.is_file():
        raise FileNotFoundError(f"There is no {content} file at {path}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["discrepancy"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        found = header["content"]
        newer = header["format_version"] > FORMAT_VERSION
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged or is not a Discrepancy {content} ({error}). Use another copy."
        ) from error
    if newer:
        raise ValueError(
            f"{path} has format version {header['format_version']}, but this release reads up to "
            f"{FORMAT_VERSION}. Upgrade discrepancy-core."
        )
    checksum = header.pop("sha256", None)
    has_checksum = checksum is not None or header["format_version"] > 1
    if has_checksum and checksum != _checksum(header, arrays):
        raise ValueError(f"{path} is damaged: it does not match its checksum. Use another copy.")
    if found != content:
        raise ValueError(f"{path} holds a {found}, not a {content}.")
    return arrays, migrated(header)


def _checksum(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    """SHA-256 of the header, then of each array's name, type, shape and bytes, by name."""
    digest = hashlib.sha256(json.dumps(header).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
