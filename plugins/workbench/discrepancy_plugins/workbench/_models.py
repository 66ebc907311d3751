"""Fitting a generator to a table, and writing its samples as one."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

import discrepancy_core as dc

from ._codec import Codec
from ._options import Options
from ._table import check_named, read_table, reason_to_set_aside

MOST_CELLS = 1_000_000_000
_TYPICAL_ROWS, _TYPICAL_KEY = 20_000, 2**31 - 1
_FORMULA = r"^([=+\-@\t\r])"


def fit_table(
    data: Path, options: Options, method: str, steps: int | None, key: int, out: Path
) -> tuple[dc.Fit, dict[str, str]]:
    """Fit and save a model. Also gives the columns that it leaves out, with the reasons."""
    built, table = dc.method(method), read_table(data, options, "data")
    check_named(options, table)
    rng, codecs, scores, set_aside = dc.host_rng(key, 7), [], [], {}
    for column in table.columns.values():
        if reason := "empty" if column.kind == "empty" else reason_to_set_aside(column):
            set_aside[column.name] = reason
        else:
            codec, own = Codec.encode(column, rng)
            codecs.append(asdict(codec))
            scores += own
    if not codecs:
        raise ValueError(f"{data} has no column of numbers, dates or categories to learn from.")
    fit = dc.fit(np.stack(scores, axis=1), built, steps=steps, key=key)
    fit.save(out, metadata={"table": codecs})
    return fit, set_aside


def sample_table(model: Path, n: int, key: int, out: Path) -> None:
    fit = dc.load(model)
    if n * fit.scaling.centre.size > MOST_CELLS:
        raise ValueError(f"{n:,} rows pass the limit of a billion cells. Sample in several runs.")
    values = fit.sample(n, key=key).reshape(n, fit.scaling.centre.size)
    if "table" in fit.metadata:
        codecs = [Codec(**each) for each in fit.metadata["table"]]
        cuts = np.cumsum([codec.width for codec in codecs])[:-1]
        typical = fit.sample(_TYPICAL_ROWS, key=_TYPICAL_KEY)
        parts = (np.split(each, cuts, axis=1) for each in (values, typical))
        frame = pl.DataFrame(list(map(Codec.decode, codecs, *parts)))
    else:
        frame = pl.DataFrame(values, orient="row")
    # A leading apostrophe keeps a spreadsheet from running text as a formula.
    frame = frame.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
    frame.columns = pl.Series(frame.columns).str.replace(_FORMULA, "'$1").to_list()
    with dc.atomic_write(out) as file:
        frame.write_csv(file, separator="\t" if out.suffix.lower() == ".tsv" else ",")
