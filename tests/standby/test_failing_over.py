"""Real processes with standbys: killed, frozen, wiped, damaged and switched."""

import json
import os
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from threading import Event

import fsspec
import pytest

from sherpa import Client, Conflict, NotFound, SherpaError
from sherpa.client.exchanges import Origin
from sherpa.standby.calls import LEASE_SECONDS
from tests.cluster import Cluster, until


def settled(cluster, namenode=False):
    """The primary and the standby, once both are up and in sync."""

    def look():
        try:
            status = Client(cluster.url).status()
        except SherpaError:
            return None
        copies = status.namenodes if namenode else status.units[0].copies
        is_whole = len(copies) > 1 and all(copy.up and copy.in_sync for copy in copies)
        return is_whole and status.units[0].up and sorted(copies, key=lambda copy: copy.role)

    return until(look)


def primary_at(url):
    copies = Client(url).status().units[0].copies
    return next(copy.name for copy in copies if copy.role == "primary")


@contextmanager
def frozen(cluster, *names):
    pids = [cluster.pids()[name] for name in names]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield pids
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def die(cluster, copy, survivor, meanwhile=lambda: None):
    """It stays dead, and silent, until the other has gone on without it."""

    def is_alone():
        status = Client(survivor.url if "local" in copy.name else cluster.url).status()
        copies = [*status.units[0].copies, *status.namenodes]
        return any(each.name == copy.name and not each.in_sync for each in copies)

    os.kill(pid := cluster.pids()[copy.name], signal.SIGSTOP)
    try:
        until(is_alone)
        meanwhile()
    finally:
        os.kill(pid, signal.SIGKILL)
    until(lambda: cluster.pids()[copy.name] != pid)


@contextmanager
def counting(table):
    """Increments, each retried with its idempotency key. None may be lost or doubled."""
    stop, counts = Event(), [0, 0, 0]

    def count(number):
        while not stop.is_set():
            saved = table.set(f"k{number}", increment={"n": 1})
            counts[number] += 1
            assert saved.fields == {"n": counts[number]}

    with ThreadPoolExecutor() as pool:
        counters = [pool.submit(count, number) for number in range(len(counts))]
        try:
            until(lambda: all(counts))
            yield counts
            before = list(counts)
            until(
                lambda: (
                    all(map(int.__gt__, counts, before, strict=True))
                    or any(c.done() for c in counters)
                )
            )
        finally:
            stop.set()
    for counter in counters:
        counter.result()


def test_writes_and_streams_carry_on_through_a_failover_and_a_switchover(paired, name):
    primary, standby = settled(paired)
    table = Client(paired.url, timeout_seconds=1).create_table(name)
    watch = table.watch(start="now", wait_seconds=1)
    with counting(table) as counts:
        die(paired, primary, standby)
        assert settled(paired)[0].name == standby.name
        promoted = paired.cli("standby", "promote", primary.name, "--json")
        assert json.loads(promoted.stdout)["role"] == "primary", promoted.stderr
    assert settled(paired)[0].name == primary.name
    seen = [event.changes["n"].new for event in islice(watch, sum(counts)) if event.key == "k0"]
    assert seen == list(range(1, counts[0] + 1))


def test_a_primary_that_wakes_after_its_lease_neither_reads_nor_writes(paired, name):
    primary, standby = settled(paired)
    table = Client(standby.url, direct=False).create_table(name)
    table.set("k", {"n": 1})
    address = Origin.of(primary.url)[:2]
    reader, writer = (socket.create_connection(address, 30) for _ in range(2))
    for connection in reader, writer:  # so that nothing is left to do but answer
        connection.sendall(b"GET /V1/get/%b/k HTTP/1.1\r\n\r\n" % name.encode())
        assert b'"n":1' in connection.recv(4096)
    with frozen(paired, primary.name):
        until(lambda: primary_at(standby.url) == standby.name)
        table.set("k", {"n": 2})
        reader.sendall(b"GET /V1/get/%b/k HTTP/1.1\r\n\r\n" % name.encode())
        body = b'{"increment":{"n":10}}'
        head = b"POST /V1/set/%b/k HTTP/1.1\r\ncontent-length: %d\r\n\r\n"
        writer.sendall(head % (name.encode(), len(body)) + body)
    read, written = map(reply_on, (reader, writer))
    assert b'"n":1}' not in read and b'"n":11' not in written
    settled(paired)
    assert table.get("k").fields["n"] in ((12,) if b"200 OK" in written else (2, 12))


