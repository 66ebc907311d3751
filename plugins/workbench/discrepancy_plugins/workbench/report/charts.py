"""Charts as data. `draw` in `charts.html` turns one into a picture.

Marks are SVG that stretches to any width. All text is HTML around it, and so keeps its size.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .scales import Scale, Values

#: Blue for the reference, orange for what is checked, red for an alarm, and grey for context.
Colour = Literal["a", "b", "alarm", "plain"]
Shape = Literal["line", "dashes", "band", "points", "box"]


@dataclass(frozen=True)
class Mark:
    """Something drawn, in the data's own units. A NaN leaves a gap.

    Attributes:
        shape: A `"band"` fills from `y` to `upper` along `x`. A `"box"` spans its two `x` and `y`.
        colour: What it stands for.
        x: Its values along the chart.
        y: Its values up the chart. In a `Row` they run from 0 to 1.
        upper: A band's upper edge.
        tip: What hovering over it shows.
    """

    shape: Shape
    colour: Colour
    x: Values
    y: Values
    upper: Values = ()
    tip: str = ""

    def path(self, across: Scale, up: Scale) -> str:
        """As SVG path data, in a square of side 100."""
        x, y = across.place(self.x), 100 - up.place(self.y)
        if self.shape == "box":
            return f"M{x[0]:g} {y[0]:.4g}H{x[1]:g}V{y[1]:.4g}H{x[0]:g}Z"
        if self.shape == "band":
            runs = _runs(x, y, 100 - up.place(self.upper))
            outlines = (np.vstack([each[:, :2], each[::-1, ::2]]) for each in runs)
            return "".join(f"M{_joined(each, 'L')}Z" for each in outlines)
        # A stroke of no length shows as its round cap, which no stretching makes oval.
        joint = "h0M" if self.shape == "points" else "L"
        return "".join(f"M{_joined(each, joint)}h0" for each in _runs(x, y))


@dataclass(frozen=True)
class Key:
    """An entry of a legend."""

    shape: Shape
    colour: Colour
    label: str


@dataclass(frozen=True)
class Plot:
    """Marks on two axes, the later over the earlier. `description` stands in for the picture."""

    x: Scale
    y: Scale
    marks: Sequence[Mark]
    description: str
    legend: Sequence[Key] = ()


@dataclass(frozen=True)
class Row:
    """A labelled strip of marks. `figures` stand at its right, each in its colour."""

    label: str
    marks: Sequence[Mark]
    figures: Mapping[Colour, str] = field(default_factory=dict)
    strong: bool = False


@dataclass(frozen=True)
class Rows:
    """Strips over one axis, such as a pair of bars for each category. `heading` names them."""

    x: Scale
    rows: Sequence[Row]
    description: str
    legend: Sequence[Key] = ()
    heading: str = ""
    y = Scale("", (0.0, 1.0))


def _runs(*coordinates: np.ndarray) -> Iterator[np.ndarray]:
    """The stretches of points that have no NaN."""
    points = np.column_stack(coordinates)
    for finite, run in itertools.groupby(points, lambda each: bool(np.isfinite(each).all())):
        if finite:
            yield np.array(list(run))


def _joined(points: np.ndarray, joint: str) -> str:
    return joint.join(f"{x:g} {y:.4g}" for x, y in points)
