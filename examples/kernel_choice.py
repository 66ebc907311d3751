"""One pair of samples, many numbers: what a discrepancy sees depends on its kernel or critic."""

import jax
import numpy as np
from _shared import panels, save, size

import discrepancy_core as dc
from discrepancy_plugins import mmd

rng = np.random.default_rng(0)
x, y = rng.normal(size=(2, size(3000, 200), 2))
y[:, 0] = np.round(y[:, 0]) + rng.normal(0, 0.15, len(y))  # the same cloud, in stripes

cloud, kernels, critics = panels(3)
for rows, label in ((x, "x"), (y, "y")):
    cloud.plot(*rows[:1000].T, ".", markersize=2, label=label)

bandwidths = np.geomspace(0.02, 5, size(12, 2))
for kernel in size((mmd.Gaussian, mmd.Laplace, mmd.InverseMultiquadric), (mmd.Gaussian,)):
    values = [dc.estimate(x, y, mmd.mmd(kernel=kernel(float(each)))).value for each in bandwidths]
    kernels.semilogx(bandwidths, values, label=kernel.__name__)
kernels.set(xlabel="bandwidth", ylabel="MMD²")

widths = size([2, 8, 32, 128], [8])
networks = [dc.Gated(2, 1, width, key=jax.random.key(0)) for width in widths]
critics.semilogx(widths, [dc.estimate(x, y, "js", critic=each).value for each in networks], "o-")
critics.set(xlabel="the critic's width", ylabel="Jensen-Shannon, a lower bound")
save(cloud, "kernel_choice")
