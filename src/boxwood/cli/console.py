"""Standard error: notices, mistakes and progress. Results go to standard output."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from boxwood.errors import BoxwoodError, BoxwoodWarning
from boxwood.runtime.memory import OUT_OF_MEMORY_CURE

# Work shorter than this shows no progress; in a log, lines come this far apart.
QUIET_SECONDS = 1.0
LOG_SECONDS = 3.0


def notice(message: str) -> None:
    print("\r\x1b[K" * sys.stderr.isatty() + message, file=sys.stderr, flush=True)


def _flush_results() -> None:
    """Left to Python's exit, a failure would be reported as a fault of ours."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


@contextmanager
def reporting() -> Iterator[None]:
    """Turn the library's warnings into notices, and a user's mistake into one line and status 1."""

    said = set()  # a file that is read in parts would repeat them

    def show(message: Any, category: type[Warning], *_: Any, **__: Any) -> None:
        if str(message) not in said:
            notice(str(message) if issubclass(category, BoxwoodWarning) else f"Warning: {message}")
        said.add(str(message))

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show
            try:
                yield
            finally:
                _flush_results()
    except BrokenPipeError:
        pass  # whoever was reading has had enough
    except BoxwoodError as error:
        notice(f"Error: {error}")
    except OSError as error:
        notice(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    except MemoryError:
        notice(f"Error: the table does not fit in memory. {OUT_OF_MEMORY_CURE}")
    else:
        return
    sys.exit(1)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        has_spoken = False

        def on_start(self, _: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                notice(
                    "Compiling for this machine, which takes a few seconds. This happens once for each kind of table."
                )

        def on_end(self, _: Any) -> None:
            """Numba requires it; there is nothing to add."""

    with event.install_listener("numba:compile", Announcer()):
        yield


@contextmanager
def progress(label: str, steps: int) -> Iterator[Callable[[], None]]:
    """Follows the fits inside the block. Call the result after each of the `steps`."""
    from boxwood.runtime.progress import watch_progress

    is_terminal = sys.stderr.isatty()
    done = 0
    due = time.monotonic() + (QUIET_SECONDS if is_terminal else LOG_SECONDS)

    def show(share: float) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        due = time.monotonic() + (0.1 if is_terminal else LOG_SECONDS)
        overall = min((done + share) / steps, 1.0)
        if is_terminal:
            print(f"\r{label} {'█' * int(30 * overall):░<30} {overall:4.0%}", end="", file=sys.stderr, flush=True)
        else:
            notice(f"{label}: {overall:.0%}")

    def step() -> None:
        nonlocal done
        done += 1
        show(0.0)

    try:
        with watch_progress(show):
            yield step
    finally:
        print("\r\x1b[K" * is_terminal, end="", file=sys.stderr, flush=True)
