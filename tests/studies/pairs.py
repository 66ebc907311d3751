"""Pairs of any width and information, for which the truth has a closed form.

A family is called as `family(rng, rows, columns, nats)` and returns `(x, y)`. Most start from a
simple pair and map each side one to one, which leaves the information as it is.
"""

import numpy as np
from scipy import optimize, special, stats


def _rotated(values, rng):
    columns = values.shape[1]
    return values @ np.linalg.qr(rng.normal(size=(columns, columns)))[0]


def _normal(rng, rows, columns, nats):
    """Normal columns, each of which depends on its own partner alone."""
    x, noise = rng.normal(size=(2, rows, columns))
    spread = np.exp(-nats / columns)
    return x, np.sqrt(1 - spread**2) * x + spread * noise


def _each(warp, pair):
    return tuple(warp(side) for side in pair)


# A few columns


def gaussian(rng, rows, columns, nats):
    return _each(lambda z: _rotated(z, rng), _normal(rng, rows, columns, nats))


def cubed(rng, rows, columns, nats):
    return _each(lambda z: z**3, gaussian(rng, rows, columns, nats))


def uniform(rng, rows, columns, nats):
    """Uniform noise of width w ≤ 1 on a unit interval leaves w/2 - log w nats a column."""
    each = nats / columns
    width = (
        optimize.brentq(lambda w: w / 2 - np.log(w) - each, 1e-9, 1) if each > 0.5 else 0.5 / each
    )
    x, noise = rng.random((2, rows, columns))
    return x, x + width * noise


def student(rng, rows, columns, nats):
    """One heavy-tailed scale for both sides, which adds information of its own."""
    degrees = 3

    def term(count):
        half = (degrees + count) / 2
        return special.gammaln(half) - half * special.digamma(half)

    of_scale = term(0) + term(2 * columns) - 2 * term(columns)
    scale = np.sqrt(degrees / rng.chisquare(degrees, (rows, 1)))
    return _each(lambda z: z * scale, gaussian(rng, rows, columns, nats - of_scale))


def bent(rng, rows, columns, nats):
    """Skewed, mixed, skewed again and mixed again."""

    def warp(z):
        z = _rotated(z + 0.3 * z * np.abs(z), rng)
        return _rotated(np.sinh(0.8 * np.arcsinh(z) + 0.4), rng)

    return _each(warp, gaussian(rng, rows, columns, nats))


def spiral(rng, rows, columns, nats):
    """Two columns turn by an angle that grows with the squared radius."""

    def warp(z):
        turned = (z[:, 0] + 1j * z[:, 1]) * np.exp(1j * (z**2).mean(axis=1))
        return np.column_stack([turned.real, turned.imag, z[:, 2:]])

    return _each(warp, gaussian(rng, rows, columns, nats))


def coupled(rng, rows, columns, nats):
    """Three additive coupling layers."""

    def warp(z):
        half = columns // 2
        for _ in range(3):
            z = _rotated(z, rng)
            weights = rng.normal(size=(half, columns - half)) / np.sqrt(half)
            z[:, half:] += np.sin(1.5 * z[:, :half] @ weights)
        return z

    return _each(warp, _normal(rng, rows, columns, nats))


def wrapped(rng, rows, columns, nats):
    """Twice a uniform x plus uniform noise, modulo one: two to one, with a jump."""
    x, noise = rng.random((2, rows, columns))
    return x, (2 * x + np.exp(-nats / columns) * noise) % 1


def signed(rng, rows, columns, nats):
    """Each side is the exponential of a normal one, under a random sign that says nothing."""
    pair = _normal(rng, rows, columns, nats)
    return _each(lambda z: np.exp(z / 2) * rng.choice([-1, 1], (rows, 1)), pair)


def mixed(rng, rows, columns, nats):
    """A shared label of four values, which also shifts the numbers."""
    label = rng.integers(4, size=(rows, 1))
    pair = _normal(rng, rows, columns, nats - np.log(4))
    codes = [rng.permutation(4)[label] for _ in pair]
    return tuple(np.hstack([code, np.exp(z + label)]) for code, z in zip(codes, pair, strict=True))


def leaky(rng, rows, columns, nats):
    """Two layers of a random network with kinks."""

    def warp(z):
        for _ in range(2):
            z = _rotated(z, rng) + rng.normal(0, 0.3, columns)
            z = np.maximum(z, 0.3 * z)
        return _rotated(z, rng)

    return _each(warp, _normal(rng, rows, columns, nats))


