"""`--cluster local` serves only the process that started it."""

import os
import stat
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from distributed import Client, Security

from boxwood.cli.cluster import LOCAL, joined


@pytest.fixture(scope="module")
def client():
    with joined(LOCAL) as client:
        yield client


def addresses(client):
    workers = client.scheduler_info(n_workers=-1)["workers"]
    return [client.scheduler.address, *workers, *(worker["nanny"] for worker in workers.values())]


def http_ports(client):
    of_workers = client.run(lambda dask_worker: dask_worker.http_server.port)
    return [client.cluster.scheduler.http_server.port, *of_workers.values()]


def test_every_port_is_on_loopback_and_is_either_tls_or_http(client):
    assert all(address.startswith("tls://127.0.0.1:") for address in addresses(client))
    known = {urlsplit(address).port for address in addresses(client)} | set(http_ports(client))
    for pid in os.getpid(), *client.run(os.getpid).values():
        listening = [link.laddr for link in psutil.Process(pid).net_connections() if link.status == "LISTEN"]
        assert {address.ip for address in listening} == {"127.0.0.1"}
        assert pid == os.getpid() or {address.port for address in listening} <= known


def test_a_client_without_the_certificate_is_turned_away(client):
    own = client.security
    knows_only_the_public_half = Security.temporary()
    knows_only_the_public_half.tls_ca_file = own.tls_ca_file
    address = client.scheduler.address
    for place, security in (address, knows_only_the_public_half), (address.replace("tls", "tcp"), Security()):
        with pytest.raises(OSError, match=r"Timed out|closed"):
            Client(place, security=security, timeout=1, set_as_default=False)
    assert client.submit(sum, [1, 2]).result() == 3


def test_the_http_ports_have_no_routes(client):
    for port in http_ports(client):
        for path in "/health", "/metrics", "/json/identity.json", "/info/main/workers.html", "/api/v1", "/status":
            with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
                connection.request("GET", path)
                assert connection.getresponse().status == 404


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_scratch_folders_are_private(client):
    folders = [
        client.cluster.scheduler.local_directory,
        *(nanny.local_directory for nanny in client.cluster.workers.values()),
        *client.run(lambda dask_worker: dask_worker.local_directory).values(),
    ]
    for folder in folders:
        root = next(parent for parent in Path(folder).parents if parent.name.startswith("boxwood-"))
        assert stat.S_IMODE(root.stat().st_mode) == 0o700
