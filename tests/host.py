"""One of two hosts on loopback: `python host.py PLACE PORT FOLDER TASK`."""

import json
import os
import signal
import sys
from pathlib import Path

import jax
import numpy as np

import discrepancy_core as dc

place, address, folder = int(sys.argv[1]), f"127.0.0.1:{sys.argv[2]}", Path(sys.argv[3])
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2 if sys.argv[4] == "resume" else 1)
jax.distributed.initialize(address, 2, place, coordinator_bind_address=address)
mesh, data = (
    jax.make_mesh((jax.device_count(),), ("rows",)),
    np.load(folder / "data.npy", mmap_mode="r"),
)
found = {}


def train(callback=None):
    settings = json.loads((folder / "settings.json").read_text())
    # A folder each, to show that only the first host uses its own.
    store = folder / f"checkpoint-{place}"
    return dc.fit(data, **settings, checkpoint=store, callback=callback, mesh=mesh)


def die(fit):
    if place == 1 and fit.steps == 6:
        os.kill(os.getpid(), signal.SIGKILL)


if sys.argv[4] == "die":
    train(die)
elif sys.argv[4] == "resume":
    found["steps"] = []
    found["samples"] = train(lambda fit: found["steps"].append(fit.steps)).sample(50).tolist()
    found["energy"] = dc.two_sample_test(data[:300], data[300:500], "energy", mesh=mesh).statistic
    try:
        dc.fit(data[place::2], "energy", mesh=mesh)
    except ValueError as error:
        found["refusal"] = str(error)
else:
    x, y = data[:301], data[301:602] + 0.5
    for name in ("mmd", "sinkhorn", "sliced-wasserstein", "kl"):
        found[name] = dc.estimate(x, y, name, mesh=mesh).value
    for name in ("mmd-fuse", "mmd-adaptive", "js"):
        found[name] = dc.two_sample_test(x, y, name, mesh=mesh).p_value
    found["mi"] = dc.mutual_information(x, x + y, "mi", mesh=mesh).value
    found["infonce"] = dc.independence_test(x, x + y, "infonce", mesh=mesh).p_value
(folder / f"found-{place}.json").write_text(json.dumps(found))
