"""What the page of a history shows."""

from dataclasses import dataclass
from typing import Any

from ..io.cells import counted
from ..watch.results import History, Track
from .charts import Plot
from .watch_charts import LEGEND, Timelines
from .watch_text import episodes, headline, is_beyond_chance, notes_of, subject

_MOST_FIRST, _MOST_OPEN, _MOST_LISTED = 5, 12, 500
# A score of this many times the threshold is no chance alarm.
_BLATANT = 2
# A line has at most the first number of points, and fewer so that the page has about the second.
_MOST_POINTS, _POINTS_A_PAGE, _FEWEST_POINTS = 400, 30_000, 40


@dataclass(frozen=True)
class Card:
    """A chart with its heading, its caption and its place in the page."""

    heading: str
    caption: str
    chart: Plot
    anchor: str


def page_values(result: History, names: tuple[str, str]) -> dict[str, Any]:
    """What `watch.html` is filled with. `names` are what it calls the tables."""
    found = episodes(result)
    answer, sentences = headline(result, found)
    timelines = Timelines.of(result)
    rank: dict[tuple[str, ...], int] = {}
    for each in found:
        rank.setdefault(each.reason.columns, len(rank))
    rows, *tracks = result.tracks
    tracks.sort(key=lambda it: (rank.get(it.columns, len(rank)), -it.alarms.sum()))
    alarmed = [each for each in tracks if each.alarms.any()]
    others = [each for each in tracks if not each.alarms.any()]
    anchors = {track: f"track-{place}" for place, track in enumerate([rows, *alarmed, *others])}
    few_points = min(max(_POINTS_A_PAGE // len(anchors), _FEWEST_POINTS), _MOST_POINTS)

    def cards(some: list[Track], most_points: int) -> list[Card]:
        return [
            Card(
                subject(each.columns),
                f"Alarms in {counted(count, result.every)}."
                if (count := each.alarms.sum())
                else "",
                timelines.track(each, most_points),
                anchors[each],
            )
            for each in some
        ]

    places = {each.period: len(result.past) + n for n, each in enumerate(result.periods)}
    first = []
    for each in found[:_MOST_FIRST]:
        alarming = (it for it in anchors if it.alarms[places[each.worst]])
        own = [it for it in alarming if it.columns == each.reason.columns]
        # Of the tracks of whole rows, their count is the first.
        first.append((each, anchors[own[-1 if each.reason.kind == "duplicates" else 0]]))
    blatant = _BLATANT * result.threshold
    grave = any(it.broken or it.reason.score > blatant for it in found) or is_beyond_chance(result)
    return {
        "result": result,
        "names": names,
        "answer": answer,
        "sentences": sentences,
        "mood": "alarm" if grave else "b" if found else "fine",
        "first": first,
        "scores": timelines.scores(_MOST_POINTS),
        "rows": cards([rows], _MOST_POINTS)[0],
        "alarmed": cards(alarmed[:_MOST_OPEN], _MOST_POINTS),
        "more_alarmed": cards(alarmed[_MOST_OPEN:], few_points),
        "beside": cards([it for it in others if it.columns in rank], few_points),
        "quiet": cards([it for it in others if it.columns not in rank], few_points),
        "keys": LEGEND,
        "alarms": result.alarms[:_MOST_LISTED],
        "notes": notes_of(result),
        "subject": subject,
        "counted": counted,
    }
