"""Telescoping estimation: a chain of ratios through distributions between two distant ones.

A classifier learns nothing from rows that it already gets right, so it cannot size a large ratio.
Neighbours in the chain overlap, and their log ratios add up.
"""

import itertools
import math

import numpy as np
from jaxtyping import PRNGKeyArray

import discrepancy_core as dc
from discrepancy_core import extend

from ._blocks import block_count, blocks_of
from ._learners import Learner
from ._link import LITTLE_OVERLAP, Link, overlap
from ._logistic import Polynomial

# Gaps in the chain are bisected at most this many times, and never into more links than this.
_MOST_BISECTIONS = 5
_MOST_LINKS = 16
# A gap is bisected if a quadratic classifier on `_TRIAL_ROWS` a side finds less overlap than this.
_LEAST_LINK_OVERLAP = 2 * LITTLE_OVERLAP
_TRIAL_ROWS = 4000


def bridge(p: dc.Sample, q: dc.Sample, learners: list[Learner], key: PRNGKeyArray) -> list[Link]:
    """Links from P to Q, whose log ratios add up to log p/q."""
    x, y = _coupled(p, q, extend.host_rng(key, 1))
    centre = (np.tensordot(p.mass, p.values, 1) + np.tensordot(q.mass, q.values, 1)) / 2
    weights = x.mass * y.mass / (x.mass @ y.mass)

    def waymark(share: float) -> dc.Sample:
        """The intermediate distribution this share of the way from P to Q."""
        if share in (0, 1):
            return q if share else p
        # A rotation keeps the spread, where a plain average would narrow it.
        angle = share * math.pi / 2
        mixed = math.cos(angle) * (x.values - centre) + math.sin(angle) * (y.values - centre)
        return dc.Sample(centre + mixed, weights, x.groups)

    shares = [0.0, 0.5, 1.0]
    for _ in range(_MOST_BISECTIONS):
        gaps = itertools.pairwise(shares)
        middles = [(a + b) / 2 for a, b in gaps if _far_apart(waymark(a), waymark(b))]
        if not middles or len(shares) + len(middles) > _MOST_LINKS + 1:
            break
        shares = sorted(shares + middles)
    return [Link.fit(a, b, learners, key) for a, b in itertools.pairwise(map(waymark, shares))]


def _coupled(p: dc.Sample, q: dc.Sample, rng: np.random.Generator) -> tuple[dc.Sample, dc.Sample]:
    """Random pairs within each block, so that leaving a block out leaves its mixtures out."""
    pairs = []
    for block in range(block_count(p)):
        rows = [rng.permutation(np.flatnonzero(blocks_of(each) == block)) for each in (p, q)]
        pairs.append([np.resize(each, max(map(len, rows))) for each in rows])
    of_p, of_q = rng.permutation(np.concatenate(pairs, axis=1), axis=1)
    return p.take(of_p), q.take(of_q)


def _far_apart(p: dc.Sample, q: dc.Sample) -> bool:
    p, q = (each.take(np.arange(min(len(each), _TRIAL_ROWS))) for each in (p, q))
    model = Polynomial.fit(2, p, q)
    p_scores, q_scores = (dc.Sample(model(each.values), each.weights) for each in (p, q))
    return overlap(p_scores, q_scores) < _LEAST_LINK_OVERLAP