def reply_on(connection):
    with connection:
        try:
            return connection.recv(4096)
        except ConnectionError:
            return b""


def test_a_whole_unit_serves_without_its_controller(paired, name):
    settled(paired)
    table = Client(paired.url).create_table(name)
    table.set("k", {"n": 0})
    began = time.monotonic()
    with frozen(paired, "local-controller"):
        while time.monotonic() < began + 2 * LEASE_SECONDS:
            assert table.set("k", increment={"n": 1}).fields == table.get("k").fields


@pytest.mark.parametrize("mishap", ["wiped", "damaged", "outrun"])
def test_a_standby_is_seeded_again(paired, name, mishap):
    primary, standby = settled(paired)
    table = Client(primary.url).create_table(name)
    folder, records = paired.folder / "units" / standby.name, {"first": {"n": 1}}
    table.set("first", records["first"])

    def meanwhile():
        if mishap == "wiped":
            shutil.rmtree(folder)
        elif mishap == "damaged":
            max((folder / "log").glob("*.segment")).write_bytes(b"not a log")
        if mishap != "wiped":
            (folder / "log" / "app.log").write_text("not Sherpa's")
        for number in range(60 if mishap == "outrun" else 1):
            records[f"k{number}"] = {"text": f"{number:05}" * 100_000}
            table.set(f"k{number}", records[f"k{number}"])

    old_id = (folder / "log" / "copy-id").read_bytes()
    die(paired, standby, primary, meanwhile)
    settled(paired)
    assert (folder / "log" / "copy-id").read_bytes() != old_id
    assert mishap == "wiped" or (folder / "log" / "app.log").exists()
    Client(paired.url).promote_standby(standby.name)
    assert {record.key: record.fields for record in table.scan()} == records


def test_an_upload_outlives_its_namenode(paired):
    primary, standby = settled(paired, namenode=True)
    fs, piece = fsspec.filesystem("dfs", cluster=paired.url), os.urandom(3 * 2**20)
    fs.pipe_file("/before", b"kept")
    with fs.open("/during", "wb", block_size=2**20, block_bytes=2**20) as file:
        file.write(piece)
        die(paired, primary, standby)
        file.write(piece)
    assert fs.cat_file("/during") == 2 * piece and fs.cat_file("/before") == b"kept"
    assert settled(paired, namenode=True)[0].name == standby.name
    assert Client(paired.url).promote_standby(primary.name).role == "primary"
    assert fs.cat_file("/during") == 2 * piece


def test_what_cannot_be_promoted_or_removed(paired):
    primary, standby = settled(paired)
    db = Client(paired.url)
    with pytest.raises(NotFound, match=f"There are: {standby.name}, namenode"):
        db.promote_standby("local-9")
    with pytest.raises(Conflict, match="Stop it first"):
        db.remove_standby(standby.name)
    assert db.promote_standby(primary.name).role == "primary"
    assert f"{standby.name} " in paired.cli("status").stdout


def test_a_cluster_gains_standbys_and_then_loses_its_first_folders(tmp_path):
    with Cluster(tmp_path, "--units=1", "--archive=none", datanodes=1) as cluster:
        Client(cluster.url).create_table("t").set("k", {"n": 1})
        fsspec.filesystem("dfs", cluster=cluster.url).pipe_file("/f", b"kept")
    with Cluster(tmp_path, "--standbys=1", datanodes=1) as cluster:
        assert [copy.name for copy in settled(cluster)] == ["local-1", "local-1b"]
        settled(cluster, namenode=True)
    for first in "units/local-1", "dfs/namenode":
        shutil.rmtree(cluster.folder / first)
    with Cluster(tmp_path, datanodes=1) as cluster:
        assert Client(cluster.url).table("t").get("k").fields == {"n": 1}
        assert fsspec.filesystem("dfs", cluster=cluster.url).cat_file("/f") == b"kept"
    refused = cluster.cli("up", f"--data={cluster.folder}", "--standbys=0")
    assert "may hold the latest writes" in refused.stderr
