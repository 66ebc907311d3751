"""A check of integrity, and how the checks divide their part of the level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from ..results import FindingKind

#: The part of the level that all checks share equally.
_COMMON_SHARE = 0.2
#: The most that blatant signs may claim beyond that, alone or together. With tables of one size,
#: five rows that are all in B have a chance of 1/32, which this lets through at level 0.05.
BLATANT = 0.63
#: The most that a sign may claim which sound tables show now and then.
SUSPICIOUS = 0.15


@dataclass(frozen=True)
class Sign:
    """Something material that a check saw.

    Attributes:
        kind: What it is.
        p_value: Its own, before any adjustment for the other checks.
        rows: Which of B's rows it touches.
        values: Those at fault that may be shown.
        summary: The sign in words.
    """

    kind: FindingKind
    p_value: float
    rows: Bool[np.ndarray, " rows"]
    values: tuple[Any, ...]
    summary: str


@dataclass(frozen=True)
class Check:
    """One hypothesis about one column.

    Whether a check is made, `least` and `claim` must follow from the pooled rows alone, and not
    from which table each is in. Then the shares below are fixed under relabelling, as Bonferroni's
    inequality needs.

    Attributes:
        sign: What it saw, if that is material.
        least: Its p-value if all the suspect rows were in B.
        claim: The largest part of the level that it may take in order to reach `least`.
    """

    sign: Sign | None
    least: float = 0.0
    claim: float = 0.0


def shares_of_level(checks: Sequence[Check], level: float) -> Float[np.ndarray, " checks"]:
    """Weights for Bonferroni's inequality, after Tarone (1990).

    A dozen placeholders cannot be as significant as a shift of every row, so a check with few
    suspects gets what it needs on top of its equal share, the cheapest first.
    """
    shares = np.full(len(checks), _COMMON_SHARE / max(len(checks), 1))
    unclaimed = BLATANT
    for place in sorted(range(len(checks)), key=lambda place: checks[place].least):
        check = checks[place]
        need = check.least / level
        affordable = min(check.claim, unclaimed)
        if shares[place] < 2 * need and need < affordable:
            extra = min(2 * need, affordable)
            shares[place] += extra
            unclaimed -= extra
    return shares
