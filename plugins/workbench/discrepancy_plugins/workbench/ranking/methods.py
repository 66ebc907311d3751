"""The core's mutual information, between the columns of a table."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

import discrepancy_core as dc

from ..schema.coded import Coded
from ..schema.fields import Column
from .question import Question, names_of
from .results import RankedColumn
from .variables import Labels


def by_method(
    question: Question,
    method: "dc.MethodLike",
    groups: Labels | Literal["independent"] | None,
    key: "dc.Seed",
) -> list[RankedColumn]:
    """The candidates together, or each in turn with the most telling first."""
    sets = [question.candidates] if question.together else [[it] for it in question.candidates]
    target = _numbers(question.target)
    settings: dict[str, Any] = {"key": key, "groups": groups}
    if question.given:
        settings["given"] = _numbers(question.given)
    found = [
        RankedColumn(
            ", ".join(names_of(columns)),
            dc.mutual_information(_numbers(columns), target, method, **settings),
            names_of(question.given),
        )
        for columns in tqdm(sets, unit="column", disable=None, leave=False)
    ]
    return sorted(found, key=lambda each: -each.estimate.value)


def _numbers(columns: Sequence[Column]) -> Float[np.ndarray, "rows width"]:
    return np.hstack([Coded.of(each).as_numbers(flags=False) for each in columns])
