"""Real regions that are lost, come back, are damaged and are added."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Event

import lmdb
import pytest

from sherpa import Client, Unavailable, Write
from sherpa.model import keys
from tests.cluster import SHERPA, Cluster, is_running, until
from tests.regions.helpers import isolate, reconnect, until_shipped


def clients(cluster, *regions):
    return [Client(cluster.url_of(region)) for region in regions]


def restart(cluster, *options):
    pids = cluster.pids().values()
    cluster.stop(signal.SIGKILL)
    until(lambda: not any(map(is_running, pids)))
    cluster.options = options
    cluster.start()


def contents(client, table):
    return [(r.key, r.version, r.master, r.fields) for r in client.table(table).scan()]


def test_a_lost_region_is_evicted_and_rejoins_with_a_report(tmp_path):
    with Cluster(tmp_path, "--regions=east,west,eu", "--round-trip=20") as cluster:
        (east,) = clients(cluster, "east")
        tables = [east.create_table("t"), east.create_table("e", consistency="eventual")]
        for table in tables:
            table.multiset([Write(f"k{n}", {"n": 0}) for n in range(2000)])
        until_shipped(east)
        made = {}
        for number in range(150):  # the link fails with some of these on their way
            if number == 100:
                isolate(east)
            for table in tables:
                ack = "remote" if number < 100 and number % 7 == 0 else "local"
                version = table.set(f"k{number}", {"n": 1}, ack=ack).version
                made[table.name, f"k{number}", version] = ack

        restart(cluster, "--without=east")
        west, eu = clients(cluster, "west", "eu")
        with pytest.raises(Unavailable, match="east cannot be reached"):
            west.table("t").get("k0", latest=True)
        unconfirmed = cluster.cli("region", "evict", "east", region="eu")
        assert "will be lost from: e, t." in unconfirmed.stderr
        assert (unconfirmed.returncode, eu.regions()[0].state) == (1, "active")
        assert cluster.cli("region", "evict", "east", "--yes", region="eu").returncode == 0
        survived = {(t, key, version) for t in "te" for key, version, *_ in contents(west, t)}
        for number in range(0, 200, 3):
            eu.table("t").set(f"k{number}", increment={"n": 10})
        eu.table("t").delete("k1999")
        eu.create_table("later").set("k", {})

        restart(cluster)
        east, west, eu = clients(cluster, "east", "west", "eu")
        reconnect(east)
        until(lambda: east.status().state == "evicted")
        losses = json.loads(cluster.cli("region", "rejoin", "--json", region="east").stdout)
        lines = map(json.loads, Path(losses["report"]).read_text().splitlines())
        reported = [(line["table"], line["key"], line["version"]) for line in lines]
        assert sorted(reported) == sorted(made.keys() - survived)
        assert (losses["lost_writes"], losses["exact"]) == (len(reported), True)
        assert len(reported) >= 100
        assert {made[write] for write in reported} == {"local"}
        for table in "t", "e", "later":
            assert cluster.cli("verify", table, region="east").returncode == 0
            assert contents(east, table) == contents(west, table) == contents(eu, table)
        assert east.table("t").set("k102", increment={"n": 1}).fields == {"n": 11}


def test_a_region_added_under_load_ends_identical(tmp_path):
    with Cluster(tmp_path) as cluster, ThreadPoolExecutor() as pool:
        (first,), done = clients(cluster, "local"), Event()
        tables = [first.create_table("t"), first.create_table("e", consistency="eventual")]
        first.create_table("stays", regions=["local"])

        def write(table):
            for turn in count():
                some = [f"k{(turn * 37 + n * 101) % 20_000}" for n in range(20)]
                writes = [Write(key, {f"f{turn % 3}": turn}) for key in some[2:]]
                results = table.multiset([*writes, *(Write(key, delete=True) for key in some[:2])])
                assert not [each for each in results if isinstance(each, Exception)]
                if done.is_set():
                    return turn
            return None

        for table in tables:
            table.multiset([Write(f"k{n}", {"pad": "x" * 200}) for n in range(20_000)])
        load = [pool.submit(write, table) for table in tables]
        try:
            assert cluster.cli("region", "add", "south").returncode == 0
            assert [table.verify().differences for table in tables] == [0, 0]
        finally:
            done.set()
        assert min(each.result() for each in load) > 10
        restart(cluster)
        first, south = clients(cluster, "local", "south")
        until_shipped(first)
        assert [table.regions for table in south.tables()] == [
            ["local", "south"],
            ["local"],
            ["local", "south"],
        ]
        for table in "t", "e":
            assert contents(south, table) == contents(first, table)


def test_verify_finds_damage_on_disk_and_repair_mends_it(tmp_path):
    with Cluster(tmp_path, "--regions=east,west", "--units=1") as cluster:
        (east,) = clients(cluster, "east")
        east.create_table("t", kind="ordered").multiset(
            [Write(f"k{n}", {"n": 1}) for n in range(3000)]
        )
        until_shipped(east)
        cluster.stop()
        rows = str(cluster.folder / "units/west-1/rows")
        with lmdb.open(rows, lib_version=1) as env, env.begin(write=True) as txn:
            lost, altered = (keys.table_prefix(1) + key for key in (b"k17", b"k2900"))
            assert txn.delete(lost)
            txn.put(altered, txn.get(altered).replace(b'"n":1', b'"n":7'))
        cluster.start()
        found = cluster.cli("verify", "t")
        assert found.returncode == 1
        assert found.stdout.split()[3:] == [
            "k17",
            "west",
            "only",
            "here",
            "k2900",
            "west",
            "differs",
        ]
        assert "from east: 2." in cluster.cli("repair", "t", "--from=east", region="west").stdout
        assert cluster.cli("verify", "t").returncode == 0


def test_a_region_whose_data_is_gone_does_not_start_empty(tmp_path):
    with Cluster(tmp_path, "--regions=east,west", "--units=1") as cluster:
        cluster.stop()
        for folder in "controllers/west", "units/west-1":
            shutil.rmtree(cluster.folder / folder)
        up = [*SHERPA, "up", "--data", cluster.folder, "--port=0"]
        assert (
            "--without west and evict it"
            in subprocess.run(up, capture_output=True, text=True).stderr
        )
        other = subprocess.run([*up, "--regions=north"], capture_output=True, text=True)
        assert "holds the regions east,west" in other.stderr
        cluster.options = ["--without=west"]
        cluster.start()
        assert cluster.cli("region", "evict", "west", "--yes").returncode == 0
        restart(cluster)
        assert list(cluster.announced()["regions"]) == ["east"]
