"""Two point masses move apart. Jensen-Shannon jumps to log 2 and stays; W1 keeps the distance."""

import numpy as np
from _shared import panels, save, size

import discrepancy_core as dc

places, here = np.linspace(-1, 1, size(21, 3)), np.zeros(200)
axes = panels()
for name, label in (("js", "Jensen-Shannon, by a critic"), ("wasserstein", "W1")):
    values = [dc.estimate(here, here + place, name).value for place in places]
    axes.plot(places, values, "o-", markersize=4, label=label)
axes.axhline(dc.JensenShannon().exact([1, 0], [0, 1]), color="0.6", linestyle=":", label="log 2")
axes.set(xlabel="where the second mass is")
save(axes, "point_masses")
