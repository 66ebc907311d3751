"""An image generator, scored by KID as it trains.

The images are the handwritten digits that scikit-learn ships (Alpaydin and Kaynak, CC BY 4.0).
KID needs features; here they are the hidden layer of a small classifier of those digits.
"""

from typing import Any

import numpy as np
from _shared import panels, save, size
from jaxtyping import Float
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

import discrepancy_core as dc
from discrepancy_plugins.mmd import kid

digits: Any = load_digits()
order = np.random.default_rng(0).permutation(len(digits.images))
images, labels = digits.images[order], digits.target[order]
training, held_out = images[:1300], images[1300:]
reader = MLPClassifier(64, tol=1e-2, random_state=0).fit(
    training.reshape(-1, 64) / 16, labels[:1300]
)


def features(rows: Float[np.ndarray, "rows 8 8"]) -> Float[np.ndarray, "rows 64"]:
    return np.maximum(rows.reshape(-1, 64) / 16 @ reader.coefs_[0] + reader.intercepts_[0], 0)


scores = {}


def score(fit: dc.Fit) -> None:
    scores[fit.steps] = kid(features(held_out), features(fit.sample(1000))).value


fit = dc.fit(training, "wgan-gp", steps=size(1500, 2), callback=score, report_every=size(100, 1))
curve, sheet = panels(2)
curve.plot(list(scores), list(scores.values()), "o-", label="generated")
curve.axhline(kid(features(held_out), features(training)).value, color="0.6", label="real")
curve.set(xlabel="step", ylabel="KID to held-out digits")
framed = np.pad(fit.sample(40), ((0, 0), (2, 2), (1, 1)))
sheet.imshow(framed.reshape(5, 8, 12, 10).swapaxes(1, 2).reshape(60, 80), cmap="gray_r")
sheet.set_axis_off()
save(curve, "kid")
