"""Refusing work that cannot fit in memory, before the system kills the process for it."""

import contextlib
from pathlib import Path

from boxwood.errors import BoxwoodError

LEAST_TO_CHECK = 1 << 26
# A container's limit, under versions 2 and 1 of Linux's control groups.
_LIMIT_FILES = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"
OUT_OF_MEMORY_CURE = (
    "Use fewer rows or columns, or work in parts: add --cluster local to `boxwood fit`, or give `fit` a Dask frame."
)


def free_memory(addresses_per_byte: int) -> int:
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    available = psutil.virtual_memory().available
    with contextlib.suppress(RuntimeError, OSError):  # on Windows, where the performance counters are switched off
        available += psutil.swap_memory().free
    rooms = [available]
    for name in _LIMIT_FILES:
        with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
            rooms.append(int(Path(name).read_text()) - used.rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        rooms.append((limit - used.vms) // addresses_per_byte)
    return max(0, int(min(rooms)))


def check_room(needed: float, task: str, cure: str = OUT_OF_MEMORY_CURE, addresses_per_byte: int = 1) -> None:
    if needed > LEAST_TO_CHECK and needed > (free := free_memory(addresses_per_byte)):
        sizes = f"about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free"
        raise BoxwoodError(f"{task} needs {sizes}. {cure}")
