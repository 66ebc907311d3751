"""How often `compare` names a planted segment rightly, and how often one that is not there.

Give a folder of CSV files or gzipped ones, then the trials of each kind for each table, and then
any of `equal`, `alike`, `mix` and `planted` to run only those parts.
"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from discrepancy_plugins.workbench import compare

MOST_ROWS = 10_000
SIZES = (0.02, 0.05, 0.1, 0.25)
LEAST_JACCARD = 0.7


class Table:
    """A real table, with its columns of numbers and of categories."""

    def __init__(self, path):
        frame = pl.read_csv(path, infer_schema_length=None, null_values=["NA", ""])
        self.name = path.name.split(".")[0]
        self.frame = frame.sample(min(len(frame), MOST_ROWS), shuffle=True, seed=0)
        usable = compare(self.frame[::2], self.frame[1::2]).columns
        shown = [
            it.name for it in usable if max(it.missing) < 0.3 and "others" not in it.bars[0].label
        ]
        columns = [self.frame[name] for name in shown]
        varied = [
            it for it in columns if it.drop_nulls().value_counts()["count"].max() < 0.9 * len(it)
        ]
        self.numbers = [it.name for it in varied if it.dtype.is_numeric() and it.n_unique() > 25]
        self.categories = [it.name for it in varied if it.dtype == pl.String and it.n_unique() < 60]
        self.gappy = [it.name for it in usable if 0.01 < max(it.missing) < 0.5]

    def halves(self, rng):
        shuffled = self.frame[rng.permutation(len(self.frame))]
        return shuffled[: len(shuffled) // 2], shuffled[len(shuffled) // 2 :]


def rows_of(frame, condition):
    return frame.select(condition.fill_null(False)).to_series().to_numpy()


def parsed(where, frame):
    """A segment's words as a filter, so that the words themselves are what is judged."""
    names = "|".join(map(re.escape, frame.columns))
    found = pl.lit(True)
    for words in re.split(rf" and (?=(?:\S+ <=? )?(?:{names}) )", where):
        low, above, name, sign, value = re.fullmatch(
            rf"(?:(\S+) (<=?) )?({names}) (is|[<>=]+) (.*)", words
        ).groups()
        column = pl.col(name)
        if sign == "is":
            found &= column.is_null() == (value == "empty")
        elif not frame[name].dtype.is_numeric():
            spellings = {"True": ["true", "yes"], "False": ["false", "no"]}.get(
                value, [value.lower()]
            )
            found &= column.cast(pl.String).str.strip_chars().str.to_lowercase().is_in(spellings)
        else:
            number = float({"True": "1", "False": "0"}.get(value, value).replace(",", ""))
            found &= getattr(
                column, {"=": "eq", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}[sign]
            )(number)
            if low:
                found &= getattr(column, "gt" if above == "<" else "ge")(
                    float(low.replace(",", ""))
                )
    return found


def where_then(frame, rows, name, values):
    return frame.with_columns(pl.when(pl.Series(rows)).then(values).otherwise(name).alias(name))


def level(frame, rows, name, rng):
    spread = frame[name].clip(frame[name].quantile(0.01), frame[name].quantile(0.99)).std()
    return where_then(frame, rows, name, pl.col(name) + spread / 2)


def spread(frame, rows, name, rng):
    middle = frame[name].filter(rows).median()
    return where_then(frame, rows, name, middle + 2 * (pl.col(name) - middle))


def shares(frame, rows, name, rng):
    second = frame[name].drop_nulls().value_counts(sort=True)[name][1]
    return where_then(frame, rows & (rng.random(len(rows)) < 0.3), name, pl.lit(second))


def gaps(frame, rows, name, rng):
    return where_then(frame, rows & (rng.random(len(rows)) < 0.2), name, pl.lit(None))


CHANGES = {"level": level, "spread": spread, "shares": shares, "empty cells": gaps}


def target_for(table, change, rng):
    names = {shares: table.categories, gaps: table.numbers + table.categories}.get(
        change, table.numbers
    )
    return str(rng.choice(names)) if names else None


def condition_of(table, form, size, rng):
    """One of this form and, by chance or by design, of about this size."""
    names = {"category": table.categories, "range": table.numbers, "empty": table.gappy}[form]
    if not names:
        return pl.lit(False)
    column = table.frame[str(rng.choice(names))]
    if form == "empty":
        return pl.col(column.name).is_null()
    if form == "category":
        return pl.col(column.name) == str(rng.choice(column.drop_nulls().unique().sort()))
    start = rng.choice([0, 1 - size, rng.uniform(0, 1 - size)])
    return pl.col(column.name).is_between(column.quantile(start), column.quantile(start + size))


def segment_of(table, form, size, target, rng):
    for _ in range(60):
        forms = rng.choice(["category", "range"], 2) if form == "two" else [form]
        parts = [condition_of(table, it, size ** (1 / len(forms)), rng) for it in forms]
        names = {name for it in parts for name in it.meta.root_names()} - {target}
        share = (
            rows_of(table.frame, pl.all_horizontal(parts)).mean() if len(names) == len(parts) else 0
        )
        if size / 1.4 <= share <= size * 1.4:
            return pl.all_horizontal(parts)
    return None


