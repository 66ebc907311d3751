"""An evaluation as one HTML page."""

import os
from functools import partial
from typing import Any

from ..compare.results import Bar
from ..compare.words import percent
from ..evaluation.problems import precision_words, recall_words
from ..evaluation.results import Assessment, Interval, Support, Usefulness
from .charts import Colour, Key, Mark, Row, Rows
from .evaluation_text import figures, number, reasons
from .figures import distribution, paired_bars
from .page import embedded_page, save_page
from .scales import Scale
from .terminal import left_out

_MOST_CHARTS, _MOST_LINES = 12, 20
_SIDES = "real", "synthetic"
_CHANCE = 0.5


def save_report(result: Assessment, path: str | os.PathLike[str], names: tuple[str, str]) -> None:
    """Write the page, whole or not at all. `names` are what it calls the tables."""
    save_page("evaluation.html", path, _FILTERS, **_values(result, names))


def embedded_report(result: Assessment) -> str:
    """The page's content, for a notebook."""
    return embedded_page("evaluation.html", _FILTERS, **_values(result, ("", "")))


def _values(result: Assessment, names: tuple[str, str]) -> dict[str, Any]:
    return {
        "result": result,
        "names": names,
        "reasons": reasons(result),
        "figures": figures(result),
        "support_words": [precision_words(result.support), recall_words(result.support)],
        "notes": [*left_out(result.set_aside), *result.notes],
        "most_charts": _MOST_CHARTS,
        "most_lines": _MOST_LINES,
    }


def _against_chance(value: float, interval: Interval, title: str) -> Rows:
    across = Scale.between(0.4 if interval[0] >= 0.4 else 0, 1, title)
    marks = [
        Mark("dashes", "a", [_CHANCE] * 2, [0, 1]),
        Mark("line", "b", interval, [0.5] * 2),
        Mark("points", "b", [value], [0.5]),
    ]
    description = "{:.3f}, from {:.3f} to {:.3f}".format(value, *interval)
    legend = [Key("points", "b", "synthetic, with its 95% interval"), Key("dashes", "a", "chance")]
    return Rows(across, [Row(f"{value:.3f}", marks)], description, legend)


def _support_chart(support: Support) -> Rows:
    scores = {"precision": support.precision, "recall": support.recall}
    bars = [Bar(name, each.real, each.synthetic) for name, each in scores.items()]
    return paired_bars(bars, _SIDES, "Precision and recall")


def _usefulness_chart(usefulness: Usefulness) -> Rows:
    metric = usefulness.metrics[0]
    scores: list[tuple[str, Colour, float]] = [
        ("trained on real", "a", metric.real),
        ("on synthetic", "b", metric.synthetic),
        ("constant guess", "plain", metric.baseline),
    ]
    rows = [
        Row(label, [Mark("box", colour, [0, value], [0.25, 0.75])], {colour: number(value)})
        for label, colour, value in scores
    ]
    title = f"{metric.name} on {usefulness.rows['test']:,} real rows"
    return Rows(Scale.between(0, 1, title), rows, usefulness.summary)


_FILTERS = {
    "percent": percent,
    "against_chance": _against_chance,
    "support_chart": _support_chart,
    "usefulness_chart": _usefulness_chart,
    "closeness_chart": partial(paired_bars, names=_SIDES, description="How near rows come"),
    "distribution": partial(distribution, names=_SIDES),
}
