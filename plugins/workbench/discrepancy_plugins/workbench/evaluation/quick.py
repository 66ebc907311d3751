"""One line on how good a generator is, for the end of a fit."""

import discrepancy_core as dc
from discrepancy_core import extend

from ..io.options import Options
from ..io.source import Source
from .detection import detect
from .results import Detection
from .tables import FEWEST_ROWS, read_together

# As many rows as `evaluate` uses up to 25 columns, and fewer past that, to stay quick.
_MOST_CELLS = 300_000
_RANDOM_STREAM = 21


def quick_detection(
    held_out: Source, synthetic: Source, *, key: "dc.Seed" = 0, options: Options | None = None
) -> Detection:
    """How well boosted trees tell synthetic rows from real ones. Its `summary` is the line.

    Args:
        held_out: Real rows that the generator was not trained on.
        synthetic: Its rows. More than there are held-out ones are not used.
        key: A JAX key or an integer.
        options: How to read both.

    Raises:
        ValueError: A table has fewer than 30 rows, or they share no column to compare.
    """
    rng = extend.host_rng(key, _RANDOM_STREAM)
    tables = read_together(held_out, synthetic, None, options or Options(), rng)
    most = max(_MOST_CELLS // len(tables.columns), FEWEST_ROWS)
    return detect(tables, tables.real[:most], rng, held_out=True, explain=False)
