"""Discrepancies that compare vectors."""

from jaxtyping import Array, Float

from ..recipe import Recipe
from .base import Family

_VALIDATION_ROWS = 256  # few, since the cost is often a kernel entry for each pair of rows


class FeatureDistance(Family):
    """A distance between two samples of vectors, such as MMD or a transport cost.

    The vectors are the rows themselves, so it needs no critic; or else a critic's features, as in
    MMD-GAN, and the value then has no unit. It never saturates.
    """

    @property
    def description(self) -> str:
        return "a distance between features"

    @property
    def needs_critic(self) -> bool:
        return False

    def output_size(self, recipe: Recipe) -> int:
        return recipe.features

    def read(self, outputs: Float[Array, "rows ..."], name: str) -> Float[Array, "rows ..."]:
        return outputs.reshape(len(outputs), -1)

    def validation_rows(self, rows_a_call: int) -> int:
        return _VALIDATION_ROWS

    def unit(self, declared: str) -> str:
        return ""
