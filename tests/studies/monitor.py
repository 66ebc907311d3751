"""The monitor's run length, delay and speed.

The first argument chooses one of the three, and any words after it choose streams.
Delays are compared with those that monitor_peer.py stored, at the peer's measured run length.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import streams

from discrepancy_plugins.monitor import Monitor

PIECE = 256


def first_alarm(monitor, rows):
    for start in range(0, len(rows), PIECE):
        monitor, status = monitor.update(rows[start : start + PIECE])
        if status.alarm:
            return status.alarm
    return None


def chosen(names):
    return [name for name in names if any(word in name for word in sys.argv[2:] or [""])]


def run_length(references=6, runs=40):
    """Rows for each first alarm, from each of several references; and false alarms at 10⁹."""
    print("| Stream | Run lengths, for 1,000 asked | Alarms at 10⁹ | in rows |\n|---|---|---|---|")
    for name in chosen(streams.QUIET):
        size, draw = streams.QUIET[name]
        rng = np.random.default_rng(7)
        quiet = draw(runs * 3000, rng).reshape(runs, 3000, -1)
        found = []
        for key in range(references):
            reference = draw(size, rng)
            monitor = Monitor(reference, 1000, key)
            alarms = [first_alarm(monitor, rows) for rows in quiet]
            rows = sum(each or quiet.shape[1] for each in alarms)
            found.append(round(rows / max(runs - alarms.count(None), 1)))
        patient = Monitor(reference, 1e9)
        alarms = sum(first_alarm(patient, rows) is not None for rows in quiet)
        print(f"| {name} | {sorted(found)} | {alarms} | {runs * 3000:,} |", flush=True)


def delay():
    peer = json.loads(Path(__file__).with_name("monitor_peer.json").read_text())
    for family in chosen(streams.FAMILIES):
        reference, asked = streams.reference(family), streams.RUN_LENGTH
        print(f"{family}\n  alibi-detect: {peer[family]}")
        for _ in range(2):
            monitor = Monitor(reference, asked)
            ours = streams.measure(lambda rows, it=monitor: first_alarm(it, rows), family)
            delays = np.array(
                [[each[it] for it in streams.CHANGES] for each in (ours, peer[family])]
            )
            of_means, of_each = np.divide(*delays.mean(axis=1)), np.divide(*delays).mean()
            print(f"  ours, {asked:.0f} asked: {ours}")
            print(
                f"    ratio of mean delays {of_means:.2f}, mean of ratios {of_each:.2f}", flush=True
            )
            asked *= peer[family]["run length"] / ours["run length"]


def speed(clock=time.perf_counter):
    print("| Columns | Set-up, s | Rows a second | One at a time |\n|---|---|---|---|")
    for columns in (1, 5, 20, 32, 100, 384):
        rows = np.random.default_rng(0).normal(size=(52_000, columns))
        marks = [clock()]
        monitor = Monitor(rows[:2000], 1e9)
        marks.append(clock())
        monitor.update(rows[2000:])
        marks.append(clock())
        for row in rows[2000:4000]:
            monitor, _ = monitor.update(row)
        set_up, batched, singly = np.diff([*marks, clock()])
        print(f"| {columns} | {set_up:.1f} | {50_000 / batched:,.0f} | {2000 / singly:,.0f} |")


if __name__ == "__main__":
    studies = {"run-length": run_length, "delay": delay, "speed": speed}
    for each in sys.argv[1:2] or studies:
        studies[each]()
