"""Running kernels side by side on a shared pool of Python threads."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# The pool starts threads only as they are needed, so this is a ceiling and costs nothing.
_MOST_THREADS = 1024


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="boxwood")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


@functools.cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """`None` and -1 mean all cores, -2 all but one. `OMP_NUM_THREADS` caps what "all" means."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    cores = min(_cores(), int(cap)) if cap.isdecimal() and int(cap) else _cores()
    return max(1, cores + 1 + (n_jobs or -1))


def run_tasks(work: Callable[[int, Task], object], tasks: Iterable[Task], threads: int) -> None:
    """Call `work(worker, task)` for every task. `worker`, below `threads`, picks private buffers.

    The caller is worker 0. So Ctrl-C lands between two tasks, and a busy pool delays nobody.
    """
    waiting = deque(tasks)

    def drain(worker: int) -> None:
        try:
            while True:
                try:
                    task = waiting.popleft()
                except IndexError:
                    return
                work(worker, task)
        finally:
            waiting.clear()

    helpers = [_pool().submit(drain, worker) for worker in range(1, min(threads, len(waiting)))]
    try:
        drain(0)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        if started:
            wait(started)
    for helper in started:
        helper.result()


def map_tasks(work: Callable[[int, Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """As `run_tasks`, with the results in order."""
    results: dict[int, Result] = {}

    def keep(worker: int, index: int) -> None:
        results[index] = work(worker, tasks[index])

    run_tasks(keep, range(len(tasks)), threads)
    return [results[index] for index in range(len(tasks))]


def spans(total: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
