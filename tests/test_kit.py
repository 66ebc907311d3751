"""The testing kit passes the core's pieces, and catches faulty ones."""

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import pytest
from scipy import stats

import discrepancy_core as dc
from discrepancy_core import testing

KEY = jax.random.key(0)


class Unweighted(dc.Discrepancy):
    def value(self, p, q, *, key):
        return p.values.mean() - q.values.mean()


class Boastful(dc.Constraint):
    certifies = True


class Eager:
    def test(self, x, y, *, permutations, key):
        chance = stats.ttest_ind(x.values[:, 0], y.values[:, 0]).pvalue
        return dc.TestResult(0.0, chance / 8, 0.0)


@dataclass(frozen=True)
class MeanGap:
    """The gap between the means, over their spread to this power, said to be in this unit."""

    power: int
    unit: str

    def estimate(self, x, y, *, key):
        gap = float(y.values.mean() - x.values.mean()) / float(x.values.std()) ** self.power
        return dc.Estimate(gap, (gap, gap), "estimate", self.unit)


class FixedNoise:
    """A z-test that takes the noise to be of size one, whatever the units."""

    def test(self, x, y, *, permutations, key):
        gap = float(y.values.mean() - x.values.mean())
        return dc.TestResult(gap, float(stats.norm.sf(gap * len(x) ** 0.5)), 0.0)


class Stuck(eqx.Module):
    centre: jax.Array

    def sample(self, n, *, key):
        return jax.lax.stop_gradient(self.centre) + jax.random.normal(key, (n, 2))


def test_the_cores_pieces_pass():
    testing.check_discrepancy(dc.DonskerVaradhan())
    testing.check_constraint(dc.WeightClipping(0.1))
    testing.check_constraint(dc.Orthonormal())
    testing.check_units_and_types(MeanGap(0, "data units"))
    testing.check_units_and_types(MeanGap(1, ""))
    testing.check_critic(dc.Gated(3, 1, key=KEY), (3,))
    testing.check_generator(dc.Pushforward(eqx.nn.Linear(2, 2, key=KEY), 2))


@pytest.mark.parametrize(
    ("check", "piece", "fault"),
    [
        (testing.check_discrepancy, Unweighted(), "weight zero"),
        (testing.check_constraint, Boastful(), "certifies"),
        (testing.check_level, Eager(), "on noise"),
        (testing.check_units_and_types, MeanGap(1, "data units"), "as its unit says"),
        (testing.check_units_and_types, MeanGap(0, "data units squared"), "as its unit says"),
        (testing.check_units_and_types, MeanGap(0, "nats"), "as its unit says"),
        (testing.check_units_and_types, FixedNoise(), "p = 0.5"),
        (testing.check_generator, Stuck(jnp.zeros(2)), "no gradient"),
    ],
)
def test_faults_are_caught(check, piece, fault):
    with pytest.raises(AssertionError, match=fault):
        check(piece)
