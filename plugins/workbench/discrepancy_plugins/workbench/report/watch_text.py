"""A history in plain words."""

from collections import defaultdict
from dataclasses import dataclass

from scipy.special import bdtrc

from ..compare.words import percent
from ..io.cells import counted
from ..schema.notes import listed
from ..watch.results import History, PeriodResult, Reason
from .terminal import aligned, left_out, lines

_MOST_LINES = 30
_MOST_NAMED = 4
# A finding counts as much as a change that lasts this many times as long.
_GRAVITY = 3
# Alarms are more than chance gives if independent ones would be so many this seldom.
_BEYOND_CHANCE = 0.01


@dataclass(frozen=True)
class Episode:
    """Alarms in a row for one column, pair or fault of the rows.

    Attributes:
        periods: Those that alarm. Only periods without rows can lie between them.
        reason: The strongest of their reasons.
        worst: The period of that reason.
        broken: Whether it is a finding.
    """

    periods: tuple[PeriodResult, ...]
    reason: Reason
    worst: str
    broken: bool

    @property
    def when(self) -> str:
        """Its period, or the first and the last."""
        return " to ".join(dict.fromkeys(self.periods[end].period for end in (0, -1)))


def subject(columns: tuple[str, ...]) -> str:
    """What a reason or a track is about."""
    return " with ".join(columns) or "(rows)"


def episodes(result: History) -> list[Episode]:
    """The gravest first: by how long and how strong they are, and findings before changes."""
    runs: list[list[tuple[PeriodResult, Reason]]] = []
    going: dict[object, list[tuple[PeriodResult, Reason]]] = {}
    for period in result.periods:
        if not (period.rows or period.alarm):
            continue
        before, going = going, {}
        for reason in (*period.findings, *period.changes):
            key = reason.columns or reason.kind
            going[key] = before.get(key, [])
            if not going[key]:
                runs.append(going[key])
            going[key].append((period, reason))
    found = []
    for run in runs:
        period, reason = max(run, key=lambda each: each[1].score)
        periods = tuple(each for each, _ in run)
        found.append(Episode(periods, reason, period.period, reason in period.findings))
    return sorted(found, key=lambda it: -len(it.periods) * it.reason.score * _GRAVITY**it.broken)


def is_beyond_chance(result: History) -> bool:
    """Whether more periods alarm than the level explains."""
    chance = bdtrc(len(result.alarms) - 1, len(result.periods), result.level)
    return bool(chance < _BEYOND_CHANCE)


def headline(result: History, found: list[Episode]) -> tuple[str, list[str]]:
    """The answer, and the sentences that follow it."""
    alarms, every = len(result.alarms), result.every
    total = counted(len(result.periods), every)
    if len(result.periods) == 1:
        verb = "alarms" if alarms else "is ordinary"
        answer = f"The {every} of {result.periods[0].period} {verb}."
    elif alarms:
        answer = f"{alarms:,} of {total} alarm{'s' * (alarms == 1)}."
    else:
        answer = f"None of {total} alarms."
    sentences = []
    for broken in dict.fromkeys(each.broken for each in found):
        names = dict.fromkeys(subject(it.reason.columns) for it in found if it.broken == broken)
        label = "Looks broken" if broken else "Unusual"
        sentences.append(f"{label}: {listed(list(names), _MOST_NAMED)}.")
    chance = f"About {percent(result.level)} of ordinary {every}s alarm"
    if (expected := round(result.level * len(result.periods))) and alarms:
        chance += f", which would be {expected:,} here"
    learned = f"{counted(len(result.past), every)}, {result.past[0]} to {result.past[-1]}"
    return answer, [*sentences, f"{chance}. Learned from {learned}."]


def notes_of(result: History) -> list[str]:
    """The notes, and one line for all the columns that were set aside for one reason."""
    names = defaultdict(list)
    for name, reason in result.set_aside.items():
        names[reason].append(name)
    grouped = {listed(own, _MOST_LINES): reason for reason, own in names.items()}
    return [*result.notes, *left_out(grouped)]


def in_words(result: History) -> str:
    """The answer, the alarms with the gravest first, and what was left out or changed."""
    found = episodes(result)
    answer, sentences = headline(result, found)
    rows = [
        (it.when, subject(it.reason.columns), it.reason.kind, it.reason.summary)
        for it in found[:_MOST_LINES]
    ]
    table = aligned([("when", "what", "kind", "at its worst"), *rows]) if rows else ""
    if len(found) > len(rows):
        table += f"\nand {len(found) - len(rows):,} more; --json lists all"
    notes = lines(notes_of(result))
    return "\n\n".join(filter(None, [lines([answer, *sentences]), table, notes]))
