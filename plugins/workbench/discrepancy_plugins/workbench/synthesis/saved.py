"""A table's schema and marginals, as the JSON that a model's file holds."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..schema.fields import DAY, Field, Spelling
from .frames import FrameTypes
from .marginal import Marginal
from .origin import Origin
from .scores import Scorer


def to_metadata(columns: tuple[Scorer, ...], origin: Origin, types: FrameTypes) -> dict[str, Any]:
    """What `from_metadata` reads."""
    return {
        "schema": [asdict(column.field) for column in columns],
        "marginals": [asdict(column.marginal) for column in columns],
        "origin": asdict(origin),
        "frame": asdict(types),
    }


def from_metadata(metadata: Mapping[str, Any]) -> tuple[tuple[Scorer, ...], Origin, FrameTypes]:
    """The columns, the origin and the frame's types of a model in any format version."""
    # Before version 3, samples always came in Polars' usual types.
    types = FrameTypes.from_json(metadata.get("frame", {"library": "polars", "columns": {}}))
    if "schema" not in metadata:
        return _from_version_1(metadata), Origin(), types
    fields = map(Field.from_json, metadata["schema"])
    marginals = (Marginal(**each) for each in metadata["marginals"])
    return tuple(map(Scorer, fields, marginals)), Origin(**metadata["origin"]), types


def _from_version_1(metadata: Mapping[str, Any]) -> tuple[Scorer, ...]:
    """Version 1 had no spellings: a column's type followed from its levels."""
    columns = []
    for saved in metadata["table"]:
        kind, levels = saved["kind"], saved["levels"]
        marginal = Marginal(
            levels, saved["shares"], saved["smooth"], saved["decimals"], saved["missing"]
        )
        clock = kind == "date" and any(level % DAY for level in levels)
        integer = kind == "number" and all(abs(level) < 2**53 for level in levels)
        if integer:
            integer = marginal.decimals == 0 if marginal.smooth else not any(n % 1 for n in levels)
        field = Field(saved["name"], kind, Spelling(clock=clock, integer=integer))
        columns.append(Scorer(field, marginal))
    for saved in metadata.get("numbered", ()):
        kind = "empty" if saved["kind"] == "empty" else "identifier"
        field = Field(saved["name"], kind, Spelling(integer=saved["kind"] == "number"))
        columns.insert(
            saved["place"], Scorer(field, Marginal([], [], missing=float(kind == "empty")))
        )
    return tuple(columns)
