"""`--cluster`: starting or joining a Dask cluster."""

import logging
import operator
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

from boxwood.cli.console import notice
from boxwood.errors import BoxwoodError, counted

Label = TypeVar("Label")

LOCAL = "local"
SECONDS_TO_CONNECT = 15


@contextmanager
def joined(address: str) -> Iterator[Any]:
    """A client, which is Dask's active one within the block."""
    needed = ["distributed", "pandas", "pyarrow"]
    if address == LOCAL:
        needed.append("cryptography")
    if absent := [package for package in needed if not find_spec(package)]:
        raise BoxwoodError(
            f"--cluster needs Dask's packages, and lacks {', '.join(absent)}. "
            "Install Boxwood with its extra: pip install '.[dask]'."
        )
    from distributed import Client, KilledWorker

    with ExitStack() as stack:
        place = stack.enter_context(_private_cluster()) if address == LOCAL else address
        try:
            client = stack.enter_context(Client(place, timeout=SECONDS_TO_CONNECT))
        except (OSError, ValueError) as error:
            raise BoxwoodError(
                f"No Dask scheduler answers at {address!r} ({error}). --cluster takes local, or tcp://HOST:PORT."
            ) from None
        workers = len(client.nthreads())
        notice(f"Cluster: {counted(workers, 'worker')}." + " Waiting for one to join." * (not workers))
        try:
            yield client
        except KilledWorker:
            raise BoxwoodError("Workers died again and again on one task. Give each more memory.") from None


@contextmanager
def _private_cluster() -> Iterator[Any]:
    """Whoever can talk to a Dask process, or write to its scratch folder, can make it run code."""
    import dask
    from distributed import LocalCluster, Security

    with tempfile.TemporaryDirectory(prefix="boxwood-", ignore_cleanup_errors=True) as scratch:
        settings = {
            "temporary-directory": scratch,  # Dask's default is a shared folder, which it puts on sys.path
            # Each process opens an HTTP port that asks for no certificate, and that cannot be turned off.
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
        }
        with (
            dask.config.set(settings),
            LocalCluster(
                host="127.0.0.1",
                protocol="tls://",
                security=Security.temporary(),  # both ends of a connection must show this run's own certificate
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
                silence_logs=logging.CRITICAL,
            ) as cluster,
        ):
            yield cluster


def in_order(
    client: Any, work: Callable[[Any], Any], tasks: Iterable[tuple[Label, Any]]
) -> Iterator[tuple[Label, Any]]:
    """Each label with the result for its argument. Only a few are in flight, so that a stream stays one."""
    held = client.submit(lambda own: own, work, pure=False)
    most = sum(client.nthreads().values()) + 1
    flying: deque[tuple[Label, Any]] = deque()
    for label, argument in tasks:
        flying.append((label, client.submit(operator.call, held, argument, pure=False)))
        if len(flying) > most:
            label, future = flying.popleft()
            yield label, future.result()
    yield from ((label, future.result()) for label, future in flying)
