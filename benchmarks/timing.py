"""Measuring time and memory, each library in a process of its own."""

import ctypes
import gc
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def best_time(job, seconds=1.5, most=200, enough=3.0):
    """The best of as many runs as fit in the time: at least three, unless they take over `enough` in all."""
    times = []
    while len(times) < most and sum(times) < (seconds if len(times) >= 3 else enough):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def _status(field):
    return int(re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024


def time_and_memory(job):
    """Seconds, and how far the resident size rose above where it began (NaN off Linux)."""
    on_linux = Path("/proc/self/clear_refs").exists()
    if on_linux:
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = _status("VmRSS")
    start = time.perf_counter()
    job()
    return time.perf_counter() - start, _status("VmHWM") - before if on_linux else np.nan


def in_new_process(function, *arguments):
    """So that no library inherits another's threads or heap."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def markdown(rows):
    """A table from dicts with the same keys."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(map(str, row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"
