"""One process of a run over several hosts: cluster.py DATA.npy OUT HOST:PORT [COUNT PLACE]."""

import sys
from pathlib import Path

import jax
import numpy as np

import discrepancy_core as dc

data, out, coordinator = np.load(sys.argv[1], mmap_mode="r"), Path(sys.argv[2]), sys.argv[3]
count, place = map(int, sys.argv[4:6]) if sys.argv[4:] else (None, None)
jax.distributed.initialize(coordinator, count, place, coordinator_bind_address=coordinator)

mesh = jax.make_mesh((jax.device_count(),), ("rows",))
fit = dc.fit(data, "energy", steps=200, checkpoint=out, mesh=mesh)
if jax.process_index() == 0:
    fit.save(out / "model.safetensors")
