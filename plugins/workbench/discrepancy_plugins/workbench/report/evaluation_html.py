"""An evaluation as one HTML page."""

import math
import os
from collections.abc import Sequence

from ..compare.results import Bar
from ..compare.words import percent
from ..evaluation.problems import precision_words, recall_words
from ..evaluation.results import Assessment
from .evaluation_text import figures, number, reasons
from .page import save_page
from .terminal import left_out

_MOST_CHARTS, _MOST_LINES = 12, 20


def save_report(result: Assessment, path: str | os.PathLike[str], names: tuple[str, str]) -> None:
    """Write the page, whole or not at all. `names` are what it calls the tables."""
    save_page(
        "evaluation.html",
        path,
        {"percent": percent, "number": number, "axis_end": _axis_end},
        result=result,
        names=names,
        reasons=reasons(result),
        figures=figures(result),
        support_words=[precision_words(result.support), recall_words(result.support)],
        notes=[*left_out(result.set_aside), *result.notes],
        most_charts=_MOST_CHARTS,
        most_lines=_MOST_LINES,
    )


def _axis_end(bars: Sequence[Bar]) -> float:
    """A round share that no bar passes, and whose half is round too."""
    highest = max(max(bar.a, bar.b) for bar in bars)
    decade = 10.0 ** math.floor(math.log10(highest))
    return next(step * decade for step in (1, 2, 3, 4, 6, 8, 10) if step * decade >= highest - 1e-9)
