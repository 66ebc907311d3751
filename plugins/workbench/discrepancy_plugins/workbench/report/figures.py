"""The charts of a column's two distributions, and of one column across another."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from ..compare.results import Bar, ColumnResult, Profile, Slice, Statistic
from ..compare.words import percent, plain_number
from ..schema.dates import as_moment
from .charts import Colour, Key, Mark, Plot, Row, Rows
from .scales import Measure, Scale, date_title

#: What a page calls the two tables.
Names = tuple[str, str]

_MEASURES: dict[str, Measure] = {"days": "date", "hours": "time"}
_COLOURS: tuple[Colour, Colour] = ("a", "b")
# The middles of A's and B's marks within a row, and half the height of a bar.
_LANES, _HALF_BAR = (0.68, 0.32), 0.17
_MOST_AS_ROWS = 6  # values of an ordered column; more stand side by side
_FEWEST_ON_A_LINE = 3
_EVEN = 1.2  # the widest step of an even axis over its narrowest, as months have
_BAND = "middle 80% of rows"


def distribution(column: ColumnResult, names: Names) -> Plot | Rows:
    """A histogram of both tables, or a pair of bars for each of a few values."""
    has_gaps = max(column.missing) > 0
    filled = column.bars[: len(column.bars) - has_gaps]
    if column.unit == "share of rows" or len(filled) <= _MOST_AS_ROWS:
        return paired_bars(column.bars, names, f"{column.name}: {column.summary}")
    measure = _MEASURES.get(column.unit, "number")
    spans = [bar.span for bar in filled if bar.span]
    if spans:
        edges = [spans[0][0], *(high for _, high in spans)]
        across = _through(edges, column.name, measure, "log scale")
    else:
        edges = list(range(len(filled) + 1))
        across = Scale.of_labels([bar.label for bar in filled], column.name)
    steps = np.repeat(edges, 2)[1:-1]
    heights = np.repeat([[bar.a for bar in filled], [bar.b for bar in filled]], 2, axis=1)
    sides = list(zip(_COLOURS, heights, strict=True))
    marks = [Mark("band", colour, steps, 0 * own, own) for colour, own in sides]
    marks += [Mark("line", colour, steps, own) for colour, own in sides]
    shares = [f", {percent(each)} empty" * has_gaps for each in column.missing]
    legend = _keys((names[0] + shares[0], names[1] + shares[1]))
    up = Scale.linear(heights.ravel(), "share of rows", "share", zero=True)
    return Plot(across, up, marks, f"{column.name}: {column.summary}", legend)


def paired_bars(bars: Sequence[Bar], names: Names, description: str) -> Rows:
    """Each one's share of the rows in both tables."""
    rows = [Row(bar.label, *_share_marks((bar.a, bar.b))) for bar in bars]
    shares = [each for bar in bars for each in (bar.a, bar.b)]
    across = Scale.linear(shares, "share of rows", "share", zero=True)
    return Rows(across, rows, description, _keys(names))


def profile_chart(profile: Profile, names: Names) -> Plot | Rows:
    """Lines along the ranges of a number or a date, or else a strip for each slice."""
    measure = cast(Measure, profile.kind)
    statistics = [it for each in profile.slices for it in (each.a, each.b) if it]
    reach = [each for it in statistics for each in (it.value, it.low, it.high) if each is not None]
    title = profile.measure
    if measure == "date" and reach:
        title = date_title(title, min(reach), max(reach))
    scale = Scale.linear(reach, title, measure, zero=measure == "share")
    description = f"{profile.measure} by {profile.by}, in {names[0]} and in {names[1]}"
    has_bands = any(each.low is not None for each in statistics)
    legend = [*_keys(names), *[Key("band", "plain", _BAND)] * has_bands]
    ranges = [each for each in profile.slices if each.span]
    # The empty cells have no place on a line.
    telling = max(profile.slices, key=lambda each: (each.named, _change(each)), default=None)
    if len(ranges) >= _FEWEST_ON_A_LINE and telling and telling.span:
        return _lines(profile, ranges, scale, description, legend)
    rows = [Row(each.label, *_strip(each, measure), strong=each.named) for each in profile.slices]
    return Rows(scale, rows, description, legend, heading=profile.by)


