"""`watch`, which joins reading, judging and reporting for a table over time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack, get_args

from .io.options import Options, ReadingOptions, name_key
from .io.source import Source
from .report.watch import Watch
from .schema.tables import read_tables
from .watch.clock import Every
from .watch.verdict import judge


def watch(
    past: Source,
    new: Source,
    *,
    time: str | Sequence[str],
    every: Every = "day",
    level: float = 0.05,
    **options: Unpack[ReadingOptions],
) -> Watch:
    """Say which periods of a new table are unusual, against how the past's own periods vary.

    Rhythms, slow trends and the likeness of neighbouring periods are learned from the past. Columns
    match by name, and the order of rows has no effect.

    Args:
        past: Ordinary periods to learn from: a path, a data frame or an Arrow table, as for
            `compare`. A few bad ones do no harm.
        new: The periods to judge, likewise.
        time: The column of dates, timestamps or Unix times. Or its parts: a date and a time of
            day, or the year, the month and so on.
        every: `"hour"`, `"day"`, `"week"` or `"month"`.
        level: The share of ordinary periods that may alarm, over all columns and findings.
        **options: `columns`, `ignore`, `keep` and the other reading options of `compare`.

    Returns:
        Every period of the new table in order of time, with its alarm, its unusual columns and
        the reasons.

    Raises:
        ValueError: A table or its time cannot be read, or the past has too few periods for `level`.

    References:
        Harvey (1989), Forecasting, structural time series models and the Kalman filter.

        Vovk (2015), Cross-conformal predictors, https://arxiv.org/abs/1208.0806
    """
    if every not in get_args(Every):
        raise ValueError(f"every is one of {', '.join(get_args(Every))}, not {every!r}.")
    if not 1e-6 <= level <= 0.5:
        raise ValueError(f"level is a share such as 0.05, from 1e-06 to 0.5; not {level:g}.")
    names = [time] if isinstance(time, str) else list(time)
    if not names:
        raise ValueError("time names no column. Give the one that says when each row happened.")
    settings = Options(**options)
    keys = set(map(name_key, names))
    settings = replace(
        settings,
        columns=settings.columns and [*settings.columns, *names],
        ignore=[each for each in settings.ignore if name_key(each) not in keys],
        keep=[*settings.keep, *names],
    )
    before, after = read_tables({"past": past, "new": new}, settings, fewest_rows=1)
    return Watch(**vars(judge(before, after, names, every, level, settings)))
