"""The project's container: safetensors with a JSON header and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from discrepancy_core import extend

_FORMAT_VERSION = 3


def write_file(
    path: Path, content: str, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]
) -> None:
    saved = {"content": content, "format_version": _FORMAT_VERSION, **header}
    text = json.dumps(saved | {"sha256": _checksum(saved, arrays)})
    contiguous = {name: np.asarray(each, order="C") for name, each in arrays.items()}
    with extend.atomic_write(path) as file:
        file.write(safetensors.numpy.save(contiguous, {"discrepancy": text}))


def read_file(path: Path, content: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    if not path.is_file():
        raise FileNotFoundError(f"There is no {content} file at {path}.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["discrepancy"])
        arrays, found = safetensors.numpy.load_file(path), header["content"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or is not a {content}. Use another copy.") from error
    if found != content:
        raise ValueError(f"{path} holds a {found}, not a {content}.")
    if header.pop("sha256", None) != _checksum(header, arrays):
        raise ValueError(f"{path} is damaged: it does not match its checksum. Use another copy.")
    return arrays, header


def _checksum(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    parts = [json.dumps(header).encode()]
    for name, array in sorted(arrays.items()):
        parts += [f"{name} {array.dtype.name} {array.shape}".encode(), array.tobytes()]
    return hashlib.sha256(b"".join(parts)).hexdigest()
