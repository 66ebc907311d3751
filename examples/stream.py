"""A monitor watches three sensors. After 3,000 readings, one starts to read a little high."""

import numpy as np
from _shared import panels, save

from discrepancy_plugins.monitor import Monitor

rng = np.random.default_rng(0)


def readings(count: int) -> np.ndarray:
    """All three follow one load, and have heavy-tailed noise."""
    return rng.normal(size=(count, 1)) + rng.standard_t(3, (count, 3)) / 3


monitor = Monitor(readings(2000), run_length=10**6)
stream = readings(3300)
stream[3000:, 1] += 0.4

scores = []
for batch in np.split(stream, 330):
    monitor, status = monitor.update(batch)
    scores.append(status.score)
print(monitor.status)

raw, evidence = panels(2)
raw.plot(stream[:, 1], ".", markersize=1.5)
raw.set(xlabel="row", ylabel="sensor 1", ylim=(-5, 5))
evidence.plot(np.arange(10, 3301, 10), scores)
evidence.axhline(1, color="grey", linestyle=":", label="threshold")
evidence.axvline(monitor.status.onset, color="tab:red", label="estimated onset")
evidence.set(xlabel="row", ylabel="score")
save(evidence, "stream")
