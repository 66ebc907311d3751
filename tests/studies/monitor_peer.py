"""Run alibi-detect's MMDDriftOnline on the shared streams, and store its delays.

It needs an environment of its own, with `torch==2.13.0` and `alibi-detect`. The argument is a
family's number. Set MALLOC_MMAP_THRESHOLD_=1000000: without it the set-up has taken over 20 GB.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import streams
import torch
from alibi_detect import __version__
from alibi_detect.cd import MMDDriftOnline

WINDOW = 50
BOOTSTRAPS = 5000  # its manual asks for several times the run length


def study(family):
    np.random.seed(0)
    torch.manual_seed(0)
    rows = streams.reference(family).astype(np.float32)
    detector = MMDDriftOnline(
        rows, streams.RUN_LENGTH, WINDOW, "pytorch", n_bootstraps=BOOTSTRAPS, verbose=False
    )

    def first_alarm(rows):
        detector.reset_state()
        for seen, row in enumerate(rows.astype(np.float32), 1):
            if detector.predict(row, return_test_stat=False)["data"]["is_drift"]:
                return seen
        return None

    return streams.measure(first_alarm, family)


if __name__ == "__main__":
    family, stored = list(streams.FAMILIES)[int(sys.argv[1])], Path(__file__).with_suffix(".json")
    results = json.loads(stored.read_text()) | {"alibi-detect": __version__, family: study(family)}
    stored.write_text(json.dumps(results, indent=2) + "\n")
    print(family, results[family], f"{time.process_time():.0f} CPU s")
