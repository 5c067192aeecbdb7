"""Several URLs, servers that die or freeze, and TLS."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from threading import Event

import pytest

from sherpa import BadRequest, Client, OutcomeUnknown, Unavailable
from sherpa.client import pool, routes, sockets, transports
from tests.certificates import issue
from tests.client.proxy import Proxy
from tests.cluster import until
from tools.broker import free_port


@pytest.fixture
def proxy(cluster):
    with ExitStack() as stack:

        def start(**options):
            started = stack.enter_context(Proxy(cluster.port, **options))
            stack.callback(started.shutdown)
            return started

        yield start


@pytest.fixture
def impatient(monkeypatch):
    for module in pool, sockets, transports:
        monkeypatch.setattr(module, "SILENCE_SECONDS", 0.05)
    monkeypatch.setattr(pool, "_PROBE_SECONDS", 0.2)


def dead():
    return f"http://127.0.0.1:{free_port()}"


def routes_to(url, cluster_id="none"):
    listing = {"cluster": cluster_id, "kind": "hash", "routes": [{"start": "", "url": url}]}
    return json.dumps(listing).encode()


@pytest.mark.parametrize("fault", ["lose reply", "freeze", Unavailable("Down.")])
def test_it_moves_on_and_stays_there(connect, proxy, name, impatient, fault):
    first, second = proxy(), proxy()
    db = connect(
        [dead(), first.url, second.url], direct=False, retry_seconds=0, timeout_seconds=600
    )
    table = db.create_table(name)
    first.default = fault
    assert table.set("k", increment={"n": 1}).fields == {"n": 1}
    first.requests.clear()
    assert table.get("k").fields == {"n": 1} and not first.requests


def test_a_drop_is_not_sent_to_a_second_url(connect, proxy, name):
    first, second = proxy(), proxy()
    first.default = "lose request"
    with pytest.raises(OutcomeUnknown):
        connect(f"{dead()}, {first.url},{second.url}").drop_table(name)
    assert not second.requests


def test_wrong_addresses_fail_at_once(connect):
    with pytest.raises(Unavailable, match="Connection refused"):
        connect([dead(), dead()], retry_seconds=300).tables()
    with pytest.raises(BadRequest, match="mix http and https"):
        connect("https://127.0.0.1:1,http://127.0.0.1:2")


def test_a_stream_waits_on_a_live_server_and_leaves_a_frozen_one(
    proxy, name, impatient, monkeypatch
):
    first, second = proxy(), proxy()
    with Client([first.url, second.url], direct=False) as db:
        table = db.create_table(name)
        pages = table.watch(start="now", wait_seconds=0.3).batches()
        with monkeypatch.context() as patch:
            patch.setattr(pool, "_PROBE_SECONDS", 20)
            assert next(pages) == next(pages) == [] and not second.requests
        assert any(b"/healthz" in head for head in first.requests)
        table.set("k")
        first.default = "freeze"
        assert [event.key for event in next(filter(None, pages))] == ["k"]


def test_a_frozen_owner_is_waited_for_once(connect, proxy, name, impatient, monkeypatch):
    monkeypatch.setattr(routes, "_DOUBTED_SECONDS", 0)
    front, frozen, successor = proxy(), proxy(), proxy()
    table = connect(front.url, timeout_seconds=600).create_table(name)
    frozen.default, front.fates = "freeze", [routes_to(frozen.url), "pass"] * 2
    table.set("k")
    frozen.requests.clear()
    assert table.get("k") and not frozen.requests
    front.fates = [routes_to(successor.url)]
    assert table.get("k") and successor.requests


def test_a_connection_that_the_server_closed_is_not_used(connect, proxy, name):
    server, closed = proxy(), Event()
    server.fates, server.on_loss = ["pass and close"], closed.set
    table = connect(server.url, direct=False, retry_seconds=0).create_table(name)
    since = time.monotonic()
    until(lambda: closed.is_set() and time.monotonic() > since + pool._JUST_USED_SECONDS)
    table.set("k")


@pytest.mark.needs_tools
def test_https(connect, cluster, proxy, name, tmp_path, monkeypatch):
    tls = issue(tmp_path)
    secure, plain = proxy(tls=tls), proxy()
    table = connect(secure.url, ca_file=tls.authority).create_table(name)
    secure.fates = [routes_to(plain.url)]
    assert table.set("k") and not plain.requests

    with pytest.raises(Unavailable, match=r"not trusted.*SHERPA_CA_FILE"):
        connect(secure.url).tables()
    with pytest.raises(BadRequest, match="Cannot read certificates"):
        connect(secure.url, ca_file=tmp_path / "absent").tables()
    monkeypatch.setenv("SHERPA_CA_FILE", tls.authority)
    assert connect(secure.url).tables()
    for url, advice in (
        (secure.url.replace("127.0.0.1", "localhost"), "Hostname mismatch"),
        (secure.url.replace("https", "http"), "use https://"),
        (cluster.url.replace("http", "https"), "use http://"),
    ):
        with pytest.raises(Unavailable, match=advice):
            connect(url).tables()


def test_plain_http_never_imports_ssl(cluster):
    program = f"import sherpa, sys; sherpa.Client({cluster.url!r}).tables(); print(*sys.modules)"
    assert b"ssl" not in subprocess.check_output([sys.executable, "-c", program]).split()
