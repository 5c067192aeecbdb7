"""A real, small file system fills up. It is mounted in a namespace that only the cluster sees."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from sherpa import Client, DiskFull, Write
from tests.cluster import Cluster, is_running, until, with_small_disk

FIELDS = {"text": "x" * 20_000}


@pytest.fixture
def cluster(tmp_path):
    command = with_small_disk(tmp_path / "disk", megabytes=120)
    cluster = Cluster(tmp_path, "--units=1", "--write-buffer=4", command=command)
    cluster.folder = tmp_path / "disk/data"
    with cluster:
        cluster.folder = Path(f"/proc/{cluster.process.pid}/root{cluster.folder}")
        cluster.ballast = cluster.folder.parent / "ballast"
        yield cluster


def write_until_full(table, written):
    with pytest.raises(DiskFull, match="disk is full"):
        while len(written) < 10_000:
            written.append(table.set(f"k{len(written):05}", FIELDS).key)


def is_taken(table, key):
    with suppress(DiskFull):
        return table.set(key, FIELDS)


def holds(table, keys):
    return {record.key: record.fields for record in table.scan()} == dict.fromkeys(keys, FIELDS)


def test_reads_go_on_and_writes_resume_once_there_is_space(cluster):
    with Client(cluster.url) as db:
        table, written = db.create_table("t", kind="ordered"), []
        cluster.ballast.write_bytes(bytes(60_000_000))
        write_until_full(table, written)
        assert len(written) > 500
        assert holds(table, written)
        assert db.status().units[0].disk_full
        assert isinstance(table.multiset([Write("refused", FIELDS)])[0], DiskFull)

        cluster.ballast.unlink()
        written.append(until(lambda: is_taken(table, "later")).key)
        until(lambda: not db.status().units[0].disk_full)
        cluster.kill("local-1")
        assert holds(table, written)


def test_a_unit_restarts_on_a_disk_with_not_a_byte_free(cluster):
    with Client(cluster.url) as db:
        table, written = db.create_table("t", kind="ordered"), []
        write_until_full(table, written)
        with suppress(OSError):
            cluster.ballast.write_bytes(bytes(120_000_000))
        for pid in cluster.pids().values():
            os.kill(pid, signal.SIGKILL)
            until(lambda pid=pid: not is_running(pid))
            until(lambda: db.status().controller.up and db.status().units[0].up)
        assert holds(table, written)


def test_dropping_a_table_makes_room_on_a_full_disk_time_after_time(cluster):
    with Client(cluster.url) as db:
        kept, keys = db.create_table("kept"), []
        for _ in range(3):
            write_until_full(db.create_table("doomed"), [])
            db.drop_table("doomed")
            for _ in range(500):
                keys.append(until(lambda: is_taken(kept, str(len(keys)))).key)
        assert holds(kept, keys)
