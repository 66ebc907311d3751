"""How often 95% intervals cover what they claim to. Arguments select rows by their start."""

import sys
from unittest import mock

import numpy as np

import discrepancy_core as dc
from discrepancy_core import extend
from discrepancy_core._verbs.algorithms import estimates, information
from discrepancy_core._verbs.algorithms.pair_critic import scaled

REPEATS, ROWS = 100, 2000


def normal(correlation, columns):
    def draw(rng, rows):
        x, noise = rng.normal(size=(2, rows, columns))
        return x, correlation * x + (1 - correlation**2) ** 0.5 * noise

    return draw, lambda: -columns * np.log(1 - correlation**2) / 2


def recorded(module, name, call):
    """The call's result, with all that `module.name` returned during it."""
    seen, real = [], getattr(module, name)

    def recording(*given, **settings):
        seen.append(real(*given, **settings))
        return seen[-1]

    with mock.patch.object(module, name, recording):
        return call(), seen


def of_truth(method, draw, known):
    return lambda rng: (dc.mutual_information(*draw(rng, ROWS), method).interval, known())


def of_pair_critics(method, draw, _):
    """The target is the critics' mean score on fresh rows, in batches of the same size."""

    def trial(rng):
        x, y = draw(rng, 9 * ROWS)
        result, critics = recorded(
            information,
            "train_pair_critic",
            lambda: dc.mutual_information(x[:ROWS], y[:ROWS], method),
        )
        key = extend.as_key(0)
        order = extend.host_rng(key).permutation(ROWS)
        samples = [scaled(extend.Subset(dc.Sample(each), order)) for each in (x, y)]
        scores = [
            critics[place % 5].score([extend.Subset(each, rows) for each in samples], key).value
            for place, rows in enumerate(np.arange(ROWS, len(x)).reshape(40, -1))
        ]
        return result.diagnostics["score_interval"], np.mean(scores)

    return trial


def of_critics(method, shift):
    def trial(rng):
        x, y = rng.normal(size=(2, 20 * ROWS, 2)) + np.array([[[shift, 0]], [[0, 0]]])
        result, critics = recorded(
            estimates, "train_sample_critic", lambda: dc.estimate(x[:ROWS], y[:ROWS], method)
        )
        fresh = [extend.Subset.whole(dc.Sample(each[ROWS:])) for each in (x, y)]
        scores = [each.score(fresh, extend.as_key(0)).value for each in critics]
        return result.diagnostics["score_interval"], np.mean(scores)

    return trial


def of_ratio(shift, scale):
    def trial(rng):
        x, y = rng.normal(size=(2, ROWS, 2))
        known = shift**2 / 2 + scale**2 - 1 - 2 * np.log(scale)
        return dc.estimate(scale * x + [shift, 0], y, "classifier").interval, known

    return trial


TRIALS = {
    "mi, normal, 1 + 1 columns | the truth": of_truth("mi", *normal(0.7, 1)),
    "mi, independent | the truth": of_truth("mi", *normal(0, 3)),
    "ksg, normal, 1 + 1 | the truth": of_truth("ksg", *normal(0.7, 1)),
    **{
        f"{method}, normal, 3 + 3 | its critics' score": of_pair_critics(method, *normal(0.5, 3))
        for method in ("infonce", "mine", "nwj")
    },
    "infonce, independent | its critics' score": of_pair_critics("infonce", *normal(0, 3)),
    "kl, shift of 1 | its critics' score": of_critics("kl", 1),
    "classifier, shift of 1 | the truth": of_ratio(1, 1),
    "classifier, shift of 0.1 | the truth": of_ratio(0.1, 1),
    "classifier, scale of 0.6 | the truth": of_ratio(0, 0.6),
}

if __name__ == "__main__":
    print("| Case | Target | Covered | Target above | Mean half-width |\n" + "|---" * 5 + "|")
    for name, trial in TRIALS.items():
        if name.startswith(tuple(sys.argv[1:]) or ""):
            found = [trial(np.random.default_rng(seed)) for seed in range(REPEATS)]
            low, high, target = np.transpose([(*interval, aim) for interval, aim in found])
            covered, above = np.mean((low <= target) & (target <= high)), np.mean(target > high)
            cells = f"{covered:.0%} | {above:.0%} | {np.mean(high - low) / 2:.3f}"
            print(f"| {name} | {cells} |", flush=True)
