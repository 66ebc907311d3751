"""Every measure of a synthetic table, and what they say together."""

from collections.abc import Iterator

import numpy as np

from .copying import is_random_holdout, measure_copying, split_of_training_rows
from .detection import detect
from .exact import refuse_overlap
from .fidelity import measure_fidelity
from .nearest import Pool
from .problems import (
    copying_problems,
    fidelity_problems,
    schema_problems,
    usefulness_problems,
    verdict,
)
from .results import Assessment, Usefulness
from .support import measure_support
from .tables import Tables
from .usefulness import find_target, measure_usefulness

_NO_HOLDOUT = (
    "Without a holdout, exact and near copies show only where real rows seldom match each other, "
    "and a generator that merely stays close to its training rows cannot be told from a good one. "
    "Keep a random part of the real rows out of training, and give it as --holdout."
)
_UNLIKE_HOLDOUT = (
    "The holdout is not a random part of the real rows: training rows lie nearer to each other "
    "than to it, as after a split by date or by group. Any generator would seem to copy and to "
    "differ, so it was used only as test rows for a target. Only plain copying can then be told."
)
# A smaller holdout would leave the AUC unsure by over 0.05, so training rows are added to it.
_FEWEST_TO_DETECT = 500
# A model learns less from this share of the rows, whoever made them.
_FAR_FEWER = 0.5


def judge(tables: Tables, target: str | None, rng: np.random.Generator) -> Assessment:
    """Judge the synthetic rows against the real ones.

    Raises:
        ValueError: The target cannot be predicted, or the holdout repeats the real table's rows.
    """
    predicted = None if target is None else find_target(tables, target)
    refuse_overlap(tables)
    # A stream for each measure, so that naming a target changes no other figure.
    for_detection, for_fidelity, for_usefulness = rng.spawn(3)
    own = split_of_training_rows(tables) if len(tables.holdout) else None
    held_out = own is not None and is_random_holdout(own)
    fair = tables if held_out else tables.without_holdout()

    pool = Pool.of(fair)
    copying = measure_copying(fair, pool, own if held_out else None)
    against_holdout = len(fair.holdout) >= min(_FEWEST_TO_DETECT, len(fair.real) / 2)
    real = fair.holdout if against_holdout else np.concatenate([fair.holdout, fair.real])
    detection = detect(fair, real, for_detection, held_out=against_holdout, explain=True)
    support = measure_support(fair)
    fidelity = measure_fidelity(fair, for_fidelity)
    usefulness = predicted and measure_usefulness(tables, predicted, for_usefulness)

    problems = (
        *copying_problems(copying),
        *schema_problems(tables.unusable),
        *fidelity_problems(detection, support, fidelity),
        *usefulness_problems(usefulness),
    )
    used = {
        "detection": detection.rows,
        "precision and recall": support.rows,
        "columns and relationships": fidelity.rows,
        "near copies": copying.rows,
    }
    caveats = [] if held_out else [_NO_HOLDOUT if own is None else _UNLIKE_HOLDOUT]
    return Assessment(
        verdict=verdict(problems, detection),
        passed=not problems,
        problems=problems,
        detection=detection,
        copying=copying,
        support=support,
        usefulness=usefulness,
        columns=fidelity.columns,
        relationships=fidelity.relationships,
        rows={
            "real": len(tables.real),
            "synthetic": len(tables.synthetic),
            "holdout": len(tables.holdout),
        },
        set_aside=tables.set_aside,
        notes=(
            *caveats,
            *_sampling_notes(tables, pool, used),
            *_usefulness_notes(tables, usefulness),
            *tables.notes,
        ),
    )


def _sampling_notes(tables: Tables, pool: Pool, used: dict[str, int]) -> Iterator[str]:
    fewer = [f"{rows:,} for {name}" for name, rows in used.items() if rows < len(tables.synthetic)]
    if fewer:
        yield (
            f"Used a random sample of the synthetic rows: {'; '.join(fewer)}. Exact copies were "
            "looked for in all rows."
        )
    searched = int(pool.training.sum())
    if searched < len(tables.real):
        yield (
            f"Looked for near copies of only {searched:,} of the {len(tables.real):,} training "
            "rows, so their share is understated in that proportion."
        )


def _usefulness_notes(tables: Tables, usefulness: Usefulness | None) -> Iterator[str]:
    if usefulness is None:
        return
    rows = usefulness.rows
    if not len(tables.holdout):
        yield (
            f"The models of {usefulness.target} were tested on real rows that the generator may "
            "have seen. Synthetic rows nearest to a test row were left out of training."
        )
    if rows["synthetic"] < _FAR_FEWER * rows["real"]:
        yield (
            f"The models of {usefulness.target} learned from {rows['synthetic']:,} synthetic and "
            f"{rows['real']:,} real rows. More synthetic rows may narrow the gap."
        )
