"""How long work tells whoever is watching how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watch_progress(watcher: Callable[[float], None] | None) -> Iterator[None]:
    """Within the block, each fit calls `watcher` with its share done, from 0 to 1."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def unwatched() -> AbstractContextManager[None]:
    """For the many small fits inside one that reports for them."""
    return watch_progress(None)


def progress_watcher() -> Callable[[float], None] | None:
    return _watcher.get()
