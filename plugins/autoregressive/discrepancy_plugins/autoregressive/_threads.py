"""Independent jobs side by side. NumPy and XLA both let go of the interpreter."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_MOST_THREADS = 8


def in_threads(work: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> list[_Result]:
    """Each job's result, in order. No result depends on how many threads there are."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    pool = ThreadPoolExecutor(min(cores, _MOST_THREADS))
    try:
        return list(pool.map(work, jobs))
    finally:
        # After Ctrl-C, jobs that have not begun are dropped.
        pool.shutdown(cancel_futures=True)