def planted(table, trials, rng, tally):
    for size in SIZES:
        for label, change in list(CHANGES.items()) * trials:
            target, segment = target_for(table, change, rng), None
            for form in rng.permutation(["category", "range", "empty", "two"]) if target else ():
                if (segment := segment_of(table, form, size, target, rng)) is not None:
                    break
            if segment is None:
                continue
            a, b = table.halves(rng)
            rows = rows_of(b, segment)
            b = change(b, rows, target, rng)
            result = compare(a, b, key=int(rng.integers(2**31)))
            overlaps = [
                (rows & named).sum() / (rows | named).sum() * (target in each.columns)
                for each in result.segments
                for named in [rows_of(b, parsed(each.where, b))]
            ]
            right = max(overlaps, default=0) >= LEAST_JACCARD
            astray = any(each.columns != (target,) for each in result.segments) or 0 in overlaps
            for row in (label, f"segment: {form}", "all"):
                tally[row][size] += right
                tally[row]["of", size] += 1
            for row, seen in {
                "right column, rows overlap less": not right and any(overlaps),
                "also or only a wrong one": astray,
                "tables found to differ": result.differ,
            }.items():
                tally[row][size] += seen
                tally[row]["of", size] += 1
            if astray or (overlaps and not right):
                said = [each.summary for each in result.segments]
                print(f"{table.name}: {label} of {target} in {segment}: {said}", file=sys.stderr)


def in_groups(table, rng):
    """Groups of like rows, dealt whole to A or B."""
    name = str(rng.choice(table.numbers + table.categories))
    frame = table.frame.sort(name).with_columns(cluster=pl.int_range(pl.len()) // 25)
    frame = frame[rng.permutation(len(frame))]
    in_a = (rng.random(len(frame)) < 0.5)[frame["cluster"].to_numpy()]
    return frame.filter(in_a), frame.filter(~in_a), {"group": "cluster"}


def in_series(table, rng):
    """Real rows, drawn by two runs of one slow process through the order of a column."""
    ordered = table.frame.sort(str(rng.choice(table.numbers + table.categories)))
    sides = []
    for half in (ordered[::2], ordered[1::2]):
        course = np.convolve(rng.normal(size=len(half) + 99), 0.9 ** np.arange(100), "valid")
        deviation = np.sqrt(np.sum(0.81 ** np.arange(100)))
        places = 1 / (1 + np.exp(-1.7 * course / deviation))
        sides.append(half[(places * len(half)).astype(int)])
    return *sides, {}


def repeated(table, rng):
    return *(it[rng.integers(len(it) // 4, size=len(it))] for it in table.halves(rng)), {}


def equal(table, trials, rng, tally):
    draws = {
        "random halves": lambda table, rng: (*table.halves(rng), {}),
        "groups": in_groups,
        "series": in_series,
        "repeated rows": repeated,
    }
    for label, draw in list(draws.items()) * trials:
        a, b, options = draw(table, rng)
        result = compare(a, b, key=int(rng.integers(2**31)), **options)
        count(tally[label], differ=result.differ, segment=result.segments, mix=result.mix)


def factor(frame, rows, name, rng):
    return frame.with_columns(pl.col(name) * 1.2)


def shuffled(frame, rows, name, rng):
    return frame.with_columns(frame[name][rng.permutation(len(frame))])


def alike(table, trials, rng, tally):
    for label, change in (
        list((CHANGES | {"factor": factor, "shuffled": shuffled}).items()) * trials
    ):
        if target := target_for(table, change, rng):
            a, b = table.halves(rng)
            result = compare(a, change(b, np.ones(len(b), bool), target, rng))
            count(tally[label], differ=result.differ, segment=result.segments, mix=result.mix)
            for each in (*result.segments, *result.mix):
                print(f"{table.name}: {label} of {target}: {each.summary}", file=sys.stderr)


def mix(table, trials, rng, tally):
    """B keeps a segment's rows and a third of the others. In the second kind, a level moves too."""
    for form, inside in [(it, also) for it in ("category", "range") for also in (0, 1)] * trials:
        target = target_for(table, level, rng)
        if target is None or (segment := segment_of(table, form, 0.2, target, rng)) is None:
            continue
        a, b = table.halves(rng)
        b = b.filter(rows_of(b, segment) | (rng.random(len(b)) < 1 / 3))
        b = level(b, rows_of(b, segment), target, rng) if inside else b
        result = compare(a, b)
        (cause,) = segment.meta.root_names()
        others = {each.name for each in result.changed} - {cause}
        blamed = {
            it.column for each in result.mix if each.by == cause for it in each.effects if it.only
        }
        label = f"a {form} grows" + ", and a level within it" * inside
        named = any(target in it.columns and it.by == (cause,) for it in result.segments)
        count(
            tally[label],
            segment=result.segments,
            planted=named,
            planted_as_mix=inside and target in blamed,
        )
        tally[label].update({"columns that followed": len(others), "put down to it": len(blamed)})
        if not inside or not named:
            for each in result.segments:
                print(
                    f"{table.name}: {label}, {segment}, {target}: {each.summary}", file=sys.stderr
                )


def count(row, **seen):
    row.update({"trials": 1} | {name.replace("_", " "): int(bool(it)) for name, it in seen.items()})


def show(title, tally):
    if title == "planted":
        heads = [f"{size:.0%}" for size in SIZES]
        cells = {k: [f"{it[n]} of {it['of', n]}" for n in SIZES] for k, it in sorted(tally.items())}
    else:
        heads = list(next(iter(tally.values())))
        cells = {label: [str(row[head]) for head in heads] for label, row in tally.items()}
    print(f"\n| {title} | {' | '.join(heads)} |\n" + "|---" * (len(heads) + 1) + "|")
    for label, row in cells.items():
        print(f"| {label} | {' | '.join(row)} |", flush=True)


def main(folder, trials="2", *parts):
    tables = [Table(path) for path in sorted(Path(folder).glob("*.csv*"))]
    for part in (equal, alike, mix, planted):
        if not parts or part.__name__ in parts:
            tally, rng = defaultdict(Counter), np.random.default_rng(0)
            for table in tables:
                part(table, int(trials), rng, tally)
            show(part.__name__, tally)


if __name__ == "__main__":
    main(*sys.argv[1:])
