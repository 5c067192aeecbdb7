"""Malformed, oversized, slow and pipelined requests."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle

import psutil
import pytest

from sherpa import Client, Write
from sherpa.model import limits
from tests.cluster import Cluster, own_memory, peak_memory, until
from tests.wire import Api, Socket, request

BODY = b'{"increment":{"n":1}}'


@pytest.fixture
def wire(cluster):
    with Socket(cluster.port) as connected:
        yield connected


@pytest.mark.parametrize(
    "junk",
    [
        b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
        b"GET /V1/get/t/a b HTTP/1.1\r\n\r\n",
        "GET /V1/get/t/é HTTP/1.1\r\n\r\n".encode(),
        b"GET / HTTP/1.1\r\nno colon\r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: \r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"CONNECT localhost:1 HTTP/1.1\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    ],
)
def test_junk_gets_a_message_after_the_requests_before_it_are_answered(wire, table, junk):
    wire.send(request(f"POST /V1/set/{table.name}/k", BODY) + junk)
    assert wire.reply().status == 200
    assert wire.reply().error == (400, "bad_request")
    assert wire.is_ended()


@pytest.mark.parametrize(
    ("start", "endless"),
    [
        (b"GET /", b"a"),
        (b"GET / HTTP/1.1\r\n", b"a"),
        (b"GET / HTTP/1.1\r\nName: ", b"a"),
        (b"GET / HTTP/1.1\r\n", b"a:\r\n"),
        (b"", b"\r\n"),
        (b"POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", b"a"),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", b"400\r\n%b\r\n" % bytes(1024)),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;", b"a"),
    ],
    ids=["url", "name", "value", "headers", "blank", "declared", "chunked", "extension"],
)
def test_an_endless_request_is_cut_short(wire, start, endless):
    wire.send(start + endless * (20 * limits.MIB // len(endless)))
    assert wire.reply().error == (413, "too_large")


def test_pipelined_requests_take_effect_and_are_answered_in_order(wire, table):
    rounds = [
        request(f"POST /V1/set/{table.name}/{key}", BODY)
        + request(f"GET /V1/get/{table.name}/{key}")
        + request(f"GET /V1/tables/{table.name}")
        + request(f"POST /V1/set/{table.name}/{key}", b"{")
        for key in "az" * 100
    ]
    wire.send(b"".join(rounds))
    wire.raw.shutdown(socket.SHUT_WR)
    for number in range(len(rounds)):
        assert wire.reply().json["fields"] == wire.reply().json["fields"] == {"n": number // 2 + 1}
        assert wire.reply().json["name"] == table.name
        assert wire.reply().status == 400
    assert wire.is_ended()


def test_a_request_may_come_a_byte_at_a_time_and_in_chunks(wire, table):
    head = f"POST /V1/set/{table.name}/k HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
    for byte in head + b"".join(b"1\r\n%c\r\n" % byte for byte in BODY) + b"0\r\n\r\n":
        wire.send(bytes([byte]))
    assert wire.reply().json["fields"] == {"n": 1}


def test_a_client_that_waits_to_continue_is_told_to(wire, table):
    whole = request(f"POST /V1/set/{table.name}/k", BODY, "Expect: 100-continue\r\n")
    wire.send(whole.removesuffix(BODY))
    assert wire.stream.read(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
    wire.send(BODY)
    assert wire.reply().status == 200


def test_an_offer_of_http_2_is_declined_and_the_body_kept(wire, table):
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
    wire.send(request(f"POST /V1/set/{table.name}/k", BODY, offer) * 2)
    assert [wire.reply().json["fields"] for _ in range(2)] == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize("ending", ["HTTP/1.0\r\n", "HTTP/1.1\r\nConnection: close\r\n"])
@pytest.mark.parametrize("path", ["/healthz", "/V1/get/nowhere/k"])
def test_a_connection_closes_when_asked_to(wire, path, ending):
    wire.send(f"GET {path} {ending}\r\n".encode())
    assert wire.reply().json
    assert wire.is_ended()


def test_a_reply_to_head_has_no_body(wire):
    wire.send(request("HEAD /V1/get/t/k") + request("GET /healthz"))
    assert (wire.reply("HEAD").status, wire.reply().status) == (405, 200)


def test_half_a_request_writes_nothing(cluster, table):
    with Socket(cluster.port) as wire:
        wire.send(request(f"POST /V1/set/{table.name}/k", BODY + b" ")[:-1])
        wire.raw.shutdown(socket.SHUT_WR)
        assert wire.is_ended()
    assert table.get("k") is None


def test_stalled_clients_hold_bounded_memory_and_are_dropped(tmp_path):
    """Some never finish their requests, and some never read their replies."""
    with Cluster(tmp_path, "--units=1") as cluster, ExitStack() as stack:
        table = stack.enter_context(Client(cluster.url)).create_table("t")
        table.set("large", {"text": "x" * 1_000_000})
        table.set("small")
        pid = cluster.pids()["local-1"]
        before = own_memory(pid)
        slow_head, *others = (stack.enter_context(Socket(cluster.port)) for _ in range(341))
        slow_head.send(b"GET /V1/get/t/sm")
        for wire in others[:300]:
            wire.send(request("GET /V1/get/t/large") * 200)
        nearly_whole = request("POST /V1/multiset/t", bytes(15 * limits.MIB))[:-1]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda wire: wire.send(nearly_whole), others[300:]))

        assert own_memory(pid) - before < 2 * limits.BUFFERED_BYTES  # of 60 GB asked for
        assert table.get("small")
        assert {wire.reply().status for wire in others[300:]} <= {408, 429}
        assert slow_head.reply().error == (408, "request_timeout")
        api = Api(cluster.port)
        until(lambda: api("GET", "get/t/large").status == 200)


@pytest.mark.parametrize("routers", [0, 1])
def test_many_large_reads_at_once_hold_bounded_memory(tmp_path, routers):
    with Cluster(tmp_path, "--units=1", f"--routers={routers}") as cluster, ExitStack() as stack:
        table = stack.enter_context(Client(cluster.url)).create_table("t")
        table.multiset([Write(key, {"text": "x" * 1_000_000}) for key in "abcdefghij"])
        multiget = request("POST /V1/multiget/t", json.dumps({"keys": ["a"] * 30}).encode())
        wires = [stack.enter_context(Socket(cluster.port)) for _ in range(200)]
        for wire, message in zip(wires, cycle([multiget, request("GET /V1/scan/t")])):
            wire.send(message)
        with ThreadPoolExecutor(len(wires)) as pool:
            statuses = set(pool.map(lambda wire: wire.reply().status, wires))
        assert 200 in statuses <= {200, 429, 503}
        assert max(map(peak_memory, cluster.pids().values())) < 500e6  # of 4 GB asked for
        assert len(table.multiget(["a"] * 100)) == 100


def test_a_port_between_processes_ignores_strangers(own_cluster):
    sockets = psutil.Process(own_cluster.pids()["local-controller"]).net_connections()
    (listener,) = (each for each in sockets if each.status == psutil.CONN_LISTEN)
    for greeting in (request("GET /"), (b"\0\0\0\x20" + bytes(32)) * 2 + b"\0\0\0\1\x90"):
        with Socket(listener.laddr.port) as wire, suppress(ConnectionResetError):
            wire.send(greeting)
            assert len(wire.stream.read()) <= 72  # at most the handshake
    assert "did not prove the cluster's secret" in own_cluster.log.read_text()