def radial(rng, rows, columns, nats):
    """The radius is squared on one side, and its root is taken on the other."""
    x, y = gaussian(rng, rows, columns, nats)
    x_radius, y_radius = (np.linalg.norm(z, axis=1, keepdims=True) for z in (x, y))
    return x * x_radius, y / np.sqrt(y_radius)


def chained(rng, rows, columns, nats):
    """Each column is scaled and shifted by the one before."""

    def warp(z):
        z = z.copy()
        for column in range(1, columns):
            before = z[:, column - 1]
            z[:, column] = z[:, column] * np.exp(0.5 * np.tanh(before)) + np.log1p(before**2)
        return z

    return _each(warp, gaussian(rng, rows, columns, nats))


def exponential(rng, rows, columns, nats):
    """Verdú's channel: exponential noise on an input that makes the output exponential too."""
    noise_share = np.exp(-nats / columns)
    x = rng.exponential(size=(rows, columns)) * (rng.random((rows, columns)) > noise_share)
    return x, x + rng.exponential(noise_share, (rows, columns))


# Many columns


def _among_noise(rng, pair, columns):
    def widened(z):
        noise = rng.normal(size=(len(z), columns - z.shape[1]))
        return np.hstack([z, noise])[:, rng.permutation(columns)]

    return _each(widened, pair)


def sparse(rng, rows, columns, nats):
    return _among_noise(rng, _normal(rng, rows, 4, nats), columns)


def sparse_signed(rng, rows, columns, nats):
    """A few columns depend, and none correlates."""
    pair = _normal(rng, rows, 2, nats)
    folded = _each(lambda z: stats.halfnorm.ppf(special.ndtr(z)), pair)
    return _among_noise(rng, _each(lambda z: z * rng.choice([-1, 1], z.shape), folded), columns)


def sparse_sum(rng, rows, columns, nats):
    """One column of y is a noisy sum of six of x."""
    x, y = _normal(rng, rows, 1, nats)
    return _among_noise(
        rng, (_rotated(np.hstack([x, rng.normal(size=(rows, 5))]), rng), y), columns
    )


def _embedded(rng, factors, columns, bend):
    weights = rng.normal(size=(factors.shape[1], columns)) / np.sqrt(factors.shape[1])
    return bend(factors @ weights + rng.normal(0, 0.5, columns))


def factors(rng, rows, columns, nats):
    """Every column is a smooth increasing function of a mixture of three factors."""
    return _each(lambda z: _embedded(rng, z, columns, np.tanh), _normal(rng, rows, 3, nats))


def waves(rng, rows, columns, nats):
    """Every column is a wave over four factors, of which two depend."""
    pair = _among_noise(rng, _normal(rng, rows, 2, nats), 4)
    return _each(lambda z: _embedded(rng, z, columns, lambda t: np.cos(1.5 * t)), pair)


def dense(rng, rows, columns, nats):
    """One direction a side, spread over all columns, and of no larger variance than the rest."""
    pair = _among_noise(rng, _normal(rng, rows, 1, nats), columns)
    return _each(lambda z: _rotated(z, rng), pair)


def network(rng, rows, columns, nats):
    """Every column is an output of a random two-layer network of five factors."""

    def embed(z):
        hidden = _embedded(rng, 1.5 * z, 64, np.tanh)
        return _embedded(rng, hidden, columns, lambda t: np.logaddexp(0, 2 * t))

    return _each(embed, _normal(rng, rows, 5, nats))


def sparse_student(rng, rows, columns, nats):
    return _among_noise(rng, student(rng, rows, 3, nats), columns)


def sparse_in_factors(rng, rows, columns, nats):
    """Two columns depend, and all the rest follow strong factors that say nothing."""

    def widened(z):
        rest = _embedded(rng, rng.normal(size=(rows, 6)), columns - 2, np.tanh)
        return np.hstack([rest + rng.normal(0, 0.3, rest.shape), z])

    return _each(widened, cubed(rng, rows, 2, nats))


# Categories: `columns` is their number


def category(rng, rows, columns, nats):
    """A number lies in its category's own cell, or else anywhere."""
    code = rng.integers(columns, size=rows)
    stray = _stray_share(columns, nats)
    cell = np.where(rng.random(rows) < stray, rng.integers(columns, size=rows), code)
    return rng.permutation(columns)[code], cell + rng.random(rows)


def two_categories(rng, rows, columns, nats):
    x, y = category(rng, rows, columns, nats)
    return x, rng.permutation(columns)[y.astype(int)]


def _stray_share(levels, nats):
    def information(stray):
        chances = np.full(levels, stray / levels)
        chances[0] += 1 - stray
        return np.log(levels) - stats.entropy(chances)

    return optimize.brentq(lambda stray: information(stray) - nats, 0, 1)
