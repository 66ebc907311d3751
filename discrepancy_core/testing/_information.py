"""Checks of `mutual_information` and `independence_test`."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from .._pieces.information import Information
from .._verbs.independence_test import independence_test
from .._verbs.mutual_information import mutual_information
from .._verbs.registry import MethodLike, resolve
from ._common import Rows, expect, normal_pair, refused

_CORRELATION = 0.7
_TOLERANCE = 0.12  # nats: about four standard errors at 600 rows


def _paired(correlation: float = _CORRELATION) -> tuple[Rows, Rows]:
    """Two columns each, of which only the first are correlated."""
    x, noise = normal_pair(rows=(600, 600))
    share = np.array([correlation, 0])
    return x, share * x + np.sqrt(1 - share**2) * noise


def check_bad_pairs_raise(method: MethodLike) -> None:
    """NaN and samples of unequal length are refused by name."""
    x, y = _paired()
    with refused("Unequal lengths", "paired"):
        mutual_information(x, y[1:], method)
    y[7, 1] = math.nan
    with refused("NaN", "y .*row 7, column 1"):
        mutual_information(x, y, method)


def check_reads_known_information(method: MethodLike) -> None:
    """Near the truth for normal variables, whatever their units, and the same for one key."""
    x, y = _paired()
    truth = -math.log1p(-(_CORRELATION**2)) / 2
    order = x[:, 0].argsort()
    plain, again = (mutual_information(x, y, method, key=5) for _ in range(2))
    expect(plain == again, f"One key gave {plain} and then {again}.")
    for result in (plain, mutual_information(x[order] + 2.0**30, y[order] * 2.0**-83, method)):
        near = abs(result.value - truth) < _TOLERANCE and not result.saturated
        expect(near and result.unit == "nats", f"The truth is {truth:.3f} nats, not {result}.")


def check_extremes_of_information(method: MethodLike) -> None:
    """Zero for a constant, near zero for independent variables, saturated for a variable twice."""
    x, y = _paired(0.0)
    expect(mutual_information(x, 0 * y, method).value == 0, "A constant holds information.")
    result = mutual_information(x, y, method)
    expect(abs(result.value) < _TOLERANCE / 2, f"Independent variables gave {result}.")
    result = mutual_information(x, x, method)
    expect(result.saturated, f"A variable with itself gave {result}.")


def check_finds_dependence(method: MethodLike) -> None:
    """A clear correlation is found, and none is in independent variables."""
    for correlation in (_CORRELATION, 0.0):
        result = independence_test(*_paired(correlation), method, permutations=99)
        found = result.p_value <= 0.01
        expect(found == (correlation > 0), f"A correlation of {correlation} gave {result}.")


def check_trains_an_encoder(method: MethodLike) -> None:
    """`value` works under `jit`, `vmap` and `grad`, and its gradient leads uphill."""
    found = resolve(method)
    assert isinstance(found, Information)
    x, y = (jnp.asarray(each[:32] / 2) for each in _paired())
    value, gradient = jax.jit(jax.value_and_grad(found.value))(x, y)
    both = jax.jit(jax.vmap(found.value, (0, None)))(jnp.stack([x, x + gradient / 10]), y)
    expect(np.isclose(both[0], value, 1e-3, 1e-5), "vmap changes value.")
    expect(both[1] > value, "A step along the gradient does not raise value.")
    with refused("Embeddings of different widths"):
        found.value(x, y[:, :1])
