"""Medians and spreads of many series at once, which skip NaN and resist a few wild values."""

import numpy as np
import polars as pl
from jaxtyping import Float

Panel = Float[np.ndarray, "periods signals"]
Each = Float[np.ndarray, " signals"]

# Four in five normal values lie within this many standard deviations.
_FOUR_IN_FIVE = 1.2816


def quantile(values: Panel, share: float) -> Each:
    """That of each series, or 0 if it has no value. NumPy's `nanquantile` loops over series."""
    if len(values) == 0:
        return np.zeros(values.shape[1])
    ordered = np.sort(values, axis=0)
    places = share * (np.count_nonzero(~np.isnan(values), axis=0) - 1).clip(0)
    below, above = (
        np.take_along_axis(ordered, rounded(places).astype(int)[None], axis=0)[0]
        for rounded in (np.floor, np.ceil)
    )
    return np.nan_to_num(below + (above - below) * (places % 1))


def spread(errors: Panel) -> Each:
    """The standard deviation about zero that the inner four fifths of each series imply."""
    return quantile(np.abs(errors), 0.8) / _FOUR_IN_FIVE


def running_median(values: Panel, reach: int) -> Panel:
    """The median of each value and those up to `reach` periods before and after it."""
    frame = pl.DataFrame(values, orient="row", nan_to_null=True)
    median = pl.all().rolling_median(2 * reach + 1, min_samples=1, center=True)
    return frame.select(median).to_numpy()
