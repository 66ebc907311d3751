"""An evaluation in plain words."""

from collections.abc import Iterator, Sequence

from ..compare.words import percent
from ..evaluation.results import Assessment, Interval
from .terminal import aligned, left_out, lines

_MOST_LINES = 10


def in_words(result: Assessment) -> str:
    """The verdict and its reasons, the figures, what is most wrong, and the notes."""
    columns = [(it.name, it.strength, it.summary) for it in result.wrong_columns]
    pairs = [(" with ".join(it.names), it.strength, it.summary) for it in result.relationships]
    parts = [
        lines([result.verdict, *(f"- {each}" for each in reasons(result))]),
        aligned([("measure", "synthetic", "95% interval", "real rows"), *figures(result)]),
        _most_wrong("column", columns),
        _most_wrong("relationship", pairs),
        lines([*telling(result), *left_out(result.set_aside), *result.notes]),
    ]
    return "\n\n".join(filter(None, parts))


def reasons(result: Assessment) -> list[str]:
    """The problems, and then the main results that are not among them."""
    main = [result.detection.summary, result.copying.summary]
    if result.usefulness:
        main.append(result.usefulness.summary)
    return list(dict.fromkeys([*(each.summary for each in result.problems), *main]))


def figures(result: Assessment) -> Iterator[tuple[str, str, str, str]]:
    """Each measure with the synthetic rows' score, its interval, and what real rows get."""
    detection, copying, support = result.detection, result.copying, result.support
    yield "detection AUC", f"{detection.auc:.3f}", _between(detection.interval), "0.500"
    if nearer := copying.nearer:
        yield "nearer to training", f"{nearer.share:.3f}", _between(nearer.interval), "0.500"
    for name, matches in {"exact matches": copying.exact, "near matches": copying.near}.items():
        yield name, percent(matches.share), "", percent(matches.expected)
    for name, score in {"precision": support.precision, "recall": support.recall}.items():
        yield name, f"{score.synthetic:.3f}", "", f"{score.real:.3f}"
    for metric in result.usefulness.metrics if result.usefulness else ():
        real = f"{number(metric.real)} (constant guess: {number(metric.baseline)})"
        yield f"target's {metric.name}", number(metric.synthetic), "", real


def telling(result: Assessment) -> list[str]:
    """A sentence on the columns that give the synthetic rows away, if any do."""
    columns = [f"{name} ({lost:.2f})" for name, lost in result.detection.telling.items()]
    words = "The detector relies most on these columns, by the AUC lost when each is shuffled"
    return [f"{words}: {', '.join(columns)}."] if columns else []


def number(value: float) -> str:
    """A score to three places, or an error of any size to four digits."""
    if 0.01 <= abs(value) < 10 or -0.01 < value <= 0:
        return f"{value:z.3f}"
    return f"{float(f'{value:.4g}'):,.10g}"


def _between(interval: Interval) -> str:
    return "{:.3f} to {:.3f}".format(*interval)


def _most_wrong(kind: str, found: Sequence[tuple[str, float, str]]) -> str:
    rows = [(name, f"{strength:.2f}", summary) for name, strength, summary in found[:_MOST_LINES]]
    more = len(found) - len(rows)
    ending = f"\nand {more:,} more; --json lists all" if more else ""
    return aligned([(kind, "strength", "from real to synthetic"), *rows]) + ending if rows else ""
