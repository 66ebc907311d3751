"""What a reader of a comparison should look at first, each thing said once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ..compare.results import RelationshipResult, Verdict
from ..schema.notes import listed


@dataclass(frozen=True)
class Lead:
    """One thing that changed.

    Attributes:
        kind: `"broken"`, `"segment"`, `"mix"`, `"column"` or `"relationship"`.
        subject: The columns that the sentence is about, unless it names them itself.
        sentence: What happened.
        anchor: The id of the figure that shows it, if one does.
        weight: Its strength, taken over all the rows.
    """

    kind: str
    subject: str
    sentence: str
    anchor: str
    weight: float


def leads(result: Verdict) -> list[Lead]:
    """The findings, and then the changes from the weightiest. An echo of another is left out."""
    anchors = {each.name: f"column-{place}" for place, each in enumerate(result.changed)}
    broken = [
        Lead("broken", each.column, each.summary, anchors.get(each.column, ""), 0)
        for each in result.findings
    ]
    return broken + sorted(_changes(result), key=lambda each: -each.weight)


def _changes(result: Verdict) -> Iterator[Lead]:
    strengths = {each.name: each.strength for each in result.changed}
    told = {each.column for each in result.findings}
    for place, segment in enumerate(result.segments):
        share = sum(segment.rows) / sum(result.rows)
        weights = [segment.strength * share**0.5, *(strengths.get(it, 0) for it in segment.columns)]
        yield Lead("segment", "", segment.summary, f"segment-{place}-0", max(weights))
        told.update(segment.columns)
    for place, mix in enumerate(result.mix):
        weight = max(strengths.get(name, 0) for name in (mix.by, *mix.columns))
        yield Lead("mix", "", mix.summary, f"mix-{place}", weight)
        told.update([mix.by], (each.column for each in mix.effects if each.only))
    for place, column in enumerate(result.changed):
        if column.name not in told:
            yield Lead("column", column.name, column.summary, f"column-{place}", column.strength)
    within = {name for each in result.segments for name in each.columns}
    pairs = dict(enumerate(result.relationship_results))
    yield from _relationships({n: it for n, it in pairs.items() if within.isdisjoint(it.names)})


def _relationships(pairs: dict[int, RelationshipResult]) -> Iterator[Lead]:
    """Pairs that share a column are one lead, since that column is their likely cause."""
    while pairs:
        ((hub, _),) = Counter(name for each in pairs.values() for name in each.names).most_common(1)
        own = {place: each for place, each in pairs.items() if hub in each.names}
        place, first = next(iter(own.items()))
        subject, sentence = " with ".join(first.names), first.summary
        if len(own) > 1:
            others = [name for each in own.values() for name in each.names if name != hub]
            subject = hub
            sentence = f"goes differently with {listed(others)}. With {others[0]}, {sentence}"
        yield Lead("relationship", subject, sentence, f"relationship-{place}", first.strength)
        pairs = {place: each for place, each in pairs.items() if place not in own}
