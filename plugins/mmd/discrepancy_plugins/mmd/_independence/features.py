"""A kernel's principal components, by Nyström's method."""

import numpy as np
from jaxtyping import Float

from .variable import Rows, Variable

# The most components of a variable. On a line they are waves, and 64 of them reach 32 cycles.
# Several columns need one for each column, and more for the columns' products.
_OF_ONE_COLUMN, _OF_SEVERAL, _OF_ANY = 64, 256, 512
_LANDMARKS_A_COMPONENT = 2
# The share of the landmarks that are the farthest rows, which a random choice would miss.
_FAR_SHARE = 0.25
# The rows from which the components' directions are found.
_MOST_ROWS_READ = 8192
# Eigenvalues of the landmarks' Gram matrix below this share of the largest are rounding.
_RELATIVE_ROUNDING = 1e-12


def most_components(variable: Variable) -> int:
    columns = variable.rows.shape[1]
    return _OF_ONE_COLUMN if columns == 1 else min(max(_OF_SEVERAL, 2 * columns), _OF_ANY)


def principal_components(variable: Variable) -> Float[np.ndarray, "rows components"]:
    """Centred features in float32, whose inner products are nearly a multiple of the kernel.

    A component with less than 1/n of the first one's variance is left out: even if it were wholly
    dependent, it would move the statistic by less than chance does.
    """
    most, count = most_components(variable), len(variable.rows)
    shuffled = variable.rows[variable.rng.permutation(count)]
    landmarks = _landmarks(shuffled, _LANDMARKS_A_COMPONENT * most)

    def gram(rows: Rows) -> Float[np.ndarray, "rows landmarks"]:
        return np.concatenate(list(variable.gram_strips(rows, landmarks)))

    values, vectors = np.linalg.eigh(gram(landmarks))
    kept = values > _RELATIVE_ROUNDING * values[-1]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    features = np.zeros((count, 0), np.float32)
    if not kept.any():
        return features

    # With the landmarks among them, the rows that are read span every direction.
    read = gram(np.concatenate([shuffled[:_MOST_ROWS_READ], landmarks])) @ whitening
    mean = read.mean(axis=0)
    variances, directions = np.linalg.eigh((read - mean).T @ (read - mean) / len(read))
    rank = min(most, np.count_nonzero(variances * count >= variances[-1]))
    directions = directions[:, -rank:] / np.sqrt(variances[-1])

    projection, offset = whitening @ directions, mean @ directions
    strips = variable.gram_strips(variable.rows, landmarks)
    features = np.concatenate([(each @ projection - offset).astype(np.float32) for each in strips])
    features -= features.mean(axis=0, dtype=np.float64).astype(np.float32)
    return features


def _landmarks(shuffled: Rows, count: int) -> Rows:
    """Random rows, and the farthest ones.

    The very farthest is never one. What it has beyond the others bears only on the diagonal, which
    the U-statistic leaves out, and a wild value there would take all of float32's digits.
    """
    by_size = np.argsort(-np.einsum("ij,ij->i", shuffled, shuffled), kind="stable")
    far = round(_FAR_SHARE * count)
    return shuffled[np.concatenate([by_size[1 : far + 1], np.sort(by_size[far + 1 :])])[:count]]
