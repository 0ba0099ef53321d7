"""`--cluster`: starting or joining a Dask cluster."""

import logging
import operator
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
    if not all(map(find_spec, ("distributed", "pandas", "pyarrow"))):
        raise BoxwoodError("--cluster needs Dask. Install Boxwood with its extra: pip install '.[dask]'.")
    from distributed import Client, KilledWorker, LocalCluster

    with ExitStack() as stack:
        place: Any = address
        if address == LOCAL:
            quiet = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
            cluster = LocalCluster(
                host="127.0.0.1", dashboard_address=None, scheduler_kwargs=quiet, silence_logs=logging.CRITICAL
            )
            place = stack.enter_context(cluster)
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


def in_order(
    client: Any, work: Callable[[Any], Any], tasks: Iterable[tuple[Label, Any]]
) -> Iterator[tuple[Label, Any]]:
    """Each label with the result for its argument. Only a few are in flight, so that a stream stays one."""
    held, most = client.submit(lambda own: own, work, pure=False), sum(client.nthreads().values()) + 1
    flying: deque[tuple[Label, Any]] = deque()
    for label, argument in tasks:
        flying.append((label, client.submit(operator.call, held, argument, pure=False)))
        if len(flying) > most:
            label, future = flying.popleft()
            yield label, future.result()
    yield from ((label, future.result()) for label, future in flying)
