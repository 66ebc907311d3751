"""No processing makes two distributions easier to tell apart: noise only lowers a divergence."""

import numpy as np
from _shared import panels, save, size

import discrepancy_core as dc

rng = np.random.default_rng(0)
x, y = rng.normal(size=(2, size(5000, 300)))
noises = np.linspace(0, 3, size(7, 2))

found = [
    dc.estimate(
        x + 1.5 + rng.normal(0, noise, len(x)), y + rng.normal(0, noise, len(y)), "classifier"
    )
    for noise in noises
]
axes, fine = panels(), np.linspace(0, 3)
axes.plot(fine, 1.5**2 / 2 / (1 + fine**2), color="0.6", label="the truth")
axes.plot(noises, [each.value for each in found], "o", label="estimates, with 95% intervals")
low, high = np.transpose([each.interval for each in found])
# An interval with no upper limit runs to the top of the picture.
axes.vlines(noises, low, np.where(np.isinf(high), axes.get_ylim()[1], high))
axes.set(xlabel="noise added to both samples", ylabel="KL, nats")
save(axes, "data_processing")