def _lines(
    profile: Profile, ranges: list[Slice], up: Scale, description: str, legend: list[Key]
) -> Plot:
    spans = np.array([each.span for each in ranges], float)
    inner = np.unique(spans[np.isfinite(spans)]).tolist()
    # An open end is drawn as wide as its neighbour.
    knots = [2 * inner[0] - inner[1], *inner, 2 * inner[-1] - inner[-2]]
    spans = np.where(np.isnan(spans), [knots[0], knots[-1]], spans)
    across = _through(knots, profile.by, cast(Measure, profile.by_kind), "uneven steps")
    middles = spans.mean(axis=1)
    marks = []
    if len(named := spans[[each.named for each in ranges]]):
        bottom, top = up.knots
        marks.append(Mark("band", "alarm", [named.min(), named.max()], [bottom] * 2, [top] * 2))
        legend = [*legend, Key("band", "alarm", "the segment")]
    sides = [[each.a for each in ranges], [each.b for each in ranges]]
    for colour, own in zip(_COLOURS, sides, strict=True):
        values, lows, highs = np.array([_numbers(each) for each in own]).T
        marks.insert(0, Mark("band", colour, middles, lows, highs))
        marks += [Mark("line", colour, middles, values), Mark("points", colour, middles, values)]
    return Plot(across, up, marks, description, legend)


def _strip(found: Slice, measure: Measure) -> tuple[list[Mark], dict[Colour, str]]:
    values, lows, highs = np.array([_numbers(each) for each in (found.a, found.b)]).T.tolist()
    if measure == "share":
        return _share_marks(values)
    marks = []
    for colour, lane, value, *ends in zip(_COLOURS, _LANES, values, lows, highs, strict=True):
        marks.append(Mark("band", colour, ends, [lane - _HALF_BAR] * 2, [lane + _HALF_BAR] * 2))
        marks.append(Mark("points", colour, [value], [lane]))
    return marks, dict(zip(_COLOURS, (_figure(each, measure) for each in values), strict=True))


def _share_marks(shares: Sequence[float]) -> tuple[list[Mark], dict[Colour, str]]:
    marks = [
        Mark("box", colour, [0, share], [lane - _HALF_BAR, lane + _HALF_BAR])
        for colour, lane, share in zip(_COLOURS, _LANES, shares, strict=True)
        if share > 0
    ]
    return marks, dict(zip(_COLOURS, (_figure(each, "share") for each in shares), strict=True))


def _figure(value: float, measure: Measure) -> str:
    if math.isnan(value):
        return "few rows"
    if measure in ("date", "time"):
        return str(as_moment(value).date()) if measure == "date" else f"{as_moment(value):%H:%M}"
    if measure == "share":
        return f"{value:.1%}" if value >= 0.001 else percent(float(f"{value:.1g}"))
    return plain_number(float(f"{value:.4g}"))


def _numbers(found: Statistic | None) -> list[float]:
    values = (found.value, found.low, found.high) if found else (None,) * 3
    return [math.nan if each is None else each for each in values]


def _change(found: Slice) -> float:
    return abs(found.b.value - found.a.value) if found.a and found.b else 0.0


def _keys(names: Names) -> list[Key]:
    return [Key("box", colour, name) for colour, name in zip(_COLOURS, names, strict=True)]


def _through(knots: Sequence[float], name: str, measure: Measure, if_uneven: str) -> Scale:
    widths = np.diff(knots)
    is_even = widths.max() <= _EVEN * widths.min()
    if measure == "date":
        name = date_title(name, knots[1], knots[-2])
    elif measure == "time" or not is_even:
        name += " (time of day)" if measure == "time" else f" ({if_uneven})"
    if is_even:
        return Scale.between(knots[0], knots[-1], name, measure)
    return Scale.through(knots, name, measure)
