"""A discrepancy's family decides its verbs, and how its critic is scaled, read and judged."""

import equinox as eqx
import jax
import numpy as np
import pytest

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_plugins.infonce import InfoNCE
from discrepancy_plugins.mmd import MMD

X = np.arange(40.0)
VERBS = {
    "estimate": lambda method: dc.estimate(X, X, method),
    "two_sample_test": lambda method: dc.two_sample_test(X, X, method),
    "fit": lambda method: dc.fit(X, method),
    "mutual_information": lambda method: dc.mutual_information(X, X, method),
    "independence_test": lambda method: dc.independence_test(X, X, method),
}
ON_PAIRS = ["mutual_information", "independence_test"]


@pytest.mark.parametrize(
    ("discrepancy", "refused", "words"),
    [
        (dc.Hellinger(), ON_PAIRS, "a bound on a density ratio"),
        (dc.IPM(), ON_PAIRS, "a metric through a Lipschitz critic"),
        (MMD(), ON_PAIRS, "a distance between features"),
        (InfoNCE(), ["estimate", "two_sample_test", "fit"], "a contrastive bound"),
    ],
    ids=["ratio", "metric", "features", "contrastive"],
)
def test_a_wrong_pairing_is_refused_with_the_reason(discrepancy, refused, words):
    for verb in refused:
        with pytest.raises(ValueError, match=f"does not support {verb}.*{words}"):
            VERBS[verb](discrepancy)


def test_an_activation_changes_the_family_only_where_it_changes_the_quantity():
    bounded = (dc.DomainActivation(jax.nn.sigmoid),)
    assert type(dc.Objective(dc.IPM(), bounded).family) is extend.RatioBound
    assert type(dc.Objective(dc.KL(), bounded).family) is extend.KLBound


def test_a_contrastive_bound_needs_no_wrapping(rng):
    x, noise = rng.normal(size=(2, 600, 2))
    found = dc.mutual_information(x, x + noise, InfoNCE())
    assert found.value == pytest.approx(np.log(2), abs=0.15) and found.kind == "lower-bound"


class Tripled(extend.Family):
    """Reads the rows as they are, triples the value, and saturates where P's scores are high."""

    description = "a family of a plugin's own"
    verbs = ("estimate",)

    def scaling(self, values):
        return dc.Scaling.identity(values.shape[1:])

    def inputs(self, scaling, values):
        return scaling.forward(values)

    def calibrate(self, validation):
        return extend.Calibration(factor=3.0)

    def is_saturated(self, outputs):
        return bool(outputs()[0].values.min() > 100)

    def unit(self, declared):
        return "thirds"


class Gap(dc.Discrepancy):
    family = property(lambda self: Tripled())

    def value(self, p, q, *, key):
        return p.mean(p.values) - q.mean(q.values)


def test_a_new_family_needs_no_change_to_the_core(rng):
    x, y = rng.normal(size=(2, 90))
    near, far = (dc.estimate(x + s, y, Gap(), critic=eqx.nn.Identity()) for s in (20, 200))
    assert near.value == pytest.approx(3 * (20 + x.mean() - y.mean()))
    assert (near.unit, near.saturated, far.saturated) == ("thirds", False, True)
    with pytest.raises(ValueError, match=r"only estimate\. It is a family of a plugin's own"):
        dc.fit(x, Gap())
