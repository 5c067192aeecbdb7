from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from sherpa import Client
from tests.cluster import Cluster
from tests.regions.helpers import NAMES


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    """Far enough apart that a reply can outrun replication."""
    options = "--regions", ",".join(NAMES), "--round-trip=20", "--replicators=2"
    with Cluster(tmp_path_factory.mktemp("regions"), *options) as running:
        yield running


@pytest.fixture
def at(federation):
    """A client in each region. Links that a test paused are resumed."""
    with ExitStack() as stack:
        clients = {name: stack.enter_context(Client(federation.url_of(name))) for name in NAMES}
        yield SimpleNamespace(**clients)
        for client in clients.values():
            for peer in client.status().peers:
                if peer.paused:
                    client.resume_peer(peer.region)
