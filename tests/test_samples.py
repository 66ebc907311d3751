import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import polars as pl
import pytest

import discrepancy_core as dc


def energy(x, y, **options):
    return dc.estimate(x, y, "energy", **options).value


def test_every_kind_of_array_gives_one_result(rng, tmp_path):
    x, y = rng.integers(9, size=(2, 30, 2))
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    expected = energy(x * 1.0, y)
    forms = (
        x.tolist(),
        jnp.asarray(x, jnp.bfloat16),
        x.astype(np.uint8),
        pd.DataFrame(x, dtype="Int64"),
        pl.DataFrame(x),
        mapped,
    )
    assert [energy(form, y) for form in forms] == [expected] * len(forms)
    assert energy(x[:, 0], y[:, :1]) == energy(x[:, :1], pd.Series(y[:, 0]))


def test_frames_match_by_name(rng):
    x, y = (pd.DataFrame(rng.normal([0, 9], size=(30, 2)), columns=["a", "b"]) for _ in "xy")
    assert energy(x, y[["b", "a"]]) == pytest.approx(energy(x, y))
    with pytest.raises(ValueError, match="same columns"):
        energy(x, y.set_axis(["b", "c"], axis=1))


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (pd.DataFrame({"a": [1, 2], "b": [1, np.nan]}), r"NaN at row 1, column 1 \('b'\)"),
        (pd.DataFrame({"a": [1, 2], "b": ["u", "v"]}), r"'u' at row 0, column 1"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "row 1, column 0"),
        ([[1, 2], [3]], "differ in length"),
        (np.ones((3, 2), complex), "real numbers"),
        (np.ones((3, 0)), "no columns"),
        (np.full((3, 2), 1e200), "units"),
        (3.0, "single value"),
        ("data.csv", "real numbers"),
    ],
)
def test_bad_samples_are_refused_by_cause(x, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        energy(x, np.ones((3, 2)))


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (([1, -1, 1], None), "negative"),
        ((None, [1, 1]), "each of 3"),
        (([0, 0, 1], None), "2 rows"),
        ([1, 1, 1], "pair"),
    ],
)
def test_bad_weights_are_refused(weights, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        energy([1, 2, 3], [4, 5, 6], weights=weights)


def test_zero_weights_drop_rows(rng):
    x, y = rng.normal(size=(2, 40))
    assert energy(x, y, weights=(np.arange(40) < 25, None)) == pytest.approx(energy(x[:25], y))


def test_traced_samples_point_to_value():
    with pytest.raises(TypeError, match=r"\.value"):
        jax.jit(lambda x: energy(x, x))(jnp.ones(4))


def test_keys_of_every_style_agree(rng):
    x, y = rng.normal(size=(2, 20))
    keys = 7, np.int64(7), jax.random.key(7), jax.random.PRNGKey(7)
    assert len({dc.two_sample_test(x, y, "energy", key=key).p_value for key in keys}) == 1
