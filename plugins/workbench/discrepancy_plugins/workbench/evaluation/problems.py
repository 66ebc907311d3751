"""Which results are faults, and the one sentence that sums them up."""

from collections.abc import Iterator, Sequence

from ..compare.words import percent
from ..schema.notes import listed
from .fidelity import Fidelity
from .results import Copying, Detection, Problem, Score, Support, Usefulness

# With enough rows any generator differs from the data. A difference is a problem from these sizes.
_LEAST_AUC = 0.55  # at the lower end of its interval
_LEAST_SUPPORT_LOST = 0.02  # likewise
_LEAST_STRENGTH = 0.2  # Cohen's "small", in standard deviations
_LEAST_RETAINED = 0.8  # at the upper end of its interval
# Trees grown on fewer rows differ so much by luck that a gap between two of them means little.
_FEWEST_TRAINING_ROWS = 100
_EASY_AUC = 0.8
# Where the interval of the AUC reaches this far, to find nothing is to know little.
_VAGUE_AUC = 0.6


def copying_problems(copying: Copying) -> Iterator[Problem]:
    """Rows and identifiers that are given away."""
    if copying.copies:
        yield Problem("copying", copying.summary)
    if copying.identifiers:
        shares = [f"{name} ({percent(share)})" for name, share in copying.identifiers.items()]
        yield Problem("identifiers", f"Real values are repeated in {listed(shares)}.")


def schema_problems(unusable: dict[str, str]) -> Iterator[Problem]:
    """Real columns that the synthetic table lacks or holds as another type."""
    for reason in dict.fromkeys(unusable.values()):
        names = [name for name in unusable if unusable[name] == reason]
        yield Problem("schema", f"{reason.capitalize()}: {listed(names)}.")


def fidelity_problems(
    detection: Detection, support: Support, fidelity: Fidelity
) -> Iterator[Problem]:
    """Ways in which the synthetic rows are unlike real ones."""
    if detection.interval[0] > _LEAST_AUC:
        yield Problem("detection", detection.summary)
    if _falls_short(support.recall):
        yield Problem("recall", f"Part of the real data is left out. {recall_words(support)}")
    if _falls_short(support.precision):
        yield Problem("precision", f"Some rows are unlike any real one. {precision_words(support)}")
    columns = [each.name for each in fidelity.columns if each.strength >= _LEAST_STRENGTH]
    if columns:
        yield Problem("columns", f"Wrong on their own: {listed(columns)}.")
    pairs = [it.names for it in fidelity.relationships if it.strength >= _LEAST_STRENGTH]
    if pairs:
        names = listed([" with ".join(each) for each in pairs])
        yield Problem("relationships", f"Wrong in how they go together: {names}.")


def usefulness_problems(usefulness: Usefulness | None) -> Iterator[Problem]:
    """A model that learns clearly less from the synthetic rows."""
    if usefulness is None or usefulness.retained is None:
        return
    if min(usefulness.rows["real"], usefulness.rows["synthetic"]) < _FEWEST_TRAINING_ROWS:
        return
    metric = usefulness.metrics[0]
    if 1 + usefulness.interval[1] / (metric.real - metric.baseline) < _LEAST_RETAINED:
        yield Problem("usefulness", usefulness.summary)


def recall_words(support: Support) -> str:
    """Recall as a sentence."""
    return (
        f"{support.recall.synthetic:.0%} of real rows have a synthetic row nearby, where "
        f"{support.recall.real:.0%} have another real one."
    )


def precision_words(support: Support) -> str:
    """Precision as a sentence."""
    return (
        f"{support.precision.synthetic:.0%} of synthetic rows lie near a real one, where "
        f"{support.precision.real:.0%} of other real rows do."
    )


def verdict(problems: Sequence[Problem], detection: Detection) -> str:
    """The gravest problem decides."""
    kinds = {each.kind for each in problems}
    if "copying" in kinds:
        return "The synthetic table copies real rows."
    if "identifiers" in kinds:
        return "The synthetic table gives away real identifiers or text."
    if "schema" in kinds:
        return "The synthetic table does not have all the real columns."
    if "recall" in kinds and "precision" not in kinds:
        return "The synthetic table leaves out part of the real data."
    if "detection" in kinds and detection.auc >= _EASY_AUC:
        return "The synthetic table is easy to tell from the real one."
    if kinds:
        return "The synthetic table differs from the real one."
    if detection.interval[1] > _VAGUE_AUC:
        return "No problem found, but there are too few rows to rule one out."
    if detection.interval[0] > 0.5:
        return "The synthetic table is close to the real one."
    return "The synthetic table passes for real."


def _falls_short(score: Score) -> bool:
    return score.interval[1] < -_LEAST_SUPPORT_LOST
