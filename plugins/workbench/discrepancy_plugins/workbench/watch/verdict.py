"""From two tables to each new period's alarm, with its reasons and its columns in order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool

from ..io.options import Options, name_key
from ..schema.fields import Table
from ..schema.notes import privacy_notes, reading_notes
from .alarms import Alarms
from .clock import Clock, Every, moments
from .measuring import measure
from .reasons import FINDINGS, reason
from .results import History, PeriodResult, Reason, Track
from .signals import Signal
from .timeline import Timeline

# A shift or a change of unit also moves the extremes and the fractions, and is the better account.
_ECHOES_OF_A_SHIFT = ("wild", "fractions")


def judge(
    past: Table, new: Table, time: Sequence[str], every: Every, level: float, options: Options
) -> History:
    """Judge each period of `new`. `time` names the column of the time, or those of its parts.

    Raises:
        ValueError: The time cannot be read, or the past is too short.
    """
    keys = [name_key(name) for name in time]
    seconds = [moments(table, time) for table in (past, new)]
    clock = Clock.of(every, past.columns[keys[0]], new.columns[keys[0]])
    timeline = Timeline.of([past, new], seconds, clock, level)
    signals, set_aside = measure(past, new, keys, timeline, options)
    signals = [each for each in signals if not np.isnan(each.values[: timeline.past]).all()]
    alarms = Alarms.of(timeline, signals, level)
    gone = np.array([each.kind == "vanished" and not new.omits_empty_columns for each in signals])
    certain = np.outer(timeline.counts > 0, gone)
    certain[: timeline.past] = False
    alarms = replace(alarms, scores=np.maximum(alarms.scores, certain * 2 * alarms.threshold))

    labels = clock.labels(timeline.periods)
    given = np.zeros(alarms.scores.shape, bool)
    periods = []
    for place in range(timeline.past, len(labels)):
        rows = int(timeline.counts[place])
        reasons = _reasons(signals, alarms, place, rows)
        given[place, list(reasons)] = True
        periods.append(
            PeriodResult(
                period=labels[place],
                rows=rows,
                alarm=bool(reasons),
                columns=_ranked(signals, alarms, place) if reasons else (),
                score=float(alarms.scores[place].max()),
                partial=bool(timeline.covered[place] < 1),
                findings=tuple(each for each in reasons.values() if each.kind in FINDINGS),
                changes=tuple(each for each in reasons.values() if each.kind not in FINDINGS),
            )
        )
    tracks = _tracks(signals, alarms, given)
    weights = Counter({name: 0.0 for each in tracks for name in each.columns})
    for each in periods:
        weights.update({name: each.score / (rank + 1) for rank, name in enumerate(each.columns)})
    partial = [
        f"The new table covers {share:.0%} of the {every} of {label}, so only a large change there "
        "alarms."
        for label, share in zip(labels, timeline.covered, strict=True)
        if share < 1
    ]
    fields = [each.field for each in past.columns.values() if each.field.name not in set_aside]
    return History(
        periods=tuple(periods),
        columns=tuple(name for name, _ in weights.most_common()),
        every=every,
        level=level,
        threshold=alarms.threshold,
        past=tuple(labels[: timeline.past]),
        set_aside=set_aside,
        notes=(*partial, *timeline.notes, *reading_notes(past, new), *privacy_notes(fields)),
        tracks=tracks,
    )


def _reasons(signals: list[Signal], alarms: Alarms, period: int, rows: int) -> dict[int, Reason]:
    """By the signal's place, the strongest first: one a column, pair or fault of the rows."""
    found: dict[frozenset[str] | str, dict[int, Reason]] = defaultdict(dict)
    for place in np.flatnonzero(alarms.scores[period] > alarms.threshold).tolist():
        signal = signals[place]
        found[frozenset(signal.columns) or signal.kind][place] = reason(
            signal, alarms, period, place, rows
        )
    if "duplicates" in found and alarms.values[period, 0] > alarms.expected[period, 0]:
        found.pop("rows", None)
    chosen = []
    for key, own in found.items():
        # A change in one column echoes in all its pairs.
        if isinstance(key, str) or len(key) == 1 or not any(frozenset([n]) in found for n in key):
            place = _best_account(own)
            score = max(each.score for each in own.values())
            chosen.append((place, replace(own[place], score=score)))
    return dict(sorted(chosen, key=lambda each: -each[1].score))


def _best_account(reasons: dict[int, Reason]) -> int:
    """The gravest finding, or else the strongest change."""
    strongest = max(each.score * (each.kind != "range") for each in reasons.values())
    shifted = any(it.kind == "level" and it.score >= 0.8 * strongest for it in reasons.values())

    def rank(place: int) -> tuple[int, float]:
        own = reasons[place]
        echo = shifted and own.kind in _ECHOES_OF_A_SHIFT
        if own.kind in FINDINGS and not echo:
            return FINDINGS.index(own.kind), -own.score
        return len(FINDINGS) + (not (shifted and own.kind == "level")), -own.score

    return min(reasons, key=rank)


def _ranked(signals: list[Signal], alarms: Alarms, period: int) -> tuple[str, ...]:
    """Columns that alarm alone, and then those of pairs that these do not explain."""
    scores = alarms.scores[period]
    own: dict[str, float] = defaultdict(float)
    shared: dict[str, float] = defaultdict(float)
    for place in np.flatnonzero(scores > 1).tolist():
        columns = signals[place].columns
        for name in columns:
            if len(columns) == 1:
                own[name] = max(own[name], scores[place])
            shared[name] += scores[place] ** 2
    alone = {name for name, score in own.items() if score > alarms.threshold}
    strength = {name: own[name] for name in alone}
    for place in np.flatnonzero(scores > alarms.threshold).tolist():
        columns = signals[place].columns
        for name in [each for each in columns if each in alone] or columns:
            strength[name] = max(strength.get(name, 0), scores[place])
    return tuple(sorted(strength, key=lambda name: (-strength[name], -shared[name], name)))


def _tracks(
    signals: list[Signal], alarms: Alarms, given: Bool[np.ndarray, "periods signals"]
) -> tuple[Track, ...]:
    """The signals that were given as reasons, and for the rows and each column the main one."""
    main: dict[tuple[str, ...], int] = {(): 0}
    for wanted in (("level", "share"), ("emptied", "vanished", "repeated", "text")):
        for place, signal in enumerate(signals):
            if signal.kind in wanted:
                main.setdefault(signal.columns, place)
    alarmed = np.flatnonzero(given.any(axis=0)).tolist()

    def track(place: int) -> Track:
        signal = signals[place]
        values, low, high = (
            signal.shown(np.where(np.isnan(signal.values), np.nan, each[:, place]))
            for each in (alarms.values, alarms.low, alarms.high)
        )
        return Track(
            signal.columns, signal.measure, signal.unit, values, low, high, given[:, place]
        )

    return tuple(map(track, dict.fromkeys([*main.values(), *alarmed])))
