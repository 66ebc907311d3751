"""Fitting a generator to a table, and drawing a table from it."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import discrepancy_core as dc
from discrepancy_core import extend

from ._codec import Codec
from ._identifiers import reason_to_set_aside
from ._options import Options
from ._table import check_named, read_table

MOST_CELLS = 1_000_000_000
_TYPICAL_ROWS, _TYPICAL_KEY = 20_000, 2**31 - 1


def fit_table(
    data: Path, options: Options, method: Any, steps: int | None, key: int, out: Path
) -> tuple[dc.Fit, dict[str, str]]:
    """Fit and save a model. Also gives the columns that it does not learn, with the reasons."""
    table = read_table(data, options, "data")
    check_named(options, table)
    rng, codecs, scores, set_aside, numbered = extend.host_rng(key, 7), [], [], {}, []
    for place, column in enumerate(table.columns.values()):
        unlike_data = None if options.columns else reason_to_set_aside(column)
        if reason := "empty" if column.kind == "empty" else unlike_data:
            set_aside[column.name] = reason
            numbered.append({"place": place, "name": column.name, "kind": column.kind})
        else:
            codec, own = Codec.encode(column, rng)
            codecs.append(asdict(codec))
            scores += own
    if not codecs:
        raise ValueError(f"{data} has no column of numbers, dates or categories to learn from.")
    fit = dc.fit(np.stack(scores, axis=1), method, steps=steps, key=key)
    fit.save(out, metadata={"table": codecs, "numbered": numbered})
    return fit, set_aside


def sample_table(model: Path, n: int, key: int) -> pl.DataFrame:
    fit = replace(dc.load(model), open_with=None)
    if n * fit.scaling.centre.size > MOST_CELLS:
        raise ValueError(f"{n:,} rows pass the limit of a billion cells. Sample in several runs.")
    values = fit.sample(n, key=key).reshape(n, fit.scaling.centre.size)
    if "table" in fit.metadata:
        codecs = [Codec(**each) for each in fit.metadata["table"]]
        cuts = np.cumsum([codec.width for codec in codecs])[:-1]
        typical = fit.sample(_TYPICAL_ROWS, key=_TYPICAL_KEY)
        parts = (np.split(each, cuts, axis=1) for each in (values, typical))
        columns = list(map(Codec.decode, codecs, *parts))
        for each in fit.metadata.get("numbered", ()):
            columns.insert(each["place"], _numbered(each["name"], each["kind"], n))
        return pl.DataFrame(columns)
    return pl.DataFrame(values, orient="row")


def _numbered(name: str, kind: str, rows: int) -> pl.Series:
    """Identifiers and free text are made up anew, since the real ones would name real people."""
    numbers = pl.int_range(1, rows + 1, eager=True).alias(name)
    if kind == "category":
        return (f"{name} " + numbers.cast(pl.String)).alias(name)
    return numbers if kind == "number" else numbers.clear(rows)
