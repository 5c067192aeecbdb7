"""Lost disks, readers that are far behind, and a DFS that is down."""

import json
import os
import shutil
import signal
from itertools import count

from sherpa import Client, Write
from tests.archive.test_restoring import contents_of, now
from tests.cluster import Cluster, until
from tests.dfs.rig import Dfs
from tests.regions.helpers import isolate, reconnect, until_shipped
from tests.streams.overrunning import SHORT_LOG
from tests.streams.reading import drain, outline
from tests.streams.replica import records_of
from tests.wire import Api


def oldest_segment(cluster):
    return min(cluster.folder.glob("units/*/log/*.segment")).name


def write_past_the_log(cluster, table, after_each=lambda: None):
    newest = max(cluster.folder.glob("units/*/log/*.segment")).name

    def write():
        table.set("filler", {"v": "x" * 500_000})
        after_each()

    until(lambda: write() or oldest_segment(cluster) > newest)


def test_a_reader_catches_up_from_the_archive_and_an_outage_leaves_only_a_gap(tmp_path):
    with (
        Dfs(tmp_path, *SHORT_LOG, "--archive=dfs:///archive", datanodes=1) as cluster,
        Client(cluster.url) as db,
    ):
        table, filler, api = db.create_table("t"), db.create_table("filler"), Api(cluster.port)
        _, cursor = drain(api, "t", "now")
        table.set("early", {"n": 1})
        write_past_the_log(cluster, filler, lambda: db.archive(flush=True))
        table.set("late", {"n": 2})
        events, cursor = drain(api, "t", cursor)
        assert outline(events) == [("insert", "early"), ("insert", "late")]

        before = now()
        assert db.archive(flush=True).latest > before
        with cluster.down("namenode"):
            write_past_the_log(cluster, filler)  # the archiver may keep what it read at first
            table.set("unarchived", {"n": 3})
            during = now()
            write_past_the_log(cluster, filler)
        until(lambda: not db.archive(flush=True).problem)
        until(lambda: cluster.cli("restore", "t", "--as", "after").returncode == 0)
        assert contents_of(db.table("after")) == contents_of(table)
        assert "has a gap" in cluster.cli("restore", "t", "--at", during, "--as", "x").stderr
        assert cluster.cli("restore", "t", "--at", before, "--as", "before").returncode == 0
        assert contents_of(db.table("before")).keys() == {"early", "late"}
        assert api("GET", f"stream/t?from={cursor}").json["error"]["code"] == "cursor_expired"


def fill(table, keys):
    table.multiset([Write(key, {"n": key}) for key in keys])


def test_a_unit_whose_folder_is_deleted_is_rebuilt_whole(tmp_path):
    with Cluster(tmp_path, datanodes=1) as cluster, Client(cluster.url) as db:
        table = db.create_table("t", kind="ordered", split_at=["3", "6"])
        fill(table, map(str, range(1000)))
        table.move(next(s.id for s in table.shards() if s.unit == "local-1"), "local-2")
        table.delete("1")
        table.delete("5")
        _, cursor = drain(Api(cluster.port), "t", "now")
        expected = records_of(table)
        assert "is up" in cluster.cli("unit", "rebuild", "local-2", "--yes").stderr
        db.archive(flush=True)
    shutil.rmtree(cluster.folder / "units/local-2")

    with Cluster(tmp_path, "--without=local-2", datanodes=1) as cluster, Client(cluster.url) as db:
        unconfirmed = cluster.cli("unit", "rebuild", "local-2")
        assert "may be lost: t." in unconfirmed.stderr
        assert "Nothing was done" in unconfirmed.stderr
        done = cluster.cli("unit", "rebuild", "local-2", "--yes", "--json")
        assert json.loads(done.stdout)["successor"] == "local-3", done.stderr
        table = db.table("t")
        assert records_of(table) == expected
        assert sum(shard.records for shard in table.shards()) == len(expected)
        assert table.set("7", {"n": 0}).version > expected["7"][0]
        reply = Api(cluster.port)("GET", f"stream/t?from={cursor}")
        assert reply.json["error"]["code"] == "cursor_expired"


def test_a_snapshot_makes_up_for_a_removed_unit_s_log_and_for_a_deleted_archive(tmp_path):
    def is_restored_whole(cluster, db):
        done = cluster.cli("restore", "t", "--as", copy := f"copy{next(numbers)}")
        assert done.returncode or contents_of(db.table(copy)) == contents_of(db.table("t"))
        return not done.returncode

    numbers = count()
    with Cluster(tmp_path, "--archive=kept") as cluster, Client(cluster.url) as db:
        fill(db.create_table("t"), "abcdefgh")
        db.archive(flush=True)
    with Cluster(tmp_path, "--archive=none") as cluster, Client(cluster.url) as db:
        fill(db.table("t"), "ijklmnop")
        db.remove_unit("local-2")
    with Cluster(tmp_path, "--archive=kept") as cluster, Client(cluster.url) as db:
        until(lambda: is_restored_whole(cluster, db))
        db.archive(flush=True)
        (tmp_path / "kept").rename(tmp_path / "gone")
        fill(db.table("t"), "qrs")
        until(lambda: is_restored_whole(cluster, db))


def test_what_the_archive_lacks_comes_from_the_other_region(tmp_path):
    options = "--regions=east,west", "--units=1", "--archive=kept"
    with Cluster(tmp_path, *options) as cluster, Client(cluster.url_of("east")) as east:
        tables = [east.create_table(each, consistency=each) for each in ("timeline", "eventual")]
        for table in tables:
            fill(table, "abc")
        east.archive(flush=True)
        os.kill(archiver := cluster.pids()["east-archiver"], signal.SIGSTOP)
        for table in tables:
            table.delete("a")
            fill(table, "cd")
        until_shipped(east)
        expected = list(map(records_of, tables))
        shutil.copytree(tmp_path / "kept", tmp_path / "behind")
        os.kill(archiver, signal.SIGCONT)
    shutil.rmtree(cluster.folder / "units/east-1")

    with (
        Cluster(tmp_path, "--without=east-1", "--archive=behind") as cluster,
        Client(cluster.url_of("east")) as east,
        Client(cluster.url_of("west")) as west,
    ):
        assert east.rebuild_unit("east-1", confirm=True).unshared_tables == []
        tables = [east.table(table.name) for table in tables]
        assert list(map(records_of, tables)) == expected
        for table in tables:
            table.set("e", {"n": 1}, ack="remote")
            assert west.table(table.name).get("e").fields == {"n": 1}

        isolate(east)
        for db, field in (east, "x"), (west, "y"):
            db.table("eventual").set("merged", {field: "v" * 700_000})
        reconnect(east)
        until_shipped(east, west)
        assert "It lacks 1" in cluster.cli("restore", "eventual", "--as", "copy").stderr
        aside = json.loads((tmp_path / "copy.too-large.jsonl").read_text())
        restored = contents_of(east.table("copy")) | {aside["key"]: aside["fields"]}
        assert restored == contents_of(tables[1])
