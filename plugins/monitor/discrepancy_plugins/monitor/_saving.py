"""A monitor's file: its records' arrays by their paths, and a header with a version of its own."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_origin

import numpy as np

from discrepancy_core import extend

Arrays = dict[str, np.ndarray]
_Record = TypeVar("_Record")

# It rises with any change to the arrays, or to the features that are computed from them.
_LAYOUT = 1


def write_monitor(path: Path, arrays: Arrays, header: Mapping[str, Any]) -> None:
    extend.write_file(path, "monitor", arrays, {"layout": _LAYOUT, **header})


def read_monitor(path: Path) -> tuple[Arrays, dict[str, Any]]:
    arrays, header = extend.read_file(path, "monitor")
    if header["layout"] > _LAYOUT:
        raise ValueError(
            f"{path} has layout {header['layout']}, but this release reads up to {_LAYOUT}. "
            "Upgrade discrepancy-plugins-monitor."
        )
    return arrays, header


def arrays_of(parts: Mapping[str, Any], prefix: str = "") -> Arrays:
    """The arrays in some records. A tuple of arrays is stacked."""
    arrays = {}
    for name, part in parts.items():
        if is_dataclass(part):
            arrays |= arrays_of(vars(part), f"{prefix}{name}.")
        else:
            arrays[prefix + name] = np.asarray(part)
    return arrays


def from_arrays(kind: type[_Record], arrays: Arrays, path: str) -> _Record:
    """The record whose arrays lie under `path`."""
    if is_dataclass(kind):
        parts: list[Any] = list(fields(kind))
        return kind(*(from_arrays(each.type, arrays, f"{path}.{each.name}") for each in parts))
    found: Any = tuple(arrays[path]) if get_origin(kind) is tuple else arrays[path]
    return found
