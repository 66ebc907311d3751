"""What a result must say of its regression."""

from collections.abc import Iterator

from .regression import Regression

_NOTABLE_MISFIT = 0.05


def remarks_on(found: Regression) -> Iterator[str]:
    """A sentence for each thing that limits what these rows can show."""
    for name, features in zip("xy", found.features, strict=True):
        if not found.residuals(features["trend"]).any():
            yield f"The conditions determine {name}, in all of its range or in a part."
    if found.misfit > _NOTABLE_MISFIT:
        yield (
            "Both variables follow the conditions in finer detail than these rows can fit, so "
            "weak dependence cannot be told from the fits' errors."
        )
    if not found.search.conditions.are_all_lines:
        yield (
            "The conditions are too many for the rows: only their main principal components and "
            "the columns that stand out were allowed for."
        )
