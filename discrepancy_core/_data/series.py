"""Whether rows depend on their neighbours, as in a time series, and for how long.

Sorting independent rows makes neighbours alike too, but only through a trend: a smooth curve, with
a jump wherever a label changes. Second differences remove a smooth curve. So the evidence is a rise
of their variogram, V(h) = E(z[i+h] - 2 z[i] + z[i-h])² / 6, beyond what a few jumps would give.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

Columns = Shaped[np.ndarray, "columns rows"]
Scores = Float[np.ndarray, "features rows"]
Correlations = Float[np.ndarray, "features lags"]
Features = Bool[np.ndarray, " features"]

#: The chance, for each kind of evidence, that independent rows are taken for a series.
FALSE_ALARM = 1e-3

# So many jumps are put down to sorting by a label that is not among the columns. One feature
# alone is allowed more, since its jumps may happen to be large.
_JUMPS, _JUMPS_OF_ONE = 6, 10
# A column is a sort key if this share of its steps go one way. It may start again at each label.
_ONE_WAY = 0.9
_FEWEST_STEPS = 12
_SHORTEST_RUN = 3  # the mean rows of a label, below which a sort key is no label
# Up to so many jumps are also sought one by one. Each must explain this many times log(rows) of
# the noise's variance, as in Schwarz's criterion. They are the whole story if what is left has a
# first autocorrelation below this z-score.
_MOST_JUMPS, _PRICE_OF_A_JUMP, _EXPLAINED = 12, 2, 2.0
# The variogram is averaged over bands of lags h to 2h, up to this share of the rows.
_FIRST_BAND, _LONGEST_BAND = 3, 1 / 32
# It rises from lag 1; and, for a weak memory that lasts, from the mean of the first few lags.
_FIRST_LAGS = (1, 4)
_MOST_POOLED = 64  # features whose evidence is added up
# A wandering series must be as rough as this many jumps. A random walk is as rough as three.
_LEAST_ROUGHNESS = 0.5
# Spells of volatility are sought over this many lags, in columns whose level has less than this
# autocorrelation, and whose spread correlates less than this with the row's number.
_SPELL, _NO_TREND, _STEADY = 8, 0.1, 0.35
_SMOOTH = 2**15 * 3**9 * 5**6 * 7**2  # its divisors are the fast lengths for a Fourier transform
_LEAST_PEAK = 0.05  # of the autocorrelation at a season's lag, above the lags beside it
#: Interleaved series that are groups enough by themselves, and too many to match by chance.
FEWEST_STRANDS = 12
_SAME_PATTERN = 0.9  # the correlation of two samples' seasonal means
_LEAST_REBOUND = 0.3  # of the autocorrelation from its trough, for a smooth cycle
_CYCLES_TO_BE_FIXED = 20  # a season that has not faded after so many is a fixed pattern


@dataclass(frozen=True)
class Series:
    """The evidence that some columns are serial, in their level and then in their spread.

    Attributes:
        scores: Each column's ranks, then how extreme each is, standardised. Zero for a sort key.
        labels: For each row, the number of its run of equal sort keys.
        correlations: Their autocorrelations, from lag 0.
        rises: For each band of lags, each feature's rise of the variogram as a z-score.
        pooled: The same for all levels together, and for all spreads.
        wandering: For each feature, a z-score for too few turning points.
        clustering: For each feature and then for all, a z-score for calm and wild spells.
        seasons: The lag of each feature's sharp peak of autocorrelation, or 0.
    """

    scores: Scores
    labels: Int[np.ndarray, " rows"]
    correlations: Correlations
    rises: Float[np.ndarray, "bands features"]
    pooled: Float[np.ndarray, "bands 2"]
    wandering: Float[np.ndarray, " features"]
    clustering: Float[np.ndarray, " more"]
    seasons: Int[np.ndarray, " features"]

    @classmethod
    def of(cls, values: Shaped[np.ndarray, "rows columns"]) -> Self:
        """Weigh the evidence in these rows, in their order."""
        ranks = _ranks(np.ascontiguousarray(values.T))
        steps = np.diff(ranks)
        keys, labels = _sort_keys(steps)
        ranks[keys] = 0.5
        # Exponential scores of the two tails, which weigh a row about as its square would.
        extremes = -np.log(np.minimum(ranks, 1 - ranks))
        scores = _standardised(np.concatenate([ranks, extremes]))
        correlations = _autocorrelations(scores)
        noise = _Noise.of(scores, correlations)

        rows = len(values)
        # Where the level has a trend, its extremes follow that and say nothing of their own.
        is_own = np.append(np.ones(len(ranks), bool), correlations[: len(ranks), 1] < 0.5)
        rises = is_own * noise.z_scores(_rises(correlations, rows, _JUMPS_OF_ONE))
        shared = is_own * _rises(correlations, rows, _JUMPS) / noise.deviation
        pooled = np.column_stack(
            [_pooled(shared[:, half], scores[half]) for half in np.split(np.arange(len(scores)), 2)]
        )
        roughness = _variogram(correlations, 3) - _variogram(correlations, 1)
        is_rough = (roughness > _of_jumps(_LEAST_ROUGHNESS, 3, rows)) & noise.varies
        wandering = np.pad(_few_turns(steps), (0, len(ranks))) * is_rough
        clustering = _clustering(scores, correlations)
        seasons = _seasons(correlations, noise)
        return cls(scores, labels, correlations, rises, pooled, wandering, clustering, seasons)

    def local(self, false_alarm: float = FALSE_ALARM, partner: "Series | None" = None) -> Features:
        """Which features depend on the rows just before them.

        Args:
            false_alarm: The chance of finding some in independent rows, for each kind of evidence.
            partner: The same columns of another sample. Weak evidence in both adds up.
        """
        rises, pooled, wandering = self.rises, self.pooled, self.wandering
        clustering = self.clustering
        if partner is not None:
            rows = self.scores.shape[1], partner.scores.shape[1]
            rises = _combined(rises, partner.rises, rows)
            pooled = _combined(pooled, partner.pooled, rows)
            wandering = _combined(wandering, partner.wandering, rows)
            clustering = _combined(clustering, partner.clustering, rows)
        strongest = np.maximum(rises.max(axis=0), wandering)
        found = strongest > _threshold(false_alarm / rises.size)
        if pooled.max() > _threshold(false_alarm / len(pooled)):
            found |= strongest >= min(strongest.max(), _EXPLAINED)
        if found.any() and self._only_jumps(found) and (not partner or partner._only_jumps(found)):
            found[:] = False
        of_each, of_all = clustering[:-1], clustering[-1]
        found |= of_each > _threshold(false_alarm / len(of_each))
        if of_all > _threshold(false_alarm):
            found |= of_each >= min(of_each.max(), _EXPLAINED)
        return found

    def _only_jumps(self, features: Features) -> bool:
        """Whether these features are independent between the jumps of a label, seen or not."""
        labels = _segments(self.scores[features][:_MOST_POOLED], self.labels)
        return bool(labels.any()) and self.is_independent_given(labels, features)

    def is_independent_given(
        self, labels: Int[np.ndarray, " rows"], features: Features, most: float = _EXPLAINED
    ) -> bool:
        """Whether neighbours correlate by a z-score under `most`, less each label's mean."""
        sizes = np.bincount(labels)
        scores = self.scores[features][:_MOST_POOLED]
        means = np.array([np.bincount(labels, each) for each in scores]) / sizes
        residuals = _standardised(scores - means[:, labels])
        # Taking off a mean makes the rows that share it correlate negatively.
        expected = -np.sum((labels[1:] == labels[:-1]) / sizes[labels[1:]]) / (
            len(labels) - len(sizes)
        )
        correlations = (residuals[:, 1:] * residuals[:, :-1]).mean(axis=1)
        z_scores = (correlations - expected) * math.sqrt(len(labels)) * residuals.any(axis=1)
        each_is = z_scores.max() < most + math.sqrt(2 * math.log(len(scores)))
        return bool(each_is and _pooled(z_scores[None], residuals)[0] < most)

    def seasonal_beside(self, partner: "Series") -> Features:
        """The features with a season that matters when these rows are compared with `partner`'s.

        A season that only one sample has is a difference between them, such as a fault in every
        hundredth row. A pattern that both have, in whatever phase, cancels from their difference.
        """
        found = self.seasons > 0
        rows = partner.scores.shape[1]
        for feature in np.flatnonzero(found).tolist():
            lag = int(self.seasons[feature])
            if lag > rows // 4:
                continue
            before, at, after = partner.correlations[feature, lag - 1 : lag + 2]
            is_in_both = at - (before + after) / 2 > _EXPLAINED * math.sqrt(1.5 / rows)
            own, other = (np.fft.rfft(each._pattern(feature, lag)) for each in (self, partner))
            likeness = np.fft.irfft(own * other.conj(), lag).max() / lag
            found[feature] = is_in_both and not (lag >= FEWEST_STRANDS and likeness > _SAME_PATTERN)
        return found

    def _pattern(self, feature: int, lag: int) -> Float[np.ndarray, " lag"]:
        """A feature's standardised means at each place in a cycle."""
        places = np.arange(self.scores.shape[1]) % lag
        return _standardised(np.bincount(places, self.scores[feature])[None] / np.bincount(places))[
            0
        ]

    def jumps_with(self, partner: "Series") -> bool:
        """Whether large steps come at the same rows in both, as between a panel's customers.

        Steps that go the same way too show plain dependence, and do not count.
        """
        own, other = (np.diff(np.split(each.scores, 2)[0]) for each in (self, partner))
        sizes = _standardised(np.array([np.abs(each).sum(axis=0) for each in (own, other)]))
        own, other = own[:_MOST_POOLED], other[:_MOST_POOLED]
        signed = np.abs(own @ other.T) / np.sqrt(own**2 @ other.T**2 + 1e-9)
        if signed.max() > _threshold(FALSE_ALARM / signed.size):
            return False
        return float(sizes[0] @ sizes[1]) / math.sqrt(sizes.shape[1]) > _EXPLAINED

    def memory(self, features: Features) -> float:
        """The longest mean lag, Σ|h|ρ(h) / Σρ(h), of these features.

        Blocks of length L understate a mean's variance by the share memory / L. The sums are too
        noisy to take as they stand, so they are those of a geometric decay of the same reach.
        """
        rows = self.scores.shape[1]
        longest = 0.0
        for feature in np.flatnonzero(features):
            for lag in {1, int(self.seasons[feature]) or 1}:
                correlations = self.correlations[feature, lag : rows // 4 + 1 : lag]
                reach = _reach(correlations, rows)
                if lag == 1 or not reach >= len(correlations) >= _CYCLES_TO_BE_FIXED:
                    area = 2 * max(float(correlations[0]), 0) * reach
                    longest = max(longest, lag * reach * area / (1 + area))
        return longest

    def cycle(self, features: Features) -> int:
        """The rows after which these features repeat themselves most clearly, or 1."""
        seasons = self.seasons[features & (self.seasons > 0)]
        if len(seasons):
            return int(np.bincount(seasons).argmax())
        correlations = self.correlations[features, : self.scores.shape[1] // 6]
        rebounds = correlations - np.minimum.accumulate(correlations, axis=1).clip(max=0)
        rebounds[np.minimum.accumulate(correlations, axis=1) > -_LEAST_REBOUND / 2] = 0
        if rebounds.max(initial=0) < _LEAST_REBOUND:
            return 1
        best = rebounds[rebounds.max(axis=1).argmax()]
        # The first peak that is about as high as any.
        start = int(np.argmax(best > 0.9 * best.max()))
        near = np.arange(max(start - start // 4, 2), start + start // 2 + 2)
        # The period whose wave fits all lags best: a single peak is too flat to place exactly.
        waves = np.cos(2 * np.pi * np.arange(self.correlations.shape[1]) / near[:, None])
        return int(near[np.argmax(waves @ self.correlations[features].sum(axis=0))])


@dataclass(frozen=True)
class _Noise:
    """The sampling noise of an autocorrelation, if the rows are independent around a trend."""

    deviation: Float[np.ndarray, " features"]
    skewness: Float[np.ndarray, " features"]
    varies: Features
    rows: int

    @classmethod
    def of(cls, scores: Scores, correlations: Correlations) -> Self:
        rows = scores.shape[1]
        squares = np.diff(scores) ** 2 / 2
        # The noise's own variance may follow the trend, which this product of neighbours sees.
        fourth_moment = (squares[:, 2:] * squares[:, :-2]).mean(axis=1)
        variance = np.maximum(fourth_moment, _variogram(correlations, 2) ** 2) / rows
        return cls(np.sqrt(variance) + 1e-6, _skewness(scores), np.any(scores != 0, axis=1), rows)

    def z_scores(self, excess: Float[np.ndarray, "count features"]) -> Float[np.ndarray, "..."]:
        """The z-scores of these excesses of correlation."""
        return self.varies * _normal(excess / self.deviation, self.skewness)


def _skewness(scores: Scores) -> Float[np.ndarray, " features"]:
    """That of each feature's autocorrelation, for independent rows."""
    return (scores * scores * scores).mean(axis=1) ** 2 / math.sqrt(scores.shape[1]) + 1e-3


def _normal(scores: np.ndarray, skewness: np.ndarray | float) -> np.ndarray:
    """Wilson and Hilferty's cube root, since two rare events side by side are no series."""
    ratio = np.maximum(1 + skewness * scores / 2, 0)
    return 6 / skewness * (np.cbrt(ratio) - 1) + skewness / 6


def _ranks(columns: Columns) -> Scores:
    """The middle ranks within each column, as shares."""
    order = columns.argsort(axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    is_first = np.ones(columns.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(is_first)
    lengths = np.diff(starts, append=columns.size)
    middles = np.repeat(2 * (starts % columns.shape[1]) + lengths, lengths)
    ranks = np.empty(columns.shape, np.float32)
    np.put_along_axis(ranks, order, middles.reshape(columns.shape), axis=1)
    return ranks / np.float32(2 * columns.shape[1])


def _standardised(features: Scores) -> Scores:
    centred = features - features.mean(axis=1, keepdims=True)
    deviation = centred.std(axis=1, keepdims=True)
    return np.divide(centred, deviation, out=np.zeros_like(centred), where=deviation > 1e-4)


def _sort_keys(steps: Scores) -> tuple[Bool[np.ndarray, " columns"], Int[np.ndarray, " rows"]]:
    """The columns that the rows are sorted by, and the runs of the labels among them."""
    rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    moves = rises + falls
    one_way = (np.maximum(rises, falls) >= _ONE_WAY * moves) & (moves >= _FEWEST_STEPS)
    found = np.minimum(rises, falls) == 0
    keys = found.copy()
    tied = np.ones(steps.shape[1], bool)
    changes = ~tied
    # Each further key is monotone among the rows on which those before it tie.
    while found.any():
        for key in sorted(np.flatnonzero(found & (moves > 0)), key=lambda each: moves[each]):
            tied &= steps[key] == 0
            if np.count_nonzero(~tied) * _SHORTEST_RUN <= len(tied):
                changes = ~tied
        rises, falls = (steps[:, tied] > 0).sum(axis=1), (steps[:, tied] < 0).sum(axis=1)
        is_telling = (rises + falls >= _FEWEST_STEPS) | (2 * tied.sum() > len(tied))
        found = (np.minimum(rises, falls) == 0) & is_telling & ~keys
        keys |= found
    return keys | one_way, np.append(0, changes.cumsum())


def _segments(scores: Scores, labels: Int[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
    """The runs of `labels`, cut further at the clearest jumps by binary segmentation."""
    rows = scores.shape[1]
    noise = (np.diff(scores) ** 2).mean(axis=1, keepdims=True) / 2 + 1e-6
    sums = np.pad((scores / np.sqrt(noise)).cumsum(axis=1), ((0, 0), (1, 0)))
    places = np.arange(rows)
    for _ in range(_MOST_JUMPS):
        starts, ends = labels.searchsorted(labels), labels.searchsorted(labels, "right")
        share = (places - starts) / (ends - starts)
        bridge = sums[:, :-1] - (1 - share) * sums[:, starts] - share * sums[:, ends]
        gains = (bridge**2).sum(axis=0) / np.maximum(share * (ends - places), 0.5)
        if gains.max() < _PRICE_OF_A_JUMP * (math.log(rows) + len(scores)):
            break
        labels = labels + (places >= gains.argmax())
    return labels


def _autocorrelations(scores: Scores) -> Correlations:
    """Those of the rows followed by their mirror image, so that a trend has no jump at its end."""
    # Lengths with a large prime factor are slow, so a few rows at the end are left out.
    rows = next(each for each in range(scores.shape[1], 0, -1) if _SMOOTH % each == 0)
    some = _standardised(scores[:, :rows])
    spectrum = np.fft.rfft(np.concatenate([some, some[:, ::-1]], axis=1))
    sums = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)
    return sums[:, : scores.shape[1] // 2 + 2] / (2 * rows)


def _variogram(correlations: Correlations, lags: int | Int[np.ndarray, " some"]) -> np.ndarray:
    return 1 - (4 * correlations[:, lags] - correlations[:, 2 * lags]) / 3


def _of_jumps(jumps: float, lag: float, rows: int) -> float:
    """The rise from V(1) to V(lag), where all the variance lies in so many random jumps."""
    return 2 / 3 * jumps * (lag - 1) / rows


def _rises(
    correlations: Correlations, rows: int, jumps: int
) -> Float[np.ndarray, "bands features"]:
    """The rise of the variogram to each band beyond that of the jumps, scaled as a correlation."""
    trend = np.maximum(1 - _variogram(correlations, 1), 0)
    found = []
    start = _FIRST_BAND
    while not found or start <= rows * _LONGEST_BAND:
        far = np.arange(start, 2 * start + 1)
        for count in (each for each in _FIRST_LAGS if each < start):
            near = np.arange(1, count + 1)
            rise = np.subtract(*(_variogram(correlations, it).mean(axis=1) for it in (far, near)))
            allowed = trend * _of_jumps(jumps, float(far.mean() - near.mean()) + 1, rows)
            # From the weights 4/3 and 1/3 of independent correlations, in both means.
            noise = math.sqrt(17 / 9 * (1 / len(near) + 1 / len(far)))
            found.append((rise - allowed) / noise)
        start *= 2
    return np.array(found)


def _pooled(
    z_scores: Float[np.ndarray, "bands features"], scores: Scores, more_skewness: float = 0
) -> np.ndarray:
    """Stouffer's sum. Two features' autocorrelations correlate as the square of their own."""
    varying = np.flatnonzero(scores.any(axis=1))
    some = varying[:: len(varying) // _MOST_POOLED + 1]
    correlations = scores[some] @ scores[some].T / scores.shape[1]
    deviation = max(float(np.linalg.norm(correlations)), 1)
    skewness = (
        float(np.sum(_skewness(scores[some]) + more_skewness)) / max(len(some), 1) ** 2 * deviation
        + 1e-3
    )
    return _normal(z_scores[:, some].sum(axis=1) / deviation, skewness)


def _few_turns(steps: Scores) -> Float[np.ndarray, " columns"]:
    """Kendall's turning-point test, which sees a random walk and all but ignores jumps."""
    products = steps[:, 1:] * steps[:, :-1]
    triples = np.count_nonzero(products, axis=1)
    turns = np.count_nonzero(products < 0, axis=1)
    # Independent rows turn at two triples in three, with this variance; with ties, more often.
    return (2 / 3 * triples - turns - 1) / np.sqrt(16 / 90 * triples + 1)


def _clustering(scores: Scores, correlations: Correlations) -> Float[np.ndarray, " more"]:
    """The mean autocorrelation of each spread as a z-score, zero for each level, and their sum.

    Volatility clusters weakly and for long, which the variogram misses in a short series. Sorting
    seldom gives a spread a trend without its level, unless that trend is steady.
    """
    columns, rows = len(scores) // 2, scores.shape[1]
    of_levels, of_spreads = np.split(correlations[:, 1 : _SPELL + 1].mean(axis=1), 2)
    slopes = scores[columns:] @ np.linspace(-1, 1, rows, dtype=np.float32) * math.sqrt(3) / rows
    is_usable = (of_levels < _NO_TREND) & (np.abs(slopes) < _STEADY)
    raw = is_usable * of_spreads * math.sqrt(_SPELL * rows)
    # A mean over lags is a sum of squares of local means, and so skewed even for normal rows.
    of_squares = 3 * math.sqrt(_SPELL / rows)
    skewness = _skewness(scores[columns:]) / math.sqrt(_SPELL) + of_squares
    together = _pooled(raw[None], scores[columns:], of_squares)
    return np.concatenate([np.zeros(columns), is_usable * _normal(raw, skewness), together])


def _seasons(correlations: Correlations, noise: _Noise) -> Int[np.ndarray, " features"]:
    some = correlations[:, 1 : noise.rows // 4 + 2]
    peaks = some[:, 1:-1] - (some[:, :-2] + some[:, 2:]) / 2
    highest = peaks.max(axis=1)
    # A peak has the variance of one and a half correlations.
    is_clear = noise.z_scores(highest / math.sqrt(1.5)) > _threshold(FALSE_ALARM / peaks.size)
    is_clear &= highest > _LEAST_PEAK + 2 * _MOST_JUMPS / noise.rows
    # The multiples of a season peak too.
    first = np.argmax(peaks > 0.7 * highest[:, None], axis=1) + 2
    return np.where(is_clear, first, 0)


def _reach(correlations: Float[np.ndarray, " lags"], rows: int) -> float:
    """The lags over which correlations fall by a factor e, by the slowest of three such falls."""
    floor = 2 / math.sqrt(rows)
    ended = np.append(correlations, -1)
    return max(
        (1 + int(np.argmax(ended < max(correlations[0] * math.exp(-falls), floor)))) / falls
        for falls in (1, 2, 3)
    )


def _combined(first: np.ndarray, second: np.ndarray, rows: tuple[int, int]) -> np.ndarray:
    """The z-scores of two samples together, in the bands that both have."""
    count = min(len(first), len(second))
    n, m = rows
    return (math.sqrt(n) * first[:count] + math.sqrt(m) * second[:count]) / math.sqrt(n + m)


def _threshold(chance: float) -> float:
    return -NormalDist().inv_cdf(chance)
