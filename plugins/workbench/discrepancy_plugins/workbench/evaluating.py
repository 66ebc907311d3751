"""`evaluate`, which joins reading, judging and reporting for a synthetic table."""

from typing import Unpack

import discrepancy_core as dc
from discrepancy_core import extend

from .evaluation.tables import read_together
from .evaluation.verdict import judge
from .io.options import Options, ReadingOptions
from .io.source import Source
from .report.evaluation import Evaluation

_RANDOM_STREAM = 20


def evaluate(
    real: Source,
    synthetic: Source,
    holdout: Source | None = None,
    *,
    target: str | None = None,
    key: "dc.Seed" = 0,
    **options: Unpack[ReadingOptions],
) -> Evaluation:
    """Judge a synthetic table from any generator: its fidelity, its usefulness and its copying.

    Columns match by name, and the order of rows has no effect. Large tables are sampled.

    Args:
        real: The rows that the generator was trained on: a path, a data frame, an Arrow table or
            an array, as for `compare`.
        synthetic: The rows that it made, likewise.
        holdout: A random part of the real data that the generator never saw. Without it only plain
            copying can be told.
        target: A column to predict in real rows, by a model trained on the synthetic ones.
        key: A JAX key or an integer.
        **options: `columns`, `ignore`, `keep` and the other reading options of `compare`.

    Returns:
        The verdict and the problems found, with the figures behind them.

    Raises:
        ValueError: A table cannot be read or has under 30 rows, the tables share no column, the
            holdout repeats the rows of `real`, or the target cannot be predicted.

    References:
        Lopez-Paz and Oquab (2017), Revisiting classifier two-sample tests,
        https://arxiv.org/abs/1610.06545

        Naeem et al. (2020), Reliable fidelity and diversity metrics for generative models,
        https://arxiv.org/abs/2002.09797

        Platzer and Reutterer (2021), Holdout-based fidelity and privacy assessment of mixed-type
        synthetic data, https://arxiv.org/abs/2104.00635
    """
    rng = extend.host_rng(key, _RANDOM_STREAM)
    tables = read_together(real, synthetic, holdout, Options(**options), rng)
    return Evaluation(**vars(judge(tables, target, rng)))
